"""Where one table on a sheet ends and another begins, beside it or below."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

from toolrail.documents.tables import headers
from toolrail.documents.tables.cells import Cells, Row, cells_of, has_gap, is_lone
from toolrail.documents.tables.headers import SAMPLE_ROWS, filled, has_figures
from toolrail.documents.tables.totals import GRAND_TOTAL, has_total_label

_PENDING = re.compile(r"tb[acd]|pending|unknown|待.{1,2}|未.{1,2}", re.IGNORECASE)
_ROWS_BELOW = 5  # that a possible header is compared with
_MOST_DETAILS = 8  # lines such as "Exported by, Li" above a table


def side_by_side(rows: list[Row]) -> Iterator[tuple[range, list[Row]]]:
    """The columns and rows of each part of a sheet, from left to right.

    An empty column parts two tables if their rows do not line up. Else it is only spacing.
    """
    used = used_columns(rows)
    start = 0
    for run, following in pairwise(_runs(used)):
        left = _between(rows, start, run[-1] + 1)
        right = _between(rows, following[0], following[-1] + 1)
        could_be_tables = len(run) > 1 and len(following) > 1 and len(left) > 2
        if could_be_tables and _is_panel(right, left):
            yield range(start, following[0]), left
            start = following[0]
    yield range(start, sys.maxsize), _between(rows, start, len(used)) if start else rows


def next_table(rows: Sequence[Row], start: int) -> int:
    """The position at which the table that begins at `start` gives way to another, or its title."""
    for at in range(start + 2, len(rows) - 1):
        if not _is_set_off(rows, at):
            continue
        cells = rows[at][1]
        below = cells_of(rows[at + 1 : at + 1 + _ROWS_BELOW])
        if not headers.names_columns(cells, below):
            continue
        begin = _top_of_titles(rows, start, at)
        above = cells_of(rows[start : min(begin, start + SAMPLE_ROWS)])
        has_title = begin < at
        if above and _starts_anew(cells, above, below, has_gap(rows, begin), has_title):
            return begin
        repeats_header = len(above) > 2 and cells in above[:3]
        if repeats_header and _is_another_view(rows, begin, at):
            return begin
    return len(rows)


def may_go_on(rows: Sequence[Row], start: int, end: int) -> bool:
    """Whether the table after this one may be more of it.

    That is so if one blank row parts them, and only one word says that its first row is a header.
    """
    if end == len(rows):
        return False
    last_number, last = rows[end - 1]
    next_number, header = rows[end]
    if next_number > last_number + 2 or has_total_label(last):
        return False
    above = cells_of(rows[max(start + 1, end - SAMPLE_ROWS) : end])
    below = cells_of(rows[end + 1 : end + 1 + _ROWS_BELOW])
    if is_lone(header) or _shape(above) != _shape(below) or all(map(headers.names_a_field, header)):
        return False
    figures = headers.figure_columns(above)
    named = [at for at in figures if headers.has_words(header, [at])]
    return figures == headers.figure_columns(below) and len(named) == 1


def used_columns(rows: Sequence[Row]) -> list[bool]:
    """For each column, whether it has anything in it."""
    used = []
    for at in range(len(rows[0][1]) if rows else 0):
        used.append(any(cells[at] for _, cells in rows))
    return used


def _runs(used: list[bool]) -> list[list[int]]:
    """The positions of the used columns, in runs that empty columns divide."""
    runs: list[list[int]] = []
    for at, is_used in enumerate(used):
        if not is_used:
            continue
        if at and used[at - 1]:
            runs[-1].append(at)
        else:
            runs.append([at])
    return runs


def _between(rows: list[Row], start: int, end: int) -> list[Row]:
    return [(number, cells[start:end]) for number, cells in rows if any(cells[start:end])]


def _is_panel(right: list[Row], left: list[Row]) -> bool:
    """Whether it ends in another row, or has a header or a total where the left has a record."""
    top, (bottom, last) = right[0][0], right[-1]
    is_compact = bottom - top <= len(right)
    if bottom != left[-1][0] and is_compact:
        return len(right) > 2 or any(has_figures(cells) for _, cells in right)
    records = {n for n, cells in left if has_figures(cells) and not has_total_label(cells)}
    if bottom in records and has_total_label(last):
        return True
    first_record = next((at for at, (_, cells) in enumerate(right) if has_figures(cells)), 0)
    if not first_record:
        return False
    *titles, (number, header) = right[:first_record]
    # Only a title may be over its header. Else the header is higher up, and this is a record.
    is_header = not is_lone(header) and all(map(is_lone, cells_of(titles)))
    return is_header and number in records


def _is_set_off(rows: Sequence[Row], at: int) -> bool:
    """Whether a row of several cells follows a title, or a wider gap than the row before did."""
    number, cells = rows[at]
    previous_number, previous = rows[at - 1]
    is_spaced = number - previous_number > previous_number - rows[at - 2][0]
    return (is_spaced or is_lone(previous)) and not is_lone(cells)


def _top_of_titles(rows: Sequence[Row], start: int, header: int) -> int:
    """The position of the first of the lone cells over a header, or else the header's own."""
    top = header - 1 if is_lone(rows[header - 1][1]) else header
    while top > start and is_lone(rows[top - 1][1]) and not has_gap(rows, top):
        top -= 1
    return top


def _starts_anew(
    cells: Cells, above: list[Cells], below: list[Cells], follows_gap: bool, has_title: bool
) -> bool:
    """Whether a row of words is the header of another table, rather than one more record."""
    header = headers.header_rows(above)
    is_repeat = cells in above[: header.stop or 1]
    if is_repeat or sum(not is_lone(row) for row in above) < 2:
        return False
    records = above[header.stop :]
    figures = headers.figure_columns(records)
    if not has_title and _are_details(above, cells) and (len(above) < 4 or not figures):
        return False
    if has_title and _is_table_under_form(cells, above, below):
        return True
    words = [at for at in range(len(cells)) if headers.has_words(cells, [at])]
    is_inside = _shape([cells, *below, *above]) == _shape(above)
    if is_inside and any(_comes_again(cells, at, [*records, *below]) for at in words):
        return False
    if not follows_gap:
        return 2 * len(set(words) & set(figures)) > len(figures)
    figures = list({*figures, *headers.figure_columns(below)})
    named = [at for at in figures if at in words and not _PENDING.fullmatch(cells[at])]
    if named:
        return has_title or not is_inside or 2 * len(named) >= len(figures)
    has_other_shape = _shape([cells, *below]) not in (
        _shape(above[header.start :]),
        _shape(records),
    )
    if has_other_shape:
        names_fields = 2 * sum(map(headers.names_a_field, cells)) >= len(filled(cells))
        return has_title or (not figures and (names_fields or not is_inside))
    return has_title and any(map(headers.names_a_field, cells))


def _are_details(above: list[Cells], header: Cells) -> bool:
    """Whether these are a few short lines over a wider header, as an export begins with."""
    are_short = all(len(filled(row)) < 3 for row in above)
    return len(above) <= _MOST_DETAILS and are_short and len(filled(header)) >= 3


def _comes_again(cells: Cells, at: int, rows: list[Cells]) -> bool:
    """Whether a cell is repeated in its column, which a column's name is not."""
    return any(row[at] == cells[at] for row in rows)


def _is_another_view(rows: Sequence[Row], begin: int, at: int) -> bool:
    """Whether a repeated header starts a second view of the same records, as pivot tables do.

    It goes on with the list, unless a grand total has ended that, or the same total comes again.
    """
    total = rows[begin - 1][1]
    if not has_total_label(total):
        return False
    if GRAND_TOTAL.fullmatch(filled(total)[0]) and begin == at:
        return True
    for _, cells in rows[at : at + 500]:
        if cells[0] == total[0]:
            return cells == total
    return False


def _is_table_under_form(cells: Cells, above: list[Cells], below: list[Cells]) -> bool:
    if len(filled(cells)) < 3 or _shape([cells]) != _shape(below[:1]):
        return False
    return headers.is_form(above) and not headers.is_form([cells, *below])


def _shape(rows: Sequence[Cells]) -> list[bool]:
    """For each column, whether these rows fill it."""
    return [any(column) for column in zip(*rows, strict=True)]
