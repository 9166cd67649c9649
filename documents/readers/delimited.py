"""CSV and TSV files, with whichever separator they use."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from toolrail.documents.decoding import decode
from toolrail.documents.readers.tables import sheet_parts
from toolrail.documents.sheet_rows import SheetRow, SheetRows, column_letter
from toolrail.documents.splitting import Section
from toolrail.documents.tables.table import Table

_SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\n"])"?[ \t]*\n', re.IGNORECASE)
_SAMPLE_ROWS = 50
_LONG = 100_000  # characters; the csv module refuses a cell that is much longer


def csv_sections(data: bytes, title: str) -> Iterator[Section | Table]:
    text = decode(data)
    declared = _SEPARATOR_LINE.match(text)
    if declared:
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
    letters = [column_letter(at) for at in range(max(map(len, rows), default=0))]
    saved = [SheetRow(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
    return sheet_parts(
        enumerate(rows, 1), SheetRows(letters, saved), title, semicolons=separator == ";"
    )


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of cells, and that."""
    rows = islice(_parse(text[:_LONG], separator), _SAMPLE_ROWS)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _parse(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
