"""Whether a whole column adds up to the total that the sheet itself gives for it.

The search for totals accepts a row that adds up any run of the rows above it. SUM takes them all.
"""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import fsum, isclose, sqrt
from typing import NamedTuple

from toolrail.documents.tables import doubts
from toolrail.documents.tables.cells import Row, marked
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.columns import Value
from toolrail.documents.tables.headers import filled
from toolrail.documents.tables.layout import Grid
from toolrail.documents.tables.sums import MOST_ROUNDING
from toolrail.documents.tables.totals import GRAND_TOTAL, has_total_label
from toolrail.documents.tables.values import plain

_LEVELS = 3  # of subtotals, each of which adds up all the records once more
_LONGEST_RUN = 500  # of records that a total is compared with
_SUBTOTAL = re.compile(r"小 ?[计計]|sub-? ?total", re.IGNORECASE)


class _Total(NamedTuple):
    row: int
    value: float
    written: str
    is_grand: bool
    is_subtotal: bool  # by its label


def stated_totals(grid: Grid) -> list[Row]:
    """The rows that are left out as totals, and counted ones that are labelled as one has been."""
    found = []
    for number, cells in grid.rows:
        may_be_total = number in grid.totals.lookalikes and "" in cells and has_total_label(cells)
        if number in grid.totals.rows or may_be_total:
            found.append((number, cells))
    return found


def disagreement(
    at: int, read: Callable[[str], Value], numbers: dict[int, float], total_rows: Sequence[Row]
) -> Check | None:
    """The doubt about a column whose sum is none of the sheet's totals, nor their sum.

    Args:
        at: The column's position.
        numbers: Its records' values, by row.
    """
    own_rows = {number for number, _ in total_rows}
    parts = {row: value for row, value in numbers.items() if row not in own_rows}
    totals = _sums_among(total_rows, at, read, parts) if parts else []
    if not totals:
        return None
    values = list(parts.values())
    if any(_adds_up(values, total.value) for total in totals):
        return None
    of_totals = fsum(total.value for total in totals)
    for levels in range(1, min(_LEVELS, len(totals)) + 1):
        if _adds_up(values, of_totals / levels):
            return None
    whole = _total_of_all(totals, parts)
    if whole is None:
        return None
    return doubts.OWN_TOTAL.check(
        row=whole.row, total=whole.written, sum=plain(round(fsum(values), 6))
    )


def _sums_among(
    rows: Sequence[Row], at: int, read: Callable[[str], Value], parts: dict[int, float]
) -> list[_Total]:
    """One column's cells in these rows, if they are meant as sums, and not as rates or means."""
    found = []
    has_sum_formula = False
    for number, cells in rows:
        value = read(cells[at])
        has_formula = any(cell.formula.startswith("sum") for cell in marked([cells[at]]))
        is_labelled = has_total_label(cells) and not cells[at].endswith("%")
        if isinstance(value, float) and (has_formula or is_labelled):
            is_grand = bool(GRAND_TOTAL.fullmatch(filled(cells)[0]))
            is_subtotal = any(map(_SUBTOTAL.search, cells))
            found.append(_Total(number, value, str(cells[at]), is_grand, is_subtotal))
            has_sum_formula = has_sum_formula or has_formula
    if not found:
        return []
    # A rate or a mean lies among its column's values.
    exceeds_parts = max(total.value for total in found) > max(parts.values())
    is_repeated = all(total.is_grand for total in found) and _has_twins(found)
    are_sums = has_sum_formula or exceeds_parts or is_repeated or _ends_a_run(found[-1], parts)
    return found if are_sums else []


def _ends_a_run(total: _Total, parts: dict[int, float]) -> bool:
    """Whether it is the sum of the two or more records just above it."""
    above = [value for row, value in parts.items() if row < total.row and value]
    sums = list(accumulate(reversed(above[-_LONGEST_RUN:])))
    return any(isclose(one, total.value) for one in sums[1:])


def _has_twins(totals: list[_Total]) -> bool:
    """Whether two are equal, as the grand totals of two views of the same records are."""
    return len({total.value for total in totals}) < len(totals)


def _total_of_all(totals: list[_Total], parts: dict[int, float]) -> _Total | None:
    """The one that seems to be meant for every record. None if they are only subtotals."""
    first, last = totals[0], totals[-1]
    if len(totals) == 1:
        is_among_records = min(parts) < first.row < max(parts)
        return None if first.is_subtotal and is_among_records else first
    if last.row < max(parts):
        above = [value for row, value in parts.items() if row < last.row]
        if _adds_up(above, last.value) and not last.is_subtotal:
            return last
        return first if first.is_grand else None
    last_group = [value for row, value in parts.items() if row > totals[-2].row]
    is_subtotal = _adds_up(last_group, last.value) and not last.is_grand
    return None if is_subtotal else last


def _adds_up(parts: list[float], total: float) -> bool:
    """Whether they do, within what rounding each of them and the total can account for."""
    step = min(map(_last_digit, parts[:200]), default=1)
    rounding = (step * min(len(parts), 3 * sqrt(len(parts))) + _last_digit(total)) / 2
    return abs(fsum(parts) - total) <= min(rounding, MOST_ROUNDING * abs(total)) + 1e-9 * abs(total)


def _last_digit(number: float) -> float:
    """What its last digit is worth: 0.01 for 12.75."""
    return 10.0 ** -len(plain(number).partition(".")[2])
