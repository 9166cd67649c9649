"""A cell is its text. The few that the file says more about carry that with them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

Cells = list[str]
Row = tuple[int, Cells]  # its number in the file, and its cells
Formula = Literal["", "sum above", "sum below", "statistic"]

_STRUCK = re.compile(r"~~.+?~~")
# After a figure, raised text is a footnote's mark. 10³ is left alone, and so is no number.
_FOOTNOTE = re.compile(r"(?<=[0-9%])(?<!\b10) ?(?:[⁰¹²³⁴-⁹]+|\^\(\w{1,3}\))$")
_UNTIDY = re.compile(r"[~=^⁰¹²³⁴-⁹]| [ |]|\| ")  # in cells that are joined by bars
_ONLY_TEXT = frozenset([str])


class Cell(str):
    """Its text is the value alone. `written` is what a passage shows, if that is more."""

    written = ""
    formula: Formula = ""  # what it works out from the other rows of its column
    is_hidden = False
    is_struck = False
    is_prominent = False  # alone in its row, and bold or merged across


class Merged(Cell):
    """The text of a cell that is merged down, as it is repeated in a later row."""


class Label(Cell):
    """A cell that its reader knows to name a column, as the dates over a balance sheet do."""


def tidy(cell: str) -> str:
    """A cell's value: on one line, with no struck-out words and no footnote's mark."""
    # Exports write ="007" to keep a spreadsheet from dropping the zeros.
    text = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
    text = value = unicodedata.normalize("NFC", " ".join(text.split()))
    standing = " ".join(_STRUCK.sub("", text).split()) if "~~" in text else text
    may_have_marks = standing != text or not text.isascii() or text.endswith(")")
    if may_have_marks:
        value = _FOOTNOTE.sub("", standing or text.replace("~~", ""))
    if isinstance(cell, Cell):
        tidied = type(cell)(value)
        vars(tidied).update(vars(cell))
    elif value == text:
        return text
    else:
        tidied = Cell(value)
    if value != text:
        tidied.written = tidied.written or text
        tidied.is_struck = not standing
    return tidied


def tidy_row(cells: Cells) -> Cells:
    """Each cell's value. One look at the whole row mostly shows that there is nothing to tidy."""
    text = "|".join(cells)
    is_plain = text.isprintable() and not _UNTIDY.search(f"|{text}|") and not has_marks(cells)
    if is_plain and unicodedata.is_normalized("NFC", text):
        return list(cells)
    return list(map(tidy, cells))


def has_marks(cells: Cells) -> bool:
    """Whether any of them is more than its text."""
    return not _ONLY_TEXT.issuperset(map(type, cells))


def written_row(cells: Cells) -> Cells:
    return list(map(written, cells)) if has_marks(cells) else cells


def written(cell: str) -> str:
    return cell.written or cell if isinstance(cell, Cell) else cell


def marked(cells: Cells) -> list[Cell]:
    return [cell for cell in cells if isinstance(cell, Cell) and cell]


def is_lone(cells: Cells) -> bool:
    """Whether exactly one of them is filled in."""
    return len(cells) - cells.count("") == 1


def cells_of(rows: Sequence[Row]) -> list[Cells]:
    return [cells for _, cells in rows]


def has_gap(rows: Sequence[Row], at: int) -> bool:
    """Whether there is a blank row just above the one at this position."""
    return rows[at][0] > rows[at - 1][0] + 1
