"""A type for each column. Where its cells could be read in two ways, it stays text and says why."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache, partial
from typing import NamedTuple

from toolrail.documents.dates import ORDERS, read_date
from toolrail.documents.numerals import SCALES
from toolrail.documents.tables.cells import Cell, Cells
from toolrail.documents.tables.values import (
    BLANK,
    CURRENCY,
    MISSING,
    number_in_cell,
    plain,
    read_hours,
)

Value = str | float | None

_IDENTIFIER = re.compile(r"0\d+|\+\d{7,}|\d{16,}|\d{17}[Xx]|\d+[A-Za-z]")  # a float has 15 digits
_SECTION = re.compile(r"\d{1,3}(?:\.(?:\d|[1-3]\d))?")
_DOTTED_MONTH = re.compile(r"((?:19|20)\d\d)\.(0?[1-9]|1[0-2])")
_THOUSANDS_OR_DECIMALS = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")
_SCALE_WORDS = "|".join(sorted(SCALES, key=len, reverse=True))
_SCALE = re.compile(
    rf"({_SCALE_WORDS})(?=s?[)）]|s?$|[美港欧日]?元|s? (?:of|[A-Z]{{3}}))", re.IGNORECASE
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}
_DAY_ZERO = date(1899, 12, 30)
_SAMPLE = 500  # different cells that are looked at before all are read
_LISTED = 8  # a column with no more different values than this shows them all


class Column(NamedTuple):
    """Stored as a list, so a new field goes last and has a default."""

    name: str
    kind: str  # "number", "date", "time" or "text"
    unit: str
    typical: str  # its range, or its commonest values
    doubt: str  # why it stays text though it looks like figures, or what it leaves out
    scale: int = 0  # its numbers are in this power of ten, as under the header 金额(万元)
    note: str = ""  # what was done to its cells
    odd_in: str = ""  # the column that holds its cells of another kind, such as TBD
    unit_in: str = ""  # the column that gives each row's currency or unit
    sum_doubt: str = ""  # a total in the file that its rows do not add up to
    total: float = 0


class Reading(NamedTuple):
    kind: str
    read: Callable[[str], Value]  # None for a cell of another kind
    unit: str = ""
    doubt: str = ""
    scale: int = 0


def readings(
    labels: Cells, rows: Sequence[Cells], titles: Sequence[str], semicolons: bool
) -> list[Reading]:
    """How to read each column."""
    different = [dict.fromkeys(row[at] for row in rows) for at in range(len(labels))]
    filled = [[cell for cell in cells if not MISSING.fullmatch(cell)] for cells in different]
    marks = {mark for cells in filled if len(mark := _decimal_marks(cells[:_SAMPLE])) == 1}
    # What 1,234 means, in a column that does not show it, follows from the other columns.
    usual = marks.pop() if len(marks) == 1 else ".," if semicolons else ""
    stated = re.search(r"单位[:：] ?(\S+)|\b(in \w+s)\b", " ".join(titles))
    found = []
    for label, cells in zip(labels, filled, strict=True):
        has_unit = re.search(r"[(（]", label) or _SCALE.search(label)
        scale = _SCALE.search(label if has_unit or not stated else stated[1] or stated[2])
        reading = _coded_dates(label, cells) or _times(cells) or _dates(cells)
        reading = reading or _numbers(cells, usual, scale[1].lower() if scale else "")
        found.append(reading or Reading("text", as_text))
    return found


def as_text(cell: str) -> str | None:
    return None if BLANK.fullmatch(cell) else str(cell.translate(_FULL_WIDTH))


def dotted_month(text: str) -> str | None:
    found = _DOTTED_MONTH.fullmatch(text)
    return f"{found[1]}-{found[2]:0>2}" if found else None


def _decimal_marks(cells: Sequence[str]) -> str:
    """Those with which every cell is a number."""
    return "".join(mark for mark in ".," if all(number_in_cell(cell, mark) for cell in cells))


def _is_number(cell: str) -> bool:
    return bool(number_in_cell(cell) or number_in_cell(cell, ","))


def _numbers(cells: Sequence[str], usual: str, scale_word: str) -> Reading | None:
    sample = cells[:_SAMPLE]
    if not cells or 2 * sum(map(_is_number, sample)) < len(sample):
        return None
    if any(_IDENTIFIER.fullmatch(cell) and not cell.endswith(tuple("mghtlL")) for cell in cells):
        return None
    is_outline = all(map(_SECTION.fullmatch, cells)) and any(c[-2:-1] == "." for c in cells)
    if is_outline and (padded := next((c for c in cells if re.search(r"\.\d0$", c)), None)):
        return _doubtful(f"{literal(padded)} may be a code, and not {padded[:-1]}")
    cells = [cell for cell in cells if _is_number(cell)]
    marked = [cell for cell in cells if "." in cell or "," in cell]
    unclear = {m[1]: m[0] for m in map(_THOUSANDS_OR_DECIMALS.fullmatch, marked) if m}
    if not (marks := _decimal_marks(marked)):
        return _doubtful("its numbers have both a point and a comma as the decimal mark")
    if len(marks) == 2 and unclear:
        # Money seldom has three decimals. A workbook's own numbers leave no doubt.
        is_money = any(re.search(CURRENCY, c) and not isinstance(c, Cell) for c in marked)
        if len(usual) == 2 or len(unclear) == 2 or (not usual and "." in unclear and is_money):
            return _doubtful(f"{literal(min(unclear.values()))} may be thousands or decimals")
        marks = usual or "."
    numbers = {cell: number for cell in cells if (number := number_in_cell(cell, marks[0]))}
    units = {number.unit: cell for cell, number in numbers.items() if number.value or number.unit}
    if any(re.fullmatch(CURRENCY, unit) for unit in units):  # often only the first row has it
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = map(literal, units.values())
        return _doubtful(f"{first} and {second} have different units")
    scale, doubt = SCALES.get(scale_word, 0), ""
    scaled = [cell for cell, number in numbers.items() if number.scale]
    bare = [cell for cell, n in numbers.items() if n.value and not n.scale and not n.unit]
    if scaled and bare and not scale and all(abs(numbers[cell].value) < 1000 for cell in bare):
        doubt = f"{literal(scaled[0])} and {literal(bare[0])} may be meant in one scale"
    unit = " ".join(filter(None, [scale_word, *units]))
    return Reading("number", partial(in_scale, scale=scale, point=marks[0]), unit, doubt, scale)


def in_scale(text: str, scale: int, point: str = ".") -> float | None:
    """In a column of 万元, 50 and 50万 are both 50, and 5000元 is 0.5."""
    if not (number := number_in_cell(text, point)):
        return None
    is_absolute = number.scale or text.endswith("元")
    return float(number.value.scaleb(-scale) if is_absolute else number.value)


def _coded_dates(label: str, cells: Sequence[str]) -> Reading | None:
    """Months written as 2025.10. Dates written as 20240305, or that lost their format and so
    show as days since 1900, which only the column's name can tell."""
    if cells and all(map(_DOTTED_MONTH.fullmatch, cells)) and len(cells) > 1:
        short = next((cell for cell in cells if cell.endswith(".1")), None)
        if short and any(cell[5] == "0" for cell in cells):
            return _doubtful(f"{literal(short)} may be January or October")
        return Reading("date", dotted_month)
    if not cells or not re.search(r"日期|(?<![a-z])date(?![a-z])", label, re.IGNORECASE):
        return None
    return Reading("date", _coded_date) if all(map(_coded_date, cells)) else None


def _coded_date(cell: str) -> str | None:
    if re.fullmatch(r"(19|20)\d{6}", cell):
        return read_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}")
    return str(_DAY_ZERO + timedelta(int(cell))) if re.fullmatch(r"[2-6]\d{4}", cell) else None


def _times(cells: Sequence[str]) -> Reading | None:
    """Durations and times of day stay as they are written. All in one unit, they are numbers."""
    times = [cell for cell in cells[:_SAMPLE] if read_hours(cell) is not None]
    units = {number.unit if (number := number_in_cell(cell)) else None for cell in times}
    if 2 * len(times) <= len(cells[:_SAMPLE]) or (len(units) == 1 and None not in units):
        return None
    return Reading("time", lambda cell: None if read_hours(cell) is None else str(cell))


def _dates(cells: Sequence[str]) -> Reading | None:
    readers = [cache(partial(read_date, order=order)) for order in ORDERS]
    sample = cells[:_SAMPLE]
    if not cells or 2 * sum(any(read(cell) for read in readers) for cell in sample) < len(sample):
        return None
    dates = [cell for cell in cells if any(read(cell) for read in readers)]
    if all(cell[:4].isdigit() for cell in dates):
        return Reading("date", readers[0])
    if not (fitting := [read for read in readers if all(map(read, dates))]):
        return _doubtful("its dates have the day first in some rows and the month in others")
    if unclear := next((c for c in dates if len({read(c) for read in fitting}) > 1), None):
        parts = "day first or month first" if readers[2] not in fitting else "in another order"
        return _doubtful(f"the date {literal(unclear)} may be {parts}")
    return Reading("date", fitting[0])


def _doubtful(why: str) -> Reading:
    return Reading("text", as_text, doubt=f"kept as text, since {why}")


def typical(kind: str, values: Sequence[Value]) -> str:
    if kind == "number":
        numbers = [value for value in values if isinstance(value, float)]
        return f"{plain(min(numbers))} to {plain(max(numbers))}"
    texts = Counter(value for value in values if isinstance(value, str))
    if kind == "date":
        return f"{literal(min(texts))} to {literal(max(texts))}"
    if len(texts) <= _LISTED and (len(texts) <= 2 or len(texts) < texts.total()):
        return ", ".join(literal(text) for text, _ in texts.most_common()) or "empty"
    return ", ".join(literal(text) for text, _ in texts.most_common(2)) + ", …"


def literal(text: str, size: int = 30) -> str:
    """As SQL writes it, ready to be copied into a query."""
    return "'" + text[:size].replace("'", "''") + "…" * (len(text) > size) + "'"
