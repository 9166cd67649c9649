"""What a sheet's formulas say about its rows."""

import re
from collections import Counter
from collections.abc import Sequence

from toolrail.documents.sheet_rows import SheetRow, column_letter
from toolrail.documents.tables import doubts
from toolrail.documents.tables.cells import Formula

_LONGEST = 2000  # characters of a formula that is looked into
_CELL = r"([A-Z]{1,3})(\d+)"
_REFERENCES = rf"{_CELL}(?::{_CELL})?(?:[,+]{_CELL}(?::{_CELL})?)*"
_AGGREGATE = re.compile(
    rf"(?:(?:ROUND|IFERROR)\()*(?:(?P<name>SUM|AVERAGE|M(?:AX|IN|EDIAN)|COUNTA?|STDEV\S{{0,2}})\(|"
    rf"SUBTOTAL\((?P<code>\d+),)?(?P<cells>{_REFERENCES}|\w*\[[^@#\[\]]+\])(?:\)|,[\d\"-]*\))*"
)
_TEXT_OR_OTHER_SHEET = re.compile(r'"[^"]*"|![$A-Z\d:]+')
_RELATIVE_ROW = re.compile(r"(?<![A-Z_])[A-Z]{1,3}(\d+)(?![\w(])")  # B7, and not $B$7 or LOG10(
_RELATIVE_RANGE = re.compile(r"[A-Z](\d+):\$?[A-Z]{1,3}(\d+)")


def formula_kind(formula: str, row: int, column: int) -> Formula:
    """What a formula does, if it is no more than an aggregate of other rows of its own column."""
    if len(formula) > _LONGEST:
        return ""
    found = _AGGREGATE.fullmatch(formula.upper().lstrip("=+").replace("$", "").replace(" ", ""))
    if not found:
        return ""
    is_sum = found["name"] in (None, "SUM") and found["code"] in (None, "9", "109")
    if "[" in found["cells"]:  # the totals row of what Excel calls a table
        if not found["code"]:
            return ""
        return "sum above" if is_sum else "statistic"
    cells = re.findall(_CELL, found["cells"])
    rows = [int(number) for _, number in cells]
    letters = {letter for letter, _ in cells}
    if len(cells) < 2 or row in rows or letters != {column_letter(column)}:
        return ""
    if not is_sum:
        return "statistic"
    return "sum above" if min(rows) < row else "sum below"


def odd_by_formula(records: Sequence[SheetRow]) -> dict[int, str]:
    """The records whose formulas set them apart from most others, each with what is odd."""
    only_formulas = []
    over_other_rows: list[tuple[int, int]] = []  # the row's number and the column's position
    for row in records:
        formulas = row.formulas() if row.asides else {}
        if formulas and all(at in formulas for at, cell in enumerate(row.cells) if cell):
            only_formulas.append(row.number)
        for at, formula in formulas.items():
            if _runs_over_other_rows(formula, row.number):
                over_other_rows.append((row.number, at))
    odd = {}
    if 2 * len(only_formulas) < len(records):
        odd = dict.fromkeys(only_formulas, doubts.ONLY_FORMULAS)
    in_column = Counter(at for _, at in over_other_rows)
    filled = {at: sum(any(row.cells[at : at + 1]) for row in records) for at in in_column}
    for number, at in over_other_rows:
        if 2 * in_column[at] < filled[at]:
            odd[number] = doubts.OVER_OTHER_ROWS
    return odd


def _runs_over_other_rows(formula: str, row: int) -> bool:
    """Whether it takes in two other rows or more. A running balance takes in only one."""
    on_this_sheet = _TEXT_OR_OTHER_SHEET.sub("", formula[:_LONGEST].upper())
    if any(top != bottom for top, bottom in _RELATIVE_RANGE.findall(on_this_sheet)):
        return True
    rows = {int(number) for number in _RELATIVE_ROW.findall(on_this_sheet)}
    return len(rows - {row}) > 1
