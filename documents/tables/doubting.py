"""Which of its tables' doubts bear on one query."""

from collections.abc import Iterator

from sqlglot import exp

from toolrail.documents.tables import doubts, relatives
from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.checks import Check, in_both
from toolrail.documents.tables.columns import Column, literal
from toolrail.documents.tables.combined import Combined
from toolrail.documents.tables.meaning import Query
from toolrail.documents.tables.probes import Probes
from toolrail.documents.tables.store import quoted

_MOST_CHECKS = 6
_VALUES_NAMED = 3
_ROW_NUMBER = ("_rowid_", "rowid")


class Doubting:
    """Where it cannot be told which rows the query takes in, it is taken to cover them all."""

    def __init__(self, query: Query, probes: Probes) -> None:
        self._query, self._probes = query, probes

    def checks(self) -> list[Check]:
        found: list[Check] = []
        for node, column in self._query.used():
            found += self._of_column(node, column)
        selects = self._probes.selects
        picks_rows = any(select.args.get("where") or select.args.get("order") for select in selects)
        if self._probes.aggregates or picks_rows:
            for entry in dict.fromkeys(self._query.tables.values()):
                found += self._of_table(entry)
        found = list({check.english(): check for check in found}.values())
        if len(found) > _MOST_CHECKS:
            return [*found[:_MOST_CHECKS], doubts.MORE.check(count=len(found) - _MOST_CHECKS)]
        return found

    def _of_column(self, node: exp.Column, column: Column) -> Iterator[Check]:
        call = node.find_ancestor(exp.Sum, exp.Avg, exp.Max, exp.Min, exp.Select)
        resolved = self._query.resolve(node)
        table = resolved[0] if resolved else ""
        has_odd_cells = bool(column.odd_in and table) and column.kind != "text"
        if has_odd_cells:
            yield from self._cells_left_out(node, column, table)
        if column.doubt_in_chinese or not has_odd_cells:
            yield from _unclear(node, column)
        if column.sum_doubt and isinstance(call, exp.Sum | exp.Avg) and table:
            yield from self._own_total(node, column, self._query.tables[table])
        if column.unit == "%" and self._multiplies_as_fraction(node):
            yield doubts.PERCENT_AS_FRACTION.check(column=column.name)
        if column.unit_in and isinstance(call, exp.AggFunc):
            yield from self._mixed_units(node, column)

    def _cells_left_out(self, node: exp.Column, column: Column, table: str) -> Iterator[Check]:
        """For cells such as TBD. A condition on the column drops their rows, so then all count."""
        entry, texts = self._query.tables[table], quoted(column.odd_in)
        odd = self._probes.run(f"SELECT _rowid_, {texts} FROM {quoted(table)} WHERE {texts} != ''")
        if odd is None:
            yield from _unclear(node, column)
            return
        is_added = isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc)
        decides_rows = node.find_ancestor(exp.Where, exp.Join, exp.Order) is not None
        covered = self._probes.rowids(entry) if is_added and not decides_rows else None
        if covered is not None:
            odd = [(rowid, text) for rowid, text in odd if rowid in covered]
        if not odd:
            return
        rows = []
        for rowid, _ in odd:
            part, number = entry.locate(rowid)
            rows.append((number, "" if part is entry else part.title()))
        values = [literal(text) for text in dict.fromkeys(text for _, text in odd)]
        kind = doubts.ONE_CELL_LEFT_OUT if len(odd) == 1 else doubts.CELLS_LEFT_OUT
        yield kind.check(
            count=len(odd),
            column=column.name,
            values=doubts.listed(values, _VALUES_NAMED),
            rows=in_both(doubts.named_rows(rows), doubts.named_rows_in_chinese(rows)),
            kept_in=column.odd_in,
        )

    def _own_total(self, node: exp.Column, column: Column, entry: CatalogEntry) -> Iterator[Check]:
        covered = self._probes.rowids(entry)
        if _picks_rows_singly(node.parent_select, covered):
            return
        for part in entry.parts_with(covered):
            for own in part.about.columns:
                if own.name.lower() == column.name.lower() and own.sum_doubt:
                    yield part.placed(doubts.restored(own.sum_doubt), column=column.name)

    def _mixed_units(self, node: exp.Column, column: Column) -> Iterator[Check]:
        if not node.parent_select:
            return
        unit = exp.column(column.unit_in, node.table or None, quoted=True)
        all_units = exp.func("group_concat", exp.Distinct(expressions=[unit]))
        for (units,) in self._probes.ask(node.parent_select, [all_units], keep_groups=True) or []:
            if "," in str(units):
                yield doubts.MIXED_UNITS.check(
                    column=column.name, units=units[:60], unit_column=column.unit_in
                )
                return

    def _multiplies_as_fraction(self, node: exp.Column) -> bool:
        """Whether it is multiplied with another column, with no 100 anywhere in the query."""
        product = node.find_ancestor(exp.Mul)
        if not product or len(list(product.find_all(exp.Column))) < 2:
            return False
        numbers = (one.name for one in self._query.tree.find_all(exp.Literal) if one.is_number)
        return not any(float(number) in (100, 0.01) for number in numbers)

    def _of_table(self, entry: CatalogEntry) -> Iterator[Check]:
        needs_rows = entry.about.doubtful_rows or isinstance(entry, Combined)
        covered = self._probes.rowids(entry) if needs_rows else None
        if self._probes.aggregates:
            if isinstance(entry, Combined):
                parts = entry.parts_with(covered)
                if len(parts) != 1 or not self._names_origin(entry):
                    yield from relatives.left_out(entry)
                yield from relatives.overlaps(entry.name, parts)
            for part in entry.parts_with(None):
                for doubt in part.about.doubts:
                    yield part.placed(doubts.restored(doubt))
        yield from _odd_rows(entry, covered)

    def _names_origin(self, entry: Combined) -> bool:
        """Whether a WHERE picks rows by their file or sheet."""
        for node, column in self._query.used():
            if column.name in entry.origin_columns() and node.find_ancestor(exp.Where):
                return True
        return False


def _unclear(node: exp.Column, column: Column) -> Iterator[Check]:
    """For a column that could be read in two ways, unless the query only lists or matches it."""
    is_listed = isinstance(node.parent, exp.Select | exp.Alias | exp.Group)
    is_matched_code = "may be a code" in column.doubt and isinstance(node.parent, exp.EQ | exp.In)
    if column.doubt and not is_matched_code and not (is_listed and column.kind == "text"):
        reason = in_both(column.doubt, column.doubt_in_chinese or column.doubt)
        yield doubts.UNCLEAR_COLUMN.check(column=column.name, reason=reason)


def _odd_rows(entry: CatalogEntry, covered: set[int] | None) -> Iterator[Check]:
    for reason, rowids, labels in entry.about.doubtful_rows:
        labelled = dict(zip(rowids, labels, strict=False))
        counted = [rowid for rowid in rowids if covered is None or rowid in covered]
        if counted:
            rows = [(entry.locate(rowid)[1], labelled.get(rowid, "")) for rowid in counted]
            part, _ = entry.locate(counted[0])
            yield part.placed(doubts.odd_rows(reason, rows))


def _picks_rows_singly(select: exp.Select | None, covered: set[int] | None) -> bool:
    """Whether a WHERE gives each row's number or name. The sheet's total is then no measure."""
    where = select.args.get("where") if select else None
    if not where:
        return False
    if any(column.name.lower() in _ROW_NUMBER for column in where.find_all(exp.Column)):
        return True
    if covered is None or not isinstance(where.this, exp.EQ | exp.In):
        return False
    return len(covered) <= max(len(where.this.expressions), 1)
