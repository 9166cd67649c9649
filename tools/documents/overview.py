"""Sheets that are too large to read whole, cut down to the rows that show how they are laid out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from langchain_core.documents import Document

from toolrail.documents.sheet_rows import SheetRow, blank_lines, grid_line
from toolrail.retrievers.index.stretches import Stretch

_ROWS_AT_EACH_END = 2  # of a run of like rows
_FEWEST_LEFT_OUT = 4
_FIRST_COLUMNS, _LAST_COLUMNS = 20, 4
_RARE = 50  # a row is unlike the others if fewer than one in so many have its pattern
_DIGITS = re.compile(r"\d+")


class _Placed(NamedTuple):
    row: SheetRow
    stretch: int  # its position in the file
    is_plain: bool


def overview(stretches: Sequence[Stretch]) -> list[Stretch]:
    """The same stretches, with long runs of like rows and the middle of wide rows left out.

    A line says what is left out and where to read it. A stretch with nothing left is empty.
    """
    shown = list(stretches)
    for table in _tables(stretches):
        for at, lines in _lines_by_stretch(stretches, table).items():
            document, grid = stretches[at].document, stretches[at].grid
            shown[at] = stretches[at]._replace(
                document=Document("\n".join(lines), id=document.id, metadata=document.metadata),
                header=grid_line("row", _capped(grid.columns, names_gap=True)) if grid else "",
            )
    return shown


def begins_table(stretches: Sequence[Stretch], at: int) -> bool:
    """Whether a stretch has a sheet's rows that do not go on from those of the one before."""
    grid = stretches[at].grid
    if not grid:
        return False
    above = stretches[at - 1] if at else None
    if not above or not above.grid:
        return True
    own = stretches[at].document.metadata
    has_moved = any(
        above.document.metadata.get(key) != own.get(key) for key in ("sheet", "heading")
    )
    return has_moved or above.grid.columns != grid.columns or grid.before < above.grid.before


def _tables(stretches: Sequence[Stretch]) -> list[list[int]]:
    """The positions of each table's stretches."""
    tables: list[list[int]] = []
    for at, stretch in enumerate(stretches):
        if begins_table(stretches, at):
            tables.append([at])
        elif stretch.grid:
            tables[-1].append(at)
    return tables


def _lines_by_stretch(stretches: Sequence[Stretch], table: list[int]) -> dict[int, list[str]]:
    lines: dict[int, list[str]] = {at: [] for at in table}
    first = stretches[table[0]].grid
    before = first.before if first else 0
    width = len(first.columns) if first else 0
    for run in _runs(_placed_rows(stretches, table)):
        lines[run[0].stretch] += blank_lines(before, run[0].row.number)
        before = run[-1].row.number
        left_out = run[_ROWS_AT_EACH_END:-_ROWS_AT_EACH_END]
        if len(left_out) < _FEWEST_LEFT_OUT:
            left_out = []
        for one in run[:_ROWS_AT_EACH_END] if left_out else run:
            lines[one.stretch].append(_line(one.row, width))
        if left_out:
            start, end = left_out[0], left_out[-1]
            lines[run[_ROWS_AT_EACH_END - 1].stretch].append(
                f"{start.row.number}-{end.row.number} (not shown: {len(left_out)} more rows like"
                f' these, from start="#{start.stretch + 1}")'
            )
            for one in run[-_ROWS_AT_EACH_END:]:
                lines[one.stretch].append(_line(one.row, width))
    return lines


def _placed_rows(stretches: Sequence[Stretch], table: list[int]) -> list[_Placed]:
    """A table's rows. Those of its first stretch, and any that stand out, are not plain."""
    rows = []
    for at in table:
        grid = stretches[at].grid
        for row in grid.rows if grid else ():
            is_known = at == table[0] or (grid is not None and row.number in grid.unusual)
            rows.append(_Placed(row, at, not is_known))
    patterns = [_pattern(one.row) for one in rows]
    counts = Counter(patterns)
    fewest = max(3, min(len(rows) // _RARE, 20))
    for at, pattern in enumerate(patterns):
        if counts[pattern] < fewest:
            rows[at] = rows[at]._replace(is_plain=False)
    return rows


def _pattern(row: SheetRow) -> tuple[object, ...]:
    """Which of its cells are empty, which end in a digit, and its formulas without their rows."""
    kinds = [cell[-1].isdigit() if cell else None for cell in row.cells[:_FIRST_COLUMNS]]
    return (*kinds, *(_DIGITS.sub("", text) for _, text in row.asides))


def _runs(rows: list[_Placed]) -> Iterator[list[_Placed]]:
    """Plain rows that follow one another with no blank row between. Any other stands alone."""
    run: list[_Placed] = []
    for one in rows:
        follows = bool(run) and run[-1].row.number + 1 == one.row.number
        if run and not (follows and run[-1].is_plain and one.is_plain):
            yield run
            run = []
        run.append(one)
    if run:
        yield run


def _line(row: SheetRow, width: int) -> str:
    cells = row.shown_cells()
    if len(cells) > _FIRST_COLUMNS and width > _FIRST_COLUMNS + 2 * _LAST_COLUMNS:
        cells = _capped(cells + [""] * (width - len(cells)))
    return grid_line(row.number, cells).rstrip(" |")


def _capped(cells: Sequence[str], names_gap: bool = False) -> list[str]:
    """The first and last cells of a wide row. Totals often stand in the last."""
    if len(cells) <= _FIRST_COLUMNS + 2 * _LAST_COLUMNS:
        return list(cells)
    gap = "…"
    if names_gap:
        first, last = cells[_FIRST_COLUMNS], cells[-_LAST_COLUMNS - 1]
        gap = f'({first} to {last} are not shown, except with a start such as "row 1")'
    return [*cells[:_FIRST_COLUMNS], gap, *cells[-_LAST_COLUMNS:]]
