"""Spreadsheets."""

import datetime
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from toolrail.retrievers.decoding import Unreadable
from toolrail.retrievers.readers.office import _check_archive
from toolrail.retrievers.readers.tables import Row, sheet_sections
from toolrail.retrievers.splitting import Section

_MAX_CELLS = 20_000_000
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def xlsx_sections(data: bytes, name: str) -> Iterator[Section]:
    import openpyxl

    _check_archive(data)
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            unnamed = re.fullmatch(r"(Sheet|工作表) ?\d*", sheet.title)
            heading = name if unnamed else f"{name} > {sheet.title}"
            yield from sheet_sections(_rows(sheet), heading, sheet=sheet.title)


def _rows(sheet: Any) -> Iterator[Row]:
    """A cell that is merged down a column is repeated in each of its rows."""
    merged_from = _merged_down(sheet)
    carried: dict[int, tuple[str, int]] = {}  # column: its text, and the last row that has it
    seen = 0
    sheet.reset_dimensions()  # some programs record the wrong size
    for number, row in enumerate(sheet.iter_rows(), 1):
        if (seen := seen + len(row) + 1) > _MAX_CELLS:
            raise Unreadable(f"too large: sheet {sheet.title} has over {_MAX_CELLS:,} cells")
        cells = [_shown(cell) for cell in row]
        if any(cells):
            for column, last in merged_from.get(number, ()):
                carried[column] = ("".join(cells[column : column + 1]), last)
            for column, (text, last) in carried.items():
                if text and number <= last:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            yield number, cells


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """For each row that starts a merged range: its column, from 0, and its last row."""
    from openpyxl.utils import range_boundaries

    merged = defaultdict(list)
    with sheet._get_source() as source:  # openpyxl's streaming mode does not report merges
        for reference in _MERGED_RANGE.findall(source.read()):
            column, first, _, last = range_boundaries(reference.decode())
            merged[first].append((column - 1, last))
    return merged


def _shown(cell: Any) -> str:
    """The value about as the sheet shows it: 15%, not 0.15, and a date with no midnight."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return f"{value * 100:.12g}%"
        digits = str(value) if isinstance(value, int) else f"{value:.15g}"
        return digits.zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)
