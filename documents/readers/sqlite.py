"""The tables and views of a SQLite file. They are read from a copy in memory."""

import errno
import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.tables import grid_parts
from toolrail.documents.splitting import Section
from toolrail.documents.tables.cells import tidy
from toolrail.documents.tables.layout import MAX_CELLS, Grid
from toolrail.documents.tables.store import newer_sqlite, quoted
from toolrail.documents.tables.table import Table

_EXTENSIONS = (".db", ".db3", ".sqlite", ".sqlite3")
_SECONDS = 30  # for one table: a view can be any query, and need never end
_MAX_CHARACTERS = 100 * 2**20
_OWN_MARK = b"tr"  # how the application ids of the index and the run log begin

logger = logging.getLogger(__name__)


def log_stamp(path: str) -> str:
    """Changes with each commit that a database in use keeps in its -wal file. Else empty."""
    try:
        status = Path(f"{path}-wal").stat() if path.lower().endswith(_EXTENSIONS) else None
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} " if status and status.st_size else ""


def latest_bytes(path: str) -> bytes:
    """Any file's content. A database's includes the commits that are still in its -wal file."""
    if not log_stamp(path):
        return Path(path).read_bytes()
    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.execute("BEGIN")
            db.execute("SELECT 1 FROM sqlite_master")  # holds one state while it is copied
            return db.serialize()
    except sqlite3.Error as error:
        reason = f"its latest commits are in a -wal file ({error}); close the program that uses it"
        raise OSError(errno.EIO, reason) from error


def sqlite_sections(data: bytes, title: str) -> Iterator[Section | Table]:
    if not data.startswith(b"SQLite format 3\0"):
        raise Unreadable("encrypted, or not a SQLite database")
    advice = newer_sqlite()
    if advice:
        raise Unreadable(advice)
    with closing(sqlite3.connect(":memory:")) as db:
        # Bytes 18 and 19 switch off the write-ahead log, which a copy in memory cannot have.
        db.deserialize(data[:18] + b"\1\1" + data[20:])
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max(len(data), 2**20))
        db.text_factory = lambda text: text.decode(errors="replace")
        listing = db.execute("PRAGMA main.table_list").fetchall()
        names = sorted(name for _, name, kind, *_ in listing if kind != "shadow")
        if data[68:70].lower() == _OWN_MARK or "toolrail_format" in names:
            raise Unreadable("one of toolrail's own stores, not a document")
        for name in names:
            if name.startswith("sqlite_"):
                continue
            try:
                grid = _grid(db, name)
            except (sqlite3.OperationalError, sqlite3.DataError) as error:
                logger.warning("%r in the database %r is left out: %s.", name, title, error)
            else:
                yield from grid_parts(grid, title, name)


def _grid(db: sqlite3.Connection, name: str) -> Grid:
    deadline = time.monotonic() + _SECONDS
    db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    cursor = db.execute(f"SELECT * FROM {quoted(name)}")
    grid = Grid([], [tidy(column[0]) for column in cursor.description])
    size = 0
    for number, values in enumerate(cursor, 1):
        cells = [_text(value) for value in values]
        size += sum(map(len, cells))
        if size > _MAX_CHARACTERS or (number + 1) * (len(cells) + 10) > MAX_CELLS:
            raise sqlite3.DataError("it is too large")
        grid.rows.append((number, cells))
    return grid


def _text(value: object) -> str:
    if value is None or isinstance(value, bytes):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else tidy(str(value))
