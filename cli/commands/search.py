"""toolrail search: the best passages, with the words that matched."""

import argparse

from langchain_core.documents import Document
from rich.text import Text

from toolrail.cli.passages import as_json, print_passage
from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import err, plain, print_json
from toolrail.graphs.settings import Settings
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.excerpts import matching_spans
from toolrail.retrievers.folders import limited_to

_MATCHES_SHOWN = 8
_COPIES_SHOWN = 5


def run(args: argparse.Namespace, settings: Settings) -> int:
    if args.k < 1:
        raise ValueError(f"-k is the number of results: give 1 or more, not {args.k}.")
    with progress_bars() as progress:
        kb = settings.documents(progress)
    with kb:
        for folder in args.folder or ():
            _check_folder(kb, folder)
        found = kb.search(args.query, args.k, folders=args.folder)
    if args.json:
        print_json(list(map(as_json, found)))
    elif not found:
        hint = "" if settings.semantic else ", or add --semantic to match meaning"
        err.print(f"No passage matches. Try other words{hint}.")
    else:
        for passage in found:
            _show(passage, args.query)
    return 0


def _check_folder(kb: KnowledgeBase, folder: str) -> None:
    with limited_to([folder]):
        if not kb.files():
            raise ValueError(
                f"The index has no folder {folder!r}. Name it as the ids do: hr for hr/pay.md#1."
            )


def _show(passage: Document, query: str) -> None:
    """Print a passage with its matching words marked, its score, and where its copies are."""
    text = Text(plain(passage.page_content))
    spans = matching_spans(text.plain, query)
    for start, end in spans:
        text.stylize("bold yellow", start, end)
    matches = _longest([text.plain[start:end] for start, end in spans])
    notes = [f"score {passage.metadata['score']:.2f}"]
    notes.append(f"matches: {', '.join(matches) or 'meaning only'}")
    copies = passage.metadata.get("copies")
    if copies:
        more = f" and {len(copies) - _COPIES_SHOWN} more" if len(copies) > _COPIES_SHOWN else ""
        notes.append(plain(f"also in: {', '.join(copies[:_COPIES_SHOWN])}{more}"))
    print_passage(passage, text, notes)


def _longest(matches: list[str]) -> list[str]:
    """The longest few matches, without those that are part of another."""
    kept: list[str] = []
    for match in sorted(dict.fromkeys(matches), key=len, reverse=True)[:_MATCHES_SHOWN]:
        if not any(match in longer for longer in kept):
            kept.append(match)
    return kept
