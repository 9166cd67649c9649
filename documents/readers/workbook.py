"""The cells of an XLSX file.

openpyxl's streaming mode gives a formula or its result but not both, gives no merges, notes or
hidden rows, and refuses styles that Excel accepts. So only its helpers are used.
"""

import datetime
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, from_excel
from openpyxl.utils.escape import unescape

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.outline import struck, superscript
from toolrail.documents.readers.sheet_cells import Sheet, Style
from toolrail.documents.sheet_rows import column_letter
from toolrail.documents.tables.cells import Formula
from toolrail.documents.tables.formulas import formula_kind

# The currency of the first ones depends on the computer. The others are Chinese Excel's dates.
_FORMATS = BUILTIN_FORMATS | dict.fromkeys([5, 6, 7, 8, 42, 44], "#,##0")
_FORMATS |= dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")
_THREADED = re.compile(r"\A\[.*?linkid=\d+\s*\w+[:：]", re.DOTALL)  # Excel's advice to upgrade
_DIGITS = "0123456789"
_MAX_COLUMN = 16_384


class _Link(NamedTuple):
    kind: str
    target: str


class _Shared:
    """A formula that was filled down or across, which the file writes only in its first cell."""

    def __init__(self, text: str, row: int, column: int) -> None:
        self.kind = formula_kind(text, row, column)
        self._text, self._origin = text, f"{column_letter(column)}{row}"

    @cached_property
    def _translator(self) -> Translator:
        return Translator(self._text, self._origin)

    def text_in(self, row: int, column: int) -> str:
        """The formula as another of its cells has it."""
        try:
            return str(self._translator.translate_formula(f"{column_letter(column)}{row}"))
        except (TokenizerError, TranslatorError, IndexError, ValueError):
            return f"=(filled from {self._origin})"


@dataclass
class _Book:
    package: zipfile.ZipFile
    epoch: datetime.datetime = CALENDAR_WINDOWS_1900
    strings: list[str] = field(default_factory=list)
    styles: list[Style] = field(default_factory=list)

    def elements(self, part: str, *names: str) -> Iterator[Any]:
        """One at a time, each dropped once it is read."""
        with self.package.open(part) as stream:
            tags = [f"{{*}}{name}" for name in names]
            for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False):
                yield element
                element.clear()

    def links(self, part: str) -> dict[str, _Link]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        if listing not in self.package.NameToInfo:
            return {}
        return {
            link.get("Id"): _Link(
                link.get("Type").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/"),
            )
            for link in self.elements(listing, "Relationship")
        }

    def linked(self, part: str, kind: str) -> list[str]:
        return [link.target for link in self.links(part).values() if link.kind == kind]


def visible_sheets(data: bytes) -> Iterator[Sheet]:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        book = _Book(package)
        (main,) = book.linked("", "officeDocument") or ["xl/workbook.xml"]
        entries = [dict(sheet.attrib) for sheet in book.elements(main, "sheet")]
        if not entries:
            raise Unreadable("damaged, or not a XLSX file (it has no sheets)")
        if any(_is_true(own.get("date1904")) for own in book.elements(main, "workbookPr")):
            book.epoch = CALENDAR_MAC_1904
        for part in book.linked(main, "sharedStrings"):
            book.strings = [_text(item) for item in book.elements(part, "si")]
        for part in book.linked(main, "styles"):
            book.styles = next(map(_styles, book.elements(part, "styleSheet")))
        links = book.links(main)
        for entry in entries:
            link = links.get(next((v for k, v in entry.items() if k.endswith("}id")), ""))
            if link and link.kind == "worksheet" and entry.get("state", "visible") == "visible":
                yield _sheet(book, link.target, entry["name"])


def _sheet(book: _Book, part: str, name: str) -> Sheet:
    sheet = Sheet(name)
    shared: dict[str, _Shared] = {}
    number = 0
    for element in book.elements(part, "row", "mergeCell", "col"):
        if element.get("min"):  # a run of columns
            if _is_true(element.get("hidden")) or float(element.get("width", 1)) == 0:
                last = min(int(element.get("max")), _MAX_COLUMN)
                sheet.hidden_columns.update(range(int(element.get("min")) - 1, last))
            continue
        if element.get("ref"):  # a merge
            left, top, right, bottom = range_boundaries(element.get("ref"))
            sheet.merged.append((left - 1, top, right - 1, bottom))
            continue
        number = int(float(element.get("r", number + 1)))
        if _is_true(element.get("hidden")):
            sheet.hidden.add(number)
        column = -1
        for cell in element:
            place = cell.get("r")
            column = column_index_from_string(place.rstrip(_DIGITS)) - 1 if place else column + 1
            if len(cell):
                _add_cell(book, sheet, cell, (number, column), shared)
    for notes in book.linked(part, "comments"):
        for note in book.elements(notes, "comment"):
            left, top, *_ = range_boundaries(note.get("ref"))
            text = "".join(map(_text, note.iterfind("{*}text")))
            sheet.notes[top, left - 1] = _THREADED.sub("", text)
    return sheet


def _add_cell(
    book: _Book, sheet: Sheet, cell: Any, place: tuple[int, int], shared: dict[str, _Shared]
) -> None:
    kind, style_id = cell.get("t", "n"), int(cell.get("s") or 0)
    style = book.styles[style_id] if style_id < len(book.styles) else Style()
    children = {_local_name(child.tag): child for child in cell}
    text = children["v"].text if "v" in children else None
    formula: Formula = ""
    if "f" in children:
        sheet.has_no_results |= not text and kind != "str"
        formula = _add_formula(sheet, children["f"], place, shared)
    value: object = text
    if "is" in children:
        value = _text(children["is"])
    elif text and kind == "s":
        value = book.strings[int(text)]
    elif text and kind == "b":
        value = _is_true(text)
    elif text and kind == "d":
        value = text.replace("T", " ").removesuffix("Z").removesuffix(" 00:00:00")
    elif text and kind == "n":
        value = _number(text, style, book.epoch)
    sheet.put(*place, value, style, formula)


@lru_cache(maxsize=256)
def _local_name(tag: object) -> str:
    """Without its namespace. The tag of a comment is no text."""
    return str(tag).rpartition("}")[2]


def _add_formula(
    sheet: Sheet, element: Any, place: tuple[int, int], shared: dict[str, _Shared]
) -> Formula:
    """Keep a cell's formula, and return what it works out from the other rows of its column."""
    group = element.get("si")
    if element.text:
        text = sheet.formulas[place] = "=" + element.text.lstrip("=")
        if group:
            shared[group] = _Shared(text, *place)
        return formula_kind(text, *place)
    if group not in shared:
        return ""
    sheet.formulas[place] = shared[group].text_in(*place)
    return shared[group].kind


def _number(text: str, style: Style, epoch: datetime.datetime) -> object:
    number = int(text) if text.isdigit() else float(text)
    if not style.is_date or abs(number) >= 2_958_466:  # past the year 9999
        return number
    if is_timedelta_format(style.number_format):
        return datetime.timedelta(number)
    return from_excel(number, epoch) if number >= 0 else number


def _styles(root: Any) -> list[Style]:
    own = root.iterfind("{*}numFmts/{*}numFmt")
    formats = _FORMATS | {int(one.get("numFmtId")): one.get("formatCode", "") for one in own}
    fonts = dict(enumerate(root.iterfind("{*}fonts/{*}font")))
    styles = []
    for style in root.iterfind("{*}cellXfs/{*}xf"):
        code = formats.get(int(style.get("numFmtId") or 0), "")
        font = fonts.get(int(style.get("fontId") or 0))
        styles.append(Style(code, _has(font, "b"), _has(font, "strike"), is_date_format(code)))
    return styles


def _text(item: Any) -> str:
    """Plain, or in runs that may be raised or struck out. A reading aid over it is left out."""
    if len(item) == 1 and _local_name(item[0].tag) == "t":
        plain = item[0].text or ""
        return str(unescape(plain)) if "_x" in plain else plain
    pieces = [item.findtext("{*}t") or ""]
    for run in item.iterfind("{*}r"):
        text, font = run.findtext("{*}t") or "", run.find("{*}rPr")
        if run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None:
            text = superscript(text)
        pieces.append(struck(text) if _has(font, "strike") else text)
    return str(unescape("".join(pieces)))


def _has(font: Any, look: str) -> bool:
    found = None if font is None else font.find(f"{{*}}{look}")
    return found is not None and _is_true(found.get("val", "1"))


def _is_true(value: str | None) -> bool:
    return value in ("1", "true")
