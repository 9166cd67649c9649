"""Threads in a SQLite file."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from toolrail.graphs.threads.store import CompressingSerializer, ThreadStore
from toolrail.retrievers.database import Database, Format

# The file has no mark of ours, so one that LangGraph's own SqliteSaver wrote opens too.
_VERSION_1 = (
    "CREATE TABLE IF NOT EXISTS toolrail_format (version INTEGER PRIMARY KEY)",
    "INSERT OR IGNORE INTO toolrail_format VALUES (1)",
)
FORMAT = Format("thread store", 0, [_VERSION_1], wait=30)


class SqliteThreads(ThreadStore, SqliteSaver):
    _writes_table = "writes"

    def __init__(self, path: Path) -> None:
        self._database = Database(path, FORMAT)
        self._database.close()
        SqliteSaver.__init__(self, self._database.connect(), serde=CompressingSerializer())
        self.execute(f"PRAGMA busy_timeout = {FORMAT.wait * 1000:.0f}")
        self._check_format()
        with self._database.plain_errors():
            self.setup()
        self._add_own_tables()

    def close(self) -> None:
        with self.lock:
            self.conn.close()

    def delete_thread(self, thread_id: str) -> None:
        super().delete_thread(thread_id)
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal holds the old pages

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._database.plain_errors(), super().cursor(transaction) as cursor:
            yield cursor

    def execute(self, sql: str, *values: Any) -> list[Any]:
        with self._database.plain_errors(), self.lock, self.conn:
            return [row[0] for row in self.conn.execute(sql, values)]

    def _writes(self, address: Sequence[str]) -> Sequence[tuple[str, bytes]]:
        with self.cursor(transaction=False) as cursor:
            return cursor.execute(
                "SELECT type, value FROM writes"
                " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?",
                address,
            ).fetchall()
