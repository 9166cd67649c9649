"""Rows that add up other rows, and so must not be added again."""

import re
from collections.abc import Sequence
from decimal import Decimal

from toolrail.retrievers.tables.values import MISSING, is_figure, read_number

_CHINESE = r"[合总總小共] ?[计計]|汇 ?总|總和|总和"
_ENGLISH = r"(?:grand |sub-? ?|overall )?totals?|sum|summe|gesamt"
_ASIDE = r" ?(?:[(（].*[)）])? ?[:：]?"
_CERTAIN = re.compile(
    rf"(?:(?:本[页月年期])?(?:{_CHINESE})(?:金额)?|.{{1,20}}小计|grand total|sub-? ?total){_ASIDE}",
    re.I,
)
_ALONE = re.compile(rf"(?:{_ENGLISH}|平均值?|average){_ASIDE}", re.I)
_POSSIBLE = re.compile(rf"{_CHINESE}|累计|平均|\b(?:{_ENGLISH}|average)\b", re.I)
_LABEL_COLUMNS = 4


def total_rows(rows: Sequence[Sequence[str]]) -> set[int]:
    """Their positions. "Total" may also be a customer, so a label alone is not always enough."""
    totals: set[int] = set()
    group: list[Sequence[str]] = []  # the records since the last total
    records: list[Sequence[str]] = []
    for at, cells in enumerate(rows):
        is_last = at == len(rows) - 1
        if (is_last or _POSSIBLE.search(" ".join(cells))) and _is_total(
            cells, group, records, is_last, rows[1:] if at == 0 else []
        ):
            totals.add(at)
            group = []
        else:
            group.append(cells)
            records.append(cells)
    return totals


def _is_total(
    cells: Sequence[str],
    group: Sequence[Sequence[str]],
    records: Sequence[Sequence[str]],
    is_last: bool,
    below: Sequence[Sequence[str]],
) -> bool:
    words = _words(cells)
    labels = words[:_LABEL_COLUMNS]
    if any(map(_CERTAIN.fullmatch, labels[:1] if len(words) > 3 else labels)):
        return True
    neighbour = (records or below or [cells])[-1]
    sparse = _count(cells) < _count(neighbour)
    if len(words) == 1 and _ALONE.fullmatch(words[0]) and (is_last or sparse or not group):
        return bool(records) or _adds_up(cells, below)
    if not words:  # a last row of bare sums
        return sparse and len(records) > 1 and _adds_up(cells, records)
    if not any(map(_POSSIBLE.search, labels)) or (len(words) > 1 and not sparse and not is_last):
        return False
    # With one row above, any equal figure would pass for its sum.
    parts = [rows for rows in (group, below) if len(rows) > 1 or (rows and sparse)]
    if (is_last or not group) and len(records) > 1:
        parts.append(records)
    return any(_adds_up(cells, rows) for rows in parts)


def _adds_up(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether one of its figures is the sum of that column, give or take the rounding."""
    for at, cell in enumerate(cells):
        for mark in ".,":
            if (total := read_number(cell, mark)) and total.value:
                parts = (read_number(row[at], mark) for row in rows)
                added = sum((part.value for part in parts if part), Decimal(0))
                if abs(added - total.value) <= abs(total.value) / 100_000:
                    return True
    return False


def _words(cells: Sequence[str]) -> list[str]:
    words = (c for c in cells if not (MISSING.fullmatch(c) or is_figure(c) or c.isdigit()))
    return list(dict.fromkeys(words))


def _count(cells: Sequence[str]) -> int:
    return sum(not MISSING.fullmatch(cell) for cell in cells)
