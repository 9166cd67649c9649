"""Further questions to a query's database, about the rows that the query takes in."""

import sqlite3
from typing import Any

from sqlglot import exp

from toolrail.documents.tables.behind import aggregates, from_same_rows
from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.meaning import Query

_MOST_ROWS = 500_000


class Probes:
    """Asks again with the same FROM and WHERE. Each answer is None if it cannot be had, as for a
    subquery that depends on the outer query."""

    def __init__(self, db: sqlite3.Connection, query: Query) -> None:
        self._db, self._query = db, query
        self.selects = list(query.tree.find_all(exp.Select))
        self.aggregates = [select for select in self.selects if aggregates(select)]
        self._rowids: dict[CatalogEntry, set[int] | None] = {}

    def rowids(self, entry: CatalogEntry) -> set[int] | None:
        """Those of the table's rows that the query takes in."""
        if entry not in self._rowids:
            self._rowids[entry] = self._find_rowids(entry)
        return self._rowids[entry]

    def ask(
        self, select: exp.Select, wanted: list[Any], keep_groups: bool = False
    ) -> list[Any] | None:
        """Other columns from the rows that this SELECT starts with."""
        probe = from_same_rows(select, wanted)
        group = select.args.get("group")
        if keep_groups and group:
            probe = probe.group_by(*[_output(select, key) for key in group.expressions])
        return self.run(probe.sql("sqlite"))

    def run(self, sql: str) -> list[Any] | None:
        try:
            rows = self._db.execute(sql).fetchmany(_MOST_ROWS)
        except sqlite3.Error:
            return None
        return rows if len(rows) < _MOST_ROWS else None

    def _find_rowids(self, entry: CatalogEntry) -> set[int] | None:
        found: set[int] = set()
        for select in self.selects:
            for table in self._query.sources(select):
                if self._query.tables[table.name.lower()] is not entry:
                    continue
                rowid = exp.column("_rowid_", table.alias_or_name, quoted=True)
                if select is self._query.tree and not self.aggregates:
                    rows = self.run(select.select(rowid).sql("sqlite"))  # so that its LIMIT holds
                else:
                    rows = self.ask(select, [rowid])
                if rows is None:
                    return None
                found.update(row[-1] for row in rows if row[-1] is not None)
        return found


def _output(select: exp.Select, key: exp.Expr) -> exp.Expr:
    """What `GROUP BY 1` or an alias stands for."""
    for at, output in enumerate(select.expressions, 1):
        if key.name in (str(at), output.alias or None):
            bare: exp.Expr = output.unalias()
            return bare.copy()
    return key.copy()
