"""toolrail index: bring the index up to date, and say what changed."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import rich.progress

from toolrail.cli.terminal import err, one_line, out, print_json
from toolrail.graphs.settings import Settings
from toolrail.retrievers.sync import Progress

_NAMES_SHOWN = 20
_SECONDS_BETWEEN_LINES = 2


def run(args: argparse.Namespace, settings: Settings) -> int:
    with progress_bars() as progress:
        kb, report = settings.knowledge_base(progress)
    with kb:
        passages = kb.count()
    if args.json:
        print_json({**asdict(report), "passages": passages, "index": str(kb.path)})
        return 0
    _list("added", report.added)
    _list("updated", report.updated)
    _list("removed", report.removed)
    # Files of other types can be many, and must not hide a document that failed.
    skipped = sorted(report.skipped.items(), key=lambda item: "supported type" in item[1])
    _list("skipped", [f"{name}: {reason}" for name, reason in skipped])
    counts = ", ".join(f"{len(names)} {change}" for change, names in asdict(report).items())
    out.print(f"Files: {counts}. Passages: {passages}.")
    return 0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal, and a line now and then in a log."""
    bars = rich.progress.Progress(
        *rich.progress.Progress.get_default_columns(),
        rich.progress.MofNCompleteColumn(),
        console=err,
        transient=True,
    )
    tasks: dict[str, rich.progress.TaskID] = {}
    last_line = time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        if err.is_terminal:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                bars.start()
            bars.update(tasks[stage], completed=done, total=total)
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            err.print(f"{stage} {done}/{total}")
            last_line = time.monotonic()

    try:
        yield show
    finally:
        if tasks:
            bars.stop()


def _list(change: str, lines: list[str]) -> None:
    for line in lines[:_NAMES_SHOWN]:
        out.print(f"{change:8} {one_line(line, 400)}")
    if len(lines) > _NAMES_SHOWN:
        out.print(f"{change:8} and {len(lines) - _NAMES_SHOWN} more; --json lists them all")
