"""toolrail search: the best passages, with the words that matched."""

import argparse

from langchain_core.documents import Document
from rich.text import Text

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import err, one_line, out, plain, print_json
from toolrail.graphs.settings import Settings
from toolrail.retrievers.excerpts import matching_spans

_MATCHES_SHOWN = 8


def run(args: argparse.Namespace, settings: Settings) -> int:
    if args.k < 1:
        raise ValueError(f"-k is the number of results: give 1 or more, not {args.k}.")
    with progress_bars() as progress:
        kb = settings.documents(progress)
    with kb:
        found = kb.search(args.query, args.k)
    if args.json:
        print_json([{"id": one.id, **one.metadata, "text": one.page_content} for one in found])
    elif not found:
        hint = "" if settings.semantic else ", or add --semantic to match meaning"
        err.print(f"No passage matches. Try other words{hint}.")
    else:
        for passage in found:
            _show(passage, args.query)
    return 0


def _show(passage: Document, query: str) -> None:
    text = Text(plain(passage.page_content))
    spans = matching_spans(text.plain, query)
    for start, end in spans:
        text.stylize("bold yellow", start, end)
    pieces = dict.fromkeys(text.plain[start:end] for start, end in spans)
    matches = sorted(pieces, key=len, reverse=True)[:_MATCHES_SHOWN]
    matches = [one for one in matches if not any(one in other for other in matches if other != one)]
    about = passage.metadata
    notes = [f"{place} {about[place]}" for place in ("page", "sheet", "rows") if place in about]
    notes.append(f"score {about['score']:.2f}")
    notes.append(f"matches: {', '.join(matches) or 'meaning only'}")
    label = f"[{one_line(passage.id, 400)}] "
    out.print(Text.assemble((label, "bold cyan"), (one_line("; ".join(notes)), "dim")))
    out.print(text, end="\n\n")
