"""What the tools of a database do: show its schema, and answer a query."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from langchain_core.documents import Document
from langchain_core.tools import ToolException
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from toolrail.documents.tables.behind import rows_behind
from toolrail.documents.tables.results import MAX_ROWS, ROWS_BEHIND, Result, cited
from toolrail.tools.database import doubts, hints
from toolrail.tools.database.connection import LiveDatabase, Session, StatementError
from toolrail.tools.database.guard import Guard
from toolrail.tools.database.ranking import TableIndex
from toolrail.tools.database.schema import Exposure, LiveTable, read_tables
from toolrail.tools.database.showing import overview
from toolrail.tools.database.statement import Statement

logger = logging.getLogger(__name__)

_START_SECONDS = 60
_SCHEMA_KEPT = 60  # seconds
_BEHIND_SECONDS = 0.5
_CHECK_SECONDS = 1  # for each query that checks a result, beyond twice the time of that


class DatabaseQueries:
    def __init__(self, database: LiveDatabase, exposure: Exposure) -> None:
        self.database, self._exposure = database, exposure
        try:
            with database.connect(_START_SECONDS) as session:
                self.index = TableIndex(read_tables(database, session, exposure, is_strict=True))
                self._guard = Guard(session)
                is_superuser = session.is_superuser()
                self._time_zone = _time_zone(session)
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
        where = f"in {self.database.product} (time zone {self._time_zone})"
        return f"Tables of {self.database.name}, {where}:\n{text}"

    def answer(self, sql: str, seconds: float) -> tuple[str, list[Document]]:
        """A query's result, with its notes and doubts, and its citation."""
        statement = Statement(sql, self.database.backend.dialect)
        with self._session(seconds) as session:
            result = self._checked(session, statement, MAX_ROWS + 1)
            tables = self._tables_of(statement)
            rows = result.rows
            is_empty = not rows or (len(rows) == 1 and not any(rows[0]))
            notes = hints.about_nothing(session, statement, tables) if is_empty else []
            notes += hints.about_secrets(statement, tables)
            behind = None if is_empty else self._behind(session, statement)
        place = {"source": self.database.name, "heading": ", ".join(t.name for t in tables)}
        return cited(sql, result._replace(notes=notes), [place], behind)

    def fetch_rows(self, sql: str, most: int, behind: bool, seconds: float) -> Result:
        """Up to `most` rows of a query's result, or of those `behind` it, for a person."""
        statement = Statement(sql, self.database.backend.dialect)
        if behind:
            select = rows_behind(statement.tree) if statement.tree else None
            if not select:
                raise ToolException("The rows behind this result cannot be listed.")
            statement = Statement(statement.dialect.generate(select), self.database.backend.dialect)
        with self._session(seconds) as session:
            return self._checked(session, statement, most)

    def _checked(self, session: Session, statement: Statement, most: int) -> Result:
        """A query's first rows, with the doubts about them."""
        started = time.monotonic()
        result = self._result(session, statement, most)
        warnings = session.warnings
        ask = partial(self._ask, session, _CHECK_SECONDS + 2 * (time.monotonic() - started))
        first = result._replace(rows=result.rows[: MAX_ROWS + 1])  # as many as `ask` gives
        checks = doubts.checks(statement, self._tables_of(statement), first, warnings, ask)
        return result._replace(checks=checks)

    def _tables_of(self, statement: Statement) -> list[LiveTable]:
        return [table for table in statement.tables(self.index.tables).values() if table]

    def _result(self, session: Session, statement: Statement, most: int) -> Result:
        try:
            if None in statement.tables(self.index.tables).values():
                self._refresh(session)  # the table may be new
            admitted = self._guard.admitted(statement, self.index.tables)
            columns, rows = session.fetch(admitted, most)
            if not columns:  # PostgreSQL allows that
                raise StatementError("The query selects no column")
        except StatementError as error:
            self._refresh(session)  # the cause may be a change of the schema
            text = hints.about_error(str(error), statement, self.index.tables)
            raise ToolException(text) from None
        return Result(columns, rows, sql=admitted)

    def _ask(self, session: Session, seconds: float, sql: str) -> Sequence[Sequence[Any]] | None:
        """The rows of a query of our own, which passes the guard too. None if it fails."""
        with suppress(StatementError, ToolException):
            return session.fetch(self._admitted(sql), MAX_ROWS + 1, seconds)[1]
        return None

    def _behind(self, session: Session, statement: Statement) -> Result | None:
        """The first rows that a count or a sum covers, and their number, if they come quickly."""
        select = rows_behind(statement.tree) if statement.tree else None
        if not select:
            return None
        write = partial(statement.dialect.generate, unsupported_level=ErrorLevel.RAISE)
        try:
            first = self._admitted(write(select.limit(ROWS_BEHIND)))
            columns, rows = session.fetch(first, ROWS_BEHIND, _BEHIND_SECONDS)
        except (StatementError, SqlglotError, ToolException):
            return None
        if len(rows) < ROWS_BEHIND:
            return Result(columns, rows, row_count=len(rows))
        counting = select.select(exp.Count(this=exp.Star()), append=False)
        counted = self._ask(session, _BEHIND_SECONDS, write(counting))
        return Result(columns, rows, row_count=counted[0][0] if counted else None)

    def _admitted(self, sql: str) -> str:
        statement = Statement(sql, self.database.backend.dialect)
        return self._guard.admitted(statement, self.index.tables)

    def _refresh(self, session: Session) -> None:
        self._read_at = time.monotonic()
        with suppress(StatementError):
            tables = read_tables(self.database, session, self._exposure, is_strict=False)
            self._guard = Guard(session)
            self._time_zone = _time_zone(session)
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


def _time_zone(session: Session) -> str:
    return str(session.fetch(session.backend.time_zone_sql)[1][0][0])
