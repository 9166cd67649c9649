"""A table that a model wrote in its answer, as a sheet to download."""

import re
from decimal import Decimal
from typing import Any

from bs4 import BeautifulSoup, Tag

from toolrail.documents.export import Sheet
from toolrail.documents.tables.values import CURRENCY, Number, number_in_cell
from toolrail.graphs.tables import doubted_sheet
from toolrail.server.turns import View
from toolrail.text import is_chinese

_UNIT = re.compile(f"{CURRENCY}|%")
_CODE = re.compile(r"0\d.*|\+\d{8,}|.*\d \d.*")  # such as 007, or a telephone number
_UNSUPPORTED = ("These figures are not supported: {}.", "以下数字没有依据：{}。")
_UNCHECKED = ("The answer is unfinished.", "回答尚未写完。")


def answer_sheets(view: View) -> list[Sheet]:
    """Each table of an answer as the person saw it, without its citation numbers."""
    page = BeautifulSoup(view["html"], "html.parser")
    for citation in page.select(".citation"):
        citation.decompose()
    for line_break in page.select("br"):
        line_break.replace_with("\n")
    return [_sheet(table, view) for table in page.select("table")]


def _sheet(table: Tag, view: View) -> Sheet:
    columns = [cell.get_text().strip() for cell in table.select("th")]
    rows: list[list[Any]] = []
    marked = set()
    for line in table.select("tbody tr"):
        cells = line.select("td")
        marked |= {(len(rows), at) for at, cell in enumerate(cells) if cell.select(".unsupported")}
        rows.append([cell.get_text().strip() for cell in cells])
    for at in range(len(columns)):
        values, unit = _as_numbers([row[at] for row in rows])
        if unit and unit not in columns[at]:
            columns[at] += f" ({unit})"
        for row, value in zip(rows, values, strict=True):
            row[at] = value
    sheet = doubted_sheet(columns, rows, _doubts(table, view), view["question"])
    sheet.marked = {*sheet.marked, *marked}
    return sheet


def _as_numbers(texts: list[str]) -> tuple[list[str | Decimal | None], str]:
    """A column's values, and the currency or % that all its numbers have, for its header."""
    numbers = [_number(text) for text in texts]
    units = {number.unit for number in numbers if number}
    unit = units.pop() if len(units) == 1 else ""
    values: list[str | Decimal | None] = []
    for text, number in zip(texts, numbers, strict=True):
        values.append(number.value if number and number.unit == unit else text or None)
    return values, unit


def _number(text: str) -> Number | None:
    number = None if _CODE.fullmatch(text) else number_in_cell(text)
    if not number or (number.unit and not _UNIT.fullmatch(number.unit)):
        return None
    return number


def _doubts(table: Tag, view: View) -> list[str]:
    chinese = is_chinese(view["question"])
    doubts = list(view["warnings"])
    unsupported = dict.fromkeys(figure.get_text() for figure in table.select(".unsupported"))
    if unsupported:
        doubts.insert(0, _UNSUPPORTED[chinese].format("; ".join(unsupported)))
    if view["unchecked"] or view["ending"] == "cut_off":
        doubts.append(_UNCHECKED[chinese])
    return doubts
