"""Writing a table as a workbook or as CSV, in which text stays text and numbers are numbers."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from toolrail.text import whole_characters

MAX_ROWS = 1_048_575  # Excel's, under a header
_MAX_CHARACTERS = 32_767  # in one of Excel's cells
_MAX_DIGITS = 15  # Excel turns any further digit into a zero
_ROWS_MEASURED = 200
_NARROWEST, _WIDEST = 10, 60
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_NEGATIVE_NUMBER = re.compile(r"-[0-9][0-9,.]*%?")


@dataclass
class Sheet:
    """A table to export.

    Attributes:
        rows: Read once, so they may come from a cursor. None is an empty cell.
        notes: Lines about the table. A workbook has them on a second sheet, and CSV has no place
            for them.
        marked: The doubtful cells, as (row, column) from 0. A workbook colours them.
    """

    columns: Sequence[str]
    rows: Iterable[Sequence[object]]
    notes: Sequence[str] = ()
    marked: Collection[tuple[int, int]] = field(default_factory=frozenset)


def check_path(path: Path) -> None:
    """Refuse a file that `save` could not write, before any work is spent on its content."""
    if path.suffix.lower() not in WRITERS:
        raise ValueError(f"Cannot write {path}. Give a name that ends in .xlsx or .csv.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give a file's name.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Create it, or choose another.")


def save(sheet: Sheet, path: Path) -> None:
    """Write the kind of file that the name asks for. A failure leaves any earlier file whole."""
    check_path(path)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            WRITERS[path.suffix.lower()](sheet, file)
        draft.replace(path)
    except OSError as error:
        advice = "Close it if it is open, or choose another name."
        raise OSError(f"Cannot write {path}: {error.strerror}. {advice}") from None
    finally:
        draft.unlink(missing_ok=True)


def write_csv(sheet: Sheet, file: BinaryIO) -> None:
    """UTF-8 with a byte order mark, without which Excel garbles Chinese."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    writer = csv.writer(text)
    for row in chain([sheet.columns], sheet.rows):
        writer.writerow([_for_csv(value) for value in row])
    text.detach()  # which leaves the caller's file open


def write_xlsx(sheet: Sheet, file: BinaryIO) -> None:
    """A workbook with a frozen header, filters and wrapped text."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    page = book.create_sheet("Table")
    _add_styles(book)
    rows = iter(sheet.rows)
    first_rows = list(islice(rows, _ROWS_MEASURED))
    for column, width in enumerate(_widths(sheet.columns, first_rows), 1):
        page.column_dimensions[get_column_letter(column)].width = width
    page.freeze_panes = "A2"
    page.append([_cell(page, name, "header") for name in sheet.columns])

    marked = set(sheet.marked)
    count = 0
    for row in chain(first_rows, rows):
        if count == MAX_ROWS:
            raise ValueError(f"A workbook holds at most {MAX_ROWS:,} rows. Write CSV instead.")
        cells = []
        for column, value in enumerate(row):
            cells.append(_cell(page, value, "marked" if (count, column) in marked else "wrapped"))
        page.append(cells)
        count += 1
    if sheet.columns:
        page.auto_filter.ref = f"A1:{get_column_letter(len(sheet.columns))}{count + 1}"

    if sheet.notes:
        notes = book.create_sheet("Notes")
        notes.column_dimensions["A"].width = 2 * _WIDEST
        for note in sheet.notes:
            notes.append([_cell(notes, note, "wrapped")])
    book.save(file)


WRITERS: Mapping[str, Any] = {".xlsx": write_xlsx, ".csv": write_csv}


def _add_styles(book: Any) -> None:
    from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill

    wrapped = Alignment(wrap_text=True, vertical="top")
    usual, bold = Font(name="Calibri", size=11), Font(name="Calibri", size=11, bold=True)
    grey, yellow = PatternFill("solid", fgColor="E7EAEE"), PatternFill("solid", fgColor="FFEB9C")
    book.add_named_style(NamedStyle("header", bold, grey, alignment=wrapped))
    book.add_named_style(NamedStyle("wrapped", usual, alignment=wrapped))
    book.add_named_style(NamedStyle("marked", usual, yellow, alignment=wrapped))


def _cell(page: Any, value: object, style: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(page)
    cell.style = style
    is_date = isinstance(value, date) and not (isinstance(value, datetime) and value.tzinfo)
    if value is None or is_date or _is_exact_in_excel(value):
        cell.value = value
        return cell
    text = _text(value)
    cell.value = text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "…"
    cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
    return cell


def _is_exact_in_excel(value: object) -> bool:
    """A longer whole number is mostly an account or an id, so it is kept as text."""
    if not isinstance(value, int | float | Decimal):
        return False
    if isinstance(value, float):
        return math.isfinite(value)
    return Decimal(value).is_finite() and abs(value) < 10**_MAX_DIGITS


def _for_csv(value: object) -> str:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    text = _text(value)
    if isinstance(value, int | float | Decimal) or _NEGATIVE_NUMBER.fullmatch(text):
        return text
    would_run = text.lstrip().startswith(_FORMULA_SIGNS) or text.startswith(("\t", "\r"))
    return f"'{text}" if would_run else text


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes | memoryview):
        return f"({len(value)} bytes)"
    written = format(value, "f") if isinstance(value, Decimal) else str(value)
    return _CONTROLS.sub("", whole_characters(written))


def _widths(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> list[int]:
    widths = [_width(name) // 2 for name in columns]  # a header may take two lines
    for row in rows:
        for column, value in enumerate(row[: len(columns)]):
            widths[column] = max(widths[column], _width(value))
    return [min(max(width + 3, _NARROWEST), _WIDEST) for width in widths]


def _width(value: object) -> int:
    text = _text(value)[: 2 * _WIDEST]
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide
