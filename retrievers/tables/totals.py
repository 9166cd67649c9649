"""Rows that add up other rows, and so must not be added again."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import product

from toolrail.retrievers.tables.headers import Cells
from toolrail.retrievers.tables.values import MISSING, is_figure, read_number

_CHINESE = r"[合总總小共] ?[计計]|汇 ?总|總和|总和"
_ENGLISH = r"(?:grand |sub-? ?|overall )?totals?|sum|summe|gesamt"
_ASIDE = r" ?(?:[(（].*[)）])? ?[:：]?"
_CERTAIN = re.compile(
    rf"(?:(?:本[页月年期])?(?:{_CHINESE})(?:金额)?|.{{1,20}}小计|grand total|sub-? ?total){_ASIDE}",
    re.I,
)
_ALONE = re.compile(rf"(?:{_ENGLISH}|平均值?|average){_ASIDE}", re.I)
_POSSIBLE = re.compile(
    rf"{_CHINESE}|累计|平均|全[国省市县区年部]|\b(?:{_ENGLISH}|average|all|overall)\b", re.I
)
# What is worked out under a total.
_FOOT = re.compile(
    r"税|运费|折扣|优惠|[应实已未][付收]|最[大小高低]|[笔人条]数|\b(?:tax|vat|shipping|discount|paid|"
    r"due|max(?:imum)?|min(?:imum)?|median|count)\b",
    re.I,
)
_FOOT_ROWS = 8
_LABEL_COLUMNS = 4


def total_rows(rows: Sequence[Cells]) -> set[int]:
    """Their positions. "Total" may also be a customer, so a label alone is not always enough."""
    totals: set[int] = set()
    group, records = _Sums(), _Sums()  # a group is the records since the last total
    for at, cells in enumerate(rows):
        is_last = at == len(rows) - 1
        is_foot = at - 1 in totals and at >= len(rows) - _FOOT_ROWS and _is_foot(cells, records)
        may_be_total = is_last or _POSSIBLE.search(" ".join(cells))
        below = _Sums(rows[1:] if at == 0 else ())
        if is_foot or (may_be_total and _is_total(cells, group, records, below, is_last)):
            totals.add(at)
            group = _Sums()
        else:
            group.rows.append(cells)
            records.rows.append(cells)
    return totals


class _Sums:
    """Rows, with running sums of the columns that were asked about."""

    def __init__(self, rows: Sequence[Cells] = ()) -> None:
        self.rows = list(rows)
        self._sums: dict[tuple[int, str], tuple[int, Decimal]] = {}

    def match(self, cells: Cells) -> bool:
        """Whether one of its figures is the sum of that column, give or take the rounding."""
        for (at, cell), mark in product(enumerate(cells), ".,"):
            if (total := read_number(cell, mark)) and total.value:
                done, added = self._sums.get((at, mark), (0, Decimal(0)))
                parts = (read_number(row[at], mark) for row in self.rows[done:])
                added += sum(part.value for part in parts if part)
                self._sums[at, mark] = len(self.rows), added
                if abs(added - total.value) <= abs(total.value) / 100_000:
                    return True
        return False


def _is_total(cells: Cells, group: _Sums, records: _Sums, below: _Sums, is_last: bool) -> bool:
    """`below` has the other rows if this is the first, since a total may also lead its table."""
    words = _words(cells)
    labels = words[:_LABEL_COLUMNS]
    if any(map(_CERTAIN.fullmatch, labels[:1] if len(words) > 3 else labels)):
        return True
    is_sparse = _count(cells) < _count((records.rows or below.rows or [cells])[-1])
    if len(words) == 1 and _ALONE.fullmatch(words[0]) and (is_last or is_sparse or not group.rows):
        return bool(records.rows) or below.match(cells)
    if not words:  # a last row of bare sums
        return is_sparse and len(records.rows) > 1 and records.match(cells)
    if not any(map(_POSSIBLE.search, labels)) or (len(words) > 1 and not (is_sparse or is_last)):
        return False
    # With only one row to add, any equal figure would pass for its sum.
    parts = (sums for sums in (group, below, records) if len(sums.rows) > (not is_sparse))
    return any(sums.match(cells) for sums in parts)


def _is_foot(cells: Cells, records: _Sums) -> bool:
    """Such as an invoice's tax. It is sparser than the records are."""
    words = _words(cells)
    if len(words) != 1 or not records.rows or not _FOOT.search(words[0]):
        return False
    return _count(cells) < min(map(_count, records.rows[-_FOOT_ROWS:]))


def _words(cells: Cells) -> list[str]:
    words = (c for c in cells if not (MISSING.fullmatch(c) or is_figure(c) or c.isdigit()))
    return list(dict.fromkeys(words))


def _count(cells: Cells) -> int:
    return sum(not MISSING.fullmatch(cell) for cell in cells)
