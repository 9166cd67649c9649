"""A sheet of any workbook, with each value about as the sheet shows it."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.outline import struck
from toolrail.documents.sheet_rows import SheetRow, SheetRows, column_letter
from toolrail.documents.tables.cells import Cell, Formula, Merged, Row, tidy, written
from toolrail.documents.tables.layout import MAX_CELLS
from toolrail.documents.tables.values import CURRENCY

# As in 0.00"万元". A format that ends in a comma or has a ! also scales the number.
_UNIT = re.compile(
    r'(?:General|[#,0]*0(?:\.[0#]+)?)(?:_.)?((?:\\? )?" ?[^\W\d]{1,6}")(?:_.)?(?:;|$)'
)


class Style(NamedTuple):
    number_format: str = ""
    is_bold: bool = False
    is_struck: bool = False
    is_date: bool = False


@dataclass
class Sheet:
    """Rows count from 1, and columns from 0. `merged` has left, top, right and bottom."""

    name: str
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    notes: dict[tuple[int, int], str] = field(default_factory=dict)
    formulas: dict[tuple[int, int], str] = field(default_factory=dict)  # each starts with =
    has_no_results: bool = False  # some formulas were never calculated
    _cells: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    _bold: set[int] = field(default_factory=set)

    def put(self, row: int, column: int, value: object, style: Style, formula: Formula) -> None:
        """Fill one cell. `formula` is what it works out from the other rows of its column."""
        text = _shown(value, style.number_format)
        if not text:
            return
        if style.is_struck and "~~" not in text:
            text = struck(" ".join(text.split()))
        # As a Cell, a price with three decimals is not taken for thousands.
        if formula or (isinstance(value, float) and re.search(r"\.\d{3}(?!\d)", text)):
            text = Cell(text)
            text.formula = formula
        if style.is_bold:
            self._bold.add(row)
        self._cells[row][column] = text

    def drop_hidden_columns(self) -> list[int]:
        """Leave out what stands in hidden columns. Returns those that held something."""
        if not self.hidden_columns:
            return []
        for at, (left, top, right, bottom) in enumerate(self.merged):
            shown = next((c for c in range(left, right + 1) if c not in self.hidden_columns), left)
            if shown != left and left in self._cells.get(top, {}):  # its text still shows
                self._cells[top][shown] = self._cells[top].pop(left)
                self.merged[at] = (shown, top, right, bottom)
        dropped = set()
        for number, cells in list(self._cells.items()):
            for column in self.hidden_columns.intersection(cells):
                dropped.add(column)
                del cells[column]
            if not cells:
                del self._cells[number]
        self.notes = self._in_shown_columns(self.notes)
        self.formulas = self._in_shown_columns(self.formulas)
        return sorted(dropped)

    def as_saved(self) -> SheetRows:
        """Its rows with their formulas, merges and notes. Ask before `rows`, which empties it."""
        positions = self._positions()
        asides = self._asides()
        rows = []
        size = 0
        for number in sorted(self._cells.keys() | asides.keys()):
            own = {column: "" for column, _ in asides.get(number, [])} | self._cells.get(number, {})
            cells = _in_a_row(own, positions)
            size = _within_limit(size + len(cells) + 1)
            beside = [(positions[column], text) for column, text in asides.get(number, [])]
            rows.append(SheetRow(number, cells, beside))
        return SheetRows(list(map(column_letter, positions)), rows)

    def rows(self) -> Iterator[Row]:
        """Its rows as tables are found in them, with a merged cell repeated in each of its rows."""
        self._add_marks()
        self._repeat_merged()
        positions = self._positions()
        size = 0
        for number in sorted(self._cells):
            cells = _in_a_row(self._cells.pop(number), positions)
            size = _within_limit(size + len(cells) + 1)
            yield number, cells

    def _positions(self) -> dict[int, int]:
        """Where each column goes in a row.

        A run of empty columns shrinks to one, so a stray cell far to the right costs nothing.
        """
        used = {column for _, column in self.formulas}
        for cells in self._cells.values():
            used.update(cells)
        kept = sorted({*used, *map(self._next_shown, used)})
        return {column: at for at, column in enumerate(kept)}

    def _asides(self) -> dict[int, list[tuple[int, str]]]:
        """By row, what the sheet says of a cell beside its value, with the cell's column."""
        asides = defaultdict(list)
        for (number, column), formula in self.formulas.items():
            asides[number].append((column, formula))
        for left, top, right, bottom in self.merged:
            if left in self._cells.get(top, {}):
                area = f"{column_letter(left)}{top}:{column_letter(right)}{bottom}"
                asides[top].append((left, f"merged {area}"))
        for (number, column), note in self.notes.items():
            if column in self._cells.get(number, {}) and note.strip():
                asides[number].append((column, f"note: {note}"))
        for number in self.hidden & self._cells.keys():
            asides[number].append((min(self._cells[number]), "hidden row"))
        return asides

    def _in_shown_columns(self, texts: dict[tuple[int, int], str]) -> dict[tuple[int, int], str]:
        return {place: text for place, text in texts.items() if place[1] not in self.hidden_columns}

    def _next_shown(self, column: int) -> int:
        column += 1
        while column in self.hidden_columns:
            column += 1
        return column

    def _add_marks(self) -> None:
        across = {top for left, top, right, _ in self.merged if right > left}
        for number in (self._bold | across) & self._cells.keys():
            if len(self._cells[number]) == 1:
                self._cell(number, min(self._cells[number])).is_prominent = True
        for number in self.hidden & self._cells.keys():
            for column in self._cells[number]:
                self._cell(number, column).is_hidden = True
        for (number, column), note in self.notes.items():
            if column in self._cells.get(number, ()) and note.strip():
                cell = self._cell(number, column)
                cell.written = f"{written(tidy(cell))} (note: {' '.join(note.split())})"

    def _cell(self, number: int, column: int) -> Cell:
        text = self._cells[number][column]
        cell = self._cells[number][column] = text if isinstance(text, Cell) else Cell(text)
        return cell

    def _repeat_merged(self) -> None:
        last = max(self._cells, default=0)
        for left, top, _, bottom in self.merged:
            text = self._cells.get(top, {}).get(left)
            if text:
                for number in range(top + 1, min(bottom, last) + 1):
                    if number in self._cells:
                        self._cells[number][left] = Merged(text)


def _in_a_row(cells: dict[int, str], positions: dict[int, int]) -> list[str]:
    row = [""] * (positions[max(cells)] + 1)
    for column, text in cells.items():
        row[positions[column]] = text
    return row


def _within_limit(size: int) -> int:
    if size > MAX_CELLS:
        raise Unreadable(f"too large: a sheet has over {MAX_CELLS:,} cells; split it")
    return size


def _shown(value: object, number_format: str) -> str:
    """15%, not 0.15, and a date with no midnight."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        sign = "-" if value.days < 0 else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if not isinstance(value, int | float) or isinstance(value, bool):
        return "" if value is None else str(value)
    before, after = _affixes(number_format)
    if after == "%":
        return f"{value * 100:.12g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    if number_format == "0.00" and re.fullmatch(r"\d+\.\d", digits):
        return f"{digits}0"  # which is how people make a sheet show 2025.10
    if set(number_format) == {"0"}:
        return digits.zfill(len(number_format))
    sign = "-" if value < 0 else ""
    return f"{sign}{before}{digits.lstrip('-')}{after}"


@lru_cache(maxsize=1024)
def _affixes(number_format: str) -> tuple[str, str]:
    """The currency before a number, and the unit after it."""
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return "", "%"
    currency = _currency(number_format.partition(";")[0])
    unit = _UNIT.search(number_format) if currency else _UNIT.match(number_format)
    if unit:
        after = unit[1].replace('"', "").replace("\\", "")
        return "" if currency in after else currency, after
    if not currency or re.fullmatch(CURRENCY, currency):
        return currency, ""
    return "", f" {currency.strip('.')}"  # one that is not known, such as kr., reads as a unit


def _currency(number_format: str) -> str:
    """The currency in the format of positive numbers, or nothing."""
    named = re.search(r"\[\$([^\]-]+)", number_format)  # as in [$€-407]
    if named:
        return named[1].strip().replace("￥", "¥")
    signs = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", number_format).replace("￥", "¥")
    found = re.search(CURRENCY, signs)
    return found[0] if found else ""
