"""Tables to text in which every row makes sense on its own."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from operator import add, attrgetter

from toolrail.documents.sheet_rows import SheetRow, SheetRows
from toolrail.documents.splitting import SIZE, Section, room_under
from toolrail.documents.tables.cells import Row, tidy, written, written_row
from toolrail.documents.tables.formulas import odd_by_formula
from toolrail.documents.tables.headers import figure_columns, filled, names_a_field
from toolrail.documents.tables.layout import Grid, grids
from toolrail.documents.tables.table import Table

_UNNAMED = re.compile(r"(Sheet|工作表) ?\d*")
_NUMBER = attrgetter("number")


def sheet_parts(
    rows: Iterable[Row], saved: SheetRows, title: str, sheet: str = "", semicolons: bool = False
) -> Iterator[Section | Table]:
    """Each table on a sheet, as text and for SQL.

    Args:
        rows: With a merged cell repeated in each of its rows, which is how tables are found.
        saved: The same rows as the file has them, which is how they are shown.
        title: The file's name.
    """
    for grid in grids(rows):
        own = _within(saved, *grid.area)
        if any(row.asides for row in own.rows):
            records = {number for number, _ in grid.records()}
            grid.odd_rows |= odd_by_formula([row for row in own.rows if row.number in records])
        yield from _parts(grid, own, title, sheet, semicolons)


def grid_parts(grid: Grid, title: str, sheet: str) -> Iterator[Section | Table]:
    """Records that need no layout found, as those of JSON or SQLite, as text and for SQL."""
    rows = [SheetRow(number, list(map(written, cells))) for number, cells in grid.rows]
    return _parts(grid, SheetRows(grid.header, rows), title, sheet, semicolons=False)


def table_text(table: Sequence[list[str]]) -> str:
    """A table inside a document: as it stands if it fits a passage, or else row by row."""
    lines = [" | ".join(map(written, map(tidy, cells))) for cells in table if any(cells)]
    text = "\n".join(lines)
    if len(text) <= SIZE * 0.8:
        return text
    lines = []
    for grid in grids(enumerate(table)):
        lines += grid.titles + _lines(grid)
    return "\n\n".join(lines)


def _parts(
    grid: Grid, saved: SheetRows, title: str, sheet: str, semicolons: bool
) -> Iterator[Section | Table]:
    """Runs of whole rows, headed by the sheet's name and any title above the header."""
    place: dict[str, str | int] = {"sheet": sheet} if sheet else {}
    caption = "" if _UNNAMED.fullmatch(sheet) else sheet
    name = f"{title} > {caption}" if caption else title
    heading = " > ".join(dict.fromkeys([name, *grid.titles]))
    dealer = _Dealer(grid, saved)
    if room_under(heading) < SIZE * 0.8:  # notes rather than a title: say them once
        yield Section("\n".join(grid.titles), name, {**place}, dealer.titles())
        heading = name
    lines = _lines(grid)
    start = length = 0
    room = room_under(heading)
    for end, line in enumerate(lines, 1):
        length += len(line) + 1
        is_last = end == len(lines)
        if is_last or length + len(lines[end]) > room:
            first, last = grid.rows[start][0], grid.rows[end - 1][0]
            shown = dealer.up_to(saved.rows[-1].number if is_last else last)
            text = "\n".join(lines[start:end])
            yield Section(text, heading, {**place, "rows": f"{first}-{last}"}, shown)
            start, length = end, 0
    if lines:
        rows = f"{grid.rows[0][0]}-{grid.rows[-1][0]}"
        yield Table(grid, caption, {**place, "heading": heading, "rows": rows}, semicolons)


class _Dealer:
    """Deals a table's rows out to its sections in order, so that each is shown exactly once."""

    def __init__(self, grid: Grid, saved: SheetRows) -> None:
        self._saved, self._dealt, self._titles = saved, 0, len(grid.titles)
        self._body = bisect_left(saved.rows, grid.rows[0][0], key=_NUMBER) if grid.rows else 0
        self._header = saved.rows[self._titles : self._body]
        totals = grid.totals.rows | grid.totals.lookalikes
        empty = {number for number, kind in grid.others.items() if kind == "empty"}
        self._unusual = (totals | grid.others.keys() | grid.odd_rows.keys()) - empty

    def titles(self) -> SheetRows | None:
        return self._deal(self._titles) if self._titles else None

    def up_to(self, last: int) -> SheetRows:
        return self._deal(bisect_right(self._saved.rows, last, key=_NUMBER))

    def _deal(self, end: int) -> SheetRows:
        saved, start = self._saved, self._dealt
        self._dealt = end
        rows = saved.rows[start:end]
        before = saved.rows[start - 1].number if start else saved.before
        header = self._header if start > self._body else ()
        unusual = [row.number for row in rows if row.number in self._unusual]
        return SheetRows(saved.columns, rows, before, header, unusual)


def _within(sheet: SheetRows, numbers: range, columns: range) -> SheetRows:
    """The part of a sheet that one table takes up."""
    start = bisect_left(sheet.rows, numbers.start, key=_NUMBER)
    end = bisect_left(sheet.rows, numbers.stop, key=_NUMBER)
    rows = sheet.rows[start:end]
    if columns.start > 0 or columns.stop < len(sheet.columns):
        rows = [_in_columns(row, columns) for row in rows]
        rows = [row for row in rows if any(row.cells) or row.asides]
    width = max((len(row.cells) for row in rows), default=0)
    letters = sheet.columns[columns.start : columns.start + width]
    return SheetRows(letters, rows, before=max(numbers.start - 1, 0))


def _in_columns(row: SheetRow, columns: range) -> SheetRow:
    asides = [(at - columns.start, text) for at, text in row.asides if at in columns]
    return SheetRow(row.number, row.cells[columns.start : columns.stop], asides)


def _lines(grid: Grid) -> list[str]:
    """Each row as "column: value; column: value"."""
    rows = [written_row(cells) for _, cells in grid.rows]
    if grid.is_form:
        return [_pairs(filled(cells)) for cells in rows]
    if not grid.header:
        return [" | ".join(filled(cells)) for cells in rows]
    if _may_be_form(grid.header, rows):
        first, *others = (" | ".join(filled(cells)) for cells in rows)
        return [f"{' | '.join(grid.header)}\n{first}", *others]
    unlabelled = {number for number, kind in grid.others.items() if kind != "empty"}
    leads = [f"{label}: " if label else "" for label in grid.header]
    lines = []
    for (number, _), cells in zip(grid.rows, rows, strict=True):
        if number in unlabelled:
            lines.append("; ".join(filter(None, cells)))
        else:
            lines.append("; ".join(compress(map(add, leads, cells), cells)))
    # A column that is yet to be filled in can still be found by its name.
    unused = _unused_labels(grid.header, [cells for n, cells in grid.rows if n not in unlabelled])
    if lines and unused:
        lines[-1] += "\n" + " | ".join(unused)
    return lines


def _unused_labels(header: list[str], rows: list[list[str]]) -> list[str]:
    unused = []
    for at, label in enumerate(header):
        if label and not any(cells[at] for cells in rows):
            unused.append(label)
    return unused


def _may_be_form(header: list[str], rows: list[list[str]]) -> bool:
    """Two short columns of words stay as they stand, which is right for a table and a form."""
    if len(header) != 2:
        return False
    size = sum(len(left) + len(right) + 4 for left, right in rows)
    return 0 < size < SIZE * 0.6 and not names_a_field(header[1]) and not figure_columns(rows)


def _labelled(labels: Iterable[str], cells: Iterable[str]) -> str:
    pairs = zip(labels, cells, strict=True)
    return "; ".join(f"{label}: {cell}" if label else cell for label, cell in pairs if cell)


def _pairs(cells: list[str]) -> str:
    if len(cells) % 2:
        return " | ".join(cells)
    return _labelled((label.rstrip(":： ") for label in cells[::2]), cells[1::2])
