"""What is known of a table without loading it, with all that its reading left out or doubts."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import fsum
from typing import NamedTuple

from toolrail.documents.tables.cells import Cells, Row, marked, written
from toolrail.documents.tables.columns import Column, Reading, Value, literal, readings, typical
from toolrail.documents.tables.groups import is_lone_name
from toolrail.documents.tables.headers import filled
from toolrail.documents.tables.layout import Grid, is_repeated_amount
from toolrail.documents.tables.names import distinct, identifier
from toolrail.documents.tables.table import Table
from toolrail.documents.tables.values import CURRENCY, MISSING, is_figure
from toolrail.text import whole_characters

NAMED_ROWS = 5  # in one line of a result
_WHOLE_ROWS, _WHOLE_CHARACTERS = 30, 1200  # of a table that is small enough to show whole
_TOTALS_KEPT = 20
_LABELS_KEPT = 200
_CURRENCY_NAME = re.compile(rf"{CURRENCY}|人民币|[美欧港日][元币]|英镑|AUD|CAD|SGD|INR", re.I)
_CURRENCY_COLUMN = re.compile(r".*(currency|ccy|币种|币别|货币)", re.I)
_UNIT_COLUMN = re.compile(r"(计量)?单位|units?|uom", re.I)
_QUANTITY = re.compile(r"[数重用]量|qty|quantity|weight|volume", re.I)


class DoubtfulRows(NamedTuple):
    reason: str  # what is odd about each, such as "is hidden in the sheet"
    rows: list[int]
    labels: list[str]  # of the first of them


class About(NamedTuple):
    """Stored as a list, so a new field goes last and has a default."""

    place: dict[str, str | int]
    rows: int
    columns: list[Column]
    totals: list[str]  # rows of the file that are left out
    whole: str  # every row as the file has it, if the table is small
    shape: str = ""  # the same for tables with the same columns
    left_out: str = ""  # the totals, by row number and label
    set_aside: str = ""  # the other rows that are no records
    doubts: Sequence[str] = ()  # each ends a sentence that starts with the table's name
    doubtful_rows: Sequence[DoubtfulRows] = ()
    digest: str = ""  # of its records


class Typed(NamedTuple):
    """A table's values by column. The first column has the rows' numbers in the file."""

    about: About
    records: list[Sequence[Value]]
    totals: list[Sequence[Value]]


def typed(table: Table, grid: Grid) -> Typed:
    records = grid.records()
    totals = [row for row in grid.rows if row[0] in grid.totals.rows]
    labels = grid.header or [""] * len(records[0][1])
    names = distinct(identifier(h, "c") or f"column_{n}" for n, h in enumerate(labels, 1))
    columns: list[Column] = []
    values: list[Sequence[Value]] = []
    of_totals: list[Sequence[Value]] = []
    odd_columns: list[tuple[Column, Sequence[Value]]] = []
    rows = [cells for _, cells in records]
    for at, reading in enumerate(readings(labels, rows, grid.titles, table.semicolons)):
        cells = [row[at] for row in rows]
        read = {cell: reading.read(cell) for cell in dict.fromkeys(cells)}
        values.append([read[cell] for cell in cells])
        of_totals.append([_or_text(reading, cells[at]) for _, cells in totals])
        column = _column(names[at], at, reading, values[-1], grid)
        odd = {cell for cell, value in read.items() if value is None and _says_something(cell)}
        if odd:
            name = distinct([*names, f"{names[at]}_text"])[-1]
            texts = [cell if cell in odd else None for cell in cells]
            odd_columns.append((Column(name, "text", "", typical("text", texts), ""), texts))
            column = column._replace(odd_in=name, doubt=_odd_cells(texts, reading.kind, name))
        columns.append(column)
    columns = _with_units(columns, values) + [column for column, _ in odd_columns]
    values += [texts for _, texts in odd_columns]
    of_totals += [[None] * len(totals)] * len(odd_columns)
    own = sorted(name.lower() for name, label in zip(names, labels, strict=True) if label)
    about = About(
        table.place,
        len(records),
        columns,
        [" | ".join(filled(cells)) for _, cells in totals[-_TOTALS_KEPT:]],
        _whole(grid),
        shape=_digest([name for name in own if name != "section"]) if len(own) > 1 else "",
        left_out=named_rows([(number, _label(cells)) for number, cells in totals]),
        set_aside=_set_aside(grid),
        doubts=grid.doubts,
        doubtful_rows=list(_doubtful_rows(records, grid)),
        digest=_digest(rows[:: len(rows) // 1000 + 1]),
    )
    return Typed(about, [[n for n, _ in records], *values], [[n for n, _ in totals], *of_totals])


def named_rows(rows: Sequence[tuple[int, str]]) -> str:
    """As in "row 7 (Total), row 12 (Average)"."""
    named = [f"row {number} ({label})" if label else f"row {number}" for number, label in rows]
    more = f" and {len(named) - NAMED_ROWS} more" * (len(named) > NAMED_ROWS)
    return ", ".join(named[:NAMED_ROWS]) + more


def _column(name: str, at: int, reading: Reading, values: Sequence[Value], grid: Grid) -> Column:
    note = ""
    if at in grid.filled_down:
        note = "a blank cell has the value above it, as the sheet names each group once"
    elif at and reading.kind == "number" and any(is_repeated_amount(c[at]) for _, c in grid.rows):
        note = "a cell that is merged over several rows is only in the first"
    return Column(
        name,
        reading.kind,
        reading.unit,
        typical(reading.kind, values),
        reading.doubt,
        scale=reading.scale,
        note=note,
        sum_doubt=grid.totals.disagreements.get(at, ""),
        total=fsum(value for value in values if isinstance(value, float)),
    )


def _or_text(reading: Reading, cell: str) -> Value:
    value = reading.read(cell)
    return cell or None if value is None else value


def _says_something(cell: str) -> bool:
    return cell.startswith("#") or not MISSING.fullmatch(cell)


def _odd_cells(texts: Sequence[str | None], kind: str, name: str) -> str:
    odd = [text for text in texts if text]
    which = (
        f"{len(odd)} cells such as {literal(odd[0])} are" if odd[1:] else f"{literal(odd[0])} is"
    )
    return f"{which} no {kind}, so NULL here and kept in {name}"


def _with_units(columns: list[Column], values: list[Sequence[Value]]) -> list[Column]:
    """Links each column of numbers to one that gives its rows different currencies or units."""
    currency = unit = ""
    for column, cells in zip(columns, values, strict=True):
        texts = {cell for cell in cells[:5000] if isinstance(cell, str)}
        if column.kind != "text" or not 1 < len(texts) < 50:
            continue
        if _CURRENCY_COLUMN.fullmatch(column.name) or all(map(_CURRENCY_NAME.fullmatch, texts)):
            currency = column.name
        elif _UNIT_COLUMN.fullmatch(column.name) and all(len(t.encode()) <= 6 for t in texts):
            unit = column.name
    return [
        column._replace(unit_in=unit if _QUANTITY.search(column.name) else currency)
        if column.kind == "number" and not column.unit and not _names_currency(column.name)
        else column
        for column in columns
    ]


def _names_currency(name: str) -> bool:
    return any(map(_CURRENCY_NAME.fullmatch, name.split("_")))


def _set_aside(grid: Grid) -> str:
    """As in "rows 2, 7 (headings); rows 14-30 (empty)"."""
    kinds = defaultdict(list)
    for number, kind in sorted(grid.others.items()):
        kinds[kind].append(number)
    parts = []
    for kind, numbers in kinds.items():
        runs = [
            [n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])
        ]
        spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
        listed = ", ".join(spans[:NAMED_ROWS]) + ", …" * (len(spans) > NAMED_ROWS)
        parts.append(f"row{'s' * (len(numbers) > 1)} {listed} ({kind})")
    return "; ".join(parts)


def _doubtful_rows(records: list[Row], grid: Grid) -> Iterator[DoubtfulRows]:
    found = defaultdict(list)
    # A lone name stands out only among rows that are otherwise full.
    lone = {number for number, cells in records if len(cells) > 2 and is_lone_name(cells)}
    is_full = bool(lone) and all(all(cells) for number, cells in records if number not in lone)
    has_spare_column = bool(grid.header) and not grid.header[-1]
    for row in records:
        number, cells = row
        if number in grid.totals.lookalikes:
            found["may be a total"].append(row)
        if is_full and number in lone and number != records[-1][0]:
            found["may be a heading"].append(row)
        if has_spare_column and cells[-1] and _has_split_number(cells):
            found["has more cells than the header, as from an unquoted 1,200"].append(row)
        if special := marked(cells):
            if any(cell.is_hidden for cell in special):
                found["is hidden in the sheet"].append(row)
            if any(cell.is_struck for cell in special):
                found["is struck out, in whole or in part"].append(row)
    for reason, rows in found.items():
        labels = [_label(cells) for _, cells in rows[:_LABELS_KEPT]]
        yield DoubtfulRows(reason, [number for number, _ in rows], labels)


def _has_split_number(cells: Cells) -> bool:
    return any(re.fullmatch(r"\D?\d{1,3},\d{3}(\.\d+)?", f"{a},{b}") for a, b in pairwise(cells))


def _label(cells: Cells) -> str:
    words = dict.fromkeys(cell for cell in cells if cell and not is_figure(cell))
    return whole_characters(" ".join(list(words)[:2])[:30])


def _digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def _whole(grid: Grid) -> str:
    rows = [cells for number, cells in grid.rows if grid.others.get(number) != "empty"]
    if len(rows) > _WHOLE_ROWS:
        return ""
    text = "\n".join(" | ".join(map(written, cells)).rstrip(" |") for cells in rows)
    return whole_characters(text) if len(text) <= _WHOLE_CHARACTERS else ""
