"""Rows that are worked out from other rows, and so must not be added again.

The evidence is a formula over the row's own column, or numbers that add up. A label, or a gap
where records have a value, only lowers how much of that it takes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean, median
from typing import Literal

from toolrail.documents.tables import doubts
from toolrail.documents.tables.cells import Cells, Row, marked
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.sums import Ledger, Numbers, Span
from toolrail.documents.tables.values import MISSING, is_word, plain

_WORD = (
    r"[合总總小共累] ?[计計]|汇 ?总|[总總][和额額数數]|"
    r"\b(?:(?:sub-? ?)?totals?|sum|overall|summe|gesamt)\b"
)
_ASIDE = r" ?(?:[(（].*[)）])? ?[:：]?"
_HAS_WORD = re.compile(_WORD, re.I)
_PART_OF_WORD = re.compile("计|計|总|總|total|sum|overall|gesamt")  # ten times as quick to look for
_LABEL = re.compile(rf".{{0,30}}(?:{_WORD})(?:金额)?{_ASIDE}", re.I)
_STATISTIC = re.compile(
    r"(?:.{0,6}(?:平均|均值|最[大小高低]|中位|[笔人条个]数).{0,2}|(?:\w+ )?(?:average|avg\.?|mean|"
    rf"median|max(?:imum)?|min(?:imum)?|highest|lowest|count)(?: \w+)?){_ASIDE}",
    re.I,
)
_AVERAGE = re.compile("平均|均值|中位|average|mean|median", re.I)
GRAND_TOTAL = re.compile(r"总计|總計|grand total", re.I)
_FOOT_ROWS = 8
_RECENT_ROWS = 20  # records that a row is compared with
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
    """The totals, subtotals and statistics among a table's rows."""
    search = _Search(rows)
    found = search.run(search.subtotals_on_top())
    parents = search.parents() if found.disagreements else set()
    if parents:
        # The sheet's own total confirms subtotals that nothing else marks.
        again = _Search(rows).run(parents)
        if not again.disagreements:
            return again
    return found


class _Search:
    """One pass down the table. Rows go by position here."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._file_rows = [number for number, _ in rows]
        self._rows = [cells for _, cells in rows]
        self._numbers = Numbers(self._rows)
        self._records = Ledger(self._numbers)
        self._starts = [0]  # in the records, where a group may begin
        self._after_totals = [0]  # in the records, the position after each total
        self._found = Totals()
        self._has_extras = False  # such as tax under a total, so a later one is no plain sum
        self._last = self._last_with_numbers()
        self._usual = _usual_columns(self._rows)

    def run(self, leading: set[int]) -> Totals:
        """Sort every row. `leading` are known to be subtotals that stand over their rows."""
        for at, number in enumerate(self._file_rows):
            follows_gap = number > self._file_rows[at - 1] + 1
            if at and (follows_gap or self._opens_group(at)):
                self._starts.append(len(self._records.rows))
            kind = self._kind_of(at, leading)
            if kind == "remark":
                self._found.remarks.add(number)
            elif kind == "record":
                self._records.add(at)
                if number in self._found.lookalikes:
                    self._starts.append(len(self._records.rows))
            else:
                self._found.rows.add(number)
                self._after_totals.append(len(self._records.rows))
        if self._first_adds_up_the_rest():
            self._found.rows.add(self._file_rows[0])
        self._found.lookalikes -= self._found.rows
        return self._found

    def subtotals_on_top(self) -> set[int]:
        """The rows of one kind that divide the table from its top, if most add up their groups."""
        for top in range(min(2, len(self._rows) - 2)):  # a grand total may come first
            bounds = [*self._rows_like_head(top), len(self._rows)]
            groups = [range(head + 1, end) for head, end in pairwise(bounds) if end > head + 1]
            right = [rows for rows in groups if self._heads(rows.start - 1, rows)]
            are_most_right = len(groups) > 1 and 3 * len(right) >= 2 * len(groups)
            if are_most_right and max(map(len, right)) > 1:
                return {rows.start - 1 for rows in right}
        return set()

    def parents(self) -> set[int]:
        """Every row whose last number equals the sum of the two or more that follow it."""
        found = set()
        for at in range(min(self._last, 1000)):
            if not self._numbers.of(at):
                continue
            column = self._numbers.of(at)[-1]
            values = self._numbers.columns[column][at + 1 : min(at + 50, self._last)]
            for terms, total in enumerate(accumulate(values), 1):
                if terms > 1 and self._numbers.adds_up(at, column, total, terms, loosely=False):
                    found.add(at)
        return found

    def _last_with_numbers(self) -> int:
        for at in reversed(range(len(self._rows))):
            if self._numbers.of(at):
                return at
        return len(self._rows) - 1

    def _kind_of(self, at: int, leading: set[int]) -> Literal["record", "total", "remark"]:
        cells = self._rows[at]
        if at not in leading and self._is_plain_record(at):
            return "record"
        if at in leading or any(cell.formula == "sum below" for cell in marked(cells)):
            self._found.leading.add(self._file_rows[at])
            return "total"
        if self._is_foot(at):
            if not self._numbers.of(at) and not has_total_label(cells):
                return "remark"
            if self._has_extras or not has_total_label(cells):
                self._has_extras = True
                return "total"
        return "total" if self._is_total(at) or self._is_statistic(at) else "record"

    def _is_plain_record(self, at: int) -> bool:
        """Whether a row has nothing that the other tests look for. Most rows of a list are so."""
        cells = self._rows[at]
        if at > self._last - _FOOT_ROWS or "" in cells or marked(cells):
            return False
        if self._after_totals[-1] == len(self._records.rows) or _has_word(cells):
            return False
        for start in {0, self._starts[-1], self._after_totals[-1]}:
            if self._records.may_add_up(at, start):
                return False
        return True

    def _first_adds_up_the_rest(self) -> bool:
        records = self._records.rows
        if records[:1] != [0]:
            return False
        return self._weight(0, self._numbers.span(records[1:])) >= _SURE

    def _rows_like_head(self, top: int) -> list[int]:
        """The rows from `top` on that look as it does, if it looks like the head of a group.

        It does if it leaves blank what the next row fills in, or else if it is labelled a total.
        """
        pairs = zip(self._rows[top], self._rows[top + 1], strict=True)
        gaps = [column for column, (own, below) in enumerate(pairs) if below and not own]
        if not gaps and not has_total_label(self._rows[top]):
            return []
        heads = []
        for at, cells in enumerate(self._rows[top:], top):
            is_alike = not any(cells[gap] for gap in gaps) if gaps else has_total_label(cells)
            if is_alike:
                heads.append(at)
        return heads

    def _is_total(self, at: int) -> bool:
        """Whether a row is one. A row that only may be is noted as a lookalike."""
        cells = self._rows[at]
        own = self._numbers.of(at)
        formulas = [cell.formula for cell in marked(cells) if cell.formula]
        has_formula = bool(formulas) and 3 * len(formulas) >= len(own)
        if has_formula and "sum above" not in formulas:
            return True
        is_labelled = _has_word(cells) and self._is_labelled(at)
        spans = list(self._spans(many=has_formula or is_labelled))
        weights = [self._weight(at, span) for span in spans] if own else []
        weight = max(weights, default=0)
        if weight >= _SURE or has_formula or (is_labelled and self._ends_a_list(at)):
            if spans and own:
                self._note_disagreements(at, spans, weights)
            return True
        if weight >= _POSSIBLE or (is_labelled and own):
            self._found.lookalikes.add(self._file_rows[at])
        return False

    def _spans(self, many: bool) -> Iterator[Span]:
        """The runs of records that the next row may add up, the shortest first."""
        tried = _STARTS_TRIED if many else 1
        starts = {0, *self._starts[-tried:], *self._after_totals[-tried:]}
        count = len(self._records.rows)
        follows_total = len(self._after_totals) > 1 and self._after_totals[-1] == count
        if follows_total:  # it may be a total of totals
            starts.update(self._after_totals[-_FOOT_ROWS:])
        for start in sorted(starts - {count}, reverse=True):
            yield self._records.since(start)

    def _weight(self, at: int, span: Span) -> int:
        """How much evidence there is that this row adds up these, from 0 to _SURE or more."""
        if not self._numbers.matches(at, span, loosely=True):
            return 0
        cells, is_labelled = self._rows[at], self._is_labelled(at)
        matched = self._numbers.matches(at, span, loosely=is_labelled)
        own = len(self._numbers.of(at))
        terms = max((span.terms[column] for column in matched), default=0)
        if terms < 2:  # with one row to add, any equal figure would pass for its sum
            return _SURE if has_total_label(cells) and 2 * len(matched) > own else 0
        if is_labelled:
            is_telling = self._numbers.digits(at, matched) > 0 or len(matched) == own
            return _SURE if has_total_label(cells) or is_telling else 0
        if 2 * len(matched) < own:
            return 0
        return self._weight_without_label(at, span, matched, terms)

    def _weight_without_label(self, at: int, span: Span, matched: list[int], terms: int) -> int:
        """The same, where half or more of a row's numbers match, and only they speak for it."""
        words = _words(self._rows[at])
        is_large = any(abs(span.sums[column]) >= 10 for column in matched)
        has_few_words = not words or (len(words) == 1 and is_large)
        if has_few_words and self._is_sparse(at, span.rows):
            return _SURE
        weight = self._numbers.digits(at, matched)
        if terms > 2:
            weight += 1
        if 2 * len(matched) == len(self._numbers.of(at)):  # only half of its numbers match
            weight -= 1
        if len(words) > 1:  # a record's other fields are filled in
            return _POSSIBLE if weight > _POSSIBLE else 0
        return weight if at == self._last or weight >= _SURE else 0

    def _heads(self, at: int, rows: Sequence[int]) -> bool:
        """Whether half or more of a row's numbers are the sums of these rows."""
        matched = self._numbers.matches(at, self._numbers.span(rows), loosely=True)
        return bool(matched) and 2 * len(matched) >= len(self._numbers.of(at))

    def _ends_a_list(self, at: int) -> bool:
        """Whether a labelled row that does not add up still stands and looks like a total."""
        group = self._records.rows[self._after_totals[-1] :] or self._records.rows[-_FOOT_ROWS:]
        if not group:
            return False
        is_sparse = self._is_sparse(at, group[-_RECENT_ROWS:])
        is_plainly_labelled = has_total_label(self._rows[at])
        if is_sparse and is_plainly_labelled:
            return True
        if at < self._last and not is_sparse:
            return False
        for column in self._numbers.of(at):
            value, parts = self._numbers.columns[column][at], self._numbers.parts(column, group)
            is_near = abs(value - sum(parts)) <= abs(value) / 4
            if len(parts) > 1 and (is_near or (is_plainly_labelled and value > max(parts))):
                return len(_words(self._rows[at])) == 1
        is_unfilled = not self._numbers.of(at) and bool(self._numbers.columns)
        return is_plainly_labelled and is_unfilled

    def _note_disagreements(self, at: int, spans: list[Span], weights: list[int]) -> None:
        """Note each number of a total that is the sum of no span, unless it is a rate or a mean."""
        right = set()
        for span in spans:
            right.update(self._numbers.matches(at, span, loosely=True))
        for column in set(self._numbers.of(at)) - right:
            value, cell = self._numbers.columns[column][at], self._rows[at][column]
            if max(weights):
                span = spans[weights.index(max(weights))]
            else:
                span = min(spans, key=lambda span: abs(span.sums[column] - value))
            parts = self._numbers.parts(column, span.rows)
            is_sum = any(own.formula == "sum above" for own in marked([cell]))
            is_among_values = bool(right) and value <= max(parts, default=0)
            is_rate = cell.endswith("%") or is_among_values
            if parts and (is_sum or not is_rate):
                check = doubts.OWN_TOTAL.check(
                    row=self._file_rows[at], total=cell, sum=plain(round(span.sums[column], 6))
                )
                self._found.disagreements.setdefault(column, check)

    def _is_statistic(self, at: int) -> bool:
        """Whether a row is such as the average or the highest of the rows above."""
        is_at_foot = at > self._last - _FOOT_ROWS
        if not (is_at_foot or "" in self._rows[at]) or not self._numbers.of(at):
            return False
        words = _words(self._rows[at])
        is_labelled = len(words) == 1 and bool(_STATISTIC.fullmatch(words[0]))
        if len(words) > 1 or not (is_labelled or is_at_foot):
            return False
        if self._states_most(at, is_labelled, is_at_foot):
            return True
        if not (is_labelled and is_at_foot):
            return False
        count = len(self._records.rows)
        follows_total = count > 0 and self._after_totals[-1] == count
        if follows_total or self._is_sparse(at, self._records.rows[-_RECENT_ROWS:]):
            return True
        if _AVERAGE.search(words[0]):
            self._found.lookalikes.add(self._file_rows[at])
        return False

    def _states_most(self, at: int, is_labelled: bool, is_at_foot: bool) -> bool:
        """Whether most of a row's numbers are statistics of a late group, or of all the records."""
        own = self._numbers.of(at)
        known = {self._starts[-1], *self._after_totals[-_FOOT_ROWS:]} - {len(self._records.rows)}
        starts = set(sorted(known)[-2:])
        if is_at_foot:
            starts.add(0)
        for start in starts:
            rows = self._records.rows[start:]
            stated = [column for column in own if self._states(at, column, rows, is_labelled)]
            if len(rows) > 1 and 2 * len(stated) > len(own):
                return True
        return False

    def _states(self, at: int, column: int, rows: list[int], is_labelled: bool) -> bool:
        """Whether a number is a statistic of these rows. With no label, only a mean counts."""
        parts = self._numbers.parts(column, rows)
        if not parts:
            return False
        figures = [fmean(parts), sum(parts) / len(rows)]
        if is_labelled:
            figures += [max(parts), min(parts), median(parts), len(parts), len(rows)]
        elif len(parts) < 4 or not self._numbers.is_finer(at, column, rows):
            return False
        return any(self._numbers.rounds_to(at, column, figure) for figure in figures)

    def _is_foot(self, at: int) -> bool:
        """Whether a row is such as an invoice's tax.

        From a total to the end, no row is then as full as the records.
        """
        if len(self._rows) - at > _FOOT_ROWS or len(self._after_totals) == 1:
            return False
        if self._after_totals[-1] < len(self._records.rows) or self._found.leading:
            return False
        records = self._records.rows[-_RECENT_ROWS:]
        return all(self._is_sparse(row, records) for row in range(at, len(self._rows)))

    def _is_labelled(self, at: int) -> bool:
        """Whether a word calls the row a total. A full one such as "Total Oil, Paris" is none."""
        words = _words(self._rows[at])
        if len(words) > 1 and not self._is_sparse(at, self._records.rows[-_RECENT_ROWS:]):
            return len(words) == 2 and any(map(_LABEL.fullmatch, words))
        return any(map(_HAS_WORD.search, words))

    def _is_sparse(self, at: int, records: Sequence[int]) -> bool:
        """Whether a row leaves a column blank that nine in ten of these records fill in."""
        if not records:
            return False
        for column in self._usual:
            if MISSING.fullmatch(self._rows[at][column]):
                filled = sum(not MISSING.fullmatch(self._rows[row][column]) for row in records)
                if 10 * filled >= 9 * len(records):
                    return True
        return False

    def _opens_group(self, at: int) -> bool:
        """Whether the first column has a new name, which the next row repeats or leaves blank."""
        name, following = self._rows[at][0], self._rows[min(at + 1, len(self._rows) - 1)][0]
        return bool(name) and name != self._rows[at - 1][0] and following in ("", name)


def _usual_columns(rows: list[Cells]) -> list[int]:
    """The columns that the first row fills in, or most rows do."""
    usual = []
    for at, first in enumerate(rows[0] if rows else []):
        if first or 2 * sum(bool(cells[at]) for cells in rows) > len(rows):
            usual.append(at)
    return usual


def _has_word(cells: Cells) -> bool:
    """Whether a row has a word such as "total"."""
    text = " ".join(cells)
    return bool(_PART_OF_WORD.search(text.casefold()) and _HAS_WORD.search(text))


def _words(cells: Cells) -> list[str]:
    """The different texts in a row that are no figures."""
    return list(dict.fromkeys(filter(is_word, cells)))
