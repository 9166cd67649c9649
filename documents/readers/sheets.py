"""Excel workbooks, sheet by sheet."""

import datetime
import io
import logging
from collections.abc import Iterator
from typing import Any

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.office import opened
from toolrail.documents.readers.outline import struck, superscript
from toolrail.documents.readers.sheet_cells import Sheet, Style
from toolrail.documents.readers.tables import sheet_parts
from toolrail.documents.sheet_rows import column_letter
from toolrail.documents.splitting import Section
from toolrail.documents.tables.doubts import NO_SAVED_RESULTS
from toolrail.documents.tables.table import Table

logger = logging.getLogger(__name__)


def xlsx_sections(data: bytes, title: str) -> Iterator[Section | Table]:
    from toolrail.documents.readers.workbook import visible_sheets  # loads openpyxl

    for sheet in visible_sheets(opened(data)):
        yield from parts_of_sheet(sheet, title)


def xls_sections(data: bytes, title: str) -> Iterator[Section | Table]:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Unreadable("encrypted; save a copy without a password") from error
        raise Unreadable(
            "damaged, or in another format; open it in a spreadsheet and save it as XLSX"
        ) from error
    for sheet in book.sheets():
        if not sheet.visibility:
            yield from parts_of_sheet(_xls_sheet(book, sheet), title)


def parts_of_sheet(sheet: Sheet, title: str) -> Iterator[Section | Table]:
    """The sections and tables of one sheet. `title` is the file's name."""
    if sheet.has_no_results:
        logger.warning(
            "Sheet %r of %r has formulas that were never calculated, so they count as empty."
            " Open it in a spreadsheet and save it.",
            sheet.name,
            title,
        )
    dropped = sheet.drop_hidden_columns()
    if dropped:
        logger.warning(
            "Sheet %r of %r has hidden columns, which are left out: %s. Unhide one to include it.",
            sheet.name,
            title,
            ", ".join(map(column_letter, dropped[:20])),
        )
    texts = []
    saved = sheet.as_saved()
    for part in sheet_parts(sheet.rows(), saved, title, sheet.name):
        if isinstance(part, Section):
            texts += [part.text] if sheet.notes else []
        elif sheet.has_no_results and not isinstance(part.cells, list):
            part.cells.doubts.append(NO_SAVED_RESULTS.check())
        yield part
    # A note on a title, a header or an empty cell is in no row's text.
    shown = "\n".join(texts)
    notes = {place: " ".join(note.split()) for place, note in sorted(sheet.notes.items())}
    lines = [f"Note in row {row}: {note}" for (row, _), note in notes.items() if note not in shown]
    if lines:
        yield Section("\n\n".join(lines), title, {"sheet": sheet.name})


def _xls_sheet(book: Any, source: Any) -> Sheet:
    """xlrd gives a formula's result, and not the formula."""
    sheet = Sheet(source.name)
    sheet.merged = [(left, top + 1, end - 1, last) for top, last, left, end in source.merged_cells]
    sheet.hidden = {at + 1 for at, row in source.rowinfo_map.items() if row.hidden}
    sheet.hidden_columns = {at for at, c in source.colinfo_map.items() if c.hidden or not c.width}
    sheet.notes = {(at + 1, column): n.text for (at, column), n in source.cell_note_map.items()}
    for at, cells in enumerate(source.get_rows()):
        for column, cell in enumerate(cells):
            if cell.value == "":
                continue
            looks = book.xf_list[cell.xf_index]
            font, code = book.font_list[looks.font_index], book.format_map.get(looks.format_key)
            style = Style(code.format_str or "" if code else "", font.bold, font.struck_out)
            value = _xls_value(book, cell, style)
            runs = source.rich_text_runlist_map.get((at, column))
            if runs:
                value = _xls_runs(book, cell.value, [(0, looks.font_index), *runs])
            sheet.put(at + 1, column, value, style, "")
    return sheet


def _xls_value(book: Any, cell: Any, style: Style) -> object:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_DATE and "[h" in style.number_format.lower():
        return datetime.timedelta(cell.value)
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:  # up to the year 9999
        moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return moment if cell.value >= 1 else moment.time()
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value)
    return cell.value


def _xls_runs(book: Any, text: str, runs: list[tuple[int, int]]) -> str:
    """Each run is where a font starts, and which."""
    pieces = []
    for (start, index), (end, _) in zip(runs, [*runs[1:], (len(text), 0)], strict=True):
        font = book.font_list[index]
        piece = superscript(text[start:end]) if font.escapement == 1 else text[start:end]
        pieces.append(struck(piece) if font.struck_out else piece)
    return "".join(pieces)
