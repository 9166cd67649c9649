"""Tables in the index file. Each is kept as a small SQLite database of its own, in one value.

So a query can be given copies of just the tables that it names, and never touches the index.
"""

import json
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import PurePosixPath
from typing import NamedTuple

from toolrail.documents.tables.about import About, Typed, typed
from toolrail.documents.tables.columns import Column, Value
from toolrail.documents.tables.layout import Grid, grids
from toolrail.documents.tables.names import identifier
from toolrail.documents.tables.odd_rows import DoubtfulRows
from toolrail.documents.tables.table import Table
from toolrail.text import whole_characters

MAX_COLUMNS = 1000
_TYPES = {"number": "NUMERIC", "date": "TEXT", "time": "TEXT", "text": "TEXT COLLATE NOCASE"}

logger = logging.getLogger(__name__)


class Stored(NamedTuple):
    name: str
    about: str  # JSON
    data: bytes


def prepare(file: str, tables: Iterable[Table]) -> list[Stored]:
    """Type and name a file's tables. Forms, and tables that only lay out a page, are left out."""
    found: list[tuple[Table, Grid]] = []
    for table in tables:
        found += [(table, grid) for grid in _grids(file, table)]
    advice = newer_sqlite()
    if found and advice:
        logger.warning(
            "The tables of %r are searched as text only. SQL over them %s.", file, advice
        )
        return []
    stored = []
    for (table, grid), name in zip(found, _names(file, found), strict=True):
        content = typed(table, grid)
        stored.append(Stored(name, json.dumps(content.about), _database(content)))
    return stored


def _names(file: str, found: list[tuple[Table, Grid]]) -> Iterator[str]:
    """Each table's name: the file's, and as much more as tells it from the file's others."""
    stem = PurePosixPath(file).stem
    captions = Counter(table.caption for table, _ in found)
    headings: dict[str, Counter[str]] = defaultdict(Counter)
    for table, _ in found:
        headings[table.caption].update(set(table.above))
    for table, grid in found:
        caption = [table.caption] if len(captions) > 1 else []
        twins = captions[table.caption]
        parts = [stem, *caption]
        if twins > 1:
            telling = [above for above in table.above if headings[table.caption][above] < twins]
            parts = [stem, *telling[-1:], *caption, *grid.titles[:1]]
        yield whole_characters(identifier(" ".join(dict.fromkeys(parts)), "t") or "t")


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
    return found._replace(
        columns=[Column(*column) for column in found.columns],
        doubtful_rows=[DoubtfulRows(*rows) for rows in found.doubtful_rows],
    )


def shapes(db: sqlite3.Connection) -> dict[int, str]:
    """Each table's `About.shape`, without the cost of reading the rest."""
    path = f"$[{About._fields.index('shape')}]"
    return dict(db.execute("SELECT id, json_extract(about, ?) FROM tables", (path,)))


@contextmanager
def attached(db: sqlite3.Connection, id_: int, target: sqlite3.Connection) -> Iterator[None]:
    """Gives another database `stored.records`, and `stored.totals` if there are any. Their rowids
    are the rows' numbers in the file."""
    (data,) = db.execute("SELECT data FROM tables WHERE id = ?", (id_,)).fetchone()
    target.execute("ATTACH ':memory:' AS stored")
    target.deserialize(data, name="stored")
    yield
    target.execute("DETACH stored")


def create(db: sqlite3.Connection, name: str, columns: Sequence[Column], clock: str = "") -> None:
    """`clock` is the collation that puts 9:00 before 10:00, if the database has one."""
    types = _TYPES | ({"time": f"TEXT COLLATE {clock}"} if clock else {})
    definition = ", ".join(f"{quoted(column.name)} {types[column.kind]}" for column in columns)
    db.execute(f"CREATE TABLE main.{quoted(name)} ({definition})")


def quoted(name: str) -> str:
    # In double quotes, SQLite would take a misspelt name for text.
    return "`" + name.replace("`", "``") + "`"


def _grids(file: str, table: Table) -> Iterator[Grid]:
    """Those of a table's grids that are worth having in SQL."""
    is_sheet = isinstance(table.cells, Grid)
    found = [table.cells] if isinstance(table.cells, Grid) else grids(enumerate(table.cells, 1))
    for grid in found:
        records = [cells for _, cells in grid.records()]
        if grid.is_form or not records:
            continue
        if len(records[0]) > MAX_COLUMNS:
            logger.warning("A table in %r has over %d columns: no SQL for it.", file, MAX_COLUMNS)
            continue
        has_rows_and_columns = len(records[0]) > 1 and (grid.header or len(records) > 1)
        if has_rows_and_columns or (is_sheet and grid.header):
            yield grid


def _database(content: Typed) -> bytes:
    columns = content.about.columns
    names = ", ".join(["_rowid_", *(quoted(column.name) for column in columns)])
    marks = ", ".join("?" * (len(columns) + 1))
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("PRAGMA page_size = 1024")  # most tables in documents are tiny
        for table, values in {"records": content.records, "totals": content.totals}.items():
            if values[0]:
                create(db, table, columns)
                cleaned = map(_storable, values)
                insert = f"INSERT INTO {table} ({names}) VALUES ({marks})"
                db.executemany(insert, zip(*cleaned, strict=True))
        db.commit()
        return db.serialize()


def _storable(values: Sequence[Value]) -> Sequence[Value]:
    text = "".join([value for value in values if isinstance(value, str)])
    if whole_characters(text) is text:
        return values
    return [whole_characters(value) if isinstance(value, str) else value for value in values]
