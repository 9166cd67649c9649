"""Spreadsheets that are plain XML: OpenDocument's, and Excel 2003's.

Each cell gives its value and not its rounded text, so that sums agree with the sheet's own.
"""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.office import opened
from toolrail.documents.readers.outline import Part
from toolrail.documents.readers.sheet_cells import Sheet, Style
from toolrail.documents.readers.sheets import parts_of_sheet
from toolrail.documents.tables.formulas import formula_kind

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_MAX_COLUMNS = 16_384
_MAX_ROWS = 1_048_576
_MAX_REPEATED = 1_000_000  # filled cells that a file only says to repeat


def excel_xml_sections(data: bytes, title: str) -> Iterator[Part]:
    book = _parsed(data)
    if book.tag != f"{_SS}Workbook":
        raise Unreadable("XML, but not an Excel 2003 workbook; save it as XLSX, CSV or JSON")
    styles = {style.get(f"{_SS}ID"): _excel_style(style) for style in book.iter(f"{_SS}Style")}
    for source in book.iterfind(f"{_SS}Worksheet"):
        if "Hidden" not in source.findtext("{*}WorksheetOptions/{*}Visible", ""):
            yield from parts_of_sheet(_excel_sheet(source, styles), title)


def ods_sections(data: bytes, title: str) -> Iterator[Part]:
    with zipfile.ZipFile(io.BytesIO(opened(data))) as package:
        names = package.namelist()
        manifest = "META-INF/manifest.xml"
        if manifest in names and b"encryption-data" in package.read(manifest):
            raise Unreadable("encrypted; save a copy without a password")
        book = _parsed(package.read("content.xml"))
    hidden_styles = set()
    for properties in book.iter(f"{_STYLE}table-properties"):
        if properties.get(f"{_TABLE}display") == "false":
            hidden_styles.add(properties.getparent().get(f"{_STYLE}name"))
    for source in book.iterfind(f".//{_OFFICE}spreadsheet/{_TABLE}table"):
        if source.get(f"{_TABLE}style-name") not in hidden_styles:
            yield from parts_of_sheet(_ods_sheet(source), title)


def _parsed(xml: bytes) -> Any:
    from lxml import etree

    return etree.fromstring(xml.lstrip(), etree.XMLParser(resolve_entities=False))


def _excel_style(style: Any) -> Style:
    number, font = style.find(f"{_SS}NumberFormat"), style.find(f"{_SS}Font")
    code = "" if number is None else number.get(f"{_SS}Format", "")
    looks = {} if font is None else font.attrib
    is_bold, is_struck = looks.get(f"{_SS}Bold") == "1", looks.get(f"{_SS}StrikeThrough") == "1"
    return Style("0%" if code == "Percent" else code, is_bold, is_struck)


def _excel_sheet(source: Any, styles: dict[str, Style]) -> Sheet:
    sheet = Sheet(source.get(f"{_SS}Name", ""))
    for numbers, column in _numbered(source.iter(f"{_SS}Column"), "Span", _MAX_COLUMNS):
        if column.get(f"{_SS}Hidden") == "1":
            sheet.hidden_columns.update(number - 1 for number in numbers)
    for numbers, row in _numbered(source.iter(f"{_SS}Row"), "Span", _MAX_ROWS):
        top = numbers[0]
        if row.get(f"{_SS}Hidden") == "1":
            sheet.hidden.add(top)
        for columns, cell in _numbered(row.iterfind(f"{_SS}Cell"), "MergeAcross", _MAX_COLUMNS):
            left, down = columns[0] - 1, int(cell.get(f"{_SS}MergeDown", 0))
            if down or len(columns) > 1:
                sheet.merged.append((left, top, columns[-1] - 1, min(top + down, _MAX_ROWS)))
            data = cell.find(f"{_SS}Data")
            formula = _in_letters(cell.get(f"{_SS}Formula", ""), top, left)
            style = styles.get(cell.get(f"{_SS}StyleID"), Style())
            _put(sheet, top, left, None if data is None else _excel_value(data), style, formula)
    return sheet


def _numbered(elements: Iterator[Any], span: str, most: int) -> Iterator[tuple[range, Any]]:
    """Rows, columns or cells with the numbers that they take. One after a gap states its own."""
    last = 0
    for element in elements:
        first = int(element.get(f"{_SS}Index", last + 1))
        last = first + int(element.get(_SS + span, 0))
        if not 0 < first <= last <= most:
            raise Unreadable(f"damaged: it has a row or a column numbered {last:,}")
        yield range(first, last + 1), element


def _excel_value(data: Any) -> object:
    kind, text = data.get(f"{_SS}Type"), "".join(data.itertext())
    try:
        if kind == "Number":
            return _number(text)
        if kind == "DateTime":
            moment = datetime.datetime.fromisoformat(text)
            return moment if moment.year >= 1900 else moment.time()
    except ValueError:  # exports write an empty or a formatted text under any type
        return text
    return text == "1" if kind == "Boolean" else text


def _in_letters(formula: str, row: int, column: int) -> str:
    """A formula with C4 in the place of R[-2]C, which counts from the formula's own cell."""
    from openpyxl.utils import get_column_letter

    def number(written: str, own: int) -> int:
        return own + int(written[1:-1]) if written.startswith("[") else int(written or own)

    def reference(found: re.Match[str]) -> str:
        letters = get_column_letter(min(max(number(found[2], column + 1), 1), _MAX_COLUMNS))
        return f"{letters}{number(found[1], row)}"

    return re.sub(r"\bR(\[-?\d+\]|\d*)C(\[-?\d+\]|\d*)(?![\w(])", reference, formula)


def _ods_sheet(source: Any) -> Sheet:
    sheet = Sheet(source.get(f"{_TABLE}name", ""))
    for numbers, column in _repeated(source.iter(f"{_TABLE}table-column"), "columns", _MAX_COLUMNS):
        if column.get(f"{_TABLE}visibility", "visible") != "visible":
            sheet.hidden_columns.update(number - 1 for number in numbers)
    repeats = 0
    for numbers, row in _repeated(source.iter(f"{_TABLE}table-row"), "rows", _MAX_ROWS):
        for columns, cell in _repeated(row.iterchildren("{*}*"), "columns", _MAX_COLUMNS):
            is_empty = len(cell) == 0 and not cell.get(f"{_OFFICE}value-type")
            if cell.tag != f"{_TABLE}table-cell" or (is_empty and not cell.get(f"{_TABLE}formula")):
                continue
            repeats += len(numbers) * len(columns) - 1
            if repeats > _MAX_REPEATED:
                raise Unreadable(f"too large: over {_MAX_REPEATED:,} repeated cells; split it")
            if row.get(f"{_TABLE}visibility", "visible") != "visible":
                sheet.hidden.update(numbers)
            for number in numbers:
                for column in columns:
                    _put_ods_cell(sheet, number, column - 1, cell)
    return sheet


def _repeated(elements: Iterator[Any], what: str, most: int) -> Iterator[tuple[range, Any]]:
    """Rows, columns or cells with the numbers that they take. Like ones are written once."""
    first = 1
    for element in elements:
        end = min(first + int(element.get(f"{_TABLE}number-{what}-repeated", 1)), most + 1)
        yield range(first, end), element
        first = end


def _put_ods_cell(sheet: Sheet, row: int, column: int, cell: Any) -> None:
    across = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
    down = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
    if across > 1 or down > 1:
        right, bottom = min(column + across, _MAX_COLUMNS), min(row + down, _MAX_ROWS)
        sheet.merged.append((column, row, right - 1, bottom - 1))
    note = cell.find(f"{_OFFICE}annotation")
    if note is not None:
        sheet.notes[row, column] = _ods_text(note)
    # of:=SUM([.C4:.C5]) is =SUM(C4:C5).
    formula = cell.get(f"{_TABLE}formula", "").removeprefix("of:")
    formula = formula.replace("[.", "").replace(":.", ":").replace("]", "").replace(";", ",")
    currency = cell.get(f"{_OFFICE}currency")
    code = f"[${currency}]0" if currency else ""
    if cell.get(f"{_OFFICE}value-type") == "percentage":
        code = "0%"
    _put(sheet, row, column, _ods_value(cell), Style(code), formula)


def _ods_value(cell: Any) -> object:
    kind, text = cell.get(f"{_OFFICE}value-type"), _ods_text(cell)
    is_code = text.isdecimal() and text.startswith("0") and len(text) > 1  # 007
    if kind in ("float", "percentage", "currency") and not is_code and not text.startswith("#"):
        return _number(cell.get(f"{_OFFICE}value"))
    if kind == "date":
        return datetime.datetime.fromisoformat(cell.get(f"{_OFFICE}date-value"))
    return text if kind or text else None


def _ods_text(parent: Any) -> str:
    lines = []
    for paragraph in parent.iterfind("{*}p"):
        for space in paragraph.iter("{*}s", "{*}tab", "{*}line-break"):
            space.text = " "
        lines.append("".join(paragraph.itertext()))
    return "\n".join(lines)


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def _put(sheet: Sheet, row: int, column: int, value: object, style: Style, formula: str) -> None:
    if formula:
        sheet.formulas[row, column] = formula
        sheet.has_no_results = sheet.has_no_results or value is None
    kind = formula_kind(formula, row, column) if formula else ""
    sheet.put(row, column, value, style, kind)
