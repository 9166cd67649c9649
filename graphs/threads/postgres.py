"""Threads in PostgreSQL, so that several processes can share them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import DictRow, dict_row

from toolrail.graphs.postgres import Postgres, Transaction
from toolrail.graphs.stores import Sql
from toolrail.graphs.threads import schema
from toolrail.graphs.threads.store import CompressingSerializer, ThreadStore


class PostgresThreads(ThreadStore, PostgresSaver):
    _writes_table, _value_column = "checkpoint_writes", "blob"

    def __init__(self, url: str) -> None:
        self._database = Postgres(url, self._set_up)
        PostgresSaver.__init__(self, self._database.pool, serde=CompressingSerializer())

    def close(self) -> None:
        self._database.close()

    def rows(self, sql: str, *values: Any) -> Sequence[Any]:
        with self._database.connection() as connection:
            cursor = Transaction(connection).execute(sql, values)
            return cursor.fetchall() if cursor.description else []

    def _writing(self) -> AbstractContextManager[Sql]:
        return self._database.writing()

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[psycopg.Cursor[DictRow]]:
        # A transaction, so that a restart or a kill leaves a whole checkpoint or none.
        with (
            self._database.connection() as connection,
            connection.transaction() if pipeline else nullcontext(),
        ):
            yield connection.cursor(binary=True, row_factory=dict_row)

    def _set_up(self, db: Transaction) -> None:
        schema.stored_version(db)
        saver = PostgresSaver(db.connection)
        # An index cannot be built concurrently inside a transaction.
        saver.MIGRATIONS = [sql.replace(" CONCURRENTLY", "") for sql in saver.MIGRATIONS]
        saver.setup()
        schema.migrate(db, self._writes_table)
