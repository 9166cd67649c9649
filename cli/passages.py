"""Printing passages."""

from collections.abc import Sequence
from typing import Any

from langchain_core.documents import Document
from rich.text import Text

from toolrail.cli.terminal import one_line, out

_PLACES = ("page", "slide", "sheet", "rows")


def as_json(passage: Document) -> dict[str, Any]:
    return {"id": passage.id, **passage.metadata, "text": passage.page_content}


def print_passage(passage: Document, text: Text, notes: Sequence[str] = ()) -> None:
    about = passage.metadata
    notes = [*(f"{place} {about[place]}" for place in _PLACES if place in about), *notes]
    label = f"[{one_line(passage.id, 400)}] "
    out.print(Text.assemble((label, "bold cyan"), (one_line("; ".join(notes)), "dim")))
    out.print(text, end="\n\n")
