"""A file's text in order, with nothing twice, under the ids of its passages."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from langchain_core.documents import Document

from toolrail.documents.sheet_rows import SheetRows, grid_line


class Stretch(NamedTuple):
    """The text from the end of one passage to the end of the next, whose id it has."""

    document: Document
    header: str = ""  # the line with the columns' letters, if the text is a sheet's rows
    grid: SheetRows | None = None  # those rows


def stretches(db: sqlite3.Connection, file: str) -> list[Stretch]:
    """All of a file's stretches, in order."""
    places = defaultdict(list)
    query = "SELECT section, id, stop FROM passages WHERE file = ? ORDER BY stop"
    for section, id_, stop in db.execute(query, (file,)):
        places[section].append((id_, stop))

    found: list[Stretch] = []
    query = "SELECT id, metadata, text, grid FROM sections WHERE file = ? ORDER BY id"
    for section, metadata, text, grid in db.execute(query, (file,)):
        if grid:
            ids = [id_ for id_, _ in places[section]]
            found += _of_grid(SheetRows.from_json(grid), ids, metadata)
            continue
        start = 0
        for id_, stop in places[section]:
            document = Document(text[start:stop].strip(), id=id_, metadata=json.loads(metadata))
            found.append(Stretch(document))
            start = stop
    return found


def _of_grid(grid: SheetRows, ids: list[str], metadata: str) -> Iterator[Stretch]:
    """A row is never cut, so one that takes several passages stands whole in the first."""
    header = grid_line("row", grid.columns)
    for id_ in ids:
        document = Document("\n".join(grid.lines()), id=id_, metadata=json.loads(metadata))
        yield Stretch(document, header, grid)
        grid = grid._replace(rows=[])


def laid_out(run: Iterable[Stretch]) -> Iterator[Document]:
    """One document for each stretch, with a page, a heading or a grid named where it begins."""
    page, headings, columns = "", list[str](), ""
    for document, header, grid in run:
        new_page, new_headings = _page_of(document), headings_of(document)
        title = _new_part(headings, new_headings)
        lines = [f"{new_page} {title}".strip() if new_page != page else title]
        if grid and (title or header != columns):
            lines.append(header)
            lines += [grid_line(row.number, row.shown_cells()) for row in grid.header]
        lines.append(document.page_content)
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
