"""What the tools of a database do: show its schema, and answer a query."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from langchain_core.documents import Document
from langchain_core.tools import ToolException
from sqlglot.errors import ErrorLevel, SqlglotError

from toolrail.documents.tables.behind import rows_behind
from toolrail.documents.tables.results import ROWS_BEHIND, Result, cited
from toolrail.tools.database import hints
from toolrail.tools.database.connection import LiveDatabase, Session, StatementError
from toolrail.tools.database.guard import Guard
from toolrail.tools.database.ranking import TableIndex
from toolrail.tools.database.schema import Exposure, read_tables
from toolrail.tools.database.showing import overview
from toolrail.tools.database.statement import Statement

logger = logging.getLogger(__name__)

_START_SECONDS = 60
_SCHEMA_KEPT = 60  # seconds
_BEHIND_SECONDS = 0.5


class DatabaseQueries:
    def __init__(self, database: LiveDatabase, exposure: Exposure) -> None:
        self.database, self._exposure = database, exposure
        try:
            with database.connect(_START_SECONDS) as session:
                self.index = TableIndex(read_tables(database, session, exposure, is_strict=True))
                self._guard = Guard(session)
                sql = database.backend.superuser_sql
                is_superuser = sql and session.fetch(sql)[1]
        except StatementError as error:
            raise database.unreachable(error) from None
        self._read_at = time.monotonic()
        if is_superuser:
            logger.warning(
                "The user of the database %s is a superuser, so a query could read the server's"
                " files. Connect as one that may only SELECT: docs/database.md shows how.",
                database.name,
            )
        if not self.index.tables:
            logger.warning("The database %s has no table that this user may read.", database.name)

    def evidence(self, question: str) -> float:
        return self.index.evidence(question)

    def describe(self, query: str, earlier: str, tool: str, seconds: float) -> str:
        with self._session(seconds) as session:
            if not self.index.tables:
                return "The database has no table that you may read."
            text = overview(self.index, session, query, earlier, tool)
        return f"Tables of {self.database.name}, in {self.database.product}:\n{text}"

    def answer(self, sql: str, seconds: float) -> tuple[str, list[Document]]:
        statement = Statement(sql, self.database.backend.dialect)
        with self._session(seconds) as session:
            try:
                if None in statement.tables(self.index.tables).values():
                    self._refresh(session)  # the table may be new
                columns, rows = session.fetch(self._guard.admitted(statement, self.index.tables))
                if not columns:  # PostgreSQL allows that
                    raise StatementError("The query selects no column")
            except StatementError as error:
                self._refresh(session)  # the cause may be a change of the schema
                text = hints.about_error(str(error), statement, self.index.tables)
                raise ToolException(text) from None
            tables = [table for table in statement.tables(self.index.tables).values() if table]
            is_empty = not rows or (len(rows) == 1 and not any(rows[0]))
            notes = hints.about_nothing(session, statement, tables) if is_empty else []
            notes += hints.about_secrets(statement, tables)
            result = Result(columns, rows, notes, hints.checks(statement, tables))
            behind = None if is_empty else self._behind(session, statement)
        place = {"source": self.database.name, "heading": ", ".join(t.name for t in tables)}
        return cited(sql, result, [place], behind)

    def _behind(self, session: Session, statement: Statement) -> Result | None:
        """The first rows that a count or a sum covers, if they come quickly."""
        with suppress(StatementError, SqlglotError):
            if statement.tree and (select := rows_behind(statement.tree)):
                limited = select.limit(ROWS_BEHIND)
                sql = limited.sql(statement.dialect, unsupported_level=ErrorLevel.RAISE)
                behind = Statement(sql, self.database.backend.dialect)
                admitted = self._guard.admitted(behind, self.index.tables)
                return Result(*session.fetch(admitted, ROWS_BEHIND, _BEHIND_SECONDS))
        return None

    def _refresh(self, session: Session) -> None:
        self._read_at = time.monotonic()
        with suppress(StatementError):
            tables = read_tables(self.database, session, self._exposure, is_strict=False)
            self._guard = Guard(session)
            if tables != self.index.tables:
                self.index = TableIndex(tables)

    @contextmanager
    def _session(self, seconds: float) -> Iterator[Session]:
        try:
            with self.database.connect(seconds) as session:
                if time.monotonic() - self._read_at > _SCHEMA_KEPT:
                    self._refresh(session)
                yield session
        except ConnectionError as error:
            raise ToolException(str(error)) from None
