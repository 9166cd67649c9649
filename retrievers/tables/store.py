"""Tables in the index file. Each is kept as a small SQLite database of its own, in one value.

So a query can be given copies of just the tables that it names, and never touches the index.
"""

import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import PurePosixPath
from typing import NamedTuple

from toolrail.retrievers.index.store import storable
from toolrail.retrievers.tables.columns import Column, Value, typed
from toolrail.retrievers.tables.headers import filled
from toolrail.retrievers.tables.layout import Grid, grids
from toolrail.retrievers.tables.names import distinct, identifier
from toolrail.retrievers.tables.table import Table

MAX_COLUMNS = 1000
_WHOLE_ROWS, _WHOLE_CHARACTERS = 30, 1200  # of a table that is small enough to show whole
_TOTALS_KEPT = 20
_TYPES = {"number": "NUMERIC", "date": "TEXT", "text": "TEXT COLLATE NOCASE"}

logger = logging.getLogger(__name__)


class About(NamedTuple):
    """What is known of a table without loading it."""

    caption: str
    place: dict[str, str | int]
    rows: int
    columns: list[Column]
    totals: list[str]  # rows of the file that are left out
    whole: str  # every row as the file has it, if the table is small


class Stored(NamedTuple):
    name: str
    about: str  # JSON
    data: bytes


def prepare(file: str, tables: Iterable[Table]) -> list[Stored]:
    """Type and name a file's tables. Forms, and tables that only lay out a page, are left out."""
    found = [(table, grid) for table in tables for grid in _grids(file, table)]
    if found and (advice := newer_sqlite()):
        logger.warning(
            "The tables of %r are searched as text only. SQL over them %s.", file, advice
        )
        return []
    stem = PurePosixPath(file).stem
    captions = Counter(table.caption for table, _ in found)
    stored = []
    for table, grid in found:
        parts = [stem, table.caption] if len(captions) > 1 else [stem]
        parts += grid.titles[:1] if captions[table.caption] > 1 else []
        name = identifier(" ".join(dict.fromkeys(parts)), "t") or "t"
        records = grid.records()
        labels = grid.header or [""] * len(records[0])
        names = distinct(identifier(h, "c") or f"column_{n}" for n, h in enumerate(labels, 1))
        columns, values = typed(names, records, table.semicolons)
        totals = [" | ".join(filled(row)) for number, row in grid.rows if number in grid.totals]
        caption = " > ".join(dict.fromkeys(filled([table.caption, *grid.titles])))[:200]
        about = About(
            caption, table.place, len(records), columns, totals[-_TOTALS_KEPT:], _whole(grid)
        )
        stored.append(Stored(storable(name), json.dumps(about), _database(columns, values)))
    return stored


def newer_sqlite() -> str | None:
    """What to do, if this SQLite lacks `serialize` and `PRAGMA table_list`."""
    if sqlite3.sqlite_version_info >= (3, 37):
        return None
    return (
        f"needs SQLite 3.37, and this Python has {sqlite3.sqlite_version}: delete the index, "
        "and use `uv run --managed-python`"
    )


def replace_file(db: sqlite3.Connection, file: str, tables: Iterable[Stored]) -> None:
    db.execute("DELETE FROM tables WHERE file = ?", (file,))
    db.executemany(
        "INSERT INTO tables (file, name, about, data) VALUES (?, ?, ?, ?)",
        ((file, *table) for table in tables),
    )


def about(db: sqlite3.Connection, id_: int) -> About:
    (text,) = db.execute("SELECT about FROM tables WHERE id = ?", (id_,)).fetchone()
    found = About(*json.loads(text))
    return found._replace(columns=[Column(*column) for column in found.columns])


def copy(db: sqlite3.Connection, id_: int, target: sqlite3.Connection, name: str) -> None:
    """Make the table in another database, under this name."""
    (data,) = db.execute("SELECT data FROM tables WHERE id = ?", (id_,)).fetchone()
    target.execute("ATTACH ':memory:' AS stored")
    target.deserialize(data, name="stored")
    target.execute(f"CREATE TABLE main.{quoted(name)} ({_definition(about(db, id_).columns)})")
    target.execute(f"INSERT INTO main.{quoted(name)} SELECT * FROM stored.records")
    target.execute("DETACH stored")


def quoted(name: str) -> str:
    # In double quotes, SQLite would take a misspelt name for text.
    return "`" + name.replace("`", "``") + "`"


def _grids(file: str, table: Table) -> Iterator[Grid]:
    is_sheet = isinstance(table.cells, Grid)
    for grid in [table.cells] if isinstance(table.cells, Grid) else grids(enumerate(table.cells)):
        records = grid.records()
        if grid.is_form or not records:
            continue
        if len(records[0]) > MAX_COLUMNS:
            logger.warning("A table in %r has over %d columns: no SQL for it.", file, MAX_COLUMNS)
        elif (grid.header and is_sheet) or (len(records[0]) > 1 and (grid.header or records[1:])):
            yield grid


def _whole(grid: Grid) -> str:
    if len(grid.rows) > _WHOLE_ROWS:
        return ""
    text = "\n".join(" | ".join(cells).rstrip(" |") for _, cells in grid.rows)
    return storable(text) if len(text) <= _WHOLE_CHARACTERS else ""


def _database(columns: Sequence[Column], values: Sequence[Sequence[Value]]) -> bytes:
    cleaned = ([storable(v) if isinstance(v, str) else v for v in column] for column in values)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("PRAGMA page_size = 1024")  # most tables in documents are tiny
        db.execute(f"CREATE TABLE records ({_definition(columns)})")
        marks = ", ".join("?" * len(columns))
        db.executemany(f"INSERT INTO records VALUES ({marks})", zip(*cleaned, strict=True))
        db.commit()
        return db.serialize()


def _definition(columns: Sequence[Column]) -> str:
    return ", ".join(f"{quoted(column.name)} {_TYPES[column.kind]}" for column in columns)
