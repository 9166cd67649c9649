"""Word files."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from toolrail.retrievers.decoding import Unreadable
from toolrail.retrievers.readers.outline import Block, Heading
from toolrail.retrievers.readers.tables import table_text

MAX_UNPACKED_BYTES = 200 * 2**20
_OLE_MARK = b"\xd0\xcf\x11\xe0"
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_SPACING = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}


def docx_blocks(data: bytes) -> Iterator[Block]:
    """Reads the XML, since python-docx's own text leaves out tracked insertions and text boxes."""
    import docx
    from docx.oxml import parse_xml

    _check_archive(data)
    document = docx.Document(io.BytesIO(data))
    levels = {style.style_id: _style_level(style) for style in document.styles}
    yield from _blocks(document.element.body, levels)
    for part in document.part.package.iter_parts():
        if re.fullmatch(r"/word/(footnotes|endnotes|header\d*|footer\d*)\.xml", part.partname):
            text = _text(parse_xml(part.blob))
            if any(character.isalpha() for character in text):  # more than a page number
                yield text


def _check_archive(data: bytes) -> None:
    if data.startswith(_OLE_MARK):
        raise Unreadable("encrypted, or in an old Office format; save a copy without a password")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"too large: over {MAX_UNPACKED_BYTES >> 20} MB unpacked; split it")


def _blocks(parent: Any, levels: dict[str, int | None]) -> Iterator[Block]:
    for element in parent:
        if element.tag == f"{_W}p":
            level = _outline_level(element)
            level = levels.get(element.style) if level is None else level
            yield _text(element) if level is None else Heading(level, _text(element))
        elif element.tag == f"{_W}tbl":
            yield table_text(_table(element))
        else:  # content controls and the like wrap paragraphs
            yield from _blocks(element, levels)


def _table(table: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in table.xpath("w:tr | w:sdt/w:sdtContent/w:tr"):
        cells: list[str] = []
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            above = rows[-1][len(cells) :] if rows and cell.vMerge == "continue" else []
            cells += [above[0] if above else _text(cell), *[""] * min(cell.grid_span - 1, 63)]
        rows.append(cells)
    return rows


def _text(element: Any) -> str:
    if element.tag == f"{_W}t":
        return str(element.text or "")
    if element.tag in (_FALLBACK, f"{_W}moveFrom", f"{_W}del", f"{_W}pPr"):
        return ""
    inner = _SPACING.get(element.tag) or "".join(map(_text, element))
    return f"\n{inner}\n" if element.tag == f"{_W}p" else inner


def _style_level(style: Any) -> int | None:
    if named := re.fullmatch(r"title|(?:heading|标题|標題) ?(\d)", style.name or "", re.IGNORECASE):
        return int(named[1] or 0)
    return _outline_level(style.element)


def _outline_level(element: Any) -> int | None:
    outline = element.find(f"{_W}pPr/{_W}outlineLvl")
    level = 10 if outline is None else int(outline.get(f"{_W}val")) + 1
    return level if level < 10 else None
