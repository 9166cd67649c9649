"""Tables as a model reads them: beside the passages that a search found, and as results."""

import re
import unicodedata
from collections import Counter, defaultdict

from langchain_core.documents import Document

from toolrail.retrievers.tables.catalog import Entry
from toolrail.retrievers.tables.functions import Cell
from toolrail.retrievers.tables.query import Result
from toolrail.retrievers.tables.values import plain
from toolrail.retrievers.tokenizer import tokenize

_ROWS_SHOWN = 3
_TABLES_PER_PASSAGE = 2
_RESULT_SIZE = 3000  # characters
_CELL_SIZE = 500


def with_tables(
    entries: list[Entry], passages: list[Document], query: str, tool: str
) -> list[Document]:
    """The first passage from each table also describes it. Rows of a sheet give way to the whole
    sheet if it is small, and else to the few that match best, with a warning that they are few."""
    by_file = defaultdict(list)
    for entry in entries:
        by_file[entry.file].append(entry)
    hits: dict[Entry, list[int]] = defaultdict(list)
    for at, passage in enumerate(passages):
        held = [e for e in by_file[passage.metadata["source"]] if _is_part(passage, e)]
        for entry in held[:_TABLES_PER_PASSAGE]:
            hits[entry].append(at)
    texts = [passage.page_content for passage in passages]
    for entry, positions in hits.items():
        first, about = positions[0], entry.about
        is_sheet = "rows" in about.place
        if is_sheet:
            heading = str(about.place["heading"])
            found = [] if about.whole else _best_rows([texts[at] for at in positions], query)
            for number, at in enumerate(positions):
                texts[at] = "\n".join(row for source, row in found if source == number)
        if not about.whole:
            told = f"{entry.description()}\nOnly a few rows follow, and more may match."
            told += f" To count, add, rank or list rows, use {tool}."
            parts = [heading, told, texts[first]] if is_sheet else [told, texts[first]]
        elif is_sheet or not _shows(texts[first], about.whole):
            parts = [heading if is_sheet else texts[first], _whole(entry, tool)]
        else:
            parts = [texts[first], f"For {tool}, this is {entry.signature()}."]
        texts[first] = "\n".join(filter(None, parts))
    return [
        Document(text, id=passage.id, metadata=passage.metadata)
        for passage, text in zip(passages, texts, strict=True)
        if text
    ]


def result_text(result: Result) -> str:
    """One row as "name: value" lines, which a small model quotes best; several as a table."""
    rows = [[_shown(cell) for cell in row] for row in result.rows]
    if len(rows) == 1:
        lines = [f"{name}: {cell}" for name, cell in zip(result.columns, rows[0], strict=True)]
    else:
        lines = [" | ".join(row) for row in [result.columns, *rows]] if rows else ["No rows."]
    kept = size = 0
    while kept < len(lines) and (size := size + len(lines[kept]) + 1) <= _RESULT_SIZE:
        kept += 1
    notes = list(result.notes)
    if result.is_cut or kept < len(lines):
        shown = f"{kept} columns" if len(rows) == 1 else f"{max(kept - 1, 0)} rows"
        notes.append(f"The result is cut after {shown}. Count, group, or select less.")
    return "\n".join([*lines[:kept], *notes])


def source_of(entry: Entry, text: str) -> Document:
    """A result as a passage to cite: its id names the file, and the sheet if it has one."""
    place = entry.about.place
    id_ = f"{entry.file}#{place['sheet']}" if "sheet" in place else entry.file
    return Document(text, id=id_, metadata={"source": entry.file, "table": entry.name, **place})


def _is_part(passage: Document, entry: Entry) -> bool:
    if not entry.holds(passage.metadata):
        return False
    if "rows" in entry.about.place:
        return True
    # Prose may stand under the same heading, but only the table has most of its columns' names.
    text = unicodedata.normalize("NFKC", passage.page_content)
    names = [max(column.name.split("_"), key=len) for column in entry.about.columns]
    named = sum(name in text for name in names) * 2 > len(names)
    return (named and bool(re.search(r" \| |: .*; ", text))) or _shows(text, entry.about.whole)


def _shows(text: str, whole: str) -> bool:
    cells = re.split(r"\n| \| ", whole)
    return bool(whole) and all(cell.strip("| ") in text for cell in cells)


def _whole(entry: Entry, tool: str) -> str:
    about = entry.about
    lines = [f"Table {entry.name} has {about.rows} rows. To count, add or rank, use {tool}."]
    lines += [" | ".join(column.name for column in about.columns), about.whole]
    lines += [f"{c.name}: {c.doubt}." for c in about.columns if c.doubt][:2]
    return "\n".join(lines)


def _best_rows(texts: list[str], query: str) -> list[tuple[int, str]]:
    """Each with the number of its text. A word that few rows have counts for more."""
    rows = [(at, row) for at, text in enumerate(texts) for row in text.split("\n")[1:]]
    wanted = set(tokenize(query))
    words = [wanted.intersection(tokenize(row)) for _, row in rows]
    holders = Counter(word for found in words for word in found)
    scores = [sum(1 / holders[word] for word in found) for found in words]
    best = sorted(range(len(rows)), key=lambda at: -scores[at])[:_ROWS_SHOWN]
    return [rows[at] for at in sorted(best)]


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        text = plain(cell)
        if len(text.partition(".")[2]) > 8:  # a third, or what a subtraction left over
            return plain(round(cell, 4) if abs(cell) >= 1 else float(f"{round(cell, 14):.4g}"))
        return text
    text = "NULL" if cell is None else " ".join(str(cell).split())
    return text[:_CELL_SIZE] + "…" * (len(text) > _CELL_SIZE)
