"""A sheet's rows as a person sees them: tables, each with titles, a header, records and totals."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Literal

from toolrail.documents.decoding import Unreadable
from toolrail.documents.tables import boundaries, doubts, groups, headers
from toolrail.documents.tables.cells import Cells, Merged, Row, cells_of, has_gap, is_lone, tidy_row
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.headers import SAMPLE_ROWS, filled, has_figures
from toolrail.documents.tables.totals import Totals, find_totals
from toolrail.documents.tables.values import BLANK, is_amount, number_in_cell

MAX_CELLS = 20_000_000
_NOTE = re.compile(
    r"\W+$|[*※]|(注|备注|说明|(数据|资料)?来源|(制表|填表|审核|复核|负责)人?|notes?|sources?|"
    r"(prepared|approved|generated|exported)( \w+)?) ?\d?[:：]|第 ?\d+ ?页|page \d+",
    re.IGNORECASE,
)


@dataclass
class Grid:
    """One table.

    Attributes:
        others: The rows that are neither records nor totals, each with what it is.
        filled_down: The columns where a group's name was copied into the group's other rows.
        doubts: About which rows belong to the table.
        odd_rows: Rows that are unlike a record, each with what is odd about it.
        lone_cells: By row, the only cell that the file has there, before any was filled down.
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
    lone_cells: dict[int, str] = field(default_factory=dict)
    area: tuple[range, range] = (range(0), range(0))

    def records(self) -> list[Row]:
        left_out = self.totals.rows | self.others.keys()
        return [(n, _counted_once(cells)) for n, cells in self.rows if n not in left_out]


def grids(sheet: Iterable[Row]) -> Iterator[Grid]:
    """Every table, whether they stand one under another or side by side."""
    rows = [(number, tidy_row(cells)) for number, cells in sheet]
    for columns, side in boundaries.side_by_side(_padded([row for row in rows if any(row[1])])):
        start = 0
        while start < len(side):
            end = boundaries.next_table(side, start)
            may_go_on = boundaries.may_go_on(side, start, end)  # before its rows are changed
            grid = _grid(_without_empty_columns(side[start:end]))
            grid.area = _rows_taken_up(side, start, end), columns
            if may_go_on:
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
    """A row without the amounts that are merged down into it. The first column only numbers it."""
    if Merged not in map(type, cells):
        return cells
    return [cells[0], *("" if is_repeated_amount(cell) else cell for cell in cells[1:])]


def _grid(rows: list[Row]) -> Grid:
    """One table's rows, told apart into titles, header, records, totals and the rest."""
    top = cells_of(rows[: 2 * SAMPLE_ROWS])
    if headers.is_form(top):
        return Grid(rows, is_form=True)
    position = headers.header_rows(top)
    header = top[position.start : position.stop]
    titles = [" ".join(filled(cells)) for cells in top[: position.start]]
    grid = Grid(rows[position.stop :], headers.joined(header), titles)
    if headers.may_be_record(grid.header):
        grid.doubts.append(doubts.HEADER_MAY_BE_RECORD.check(row=rows[position.start][0]))
    block_titles = _drop_repeated_headers(grid, header)
    if len(top[0]) > 1:
        _set_aside(grid)
    body = [row for row in grid.rows if row[0] not in grid.others]
    grid.totals = find_totals([(number, _counted_once(cells)) for number, cells in body])
    grid.others |= dict.fromkeys(grid.totals.remarks, "remarks")
    grid.lone_cells = _lone_cells(body)
    _name_groups(grid, block_titles)
    is_grouped_pairs = len(top[0]) == 2 and bool(grid.filled_down)  # so one cell is a full record
    if not is_grouped_pairs:
        grid.odd_rows = dict.fromkeys(grid.lone_cells, doubts.ONE_CELL)
    return grid


def _name_groups(grid: Grid, block_titles: dict[int, str]) -> None:
    """Give each row its group's name: from a cell above it, its block's title or a heading."""
    headings = {}
    for number, cells in grid.rows:
        if grid.others.get(number) == "headings":
            headings[number] = filled(cells)[0]
    grid.filled_down = groups.fill_down(grid.rows, grid.others.keys(), grid.totals)
    if len(set(block_titles.values())) > 1:
        grid.titles = grid.titles[:-1]  # the last was only the first block's
        _add_sections(grid, block_titles)
    if not headings:
        headings = groups.leading_labels(grid.rows, grid.totals, grid.filled_down)
    if headings:
        _add_sections(grid, groups.sections(grid.rows, headings))


def _lone_cells(rows: list[Row]) -> dict[int, str]:
    """By row, the cell that alone is filled in. Of two columns, a name may still lack its value."""
    found = {}
    for number, cells in rows:
        if is_lone(cells) and (len(cells) > 2 or not cells[0]):
            found[number] = "".join(cells)
    return found


def _set_aside(grid: Grid) -> None:
    """Mark remarks, rows that are yet to be filled in, and headings."""
    grid.others = {number: "remarks" for number, cells in grid.rows if _is_note(cells)}
    body = [row for row in grid.rows if row[0] not in grid.others]
    grid.others |= dict.fromkeys(groups.empty_rows(body), "empty")
    # Under the table, a lone cell after a gap is a remark.
    end = len(body)
    while end > 1 and is_lone(body[end - 1][1]):
        end -= 1
        if has_gap(body, end) and not has_figures(body[end][1]):
            grid.others |= {number: "remarks" for number, _ in body[end:]}
    body = [row for row in body if row[0] not in grid.others]
    grid.others |= dict.fromkeys(groups.heading_rows(body), "headings")


def _add_sections(grid: Grid, titles: dict[int, str]) -> None:
    grid.header = [*(grid.header or [""] * len(grid.rows[0][1])), "section"]
    for number, cells in grid.rows:
        cells.append("" if number in grid.others else titles.get(number, ""))


def _drop_repeated_headers(grid: Grid, header: list[Cells]) -> dict[int, str]:
    """Take out the repeats of the header, and return the title over each row that stays.

    Each repeat may have a title of its own, such as a month.
    """
    title = grid.titles[-1] if grid.titles else ""
    kept: list[Row] = []
    titles: dict[int, str] = {}
    for row in grid.rows:
        number, cells = row
        if cells not in header:
            kept.append(row)
            titles[number] = title
            continue
        above = kept[-1][1] if kept else []
        if len(cells) > 1 and is_lone(above) and not _is_note(above):
            title = "".join(above)
            kept.pop()
            while kept and " ".join(filled(kept[-1][1])) in grid.titles:  # repeated with it
                kept.pop()
    grid.rows = kept
    return {number: titles[number] for number, _ in kept}


def _is_note(cells: Cells) -> bool:
    """Whether a row is only dashes, or starts as a remark does and has no number."""
    if all(map(BLANK.fullmatch, cells)):
        return True
    if all(cells):
        return False
    first, *others = filled(cells)
    if not _NOTE.match(first):
        return False
    return not others or (first[0].isalpha() and not any(map(number_in_cell, others)))


def _padded(rows: list[Row]) -> list[Row]:
    """The rows, each made as long as the one that is filled furthest to the right."""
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
    used = boundaries.used_columns(rows)
    if all(used):
        return rows
    return [(number, list(compress(cells, used))) for number, cells in rows]
