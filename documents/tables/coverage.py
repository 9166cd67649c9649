"""Which rows a result covers, and what was left out of them."""

import sqlite3
from collections.abc import Iterator

from sqlglot import exp

from toolrail.documents.tables.catalog import TOTALS, CatalogEntry
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.combined import Combined
from toolrail.documents.tables.doubting import Doubting
from toolrail.documents.tables.doubts import listed
from toolrail.documents.tables.meaning import Query
from toolrail.documents.tables.probes import Probes

_SELECTS = 4  # whose rows are counted
_PARTS_NAMED = 12


class Coverage:
    """What a result says about itself, once its query has run."""

    def __init__(self, db: sqlite3.Connection, query: Query) -> None:
        self._query = query
        self._probes = Probes(db, query)
        self._used = list(query.used())
        self._entries = list(dict.fromkeys(query.tables.values()))

    def notes(self, offers: list[Combined]) -> list[str]:
        """The rows that are covered and left out, and how to read the figures."""
        lines: list[str] = []
        for select in self._probes.aggregates[:_SELECTS]:
            lines += self._covered(select)
        for entry in self._entries:
            if self._probes.aggregates:
                lines += self._left_out(entry)
            if entry.about.scale:
                lines.append(entry.scale_line())
        if len(self._entries) == 1:
            lines += [whole.offer() for whole in offers if self._entries[0] in whole.parts]
        lines += self._units()
        lines += self._changes_to_cells()
        return list(dict.fromkeys(lines))

    def checks(self) -> list[Check]:
        """What is doubtful about the rows and columns that the query takes in."""
        return Doubting(self._query, self._probes).checks()

    def count(self, rows: exp.Select) -> int | None:
        """How many rows a plain SELECT has, whatever its limit."""
        found = self._probes.ask(rows, [exp.Count(this=exp.Star())])
        return int(found[0][0]) if found else None

    def _covered(self, select: exp.Select) -> Iterator[str]:
        if not select.args.get("from_"):
            return
        added = {}
        for node, _ in self._used:
            if node.parent_select is select and isinstance(node.parent, exp.Sum | exp.Avg):
                added[node.sql("sqlite")] = node
        counts = [exp.Count(this=node.copy()) for node in [exp.Star(), *added.values()]]
        found = self._probes.ask(select, counts)
        if not found:
            return
        rows, *filled = found[0]
        yield f"It covers {self._extent(select, rows)}."
        for node, count in zip(added.values(), filled, strict=True):
            if count < rows:
                yield f"{node.name} has no value in {rows - count} of them."

    def _extent(self, select: exp.Select, rows: int) -> str:
        """As in "3 of the 8 rows of costs"."""
        tables = [self._query.tables[table.name.lower()] for table in self._query.sources(select)]
        if select.args.get("joins"):
            return f"{rows} joined rows"
        if not tables:
            return f"{rows} inner rows"
        size = tables[0].about.rows
        if len(tables) > 1 or not size:
            return f"{rows} rows"
        if rows == size:
            return f"all {rows} rows of {tables[0].name}"
        return f"{rows} of the {size} rows of {tables[0].name}"

    def _left_out(self, entry: CatalogEntry) -> Iterator[str]:
        if isinstance(entry, Combined):
            titles = [part.title() for part in entry.parts_with(self._probes.rowids(entry))]
            if titles:
                yield f"The rows are from {listed(titles, _PARTS_NAMED)}."
        if entry.about.left_out:
            yield f"Left out as totals: {entry.about.left_out}. They are in {entry.name}{TOTALS}."
        if entry.about.set_aside:
            yield f"Not counted as records: {entry.about.set_aside}."

    def _units(self) -> Iterator[str]:
        """The units that a bare number would be misread without."""
        shown = [column for _, column in self._used]
        if any(select.is_star for select in self._probes.selects[:1]):
            for entry in self._entries:
                shown += entry.about.columns
        has_scale = any(entry.about.scale for entry in self._entries)
        for column in shown:
            if column.unit and (column.unit == "%" or column.scale):
                yield f"{column.name} is in {column.unit}."
            elif column.unit and has_scale:
                yield f"{column.name} is written with {column.unit}."

    def _changes_to_cells(self) -> Iterator[str]:
        for node, column in self._used:
            if column.note:
                yield f"In {column.name}, {column.note}."
            if column.kind == "time" and node.parent and node.parent.name == "hours":
                yield f"{column.name} is counted in hours, with 1:30 as 1.5."
