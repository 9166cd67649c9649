"""What SQL gains here: sums that are exact, and the date functions that models expect."""

import sqlite3
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from toolrail.documents.tables.values import MISSING, certain_date, number_in_cell, read_hours
from toolrail.text.dates import ORDERS, read_date

Cell = str | bytes | float | None

CLOCK = "clock"
_EARLIEST = "0000-01-01 00:00:00"


def add_functions(db: sqlite3.Connection, refused: list[str]) -> None:
    """SQLite hides why a function failed, so text that could not be added is put in `refused`."""
    for name, kind in (("sum", _Sum), ("total", _Sum), ("avg", _Average)):
        db.create_window_function(name, 1, partial(kind, refused))
    parts: dict[str, Callable[[str], int]] = {
        "year": lambda date: int(date[:4]),
        "quarter": lambda date: (int(date[5:7]) + 2) // 3,
        "month": lambda date: int(date[5:7]),
        "day": lambda date: int(date[8:10] or 1),
    }
    for name, part in parts.items():
        db.create_function(name, 1, partial(_date_part, part, refused), deterministic=True)
    db.create_function("number", 1, _number, deterministic=True)
    db.create_function("hours", 1, _hours, deterministic=True)
    db.create_function("as_date", 2, _as_date, deterministic=True)
    db.create_function("date_start", 2, _date_start, deterministic=True)
    db.create_collation(CLOCK, _compare_times)


class _Sum:
    """SQLite's own adds binary fractions, and silently reads '1,200' as 1 and 'n/a' as 0."""

    def __init__(self, refused: list[str]) -> None:
        self._refused = refused
        self._cents = 0  # most amounts are whole cents, which add up faster than decimals
        self._rest = Decimal(0)
        self._unit: str | None = None
        self.count = 0

    def step(self, cell: Cell, sign: int = 1) -> None:
        if isinstance(cell, (float, int)):
            cents = round(cell * 100)
            if cents / 100 == cell:
                self._cents += sign * cents
                self.count += sign
                return
        value = self._exact(cell)
        if value is not None:
            self._rest += sign * value
            self.count += sign

    def inverse(self, cell: Cell) -> None:
        self.step(cell, -1)

    def value(self) -> float | None:
        return float(self.total()) if self.count else None

    def finalize(self) -> float | None:
        return self.value()

    def total(self) -> Decimal:
        return Decimal(self._cents) / 100 + self._rest

    def _exact(self, cell: Cell) -> Decimal | int | None:
        if isinstance(cell, float):
            return Decimal(f"{cell:.15g}")
        if isinstance(cell, int) or cell is None:
            return cell
        text = str(cell)
        if MISSING.fullmatch(text):
            return None
        # Text is added only where it has one reading, and one unit.
        number, other = number_in_cell(text), number_in_cell(text, ",")
        if number and other in (None, number) and self._unit in (None, number.unit):
            self._unit = number.unit
            return number.value
        self._refused.append(text)
        raise ValueError(text)


class _Average(_Sum):
    def value(self) -> float | None:
        return float(self.total() / self.count) if self.count else None


def _date_part(part: Callable[[str], int], refused: list[str], cell: Cell) -> int | None:
    if cell is None:
        return None
    date = certain_date(str(cell))
    if not date:
        refused.append(str(cell))
        raise ValueError(cell)
    return part(date)


def _number(cell: Cell) -> float | None:
    number = number_in_cell(str(cell)) or number_in_cell(str(cell), ",")
    return float(number.value) if number else None


def _hours(cell: Cell) -> float | None:
    hours = read_hours(str(cell))
    return _number(cell) if hours is None else float(hours)


def _compare_times(first: str, second: str) -> int:
    """Order by length of time, with what is no time last."""
    a, b = _time_order(first), _time_order(second)
    if a == b:
        return 0
    return 1 if a > b else -1


def _time_order(text: str) -> tuple[bool, float]:
    hours = _hours(text)
    return hours is None, hours or 0


def _as_date(cell: Cell, order: str) -> str | None:
    return read_date(str(cell), order) if order in ORDERS else None


def _date_start(cell: Cell, length: int) -> str | None:
    """A date cut to its year, month or day, or a month filled up to its first day."""
    if cell is None:
        return None
    date = str(cell)
    filled = date + _EARLIEST[len(date) :]
    return filled[:length]
