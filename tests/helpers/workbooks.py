"""XLSX files whose formulas have saved results, which openpyxl cannot write."""

import io
import zipfile
from xml.sax.saxutils import escape

import openpyxl


def workbook(sheets, merged=()):
    """Each sheet has its rows by number. A cell may be (formula, result) or, where a formula is
    filled down, (formula, result, group), with no formula after the first cell."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name in sheets:
        book.create_sheet(name)
    book.save(empty := io.BytesIO())
    parts = {
        f"xl/worksheets/sheet{at}.xml": _sheet(rows, merged)
        for at, rows in enumerate(sheets.values(), 1)
    }
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(data := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, parts.get(name) or source.read(name))
    return data.getvalue()


def _sheet(rows, merged):
    body = "".join(f'<row r="{n}">{"".join(map(_cell, cells))}</row>' for n, cells in rows.items())
    merges = "".join(f'<mergeCell ref="{area}"/>' for area in merged)
    return f"<worksheet><sheetData>{body}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"


def _cell(value):
    if value is None:
        return "<c/>"
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    if isinstance(value, tuple):
        shared = f' t="shared" si="{value[2]}"' if len(value) > 2 else ""
        return f"<c><f{shared}>{escape(value[0])}</f><v>{value[1]}</v></c>"
    return f"<c><v>{value}</v></c>"
