"""Tables to text in which every row makes sense on its own."""

import re
from collections.abc import Iterable, Iterator, Sequence

from toolrail.documents.splitting import SIZE, Rows, Section, room_under
from toolrail.documents.tables.cells import Row, tidy, written
from toolrail.documents.tables.headers import figure_columns, filled, names_a_field
from toolrail.documents.tables.layout import Grid, grids
from toolrail.documents.tables.table import Table

_UNNAMED = re.compile(r"(Sheet|工作表) ?\d*")


def sheet_parts(
    rows: Iterable[Row], title: str, sheet: str = "", semicolons: bool = False
) -> Iterator[Section | Table]:
    """Each table on a sheet, as text and for SQL. `title` is the file's name."""
    for grid in grids(rows):
        yield from grid_parts(grid, title, sheet, semicolons)


def grid_parts(
    grid: Grid, title: str, sheet: str, semicolons: bool = False
) -> Iterator[Section | Table]:
    """Runs of whole rows, headed by the sheet's name and any title above the header."""
    place: dict[str, str | int] = {"sheet": sheet} if sheet else {}
    caption = "" if _UNNAMED.fullmatch(sheet) else sheet
    name = f"{title} > {caption}" if caption else title
    heading = " > ".join(dict.fromkeys([name, *grid.titles]))
    if room_under(heading) < SIZE * 0.8:  # notes rather than a title: say them once
        yield Section("\n".join(grid.titles), name, {**place})
        heading = name
    lines = _lines(grid)
    is_table = _has_labelled_rows(grid)
    start = length = 0
    for end, line in enumerate(lines, 1):
        length += len(line) + 1
        if end == len(lines) or length + len(lines[end]) > room_under(heading):
            rows = f"{grid.rows[start][0]}-{grid.rows[end - 1][0]}"
            shown = _as_rows(grid, start, end) if is_table else None
            yield Section("\n".join(lines[start:end]), heading, {**place, "rows": rows}, shown)
            start, length = end, 0
    if lines:
        rows = f"{grid.rows[0][0]}-{grid.rows[-1][0]}"
        yield Table(grid, caption, {**place, "heading": heading, "rows": rows}, semicolons)


def table_text(table: Sequence[list[str]]) -> str:
    """A table inside a document: as it stands if it fits a passage, or else row by row."""
    text = "\n".join(
        " | ".join(written(tidy(cell)) for cell in cells) for cells in table if any(cells)
    )
    if len(text) <= SIZE * 0.8:
        return text
    return "\n\n".join(line for g in grids(enumerate(table)) for line in [*g.titles, *_lines(g)])


def _has_labelled_rows(grid: Grid) -> bool:
    if grid.is_form or not grid.header:
        return False
    return len(grid.rows) > SIZE or not _may_be_form(grid.header, [row for _, row in grid.rows])


def _as_rows(grid: Grid, start: int, end: int) -> Rows:
    lines = [" | ".join(map(written, cells)).rstrip() for _, cells in grid.rows[start:end]]
    return Rows(" | ".join(grid.header), "\n".join(lines))


def _lines(grid: Grid) -> list[str]:
    """Each row as "column: value; column: value"."""
    rows = [list(map(written, cells)) for _, cells in grid.rows]
    if grid.is_form:
        return [_pairs(filled(cells)) for cells in rows]
    if not grid.header:
        return [" | ".join(filled(cells)) for cells in rows]
    if _may_be_form(grid.header, rows):
        first, *others = (" | ".join(filled(cells)) for cells in rows)
        return [f"{' | '.join(grid.header)}\n{first}", *others]
    unlabelled = [""] * len(grid.header)
    plain = {number for number, kind in grid.others.items() if kind != "empty"}
    lines = [
        _labelled(unlabelled if number in plain else grid.header, cells)
        for (number, _), cells in zip(grid.rows, rows, strict=True)
    ]
    # A column that is yet to be filled in can still be found by its name.
    labelled = [cells for number, cells in grid.rows if number not in plain]
    unused = [label for at, label in enumerate(grid.header) if not any(c[at] for c in labelled)]
    if lines and any(unused):
        lines[-1] += "\n" + " | ".join(filled(unused))
    return lines


def _may_be_form(header: list[str], rows: list[list[str]]) -> bool:
    """Two short columns of words stay as they stand, which is right for a table and a form."""
    if len(header) != 2 or not 0 < sum(len(cell) + 2 for row in rows for cell in row) < SIZE * 0.6:
        return False
    return not names_a_field(header[1]) and not figure_columns(rows)


def _labelled(labels: Iterable[str], cells: Iterable[str]) -> str:
    pairs = zip(labels, cells, strict=True)
    return "; ".join(f"{label}: {cell}" if label else cell for label, cell in pairs if cell)


def _pairs(cells: list[str]) -> str:
    if len(cells) % 2:
        return " | ".join(cells)
    return _labelled((label.rstrip(":： ") for label in cells[::2]), cells[1::2])
