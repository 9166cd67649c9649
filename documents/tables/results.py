"""A query's result as a model reads it, and as a citation that a person can check."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from string import ascii_lowercase
from typing import Any, NamedTuple

from langchain_core.documents import Document

from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.values import plain

MAX_ROWS = 50
ROWS_BEHIND = 5
_RESULT_SIZE = 3000  # characters
_CELL_SIZE = 500
_ID_LETTERS = 5  # digits could pass for a figure in the answer


class Result(NamedTuple):
    """Of a query on any database.

    Attributes:
        rows: Fetch one more than MAX_ROWS, and the text says that it was cut.
        notes: Lines for the model, such as the rows that an aggregate covered.
        checks: Doubts about the figures. Each is a `Check:` line, and a warning of the turn.
        sql: The query as it ran, after any repairs.
        row_count: For the first rows behind a result, how many there are in all.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()
    checks: Sequence[Check] = ()
    sql: str = ""
    row_count: int | None = None


def result_text(result: Result) -> str:
    """One row as "name: value" lines, which a small model quotes best; several as a table."""
    rows = [list(map(shown, row)) for row in result.rows[:MAX_ROWS]]
    if not rows:
        lines = ["No rows."]
    elif len(rows) == 1:
        lines = [f"{name}: {cell}" for name, cell in zip(result.columns, rows[0], strict=True)]
    else:
        lines = [" | ".join(row) for row in [result.columns, *rows]]
    kept = _lines_that_fit(lines)
    if len(result.rows) > MAX_ROWS or kept < len(lines):
        extent = f"{kept} columns" if len(rows) == 1 else f"{max(kept - 1, 0)} rows"
        remarks = [f"The result is cut after {extent}. Count, group, or select less."]
    else:
        remarks = _extremes(result) + _sum(result)
    checks = [check.line() for check in result.checks]
    return "\n".join([*lines[:kept], *remarks, *result.notes, *checks])


def _lines_that_fit(lines: list[str]) -> int:
    size = 0
    for count, line in enumerate(lines):
        size += len(line) + 1
        if size > _RESULT_SIZE:
            return count
    return len(lines)


def cited(
    sql: str, result: Result, places: Sequence[Mapping[str, Any]], behind: Result | None = None
) -> tuple[str, list[Document]]:
    """A SQL tool's content and artifact: the result, under an id that no other query has.

    Args:
        places: The metadata of each file or database that was read, with its name as "source".
        behind: The first rows that the result was worked out from. Only the person sees them.
    """
    text = result_text(result)
    parts = [sql.strip(), text]
    if behind and behind.rows:
        rows = [behind.columns, *behind.rows[:ROWS_BEHIND]]
        lines = (" | ".join(map(shown, row))[:_CELL_SIZE] for row in rows)
        parts.append("\n".join(["The first rows behind it:", *lines]))
    content = "\n\n".join(parts)
    digest = hashlib.sha256(content.encode()).digest()
    mark = "".join(ascii_lowercase[byte % 26] for byte in digest[:_ID_LETTERS])
    own = {
        "sql": sql,
        "result": _as_data(sql, result, behind),
        "toolrail_warnings": [check.english() for check in result.checks],
        "toolrail_warnings_zh": [check.chinese() for check in result.checks],
    }
    documents: dict[str, Document] = {}
    for place in places:
        id_ = f"{place['source']}#q{mark}"
        documents.setdefault(id_, Document(content, id=id_, metadata={**place, **own}))
    return "".join(f"[{id_}] " for id_ in documents) + text, list(documents.values())


def _as_data(sql: str, result: Result, behind: Result | None) -> dict[str, Any]:
    """A result as JSON can hold it, so that a page can draw a table or a chart from it."""
    rows_behind = None
    if behind:
        rows_behind = {**as_table(behind, ROWS_BEHIND), "count": behind.row_count}
    return {
        "sql": result.sql or sql,
        **as_table(result, MAX_ROWS),
        "is_cut": len(result.rows) > MAX_ROWS,
        "behind": rows_behind,
        "checks": [check.as_data() for check in result.checks],
    }


def as_table(result: Result, most_rows: int) -> dict[str, Any]:
    """The columns and the first rows, as JSON can hold them."""
    rows = [list(map(_plain_value, row)) for row in result.rows[:most_rows]]
    return {"columns": list(result.columns), "rows": rows}


def _plain_value(cell: object) -> object:
    """A number where JSON's numbers can hold it exactly, None for NULL, and otherwise text."""
    if cell is None or isinstance(cell, bool):
        return cell
    if isinstance(cell, int):
        return cell if abs(cell) <= 2**53 else str(cell)
    if isinstance(cell, float) and math.isfinite(cell):
        return float(plain(cell))
    if isinstance(cell, Decimal) and cell.is_finite() and Decimal(repr(float(cell))) == cell:
        return float(cell)
    return shown(cell)


def shown(cell: object) -> str:
    """A Decimal keeps every digit. A float loses the noise of binary fractions."""
    if isinstance(cell, float):
        text = plain(cell)
        if len(text.partition(".")[2]) > 8:  # a third, or what a subtraction left over
            return plain(round(cell, 4) if abs(cell) >= 1 else float(f"{round(cell, 14):.4g}"))
        return text
    if isinstance(cell, bytes | memoryview):
        return f"({len(cell)} bytes)"
    written = format(cell, "f") if isinstance(cell, Decimal) else str(cell)
    text = "NULL" if cell is None else " ".join(written[: 20 * _CELL_SIZE].split())
    return text if len(text) <= _CELL_SIZE else text[:_CELL_SIZE] + "…"


def _numbers(result: Result) -> list[tuple[object, Decimal]]:
    """The first cell and the last of each row that ends in a number."""
    pairs = []
    for row in result.rows:
        if type(row[-1]) in (int, float, Decimal) and Decimal(str(row[-1])).is_finite():
            pairs.append((row[0], Decimal(str(row[-1]))))
    return pairs


def _extremes(result: Result) -> list[str]:
    """A small model often leaves out ORDER BY, and then picks the wrong row by eye."""
    pairs = _numbers(result)
    values = [value for _, value in pairs]
    if len(result.columns) != 2 or len(values) < 3 or sorted(values) in (values, values[::-1]):
        return []
    highest, lowest = (
        ", ".join(shown(name) for name, value in pairs if value == extreme)[:_CELL_SIZE]
        for extreme in (max(values), min(values))
    )
    return [f"Highest: {highest}. Lowest: {lowest}."]


def _sum(result: Result) -> list[str]:
    """It also leaves out SUM, and is left with a bare list of amounts."""
    amounts = [amount for _, amount in _numbers(result)]
    if len(result.columns) != 1 or len(amounts) < 3 or all(a == int(a) for a in amounts):
        return []
    total = sum(amounts)
    is_exact = any(isinstance(cell, Decimal) for (cell,) in result.rows)
    return [f"Their sum: {shown(total if is_exact else float(total))}."]
