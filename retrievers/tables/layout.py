"""A sheet's rows as a person sees them: tables, each with titles, a header, records and totals."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from toolrail.retrievers.decoding import Unreadable
from toolrail.retrievers.tables import headers
from toolrail.retrievers.tables.headers import SAMPLE_ROWS, Cells, filled, has_figures
from toolrail.retrievers.tables.totals import total_rows
from toolrail.retrievers.tables.values import BLANK, is_amount, read_number

Row = tuple[int, Cells]  # its number in the file, and its cells

MAX_CELLS = 20_000_000
_NOTE = re.compile(
    r"\W+$|[*※]|(注|备注|说明|(数据|资料)?来源|(制表|填表|审核|复核|负责)人?|notes?|sources?|"
    r"(prepared|approved|generated|exported)( \w+)?) ?\d?[:：]|第 ?\d+ ?页|page \d+",
    re.IGNORECASE,
)


class Merged(str):
    """The text of a cell that is merged down, as it is repeated in a later row."""


@dataclass
class Grid:
    """One table. `totals` and `notes` hold the numbers of the rows that are no records."""

    rows: list[Row]
    header: Cells = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    totals: set[int] = field(default_factory=set)
    notes: set[int] = field(default_factory=set)
    is_form: bool = False

    def records(self) -> list[Cells]:
        others = self.totals | self.notes
        return [_counted_once(cells) for number, cells in self.rows if number not in others]


def grids(sheet: Iterable[Row]) -> Iterator[Grid]:
    """Every table, whether they stand one under another or side by side."""
    rows = [(number, [tidy(cell) for cell in cells]) for number, cells in sheet]
    for side in _side_by_side([row for row in rows if any(row[1])]):
        start = 0
        while start < len(side):
            end = _next_table(side, start)
            yield _grid(_without_empty_columns(side[start:end]))
            start = end


def tidy(cell: str) -> str:
    kind = Merged if isinstance(cell, Merged) else str
    # Exports write ="007" to keep a spreadsheet from dropping the zeros.
    if cell.startswith('="') and cell.endswith('"'):
        cell = cell[2:-1]
    return kind(unicodedata.normalize("NFC", " ".join(cell.split())))


def is_repeated_amount(cell: str) -> bool:
    return isinstance(cell, Merged) and is_amount(cell)


def _counted_once(cells: Cells) -> Cells:
    """An amount for several rows must be added up once. In the first column it numbers them."""
    if Merged not in map(type, cells):
        return cells
    return [cells[0], *("" if is_repeated_amount(cell) else cell for cell in cells[1:])]


def _side_by_side(rows: list[Row]) -> Iterator[list[Row]]:
    """An empty column parts two tables if they differ in length. Else it is only spacing."""
    rows = _padded(rows)
    used = _used_columns(rows)
    runs = [list(run) for is_used, run in groupby(range(len(used)), used.__getitem__) if is_used]
    start = 0
    for run, following in pairwise(runs):
        left = [(n, cells[start : run[-1] + 1]) for n, cells in rows]
        left = [row for row in left if any(row[1])]
        right = [n for n, cells in rows if any(cells[following[0] : following[-1] + 1])]
        are_tables = len(run) > 1 and len(following) > 1 and len(left) > 2 and len(right) > 2
        if are_tables and left[-1][0] != right[-1] and right[-1] - right[0] <= len(right):
            yield left
            start = following[0]
    yield [(n, cells[start:]) for n, cells in rows if any(cells[start:])] if start else rows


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
    return len(rows)


def _starts_anew(
    cells: Cells, above: list[Cells], below: list[Cells], has_gap: bool, has_title: bool
) -> bool:
    """Whether a row of words is the header of another table, rather than one more record."""
    header = headers.header_rows(above)
    if cells in above[: header.stop or 1] or sum(not _is_lone(row) for row in above) < 2:
        return False
    figures = headers.figure_columns(above[header.stop :])
    is_brief = len(above) <= 8 and max(len(filled(row)) for row in above) < 3 <= len(filled(cells))
    if is_brief and not has_title and (len(above) < 4 or not figures):
        return False  # only the details of an export so far
    if has_title and _is_table_under_form(cells, above, below):
        return True
    if not has_gap:
        return sum(headers.has_words(cells, [at]) for at in figures) * 2 > len(figures)
    if headers.has_words(cells, figures + headers.figure_columns(below)):
        return True
    if _shape([cells, *below]) != _shape(above[header.start :]):
        return has_title or not figures
    return has_title and any(map(headers.names_a_field, cells))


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
    sections = _drop_repeated_headers(grid, header)
    body = grid.rows
    if len(top[0]) > 1:
        grid.notes = {number for number, cells in body if _is_note(cells)}
        body = [row for row in body if row[0] not in grid.notes]
        # Under the table, a lone cell after a gap or a total is a remark.
        end = len(body)
        while end > 1 and _is_lone(body[end - 1][1]):
            end -= 1
            before = [cells for _, cells in body[end - 2 : end]]
            if (_has_gap(body, end) or total_rows(before)) and not has_figures(body[end][1]):
                grid.notes |= {number for number, _ in body[end:]}
        body = [row for row in body if row[0] not in grid.notes]
    grid.totals = {body[at][0] for at in total_rows([_counted_once(cells) for _, cells in body])}
    if len(set(sections)) > 1:
        grid.header.append("section")
        grid.titles = grid.titles[:-1]
        grid.rows = [(n, [*cells, s]) for (n, cells), s in zip(grid.rows, sections, strict=True)]
    return grid


def _drop_repeated_headers(grid: Grid, header: list[Cells]) -> list[str]:
    """Returns the title over each row that stays: each repeat may have its own, such as a month."""
    title = grid.titles[-1] if grid.titles else ""
    kept: list[Row] = []
    sections: list[str] = []
    for row in grid.rows:
        if row[1] not in header:
            kept.append(row)
            sections.append(title)
        elif len(row[1]) > 1 and kept and _is_lone(kept[-1][1]) and not _is_note(kept[-1][1]):
            title = "".join(kept.pop()[1])
            sections.pop()
            while kept and " ".join(filled(kept[-1][1])) in grid.titles:
                kept.pop()
                sections.pop()
    grid.rows = kept
    return sections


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
    return not others or (first[0].isalpha() and not any(map(read_number, others)))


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
