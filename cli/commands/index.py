"""toolrail index: bring the index up to date, and say what changed."""

import argparse
from dataclasses import asdict

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import one_line, out, print_json
from toolrail.graphs.settings import Settings

_NAMES_SHOWN = 20
_OTHER_TYPES = ("not a supported type", "a picture")


def run(args: argparse.Namespace, settings: Settings) -> int:
    with progress_bars() as progress:
        kb, report = settings.knowledge_base(progress)
    with kb:
        passages = kb.count()
    status = 1 if report.out_of_reach else 0  # a nightly job should notice a missing share
    if args.json:
        print_json({**asdict(report), "passages": passages, "index": str(kb.path)})
        return status
    _list("added", report.added)
    _list("updated", report.updated)
    _list("removed", report.removed)
    # Files of other types can be many, and must not hide a document that failed.
    skipped = sorted(report.skipped.items(), key=lambda item: item[1].startswith(_OTHER_TYPES))
    _list("skipped", [f"{name}: {reason}" for name, reason in skipped])
    changes = {
        change: names for change, names in asdict(report).items() if change != "out_of_reach"
    }
    counts = ", ".join(f"{len(names)} {change}" for change, names in changes.items())
    out.print(f"Files: {counts}. Passages: {passages}.")
    return status


def _list(change: str, lines: list[str]) -> None:
    for line in lines[:_NAMES_SHOWN]:
        out.print(f"{change:8} {one_line(line, 400)}")
    if len(lines) > _NAMES_SHOWN:
        out.print(f"{change:8} and {len(lines) - _NAMES_SHOWN} more; --json lists them all")
