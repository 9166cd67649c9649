"""Which rows a result covers, what was left out of them, and what is doubtful about them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from toolrail.documents.tables.about import NAMED_ROWS
from toolrail.documents.tables.behind import aggregates, from_same_rows
from toolrail.documents.tables.catalog import TOTALS, CatalogEntry
from toolrail.documents.tables.columns import Column
from toolrail.documents.tables.combined import Combined
from toolrail.documents.tables.meaning import Query

_SELECTS = 4  # whose rows are counted
_CHECKS = 6
_MOST_ROWS = 500_000


class Coverage:
    """Asks the query's database again, with the same FROM and WHERE. A subquery that depends on
    the outer query cannot be asked alone, and is taken to cover every row."""

    def __init__(self, db: sqlite3.Connection, query: Query) -> None:
        self._db, self._query = db, query
        self._selects = list(query.tree.find_all(exp.Select))
        self._aggregates = [select for select in self._selects if aggregates(select)]
        self._used = list(query.used())
        self._entries = list(dict.fromkeys(query.tables.values()))

    def notes(self, offers: list[Combined]) -> list[str]:
        lines = [line for s in self._aggregates[:_SELECTS] for line in self._covered(s)]
        for entry in self._entries if self._aggregates else ():
            if left_out := entry.about.left_out:
                lines.append(f"Left out as totals: {left_out}. They are in {entry.name}{TOTALS}.")
            if entry.about.set_aside:
                lines.append(f"Not counted as records: {entry.about.set_aside}.")
        if len(self._entries) == 1:
            lines += [whole.offer() for whole in offers if self._entries[0] in whole.parts]
        shown = [column for _, column in self._used]
        if any(select.is_star for select in self._selects[:1]):
            shown += [column for entry in self._entries for column in entry.about.columns]
        for column in shown:
            if column.unit and (column.unit == "%" or column.scale):
                lines.append(f"{column.name} is in {column.unit}.")
        for node, column in self._used:
            if column.note:
                lines.append(f"In {column.name}, {column.note}.")
            if column.kind == "time" and node.parent and node.parent.name == "hours":
                lines.append(f"{column.name} is counted in hours, with 1:30 as 1.5.")
        return list(dict.fromkeys(lines))

    def checks(self) -> list[str]:
        found = [check for node, column in self._used for check in self._of_column(node, column)]
        picks = any(s.args.get("where") or s.args.get("order") for s in self._selects)
        for entry in self._entries if self._aggregates or picks else ():
            found += self._of_table(entry)
        found = list(dict.fromkeys(found))
        more = [f"There are {len(found) - _CHECKS} more such doubts."] if found[_CHECKS:] else []
        return found[:_CHECKS] + more

    def _covered(self, select: exp.Select) -> Iterator[str]:
        added = {
            node.sql("sqlite"): node
            for node, _ in self._used
            if node.parent_select is select and isinstance(node.parent, exp.Sum | exp.Avg)
        }
        counts = [exp.Count(this=node.copy()) for node in [exp.Star(), *added.values()]]
        if not select.args.get("from_") or not (asked := self._ask(select, counts)):
            return
        rows, *filled = asked[0]
        own = [self._query.tables[table.name.lower()] for table in self._query.sources(select)]
        if len(own) != 1 or select.args.get("joins") or not own[0].about.rows:
            made = "joined rows" if select.args.get("joins") else "rows" if own else "inner rows"
            yield f"It covers {rows} {made}."
        elif rows == own[0].about.rows:
            yield f"It covers all {rows} rows of {own[0].name}."
        else:
            yield f"It covers {rows} of the {own[0].about.rows} rows of {own[0].name}."
        for node, count in zip(added.values(), filled, strict=True):
            if count < rows:
                yield f"{node.name} has no value in {rows - count} of them."

    def _of_column(self, node: exp.Column, column: Column) -> Iterator[str]:
        call = node.find_ancestor(exp.Sum, exp.Avg, exp.Max, exp.Min, exp.Select)
        is_listed = isinstance(node.parent, exp.Select | exp.Alias | exp.Group)
        is_code = "may be a code" in column.doubt and isinstance(node.parent, exp.EQ | exp.In)
        if column.doubt and not is_code and not (is_listed and column.kind == "text"):
            yield f"In {column.name}: {column.doubt}."
        if column.sum_doubt and isinstance(call, exp.Sum):
            yield f"For {column.name}, {column.sum_doubt}."
        if column.unit == "%" and self._multiplies_as_fraction(node):
            yield f"{column.name} holds 13% as 13. Divide by 100 to take that share of an amount."
        select = node.parent_select
        if column.unit_in and isinstance(call, exp.AggFunc) and select:
            unit = exp.column(column.unit_in, node.table or None, quoted=True)
            mixed = exp.func("group_concat", exp.Distinct(expressions=[unit]))
            for (units,) in self._ask(select, [mixed], keep_groups=True) or []:
                if "," in str(units):
                    yield f"{column.name} mixes {units[:60]}. Group by {column.unit_in}."
                    break

    def _multiplies_as_fraction(self, node: exp.Column) -> bool:
        """With another column, and with no 100 anywhere in the query."""
        product = node.find_ancestor(exp.Mul)
        if not product or len(list(product.find_all(exp.Column))) < 2:
            return False
        numbers = (one.name for one in self._query.tree.find_all(exp.Literal) if one.is_number)
        return not any(float(number) in (100, 0.01) for number in numbers)

    def _of_table(self, entry: CatalogEntry) -> Iterator[str]:
        about, is_combined = entry.about, isinstance(entry, Combined)
        covered = self._rowids(entry) if about.doubtful_rows or is_combined else None
        if self._aggregates:
            overlaps = entry.overlaps(covered) if isinstance(entry, Combined) else []
            yield from (f"The table {entry.name} {doubt}." for doubt in [*about.doubts, *overlaps])
        named = defaultdict(list)
        for reason, rows, labels in about.doubtful_rows:
            for at, row in enumerate(rows):
                if covered is None or row in covered:
                    named[reason].append((row, "".join(labels[at : at + 1])))
        for reason, pairs in named.items():
            names = [
                entry.row_name(row) + f" ({label})" * bool(label)
                for row, label in pairs[:NAMED_ROWS]
            ]
            more = f" and {len(pairs) - NAMED_ROWS} more" * (len(pairs) > NAMED_ROWS)
            which = "it" if len(pairs) == 1 else "each"
            yield f"In {entry.name}, {', '.join(names)}{more} counted, though {which} {reason}."

    def _rowids(self, entry: CatalogEntry) -> set[int] | None:
        """Of the table's rows that the query takes in. None if that is not known."""
        found: set[int] = set()
        for select in self._selects:
            for table in self._query.sources(select):
                if self._query.tables[table.name.lower()] is not entry:
                    continue
                rowid = exp.column("_rowid_", table.alias_or_name, quoted=True)
                if select is self._query.tree and not self._aggregates:
                    rows = self._run(select.select(rowid))  # so that its LIMIT holds
                else:
                    rows = self._ask(select, [rowid])
                if rows is None:
                    return None
                found.update(row[-1] for row in rows if row[-1] is not None)
        return found

    def _ask(
        self, select: exp.Select, wanted: list[Any], keep_groups: bool = False
    ) -> list[Any] | None:
        probe = from_same_rows(select, wanted)
        if keep_groups and (group := select.args.get("group")):
            keys = [_output(select, key) for key in group.expressions]
            probe = probe.group_by(*keys)
        return self._run(probe)

    def _run(self, probe: exp.Select) -> list[Any] | None:
        try:
            rows = self._db.execute(probe.sql("sqlite")).fetchmany(_MOST_ROWS)
        except sqlite3.Error:
            return None
        return rows if len(rows) < _MOST_ROWS else None


def _output(select: exp.Select, key: exp.Expr) -> exp.Expr:
    """What `GROUP BY 1` or an alias stands for."""
    for at, output in enumerate(select.expressions, 1):
        if key.name in (str(at), output.alias or None):
            bare: exp.Expr = output.unalias()
            return bare.copy()
    return key.copy()
