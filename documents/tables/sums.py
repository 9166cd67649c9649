"""The numbers of a table, and whether a row's are the sums of other rows'."""

from array import array
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from toolrail.documents.tables.cells import Cells
from toolrail.documents.tables.values import PLAIN_NUMBER, number_in_cell

_SAMPLE = 200
MOST_ROUNDING = 0.02  # of a total


class Span(NamedTuple):
    """Some rows, with the sum of each column and how many numbers went into it."""

    rows: Sequence[int]
    sums: dict[int, float]
    terms: dict[int, int]


class Numbers:
    """Each column that holds mostly numbers. Other cells count as 0. Rows go by position."""

    def __init__(self, rows: Sequence[Cells]) -> None:
        self.columns: dict[int, array[float]] = {}
        self._steps: dict[int, array[float]] = {}  # what each number was rounded to
        for at in range(len(rows[0]) if rows else 0):
            self._read(at, [cells[at] for cells in rows])
        serials = self.columns.get(0, array("d"))
        counting = sum(serials[at] == serials[at - 1] + 1 for at in range(1, len(serials)))
        are_row_numbers = 2 * counting >= len(serials)
        if len(self.columns) > 1 and are_row_numbers:
            self.columns.pop(0, None)
        self._finest = {at: min(filter(None, self._steps[at]), default=1) for at in self.columns}

    def of(self, row: int) -> list[int]:
        """The columns in which it has a number other than 0."""
        return [at for at, values in self.columns.items() if values[row]]

    def span(self, rows: Sequence[int]) -> Span:
        parts = {at: self.parts(at, rows) for at in self.columns}
        sums = {at: sum(values) for at, values in parts.items()}
        return Span(rows, sums, {at: len(values) for at, values in parts.items()})

    def parts(self, at: int, rows: Sequence[int]) -> list[float]:
        """These rows' numbers in one column, other than 0."""
        values = self.columns[at]
        return [values[row] for row in rows if values[row]]

    def adds_up(self, row: int, at: int, total: float, terms: int, loosely: bool) -> bool:
        """Whether a cell is this total of so many terms, within what rounding them can do.

        Only `loosely` are whole numbers taken to be rounded too.
        """
        value, step = self.columns[at][row], self._finest[at]
        gap = abs(total - value) - 1e-9 * abs(value)
        last_decimal = step if step < 1 else 0
        if not terms or gap > max(MOST_ROUNDING * abs(value), last_decimal):
            return False
        rounding = step * min(terms, 3 * sqrt(terms)) / 2 if terms > 1 else 0
        if loosely:
            return gap <= rounding + self._steps[at][row] / 2
        return gap <= (rounding if step < 1 else 0)

    def matches(self, row: int, span: Span, loosely: bool) -> list[int]:
        """The columns in which the row has the span's sum."""
        return [
            at
            for at in self.of(row)
            if self.adds_up(row, at, span.sums[at], span.terms[at], loosely)
        ]

    def rounds_to(self, row: int, at: int, exact: float) -> bool:
        return abs(self.columns[at][row] - exact) < self._steps[at][row] * 0.51 + 1e-9 * abs(exact)

    def is_finer(self, row: int, at: int, others: Sequence[int]) -> bool:
        """Whether it has more decimals than they, as an average has."""
        steps = self._steps[at]
        return all(steps[row] < steps[other] for other in others if steps[other])

    def digits(self, row: int, columns: Sequence[int]) -> int:
        """How unlikely it is that these numbers match by chance. A round one proves nothing."""
        total = 0
        for at in columns:
            mantissa = f"{abs(self.columns[at][row]):.9e}".partition("e")[0]
            significant = len(mantissa.rstrip("0")) - 1  # without the point
            if significant > 1:
                total += significant
        return total

    def _read(self, at: int, cells: Cells) -> None:
        sample = [cell for cell in cells if cell][:_SAMPLE]
        points = sum(bool(number_in_cell(cell, ".")) for cell in sample)
        commas = 0 if points == len(sample) else sum(bool(number_in_cell(c, ",")) for c in sample)
        if 2 * max(points, commas) <= len(sample):
            return
        mark = "," if commas > points else "."
        read = {cell: _value_and_step(cell, mark) for cell in dict.fromkeys(cells)}
        self.columns[at] = array("d", [read[cell][0] for cell in cells])
        self._steps[at] = array("d", [read[cell][1] for cell in cells])


def _value_and_step(cell: str, mark: str) -> tuple[float, float]:
    """A cell's number, and what it was rounded to. Both are 0 if it has none."""
    if mark == "." and PLAIN_NUMBER.fullmatch(cell):
        decimals = len(cell.partition(".")[2])
        return float(cell), 10.0 ** -min(decimals, 12)
    number = number_in_cell(cell, mark)
    if not number:
        return 0, 0
    exponent = max(-12, min(int(number.value.as_tuple().exponent), 12))
    return float(number.value), 10.0**exponent


class Ledger:
    """The records so far, with the sums since any of them at hand."""

    def __init__(self, numbers: Numbers) -> None:
        self.rows: list[int] = []
        self._columns = numbers.columns
        self._sums = {at: array("d", [0]) for at in self._columns}
        self._terms = {at: array("l", [0]) for at in self._columns}

    def add(self, row: int) -> None:
        self.rows.append(row)
        for at, values in self._columns.items():
            self._sums[at].append(self._sums[at][-1] + values[row])
            self._terms[at].append(self._terms[at][-1] + bool(values[row]))

    def may_add_up(self, row: int, start: int) -> bool:
        """Whether any of a row's numbers is even near the sum since a record. This is quick."""
        for at, values in self._columns.items():
            value, sums = abs(values[row]), self._sums[at]
            if value and abs(sums[-1] - sums[start] - values[row]) <= 2 * MOST_ROUNDING * value + 1:
                return True
        return False

    def since(self, start: int) -> Span:
        """Its `rows` are only the last of them, so that a long list is not copied for each row."""
        sums = {at: column[-1] - column[start] for at, column in self._sums.items()}
        terms = {at: column[-1] - column[start] for at, column in self._terms.items()}
        return Span(self.rows[max(start, len(self.rows) - 20) :], sums, terms)
