"""Rows of labels and amounts, as in a financial statement, and the header that stands over them."""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from toolrail.documents.readers.pdf.geometry import Row, Word, is_amount, joined, unwrapped

Span = tuple[float, float]  # where a column's text starts and ends

_YEAR = re.compile(r"(?<![\d,.])(?:19|20)\d\d(?![\d%]|[,.]\d)")
_PERIOD = re.compile(r"\b(end(ed|ing)|as (of|at)|fiscal|years?|quarters?|[a-z]+ [0-3]\d)\b", re.I)
_OFF_CENTRE = 2.0  # ems by which a label may miss the middle of its columns
_WIDE_SPACE = 0.45  # ems


def has_year(text: str) -> bool:
    return bool(_YEAR.search(text))


def names_years(cells: Sequence[str]) -> bool:
    """Whether the cells after a row's label are a header's years, though they look like amounts."""
    amounts = [cell for cell in cells if is_amount(cell)]
    years = [cell for cell in amounts if _YEAR.fullmatch(cell.partition("(")[0].strip())]
    return bool(years) and len(years) == len(amounts)


def amounts_in(cells: Row) -> Row:
    """The amounts in a record. A header has none, nor has a line of text."""
    values = cells if is_amount(cells[0].text) else cells[1:]
    if len(cells) < 2 or names_years([cell.text for cell in values]):
        return []
    return [cell for cell in cells[1:] if is_amount(cell.text)]


def stands_under(row: Row, records: list[Row]) -> bool:
    """Whether a row has a label and then only amounts, each under an amount of these records."""
    amounts = amounts_in(row)
    if not amounts or len(amounts) < len(row) - 1:
        return False
    above: Row = []
    for record in records:
        above += amounts_in(record)
    return all(_ends_like_one_of(amount, above) for amount in amounts)


def _ends_like_one_of(amount: Word, others: Row) -> bool:
    reach = amount.size if any(map(str.isdigit, amount.text)) else 3 * amount.size  # a dash
    return any(abs(amount.right - other.right) < reach for other in others)


def header_of(lines: list[Row], words: list[Row], spans: list[Span]) -> list[str]:
    """One label for each column, from a header's lines. `words` has the same lines, uncut.

    Three Months Ended, over two columns of years, goes into the labels of both.
    """
    labels = [""] * len(spans)
    for line, own_words in zip(lines[::-1], words[::-1], strict=True):
        cells: Row = []
        for phrase in line:
            cells += _parted(phrase, own_words, spans)
        below = list(labels)
        for cell in cells[::-1]:
            for at in _columns_under(cell, cells, spans, below):
                labels[at] = unwrapped(cell.text, labels[at]) if labels[at] else cell.text
    return labels


def with_periods_parted(cells: Row, words: Row) -> Row:
    """A row's phrases, with a last one such as "May 31, 2025 May 31, 2024" cut in two."""
    last = cells[-1]
    groups = _repeats([word for word in words if word.left >= last.left])
    if len(groups) < 2 or not (has_year(last.text) or _PERIOD.search(last.text)):
        return cells
    labels = [joined(group) for group in groups]
    if all(has_year(one.text) or _PERIOD.search(one.text) for one in labels):
        return cells[:-1] + labels
    return cells


def _parted(phrase: Word, words: Row, spans: list[Span]) -> Row:
    """The labels in a phrase. In narrow columns, May 31, 2025 nearly touches May 31, 2024."""
    edges = [(before[1] + after[0]) / 2 for before, after in pairwise(spans)]
    own = [word for word in words if phrase.left <= word.left < phrase.right]
    if len(own) < 2:
        return [phrase]
    groups = [[own[0]]]
    for before, word in pairwise(own):
        if word.left - before.right > _WIDE_SPACE * word.size:
            groups.append([word])
        else:
            groups[-1].append(word)
    for candidate in (_repeats(own), groups):
        labels = [joined(group) for group in candidate]
        columns = {bisect(edges, _middle(label)) for label in labels}
        if len(columns) == len(labels) > 1:
            return labels
    return [phrase]


def _repeats(words: Row) -> list[Row]:
    """The words in runs that are alike but for digits and months, if they are made of such."""
    shapes = [_shape_of(word.text) for word in words]
    if "0" not in "".join(shapes):
        shapes = [word.text for word in words]
    for size in range(1, len(words) // 2 + 1):
        if len(words) % size == 0 and shapes[size:] == shapes[:-size]:
            return [words[at : at + size] for at in range(0, len(words), size)]
    return [words]


@lru_cache(maxsize=4096)
def _shape_of(word: str) -> str:
    return re.sub(r"[A-Z][a-z]+\.?", "A", re.sub(r"\d+", "0", word))


def _columns_under(cell: Word, line: Row, spans: list[Span], below: list[str]) -> range:
    """The columns that a label heads. `below` has what the lower lines call each column."""
    nearest = min(range(len(spans)), key=lambda at: _distance(cell, spans[at]))
    own = range(nearest, nearest + 1)
    if cell.left < spans[0][0] + cell.size:
        return range(1)
    if nearest == 0 or not any(below[1:]):
        return own
    free = []
    for at in range(1, len(spans)):
        if below[at] and min(line, key=lambda other: _distance(other, spans[at])) is cell:
            free.append(at)
    names = [label for label in below if label]
    is_group = len(set(names)) < len(names) or _PERIOD.search(cell.text)
    if len(names) > len(set(names)) and _is_one_round(free, below):
        return range(free[0], free[-1] + 1)
    centred = _centred_ranges(cell, free, spans)
    if not centred:
        return own
    if is_group:
        return max(centred, key=len)
    return min(
        centred, key=lambda columns: (round(_off_centre(cell, columns, spans)), len(columns))
    )


def _is_one_round(columns: list[int], labels: list[str]) -> bool:
    """Whether these columns' labels are those that the header repeats: 2025 2024, 2025 2024."""
    own = [labels[at] for at in columns]
    return len(own) == len(set(own)) > 1 and all(labels.count(label) > 1 for label in own)


def _centred_ranges(cell: Word, columns: list[int], spans: list[Span]) -> list[range]:
    found = []
    for first in columns:
        for last in columns:
            columns_between = range(first, last + 1)
            if columns_between and _off_centre(cell, columns_between, spans) < _OFF_CENTRE:
                found.append(columns_between)
    return found


def _off_centre(cell: Word, columns: range, spans: list[Span]) -> float:
    """In ems, from a label's middle to the middle of these columns."""
    middle = (spans[columns[0]][0] + spans[columns[-1]][1]) / 2
    return abs(middle - _middle(cell)) / cell.size


def _distance(cell: Word, span: Span) -> float:
    """From a label's middle to a column's text."""
    return max(span[0] - _middle(cell), _middle(cell) - span[1], 0)


def _middle(cell: Word) -> float:
    return (cell.left + cell.right) / 2
