"""Tables to text in which every row makes sense on its own."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from toolrail.retrievers.splitting import SIZE, Section, room_under

Row = tuple[int, list[str]]  # its number in the file, and its cells

_SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\n"])"?[ \t]*\n', re.IGNORECASE)
_SAMPLE_ROWS = 50
_LONG = 100_000  # characters; the csv module refuses a cell that is much longer
_NUMBER = re.compile(r"(?!(19|20)\d\d$)[-+¥$€£]?\d[\d,.:/ -]*%?")  # a year can name a column


def csv_rows(text: str) -> list[Row]:
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda separator: _regularity(text, separator))
    try:
        rows = list(_parse(text, separator, strict=True))
    except csv.Error:  # a quote that never closes would swallow the rest of the file
        rows = [
            next(_parse(line, separator), []) if len(line) < _LONG else line.split(separator)
            for line in text.split("\n")
        ]
    return list(enumerate(rows, 1))


def sheet_sections(rows: Iterable[Row], name: str, **place: str) -> Iterator[Section]:
    """Runs of whole rows, headed by the sheet's name and any title above its header."""
    titles, lines = _labelled(rows)
    heading = " > ".join(dict.fromkeys([name, *titles]))
    if room_under(heading) < SIZE * 0.8:  # notes rather than a title: say them once
        yield Section("\n".join(titles), name, {**place})
        heading = name
    run: list[tuple[int, str]] = []
    length = 0
    for index, (number, line) in enumerate(lines):
        run.append((number, line))
        length += len(line) + 1
        if index + 1 == len(lines) or length + len(lines[index + 1][1]) > room_under(heading):
            text = "\n".join(line for _, line in run)
            yield Section(text, heading, {**place, "rows": f"{run[0][0]}-{number}"})
            run, length = [], 0


def table_text(table: Sequence[list[str]]) -> str:
    """A table inside a document: as it stands if it fits a passage, or else row by row."""
    grid = "\n".join(" | ".join(map(_tidy, cells)) for cells in table if any(cells))
    if len(grid) <= SIZE * 0.8:
        return grid
    titles, lines = _labelled(enumerate(table))
    return "\n\n".join([*titles, *(line for _, line in lines)])


def _labelled(table: Iterable[Row]) -> tuple[list[str], list[tuple[int, str]]]:
    """The titles above the header, and each row under it as "column: value; column: value"."""
    rows = [(number, [_tidy(cell) for cell in cells]) for number, cells in table]
    rows = [(number, cells) for number, cells in rows if any(cells)]
    start = _header_position([cells for _, cells in rows[:_SAMPLE_ROWS]])
    if start is None:
        return [], [(number, " | ".join(filter(None, cells))) for number, cells in rows]
    titles = [" ".join(filter(None, cells)) for _, cells in rows[:start]]
    header, body = rows[start][1], rows[start + 1 :]
    if len(body) > 1 and _is_two_row_header(header, body[0][1], body[1][1]):
        header = _joined_header(header, body.pop(0)[1])
    lines = []
    for number, cells in body:
        pairs = zip_longest(header, cells, fillvalue="")
        line = "; ".join(f"{label}: {cell}" if label else cell for label, cell in pairs if cell)
        lines.append((number, line))
    return titles, lines


def _header_position(rows: list[list[str]]) -> int | None:
    """The first row about as full as the table, unless it is the last or holds figures."""
    filled = [len(list(filter(None, cells))) for cells in rows]
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]
    for position, cells in enumerate(rows[:-1]):
        if not _has_figures(cells) and filled[position] > max(1, usual / 2):
            return position
        if _has_figures(cells) and filled[position] >= usual:
            break
    return None


def _is_two_row_header(upper: list[str], lower: list[str], data: list[str]) -> bool:
    """Merged cells show as a first cell repeated below, or as gaps that the next row fills."""
    if upper[0] and upper[0] == lower[0]:
        return True
    pairs = list(zip_longest(upper, lower))[1:]
    has_gaps = any(below and not above for above, below in pairs)
    return has_gaps and not _has_figures(lower) and _has_figures(data)


def _has_figures(cells: list[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in cells)


def _joined_header(upper: list[str], lower: list[str]) -> list[str]:
    labels, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        labels.append(group if below == group else f"{group} {below}".strip())
    return labels


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of cells, and that."""
    rows = islice(_parse(text[:_LONG], separator), _SAMPLE_ROWS)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _parse(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _tidy(cell: str) -> str:
    # Exports write ="007" to keep a spreadsheet from dropping the zeros.
    if cell.startswith('="') and cell.endswith('"'):
        cell = cell[2:-1]
    return " ".join(cell.split())
