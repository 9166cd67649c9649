"""The charts, diagrams and sheets that a Word file keeps in parts of their own."""

import logging
from collections.abc import Iterator
from typing import Any

from toolrail.documents.readers.charts import chart_tables
from toolrail.documents.readers.office import OLE_MARK
from toolrail.documents.readers.outline import Block, Cells
from toolrail.documents.readers.sheets import xls_sections, xlsx_sections
from toolrail.documents.readers.word.styles import W
from toolrail.documents.tables.layout import Grid
from toolrail.documents.tables.table import Table

_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_UNSEEN = ("{*}Fallback", f"{W}del", f"{W}moveFrom")

logger = logging.getLogger(__name__)


class Embedded:
    """Reads the objects of one document, and keeps the kinds of those that it cannot read."""

    def __init__(self, part: Any, title: str) -> None:
        self._part, self._title = part, title
        self._left_out: list[str] = []

    def blocks(self, element: Any) -> Iterator[Block]:
        """What the objects in a paragraph or a table hold. One that cannot be read is marked."""
        for found in element.iter("{*}chart", "{*}relIds", "{*}OLEObject"):
            if next(found.iterancestors(*_UNSEEN), None) is not None:
                continue
            try:
                blocks = self._read(found)
            except Exception:  # a damaged or a linked object must not cost the whole document
                blocks = []
            if not blocks:
                kind = found.get("ProgID") or ("chart" if "chart" in found.tag else "object")
                self._left_out.append(kind)
                blocks = [f"[An embedded {kind} is left out here.]"]
            yield from blocks

    def warn(self) -> None:
        if self._left_out:
            logger.warning(
                "%r has embedded objects that are left out: %s. To include one, save it as a file.",
                self._title,
                ", ".join(dict.fromkeys(self._left_out)),
            )

    def _read(self, found: Any) -> list[Block]:
        from docx.oxml import parse_xml

        blob = self._part.related_parts[found.get(f"{_R}id") or found.get(f"{_R}dm")].blob
        if found.tag.endswith("}chart"):
            return list(chart_tables(parse_xml(blob)))
        if found.tag.endswith("}relIds"):  # SmartArt
            paragraphs = parse_xml(blob).iterfind(".//{*}p")
            return ["\n".join(filter(None, map(_text_of, paragraphs)))]
        if found.get("ProgID", "").startswith(("Excel.Sheet", "ET.")):
            return list(self._sheets(blob))
        return []

    def _sheets(self, workbook: bytes) -> Iterator[Cells]:
        read = xls_sections if workbook.startswith(OLE_MARK) else xlsx_sections
        for part in read(workbook, self._title):
            if isinstance(part, Table) and isinstance(part.cells, Grid):
                grid = part.cells
                rows = [grid.header] if grid.header else []
                rows += [cells for _, cells in grid.rows]
                yield Cells(rows, " ".join(grid.titles))


def _text_of(paragraph: Any) -> str:
    return "".join(text.text or "" for text in paragraph.iterfind(".//{*}t"))
