"""PowerPoint files: each slide under its title, with its tables, charts and notes."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from toolrail.documents.readers.charts import chart_tables
from toolrail.documents.readers.office import opened
from toolrail.documents.readers.outline import Block, Cells, Heading, Page, struck, superscript
from toolrail.documents.tables.cells import Merged

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_DIAGRAM_DATA = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}dm"
_ON_EVERY_SLIDE = ("SLIDE_NUMBER", "FOOTER", "DATE", "HEADER")
_SAME_ROW = 180_000  # half a centimetre, in the file's units


def pptx_blocks(data: bytes) -> Iterator[Block]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(io.BytesIO(opened(data))).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        yield Page(number, "slide")
        if (title := slide.shapes.title) is not None:
            yield Heading(1, _text(title.element))
        yield from _shapes(shape for shape in slide.shapes if shape != title)
        notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
        if notes is not None and (text := _text(notes.element)):
            yield f"Notes: {text}"


def _shapes(shapes: Iterable[Any]) -> Iterator[Block]:
    """From the top down. The file has them in the order in which they were drawn."""
    from pptx.oxml import parse_xml

    for shape in sorted(shapes, key=lambda s: (round((s.top or 0) / _SAME_ROW), s.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type.name in _ON_EVERY_SLIDE:
            continue
        if shape.element.xpath("*/p:cNvPr[@hidden='1']"):
            continue
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield Cells(_rows(shape.table))
        elif getattr(shape, "has_chart", False):
            yield from chart_tables(shape.chart.element)
        elif diagram := [e.get(_DIAGRAM_DATA) for e in shape.element.iter("{*}relIds")]:
            yield _text(parse_xml(shape.part.related_part(diagram[0]).blob))  # SmartArt
        else:
            yield _text(shape.element)


def _rows(table: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in table._tbl.tr_lst:
        cells = enumerate(row.tc_lst)
        rows.append([Merged(rows[-1][at]) if c.vMerge and rows else _text(c) for at, c in cells])
    return rows


def _text(element: Any) -> str:
    lines = []
    for paragraph in element.iter(f"{_A}p"):
        line = ""
        for mark, runs in groupby(paragraph, _mark):
            text = "".join("\n" if r.tag == f"{_A}br" else r.findtext(f"{_A}t", "") for r in runs)
            line += mark(text)
        lines.append(line)
    return "\n".join(filter(str.strip, lines))


def _mark(run: Any) -> Callable[[str], str]:
    style = next((dict(found.attrib) for found in run.findall(f"{_A}rPr")), {})
    if style.get("strike", "noStrike") != "noStrike":
        return struck
    return str if style.get("baseline", "0")[0] in "0-" else superscript
