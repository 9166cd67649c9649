"""A sheet's rows as a person sees them: tables, each with titles, a header, records and totals."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal

from toolrail.documents.decoding import Unreadable
from toolrail.documents.tables import doubts, groups, headers
from toolrail.documents.tables.cells import Cells, Merged, Row, tidy
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.headers import SAMPLE_ROWS, filled, has_figures
from toolrail.documents.tables.totals import Totals, find_totals, has_total_label
from toolrail.documents.tables.values import BLANK, is_amount, number_in_cell

MAX_CELLS = 20_000_000
_NOTE = re.compile(
    r"\W+$|[*※]|(注|备注|说明|(数据|资料)?来源|(制表|填表|审核|复核|负责)人?|notes?|sources?|"
    r"(prepared|approved|generated|exported)( \w+)?) ?\d?[:：]|第 ?\d+ ?页|page \d+",
    re.IGNORECASE,
)
_PENDING = re.compile(r"tb[acd]|pending|unknown|待.{1,2}|未.{1,2}", re.IGNORECASE)
GRAND_TOTAL = re.compile(r"总计|總計|grand total", re.IGNORECASE)


@dataclass
class Grid:
    """One table.

    Attributes:
        others: The rows that are neither records nor totals, each with what it is.
        filled_down: The columns where a group's name was copied into the group's other rows.
        doubts: About which rows belong to the table.
        odd_rows: Rows that are unlike a record, each with what is odd about it.
        area: The numbers of the sheet's rows and the positions of its columns that it takes up.
    """

    rows: list[Row]
    header: Cells = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)
    others: dict[int, Literal["remarks", "headings", "empty"]] = field(default_factory=dict)
    filled_down: list[int] = field(default_factory=list)
    doubts: list[Check] = field(default_factory=list)
    is_form: bool = False
    odd_rows: dict[int, str] = field(default_factory=dict)
    area: tuple[range, range] = (range(0), range(0))

    def records(self) -> list[Row]:
        left_out = self.totals.rows | self.others.keys()
        return [(n, _counted_once(cells)) for n, cells in self.rows if n not in left_out]


def grids(sheet: Iterable[Row]) -> Iterator[Grid]:
    """Every table, whether they stand one under another or side by side."""
    rows = [(number, [tidy(cell) for cell in cells]) for number, cells in sheet]
    for columns, side in _side_by_side([row for row in rows if any(row[1])]):
        start = 0
        while start < len(side):
            end = _next_table(side, start)
            grid = _grid(_without_empty_columns(side[start:end]))
            grid.area = _rows_taken_up(side, start, end), columns
            if _may_go_on(side, start, end):
                grid.doubts.append(doubts.MAY_GO_ON.check(row=side[end][0]))
            yield grid
            start = end


def _rows_taken_up(rows: Sequence[Row], start: int, end: int) -> range:
    """The numbers of a table's rows, with the blank ones above it, and below it if it is last."""
    first = rows[start - 1][0] + 1 if start else 0
    return range(first, rows[end - 1][0] + 1 if end < len(rows) else sys.maxsize)


def is_repeated_amount(cell: str) -> bool:
    return isinstance(cell, Merged) and is_amount(cell)


def _counted_once(cells: Cells) -> Cells:
    """An amount for several rows must be added up once. In the first column it numbers them."""
    if Merged not in map(type, cells):
        return cells
    return [cells[0], *("" if is_repeated_amount(cell) else cell for cell in cells[1:])]


def _side_by_side(rows: list[Row]) -> Iterator[tuple[range, list[Row]]]:
    """An empty column parts two tables if their rows do not line up. Else it is only spacing."""
    rows = _padded(rows)
    used = _used_columns(rows)
    runs = [list(run) for is_used, run in groupby(range(len(used)), used.__getitem__) if is_used]
    start = 0
    for run, following in pairwise(runs):
        left = _between(rows, start, run[-1] + 1)
        right = _between(rows, following[0], following[-1] + 1)
        if len(run) > 1 and len(following) > 1 and len(left) > 2 and _is_panel(right, left):
            yield range(start, following[0]), left
            start = following[0]
    yield range(start, sys.maxsize), _between(rows, start, len(used)) if start else rows


def _between(rows: list[Row], start: int, end: int) -> list[Row]:
    return [(number, cells[start:end]) for number, cells in rows if any(cells[start:end])]


def _is_panel(right: list[Row], left: list[Row]) -> bool:
    """It ends in another row, or has a header or a total where the other has a record."""
    if left[-1][0] != right[-1][0] and right[-1][0] - right[0][0] <= len(right):
        return len(right) > 2 or any(has_figures(cells) for _, cells in right)
    records = {n for n, cells in left if has_figures(cells) and not has_total_label(cells)}
    if right[-1][0] in records and has_total_label(right[-1][1]):
        return True
    first = next((at for at, (_, cells) in enumerate(right) if has_figures(cells)), 0)
    number, cells = right[first - 1]
    # Only a title may be over its header. Else the header is higher up, and this is a record.
    is_header = first and not _is_lone(cells) and all(_is_lone(c) for _, c in right[: first - 1])
    return bool(is_header) and number in records


def _next_table(rows: Sequence[Row], start: int) -> int:
    """Where the table that begins at `start` gives way to another, with its titles."""
    for at in range(start + 2, len(rows) - 1):
        (number, cells), (previous, before) = rows[at], rows[at - 1]
        is_spaced = number - previous > previous - rows[at - 2][0]
        if not (is_spaced or _is_lone(before)) or _is_lone(cells):
            continue
        below = [cells for _, cells in rows[at + 1 : at + 6]]
        if not headers.names_columns(cells, below):
            continue
        begin = at - _is_lone(before)
        while begin > start and _is_lone(rows[begin - 1][1]) and not _has_gap(rows, begin):
            begin -= 1
        above = [cells for _, cells in rows[start : min(begin, start + SAMPLE_ROWS)]]
        if above and _starts_anew(cells, above, below, _has_gap(rows, begin), begin < at):
            return begin
        if len(above) > 2 and cells in above[:3] and _is_another_view(rows, begin, at):
            return begin
    return len(rows)


def _starts_anew(
    cells: Cells, above: list[Cells], below: list[Cells], has_gap: bool, has_title: bool
) -> bool:
    """Whether a row of words is the header of another table, rather than one more record."""
    header = headers.header_rows(above)
    if cells in above[: header.stop or 1] or sum(not _is_lone(row) for row in above) < 2:
        return False
    records = above[header.stop :]
    figures = headers.figure_columns(records)
    is_brief = len(above) <= 8 and max(len(filled(row)) for row in above) < 3 <= len(filled(cells))
    if is_brief and not has_title and (len(above) < 4 or not figures):
        return False  # only the details of an export so far
    if has_title and _is_table_under_form(cells, above, below):
        return True
    words = [at for at in range(len(cells)) if headers.has_words(cells, [at])]
    is_inside = _shape([cells, *below, *above]) == _shape(above)
    if is_inside and any(cells[at] == row[at] for at in words for row in [*records, *below]):
        return False  # a name does not come again in its own column
    if not has_gap:
        return 2 * len(set(words) & set(figures)) > len(figures)
    figures = list({*figures, *headers.figure_columns(below)})
    if named := [at for at in figures if at in words and not _PENDING.fullmatch(cells[at])]:
        return has_title or not is_inside or 2 * len(named) >= len(figures)
    if _shape([cells, *below]) not in (_shape(above[header.start :]), _shape(records)):
        names_fields = 2 * sum(map(headers.names_a_field, cells)) >= len(filled(cells))
        return has_title or (not figures and (names_fields or not is_inside))
    return has_title and any(map(headers.names_a_field, cells))


def _is_another_view(rows: Sequence[Row], begin: int, at: int) -> bool:
    """A repeated header goes on with the list, unless a grand total has ended that or comes
    again, as in two pivot tables of the same records."""
    last = rows[begin - 1][1]
    if not has_total_label(last):
        return False
    if GRAND_TOTAL.fullmatch(filled(last)[0]) and begin == at:
        return True
    return next((c for _, c in rows[at : at + 500] if c[0] == last[0]), None) == last


def _may_go_on(rows: Sequence[Row], start: int, end: int) -> bool:
    """After one blank row, only one word says that the next row is a header and no record."""
    if end == len(rows) or rows[end][0] > rows[end - 1][0] + 2 or has_total_label(rows[end - 1][1]):
        return False
    above = [cells for _, cells in rows[max(start + 1, end - SAMPLE_ROWS) : end]]
    cells, *below = (cells for _, cells in rows[end : end + 6])
    figures = headers.figure_columns(above)
    if _is_lone(cells) or _shape(above) != _shape(below) or all(map(headers.names_a_field, cells)):
        return False
    named = [at for at in figures if headers.has_words(cells, [at])]
    return figures == headers.figure_columns(below) and len(named) == 1


def _is_table_under_form(cells: Cells, above: list[Cells], below: list[Cells]) -> bool:
    if len(filled(cells)) < 3 or _shape([cells]) != _shape(below[:1]):
        return False
    return headers.is_form(above) and not headers.is_form([cells, *below])


def _grid(rows: list[Row]) -> Grid:
    top = [cells for _, cells in rows[: 2 * SAMPLE_ROWS]]
    if headers.is_form(top):
        return Grid(rows, is_form=True)
    position = headers.header_rows(top)
    header = top[position.start : position.stop]
    titles = [" ".join(filled(cells)) for cells in top[: position.start]]
    grid = Grid(rows[position.stop :], headers.joined(header), titles)
    if headers.may_be_record(grid.header):
        grid.doubts.append(doubts.HEADER_MAY_BE_RECORD.check(row=rows[position.start][0]))
    titled = _drop_repeated_headers(grid, header)
    if len(top[0]) > 1:
        _set_aside(grid)
    body = [row for row in grid.rows if row[0] not in grid.others]
    grid.totals = find_totals([(number, _counted_once(cells)) for number, cells in body])
    grid.others |= dict.fromkeys(grid.totals.remarks, "remarks")
    headings = {n: filled(c)[0] for n, c in grid.rows if grid.others.get(n) == "headings"}
    grid.odd_rows = dict.fromkeys(_rows_of_one_cell(body), doubts.ONE_CELL)
    grid.filled_down = groups.fill_down(grid.rows, grid.others.keys(), grid.totals)
    if len(set(titled.values())) > 1:
        grid.titles = grid.titles[:-1]
        _add_sections(grid, titled)
    if headings := headings or groups.leading_labels(grid.rows, grid.totals, grid.filled_down):
        _add_sections(grid, groups.sections(grid.rows, headings))
    return grid


def _rows_of_one_cell(rows: list[Row]) -> list[int]:
    """Their numbers. With two columns, a name that has no value yet is an ordinary record."""
    found = []
    for number, cells in rows:
        if _is_lone(cells) and (len(cells) > 2 or not cells[0]):
            found.append(number)
    return found


def _set_aside(grid: Grid) -> None:
    """Remarks, rows that are yet to be filled in, and headings."""
    grid.others = {number: "remarks" for number, cells in grid.rows if _is_note(cells)}
    body = [row for row in grid.rows if row[0] not in grid.others]
    grid.others |= dict.fromkeys(groups.empty_rows(body), "empty")
    # Under the table, a lone cell after a gap is a remark.
    end = len(body)
    while end > 1 and _is_lone(body[end - 1][1]):
        end -= 1
        if _has_gap(body, end) and not has_figures(body[end][1]):
            grid.others |= {number: "remarks" for number, _ in body[end:]}
    body = [row for row in body if row[0] not in grid.others]
    grid.others |= dict.fromkeys(groups.heading_rows(body), "headings")


def _add_sections(grid: Grid, titles: dict[int, str]) -> None:
    grid.header = [*(grid.header or [""] * len(grid.rows[0][1])), "section"]
    for number, cells in grid.rows:
        cells.append("" if number in grid.others else titles.get(number, ""))


def _drop_repeated_headers(grid: Grid, header: list[Cells]) -> dict[int, str]:
    """Returns the title over each row that stays: each repeat may have its own, such as a month."""
    title = grid.titles[-1] if grid.titles else ""
    kept: list[Row] = []
    titles: dict[int, str] = {}
    for row in grid.rows:
        if row[1] not in header:
            kept.append(row)
            titles[row[0]] = title
        elif len(row[1]) > 1 and kept and _is_lone(kept[-1][1]) and not _is_note(kept[-1][1]):
            title = "".join(kept.pop()[1])
            while kept and " ".join(filled(kept[-1][1])) in grid.titles:
                kept.pop()
    grid.rows = kept
    return {number: titles[number] for number, _ in kept}


def _is_lone(cells: Cells) -> bool:
    return len(cells) - cells.count("") == 1


def _is_note(cells: Cells) -> bool:
    if all(map(BLANK.fullmatch, cells)):
        return True
    if all(cells):
        return False
    first, *others = filled(cells)
    if not _NOTE.match(first):
        return False
    return not others or (first[0].isalpha() and not any(map(number_in_cell, others)))


def _has_gap(rows: Sequence[Row], at: int) -> bool:
    return rows[at][0] > rows[at - 1][0] + 1


def _shape(rows: Sequence[Cells]) -> list[bool]:
    return [any(column) for column in zip(*rows, strict=True)]


def _used_columns(rows: Sequence[Row]) -> list[bool]:
    return [any(cells[at] for _, cells in rows) for at in range(len(rows[0][1]) if rows else 0)]


def _padded(rows: list[Row]) -> list[Row]:
    for _, cells in rows:
        while not cells[-1]:
            cells.pop()
    width = max((len(cells) for _, cells in rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise Unreadable(f"too large: a table has over {MAX_CELLS:,} cells; split it")
    for _, cells in rows:
        cells += [""] * (width - len(cells))
    return rows


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    if all(used := _used_columns(rows)):
        return rows
    columns = [at for at, is_used in enumerate(used) if is_used]
    return [(number, [cells[at] for at in columns]) for number, cells in rows]
