"""What a model needs to know to repair a query, or to distrust its result."""

import sqlite3
from collections.abc import Iterator

from sqlglot import exp

from toolrail.documents.tables.catalog import TOTALS, CatalogEntry
from toolrail.documents.tables.columns import Column, literal
from toolrail.documents.tables.combined import Combined
from toolrail.documents.tables.meaning import Query, advice
from toolrail.documents.tables.names import nearest, nearest_hint
from toolrail.documents.tables.store import quoted

_TABLES_NAMED = 30
_VALUES_COMPARED = 50_000
_NOTES = 4


def about_error(error: str, entries: list[CatalogEntry], named: list[CatalogEntry]) -> str:
    """`named` are the tables in the query."""
    kind, _, name = error.partition(": ")
    if kind == "no such table" or not named:
        return f"{error}. {table_list(entries, name)}"
    names = [column.name for entry in named for column in entry.about.columns]
    hint = f" {nearest_hint(name, names)}" if kind == "no such column" else ""
    return "\n".join([f"{error}.{hint}", *(entry.description() for entry in named[:3])])


def table_list(entries: list[CatalogEntry], written: str = "") -> str:
    """Combined tables and those nearest to this name come first, with their columns."""
    by_name = {entry.name: entry for entry in entries}
    wholes = [entry.name for entry in entries if isinstance(entry, Combined)]
    likely = [*nearest(written, wholes, 2), *nearest(written, by_name, _TABLES_NAMED)]
    likely = list(dict.fromkeys(likely))
    lines = ["Tables:", *(by_name[name].signature() for name in likely[:5]), *likely[5:]]
    if len(entries) > len(likely):
        lines.append(f"and {len(entries) - len(likely)} more, which a search can find")
    return "\n".join(lines)


def about_text(text: str, query: Query) -> str:
    """For a sum or a date function that met this text."""
    doubtful = [column for _, column in query.used() if column.kind == "text" and column.doubt]
    reasons = [f"{column.name}: {column.doubt}. {advice(column)}" for column in doubtful[:1]]
    usual = "Use a column of numbers or dates, number(column) to skip other cells, or COUNT(*)."
    return f"Cannot calculate with the text {literal(text)}. {''.join(reasons) or usual}"


def about_filters(db: sqlite3.Connection, query: Query, is_empty: bool) -> list[str]:
    """For a value that no row has, and for a range with no rows in it."""
    notes = []
    for node, subject, values in list(query.comparisons())[:20]:
        inner = subject.find(exp.Column)
        found = query.resolve(inner) if inner else None
        if not values or not found:
            continue
        table, column = found
        if column.kind != "text":
            notes += [f"{column.name} runs from {column.typical}."] if is_empty else []
        elif inner is subject and isinstance(node, exp.EQ | exp.NEQ | exp.In | exp.Like):
            operator = "LIKE" if isinstance(node, exp.Like) else "="
            for value in filter(None, map(query.constant, values[:20])):
                if not _occurs(db, table, column, operator, value):
                    entry = query.tables[table]
                    notes.append(" ".join(_missing(db, entry, table, column, operator, value)))
    return list(dict.fromkeys(notes))[:_NOTES]


def _missing(
    db: sqlite3.Connection,
    entry: CatalogEntry,
    table: str,
    column: Column,
    operator: str,
    value: str,
) -> Iterator[str]:
    wanted = value.strip("%")
    yield f"No row has {column.name} {literal(value)}."
    query = f"SELECT DISTINCT {quoted(column.name)} FROM {quoted(table)} LIMIT {_VALUES_COMPARED}"
    values = [str(other) for (other,) in db.execute(query) if other]
    if values:
        yield f"Nearest values: {', '.join(literal(v, 80) for v in nearest(wanted, values, 5))}."
    for other in entry.about.columns[:50]:
        if other.kind == "text" and _occurs(db, table, other, operator, value):
            yield f"It is in the column {other.name}."
            break
    for total in [row for row in entry.about.totals if wanted.casefold() in row.casefold()][:3]:
        where = f" and kept in {entry.name}{TOTALS}" if entry.about.left_out else ""
        yield f"This row is a total, so it is left out{where}: {total[:300]}."
    yield "If that is what you meant, query again."


def _occurs(db: sqlite3.Connection, table: str, column: Column, operator: str, value: str) -> bool:
    query = f"SELECT 1 FROM {quoted(table)} WHERE {quoted(column.name)} {operator} ? LIMIT 1"
    return bool(db.execute(query, (value,)).fetchone())
