"""Which rows name the columns, and whether the labels run down the side instead."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from toolrail.documents.dates import read_date
from toolrail.documents.tables.cells import Cells, Label
from toolrail.documents.tables.values import MISSING, is_figure, number_in_cell

SAMPLE_ROWS = 50
_MAX_HEADER_ROWS = 4
_MAX_DETAILS = 8  # rows above a header
# How the names of fields end. Only they tell a form from a table of text with two columns.
_FIELD = re.compile(
    r"([:：]|名|名称|人|者|电话|手机|传真|邮箱|邮编|地址|地点|日期|时间|期限|年月|方式|银行|户行|号|"
    r"号码|代码|编码|部门|单位|职务|职位|岗位|性别|年龄|民族|籍贯|学历|金额|资本|预算|类型|类别|"
    r"性质|范围|事由|原因|用途|备注|说明|内容|状态|意见|代表|项目|值|定义|含义|\b(name|date|phone|"
    r"tel|fax|e-?mail|address|contact|number|no\.?|id|code|bank|account|company|vendor|supplier|"
    r"department|title|manager|owner|by|terms|method|type|status|amount|purpose|reason|notes?|"
    r"description|value|country|city|website|currency|location))$",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"items?|product|region|category|month|team|地区|产品|月份|科目|指标", re.I)


def filled(cells: Cells) -> Cells:
    return [cell for cell in cells if cell]


def names_a_field(cell: str) -> bool:
    return len(cell) <= 40 and bool(_FIELD.search(cell))


def figure_columns(rows: Sequence[Cells]) -> list[int]:
    """Those that hold mostly numbers or dates."""
    return [
        at
        for at, column in enumerate(zip(*rows[:SAMPLE_ROWS], strict=True))
        if 2 * sum(map(is_figure, column)) > sum(not MISSING.fullmatch(cell) for cell in column)
    ]


def has_figures(cells: Cells) -> bool:
    return any(map(is_figure, cells))


def has_words(cells: Cells, columns: Sequence[int]) -> bool:
    """Whether any of these cells holds a name, where a record would hold a figure or nothing."""
    return any(
        not (MISSING.fullmatch(cells[at]) or is_figure(cells[at]) or cells[at].isdigit())
        for at in columns
    )


def header_rows(rows: Sequence[Cells]) -> range:
    """Their positions. Rows above them are titles. Empty if the table starts with a record."""
    rows = rows[:SAMPLE_ROWS]
    counts = [len(filled(cells)) for cells in rows]
    usual = max(Counter(counts).items(), key=lambda pair: pair[::-1])[0]
    if max(counts) == 1:
        first = next((at for at, cells in enumerate(rows) if has_figures(cells)), 0)
        first = first or int(names_a_field("".join(rows[0])))
        return range(max(first - 1, 0), first)
    if (wide := wide_header(rows)) and not _continues(rows[wide], rows[wide + 1], rows[wide + 2 :]):
        return range(wide, wide + 1)
    for at, cells in enumerate(rows[:-1]):
        if counts[at] < 2 or _is_detail(cells, rows[at + 1 :], usual):
            continue
        if (
            _is_pairs(cells)
            and (later := _full_header(rows, at + 1))
            and rows[later][0] != cells[0]
        ):
            continue
        if counts[at] > usual / 2 or _continues(cells, rows[at + 1], rows[at + 2 :]):
            if names_columns(cells, rows[at + 1 :]):
                end = at + 1
                while end < min(at + _MAX_HEADER_ROWS, len(rows) - 1) and _continues(
                    rows[end - 1], rows[end], rows[end + 1 :]
                ):
                    end += 1
                if (later := _full_header(rows, end)) and counts[at] < counts[later]:
                    continue
                return range(at, end)
            if counts[at] >= usual:
                break
    return range(0)


def wide_header(rows: Sequence[Cells]) -> int:
    """The position of a full row of names under lines that keep to the first two columns, or 0."""
    at = next((at for at, cells in enumerate(rows[: _MAX_DETAILS + 1]) if any(cells[2:])), 0)
    if at < 2 or at + 1 == len(rows) or len(cells := rows[at]) < 5 or cells[0] == rows[at - 1][0]:
        return 0
    is_names = all(cells) and len(set(cells)) == len(cells) and not has_figures(cells)
    return at if is_names and not _is_pairs(cells) and any(rows[at + 1][2:]) else 0


def may_be_record(header: Cells) -> bool:
    """ "Rent, 2000" could name a column after a year, as "Region, 2024" does."""
    if len(header) != 2 or not re.fullmatch(r"(19|20)\d\d", header[1]):
        return False
    return bool(header[0]) and not (names_a_field(header[0]) or _SUBJECT.fullmatch(header[0]))


def joined(header: Sequence[Cells]) -> Cells:
    """One label for each column. A group's name covers the gaps to its right."""
    labels, above = [], [""] * len(header)
    for column in zip(*header, strict=True):
        last = max((level for level, cell in enumerate(column) if cell), default=0)
        own = next((level for level, cell in enumerate(column) if cell), 0)
        above = [*above[:own], *column[own:]]
        labels.append(" ".join(dict.fromkeys(filled(above[: last + 1]))))
    return labels


def is_form(rows: Sequence[Cells]) -> bool:
    """Labels down the side, each with its value to the right."""
    pairs = [cells for cells in map(filled, rows[: 2 * SAMPLE_ROWS]) if len(cells) > 1]
    labels = [cell for cells in pairs for cell in cells[:-1:2]]
    if wide_header(rows):
        return False
    if len(pairs) < 2 or has_figures(labels) or len(set(labels)) < 0.8 * len(labels):
        return False
    if all(map(names_a_field, pairs[0])) or 2 * sum(len(cells) % 2 for cells in pairs) > len(pairs):
        return False
    if any(label.endswith((":", "：")) for label in labels[:1]):
        return all(cells[0].endswith((":", "：")) for cells in pairs[-2:])
    if not has_figures(pairs[0]) and all(is_figure(cells[1]) for cells in pairs[1:]):
        return False
    # A list of banks has the same ending all the way down.
    endings = [found[1].lower() for label in labels if (found := _FIELD.search(label[-40:]))]
    return 2 * len(endings) > len(labels) and 2 * len(set(endings)) > len(endings)


def names_columns(cells: Cells, below: Sequence[Cells]) -> bool:
    """A header may hold figures too: the days of a month, or the rounds of a match."""
    if any(isinstance(cell, Label) for cell in cells):
        return True
    figures = [cell for cell in cells if is_figure(cell)]
    if not figures:  # a round number is more often an amount than a year
        return not (may_be_record(cells) and int(cells[1]) % 50 == 0)
    if len(figures) > 2 and not has_figures(cells[:1]):
        numbers = [number.value for cell in figures if (number := number_in_cell(cell))]
        dates = [date for cell in figures if (date := read_date(cell))]
        counting = len(numbers) == len(figures) and all(b == a + 1 for a, b in pairwise(numbers))
        if counting or (len(dates) == len(figures) and dates == sorted(set(dates))):
            return True
    if all(re.fullmatch(r"(19|20)\d\d[-/]\d\d", cell) for cell in figures) and len(figures) > 1:
        return True
    return has_words(cells, figure_columns(below))


def _full_header(rows: Sequence[Cells], start: int) -> int | None:
    """A row that names every column of figures, if only narrower rows or a form's come before."""
    for at in range(start, min(start + _MAX_DETAILS, len(rows) - 2)):
        if all(rows[at]) and not _is_pairs(rows[at], strictly=True):
            figures = figure_columns(rows[at + 1 :])
            is_named = all(has_words(rows[at], [column]) for column in figures)
            return at if figures and is_named and not has_figures(rows[at]) else None
        if has_figures(rows[at]) and not _is_pairs(rows[at]):
            break
    return None


def _is_pairs(cells: Cells, strictly: bool = False) -> bool:
    """A line of a form: "客户, 华东机电, 日期, 2025-03-01". `strictly`, it cannot be a header."""
    own = filled(cells)
    if len(own) % 2 or not all(map(names_a_field, own[::2])) or all(map(names_a_field, own)):
        return False
    return not strictly or has_figures(own)


def _is_detail(cells: Cells, below: Sequence[Cells], usual: int) -> bool:
    """A line such as "Exported by, Li" or "单位：元", above a wider header."""
    own = filled(cells)
    wider = (row for row in below[:8] if len(filled(row)) >= usual)
    if len(own) >= usual or has_figures(header := next(wider, ["0"])):
        return False
    if any(re.search("[:：]", cell) for cell in own):
        return True
    return len(filled(cells[:2])) == len(own) == 2 and all(header[:2]) and header[0] != cells[0]


def _continues(upper: Cells, lower: Cells, data: Sequence[Cells]) -> bool:
    """Merged cells show as a cell repeated below, or as gaps that the next row fills."""
    figures = figure_columns(data)
    if has_figures(lower):
        return False
    if upper[0] and upper[0] == lower[0]:
        return True
    pairs = list(zip(upper, lower, strict=True))
    has_gaps = any(below and not above for above, below in pairs[1:])
    has_gaps = has_gaps or any(a and a == b for a, b in pairwise(upper))
    if has_gaps and figures:
        return has_words(lower, figures) or any(lower[at].isdigit() for at in figures)
    units = [cell for cell in lower if not MISSING.fullmatch(cell)]
    only_units = all(len(cell) <= 12 and not re.search(r"\d", cell) for cell in units)
    in_figures = sum(lower[at] in units for at in figures)
    bracketed = all(re.fullmatch(r"[(（\[].*[)）\]]", cell) for cell in units)
    return only_units and in_figures > 0 and (in_figures == len(units) or bracketed)
