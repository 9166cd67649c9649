"""Threads in a SQLite file."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from toolrail.graphs.stores import Sql
from toolrail.graphs.threads import schema
from toolrail.graphs.threads.store import CompressingSerializer, ThreadStore
from toolrail.retrievers.database import Database, Format

# The file has no mark of ours, so one that LangGraph's own SqliteSaver wrote opens too.
# Later versions are in `schema`, which PostgreSQL shares.
_VERSION_1 = (
    "CREATE TABLE IF NOT EXISTS toolrail_format (version INTEGER PRIMARY KEY)",
    "INSERT OR IGNORE INTO toolrail_format VALUES (1)",
)
FORMAT = Format("thread store", 0, [_VERSION_1], wait=30)


class SqliteThreads(ThreadStore, SqliteSaver):
    _writes_table, _value_column = "writes", "value"

    def __init__(self, path: Path) -> None:
        self._database = Database(path, FORMAT)
        self._database.close()
        SqliteSaver.__init__(self, self._database.connect(), serde=CompressingSerializer())
        self.execute(f"PRAGMA busy_timeout = {FORMAT.wait * 1000:.0f}")
        with self._writing() as db:
            schema.stored_version(db)
        with self._database.plain_errors():
            self.setup()
        with self._writing() as db:
            schema.migrate(db, self._writes_table)

    def close(self) -> None:
        with self.lock:
            self.conn.close()

    def _clear_journal(self) -> None:
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal holds the old pages

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._database.plain_errors(), super().cursor(transaction) as cursor:
            yield cursor

    def rows(self, sql: str, *values: Any) -> Sequence[Any]:
        with self._database.plain_errors(), self.lock, self.conn:
            return self.conn.execute(sql, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[Sql]:
        with self._database.plain_errors(), self.lock, self.conn:
            self.conn.execute("BEGIN IMMEDIATE")
            yield self.conn
