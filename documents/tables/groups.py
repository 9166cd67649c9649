"""Rows and cells that only arrange a list: headings, group names, and lines left to fill in."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from toolrail.documents.tables.cells import Cells, Merged, Row, marked
from toolrail.documents.tables.headers import filled
from toolrail.documents.tables.totals import Totals, has_total_label
from toolrail.documents.tables.values import MISSING, is_amount, is_figure

_ZERO = re.compile(r"[^\w\s]{0,2} ?0+(?:[.,:]0+)* ?[%元€]?")
_SERIAL = re.compile(r"(\D{0,6}?)(\d{1,12})\.?")
_NUMBERED_HEADING = re.compile(r"[(（]?[一二三四五六七八九十]+[)）、].+|.+[:：]")
_DITTO = {"〃", '"', "”", "同上", "ditto", "Ditto"}
_GROUP_COLUMNS = 4


def empty_rows(rows: Sequence[Row]) -> list[int]:
    """The rows with no more than the next serial number and zeros, where records have more."""
    empty, records = [], []
    for at, (number, cells) in enumerate(rows):
        if "" not in cells:
            records.append(cells)
            continue
        rest = cells[1:] if at and _follows(cells[0], rows[at - 1][1][0]) else cells
        if all(map(_says_nothing, rest)):
            empty.append((number, cells))
        else:
            records.append(cells)
    if not empty or not records:
        return []
    usual = [at for at, cells in enumerate(zip(*records, strict=True)) if _is_usual(cells)]
    return [number for number, cells in empty if not all(cells[at] for at in usual)]


def heading_rows(rows: Sequence[Row]) -> list[int]:
    """The rows that are a lone name over fuller rows.

    That may also be a record with nothing else filled in. So it needs the looks of a heading, or
    others like it that divide the table from its first row.
    """
    lone = [at for at, (_, cells) in enumerate(rows) if is_lone_name(cells)]
    found = [at for at in lone if at + 1 < len(rows)]
    if not found or 2 * len(lone) > len(rows):
        return []
    each_has_rows = found == lone and all(b - a > 1 for a, b in pairwise(found))
    is_divided = found[0] == 0 and len(found) > 1 and each_has_rows
    stands_out = len(rows[0][1]) > 2 or len(rows) >= 3 * len(found)
    if is_divided and stands_out:
        return [rows[at][0] for at in found]
    return [rows[at][0] for at in found if _looks_like_heading(rows[at][1])]


def is_lone_name(cells: Cells) -> bool:
    """Whether a row has one name at its left, and no more. Some exports repeat it across."""
    if not any(cells[:2]) or (cells[-1] and cells[-1] != cells[0]):
        return False
    names = set(filled(cells))
    if len(names) > 1 or (len(cells) == 2 and cells[1]):
        return False
    name = names.pop()
    return not (is_figure(name) or isinstance(name, Merged) or has_total_label(cells))


def sections(rows: Sequence[Row], headings: dict[int, str]) -> dict[int, str]:
    """The heading over each row."""
    over, title = {}, ""
    for number, _ in rows:
        over[number] = title = headings.get(number, title)
    return over


def leading_labels(rows: Sequence[Row], totals: Totals, filled_down: list[int]) -> dict[int, str]:
    """A subtotal over its rows names their group, unless a column does."""
    leading = [] if filled_down else [row for row in rows if row[0] in totals.leading]
    return {number: filled(cells)[0] for number, cells in leading}


def fill_down(rows: Sequence[Row], others: Collection[int], totals: Totals) -> list[int]:
    """Copies a name that only its group's first row has into the rest. Returns the columns."""
    skipped = {*others, *(totals.rows - totals.leading)}
    body = [cells for number, cells in rows if number not in skipped]
    _replace_dittos(body)
    columns = _group_columns(body) if body else []
    for at in columns:
        for above, cells in pairwise(body):
            cells[at] = cells[at] or above[at]
    return columns


def _replace_dittos(rows: list[Cells]) -> None:
    for above, cells in pairwise(rows):
        if _DITTO.isdisjoint(cells):
            continue
        for at, cell in enumerate(cells):
            if cell in _DITTO:
                cells[at] = above[at]


def _group_columns(rows: list[Cells]) -> list[int]:
    """The columns at the left that name each group only once, the outermost first."""
    columns: list[int] = []
    for at in range(min(len(rows[0]) - 1, _GROUP_COLUMNS)):
        column = [cells[at] for cells in rows]
        if at == 0 and all(cell.isdigit() or not cell for cell in column):
            continue  # the rows' or the groups' numbers
        if not _names_groups(column) or (columns and not _is_nested(rows, at, columns[-1])):
            break
        columns.append(at)
    return columns


def _names_groups(column: Cells) -> bool:
    """Whether a column is names with blanks under them.

    Where a name is written twice running, a blank cell means that there is none.
    """
    has_blanks = 5 * column.count("") >= len(column)
    if not column[0] or not has_blanks or any(map(is_amount, set(column))):
        return False
    return not any(name and name == below for name, below in pairwise(column))


def _is_nested(rows: list[Cells], at: int, outer: int) -> bool:
    """Whether a column has an inner group, which starts anew with each outer one.

    A remark on each group's first row does too, but then no column of names follows it.
    """
    is_next_filled = all(cells[at + 1] or cells[at] for cells in rows)
    is_next_amounts = any(is_amount(cells[at + 1]) for cells in rows[:50])
    starts_with_outer = all(cells[at] for cells in rows if cells[outer])
    return is_next_filled and not is_next_amounts and starts_with_outer


def _says_nothing(cell: str) -> bool:
    return bool(MISSING.fullmatch(cell) or _ZERO.fullmatch(cell))


def _follows(cell: str, above: str) -> bool:
    this, last = _SERIAL.fullmatch(cell), _SERIAL.fullmatch(above)
    return bool(this and last and this[1] == last[1] and int(this[2]) == int(last[2]) + 1)


def _is_usual(column: Sequence[str]) -> bool:
    return 5 * column.count("") <= len(column)


def _looks_like_heading(cells: Cells) -> bool:
    own = filled(cells)
    if len(own) > 2 or any(cell.is_prominent for cell in marked(cells)):
        return True
    return bool(_NUMBERED_HEADING.fullmatch(own[0]))
