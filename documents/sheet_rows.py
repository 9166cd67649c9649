"""A sheet's rows as the file has them, with nothing filled in, and as lines of a grid."""

import json
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from toolrail.documents.folding import ordinary
from toolrail.text import whole_characters

_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


class SheetRow(NamedTuple):
    """One row that is not blank.

    Attributes:
        asides: What the file says of a cell beside its value, by position: a formula, which
            starts with "=", a merge or a note.
    """

    number: int
    cells: Sequence[str]
    asides: Sequence[tuple[int, str]] = ()

    def formulas(self) -> dict[int, str]:
        return {at: text for at, text in self.asides if text.startswith("=")}

    def shown_cells(self) -> list[str]:
        """Each cell on one line, with its asides in braces, up to the last that has anything."""
        cells = list(self.cells)
        for at, text in self.asides:
            cells[at] = f"{cells[at]} {{{text}}}"
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells


class SheetRows(NamedTuple):
    """A run of a sheet's rows.

    Attributes:
        columns: Their letters. Records that come from no sheet have names instead.
        before: The number of the last row above these that is not blank.
        header: The rows further up that name the columns.
        unusual: The numbers of those rows that are totals, headings or otherwise no plain records.
    """

    columns: Sequence[str]
    rows: Sequence[SheetRow]
    before: int = 0
    header: Sequence[SheetRow] = ()
    unusual: Sequence[int] = ()

    def to_json(self) -> str:
        rows, header = _without_empty_asides(self.rows), _without_empty_asides(self.header)
        content = ["\t".join(self.columns), rows, self.before, header, self.unusual]
        return whole_characters(_JSON.encode(content))

    @classmethod
    def from_json(cls, text: str) -> "SheetRows":
        columns, rows, before, header, unusual = json.loads(text)
        rows, header = [SheetRow(*row) for row in rows], [SheetRow(*row) for row in header]
        return cls(columns.split("\t"), rows, before, header, unusual)

    def lines(self) -> list[str]:
        """Each row under its number, and a line for each run of blank rows."""
        lines, before = [], self.before
        for row in self.rows:
            lines += blank_lines(before, row.number)
            lines.append(grid_line(row.number, row.shown_cells()))
            before = row.number
        return lines


def grid_line(lead: int | str, cells: Sequence[str]) -> str:
    """As in "7 | Desk | 1200 {=B7*C7}"."""
    return ordinary(" | ".join([str(lead), *cells])).replace("\0", "")


def blank_lines(before: int, after: int) -> list[str]:
    """The line that stands for the rows between these two, if there are any."""
    if after - before < 2:
        return []
    if after - before == 2:
        return [f"{before + 1} (blank)"]
    return [f"{before + 1}-{after - 1} (blank)"]


def column_letter(position: int) -> str:
    """0 is A, and 26 is AA."""
    rounds, last = divmod(position, 26)
    return (column_letter(rounds - 1) if rounds else "") + ascii_uppercase[last]


def _without_empty_asides(rows: Sequence[SheetRow]) -> list[Any]:
    return [row if row.asides else row[:2] for row in rows]
