"""A type for each column. Where its cells could be read in two ways, it stays text and says why."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache, partial
from itertools import filterfalse
from operator import itemgetter
from typing import NamedTuple

from toolrail.documents.tables.cells import Cell, Cells
from toolrail.documents.tables.doubts import StoredDoubt
from toolrail.documents.tables.values import (
    BLANK,
    CURRENCY,
    MISSING,
    PLAIN_NUMBER,
    number_in_cell,
    plain,
    read_hours,
)
from toolrail.text import HALF_WIDTH
from toolrail.text.dates import ORDERS, read_date
from toolrail.text.numerals import SCALES

Value = str | float | None

_IDENTIFIER = re.compile(r"0\d+|\+\d{7,}|\d{16,}|\d{17}[Xx]|\d+[A-Za-z]")  # a float has 15 digits
_SECTION = re.compile(r"\d{1,3}(?:\.(?:\d|[1-3]\d))?")
_DOTTED_MONTH = re.compile(r"((?:19|20)\d\d)\.(0?[1-9]|1[0-2])")
_THOUSANDS_OR_DECIMALS = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")
_SCALE_WORDS = "|".join(sorted(SCALES, key=len, reverse=True))
_SCALE = re.compile(
    rf"({_SCALE_WORDS})(?=s?[)）]|s?$|[美港欧日]?元|s? (?:of|[A-Z]{{3}}))", re.IGNORECASE
)
_STATED_UNIT = re.compile(r"单位[:：] ?(\S+)|\b(in \w+s)\b")
_DATE_LABEL = re.compile(r"日期|(?<![a-z])date(?![a-z])", re.IGNORECASE)
_NO_DATE = re.compile(r"[A-Za-z ]*|[-($]*(?:\d{1,4}|\d{1,3}(?:,\d{3})+(?:\.\d+)?)\)?")  # saves time
_UNIT_LETTERS = tuple("mghtlL")  # 5m is a length, where 5A is a code
_LETTERS_AND_DIGITS = {code: plain for code, plain in HALF_WIDTH.items() if plain.isalnum()}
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
    sum_doubt: StoredDoubt = ""  # a total in the file that its rows do not add up to
    total: float = 0
    doubt_in_chinese: str = ""  # empty where the doubt is only about cells of another kind


class Reading(NamedTuple):
    kind: str
    read: Callable[[str], Value]  # None for a cell of another kind
    unit: str = ""
    doubt: str = ""
    scale: int = 0
    doubt_in_chinese: str = ""


def readings(
    labels: Cells, rows: Sequence[Cells], titles: Sequence[str], semicolons: bool
) -> list[Reading]:
    """How to read each column."""
    columns = []
    for at in range(len(labels)):
        different = dict.fromkeys(map(itemgetter(at), rows))
        columns.append(list(filterfalse(MISSING.fullmatch, different)))
    usual_marks = _usual_marks(columns, semicolons)
    found = []
    for label, cells in zip(labels, columns, strict=True):
        reading = (
            _coded_dates(label, cells)
            or _times(cells)
            or _dates(cells)
            or _numbers(cells, usual_marks, _scale_word(label, titles))
        )
        found.append(reading or Reading("text", as_text))
    return found


def _usual_marks(columns: list[Cells], semicolons: bool) -> str:
    """The decimal mark that the table's columns agree on, which tells what 1,234 means.

    Failing that, it is both marks for a file with semicolons, and else none.
    """
    shown = set()
    for cells in columns:
        marks = _decimal_marks(cells[:_SAMPLE])
        if len(marks) == 1:
            shown.add(marks)
    if len(shown) == 1:
        return shown.pop()
    return ".," if semicolons else ""


def _scale_word(label: str, titles: Sequence[str]) -> str:
    """Such as 万 or "million": from the column's label, or from a title if that has no unit."""
    stated = _STATED_UNIT.search(" ".join(titles))
    has_own_unit = "(" in label or "（" in label or _SCALE.search(label)
    unit = label if has_own_unit or not stated else stated[1] or stated[2]
    scale = _SCALE.search(unit)
    return scale[1].lower() if scale else ""


def as_text(cell: str) -> str | None:
    return (
        None
        if BLANK.fullmatch(cell)
        else str(cell if cell.isascii() else cell.translate(_LETTERS_AND_DIGITS))
    )


def dotted_month(text: str) -> str | None:
    found = _DOTTED_MONTH.fullmatch(text)
    return f"{found[1]}-{found[2]:0>2}" if found else None


def _decimal_marks(cells: Sequence[str]) -> str:
    """Those with which every cell is a number."""
    has_points = all(PLAIN_NUMBER.fullmatch(cell) or number_in_cell(cell) for cell in cells)
    has_commas = all(number_in_cell(cell, ",") for cell in cells)
    return ("." if has_points else "") + ("," if has_commas else "")


def _is_number(cell: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(cell) or number_in_cell(cell) or number_in_cell(cell, ","))


def _numbers(cells: Sequence[str], usual_marks: str, scale_word: str) -> Reading | None:
    """The reading of a column that holds mostly numbers, and no identifiers such as 007."""
    sample = cells[:_SAMPLE]
    if not cells or 2 * sum(map(_is_number, sample)) < len(sample):
        return None
    if any(not code.endswith(_UNIT_LETTERS) for code in filter(_IDENTIFIER.fullmatch, cells)):
        return None
    code = _section_code(cells)
    if code:
        return _doubtful(
            f"{literal(code)} may be a code, and not {code[:-1]}",
            f"{literal(code)} 可能是编号，而不是 {code[:-1]}",
        )
    cells = [cell for cell in cells if _is_number(cell)]
    with_marks = [cell for cell in cells if "." in cell or "," in cell]
    marks = _decimal_marks(with_marks)
    if not marks:
        return _doubtful(
            "its numbers have both a point and a comma as the decimal mark",
            "其中的小数点有的写作点，有的写作逗号",
        )
    unclear = _thousands_or_decimals(with_marks) if len(marks) == 2 else {}
    if unclear:
        if _stays_unclear(unclear, with_marks, usual_marks):
            example = literal(min(unclear.values()))
            return _doubtful(
                f"{example} may be thousands or decimals",
                f"{example} 中可能是千分位，也可能是小数点",
            )
        marks = usual_marks or "."
    return _amounts(cells, marks[0], scale_word)


def _section_code(cells: Sequence[str]) -> str | None:
    """A cell such as 1.10 in a column such as 1.8, 1.9: as a number it would be 1.1."""
    is_outline = all(map(_SECTION.fullmatch, cells)) and any(c[-2:-1] == "." for c in cells)
    if not is_outline:
        return None
    return next((cell for cell in cells if cell[-3:-2] == "." and cell.endswith("0")), None)


def _thousands_or_decimals(cells: Sequence[str]) -> dict[str, str]:
    """For each mark, a cell such as 1,234 in which it could be either."""
    examples = {}
    for cell in cells:
        found = _THOUSANDS_OR_DECIMALS.fullmatch(cell)
        if found:
            examples[found[1]] = found[0]
    return examples


def _stays_unclear(unclear: dict[str, str], cells: Sequence[str], usual_marks: str) -> bool:
    """Whether neither the other columns nor custom settle what 1,234 means."""
    if len(usual_marks) == 2 or len(unclear) == 2:
        return True
    # Money seldom has three decimals. A workbook's own numbers leave no doubt.
    is_money = any(re.search(CURRENCY, cell) and not isinstance(cell, Cell) for cell in cells)
    return not usual_marks and "." in unclear and is_money


def _amounts(cells: Sequence[str], point: str, scale_word: str) -> Reading:
    """The reading of numbers whose decimal mark is known. They must share one unit."""
    units: dict[str, str] = {}  # each with a cell that has it
    scaled, bare = [], {}
    for cell in cells:
        number = number_in_cell(cell, point)
        if not number:
            continue
        if number.value or number.unit:
            units[number.unit] = cell
        if number.scale:
            scaled.append(cell)
        elif number.value and not number.unit:
            bare[cell] = number.value
    if any(re.fullmatch(CURRENCY, unit) for unit in units):  # often only the first row has it
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = map(literal, units.values())
        return _doubtful(
            f"{first} and {second} have different units", f"{first} 和 {second} 单位不同"
        )
    scale = SCALES.get(scale_word, 0)
    unit = " ".join(filter(None, [scale_word, *units]))
    reading = Reading("number", partial(in_scale, scale=scale, point=point), unit, scale=scale)
    if scaled and bare and not scale and all(abs(value) < 1000 for value in bare.values()):
        first, second = literal(scaled[0]), literal(next(iter(bare)))
        return reading._replace(
            doubt=f"{first} and {second} may be meant in one scale",
            doubt_in_chinese=f"{first} 和 {second} 可能本是同一数量级",
        )
    return reading


def in_scale(text: str, scale: int, point: str = ".") -> float | None:
    """In a column of 万元, 50 and 50万 are both 50, and 5000元 is 0.5."""
    if point == "." and PLAIN_NUMBER.fullmatch(text):
        return float(text)
    number = number_in_cell(text, point)
    if not number:
        return None
    is_absolute = number.scale or text.endswith("元")
    return float(number.value.scaleb(-scale) if is_absolute else number.value)


def _coded_dates(label: str, cells: Sequence[str]) -> Reading | None:
    """Months written as 2025.10. Dates written as 20240305, or that lost their format and so
    show as days since 1900, which only the column's name can tell."""
    if cells and all(map(_DOTTED_MONTH.fullmatch, cells)) and len(cells) > 1:
        short = next((cell for cell in cells if cell.endswith(".1")), None)
        if short and any(cell[5] == "0" for cell in cells):
            return _doubtful(
                f"{literal(short)} may be January or October",
                f"{literal(short)} 可能是一月，也可能是十月",
            )
        return Reading("date", dotted_month)
    if not cells or not _DATE_LABEL.search(label):
        return None
    return Reading("date", _coded_date) if all(map(_coded_date, cells)) else None


def _coded_date(cell: str) -> str | None:
    if re.fullmatch(r"(19|20)\d{6}", cell):
        return read_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}")
    return str(_DAY_ZERO + timedelta(int(cell))) if re.fullmatch(r"[2-6]\d{4}", cell) else None


def _times(cells: Sequence[str]) -> Reading | None:
    """Durations and times of day stay as they are written. All in one unit, they are numbers."""
    sample = cells[:_SAMPLE]
    times = [cell for cell in sample if read_hours(cell) is not None]
    if 2 * len(times) <= len(sample):
        return None
    units = set()
    for cell in times:
        number = number_in_cell(cell)
        units.add(number.unit if number else None)
    if len(units) == 1 and None not in units:
        return None
    return Reading("time", _as_time)


def _as_time(cell: str) -> str | None:
    return None if read_hours(cell) is None else str(cell)


def _dates(cells: Sequence[str]) -> Reading | None:
    """The reading of a column that holds mostly dates, in the one order that fits them all."""
    readers = [cache(partial(read_date, order=order)) for order in ORDERS]

    def is_date(cell: str) -> bool:
        return not _NO_DATE.fullmatch(cell) and any(read(cell) for read in readers)

    sample = cells[:_SAMPLE]
    if not cells or 2 * sum(map(is_date, sample)) < len(sample):
        return None
    dates = list(filter(is_date, cells))
    if all(cell[:4].isdigit() for cell in dates):
        return Reading("date", readers[0])
    fitting = [read for read in readers if all(map(read, dates))]
    if not fitting:
        return _doubtful(
            "its dates have the day first in some rows and the month in others",
            "其中的日期有的日在前，有的月在前",
        )
    for cell in dates:
        if len({read(cell) for read in fitting}) > 1:
            order = "in another order" if readers[2] in fitting else "day first or month first"
            return _doubtful(
                f"the date {literal(cell)} may be {order}",
                f"无法确定 {literal(cell)} 中年月日的顺序",
            )
    return Reading("date", fitting[0])


def _doubtful(why: str, why_in_chinese: str) -> Reading:
    return Reading(
        "text",
        as_text,
        doubt=f"kept as text, since {why}",
        doubt_in_chinese=f"按文本处理，因为{why_in_chinese}",
    )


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
    ellipsis = "…" if len(text) > size else ""
    return "'" + text[:size].replace("'", "''") + ellipsis + "'"
