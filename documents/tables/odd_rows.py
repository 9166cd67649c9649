"""Rows that are counted as records, though something about them says that they may be none."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from toolrail.documents.tables import doubts
from toolrail.documents.tables.cells import Cells, Row, marked
from toolrail.documents.tables.groups import is_lone_name
from toolrail.documents.tables.headers import filled
from toolrail.documents.tables.layout import Grid
from toolrail.text import whole_characters

_LABELS_KEPT = 200
_LABEL_SIZE = 50
_SPLIT_NUMBER = re.compile(r"\D?\d{1,3},\d{3}(\.\d+)?")


class DoubtfulRows(NamedTuple):
    reason: str  # what is odd about each, such as "is hidden in the sheet"
    rows: list[int]
    labels: list[str]  # the cells of the first of them


def doubtful_rows(records: list[Row], grid: Grid) -> list[DoubtfulRows]:
    """The odd ones among a table's records, by what is odd about them."""
    headings = _possible_headings(records)
    has_spare_column = bool(grid.header) and not grid.header[-1]
    found = defaultdict(list)
    for row in records:
        number, cells = row
        if number in grid.totals.lookalikes:
            found[doubts.MAY_BE_TOTAL].append(row)
        elif number in headings:
            found[doubts.MAY_BE_HEADING].append(row)
        elif number in grid.odd_rows:
            own = [grid.lone_cells[number]] if number in grid.lone_cells else cells
            found[grid.odd_rows[number]].append((number, own))
        if has_spare_column and cells[-1] and _has_split_number(cells):
            found[doubts.SPLIT_NUMBER].append(row)
        for reason in _odd_looks(cells):
            found[reason].append(row)
    return [_described(reason, rows) for reason, rows in found.items()]


def _described(reason: str, rows: list[Row]) -> DoubtfulRows:
    labels = []
    for _, cells in rows[:_LABELS_KEPT]:
        text = " | ".join(filled(cells))
        if len(text) > _LABEL_SIZE:
            text = text[:_LABEL_SIZE] + "…"
        labels.append(whole_characters(text))
    return DoubtfulRows(reason, [number for number, _ in rows], labels)


def _possible_headings(records: list[Row]) -> set[int]:
    """Lone names above the last row. They stand out only among rows that are otherwise full."""
    lone = {number for number, cells in records if len(cells) > 2 and is_lone_name(cells)}
    if lone and all(all(cells) for number, cells in records if number not in lone):
        last_number, _ = records[-1]
        return lone - {last_number}
    return set()


def _odd_looks(cells: Cells) -> Iterator[str]:
    special = marked(cells)
    if not special:
        return
    if any(cell.is_hidden for cell in special):
        yield doubts.HIDDEN
    if any(cell.is_struck for cell in special):
        yield doubts.STRUCK


def _has_split_number(cells: Cells) -> bool:
    return any(_SPLIT_NUMBER.fullmatch(f"{left},{right}") for left, right in pairwise(cells))
