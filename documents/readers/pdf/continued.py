"""Tables that go on after a page break."""

import re
from bisect import bisect
from itertools import pairwise

from toolrail.documents.readers.pdf.amounts import has_year
from toolrail.documents.readers.pdf.geometry import FIGURE, Item, Line, PlacedTable, unwrapped
from toolrail.documents.readers.pdf.ruled import is_rest_of
from toolrail.documents.readers.titles import MAX_LENGTH
from toolrail.documents.tables.headers import figure_columns, has_words

_CONTINUED = re.compile(r"续表|续上表|[(（]续[)）]|\bcontinued\b|cont'd", re.IGNORECASE)
_SAME_EDGE = 0.08  # of a table's width; columns with no rules have no exact edges
_HEADER_ROWS = 3


def join_tables(pages: list[list[Item]]) -> None:
    """Marks each table that continues the last, and repairs a row that the break cut in two."""
    for before, items in pairwise(pages):
        ending = [item for item in before[-2:] if not _says_continued(item)]
        last = ending[-1] if ending else None
        if items and isinstance(last, PlacedTable) and not last.unsure_under:
            _join(last, items)


def _join(last: PlacedTable, items: list[Item]) -> None:
    """Mark the table that starts a page, if it is more of the one that ended the page before."""
    line = items[0]
    if isinstance(line, Line) and line.cells and len(line.cells) == len(last.rows[-1]):
        items[0] = PlacedTable([line.cells], last.edges, line.y, line.y, last.centres)
    # "Table 3 (continued)" may stand above it, with its units.
    reach = 4 if any(map(_says_continued, items[:2])) else 1
    for at, table in enumerate(items[:reach]):
        if not isinstance(table, PlacedTable):
            continue
        if not table.unsure_under and (_is_more_of(last, table) or _fits_columns(last, table)):
            table.continues = True
            del items[:at]
            _mend_first_row(last, table)
        return


def _says_continued(item: Item) -> bool:
    return (
        isinstance(item, Line)
        and len(item.text) < MAX_LENGTH
        and bool(_CONTINUED.search(item.text))
    )


def _is_more_of(last: PlacedTable, table: PlacedTable) -> bool:
    if len(last.edges) != len(table.edges):
        return False
    if table.rows[0] in last.rows[:_HEADER_ROWS]:
        return True
    # All edges move together where facing pages have different margins.
    moves = [new - old for old, new in zip(last.edges, table.edges, strict=True)][1:-1]
    is_aligned = max(moves) - min(moves) < _SAME_EDGE * (last.right - last.left)
    return is_aligned and not _is_header(table.rows[0], last)


def _fits_columns(last: PlacedTable, table: PlacedTable) -> bool:
    """Without rules, a column that is empty on the second page is not seen there. Puts it back."""
    columns = [bisect(last.edges, x, 1, len(last.edges) - 1) - 1 for x in table.centres]
    width = len(last.edges) - 1
    if not last.centres or 2 * len(columns) <= width or len(set(columns)) < len(columns):
        return False
    reach = _SAME_EDGE * (last.right - last.left)
    if any(abs(x - last.centres[at]) > reach for x, at in zip(table.centres, columns, strict=True)):
        return False
    rows = []
    for row in table.rows:
        by_column = dict(zip(columns, row, strict=True))
        rows.append([by_column.get(at, "") for at in range(width)])
    if _is_header(rows[0], last):
        return False
    table.rows, table.edges, table.centres = rows, last.edges, last.centres
    return True


def _is_header(row: list[str], last: PlacedTable) -> bool:
    figures = figure_columns(last.rows[1:])
    are_periods = all(has_year(row[at]) and has_year(last.rows[0][at]) for at in figures)
    return bool(figures) and (are_periods or all(has_words(row, [at]) for at in figures))


def _mend_first_row(last: PlacedTable, table: PlacedTable) -> None:
    body = [row for row in table.rows if row not in last.rows[:_HEADER_ROWS]]
    if not body or len(last.rows) < 2:
        return
    above, first = last.rows[-1], body[0]
    pairs = [(start, rest) for start, rest in zip(above, first, strict=True) if rest]
    ends_number = any(is_rest_of(start, rest) for start, rest in pairs) and not all(first)
    is_text = all(start and not FIGURE.fullmatch(rest) for start, rest in pairs)
    is_cut_number = ends_number and len(pairs) <= len(first) / 2
    is_cut_text = is_text and not first[0] and "" in first[1:]
    if is_cut_number or is_cut_text:
        for at, rest in enumerate(first):
            if rest:
                is_rest = is_rest_of(above[at], rest)
                above[at] = above[at] + rest if is_rest else unwrapped(above[at], rest)
        first[:] = [""] * len(first)
    elif above[0] == last.rows[-2][0]:  # a cell that is merged down goes on too
        for row in body:
            if row[0]:
                break
            row[0] = above[0]
