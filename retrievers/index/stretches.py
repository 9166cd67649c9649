"""A file's text in order, with nothing twice, under the ids of its passages."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from langchain_core.documents import Document


class Stretch(NamedTuple):
    """The text from the end of one passage to the end of the next, whose id it has."""

    document: Document
    header: str = ""  # the names of the columns, if the text is rows of a grid


def stretches(db: sqlite3.Connection, file: str) -> list[Stretch]:
    """All of a file's stretches, in order."""
    places = defaultdict(list)
    query = "SELECT section, id, stop FROM passages WHERE file = ? ORDER BY stop"
    for section, id_, stop in db.execute(query, (file,)):
        places[section].append((id_, stop))

    found = []
    query = "SELECT id, metadata, text, header, cells FROM sections WHERE file = ? ORDER BY id"
    for section, metadata, text, header, cells in db.execute(query, (file,)):
        is_grid = cells is not None and len(places[section]) == 1
        start = 0
        for id_, stop in places[section]:
            own = cells if is_grid else text[start:stop].strip()
            document = Document(own, id=id_, metadata=json.loads(metadata))
            found.append(Stretch(document, header if is_grid else ""))
            start = stop
    return found


def laid_out(run: Iterable[Stretch]) -> Iterator[Document]:
    """Stretches for reading: a page, a heading or a grid's header is named where it begins."""
    page, headings, columns = "", list[str](), ""
    for document, header in run:
        new_page, new_headings = _page_of(document), headings_of(document)
        title = _new_part(headings, new_headings)
        lead = f"{new_page} {title}".strip() if new_page != page else title
        lines = [lead, header if title or header != columns else "", document.page_content]
        yield Document("\n".join(filter(None, lines)), id=document.id, metadata=document.metadata)
        page, headings, columns = new_page, new_headings, header


def headings_of(passage: Document) -> list[str]:
    """The headings above a passage, the outermost first."""
    heading = str(passage.metadata.get("heading") or "")
    return heading.split(" > ") if heading else []


def _page_of(passage: Document) -> str:
    for kind in ("page", "slide"):
        if kind in passage.metadata:
            return f"({kind} {passage.metadata[kind]})"
    return ""


def _new_part(before: list[str], now: list[str]) -> str:
    """The headings of `now` from the first that `before` lacks. On the way out, its last."""
    if now == before:
        return ""
    shared = 0
    while shared < min(len(before), len(now) - 1) and before[shared] == now[shared]:
        shared += 1
    return " > ".join(now[shared:])
