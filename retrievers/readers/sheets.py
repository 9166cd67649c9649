"""Excel workbooks, with each value about as its sheet shows it."""

import datetime
import io
import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from toolrail.retrievers.decoding import Unreadable
from toolrail.retrievers.readers.office import opened
from toolrail.retrievers.readers.tables import sheet_parts
from toolrail.retrievers.splitting import Section
from toolrail.retrievers.tables.layout import MAX_CELLS, Merged, Row
from toolrail.retrievers.tables.table import Table

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_PLAIN_STYLES = f"""<styleSheet xmlns="{_MAIN}"><fonts><font/></fonts><borders><border/></borders>
    <fills><fill><patternFill/></fill></fills><cellStyleXfs><xf/></cellStyleXfs>
    <cellStyles><cellStyle name="Normal" xfId="0"/></cellStyles></styleSheet>"""
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^/>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# As in 0.00"万元". A format that ends in a comma or has a ! also scales the number.
_UNIT = re.compile(
    r'(?:General|[#,0]*0(?:\.[0#]+)?)(?:_.)?((?:\\? )?" ?[^\W\d]{1,6}")(?:_.)?(?:;|$)'
)
_EAST_ASIAN_DATES = {str(id_) for id_ in (*range(27, 37), *range(50, 59))}
_DATE_AND_TIME = "22"

logger = logging.getLogger(__name__)


def xlsx_sections(data: bytes, title: str) -> Iterator[Section | Table]:
    import openpyxl
    from openpyxl.utils import range_boundaries

    data = opened(data)
    workbook = openpyxl.load_workbook(_without_looks(data), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        with sheet._get_source() as source:  # openpyxl's streaming mode does not report merges
            xml = source.read()
        if _NO_RESULT.search(xml):
            logger.warning(
                "Sheet %r of %r has formulas that were never calculated, so they count as empty."
                " Open it in a spreadsheet and save it.",
                sheet.title,
                title,
            )
        ranges = (range_boundaries(cells.decode()) for cells in _MERGED_RANGE.findall(xml))
        merged = [(column - 1, first, last) for column, first, _, last in ranges]
        del xml
        sheet.reset_dimensions()  # some programs record the wrong size
        rows = ([_shown(c.value, c.number_format) for c in row] for row in sheet.iter_rows())
        yield from sheet_parts(_unmerged(rows, merged), title, sheet.title)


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
            merged = [(column, first + 1, last) for first, last, column, _ in sheet.merged_cells]
            rows = ([_xls_text(book, cell) for cell in row] for row in sheet.get_rows())
            yield from sheet_parts(_unmerged(rows, merged), title, sheet.name)


def _without_looks(data: bytes) -> io.BytesIO:
    """The workbook with only its number formats. openpyxl refuses fills and fonts that Excel
    accepts, and does not know the built-in date formats of Chinese Excel."""
    from lxml import etree

    copy = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in dict.fromkeys(source.namelist()):
            content = source.read(name)
            if name == "xl/styles.xml":
                styles = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
                kept = etree.fromstring(_PLAIN_STYLES)
                kept.extend(styles.findall("{*}numFmts"))
                formats = etree.SubElement(kept, f"{{{_MAIN}}}cellXfs")
                for style in styles.iterfind("{*}cellXfs/{*}xf"):
                    id_ = style.get("numFmtId", "0")
                    id_ = _DATE_AND_TIME if id_ in _EAST_ASIAN_DATES else id_
                    etree.SubElement(formats, f"{{{_MAIN}}}xf", numFmtId=id_)
                content = etree.tostring(kept)
            target.writestr(name, content)
    return copy


def _unmerged(rows: Iterable[list[str]], merged: Iterable[tuple[int, int, int]]) -> Iterator[Row]:
    """Repeats a merged cell down its column. `merged` has the column, first row and last row."""
    starts = defaultdict(list)
    for column, first, last in merged:
        starts[first].append((column, last))
    carried: dict[int, tuple[str, int, int]] = {}  # column: its text, first row and last row
    seen = 0
    for number, cells in enumerate(rows, 1):
        if (seen := seen + len(cells) + 1) > MAX_CELLS:
            raise Unreadable(f"too large: a sheet has over {MAX_CELLS:,} cells; split it")
        if any(cells):
            for column, last in starts.get(number, ()):
                carried[column] = ("".join(cells[column : column + 1]), number, last)
            for column, (text, first, last) in carried.items():
                if text and first < number <= last:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = Merged(text)
            yield number, cells


def _xls_text(book: Any, cell: Any) -> str:
    import xlrd

    value = cell.value
    style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    number_format = style.format_str if style else ""
    if cell.ctype == xlrd.XL_CELL_DATE and "[h" in number_format.lower():
        value = datetime.timedelta(value)
    elif cell.ctype == xlrd.XL_CELL_DATE and 0 <= value < 2_958_466:  # up to the year 9999
        moment = xlrd.xldate_as_datetime(value, book.datemode)
        value = moment if value >= 1 else moment.time()
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        value = bool(value)
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        value = xlrd.error_text_from_code.get(value)
    return _shown(value, number_format)


def _shown(value: object, number_format: str | None) -> str:
    """15%, not 0.15, and a date with no midnight."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        number_format = number_format or ""
        if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
            return f"{value * 100:.12g}%"
        digits = str(value) if isinstance(value, int) else f"{value:.15g}"
        if unit := _UNIT.match(number_format):
            return digits + unit[1].replace('"', "").replace("\\", "")
        return digits.zfill(len(number_format) if set(number_format) == {"0"} else 0)
    return "" if value is None else str(value)
