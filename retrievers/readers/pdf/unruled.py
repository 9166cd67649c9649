"""Tables that only white space holds in columns."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from toolrail.retrievers.readers.pdf.geometry import FIGURE, PlacedTable, Word, phrases, unwrapped
from toolrail.retrievers.readers.titles import is_caption

Row = list[Word]

_MAX_GAP = 3.2  # ems from one row's baseline to the next
_PROSE = 14  # ems; a column of phrases this wide is running text
_MARKER = re.compile(r"\W|\W?\w{1,2}\W|[\d.]+|第.{1,8}[条章节]")


def with_unruled_tables(rows: list[Row]) -> Iterator[Row | PlacedTable]:
    cut = [phrases(row) for row in rows]
    start = 0
    while start < len(rows):
        end = _end_of_run(cut, start)
        if table := _table(cut[start:end]):
            yield table
        else:
            yield from rows[start:end]
        start = end


def _end_of_run(rows: list[Row], start: int) -> int:
    """Rows of several phrases, between which a few may have one: a label, or a wrapped cell."""
    end = start + 1
    if len(rows[start]) < 2 or is_caption(rows[start][0].text):
        return end
    for at in range(start + 1, len(rows)):
        first, above = rows[at][0], rows[at - 1][0]
        if not 0 < first.y - above.y < _MAX_GAP * first.size or at - end > 2:
            break
        if is_caption(first.text) or first.size > 1.15 * rows[start][0].size:
            break
        if len(rows[at]) > 1:
            end = at + 1
        elif any(first.left < cell.left - first.size < first.right for cell in rows[end - 1][1:]):
            break  # it runs across the columns
    return end


def _table(rows: list[Row]) -> PlacedTable | None:
    split = [row for row in rows if len(row) > 1]
    if len(split) < 2:
        return None
    edges = _edges(split)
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
    return PlacedTable(_unwrapped_rows(placed), edges, top, rows[-1][0].y)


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


def _placed(row: Row, edges: list[float]) -> list[str]:
    """A phrase that lies well within two columns goes to the first, as a merged cell does."""
    cells = [""] * (len(edges) - 1)
    for cell in row:
        column = bisect(edges, 0.7 * cell.left + 0.3 * cell.right, 1, len(cells)) - 1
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
