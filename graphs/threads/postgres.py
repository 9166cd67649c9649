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
from toolrail.graphs.threads.steps import Step
from toolrail.graphs.threads.store import CompressingSerializer, ThreadStore

_DELETE_UNUSED_VALUES = """
    DELETE FROM checkpoint_blobs AS b
    WHERE thread_id = ? AND checkpoint_ns = '' AND version = ANY(?) AND NOT EXISTS (
        SELECT FROM checkpoints AS c
        WHERE c.thread_id = b.thread_id AND c.checkpoint_ns = '' AND c.checkpoint_id > ?
        AND c.checkpoint -> 'channel_versions' ->> b.channel = b.version)
"""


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

    def _drop_values(self, db: Sql, thread: str, dropped: Sequence[Step]) -> None:
        versions: list[str] = []
        for step in dropped:
            versions += step.versions
        db.execute(_DELETE_UNUSED_VALUES, [thread, versions, dropped[0].id])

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
