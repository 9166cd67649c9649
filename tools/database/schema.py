"""The tables of a database, read from its catalog, and written out for a model."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from toolrail.documents.tables.columns import literal
from toolrail.documents.tables.names import nearest_hint
from toolrail.tools.database.backends import SQLite
from toolrail.tools.database.connection import LiveDatabase, Session, StatementError
from toolrail.tools.database.sensitive import is_personal, is_secret

_COMMENT_SIZE = 200
_CATALOG_ROWS = 1_000_000
_TEXT_TYPE = re.compile(r"[a-z ]*(char|text|clob|string)[\w (),]*")
_INTEGER_TYPE = re.compile(r"(tiny|small|medium|big)?int(eger)?\b")
_SHORT_TYPES = {
    "character varying": "varchar",
    "double precision": "float",
    "integer": "int",
    "timestamp with time zone": "timestamptz",
    "timestamp without time zone": "timestamp",
}


class Exposure(NamedTuple):
    """What the operator has chosen to show of a database."""

    tables: Sequence[str] | None  # None is all of them
    allow_columns: Sequence[str]  # as "table.column", though they are named like a secret


@dataclass
class LiveColumn:
    name: str
    sql: str  # as a query has to write it
    type: str
    comment: str
    is_key: bool
    target: str = ""  # the table that it refers to, as in `LiveTable.sql`
    target_column: str = ""
    choices: list[str] = field(default_factory=list)  # that a check constraint lists, as SQL

    @property
    def is_text(self) -> bool:
        """Whether it may hold text, as a column of SQLite without a type does."""
        return not self.type or _TEXT_TYPE.fullmatch(self.type) is not None

    @property
    def is_integer(self) -> bool:
        return _INTEGER_TYPE.match(self.type) is not None


@dataclass
class LiveTable:
    schema: str
    name: str
    is_default: bool  # found without its schema's name
    sql: str
    is_view: bool
    comment: str
    columns: list[LiveColumn] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # the names of the columns that are left out
    hides_rows: bool = False  # whether row-level security applies to this role

    def description(
        self, values: dict[str, list[str]], detailed: Collection[str] | None = None, names: int = 0
    ) -> str:
        """The table on one line, as the model sees it.

        Args:
            values: By column, the values to show.
            detailed: The columns to show with their type, key and values. None is all of them.
            names: How many of the other columns to show, by their names alone.
        """
        parts = []
        for column in self.columns:
            if detailed is None or column.name in detailed:
                parts.append(_described(column, values.get(column.name, [])))
            elif names > 0:
                parts.append(column.sql)
                names -= 1
        if len(parts) < len(self.columns):
            parts.append(f"and {len(self.columns) - len(parts)} more columns")
        line = f"{self.sql}({', '.join(parts)})"
        return f"{line} -- {self.comment}" if self.comment else line


def read_tables(
    database: LiveDatabase, session: Session, exposure: Exposure, is_strict: bool
) -> list[LiveTable]:
    """The tables that the role may read and the operator shows, without their secret columns.

    Args:
        is_strict: Whether a listed name that is missing is an error, as it is at the start.
    """
    tables = _all_tables(database, session)
    if is_strict:
        _require_listed(database.name, tables, exposure)
    allowed = [_column_named(tables, name) for name in exposure.allow_columns]
    if exposure.tables is not None:
        wanted = [named(tables, name) for name in exposure.tables]
        tables = [table for table in wanted if table]
    for table in tables:
        for column in list(table.columns):
            is_allowed = any(column is other for other in allowed)
            if is_secret(table.name, column.name) and not is_allowed:
                table.columns.remove(column)
                table.secrets.append(column.name)
    by_name = {(table.schema, table.name): table for table in tables if table.columns}
    _add_keys(database, session, by_name)
    _add_choices(session, by_name)
    _mark_hidden_rows(session, by_name)
    return list(by_name.values())


def _all_tables(database: LiveDatabase, session: Session) -> list[LiveTable]:
    """Every table in the catalog that the role may read, with all of its columns."""
    quote = database.quote
    tables: dict[tuple[str, str], LiveTable] = {}
    for schema, is_default, name, is_view, about, *own in _columns(database, session):
        if (schema, name) not in tables:
            sql = quote(name) if is_default else f"{quote(schema)}.{quote(name)}"
            tables[schema, name] = LiveTable(schema, name, is_default, sql, is_view, _brief(about))
        column, kind, comment, is_key = own
        if not kind.startswith(("enum(", "set(")):
            kind = _SHORT_TYPES.get(kind.lower(), kind.lower())
        elif is_personal(name, column):
            kind = kind.partition("(")[0]
        made = LiveColumn(column, quote(column), _brief(kind), _brief(comment), bool(is_key))
        tables[schema, name].columns.append(made)
    return list(tables.values())


def _require_listed(database: str, tables: list[LiveTable], exposure: Exposure) -> None:
    for name in exposure.tables or ():
        if not named(tables, name):
            hint = nearest_hint(name, [table.sql for table in tables])
            fault = f"The database {database} has no table {name!r} that this user may read."
            raise ValueError(f"{fault} {hint}".rstrip())
    for name in exposure.allow_columns:
        if not _column_named(tables, name):
            raise ValueError(
                f"The database {database} has no column {name!r}. Write it as table.column."
            )


def _column_named(tables: list[LiveTable], name: str) -> LiveColumn | None:
    table_name, _, column_name = name.rpartition(".")
    table = named(tables, table_name)
    return _column(table, column_name)


def _column(table: LiveTable | None, name: str) -> LiveColumn | None:
    for column in table.columns if table else ():
        if column.name.lower() == name.lower():
            return column
    return None


def _add_keys(
    database: LiveDatabase, session: Session, tables: dict[tuple[str, str], LiveTable]
) -> None:
    """Note each foreign key, unless it leads to a hidden table."""
    rows = session.fetch(database.backend.keys_sql, _CATALOG_ROWS)[1]
    for schema, table, name, target_schema, target_table, target_column in rows:
        column = _column(tables.get((schema, table)), name)
        target = tables.get((target_schema, target_table))
        if column and target and target_column:
            column.target, column.target_column = target.sql, database.quote(target_column)


def _add_choices(session: Session, tables: dict[tuple[str, str], LiveTable]) -> None:
    """Note the values that a constraint such as `CHECK (status IN ('new', 'paid'))` lists."""
    try:
        rows = session.fetch(session.backend.checks_sql, _CATALOG_ROWS)[1]
    except StatementError:  # MySQL before 8.0.16 has no check constraints
        return
    for schema, table, sql in rows:
        for condition in _listings(sql, session.backend.dialect):
            names = {column.name for column in condition.find_all(exp.Column)}
            column = _column(tables.get((schema, table)), names.pop()) if len(names) == 1 else None
            if column:
                column.choices = [value.sql() for value in condition.find_all(exp.Literal)]


def _mark_hidden_rows(session: Session, tables: dict[tuple[str, str], LiveTable]) -> None:
    if not session.backend.row_security_sql:
        return
    for schema, name in session.fetch(session.backend.row_security_sql, _CATALOG_ROWS)[1]:
        if (schema, name) in tables:
            tables[schema, name].hides_rows = True


def _listings(sql: str, dialect: str) -> list[exp.Expr]:
    """The conditions of the form `x IN (...)`, which PostgreSQL stores as `x = ANY (...)`."""
    try:
        tree = sqlglot.parse_one(sql, dialect=dialect)
    except (SqlglotError, RecursionError):
        return []
    conditions = [check.this for check in tree.find_all(exp.CheckColumnConstraint)] or [tree]
    listings = []
    for condition in (each.unnest() for each in conditions):
        is_any = isinstance(condition, exp.EQ) and isinstance(condition.expression, exp.Any)
        if is_any or isinstance(condition, exp.In):
            listings.append(condition)
    return listings


def named(tables: Sequence[LiveTable], name: str) -> LiveTable | None:
    """The table that a person means: by its exact name, or else the only one like it."""
    exact = [table for table in tables if name in _full_names(table)]
    alike = [t for t in tables if name.lower() in map(str.lower, [t.name, *_full_names(t)])]
    found = exact or alike
    return found[0] if len(found) == 1 else None


def _columns(database: LiveDatabase, session: Session) -> Sequence[Sequence[Any]]:
    """The catalog's row for each column. If that fails in SQLite, it goes table by table."""
    sql = database.backend.columns_sql
    try:
        return session.fetch(sql, _CATALOG_ROWS)[1]
    except StatementError:
        if database.backend is not SQLite:
            raise
    rows: list[Sequence[Any]] = []  # one view of a dropped table must not hide all the others
    for (name,) in session.fetch("SELECT DISTINCT tbl_name FROM sqlite_master", _CATALOG_ROWS)[1]:
        with suppress(StatementError):
            own = f"{sql} AND m.name = {literal(name, len(name))}"
            rows += session.fetch(own, _CATALOG_ROWS)[1]
    return rows


def _full_names(table: LiveTable) -> list[str]:
    names = [table.sql, f"{table.schema}.{table.name}"]
    return [*names, table.name] if table.is_default else names


def _described(column: LiveColumn, values: list[str]) -> str:
    parts = [column.sql, column.type]
    if column.is_key:
        parts.append("PK")
    if values:
        parts.append(f"[{', '.join(values)}]")
    if column.target:
        parts.append(f"-> {column.target}.{column.target_column}")
    if column.comment:
        parts.append(f"/* {column.comment} */")
    return " ".join(filter(None, parts))


def _brief(text: str | None) -> str:
    text = " ".join((text or "").split())
    return text if len(text) <= _COMMENT_SIZE else text[:_COMMENT_SIZE] + "…"
