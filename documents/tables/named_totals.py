"""Lets a query look up a total, such as "Gross profit", by its name in the table itself."""

import sqlite3

from sqlglot import exp

from toolrail.documents.tables.catalog import TOTALS, CatalogEntry
from toolrail.documents.tables.doubts import NAMED_ROWS
from toolrail.documents.tables.meaning import Query
from toolrail.documents.tables.store import quoted

_MOST_NAMES = 20
_MOST_COLUMNS = 50
_SCRATCH = "totals to look up"  # no table of a file has a space in its name


def admit_named_totals(db: sqlite3.Connection, query: Query) -> list[str]:
    """Copy into the query's tables the totals that it names and that no record is named like.

    Nothing is copied for a query that counts or adds, so a total never gets into a sum.
    Returns the notes that say which rows are totals.
    """
    if query.tree.find(exp.AggFunc, exp.Group, exp.Window) or _calls_total(query):
        return []
    names = _names_asked_for(query)
    notes: list[str] = []
    for table, entry in query.tables.items():
        if not names or not entry.about.left_out:
            continue
        entry.copy_to(db, _SCRATCH, "totals")
        admitted, withheld = _named_rows(db, table, entry, names)
        _copy(db, table, entry, admitted)
        db.execute(f"DROP TABLE {quoted(_SCRATCH)}")
        for rowid in sorted(admitted)[:NAMED_ROWS]:
            part, number = entry.locate(rowid)
            notes.append(f"Row {number} of {part.name} is worked out from others. Sums omit it.")
        if withheld - admitted:
            notes.append(f"A total is also named so, and is left out: see {entry.name}{TOTALS}.")
    return notes


def _calls_total(query: Query) -> bool:
    """SQLite's total() adds up, but the parser does not know it as an aggregate."""
    return any(call.name.lower() == "total" for call in query.tree.find_all(exp.Anonymous))


def _names_asked_for(query: Query) -> list[tuple[str, str]]:
    """Each text that a cell is to equal or be like, with the operator."""
    names = []
    for text in query.tree.find_all(exp.Literal):
        is_compared = isinstance(text.parent, exp.EQ | exp.In | exp.Like)
        if text.is_string and is_compared and not text.find_ancestor(exp.Not):
            names.append(("LIKE" if isinstance(text.parent, exp.Like) else "=", text.name))
    return names[:_MOST_NAMES]


def _named_rows(
    db: sqlite3.Connection, table: str, entry: CatalogEntry, names: list[tuple[str, str]]
) -> tuple[set[int], set[int]]:
    """The rowids of the totals that alone have one of these names, and of those that share it."""
    columns = [quoted(column.name) for column in entry.about.columns[:_MOST_COLUMNS]]
    alone: set[int] = set()
    shared: set[int] = set()
    for operator, name in names:
        has_name = " OR ".join(f"{column} {operator} :name" for column in columns)
        in_records = f"SELECT 1 FROM {quoted(table)} WHERE {has_name} LIMIT 1"
        in_totals = f"SELECT _rowid_ FROM {quoted(_SCRATCH)} WHERE {has_name}"
        found = [rowid for (rowid,) in db.execute(in_totals, {"name": name})]
        if found and db.execute(in_records, {"name": name}).fetchone():
            shared.update(found)
        else:
            alone.update(found)
    return alone, shared


def _copy(db: sqlite3.Connection, table: str, entry: CatalogEntry, rowids: set[int]) -> None:
    listed = ", ".join(["_rowid_", *(quoted(column.name) for column in entry.about.columns)])
    db.executemany(
        f"INSERT INTO {quoted(table)} ({listed})"
        f" SELECT {listed} FROM {quoted(_SCRATCH)} WHERE _rowid_ = ?",
        [(rowid,) for rowid in rowids],
    )
