"""The values that a model is shown with a column: only those that are plainly categories.

The schema goes to the model with every question, so any other value would leave the database
though nobody asked for it.
"""

import re
from collections import Counter
from collections.abc import Sequence

from toolrail.documents.tables.columns import literal
from toolrail.tools.database.backends import SQLite
from toolrail.tools.database.connection import Session, StatementError
from toolrail.tools.database.schema import LiveColumn, LiveTable
from toolrail.tools.database.sensitive import is_personal

_SAMPLED_ROWS = 2000
_SAMPLE_SECONDS = 0.5
_FEW_VALUES = 12
_LEAST_REPEATS = 5
_VALUE_SIZE = 30
_DATE = re.compile(r"\d{1,4}[-/.年]\d\d?[-/.月][\d\s:.+TZ日-]*")
_DIGIT = re.compile(r"\d")


def categories(session: Session, table: LiveTable) -> dict[str, list[str]]:
    """By column, its categories as SQL. A list that may be incomplete ends with "…"."""
    columns = [c for c in table.columns if not c.target and not is_personal(table.name, c.name)]
    found = {column.name: column.choices for column in columns if column.choices}
    sampled = [c for c in columns if not c.choices and _may_be_category(c, session)]
    if table.is_view or not sampled:  # a view may be a long query
        return found
    cells = [c.sql if c.is_integer else f"substr({c.sql}, 1, {_VALUE_SIZE + 1})" for c in sampled]
    try:
        sql = f"SELECT {', '.join(cells)} FROM {table.sql} LIMIT {_SAMPLED_ROWS + 1}"
        rows = session.fetch(sql, _SAMPLED_ROWS + 1, _SAMPLE_SECONDS)[1]
    except StatementError:  # it is locked, or the time is up
        return found
    for column, held in zip(sampled, zip(*rows, strict=True), strict=False):
        values = _date_form(held) or _repeated(held)
        if values:
            found[column.name] = values
    return found


def _may_be_category(column: LiveColumn, session: Session) -> bool:
    is_text_date = session.backend is SQLite and ("date" in column.type or "time" in column.type)
    return column.is_text or is_text_date or (column.is_integer and not column.is_key)


def _date_form(cells: Sequence[object]) -> list[str]:
    """How dates that are stored as text are written, with no date given away."""
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, str) and _DATE.fullmatch(first):
        return ["like " + _DIGIT.sub("9", first)]
    return []


def _repeated(cells: Sequence[object]) -> list[str]:
    """The values that repeat many times, if the column has only a few short ones."""
    counts = Counter(cell for cell in cells if isinstance(cell, str | int))
    if len(counts) > _FEW_VALUES:
        return []
    if any(len(str(value)) > _VALUE_SIZE or "@" in str(value) for value in counts):
        return []
    often = [value for value, count in counts.items() if count >= _LEAST_REPEATS]
    often.sort(key=lambda value: (isinstance(value, str), value))
    values = [literal(v, _VALUE_SIZE) if isinstance(v, str) else str(v) for v in often]
    if values and (len(often) < len(counts) or len(cells) > _SAMPLED_ROWS):
        values.append("…")
    return values
