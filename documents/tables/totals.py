"""Rows that are worked out from other rows, and so must not be added again.

The evidence is a formula over the row's own column, or numbers that add up. A label, or a gap
where records have a value, only lowers how much of that it takes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean, median

from toolrail.documents.tables import doubts
from toolrail.documents.tables.cells import Cells, Row, marked
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.sums import Ledger, Numbers, Span
from toolrail.documents.tables.values import MISSING, is_figure, plain

_WORD = (
    r"[合总總小共累] ?[计計]|汇 ?总|[总總][和额額数數]|"
    r"\b(?:(?:sub-? ?)?totals?|sum|overall|summe|gesamt)\b"
)
_ASIDE = r" ?(?:[(（].*[)）])? ?[:：]?"
_HAS_WORD = re.compile(_WORD, re.I)
_LABEL = re.compile(rf".{{0,30}}(?:{_WORD})(?:金额)?{_ASIDE}", re.I)
_STATISTIC = re.compile(
    r"(?:.{0,6}(?:平均|均值|最[大小高低]|中位|[笔人条个]数).{0,2}|(?:\w+ )?(?:average|avg\.?|mean|"
    rf"median|max(?:imum)?|min(?:imum)?|highest|lowest|count)(?: \w+)?){_ASIDE}",
    re.I,
)
_FOOT_ROWS = 8
_STARTS_TRIED = 30
_SURE, _POSSIBLE = 4, 3  # digits that must match where nothing else says that a row is a total


@dataclass
class Totals:
    """By the rows' numbers in the file.

    Attributes:
        leading: Those of `rows` that stand over the rows that they add up.
        lookalikes: Rows that count, though they may be totals.
        remarks: Rows of words under the last total.
        disagreements: By column, a total that is not the sum of its rows.
    """

    rows: set[int] = field(default_factory=set)
    leading: set[int] = field(default_factory=set)
    lookalikes: set[int] = field(default_factory=set)
    remarks: set[int] = field(default_factory=set)
    disagreements: dict[int, Check] = field(default_factory=dict)


def has_total_label(cells: Cells) -> bool:
    return any(_LABEL.fullmatch(cell) for cell in cells if len(cell) < 80)


def find_totals(rows: Sequence[Row]) -> Totals:
    search = _Search(rows)
    found = search.run(search.subtotals_on_top())
    if found.disagreements and (parents := search.parents()):
        # The sheet's own total confirms subtotals that nothing else marks.
        again = _Search(rows).run(parents)
        return found if again.disagreements else again
    return found


class _Search:
    """One pass down the table. Rows go by position here."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._file_rows = [number for number, _ in rows]
        self._rows = [cells for _, cells in rows]
        self._numbers = Numbers(self._rows)
        self._records = Ledger(self._numbers)
        self._starts = [0]  # in the records, where a group may begin
        self._after_totals = [0]
        self._found = Totals()
        positions = range(len(rows))
        self._last = next((at for at in reversed(positions) if self._numbers.of(at)), len(rows) - 1)
        self._usual = [
            at
            for at in range(len(self._rows[0]) if rows else 0)
            if self._rows[0][at] or 2 * sum(bool(cells[at]) for cells in self._rows) > len(rows)
        ]

    def run(self, leading: set[int]) -> Totals:
        found, numbers = self._found, self._file_rows
        has_extras = False
        for at, cells in enumerate(self._rows):
            if at and (numbers[at] > numbers[at - 1] + 1 or self._opens_group(at)):
                self._starts.append(len(self._records.rows))
            if at in leading or any(cell.formula == "sum below" for cell in marked(cells)):
                found.leading.add(numbers[at])
            elif self._is_foot(at) and not self._numbers.of(at) and not has_total_label(cells):
                found.remarks.add(numbers[at])
                continue
            elif self._is_foot(at) and (has_extras or not has_total_label(cells)):
                has_extras = True  # so a later total is no longer the records' sum
            elif not (self._is_total(at) or self._is_statistic(at)):
                self._records.add(at)
                if numbers[at] in found.lookalikes:
                    self._starts.append(len(self._records.rows))
                continue
            found.rows.add(numbers[at])
            self._after_totals.append(len(self._records.rows))
        first, *others = self._records.rows or [-1]
        if first == 0 and self._weight(0, self._numbers.span(others)) >= _SURE:
            found.rows.add(numbers[0])
        found.lookalikes -= found.rows
        return found

    def subtotals_on_top(self) -> set[int]:
        """Rows of one kind divide the table from its top, and most add up the rows under them."""
        for top in range(min(2, len(self._rows) - 2)):  # a grand total may come first
            pairs = zip(self._rows[top], self._rows[top + 1], strict=True)
            gaps = [at for at, (own, below) in enumerate(pairs) if below and not own]
            if not gaps and not has_total_label(self._rows[top]):
                continue
            heads = [
                at
                for at, cells in enumerate(self._rows[top:], top)
                if (not any(cells[gap] for gap in gaps) if gaps else has_total_label(cells))
            ]
            groups = [range(a + 1, b) for a, b in pairwise([*heads, len(self._rows)]) if b > a + 1]
            right = [rows for rows in groups if self._heads(rows.start - 1, rows)]
            if 3 * len(right) >= 2 * len(groups) > 2 and max(map(len, right)) > 1:
                return {rows.start - 1 for rows in right}
        return set()

    def parents(self) -> set[int]:
        """Every row that equals the sum of the two or more that follow it."""
        found = set()
        for at in range(min(self._last, 1000)):
            for column in self._numbers.of(at)[-1:]:
                values = self._numbers.columns[column][at + 1 : min(at + 50, self._last)]
                for terms, total in enumerate(accumulate(values), 1):
                    if terms > 1 and self._numbers.adds_up(at, column, total, terms, False):
                        found.add(at)
        return found

    def _is_total(self, at: int) -> bool:
        cells = self._rows[at]
        own = self._numbers.of(at)
        formulas = [cell.formula for cell in marked(cells) if cell.formula]
        has_formula = bool(formulas) and 3 * len(formulas) >= len(own)
        if has_formula and "sum above" not in formulas:
            return True
        is_labelled = bool(_HAS_WORD.search(" ".join(cells))) and self._is_labelled(at)
        spans = list(self._spans(many=has_formula or is_labelled))
        weights = [self._weight(at, span) for span in spans] if own else []
        weight = max(weights, default=0)
        if weight >= _SURE or has_formula or (is_labelled and self._ends_a_list(at)):
            if spans and own:
                self._compare(at, spans, weights)
            return True
        if weight >= _POSSIBLE or (is_labelled and own):
            self._found.lookalikes.add(self._file_rows[at])
        return False

    def _spans(self, many: bool) -> Iterator[Span]:
        starts = self._starts[-_STARTS_TRIED if many else -1 :]
        starts += self._after_totals[-_STARTS_TRIED if many else -1 :]
        if len(self._after_totals) > 1 and self._after_totals[-1] == len(self._records.rows):
            starts += self._after_totals[-_FOOT_ROWS:]  # a total of totals
        for start in sorted({0, *starts} - {len(self._records.rows)}, reverse=True):
            yield self._records.since(start)

    def _weight(self, at: int, span: Span) -> int:
        """Of the evidence that this row adds up these."""
        if not self._numbers.matches(at, span, loosely=True):
            return 0
        cells, is_labelled = self._rows[at], self._is_labelled(at)
        matched = self._numbers.matches(at, span, loosely=is_labelled)
        own, digits = len(self._numbers.of(at)), self._numbers.digits(at, matched)
        terms = max((span.terms[column] for column in matched), default=0)
        if is_labelled and terms > 1:
            return _SURE * bool(has_total_label(cells) or digits or len(matched) == own)
        if terms < 2:  # with one row to add, any equal figure would pass for its sum
            return _SURE * (has_total_label(cells) and 2 * len(matched) > own)
        if 2 * len(matched) < own:
            return 0
        words = _words(cells)
        is_large = any(abs(span.sums[column]) >= 10 for column in matched)
        if self._is_sparse(at, span.rows) and len(words) <= is_large:
            return _SURE
        weight = digits + (terms > 2) - (2 * len(matched) == own)
        if len(words) > 1:  # a record's other fields are filled in
            return _POSSIBLE * (weight > _POSSIBLE)
        return weight if at == self._last or weight >= _SURE else 0

    def _heads(self, at: int, rows: Sequence[int]) -> bool:
        matched = self._numbers.matches(at, self._numbers.span(rows), loosely=True)
        return bool(matched) and 2 * len(matched) >= len(self._numbers.of(at))

    def _ends_a_list(self, at: int) -> bool:
        """A labelled row that does not add up is still a total, if it stands and looks like one."""
        group = self._records.rows[self._after_totals[-1] :] or self._records.rows[-_FOOT_ROWS:]
        is_sparse, is_plain = self._is_sparse(at, group[-20:]), has_total_label(self._rows[at])
        if not group or (is_sparse and is_plain):
            return bool(group)
        if at < self._last and not is_sparse:
            return False
        for column in self._numbers.of(at):
            value, parts = self._numbers.columns[column][at], self._numbers.parts(column, group)
            is_near = abs(value - sum(parts)) <= abs(value) / 4
            if len(parts) > 1 and (is_near or (is_plain and value > max(parts))):
                return len(_words(self._rows[at])) == 1
        return is_plain and not self._numbers.of(at) and bool(self._numbers.columns)

    def _compare(self, at: int, spans: list[Span], weights: list[int]) -> None:
        """A rate or an average in a row of totals lies among its column's values."""
        right = {column for span in spans for column in self._numbers.matches(at, span, True)}
        for column in set(self._numbers.of(at)) - right:
            value, cell = self._numbers.columns[column][at], self._rows[at][column]
            span = min(spans, key=lambda span: abs(span.sums[column] - value))
            span = spans[weights.index(max(weights))] if max(weights) else span
            parts = self._numbers.parts(column, span.rows)
            is_sum = any(own.formula == "sum above" for own in marked([cell]))
            is_rate = cell.endswith("%") or (bool(right) and value <= max(parts, default=0))
            if parts and (is_sum or not is_rate):
                check = doubts.OWN_TOTAL.check(
                    row=self._file_rows[at], total=cell, sum=plain(round(span.sums[column], 6))
                )
                self._found.disagreements.setdefault(column, check)

    def _is_statistic(self, at: int) -> bool:
        """Such as the average or the highest of the rows above."""
        own, is_at_foot = self._numbers.of(at), at > self._last - _FOOT_ROWS
        if not own or not (is_at_foot or "" in self._rows[at]):
            return False
        words = _words(self._rows[at])
        is_labelled = len(words) == 1 and bool(_STATISTIC.fullmatch(words[0]))
        if len(words) > 1 or not (is_labelled or is_at_foot):
            return False
        count = len(self._records.rows)
        starts = sorted({self._starts[-1], *self._after_totals[-_FOOT_ROWS:]} - {count})[-2:]
        for start in {*starts, 0} if is_at_foot else starts:
            rows = self._records.rows[start:]
            stated = [column for column in own if self._states(at, column, rows, is_labelled)]
            if len(rows) > 1 and 2 * len(stated) > len(own):
                return True
        if not (is_labelled and is_at_foot):
            return False
        if self._after_totals[-1] == count > 0 or self._is_sparse(at, self._records.rows[-20:]):
            return True
        if re.search("平均|均值|中位|average|mean|median", words[0], re.I):
            self._found.lookalikes.add(self._file_rows[at])
        return False

    def _states(self, at: int, column: int, rows: list[int], is_labelled: bool) -> bool:
        if not (parts := self._numbers.parts(column, rows)):
            return False
        figures = [fmean(parts), sum(parts) / len(rows)]
        if is_labelled:
            figures += [max(parts), min(parts), median(parts), len(parts), len(rows)]
        elif len(parts) < 4 or not self._numbers.is_finer(at, column, rows):
            return False
        return any(self._numbers.rounds_to(at, column, figure) for figure in figures)

    def _is_foot(self, at: int) -> bool:
        """Such as an invoice's tax: from a total to the end, no row is as full as the records."""
        if len(self._rows) - at > _FOOT_ROWS or len(self._after_totals) == 1:
            return False
        if self._after_totals[-1] < len(self._records.rows) or self._found.leading:
            return False
        records = self._records.rows[-20:]
        return all(self._is_sparse(row, records) for row in range(at, len(self._rows)))

    def _is_labelled(self, at: int) -> bool:
        """ "Total Logistics, Paris" is a customer."""
        words = _words(self._rows[at])
        if len(words) > 1 and not self._is_sparse(at, self._records.rows[-20:]):
            return any(map(_LABEL.fullmatch, words[:2])) and len(words) == 2
        return any(map(_HAS_WORD.search, words))

    def _is_sparse(self, at: int, records: Sequence[int]) -> bool:
        gaps = (column for column in self._usual if MISSING.fullmatch(self._rows[at][column]))
        return bool(records) and any(
            10 * sum(not MISSING.fullmatch(self._rows[row][column]) for row in records)
            >= 9 * len(records)
            for column in gaps
        )

    def _opens_group(self, at: int) -> bool:
        """The first column has a new name, which the next row repeats or leaves blank."""
        name, following = self._rows[at][0], self._rows[min(at + 1, len(self._rows) - 1)][0]
        return bool(name) and name != self._rows[at - 1][0] and following in ("", name)


def _words(cells: Cells) -> list[str]:
    words = (c for c in cells if not (MISSING.fullmatch(c) or is_figure(c) or c.isdigit()))
    return list(dict.fromkeys(words))
