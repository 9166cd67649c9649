"""One read-only query, run in a database in memory that holds only the tables that it names."""

import math
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from functools import cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

import sqlglot

from toolrail.documents.tables import hints, statements
from toolrail.documents.tables.behind import rows_behind
from toolrail.documents.tables.catalog import CatalogEntry, find
from toolrail.documents.tables.combined import combined
from toolrail.documents.tables.coverage import Coverage
from toolrail.documents.tables.functions import Cell, add_functions
from toolrail.documents.tables.joins import KnownTable, join_checks
from toolrail.documents.tables.meaning import Query, exact_sql
from toolrail.documents.tables.named_totals import admit_named_totals
from toolrail.documents.tables.names import is_spelling
from toolrail.documents.tables.results import MAX_ROWS, ROWS_BEHIND, Result
from toolrail.documents.tables.statements import QueryError

MAX_SECONDS = 10
_MAX_SQL = 10_000  # characters
_MAX_TEXT = 2**20  # bytes of one value
_KEPT_TEXT = 10_000  # characters of one cell of a result
_MAX_TABLES = 100
_MANY_ROWS = 20_000
_LARGE_QUERIES = 3  # at once
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


class Answer(NamedTuple):
    result: Result
    places: list[dict[str, Any]]  # the metadata of each file that was read
    behind: Result | None


def run(
    entries: list[CatalogEntry], sql: str, rows: int = MAX_ROWS + 1, behind: int = ROWS_BEHIND
) -> Answer:
    """A query's first `rows`, and the first of the rows `behind` them."""
    if not entries:
        raise QueryError("The documents hold no table. Answer from their text.")
    if len(sql) > _MAX_SQL:
        raise QueryError(f"The query is too long: the limit is {_MAX_SQL} characters.")
    try:
        return _answer(entries, sql, rows, behind, _MANY_ROWS)
    except _TooManyRows:
        pass
    threads = _large_query_threads(os.getpid())
    in_context = copy_context().run  # which says what folders may be seen
    return threads.submit(in_context, _answer, entries, sql, rows, behind, math.inf).result()


class _TooManyRows(Exception):
    """The query's tables have more rows than may be copied in the caller's thread."""


@cache  # by process, since threads do not survive a fork
def _large_query_threads(process: int) -> ThreadPoolExecutor:
    """Queries over many rows take turns in these, since each copies its tables.

    A lock would not do: a thread keeps the memory that it has freed.
    """
    return ThreadPoolExecutor(_LARGE_QUERIES)


def _answer(entries: list[CatalogEntry], sql: str, rows: int, behind: int, room: float) -> Answer:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        try:
            return _Run(db, entries, statements.tokens_of(sql), room).answer(rows, behind)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise QueryError("The query could not be checked. Write it more simply.") from error


class _Run:
    """SQLite itself says which tables a query needs: each that it misses is loaded in turn."""

    def __init__(
        self, db: sqlite3.Connection, entries: list[CatalogEntry], tokens: list[str], room: float
    ) -> None:
        self._room = room  # how many more rows it may load
        self._db, self._tokens = db, tokens
        self._wholes = combined(entries)
        self._entries = [*entries, *self._wholes]
        self._loaded: dict[str, CatalogEntry] = {}  # by the name in the query, in lower case
        self._refused: list[str] = []
        self._deadline = time.monotonic() + MAX_SECONDS
        add_functions(db, self._refused)

    def answer(self, most_rows: int, most_behind: int) -> Answer:
        sql = self._prepared()
        query = Query(sqlglot.parse_one(sql, read="sqlite"), self._loaded)
        totals = admit_named_totals(self._db, query)
        with self._reading():
            try:
                sql = exact_sql(query) or sql
                result = self._fetch(sql, most_rows)
                is_empty = not result.rows or (len(result.rows) == 1 and not any(result.rows[0]))
                filters = hints.about_filters(self._db, query, is_empty)
            except (sqlite3.Error, UnicodeError) as error:
                if self._refused:
                    raise QueryError(hints.about_text(self._refused[0], query)) from error
                raise QueryError(self._explanation(str(error))) from error
            self._deadline = time.monotonic() + MAX_SECONDS
            coverage = Coverage(self._db, query)
            notes = [*coverage.notes(self._wholes), *totals, *filters]
            checks = [
                *coverage.checks(),
                *join_checks(query.tree, "sqlite", self._known, self._ask),
            ]
            behind = self._behind(query, coverage, most_behind)
        places = []
        for entry in self._loaded.values():
            places += entry.places()
        return Answer(result._replace(notes=notes, checks=checks, sql=sql), places, behind)

    def _behind(self, query: Query, coverage: Coverage, most: int) -> Result | None:
        """The first rows that a count or a sum covers, and their number."""
        rows = rows_behind(query.tree)
        if not rows:
            return None
        with suppress(sqlite3.Error):
            first = self._fetch(rows.limit(most).sql("sqlite"), most)
            return first._replace(row_count=coverage.count(rows))
        return None

    def _known(self, table: sqlglot.exp.Table) -> KnownTable | None:
        entry = self._loaded.get(table.name.lower())
        if not entry:
            return None
        columns = [column.name for column in entry.about.columns]
        return KnownTable(entry.name, columns, key=["_rowid_"])

    def _ask(self, sql: str) -> list[Any] | None:
        with suppress(sqlite3.Error):
            return self._db.execute(sql).fetchmany(MAX_ROWS)
        return None

    def _prepared(self) -> str:
        """The query as SQLite accepts it, with its tables loaded."""
        words = [token.lower() for token in self._tokens if token.strip(" (")]
        if words[:1] not in (["select"], ["with"]):
            raise QueryError(self._explanation("not authorized"))
        tried = set()
        while True:
            sql = "".join(self._tokens).rstrip("; ")
            try:
                with self._reading():
                    self._db.execute(f"EXPLAIN {sql}").close()
                return sql
            except (sqlite3.Error, UnicodeError) as error:
                if str(error) in tried or not self._repair(str(error)):
                    raise QueryError(self._explanation(str(error))) from error
                tried.add(str(error))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        self._db.set_authorizer(_authorize)
        self._db.set_progress_handler(lambda: time.monotonic() > self._deadline, 10_000)
        length = self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_TEXT)
        self._db.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 500)
        try:
            yield
        finally:
            self._db.set_authorizer(None)
            self._db.set_progress_handler(None, 0)
            self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, length)

    def _fetch(self, sql: str, count: int) -> Result:
        with closing(self._db.execute(sql)) as cursor:
            columns = [column[0] for column in cursor.description]
            return Result(columns, [tuple(map(_bounded, row)) for row in islice(cursor, count)])

    def _repair(self, error: str) -> bool:
        """Load a missing table, or respell a column. Returns whether that changed anything."""
        kind, _, name = error.partition(": ")
        if kind == "no such table":
            return self._load(name)
        if kind == "no such column":
            return self._respell(name)
        return False

    def _load(self, name: str) -> bool:
        entry = find(self._entries, name)
        if not entry:
            return False
        if len(self._loaded) >= _MAX_TABLES or time.monotonic() > self._deadline:
            raise QueryError("The query names too many tables. Ask for fewer at a time.")
        if name == entry.name or "." not in name:
            self._room -= entry.about.rows
            if self._room < 0:
                raise _TooManyRows
            entry.copy_to(self._db, name)
            self._loaded[name.lower()] = entry
        else:  # sales.csv would be the table csv of the database sales
            self._tokens = statements.renamed_file(self._tokens, name, entry.name)
        return True

    def _respell(self, name: str) -> bool:
        if name not in map(statements.unquoted, self._tokens):
            name = name.rpartition(".")[2]  # SQLite has put the table's name before it
        alike = set()
        for entry in self._loaded.values():
            for column in entry.about.columns:
                if is_spelling(name, column.name) or is_spelling(f"{name}(元)", column.name):
                    alike.add(column.name)
        if len(alike) != 1:
            return False
        self._tokens = statements.renamed(self._tokens, name, alike.pop())
        return True

    def _explanation(self, error: str) -> str:
        if error == "interrupted":
            return f"The query was stopped after {MAX_SECONDS} seconds. Make it simpler."
        if re.search("not authorized|prohibited|authorization denied|one statement", error):
            error = "Only one SELECT on the documents' tables is allowed"
        named = list(self._loaded.values()) or self._named_entries()
        return hints.about_error(error, self._entries, list(dict.fromkeys(named)))

    def _named_entries(self) -> list[CatalogEntry]:
        """The tables after FROM and JOIN, for a query that failed before any was loaded."""
        words = [statements.unquoted(token) for token in self._tokens if not token.isspace()]
        named = []
        for before, word in pairwise(words):
            entry = find(self._entries, word) if before.lower() in ("from", "join") else None
            if entry:
                named.append(entry)
        return named


def _authorize(action: int, table: str | None, function: str | None, *_: str | None) -> int:
    is_internal = (table or "").lower().startswith(("sqlite_", "pragma_"))
    is_unsafe = action == sqlite3.SQLITE_FUNCTION and function in (
        "load_extension",
        "fts3_tokenizer",
    )
    allowed = action in _READING and not is_internal and not is_unsafe
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _bounded(cell: Cell) -> Cell:
    if isinstance(cell, str) and len(cell) > _KEPT_TEXT:
        return cell[:_KEPT_TEXT] + "…"
    return cell[:_KEPT_TEXT] if isinstance(cell, bytes) else cell
