"""A page's words to lines and tables, in the order in which they are read.

That is the order of drawing, which follows columns of prose better than any rule of geometry.
Only what was drawn apart and belongs on one line, such as a label and its value, is moved.
"""

import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from statistics import median
from typing import NamedTuple

from toolrail.documents.readers.outline import superscript
from toolrail.documents.readers.pdf.geometry import (
    CLOSING_SIGNS,
    FIGURE,
    WIDE,
    Item,
    Line,
    PlacedTable,
    Row,
    Word,
    is_amount,
    joined,
    phrases,
    text_of,
)
from toolrail.documents.readers.pdf.unruled import with_unruled_tables

_PROSE = 11  # ems; a column of lines this wide is running text
_LABEL = 8  # ems
_TITLE_LINES = 3
_LONG_LIST = 15  # lines
_SHORT = 100  # characters; only a line this short may be a heading
_LEADER = re.compile(r"(?:[.·…‥．] ?){5,}+")


class _Shape(NamedTuple):
    is_tabular: bool
    is_prose: bool
    has_figures: bool


class _Column:
    """Lines that were drawn one under another."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.left, self.right = min(r[0].left for r in rows), max(r[-1].right for r in rows)

    @cached_property
    def shape(self) -> _Shape:
        """Needed only if another column stands beside it."""
        cut = [_cells_of(row) for row in self.rows]
        widths = [max(cell.right - cell.left for cell in row) / row[0].size for row in cut]
        is_tabular = 2 * sum(len(row) > 1 for row in cut) > len(cut)
        is_prose = len(cut) > 1 and median(widths) > _PROSE * 0.85 and not is_tabular
        has_figures = 2 * sum(bool(FIGURE.fullmatch(row[0].text)) for row in cut) > len(cut)
        return _Shape(is_tabular, is_prose, has_figures)

    def shares_lines_with(self, other: "_Column") -> bool:
        left, right = sorted((self, other), key=lambda column: column.left)
        if right.shape.has_figures or (right.right <= left.right and not right.shape.is_prose):
            return True
        are_lists = min(len(self.rows), len(other.rows)) > _LONG_LIST and not (
            left.shape.is_tabular or right.shape.is_tabular
        )
        is_label = all(row[-1].text.endswith((":", "：")) for row in left.rows)
        return is_label or not (self.shape.is_prose or other.shape.is_prose or are_lists)


def _cells_of(row: Row) -> Row:
    """A row's phrases. An index's entry, with its dots and its one number, counts as one."""
    cells = phrases(row)
    is_entry = len(cells) == 2 and _LEADER.search(text_of(row))
    return [joined(row)] if is_entry else cells


def rows_of(words: list[Word]) -> list[Row]:
    """A page's lines. Words that were drawn apart join a line that they stand level with."""
    rows: list[Row] = []
    at_height: dict[int, list[tuple[_Column, Row]]] = defaultdict(list)
    for column in _top_down(_columns(_as_drawn(words))):
        loose = 0  # how many of its last rows have joined no other
        for row in column.rows:
            host = _host_of(row, column, at_height)
            if host:
                host[:] = sorted(host + row, key=lambda word: word.left)
                if 0 < loose <= _TITLE_LINES:
                    _move_above(host, rows, loose)
                loose = 0
            else:
                loose += 1
                rows.append(list(row))
                at_height[round(row[0].y)].append((column, rows[-1]))
    return rows


def _host_of(
    row: Row, column: _Column, at_height: dict[int, list[tuple[_Column, Row]]]
) -> Row | None:
    """The earlier line that a row is part of, if any."""
    for shift in (0, -1, 1, -2, 2):
        for other, host in at_height.get(round(row[0].y) + shift, ()):
            may_join = other.shares_lines_with(column) or _are_more_cells(row, host)
            if may_join and _fits(row, host):
                return host
    return None


def _are_more_cells(row: Row, host: Row) -> bool:
    """Amounts beside a label that wraps, or one more label in a header whose cells wrap."""
    cells = phrases(row)
    if len(cells) > 1 and all(is_amount(cell.text) for cell in cells):
        return row[0].left > host[-1].right
    label = cells[0]
    is_short = label.right - label.left < _LABEL * label.size
    shapes = [re.sub(r"\d+", "0", cell.text) for cell in [label, *phrases(host)]]
    return is_short and len(label.text) > 2 and shapes[0] in shapes[1:]


def items_of(
    rows: list[Row], ruled: list[PlacedTable], is_bold: Callable[[Word], bool]
) -> list[Item]:
    found = list(with_unruled_tables(rows))
    items: list[Item] = [_line(one, is_bold) if isinstance(one, list) else one for one in found]
    _mark_full([i for i in items if isinstance(i, Line)], [r for r in found if isinstance(r, list)])
    for table in sorted(ruled, key=lambda table: table.top):
        items.insert(_position(table, items), table)
    return items


def _as_drawn(words: list[Word]) -> list[Row]:
    rows: list[Row] = []
    for word in words:
        if not rows:
            rows.append([word])
            continue
        before = rows[-1][-1]
        size = word.size if word.size > before.size else before.size
        if abs(word.y - before.y) > 0.6 * size or word.left < before.right - size:
            rows.append([word])
            continue
        is_raised = before.y - word.y > 0.2 * size and word.left - before.right < 0.2 * size
        if is_raised and before.text[-1].isdigit() and (power := re.match(r"[-−]?\d+", word.text)):
            text = before.text + superscript(power[0]) + word.text[power.end() :]
            rows[-1][-1] = before._replace(text=text, right=word.right)
        else:
            rows[-1].append(word)
    return rows


def _columns(rows: list[Row]) -> list[_Column]:
    groups: list[list[Row]] = []
    for row in rows:
        if groups and row[0].y > groups[-1][-1][0].y:
            groups[-1].append(row)
        else:
            groups.append([row])
    return [_Column(group) for group in groups]


def _top_down(columns: list[_Column]) -> list[_Column]:
    """What stands wholly above is read first. Side by side, the order of drawing holds."""
    bands: dict[_Column, int] = {}
    band, bottom = 0, -math.inf
    for column in sorted(columns, key=lambda column: column.rows[0][0].y):
        band += column.rows[0][0].y > bottom + 2
        bands[column], bottom = band, max(bottom, column.rows[-1][0].y)
    return sorted(columns, key=bands.__getitem__)


def _move_above(host: Row, rows: list[Row], count: int) -> None:
    """The last rows stand over a line that was begun earlier, as a title does over its table."""
    for row in [rows.pop() for _ in range(count)][::-1]:
        at = next(at for at, other in enumerate(rows) if other is host)
        while at and row[0].y < rows[at - 1][0].y < rows[at][0].y:
            at -= 1
        rows.insert(at, row)


def _fits(row: Row, host: Row) -> bool:
    """Whether a line's words fall beside another's, or into its blanks."""
    taken = [word for word in host if word.text.strip("_＿")]
    return not any(a.left < b.right - 2 and b.left < a.right - 2 for a in row for b in taken)


def _line(row: Row, is_bold: Callable[[Word], bool]) -> Line:
    text = _LEADER.sub(" … ", text_of(row))
    sizes: dict[float, int] = defaultdict(int)
    for word in row:
        sizes[word.size] += len(word.text)
    size = round(max(sizes, key=sizes.__getitem__), 1)
    bold = len(text) <= _SHORT and is_bold(row[0])
    bold = bold and is_bold(row[-1]._replace(at=row[-1].at + len(row[-1].text) - 1))
    line = Line(text, row[0].left, row[-1].right, row[0].y, size, bold)
    if is_amount(row[-1].text) or row[-1].text in CLOSING_SIGNS:
        line.cells = [cell.text for cell in phrases(row)]
    return line


def _mark_full(lines: list[Line], rows: list[Row]) -> None:
    """A line is full if the next line's first word would not have fitted before the margin."""
    ends = sorted(line.right for line in lines)
    for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
        word = rows[at + 1][0] if at + 1 < len(rows) else None
        near = lines[max(at - 3, 0) : at + 4]
        margin = max([line.right, *[other.right for other in near if other.left <= line.right]])
        others = bisect(ends, margin + 1) - bisect(ends, margin - 2.5 * line.size)
        is_margin = others > 2 or margin > ends[-1] - 2 * line.size
        needs = word.right - word.left if word and not WIDE.search(word.text) else 0
        has_room = margin - line.right >= needs + 1.6 * line.size
        if is_margin and not has_room and not line.is_record:
            line.is_full = sum(w.right - w.left for w in row) > 0.85 * _PROSE * line.size


def _position(table: PlacedTable, items: list[Item]) -> int:
    """After what stands nearest above it."""
    above = [at for at, item in enumerate(items) if item.y <= table.top + 2]
    over = [at for at in above if items[at].left < table.right and table.left < items[at].right]
    if not above:
        return 0
    at = max(over or above, key=lambda at: (items[at].y, at))
    while at + 1 in above and items[at + 1].y >= items[at].y:
        at += 1
    return at + 1
