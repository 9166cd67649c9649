"""Tables that only white space holds in columns."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from toolrail.documents.readers.pdf.geometry import FIGURE, PlacedTable, Word, phrases, unwrapped
from toolrail.documents.readers.titles import is_caption
from toolrail.documents.tables.values import BLANK, is_figure

Row = list[Word]

_MAX_GAP = 3.2  # ems from one row's baseline to the next
_WRAPPED = 1.6  # ems from a cell's line to its next
_HEADER_ROWS = 2
_DIFFERENT = 5
_PROSE = 14  # ems; a column of phrases this wide is running text
_MARKER = re.compile(r"\W|\W?\w{1,2}\W|[\d.]+|第.{1,8}[条章节]")


def with_unruled_tables(rows: list[Row]) -> Iterator[Row | PlacedTable]:
    cut = _cut(rows)
    margins = _in_margins(cut)
    start = 0
    while start < len(rows):
        end = _end_of_run(cut, start, margins)
        if table := _table(cut[start:end]):
            yield table
        else:
            yield from rows[start:end]
        start = end


def _cut(rows: list[Row]) -> list[Row]:
    """A spreadsheet sets numbers to the right and text to the left, so two cells may touch."""
    cut = [phrases(row) for row in rows]
    touching: dict[int, dict[int, int]] = defaultdict(dict)  # by x: row, and the word after
    for number, row in enumerate(rows):
        for at in range(1, len(row)) if len(cut[number]) > 1 else ():
            before, word = row[at - 1 : at + 1]
            has_space = word.at == before.at + len(before.text) + 1 and not word.is_close
            if not has_space and FIGURE.fullmatch(before.text):
                touching[round(word.left)][number] = at
    for starts in touching.values():
        # After 2025 or 12, the same word each time is a unit, such as 年 or 件.
        firsts = {rows[number][at].text[:2] for number, at in starts.items()}
        if sum(len(first) > 1 for first in firsts) >= _DIFFERENT:
            for number, at in starts.items():
                cut[number] = phrases(rows[number][:at]) + phrases(rows[number][at:])
    return cut


def _in_margins(rows: list[Row]) -> set[int]:
    """A running header or footer in two parts looks like one more row of a table next to it."""
    order = sorted(range(len(rows)), key=lambda at: rows[at][0].y)
    found = set()
    for outer, *inner in (order[:6], order[:-7:-1]) if len(order) > 3 else ():
        gap, *steps = (abs(rows[a][0].y - rows[b][0].y) for a, b in pairwise([outer, *inner]))
        first, others = rows[outer][0], [rows[at] for at in inner]
        # A header row with no label over the first column also has fewer cells, but starts later.
        starts_left = first.left < min(row[0].left for row in others) + 2 * first.size
        is_sparse = len(rows[outer]) < min(4, max(map(len, others)))
        if gap > 1.6 * median(steps) and starts_left and is_sparse:
            found.add(outer)
    return found


def _end_of_run(rows: list[Row], start: int, margins: set[int]) -> int:
    """Rows of several phrases, between which a few may have one: a label, or a wrapped cell."""
    end, cells = start + 1, rows[start][1:]
    if len(rows[start]) < 2 or is_caption(rows[start][0].text) or start in margins:
        return end
    for at in range(start + 1, len(rows)):
        first, above = rows[at][0], rows[at - 1][0]
        if not 0 < first.y - above.y < _MAX_GAP * first.size or at - end > 2 or at in margins:
            break
        if is_caption(first.text) or first.size > 1.15 * rows[start][0].size:
            break
        if len(rows[at]) > 1:
            end, cells = at + 1, rows[at][1:]
        elif any(first.left < cell.left - first.size < first.right for cell in cells):
            break  # it runs across the columns
        elif at == end and first.y - above.y < _WRAPPED * first.size and _is_under(first, cells):
            end = at + 1
    return end


def _is_under(line: Word, cells: Row) -> bool:
    return any(abs(line.left - cell.left) < 1 and not FIGURE.fullmatch(cell.text) for cell in cells)


def _table(rows: list[Row]) -> PlacedTable | None:
    split = [row for row in rows if len(row) > 1]
    if len(split) < 2:
        return None
    edges = _without_false_edges(rows, _edges(split))
    if len(edges) < 3:
        return None
    placed = [_placed(row, edges) for row in rows]
    columns = [list(filter(None, column)) for column in zip(*placed, strict=True)]
    figures = [
        2 * sum(bool(FIGURE.fullmatch(c)) for c in column) >= len(column) for column in columns
    ]
    is_list = all(map(_MARKER.fullmatch, columns[0])) and len(columns) == 2
    widths = [(cell.right - cell.left) / cell.size for row in split for cell in row]
    fits = sum(
        len(row) == len(cells) - cells.count("") for row, cells in zip(rows, placed, strict=True)
    )
    has_figures = any(figures[1:])
    if fits < 0.8 * len(rows) or len(split) < (2 if has_figures and len(columns) > 2 else 3):
        return None
    if not has_figures and (is_list or len(columns) < 3 or median(widths) > _PROSE):
        return None
    top = rows[0][0].y - rows[0][0].size
    middles: list[list[float]] = [[] for _ in columns]
    for cell in (cell for row in split for cell in row):
        middles[_column(cell, edges)].append((cell.left + cell.right) / 2)
    centres = [median(xs[1:] or xs or [edge]) for xs, edge in zip(middles, edges, strict=False)]
    return PlacedTable(_unwrapped_rows(placed), edges, top, rows[-1][0].y, centres)


def _edges(rows: list[Row]) -> list[float]:
    """Columns are where the fuller rows have text. A header over two of them must not join them."""
    usual = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]
    spans: list[list[float]] = []
    for left, right in sorted((c.left, c.right) for row in rows if len(row) >= usual for c in row):
        if spans and left < spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], right)
        else:
            spans.append([left, right])
    for cell in (cell for row in rows for cell in row):  # a column that most rows leave empty
        if all(
            cell.right < left - cell.size or cell.left > right + cell.size for left, right in spans
        ):
            spans.append([cell.left, cell.right])
    spans.sort()
    return [spans[0][0], *((a[1] + b[0]) / 2 for a, b in pairwise(spans)), spans[-1][1]]


def _without_false_edges(rows: list[Row], edges: list[float]) -> list[float]:
    """A label or a dash may be set to one side of a column, and its values to the other."""
    columns = list(zip(*(_placed(row, edges) for row in rows), strict=True))
    for at, (left, right) in enumerate(pairwise(columns)):
        if any(a and b for a, b in zip(left, right, strict=True)):
            continue
        # The first column often has no label, and then the next label is that of the figures.
        is_stub = not at and any(FIGURE.fullmatch(c) for column in columns[2:3] for c in column)
        if _has_no_values(left) or (_has_no_values(right) and not is_stub):
            return _without_false_edges(rows, edges[: at + 1] + edges[at + 2 :])
    return edges


def _has_no_values(column: Sequence[str]) -> bool:
    header, body = column[:_HEADER_ROWS], column[_HEADER_ROWS:]
    return all(map(BLANK.fullmatch, body)) and not any(map(is_figure, header))


def _column(cell: Word, edges: list[float]) -> int:
    """A phrase that lies well within two columns goes to the first, as a merged cell does."""
    return bisect(edges, 0.7 * cell.left + 0.3 * cell.right, 1, len(edges) - 1) - 1


def _placed(row: Row, edges: list[float]) -> list[str]:
    cells = [""] * (len(edges) - 1)
    for cell in row:
        column = _column(cell, edges)
        cells[column] = f"{cells[column]} {cell.text}".lstrip()
    return cells


def _unwrapped_rows(rows: list[list[str]]) -> list[list[str]]:
    """Joins a line to the row above if it only finishes that row's cells."""
    whole = [rows[0]]
    is_centred = False  # a label on two lines may have its figures halfway down
    for row in rows[1:]:
        above = whole[-1]
        ends_label, is_centred = is_centred and not any(row[1:]), not any(above[1:]) and not row[0]
        has_figures = any(FIGURE.fullmatch(cell) for cell in row)
        label_goes_on = not any(above[1:]) and row[0][:1].islower()
        finishes = not has_figures and (not row[0] or row[0][0].islower()) and not all(row)
        if (
            label_goes_on
            or is_centred
            or ends_label
            or (finishes and all(a for a, b in zip(above, row, strict=True) if b))
        ):
            whole[-1] = [unwrapped(a, b) if b else a for a, b in zip(above, row, strict=True)]
        else:
            whole.append(row)
    return whole
