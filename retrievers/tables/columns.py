"""A type for each column. Where its cells could be read in two ways, it stays text and says why."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from toolrail.retrievers.tables.values import (
    BLANK,
    CURRENCY,
    MISSING,
    Number,
    plain,
    read_date,
    read_number,
)

Value = str | float | None

NOT_A_NUMBER = "is not a number like the others"
_IDENTIFIER = re.compile(r"0\d+|\+\d{7,}|\d{16,}|\d{17}[Xx]")  # a float holds 15 digits
_THOUSANDS_OR_DECIMALS = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}
_DAY_ZERO = date(1899, 12, 30)
_SAMPLE = 500  # different cells that are looked at before all are read
_LISTED = 8  # a column with no more different values than this shows them all


class Column(NamedTuple):
    name: str
    kind: str  # "number", "date" or "text"
    unit: str
    typical: str  # its range, or its commonest values
    doubt: str  # why it stays text though it looks like figures, or what it leaves out


class _Reading(NamedTuple):
    kind: str
    values: Mapping[str, Value]
    unit: str = ""
    doubt: str = ""


def typed(
    names: Sequence[str], rows: Sequence[Sequence[str]], semicolons: bool
) -> tuple[list[Column], list[list[Value]]]:
    """The columns, and the values of each."""
    counts = [Counter(row[at] for row in rows) for at in range(len(names))]
    filled = [[cell for cell in count if not MISSING.fullmatch(cell)] for count in counts]
    marks = {mark for cells in filled if len(mark := _decimal_marks(cells[:_SAMPLE])) == 1}
    # What 1,234 means, in a column that does not show it, follows from the other columns.
    usual = "".join(marks) or (".," if semicolons else ".")
    if len(marks) > 1 and not semicolons:
        usual = "."
    columns, values = [], []
    for at, name in enumerate(names):
        cells = filled[at]
        reading = _serials(name, cells) or _numbers(cells, usual) or _dates(cells)
        reading = reading or _Reading("text", {})
        if reading.kind == "text":
            text = {c: c.translate(_FULL_WIDTH) for c in counts[at] if not BLANK.fullmatch(c)}
            reading = reading._replace(values=text)
        elif error := next((cell for cell in counts[at] if cell.startswith("#")), None):
            reading = reading._replace(doubt=f"errors such as {literal(error)} count as empty")
        values.append([reading.values.get(row[at]) for row in rows])
        typical = _typical(reading.kind, values[-1])
        columns.append(Column(name, reading.kind, reading.unit, typical, reading.doubt))
    return columns, values


def _decimal_marks(cells: Sequence[str]) -> str:
    """Those with which every cell is a number."""
    return "".join(mark for mark in ".," if all(read_number(cell, mark) for cell in cells))


def _numbers(cells: Sequence[str], usual: str) -> _Reading | None:
    if not cells or any(map(_IDENTIFIER.fullmatch, cells)):
        return None
    sample = cells[:_SAMPLE]
    if 2 * sum(bool(read_number(cell) or read_number(cell, ",")) for cell in sample) < len(sample):
        return None
    marked = [cell for cell in cells if "." in cell or "," in cell]
    unclear = {m[1]: m[0] for m in map(_THOUSANDS_OR_DECIMALS.fullmatch, marked) if m}
    marks = _decimal_marks(marked)
    if len(marks) == 2 and unclear:
        if len(usual) == 2 or len(unclear) == 2:
            return _doubtful(f"{literal(min(unclear.values()))} may be thousands or decimals")
        marks = usual
    numbers: dict[str, Number] = {}
    for cell in cells:
        if not (number := read_number(cell, marks[:1] or usual[0])):
            return _doubtful(f"{literal(cell)} {NOT_A_NUMBER}")
        numbers[cell] = number
    units = {number.unit: cell for cell, number in numbers.items() if number.value or number.unit}
    if any(re.fullmatch(CURRENCY, unit) for unit in units):  # often only the first row has it
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = map(literal, units.values())
        return _doubtful(f"{first} and {second} have different units")
    return _Reading("number", {c: float(n.value) for c, n in numbers.items()}, "".join(units))


def _serials(name: str, cells: Sequence[str]) -> _Reading | None:
    """Dates written as 20240305, or that lost their format and so show as days since 1900.
    Only the name can tell."""
    if not cells or not re.search(r"日期|(?:^|_)date(?:$|_)", name, re.IGNORECASE):
        return None
    if all(re.fullmatch(r"(19|20)\d{6}", cell) for cell in cells):
        dates = {cell: read_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}") for cell in cells}
        return _Reading("date", dates) if all(dates.values()) else None
    if not all(re.fullmatch(r"[2-6]\d{4}", cell) for cell in cells):
        return None
    return _Reading("date", {cell: str(_DAY_ZERO + timedelta(int(cell))) for cell in cells})


def _dates(cells: Sequence[str]) -> _Reading | None:
    sample = cells[:_SAMPLE]
    if 2 * sum(bool(read_date(cell) or read_date(cell, False)) for cell in sample) <= len(sample):
        return None
    day_first = {cell: read_date(cell) for cell in cells}
    month_first = {cell: read_date(cell, False) for cell in cells}
    whole = [dates for dates in (day_first, month_first) if all(dates.values())]
    if not whole:
        odd = next(cell for cell in cells if not day_first[cell] or not month_first[cell])
        odd = next((cell for cell in cells if not day_first[cell] and not month_first[cell]), odd)
        return _doubtful(f"{literal(odd)} is not a date like the others")
    if unclear := next((cell for cell in cells if whole[0][cell] != whole[-1][cell]), None):
        return _doubtful(f"{literal(unclear)} may be day first or month first")
    return _Reading("date", whole[0])


def _doubtful(why: str) -> _Reading:
    return _Reading("text", {}, doubt=f"kept as text, since {why}")


def _typical(kind: str, values: Sequence[Value]) -> str:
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
