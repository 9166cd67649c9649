"""Tables in the index file. Each is kept as a small SQLite database of its own, in one value.

So a query can be given copies of just the tables that it names, and never touches the index.
"""

import json
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import PurePosixPath
from typing import NamedTuple

from toolrail.retrievers.index.store import storable
from toolrail.retrievers.tables.columns import Column, Value, typed
from toolrail.retrievers.tables.headers import filled
from toolrail.retrievers.tables.layout import Grid, grids, is_repeated_amount
from toolrail.retrievers.tables.names import distinct, identifier
from toolrail.retrievers.tables.table import Table
from toolrail.retrievers.tables.values import plain, read_number

MAX_COLUMNS = 1000
_WHOLE_ROWS, _WHOLE_CHARACTERS = 30, 1200  # of a table that is small enough to show whole
_TOTALS_KEPT = 20
_TYPES = {"number": "NUMERIC", "date": "TEXT", "text": "TEXT COLLATE NOCASE"}

logger = logging.getLogger(__name__)


class About(NamedTuple):
    """What is known of a table without loading it."""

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
    headings: dict[str, Counter[str]] = defaultdict(Counter)
    for table, _ in found:
        headings[table.caption].update(set(table.above))
    stored = []
    for table, grid in found:
        parts = [stem, table.caption] if len(captions) > 1 else [stem]
        if captions[table.caption] > 1:
            twins = headings[table.caption]
            parts[1:1] = [h for h in table.above if twins[h] < captions[table.caption]][-1:]
            parts += grid.titles[:1]
        name = identifier(" ".join(dict.fromkeys(parts)), "t") or "t"
        records = grid.records()
        labels = grid.header or [""] * len(records[0])
        names = distinct(identifier(h, "c") or f"column_{n}" for n, h in enumerate(labels, 1))
        columns, values = typed(names, records, table.semicolons)
        columns = [_with_doubts(c, at, values[at], grid) for at, c in enumerate(columns)]
        totals = [" | ".join(filled(row)) for number, row in grid.rows if number in grid.totals]
        about = About(table.place, len(records), columns, totals[-_TOTALS_KEPT:], _whole(grid))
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


def _with_doubts(column: Column, at: int, values: Sequence[Value], grid: Grid) -> Column:
    """What the layout may do to a sum of this column."""
    if column.kind != "number" or column.doubt:
        return column
    if at and any(is_repeated_amount(cells[at]) for _, cells in grid.rows):
        return column._replace(doubt="a cell that is merged over several rows is only in the first")
    totals = [read_number(cells[at]) for number, cells in grid.rows if number in grid.totals]
    numbers = [value for value in values if isinstance(value, float)]
    # With this many rows, the total is not their average.
    if len(totals) == 1 and totals[0] and totals[0].value and len(numbers) > 4:
        total = float(totals[0].value)
        if 1.5 < sum(numbers) / total < 3.01:
            doubt = f"its rows add up to more than the file's total, {plain(total)}"
            return column._replace(doubt=f"{doubt}, so some are subtotals")
    return column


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
