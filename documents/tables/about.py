"""What is known of a table without loading it, with all that its reading left out or doubts."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from math import fsum
from typing import NamedTuple

from toolrail.documents.tables import doubts, own_total
from toolrail.documents.tables.cells import Cells, Row, written
from toolrail.documents.tables.columns import Column, Reading, Value, literal, readings, typical
from toolrail.documents.tables.doubts import NAMED_ROWS, StoredDoubt, named_rows
from toolrail.documents.tables.headers import filled
from toolrail.documents.tables.layout import Grid, is_repeated_amount
from toolrail.documents.tables.names import distinct, identifier
from toolrail.documents.tables.odd_rows import DoubtfulRows, doubtful_rows
from toolrail.documents.tables.scale import stated_scale
from toolrail.documents.tables.table import Table
from toolrail.documents.tables.values import CURRENCY, MISSING, is_figure
from toolrail.text import whole_characters

_WHOLE_ROWS, _WHOLE_CHARACTERS = 30, 1200  # of a table that is small enough to show whole
_TOTALS_KEPT = 20
_ROWS_DIGESTED = 1000
_CURRENCY_NAME = re.compile(rf"{CURRENCY}|人民币|[美欧港日][元币]|英镑|AUD|CAD|SGD|INR", re.I)
_CURRENCY_COLUMN = re.compile(r".*(currency|ccy|币种|币别|货币)", re.I)
_UNIT_COLUMN = re.compile(r"(计量)?单位|units?|uom", re.I)
_QUANTITY = re.compile(r"[数重用]量|qty|quantity|weight|volume", re.I)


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
    doubts: Sequence[StoredDoubt] = ()  # about which rows belong to it
    doubtful_rows: Sequence[DoubtfulRows] = ()
    digest: str = ""  # of its records
    scale: str = ""  # as its caption has it, such as "in millions, except per share data"


class Typed(NamedTuple):
    """A table's values by column. The first column has the rows' numbers in the file."""

    about: About
    records: list[Sequence[Value]]
    totals: list[Sequence[Value]]


class _Filled(NamedTuple):
    """A column with its values."""

    column: Column
    records: Sequence[Value]
    totals: Sequence[Value]


def typed(table: Table, grid: Grid) -> Typed:
    """A table with a type for each column, and its cells read as values of that type."""
    records = grid.records()
    totals = [row for row in grid.rows if row[0] in grid.totals.rows]
    rows = [cells for _, cells in records]
    labels = grid.header or [""] * len(rows[0])
    names = distinct(identifier(label, "c") or f"column_{n}" for n, label in enumerate(labels, 1))
    how_to_read = readings(labels, rows, grid.titles, table.semicolons)
    columns = _filled_columns(names, how_to_read, grid, records, totals)
    about = About(
        table.place,
        len(records),
        [one.column for one in columns],
        [" | ".join(filled(cells)) for _, cells in totals[-_TOTALS_KEPT:]],
        _whole(grid),
        shape=_shape(names, labels),
        left_out=named_rows([(number, _label(cells)) for number, cells in totals]),
        set_aside=_set_aside(grid),
        doubts=[doubts.stored(check) for check in grid.doubts],
        doubtful_rows=doubtful_rows(records, grid),
        digest=_digest(rows[:: len(rows) // _ROWS_DIGESTED + 1]),
        scale=_scale(table, grid, has_labels=how_to_read[0].kind == "text"),
    )
    return Typed(
        about,
        [[number for number, _ in records], *(one.records for one in columns)],
        [[number for number, _ in totals], *(one.totals for one in columns)],
    )


def _filled_columns(
    names: list[str], how_to_read: list[Reading], grid: Grid, records: list[Row], totals: list[Row]
) -> list[_Filled]:
    """The table's own columns, and then one for the odd cells, such as TBD, of each with any."""
    own: list[_Filled] = []
    added: list[_Filled] = []
    stated_totals = own_total.stated_totals(grid)
    for at, reading in enumerate(how_to_read):
        cells = [row[at] for _, row in records]
        read = {cell: reading.read(cell) for cell in dict.fromkeys(cells)}
        values = [read[cell] for cell in cells]
        column = _column(names[at], at, reading, values, grid)
        if stated_totals and reading.kind == "number" and not column.sum_doubt:
            numbers = _numbers_by_row(records, values)
            check = own_total.disagreement(at, reading.read, numbers, stated_totals)
            column = column._replace(sum_doubt=doubts.stored(check) if check else "")
        odd = {cell for cell, value in read.items() if value is None and _says_something(cell)}
        if odd:
            name = distinct([*names, f"{names[at]}_text"])[-1]
            texts = [cell if cell in odd else None for cell in cells]
            of_texts = Column(name, "text", "", typical("text", texts), "")
            added.append(_Filled(of_texts, texts, [None] * len(totals)))
            column = column._replace(odd_in=name, doubt=_odd_cells(texts, reading.kind, name))
        own.append(_Filled(column, values, [_or_text(reading, row[at]) for _, row in totals]))
    return _with_units(own) + added


def _numbers_by_row(records: list[Row], values: Sequence[Value]) -> dict[int, float]:
    numbers = {}
    for (row, _), value in zip(records, values, strict=True):
        if isinstance(value, float):
            numbers[row] = value
    return numbers


def _column(name: str, at: int, reading: Reading, values: Sequence[Value], grid: Grid) -> Column:
    may_hold_amounts = at > 0 and reading.kind == "number"
    note = ""
    if at in grid.filled_down:
        note = "a blank cell has the value above it, as the sheet names each group once"
    elif may_hold_amounts and any(is_repeated_amount(cells[at]) for _, cells in grid.rows):
        note = "a cell that is merged over several rows is only in the first"
    disagreement = grid.totals.disagreements.get(at)
    return Column(
        name,
        reading.kind,
        reading.unit,
        typical(reading.kind, values),
        reading.doubt,
        scale=reading.scale,
        note=note,
        sum_doubt=doubts.stored(disagreement) if disagreement else "",
        total=fsum(value for value in values if isinstance(value, float)),
        doubt_in_chinese=reading.doubt_in_chinese,
    )


def _or_text(reading: Reading, cell: str) -> Value:
    """A cell of a total. Its label may stand in a column of numbers, and is kept."""
    value = reading.read(cell)
    if value is None:
        return cell or None
    return value


def _says_something(cell: str) -> bool:
    return cell.startswith("#") or not MISSING.fullmatch(cell)


def _odd_cells(texts: Sequence[str | None], kind: str, name: str) -> str:
    odd = [text for text in texts if text]
    which = f"{literal(odd[0])} is"
    if len(odd) > 1:
        which = f"{len(odd)} cells such as {literal(odd[0])} are"
    return f"{which} no {kind}, so NULL here and kept in {name}"


def _with_units(columns: list[_Filled]) -> list[_Filled]:
    """Links each column of numbers to one that gives its rows different currencies or units."""
    currency, unit = _unit_columns(columns)
    linked = []
    for one in columns:
        column = one.column
        if column.kind == "number" and not column.unit and not _names_currency(column.name):
            column = column._replace(unit_in=unit if _QUANTITY.search(column.name) else currency)
        linked.append(one._replace(column=column))
    return linked


def _unit_columns(columns: list[_Filled]) -> tuple[str, str]:
    """The names of the column of currencies and of the column of units, where there are any."""
    currency = unit = ""
    for column, cells, _ in columns:
        texts = {cell for cell in cells[:5000] if isinstance(cell, str)}
        if column.kind != "text" or not 1 < len(texts) < 50:
            continue
        are_short = all(len(text.encode()) <= 6 for text in texts)
        if _CURRENCY_COLUMN.fullmatch(column.name) or all(map(_CURRENCY_NAME.fullmatch, texts)):
            currency = column.name
        elif _UNIT_COLUMN.fullmatch(column.name) and are_short:
            unit = column.name
    return currency, unit


def _names_currency(name: str) -> bool:
    return any(map(_CURRENCY_NAME.fullmatch, name.split("_")))


def _scale(table: Table, grid: Grid, has_labels: bool) -> str:
    """What the text nearest to the figures says of their scale.

    A header over numbers speaks only for its own column, but one over the rows' labels for all.
    """
    corner = grid.header[:1] if has_labels else []
    asides = []
    for number, cells in grid.rows[:3]:
        if number in grid.others or number in grid.odd_rows:
            asides.append(" ".join(filled(cells)))
    heading = str(table.place.get("heading", ""))
    texts = [*corner, *asides, " ".join(grid.titles), table.notes, table.caption, heading]
    return whole_characters(stated_scale(texts))


def _set_aside(grid: Grid) -> str:
    """As in "rows 2, 7 (headings); rows 14-30 (empty)"."""
    kinds = defaultdict(list)
    for number, kind in sorted(grid.others.items()):
        kinds[kind].append(number)
    parts = []
    for kind, numbers in kinds.items():
        spans = _spans(numbers)
        if len(spans) > NAMED_ROWS:
            spans[NAMED_ROWS:] = ["…"]
        noun = "rows" if len(numbers) > 1 else "row"
        parts.append(f"{noun} {', '.join(spans)} ({kind})")
    return "; ".join(parts)


def _spans(numbers: list[int]) -> list[str]:
    """2, 3, 4 and 7 give "2-4" and "7"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def _label(cells: Cells) -> str:
    words = dict.fromkeys(cell for cell in cells if cell and not is_figure(cell))
    return whole_characters(" ".join(list(words)[:2])[:30])


def _shape(names: list[str], labels: Cells) -> str:
    """A digest of the names that the file gives the columns. Empty if it names fewer than two."""
    own = sorted(name.lower() for name, label in zip(names, labels, strict=True) if label)
    if len(own) < 2:
        return ""
    return _digest([name for name in own if name != "section"])


def _digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def _whole(grid: Grid) -> str:
    rows = [cells for number, cells in grid.rows if grid.others.get(number) != "empty"]
    if len(rows) > _WHOLE_ROWS:
        return ""
    text = "\n".join(" | ".join(map(written, cells)).rstrip(" |") for cells in rows)
    return whole_characters(text) if len(text) <= _WHOLE_CHARACTERS else ""
