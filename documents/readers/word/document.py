"""A Word document's XML to blocks. python-docx's own text leaves out much that Word shows."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from toolrail.documents.readers.office import opened
from toolrail.documents.readers.outline import Block, Cells, Heading, struck, superscript
from toolrail.documents.readers.symbols import symbol
from toolrail.documents.readers.titles import (
    UNNUMBERED,
    is_field,
    is_note,
    is_title_in_any_type,
    may_be_title,
    numbering,
)
from toolrail.documents.readers.word.embedded import Embedded
from toolrail.documents.readers.word.equations import M, linear
from toolrail.documents.readers.word.fields import Fields
from toolrail.documents.readers.word.numbering import Numbering
from toolrail.documents.readers.word.styles import Styles, W, is_on, value
from toolrail.documents.tables.cells import Merged

_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_UNSEEN = {_FALLBACK, *(W + name for name in ("moveFrom", "del", "pPr", "rPr", "rt"))}
_SPACING = {f"{W}tab": " ", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
_MAX_SPAN = 63
_BELOW_STYLES = 10  # the level of the highest heading that has no heading style


class Bold(str):
    """A paragraph that is bold throughout."""


def docx_blocks(data: bytes, title: str) -> Iterator[Block]:
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(io.BytesIO(opened(data)))
    parts = {str(part.partname): part for part in document.part.package.iter_parts()}
    lists = [part for part in parts.values() if part.content_type.endswith(".numbering+xml")]
    styles = Styles(document.styles.element)
    numbers = Numbering(parse_xml(lists[0].blob if lists else "<none/>"), styles)
    embedded = Embedded(document.part, title)
    body = _Reader(styles, numbers, document.part).blocks(document.element.body, embedded)
    yield from with_unstyled_headings(list(body))
    embedded.warn()
    around = r"/word/(footnotes|endnotes|header\d*|footer\d*)\.xml"
    others = [part for name, part in parts.items() if re.fullmatch(around, name)]
    texts = [_Reader(styles, numbers, part).text(parse_xml(part.blob)) for part in others]
    yield from (text for text in dict.fromkeys(texts) if any(map(str.isalpha, text)))


def with_unstyled_headings(blocks: list[Block]) -> Iterator[Block]:
    """Many people make a heading by numbering it or setting it in bold."""
    for at, block in enumerate(blocks):
        text = block.strip() if isinstance(block, str) else ""
        if not may_be_title(text):
            yield block
            continue
        beside = blocks[max(at - 1, 0) : at] + blocks[at + 1 : at + 2]
        near = [other for other in beside if isinstance(other, str)]
        rank = numbering(text)
        is_alone = not any(isinstance(b, Bold) and numbering(b) == rank for b in near)
        is_set_off = isinstance(block, Bold) and is_alone and not (is_note(text) or is_field(text))
        if is_set_off or is_title_in_any_type(text, [b.strip() for b in near]):
            is_main_title = at == 0 and rank == UNNUMBERED
            yield Heading(_BELOW_STYLES + (-1 if is_main_title else rank), text)
        else:
            yield block


class _Reader:
    def __init__(self, styles: Styles, numbering: Numbering, part: Any) -> None:
        self._styles, self._numbering, self._fields = styles, numbering, Fields(part)

    def blocks(self, parent: Any, embedded: Embedded) -> Iterator[Block]:
        for element in parent:
            if element.tag == f"{W}p":
                yield from self._paragraph(element)
                yield from embedded.blocks(element)
            elif element.tag == f"{W}tbl" and len(element.findall(f"{W}tr/{W}tc")) != 1:
                yield Cells(self._rows(element))
                yield from embedded.blocks(element)
            elif element.tag not in _UNSEEN:  # content controls and frames wrap paragraphs
                yield from self.blocks(element, embedded)

    def _paragraph(self, element: Any) -> Iterator[Block]:
        is_contents = re.fullmatch(r"(toc|目录) ?\d", self._styles.name(element))
        if is_contents:
            return
        level, text = self._styles.heading_level(element), self.text(element).strip("\n")
        if level is not None:
            yield Heading(level, text)
        elif text:
            yield Bold(text) if self._is_bold(element) else text

    def text(self, element: Any) -> str:
        tag = element.tag
        if tag == f"{W}t":
            return str(element.text or "")
        if tag in _UNSEEN or (tag == f"{W}r" and self._is_hidden(element)):
            return ""
        if tag in (f"{M}oMath", f"{M}oMathPara"):
            return linear(element)
        if tag == f"{W}sym":
            return symbol(element.get(f"{W}font", ""), int(element.get(f"{W}char") or "0", 16))
        is_numbered = tag == f"{W}p" and value(element, "pPr/rPr/del") is None
        label = self._numbering.label(element) if is_numbered else ""
        inner = _SPACING.get(tag, "")
        for mark, children in groupby(element, self._mark):
            inner += mark("".join(map(self.text, children)))
        inner += self._fields.text(element, inner)
        return f"\n{label}{inner}\n" if tag == f"{W}p" else inner

    def _is_bold(self, paragraph: Any) -> bool:
        runs = [run for run in paragraph.iter(f"{W}r") if run.findtext(f"{W}t", "").strip()]
        return bool(runs) and all(is_on(self._styles.setting(run, "rPr/b")) for run in runs)

    def _is_hidden(self, run: Any) -> bool:
        return is_on(self._styles.setting(run, "rPr/vanish"))

    def _mark(self, run: Any) -> Callable[[str], str]:
        if run.tag != f"{W}r":
            return str
        if any(is_on(self._styles.setting(run, f"rPr/{line}")) for line in ("strike", "dstrike")):
            return struck
        return superscript if self._styles.setting(run, "rPr/vertAlign") == "superscript" else str

    def _rows(self, table: Any) -> list[list[str]]:
        rows: list[list[str]] = []
        for row in table.xpath("w:tr | w:sdt/w:sdtContent/w:tr"):
            cells = [""] * min(int(value(row, "trPr/gridBefore") or 0), _MAX_SPAN)
            for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
                above = rows[-1][len(cells) :] if rows and cell.vMerge == "continue" else []
                gaps = [""] * min(cell.grid_span - 1, _MAX_SPAN)
                cells += [Merged(above[0]) if above else self.text(cell).strip(), *gaps]
            rows.append(cells)
        return rows
