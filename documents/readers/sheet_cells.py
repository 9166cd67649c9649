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
from toolrail.documents.tables.cells import Cell, Formula, Merged, Row, tidy, written
from toolrail.documents.tables.layout import MAX_CELLS
from toolrail.documents.tables.values import CURRENCY

# As in 0.00"万元". A format that ends in a comma or has a ! also scales the number.
_UNIT = re.compile(
    r'(?:General|[#,0]*0(?:\.[0#]+)?)(?:_.)?((?:\\? )?" ?[^\W\d]{1,6}")(?:_.)?(?:;|$)'
)
_CELL = r"([A-Z]{1,3})(\d+)"
_REFERENCES = rf"{_CELL}(?::{_CELL})?(?:[,+]{_CELL}(?::{_CELL})?)*"
_AGGREGATE = re.compile(
    rf"(?:(?:ROUND|IFERROR)\()*(?:(?P<name>SUM|AVERAGE|M(?:AX|IN|EDIAN)|COUNTA?|STDEV\S{{0,2}})\(|"
    rf"SUBTOTAL\((?P<code>\d+),)?(?P<cells>{_REFERENCES}|\w*\[[^@#\[\]]+\])(?:\)|,[\d\"-]*\))*"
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
    has_no_results: bool = False  # some formulas were never calculated
    _cells: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    _bold: set[int] = field(default_factory=set)

    def put(self, row: int, column: int, value: object, style: Style, formula: Formula) -> None:
        if not (text := _shown(value, style.number_format)):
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
        self.notes = {
            at: note for at, note in self.notes.items() if at[1] not in self.hidden_columns
        }
        return sorted(dropped)

    def rows(self) -> Iterator[Row]:
        """A run of empty columns shrinks to one, so a stray cell far to the right costs nothing."""
        self._add_marks()
        self._repeat_merged()
        used = sorted({column for cells in self._cells.values() for column in cells})
        kept = sorted({*used, *map(self._next_shown, used)})
        positions = {column: at for at, column in enumerate(kept)}
        size = 0
        for number in sorted(self._cells):
            own = self._cells.pop(number)
            cells = [""] * (positions[max(own)] + 1)
            if (size := size + len(cells) + 1) > MAX_CELLS:
                raise Unreadable(f"too large: a sheet has over {MAX_CELLS:,} cells; split it")
            for column, text in own.items():
                cells[positions[column]] = text
            yield number, cells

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
            if text := self._cells.get(top, {}).get(left):
                for number in range(top + 1, min(bottom, last) + 1):
                    if number in self._cells:
                        self._cells[number][left] = Merged(text)


def formula_kind(formula: str, row: int, column: int) -> Formula:
    """What a formula does, if it is no more than an aggregate of other rows of its own column."""
    from openpyxl.utils import get_column_letter

    if len(formula) > 2000:
        return ""
    if not (found := _AGGREGATE.fullmatch(re.sub(r"^[=+]+|[$ ]", "", formula.upper()))):
        return ""
    is_sum = found["name"] in (None, "SUM") and found["code"] in (None, "9", "109")
    if "[" in found["cells"]:  # the totals row of what Excel calls a table
        return "" if not found["code"] else "sum above" if is_sum else "statistic"
    cells = re.findall(_CELL, found["cells"])
    rows = [int(number) for _, number in cells]
    if len(cells) < 2 or row in rows or {c for c, _ in cells} != {get_column_letter(column + 1)}:
        return ""
    return "statistic" if not is_sum else "sum above" if min(rows) < row else "sum below"


def _shown(value: object, number_format: str) -> str:
    """15%, not 0.15, and a date with no midnight."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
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
    return f"{'-' * (value < 0)}{before}{digits.lstrip('-')}{after}"


@lru_cache(maxsize=1024)
def _affixes(number_format: str) -> tuple[str, str]:
    """The currency before a number, and the unit after it."""
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return "", "%"
    positive = number_format.partition(";")[0]
    named = re.search(r"\[\$([^\]-]+)", positive)  # as in [$€-407]
    signs = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", positive).replace("￥", "¥")
    found = re.search(CURRENCY, signs)
    currency = named[1].strip().replace("￥", "¥") if named else found[0] if found else ""
    if unit := _UNIT.search(number_format) if currency else _UNIT.match(number_format):
        after = unit[1].replace('"', "").replace("\\", "")
        return "" if currency in after else currency, after
    return (
        (currency, "")
        if re.fullmatch(f"{CURRENCY}|", currency)
        else ("", f" {currency.strip('.')}")
    )
