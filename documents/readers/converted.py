"""DOC, PPT, RTF, ODT and ODP files, which the anydoc library parses on this machine."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.looks import marked_open_document, marked_rtf, with_superscripts
from toolrail.documents.readers.office import OLE_MARK
from toolrail.documents.readers.outline import Block, Cells, Heading, struck
from toolrail.documents.readers.word.document import Bold, with_unstyled_headings
from toolrail.documents.tables.cells import Merged

if TYPE_CHECKING:
    import anydoc

_ROMAN = [(100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv")]

logger = logging.getLogger(__name__)


def converted_blocks(data: bytes, title: str) -> Iterator[Block]:
    """The format is told by the content, since many a .doc is really RTF."""
    import anydoc

    try:
        document = anydoc.to_document(_marked(data))  # unlike to_markdown, it has no hosted service
    except anydoc.EncryptedError:
        raise Unreadable("encrypted; save a copy without a password") from None
    except anydoc.ResourceLimitError:
        raise Unreadable("too large, or too deeply nested; split it") from None
    except (anydoc.ConvertError, BadZipFile):
        raise Unreadable(
            "damaged, or in another format; open it and save it as DOCX or PPTX"
        ) from None
    if data.startswith(OLE_MARK):
        _warn_of_looks(data, title)
    yield from with_unstyled_headings(list(_blocks(document.blocks)))
    for note in document.notes:
        yield from _blocks(note.blocks)


def _marked(data: bytes) -> bytes:
    if data.startswith(b"PK"):
        return marked_open_document(data)
    return marked_rtf(data) if b"{\\rtf" in data[:100] else data


def _warn_of_looks(data: bytes, title: str) -> None:
    from toolrail.documents.readers.binary_looks import misread  # loads xlrd

    for what in misread(data):
        logger.warning("%r has %s. Save it as DOCX or PPTX to put that right.", title, what)


def _blocks(blocks: "list[anydoc.Block]") -> Iterator[Block]:
    for block in blocks:
        if block.kind == "heading":
            yield Heading(block.level or 1, _text(block.content or []))
        elif block.content:
            text = _text(block.content)
            yield Bold(text) if _is_bold(block.content) else text
        elif block.list:
            yield from _items(block.list)
        elif block.table:
            yield from _table(block.table)
        elif block.blocks:
            yield from _blocks(block.blocks)
        elif block.text:
            yield with_superscripts(block.text)


def _text(inlines: "list[anydoc.Inline]") -> str:
    text = ""
    for inline in inlines:
        if inline.kind == "line_break":
            text += "\n"
        elif inline.kind == "checkbox":
            text += "☑" if inline.checked else "☐"
        elif inline.kind == "link":
            text += _link(inline)
        elif inline.style and inline.style.strike:
            text += struck(with_superscripts(inline.text or ""))
        else:
            text += inline.text or ""
    return with_superscripts(text)


def _link(link: "anydoc.Inline") -> str:
    shown = _text(link.content or [])
    address = link.target.value if link.target and link.target.kind == "external" else ""
    is_shown = address.removeprefix("mailto:").rstrip("/") in shown
    return shown if is_shown else f"{shown} ({address})"


def _is_bold(inlines: "list[anydoc.Inline]") -> bool:
    runs = [inline for inline in inlines if (inline.text or "").strip()]
    return bool(runs) and all(run.style and run.style.bold for run in runs)


def _items(items: "anydoc.List") -> Iterator[Block]:
    """A list's items, each after its number as the file shows it."""
    for number, item in enumerate(items.items, items.start):
        blocks = list(_blocks(item.blocks))
        label = with_superscripts(item.marker_label or "") or _label(items.marker, number)
        if label and blocks and isinstance(blocks[0], str):
            blocks[0] = f"{label} {blocks[0]}"
        yield from blocks


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return ""
    label = str(number)
    if marker.endswith("alpha") and 1 <= number <= 26:
        label = chr(ord("a") + number - 1)
    elif marker.endswith("roman") and 1 <= number < 400:
        label = ""
        for worth, letters in [*_ROMAN, (1, "i")]:
            times, number = divmod(number, worth)
            label += letters * times
    return f"{label.upper()}." if marker.startswith("upper") else f"{label}."


def _table(table: "anydoc.Table") -> Iterator[Block]:
    """A cell that is merged down is repeated. A table that only lays out text gives that text."""
    rows: list[list[str]] = []
    for number, slots in enumerate(table.grid):
        cells = []
        for column, slot in enumerate(slots):
            if slot.cell and table.kind == "layout":
                yield from _blocks(slot.cell.blocks)
            elif slot.cell:
                cells.append(_cell_text(slot.cell))
            elif slot.origin_col == column and slot.origin_row != number and table.kind == "data":
                cells.append(Merged(rows[-1][column]))
            else:
                cells.append("")
        rows.append(cells)
    if table.kind == "data":
        yield Cells(rows)


def _cell_text(cell: "anydoc.Cell") -> str:
    lines = []
    for block in _blocks(cell.blocks):
        if isinstance(block, Cells):
            lines += [" ".join(row) for row in block.rows]
        elif isinstance(block, Heading):
            lines.append(block.title)
        else:
            lines.append(str(block))
    return "\n".join(lines).strip()
