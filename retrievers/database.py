"""The index file: its tables, its version, and transactions that any thread may start."""

import sqlite3
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

FORMAT_VERSION = 1
_APPLICATION_ID = 0x74726B62  # "trkb", so that another program's database is never written to
_WAIT_SECONDS = 600

_TABLES = (
    "CREATE TABLE state (revision INTEGER NOT NULL, tokenizer INTEGER NOT NULL)",
    "INSERT INTO state VALUES (0, 0)",
    "CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT, digest TEXT, problem TEXT)",
    # AUTOINCREMENT: postings may still name a deleted row, so no number is used twice.
    """CREATE TABLE passages (row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        file TEXT, text TEXT NOT NULL, metadata TEXT NOT NULL)""",
    "CREATE INDEX passages_by_file ON passages (file)",
    "CREATE TABLE postings (block INTEGER, term TEXT, pairs BLOB, PRIMARY KEY (block, term))",
    "CREATE INDEX blocks ON postings (block) WHERE term = ''",
    "CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT, probe BLOB)",
    """CREATE TABLE vectors (row INTEGER REFERENCES passages ON DELETE CASCADE, model INTEGER,
        vector BLOB, PRIMARY KEY (row, model))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Database:
    """A SQLite file in WAL mode: writers take turns, and readers see the last commit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        weakref.finalize(self, _close_all, self._idle)
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.reading() as db:
            if self._has_tables(db):
                return
        with self._connection() as db:
            _retry_while_busy(db, "PRAGMA journal_mode = WAL")
        with self.writing() as db:
            if not self._has_tables(db):  # another process may have been quicker
                for statement in _TABLES:
                    db.execute(statement)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """One unchanging view of the index, whatever is written meanwhile."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing. Waits for any other writer."""
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            # SQLite does its own waiting in short turns, so that Ctrl-C is heard between them.
            _retry_while_busy(db, begin)
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = sqlite3.connect(self.path, 2, isolation_level=None, check_same_thread=False)
                _retry_while_busy(db, "PRAGMA synchronous = NORMAL")
                db.execute("PRAGMA foreign_keys = ON")
            try:
                yield db
            finally:
                self._idle.append(db)
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot use the index {self.path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise ValueError(
                f"{self.path} is damaged or is not an index ({error}). "
                "Move it away and index again."
            ) from error

    def _has_tables(self, db: sqlite3.Connection) -> bool:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError(f"{self.path} is another program's database. Choose another path.")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{self.path} has index format version {version}, newer than this toolrail "
                f"reads ({FORMAT_VERSION}). Upgrade toolrail, or choose another path."
            )
        return True


def _retry_while_busy(db: sqlite3.Connection, statement: str) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            db.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _close_all(connections: list[sqlite3.Connection]) -> None:
    while connections:
        connections.pop().close()
