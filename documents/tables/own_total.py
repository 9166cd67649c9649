"""Whether a whole column adds up to the total that the sheet itself gives for it.

The search for totals accepts a row that adds up any run of the rows above it. SUM takes them all.
"""

from collections.abc import Callable, Sequence
from math import fsum, sqrt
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


class _Total(NamedTuple):
    row: int
    value: float
    written: str
    is_grand: bool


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
    totals = _sums_among(total_rows, at, read, list(parts.values())) if parts else []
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
    rows: Sequence[Row], at: int, read: Callable[[str], Value], parts: list[float]
) -> list[_Total]:
    """The cells that are meant as sums. A rate or an average lies among its column's values."""
    has_one_sum = False
    found = []
    largest = max(parts)
    for number, cells in rows:
        value = read(cells[at])
        if not isinstance(value, float):
            continue
        has_formula = any(cell.formula.startswith("sum") for cell in marked([cells[at]]))
        if has_formula or (has_total_label(cells) and not cells[at].endswith("%")):
            is_grand = bool(GRAND_TOTAL.fullmatch(filled(cells)[0]))
            found.append(_Total(number, value, str(cells[at]), is_grand))
            has_one_sum = has_one_sum or has_formula or value > largest
    is_repeated = len(found) > 1 and all(total.is_grand for total in found)
    return found if has_one_sum or (is_repeated and _has_twins(found)) else []


def _has_twins(totals: list[_Total]) -> bool:
    """Whether two are equal, as the grand totals of two views of the same records are."""
    return len({total.value for total in totals}) < len(totals)


def _total_of_all(totals: list[_Total], parts: dict[int, float]) -> _Total | None:
    """The one that seems to be meant for every record. None if they are only subtotals."""
    first, last = totals[0], totals[-1]
    if len(totals) == 1:
        is_among_records = min(parts) < first.row < max(parts)
        return first if first.is_grand or not is_among_records else None
    if last.row < max(parts):
        return first if first.is_grand else None
    last_group = [value for row, value in parts.items() if row > totals[-2].row]
    is_subtotal = _adds_up(last_group, last.value) and not last.is_grand
    return None if is_subtotal else last


def _adds_up(parts: list[float], total: float) -> bool:
    """Whether they do, within what rounding each of them and the total can account for."""
    decimals = max((len(plain(part).partition(".")[2]) for part in parts[:200]), default=0)
    decimals = min(decimals, len(plain(total).partition(".")[2]))
    terms = min(len(parts), 3 * sqrt(len(parts))) + 1
    rounding = min(terms * 10.0**-decimals / 2, MOST_ROUNDING * abs(total))
    return abs(fsum(parts) - total) <= rounding + 1e-9 * abs(total)
