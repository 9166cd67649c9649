"""A cell is its text. The few that the file says more about carry that with them."""

import re
import unicodedata
from typing import Literal

Cells = list[str]
Row = tuple[int, Cells]  # its number in the file, and its cells
Formula = Literal["", "sum above", "sum below", "statistic"]

_STRUCK = re.compile(r"~~.+?~~")
# After a figure, raised text is a footnote's mark. 10³ is left alone, and so is no number.
_FOOTNOTE = re.compile(r"(?<=[0-9%])(?<!\b10) ?(?:[⁰¹²³⁴-⁹]+|\^\(\w{1,3}\))$")


class Cell(str):
    """Its text is the value alone. `written` is what a passage shows, if that is more."""

    written = ""
    formula: Formula = ""  # what it works out from the other rows of its column
    is_hidden = False
    is_struck = False
    is_prominent = False  # alone in its row, and bold or merged across


class Merged(Cell):
    """The text of a cell that is merged down, as it is repeated in a later row."""


def tidy(cell: str) -> str:
    # Exports write ="007" to keep a spreadsheet from dropping the zeros.
    text = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
    text = value = unicodedata.normalize("NFC", " ".join(text.split()))
    standing = " ".join(_STRUCK.sub("", text).split()) if "~~" in text else text
    if standing != text or not text.isascii() or text.endswith(")"):
        value = _FOOTNOTE.sub("", standing or text.replace("~~", ""))
    if value == text and not isinstance(cell, Cell):
        return text
    tidied = (type(cell) if isinstance(cell, Cell) else Cell)(value)
    vars(tidied).update(getattr(cell, "__dict__", {}))
    if value != text:
        tidied.written, tidied.is_struck = tidied.written or text, not standing
    return tidied


def written(cell: str) -> str:
    return cell.written or cell if isinstance(cell, Cell) else cell


def marked(cells: Cells) -> list[Cell]:
    return [cell for cell in cells if isinstance(cell, Cell) and cell]
