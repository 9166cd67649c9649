"""Finding the runs of rows that only white space holds in columns."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from toolrail.documents.readers.pdf.amounts import (
    amounts_in,
    has_year,
    stands_under,
    with_periods_parted,
)
from toolrail.documents.readers.pdf.columns import table_of
from toolrail.documents.readers.pdf.geometry import FIGURE, PlacedTable, Row, Word, phrases
from toolrail.documents.readers.titles import is_caption, is_note, scale_in

_MAX_GAP = 3.2  # ems from one row's baseline to the next
_MAX_BREAK = 5.0  # the same, between the parts of a statement
_WRAPPED = 1.6  # ems from a cell's line to its next
_LONE_LINES = 2  # in a row, in any table
_LABEL_LINES = 8  # in a row, between amounts that keep to their columns
_DIFFERENT = 5


def with_unruled_tables(rows: list[Row]) -> Iterator[Row | PlacedTable]:
    """The rows, with a table in the place of each run of them that makes one."""
    cut = _cut(rows)
    margins = _in_margins(cut)
    start = 0
    while start < len(rows):
        end = _end_of_run(cut, start, margins)
        notes = _scale_lines(cut, start, end)
        kept = [at for at in range(start, end) if at not in notes]
        table = table_of([cut[at] for at in kept], [rows[at] for at in kept])
        if table:
            yield from (rows[at] for at in notes)
            yield table
        else:
            yield from rows[start:end]
        start = end


def _scale_lines(rows: list[Row], start: int, end: int) -> list[int]:
    """Lines such as "(in millions)" under a header. They belong to the caption, and no column."""
    found = []
    for at in range(start + 1, end):
        if amounts_in(rows[at]):
            break
        if len(rows[at]) == 1 and is_note(rows[at][0].text) and scale_in(rows[at][0].text):
            found.append(at)
    return found


def _cut(rows: list[Row]) -> list[Row]:
    """Each row's phrases.

    A spreadsheet sets numbers to the right and text to the left, so two cells may touch. They are
    parted where that happens at the same place in many rows.
    """
    cut = [with_periods_parted(phrases(row), row) for row in rows]
    touching: dict[int, dict[int, int]] = defaultdict(dict)  # by x: row, and the word after
    for number, row in enumerate(rows):
        if len(cut[number]) < 2:
            continue
        for at, (before, word) in enumerate(pairwise(row), 1):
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
    if len(rows) <= 3:
        return set()
    order = sorted(range(len(rows)), key=lambda at: rows[at][0].y)
    found = set()
    for outer, *inner in (order[:6], order[::-1][:6]):
        gap, *steps = (abs(rows[a][0].y - rows[b][0].y) for a, b in pairwise([outer, *inner]))
        first, others = rows[outer][0], [rows[at] for at in inner]
        # A header row with no label over the first column also has fewer cells, but starts later.
        starts_left = first.left < min(row[0].left for row in others) + 2 * first.size
        is_sparse = len(rows[outer]) < min(4, max(map(len, others)))
        if gap > 1.6 * median(steps) and starts_left and is_sparse:
            found.add(outer)
    return found


def _end_of_run(rows: list[Row], start: int, margins: set[int]) -> int:
    """Where the rows end that may make a table with this one."""
    if len(rows[start]) < 2 or is_caption(rows[start][0].text) or start in margins:
        return start + 1
    end = _end_of_close_rows(rows, start, margins)
    while True:
        resumed = _next_record(rows, start, end, margins)
        if resumed is None:
            return end
        end = _end_of_close_rows(rows, resumed, margins)


def _end_of_close_rows(rows: list[Row], start: int, margins: set[int]) -> int:
    """Rows of several phrases, between which a few may have one: a label, or a wrapped cell."""
    end, last = start + 1, rows[start]
    has_records = bool(amounts_in(last))
    for at in range(start + 1, len(rows)):
        first = rows[at][0]
        step = (first.y - rows[at - 1][0].y) / first.size
        if not 0 < step < _MAX_GAP or at - end > _LONE_LINES or at in margins:
            break
        if is_caption(first.text) or (first.size > 1.15 * rows[start][0].size and has_records):
            break
        if len(rows[at]) > 1:
            if has_records and _is_new_header(rows[at], rows[start:at]):
                return _before_header(rows, end)
            end, last = at + 1, rows[at]
            has_records = has_records or bool(amounts_in(last))
        elif _runs_across(first, last[1:]) or first.size > 1.15 * rows[start][0].size:
            break
        elif at == end and step < _WRAPPED and _finishes(first, last):
            end = at + 1
    return end


def _before_header(rows: list[Row], end: int) -> int:
    """Leave to the next table the upper lines of its header."""
    while len(rows[end - 1]) > 1 and not amounts_in(rows[end - 1]):
        end -= 1
    return end


def _is_new_header(row: Row, above: list[Row]) -> bool:
    """A row of years or dates under amounts starts another table, perhaps of other years."""
    labels = [cell for cell in row[1:] if has_year(cell.text)]
    if amounts_in(row) or not labels:
        return False
    records = [record for record in above if amounts_in(record)]
    plain = [record for record in records if len(amounts_in(record)) == len(record) - 1]
    return 2 * len(plain) > len(records) and (len(labels) > 1 or len(records[-1]) > 2)


def _next_record(rows: list[Row], start: int, end: int, margins: set[int]) -> int | None:
    """The row where a statement goes on, after headings, long labels or a blank line."""
    run = rows[start:end]
    records = [row for row in run if amounts_in(row)]
    for at in range(end, min(end + _LABEL_LINES + 1, len(rows))):
        first = rows[at][0]
        step = (first.y - rows[at - 1][0].y) / first.size
        if not 0 < step < _MAX_BREAK or at in margins or is_caption(first.text):
            return None
        if len(rows[at]) == 1:
            if records and scale_in(first.text) and is_note(first.text):
                return None  # what follows has another scale
            continue
        if records:
            return at if stands_under(rows[at], records) else None
        is_header = sum(has_year(cell.text) for cell in run[-1]) > 1
        return at if is_header and amounts_in(rows[at]) else None
    return None


def _runs_across(line: Word, cells: Row) -> bool:
    return any(line.left < cell.left - line.size < line.right for cell in cells)


def _finishes(line: Word, above: Row) -> bool:
    """Whether a lone line is the rest of a cell in the row above."""
    if line.text[0].islower() and amounts_in(above) and line.left > above[0].left - 1:
        return True
    texts = [cell for cell in above[1:] if not FIGURE.fullmatch(cell.text)]
    return any(abs(line.left - cell.left) < 1 for cell in texts)
