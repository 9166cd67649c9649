"""A run of rows to a table, whose columns are where its text stands."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from toolrail.documents.readers.pdf.amounts import Span, amounts_in, header_of
from toolrail.documents.readers.pdf.geometry import (
    FIGURE,
    PlacedTable,
    Row,
    Word,
    is_amount,
    joined,
    unwrapped,
)
from toolrail.documents.tables.values import BLANK, is_figure

_HEADER_ROWS = 2
_MAX_HEADER_LINES = 6
_PROSE = 14  # ems; a column of phrases this wide is running text
_ALIGNED = 3  # cells that start or end at one place, to show that a column does
_OPEN_ENDS = (",", " and", " or", " of", " to", " for", " from", " in", " at", " on", " by", " the")


def table_of(rows: list[Row], words: list[Row]) -> PlacedTable | None:
    """The table that these rows of phrases make, if any. `words` has the same rows, uncut."""
    if sum(len(row) > 1 for row in rows) < 2:
        return None
    rows = _with_tight_cells_parted(rows, words)
    header = _header_lines(rows)
    if header and _are_labels_and_amounts(rows[header:]):
        return _statement(rows, words, header)
    return _plain_table(rows) or _as_laid_out(rows, header)


def _plain_table(rows: list[Row]) -> PlacedTable | None:
    split = [row for row in rows if len(row) > 1]
    edges = _without_false_edges(rows, _edges(_spans(split, split)))
    if len(edges) < 3 or any(_fuses_amounts(row, edges) for row in split):
        return None
    placed = [_placed(row, edges) for row in rows]
    fitting = sum(len(row) == len(_filled(cells)) for row, cells in zip(rows, placed, strict=True))
    if fitting < 0.8 * len(rows) or not _looks_like_a_table(split, placed):
        return None
    return _at_its_place(_unwrapped_rows(placed), rows, edges)


def _looks_like_a_table(split: list[Row], placed: list[list[str]]) -> bool:
    """Not a numbered list, nor columns of prose, nor too few rows to tell."""
    columns = [_filled(column) for column in zip(*placed, strict=True)]
    if any(map(_is_mostly_figures, columns[1:])):
        return len(split) >= (2 if len(columns) > 2 else 3)
    widths: list[float] = []
    for row in split:
        widths += [(cell.right - cell.left) / cell.size for cell in row]
    return len(split) >= 3 and len(columns) >= 3 and median(widths) <= _PROSE


def _is_mostly_figures(column: list[str]) -> bool:
    return 2 * sum(bool(FIGURE.fullmatch(cell)) for cell in column) >= len(column)


def _header_lines(rows: list[Row]) -> int:
    """How many lines the header over some amounts has. A heading under it is no part of it."""
    first = next((at for at, row in enumerate(rows) if amounts_in(row)), 0)
    if not first:
        return 0
    amounts_start = amounts_in(rows[first])[0].left
    count = first
    while count and len(rows[count - 1]) == 1 and _is_a_heading(rows[count - 1][0], amounts_start):
        count -= 1
    return count if count <= _MAX_HEADER_LINES else 0


def _is_a_heading(line: Word, amounts_start: float) -> bool:
    is_wide = line.right - line.left > 8 * line.size and not line.text.startswith("(")
    return is_wide or line.text.isupper() or line.left < amounts_start - 4 * line.size


def _are_labels_and_amounts(body: list[Row]) -> bool:
    """Whether nearly every row is a label with amounts after it, in two columns or more."""
    split = [row for row in body if len(row) > 1]
    plain = [row for row in split if len(amounts_in(row)) == len(row) - 1]
    wide = [row for row in plain if len(row) > 2 and not is_amount(row[0].text)]
    return len(plain) >= 0.85 * len(split) and 2 * len(wide) > len(split)


def _statement(rows: list[Row], words: list[Row], header: int) -> PlacedTable | None:
    """The amounts alone say where the columns are, and the header is fitted to them."""
    body = [_with_one_label(row) for row in rows[header:]]
    records = [row for row in body if len(row) > 1]
    labelled = [row for row in records if not is_amount(row[0].text)]
    spans = _spans([row[1:] for row in labelled], [row[1:] for row in records])
    labels_end = min(max(row[0].right for row in labelled), spans[0][0] - 1)
    spans.insert(0, (min(row[0].left for row in body), labels_end))
    spans = _with_empty_columns(spans, rows[header - 1])
    edges = _edges(spans)
    if any(_fuses_amounts(row, edges) for row in records):
        return _as_laid_out(rows, header)
    labels = header_of(rows[:header], words[:header], spans)
    placed = [_placed_record(row, edges) for row in body]
    if not all(labels[2:]) or _has_empty_columns(placed):
        return _plain_table(rows) or _as_laid_out(rows, header)
    return _at_its_place([labels, *_unwrapped_rows(placed)], rows, edges)


def _with_one_label(row: Row) -> Row:
    """The row with all that stands before its first amount as one cell."""
    first = next((at for at, cell in enumerate(row) if is_amount(cell.text)), len(row))
    if first < 2 or first == len(row):
        return row
    return [joined(row[:first]), *row[first:]]


def _with_empty_columns(spans: list[Span], labels: Row) -> list[Span]:
    """Add a column for each label that stands over nothing, where there are more labels."""
    over_amounts = [label for label in labels if label.left > spans[0][1]]
    if len(over_amounts) < len(spans):
        return spans
    empty = [(label.left, label.right) for label in over_amounts if _is_clear_of(label, spans)]
    return sorted(spans + empty)


def _has_empty_columns(rows: list[list[str]]) -> bool:
    """More than one, which shows that the labels are set beside their amounts."""
    columns = list(zip(*rows, strict=True))
    return sum(not any(column) for column in columns[1:]) > 1


def _placed_record(row: Row, edges: list[float]) -> list[str]:
    """A label or a heading is in the first column, however far it is indented or runs on."""
    if is_amount(row[0].text) and row[0].left > edges[0] + 4 * row[0].size:
        return _placed(row, edges)
    cells = _placed(row[1:], edges)
    cells[0] = f"{row[0].text} {cells[0]}".strip()
    return cells


def _as_laid_out(rows: list[Row], header: int) -> PlacedTable | None:
    """Amounts whose columns are not sure: each line with its own cells, under the header."""
    if not header or sum(len(amounts_in(row)) > 1 for row in rows) < _ALIGNED:
        return None
    lines = [[cell.text for cell in row] for row in rows]
    edges = [min(row[0].left for row in rows), max(row[-1].right for row in rows)]
    top = rows[0][0].y - rows[0][0].size
    return PlacedTable(lines, edges, top, rows[-1][0].y, unsure_under=header)


def _at_its_place(cells: list[list[str]], rows: list[Row], edges: list[float]) -> PlacedTable:
    middles: list[list[float]] = [[] for _ in edges[1:]]
    for row in rows:
        for cell in row if len(row) > 1 else []:
            middles[_column(cell, edges)].append((cell.left + cell.right) / 2)
    # The first is that of the column's label, which may be set otherwise than its values.
    centres = [median(xs[1:] or xs or [edge]) for xs, edge in zip(middles, edges, strict=False)]
    top = rows[0][0].y - rows[0][0].size
    return PlacedTable(cells, edges, top, rows[-1][0].y, centres)


def _with_tight_cells_parted(rows: list[Row], words: list[Row]) -> list[Row]:
    """Cut a phrase where a figure in it stands exactly in a column of the other rows.

    The longest text of a column may end only one space before the next cell.
    """
    starts: Counter[int] = Counter()
    ends: Counter[int] = Counter()
    for row in rows:
        starts.update(round(cell.left) for cell in row[1:])
        ends.update(round(cell.right) for cell in row[1:] if is_amount(cell.text))
    fullest = max(map(len, rows))
    parted = []
    for row, own_words in zip(rows, words, strict=True):
        cells: Row = []
        for phrase in row:
            own = [word for word in own_words if phrase.left <= word.left < phrase.right]
            at = _start_of_a_cell(own, starts, ends) if 1 < len(row) < fullest else 0
            cells += [joined(own[:at]), joined(own[at:])] if at else [phrase]
        parted.append(cells)
    return parted


def _start_of_a_cell(words: Row, starts: Counter[int], ends: Counter[int]) -> int:
    """Which of a phrase's words starts another cell, or 0."""
    if len(words) < 2 or is_amount(joined(words).text):
        return 0
    for at in range(1, len(words)):
        rest = joined(words[at:])
        is_in_line = starts[round(rest.left)] >= _ALIGNED
        is_flush = is_amount(rest.text) and ends[round(rest.right)] >= _ALIGNED
        is_long = words[at - 1].right - words[0].left > 8 * rest.size
        if is_in_line or (is_flush and is_long):
            return at
    return 0


def _spans(rows: list[Row], all_rows: list[Row]) -> list[Span]:
    """Columns are where the fuller rows have text. A header over two of them must not join them."""
    counts = Counter(map(len, rows))
    usual = max(counts, key=lambda length: (counts[length], length))
    cells: Row = []
    for row in rows:
        if len(row) >= usual:
            cells += row
    spans: list[Span] = []
    for cell in sorted(cells, key=lambda cell: cell.left):
        if spans and cell.left < spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], cell.right)
        else:
            spans.append((cell.left, cell.right))
    for row in all_rows:
        for cell in row:
            if _is_clear_of(cell, spans):  # in a column that most rows leave empty
                spans.append((cell.left, cell.right))
    return sorted(spans)


def _is_clear_of(cell: Word, spans: list[Span]) -> bool:
    return all(cell.right < a - cell.size or cell.left > b + cell.size for a, b in spans)


def _edges(spans: list[Span]) -> list[float]:
    between = [(before[1] + after[0]) / 2 for before, after in pairwise(spans)]
    return [spans[0][0], *between, spans[-1][1]]


def _without_false_edges(rows: list[Row], edges: list[float]) -> list[float]:
    """A label or a dash may be set to one side of a column, and its values to the other."""
    columns = list(zip(*(_placed(row, edges) for row in rows), strict=True))
    # The first column often has no label, and then the next label is that of the figures.
    figures_follow = len(columns) > 2 and any(map(FIGURE.fullmatch, columns[2]))
    for at, (left, right) in enumerate(pairwise(columns)):
        if any(a and b for a, b in zip(left, right, strict=True)):
            continue
        is_stub = at == 0 and figures_follow
        if _has_no_values(left) or (_has_no_values(right) and not is_stub):
            return _without_false_edges(rows, edges[: at + 1] + edges[at + 2 :])
    return edges


def _has_no_values(column: Sequence[str]) -> bool:
    header, body = column[:_HEADER_ROWS], column[_HEADER_ROWS:]
    return all(map(BLANK.fullmatch, body)) and not any(map(is_figure, header))


def _fuses_amounts(row: Row, edges: list[float]) -> bool:
    columns = [_column(cell, edges) for cell in amounts_in(row)]
    return len(set(columns)) < len(columns)


def _column(cell: Word, edges: list[float]) -> int:
    """A phrase that lies well within two columns goes to the first, as a merged cell does."""
    share = 0.7 if is_amount(cell.text) else 0.3  # amounts are set to the right
    x = cell.left + share * (cell.right - cell.left)
    return bisect(edges, x, 1, len(edges) - 1) - 1


def _placed(row: Row, edges: list[float]) -> list[str]:
    cells = [""] * (len(edges) - 1)
    for cell in row:
        column = _column(cell, edges)
        cells[column] = f"{cells[column]} {cell.text}".lstrip()
    return cells


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _unwrapped_rows(rows: list[list[str]]) -> list[list[str]]:
    """Join a line to the row above if it only finishes that row's cells."""
    whole = [rows[0]]
    was_centred = False
    for row in rows[1:]:
        above = whole[-1]
        is_under_label = not any(above[1:]) and not above[0].endswith((":", "："))
        # A label on two lines may have its figures halfway down.
        is_centred = is_under_label and not row[0]
        ends_label = was_centred and not any(row[1:])
        goes_on = is_under_label and _label_goes_on(above[0], row[0])
        if is_centred or ends_label or goes_on or _finishes_cells(above, row):
            whole[-1] = [unwrapped(a, b) if b else a for a, b in zip(above, row, strict=True)]
        else:
            whole.append(row)
        was_centred = is_centred
    return whole


def _label_goes_on(start: str, rest: str) -> bool:
    is_open = start.endswith(_OPEN_ENDS) or start.count("(") > start.count(")")
    first_word = rest.partition(" ")[0]
    is_long = len(start) > 30  # as a line must be that had to wrap
    starts_small = first_word[:1].islower() and first_word.islower()  # and not iPhone
    return is_open or starts_small or (is_long and first_word[:1] in tuple("0123456789$("))


def _finishes_cells(above: list[str], row: list[str]) -> bool:
    """Whether a line has only more words for some cells of the row above."""
    if all(row) or any(FIGURE.fullmatch(cell) for cell in row[1:]):
        return False
    if row[0] and not row[0][0].islower() and not _is_rest_of_label(above, row):
        return False
    return all(start for start, rest in zip(above, row, strict=True) if rest)


def _is_rest_of_label(above: list[str], row: list[str]) -> bool:
    return not any(row[1:]) and _label_goes_on(above[0], row[0])
