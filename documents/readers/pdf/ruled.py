"""Tables whose cells are parted by lines."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain, groupby
from typing import NamedTuple

from toolrail.documents.readers.pdf.amounts import (
    amounts_in,
    has_year,
    stands_under,
    with_periods_parted,
)
from toolrail.documents.readers.pdf.banded import missing_rules
from toolrail.documents.readers.pdf.geometry import (
    CLOSING_SIGNS,
    CURRENCY_SIGNS,
    END_DOTS,
    FIGURE,
    SOFT_HYPHEN,
    WIDE,
    PlacedTable,
    Row,
    Rule,
    Word,
    by_baseline,
    is_amount,
    phrases,
    text_of,
    unwrapped,
)
from toolrail.documents.tables.cells import Merged

Cell = tuple[int, int]  # row, column
Lines = list[tuple[float, str]]  # a cell's, each with its baseline
Characters = Callable[[Word], list[Word]]

_NEAR = 2.5  # points between lines that are meant to be one, or to touch
_MAX_RULES = 600
_MAX_CELLS = 20_000
_RECORDS = 5
_BREAK = 6  # ems between two rows of a statement, with a heading between them
_LABEL = 25  # characters


def ruled_tables(
    words: list[Word], across: list[Rule], down: list[Rule], characters: Characters
) -> tuple[list[PlacedTable], list[Word]]:
    """The tables, and the words outside them."""
    across, down = _joined(across), _joined(down)
    if len(across) + len(down) > _MAX_RULES:
        return [], words
    tables = []
    for grid in _grids(words, across, down):
        if len(grid.xs) < 3 or len(grid.xs) * len(grid.ys) > _MAX_CELLS:
            continue
        inside = [word for word in words if grid.holds(word)]
        rows = grid.rows(inside, characters)
        outside = [word for word in words if not grid.holds(word)]
        is_a_part = _cuts_records(inside, outside) or _statement_goes_on(inside, outside)
        if _is_a_table(rows) and not is_a_part:
            rows, edges = _with_signs_joined(rows, grid.xs)
            tables.append(PlacedTable(rows, edges, grid.ys[0], grid.ys[-1]))
            words = outside
    return tables, words


def _grids(words: list[Word], across: list[Rule], down: list[Rule]) -> list["_Grid"]:
    """The grids that are drawn, and those that lines under rows imply. Inner ones come first."""
    nets = _nets(across, down)
    free = [rule for rule in across if not any(rule in net.across for net in nets)]
    more_across, more_down = missing_rules(words, free)
    nets += _nets(_joined(free + more_across), more_down)
    grids = [_Grid(list(net.across), net.down) for net in nets]
    return sorted(grids, key=lambda grid: grid.ys[-1] - grid.ys[0])


def _is_a_table(rows: list[list[str]]) -> bool:
    """Whether the rules part the cells. A box around one of a statement's columns does not."""
    longest = fused = 0
    for row in rows:
        longest = max(longest, *map(len, row))
        fused += any(map(_has_several_amounts, row))
    is_frame = len(rows) < 3 and longest > 1000  # it may only hold two columns of prose
    has_columns = any(len(row) - row.count("") > 1 for row in rows)
    return has_columns and not is_frame and 3 * fused < len(rows)


def _has_several_amounts(cell: str) -> bool:
    pieces = [piece for piece in cell.split() if piece not in CURRENCY_SIGNS]
    return len(pieces) > 1 and all(map(is_amount, pieces)) and cell.count(",") > 1


def _cuts_records(inside: list[Word], outside: list[Word]) -> bool:
    """Whether a grid has only the amounts of some rows, whose labels stand to the left of it."""
    lines = [line for line in by_baseline(inside) if is_amount(line[-1].text)]
    labelled = 0
    for line in lines:
        first = line[0]
        if is_amount(first.text) or first.text in CURRENCY_SIGNS:
            labelled += any(abs(w.y - first.y) < 1 and w.right < first.left for w in outside)
    return labelled > 0.8 * len(lines)


def _statement_goes_on(inside: list[Word], outside: list[Word]) -> bool:
    """Whether a grid holds only a statement's header or some of its rows, as a shaded band may."""
    lines = _lines_of_cells(inside)
    if not lines or len(lines[-1]) < 3:
        return False
    first, last = lines[0], lines[-1]
    reach = _BREAK * last[0].size
    below = _lines_of_cells([w for w in outside if 0 < w.y - last[0].y < reach])
    above = _lines_of_cells([w for w in outside if 0 < first[0].y - w.y < reach])
    goes_on = bool(below) and _leads_to(last, below[0])
    started_before = bool(above) and _leads_to(above[-1], first)
    is_plain = sum(len(amounts_in(line)) == len(line) - 1 for line in lines) >= len(lines) - 2
    return is_plain and (goes_on or started_before)


def _lines_of_cells(words: list[Word]) -> list[Row]:
    lines = [phrases(line) for line in by_baseline(words)]
    return [line for line in lines if len(line) > 1]


def _leads_to(upper: Row, lower: Row) -> bool:
    """Whether a row of amounts is the next after another one, or after a header of years."""
    amounts = amounts_in(lower)
    are_years = sum(has_year(cell.text) for cell in upper) == len(amounts) == len(lower) - 1
    return len(amounts) > 1 and (are_years or stands_under(lower, [upper]))


def _with_signs_joined(
    rows: list[list[str]], edges: list[float]
) -> tuple[list[list[str]], list[float]]:
    """Join to its amounts a column that only holds their currency signs or closing brackets."""
    for at in range(len(edges) - 2):
        pairs = [(row[at], row[at + 1]) for row in rows if row[at] and row[at + 1]]
        opens = all(left in CURRENCY_SIGNS and is_amount(right) for left, right in pairs)
        closes = all(is_amount(left) and right in CLOSING_SIGNS for left, right in pairs)
        if pairs and (opens or closes) and len(edges) > 3:
            rows = [[*row[:at], row[at] + row[at + 1], *row[at + 2 :]] for row in rows]
            return _with_signs_joined(rows, edges[: at + 1] + edges[at + 2 :])
    return rows, edges


def _joined(rules: list[Rule]) -> list[Rule]:
    """Lines are often drawn a cell at a time, or twice."""
    places = _distinct([rule.place for rule in rules])
    snapped = (rule._replace(place=places[bisect(places, rule.place) - 1]) for rule in rules)
    whole: list[Rule] = []
    for rule in sorted(snapped):
        if whole and whole[-1].place == rule.place and rule.start <= whole[-1].end + _NEAR:
            whole[-1] = whole[-1]._replace(end=max(whole[-1].end, rule.end))
        else:
            whole.append(rule)
    return whole


def _distinct(places: list[float]) -> list[float]:
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place - kept[-1] > _NEAR:
            kept.append(place)
    return kept


class _Net(NamedTuple):
    """Lines that touch one another."""

    across: set[Rule]
    down: list[Rule]


def _nets(across: list[Rule], down: list[Rule]) -> list[_Net]:
    """Each upright line joins into one net all those whose lines it crosses."""
    nets: list[_Net] = []
    for upright in down:
        crossed = {a for a in across if _covers(a, upright.place) and _covers(upright, a.place)}
        if not crossed:
            continue
        whole, apart = _Net(set(crossed), [upright]), []
        for net in nets:
            if net.across & crossed:
                whole.across.update(net.across)
                whole.down.extend(net.down)
            else:
                apart.append(net)
        nets = [*apart, whole]
    return nets


def _covers(rule: Rule, place: float, slack: float = _NEAR) -> bool:
    return rule.start - slack <= place <= rule.end + slack


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        # The ends count as edges, for tables with open sides and rows that a page cuts.
        self.xs, self.ys = _edges(down, across), _edges(across, down)
        self._across, self._down = _by_edge(across, self.ys), _by_edge(down, self.xs)

    def holds(self, word: Word) -> bool:
        x, y = _centre(word)
        return self.xs[0] < x < self.xs[-1] and self.ys[0] < y < self.ys[-1]

    def rows(self, words: list[Word], characters: Characters) -> list[list[str]]:
        """The text of each cell. One that is merged down is repeated."""
        if not words:
            return []
        owners = self._owners()
        lines = self._lines_by_cell(words, owners, characters)
        rows = []
        for row in range(len(self.ys) - 1):
            cells = [owners[row, column] for column in range(len(self.xs) - 1)]
            if any(cell[0] == row and cell in lines for cell in cells):
                rows += self._records_in(row, cells, lines)
        return rows

    def _lines_by_cell(
        self, words: list[Word], owners: dict[Cell, Cell], characters: Characters
    ) -> dict[Cell, Lines]:
        """Where a wide cell turns out to be several, `owners` is put right too."""
        held: dict[Cell, list[Word]] = defaultdict(list)
        for word in words:
            row = bisect(self.ys, _centre(word)[1]) - 1
            for column, piece in self._pieces(word, row, characters):
                held[owners[row, column]].append(piece)
        last_columns = {owner: column for (_, column), owner in owners.items()}
        lines = {}
        for (row, first), own in held.items():
            last = last_columns[row, first]
            parts = self._unruled_cells(own) if last > first else {}
            if not parts:
                lines[row, first] = _lines(own, self.xs[first], self.xs[last + 1])
                continue
            for column in range(first, last + 1):
                owners[row, column] = row, column
            for column, part in parts.items():
                lines[row, column] = _lines(part, self.xs[column], self.xs[column + 1])
        return lines

    def _records_in(self, row: int, cells: list[Cell], lines: dict[Cell, Lines]) -> list[list[str]]:
        """The rows of text between two rules. `cells` has the cell that each column is part of."""
        band = []
        for column, cell in enumerate(cells):
            starts_here = cell[1] == column
            band.append(lines.get(cell, []) if starts_here else [])
        records = _records(band, only_if=2 if len(self.ys) <= 5 else 4)
        for record in records:
            for column, (top, _) in enumerate(cells):
                if top < row:
                    record[column] = Merged(record[column])
        return records

    def _unruled_cells(self, words: list[Word]) -> dict[int, list[Word]]:
        """By column, where only some rows have upright rules and the others keep to them."""
        parts = defaultdict(list)
        rows = [with_periods_parted(phrases(row), row) for row in by_baseline(words)]
        for phrase in chain.from_iterable(rows):
            first = bisect(self.xs, phrase.left + 1) - 1
            last = bisect(self.xs, phrase.right - 1) - 1
            is_spaced = len(phrase.text) == 1 and WIDE.match(phrase.text)  # 合     计
            if is_spaced or first != last or not 0 <= first < len(self.xs) - 1:
                return {}
            parts[first].append(phrase)
        return parts if len(parts) > 1 and len(rows[0]) > 1 else {}

    def _owners(self) -> dict[Cell, Cell]:
        """For each square of the grid, the top left square of the cell that it is part of."""
        owners: dict[Cell, Cell] = {}
        for row in range(len(self.ys) - 1):
            for column in range(len(self.xs) - 1):
                x = (self.xs[column] + self.xs[column + 1]) / 2
                if column and not self._is_parted(row, column):
                    owners[row, column] = owners[row, column - 1]
                elif row and not any(_covers(rule, x, 0) for rule in self._across[row]):
                    above = owners[row - 1, column]
                    owners[row, column] = above if above[1] == column else (row, column)
                else:
                    owners[row, column] = row, column
        return owners

    def _is_parted(self, row: int, edge: int) -> bool:
        y = (self.ys[row] + self.ys[row + 1]) / 2
        return any(_covers(rule, y, 0) for rule in self._down[edge])

    def _pieces(self, word: Word, row: int, characters: Characters) -> Iterator[tuple[int, Word]]:
        """A word and its column, or its parts if it is two cells' text with no gap between."""

        def column(x: float) -> int:
            return bisect(self.xs, x, 1, len(self.xs) - 1) - 1

        first, last = column(word.left + 1), column(word.right - 1)
        if not any(self._is_parted(row, edge) for edge in range(first + 1, last + 1)):
            yield column(_centre(word)[0]), word
            return
        each = characters(word)
        edges = self.xs[first + 1 : last + 1]
        if any(one.left + 1 < edge < one.right - 1 for one in each for edge in edges):
            yield first, word  # it runs over the rule, as a long text in a spreadsheet does
            return
        for at, group in groupby(each, lambda one: column(_centre(one)[0])):
            run = list(group)
            text = "".join(one.text for one in run).strip()
            yield at, run[0]._replace(text=text, right=run[-1].right)


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    places = sorted({rule.place for rule in rules})
    start, end = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    if start < places[0] - 2 * _NEAR:
        places.insert(0, start)
    if end > places[-1] + 2 * _NEAR:
        places.append(end)
    return places


def _by_edge(rules: list[Rule], edges: list[float]) -> dict[int, list[Rule]]:
    found = defaultdict(list)
    for rule in rules:
        found[bisect(edges, rule.place) - 1].append(rule)
    return found


def _centre(word: Word) -> tuple[float, float]:
    return (word.left + word.right) / 2, word.y - 0.3 * word.size


def _lines(words: list[Word], left: float, right: float) -> Lines:
    """A number or an address that was too long for its cell is put together again."""
    lines: Lines = []
    was_full = False
    for row in by_baseline(words):
        text = text_of(row)
        text = END_DOTS.sub("", text) or text
        start = lines[-1][1].replace(SOFT_HYPHEN, "-") if lines else ""
        if (was_full or start.endswith("-")) and is_rest_of(start, text):
            lines[-1] = lines[-1][0], start + text
        else:
            lines.append((row[0].y, text))
        spare = (right - left) - (row[-1].right - row[-1].left)
        was_full = spare < 12 + 0.7 * row[-1].size  # Word pads each side by 5.4 points
    return lines


def is_rest_of(start: str, rest: str) -> bool:
    """Whether a cell's next line finishes a number or an address."""
    token = start.rpartition(" ")[2]
    if re.search(r"@|://", token):
        return True
    if not (re.search(r"\d[,.]?$", token) and re.match(r"[\d,.%]|[A-Z]+\d*$", rest)):
        return False
    if FIGURE.fullmatch(token) and FIGURE.fullmatch(rest):  # or are they two, one under the other?
        is_whole = re.fullmatch(r"-?\d{1,3}(,\d{3})*(\.\d+)?%?|-?\d+(\.\d+)?%?", token + rest)
        is_cut = re.search(r"[.,]$|,\d\d?$", token) or len(rest) < len(token) - 1
        return bool(is_whole and is_cut and len(token) > 3)
    return len(token) > 5


def _are_short_and_level(band: Sequence[Lines]) -> bool:
    """Records of words. Cells that wrap seldom have so many lines, and all the same number."""
    first, *others = band
    if len(first) < _RECORDS or any(len(text) > _LABEL for _, text in first):
        return False
    return all(len(cell) == len(first) for cell in others)


def _records(band: Sequence[Lines], only_if: int) -> list[list[str]]:
    """One row, or several where that many labels each have their figures and no rule between."""
    starts = _starts_of_records(band, only_if)
    if not starts:
        return [[reduce(unwrapped, (text for _, text in cell), "") for cell in band]]
    rows = [[""] * len(band) for _ in starts]
    for column, cell in enumerate(band):
        for y, text in cell:
            row = rows[max(bisect(starts, y + 2) - 1, 0)]
            row[column] = unwrapped(row[column], text)
    return rows


def _starts_of_records(band: Sequence[Lines], only_if: int) -> list[float]:
    """The baselines of the records in a band, or none if it is one record."""
    labels = [y for y, _ in band[0]]
    starts: list[float] = []
    for cell in band[1:]:
        figures = [y for y, text in cell if FIGURE.fullmatch(text)]
        starts = max(starts, figures, key=len)
    if len(starts) < only_if and _are_short_and_level(band):
        starts = labels
    if len(starts) < only_if or not all(_is_level(y, labels) for y in starts):
        return []
    without_figures = [y for y in labels if not _is_level(y, starts)]
    return sorted({*starts, *without_figures})


def _is_level(y: float, others: list[float]) -> bool:
    return any(abs(y - other) < 2 for other in others)
