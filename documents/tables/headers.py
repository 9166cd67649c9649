"""Which rows name the columns, and whether the labels run down the side instead."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import multimode

from toolrail.documents.tables.cells import Cells, Label
from toolrail.documents.tables.values import MISSING, is_figure, is_word, number_in_cell
from toolrail.text.dates import read_date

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
_COLONS = (":", "：")
_MONTH = re.compile(r"(19|20)\d\d[-/]\d\d")
_SUBJECT = re.compile(r"items?|product|region|category|month|team|地区|产品|月份|科目|指标", re.I)


def filled(cells: Cells) -> Cells:
    return [cell for cell in cells if cell]


def names_a_field(cell: str) -> bool:
    return len(cell) <= 40 and bool(_FIELD.search(cell))


def figure_columns(rows: Sequence[Cells]) -> list[int]:
    """The positions of the columns that hold mostly numbers or dates."""
    found = []
    for at, column in enumerate(zip(*rows[:SAMPLE_ROWS], strict=True)):
        values = sum(not MISSING.fullmatch(cell) for cell in column)
        if 2 * sum(map(is_figure, column)) > values:
            found.append(at)
    return found


def has_figures(cells: Cells) -> bool:
    return any(map(is_figure, cells))


def has_words(cells: Cells, columns: Sequence[int]) -> bool:
    """Whether any of these cells holds a name, where a record would hold a figure or nothing."""
    return any(is_word(cells[at]) for at in columns)


def header_rows(rows: Sequence[Cells]) -> range:
    """The positions of the header's rows. Those above are titles. Empty if there is no header."""
    rows = rows[:SAMPLE_ROWS]
    counts = [len(filled(cells)) for cells in rows]
    if max(counts) == 1:
        return _header_of_one_column(rows)
    wide = wide_header(rows)
    if wide and not _continues(rows[wide], rows[wide + 1], rows[wide + 2 :]):
        return range(wide, wide + 1)
    usual = max(multimode(counts))
    for at, cells in enumerate(rows[:-1]):
        if not _may_start_header(rows, at, usual):
            continue
        if not names_columns(cells, rows[at + 1 :]):
            if counts[at] >= usual:  # a full record, so no header follows
                break
            continue
        end = _end_of_header(rows, at)
        later = _full_header(rows, end)
        if not later or counts[at] >= counts[later]:
            return range(at, end)
    return range(0)


def _header_of_one_column(rows: Sequence[Cells]) -> range:
    """The row over the first figure, or else the first row if it names a field."""
    first_figure = next((at for at, cells in enumerate(rows) if has_figures(cells)), 0)
    if first_figure:
        return range(first_figure - 1, first_figure)
    return range(1) if names_a_field("".join(rows[0])) else range(0)


def _may_start_header(rows: Sequence[Cells], at: int, usual: int) -> bool:
    """Whether a row is wide enough, and is no title or detail. Most rows fill `usual` cells."""
    cells = rows[at]
    count = len(filled(cells))
    if count < 2 or _is_detail(cells, rows[at + 1 :], usual):
        return False
    if _is_pairs(cells):
        later = _full_header(rows, at + 1)
        if later and rows[later][0] != cells[0]:
            return False
    return count > usual / 2 or _continues(cells, rows[at + 1], rows[at + 2 :])


def _end_of_header(rows: Sequence[Cells], start: int) -> int:
    """The position after the last row of the header that starts here."""
    end, limit = start + 1, min(start + _MAX_HEADER_ROWS, len(rows) - 1)
    while end < limit and _continues(rows[end - 1], rows[end], rows[end + 1 :]):
        end += 1
    return end


def wide_header(rows: Sequence[Cells]) -> int:
    """The position of a full row of names under lines that keep to the first two columns, or 0."""
    at = next((at for at, cells in enumerate(rows[: _MAX_DETAILS + 1]) if any(cells[2:])), 0)
    if at < 2 or at + 1 == len(rows):
        return 0
    above, cells, below = rows[at - 1 : at + 2]
    if len(cells) < 5 or cells[0] == above[0]:
        return 0
    is_names = all(cells) and len(set(cells)) == len(cells) and not has_figures(cells)
    return at if is_names and not _is_pairs(cells) and any(below[2:]) else 0


def may_be_record(header: Cells) -> bool:
    """Whether a header is such as "Rent, 2000", whose year may as well be an amount."""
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
    """Whether labels run down the side, each with its value to the right."""
    if wide_header(rows):
        return False
    lines = [cells for cells in map(filled, rows[: 2 * SAMPLE_ROWS]) if len(cells) > 1]
    labels: Cells = []
    for cells in lines:
        labels += cells[:-1:2]
    do_labels_repeat = len(set(labels)) < 0.8 * len(labels)
    if len(lines) < 2 or has_figures(labels) or do_labels_repeat:
        return False
    starts_with_header = all(map(names_a_field, lines[0]))
    unpaired = sum(len(cells) % 2 for cells in lines)
    if starts_with_header or 2 * unpaired > len(lines):
        return False
    if labels[0].endswith(_COLONS):
        return all(cells[0].endswith(_COLONS) for cells in lines[-2:])
    is_list_of_amounts = all(is_figure(cells[1]) for cells in lines[1:])
    if is_list_of_amounts and not has_figures(lines[0]):
        return False
    return _name_different_fields(labels)


def _name_different_fields(labels: Cells) -> bool:
    """Whether most end as fields' names do, and differently: a list of banks has one ending."""
    endings = []
    for label in labels:
        found = _FIELD.search(label[-40:])
        if found:
            endings.append(found[1].lower())
    return 2 * len(endings) > len(labels) and 2 * len(set(endings)) > len(endings)


def names_columns(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row could be the header of these. It may hold figures, such as a month's days."""
    if any(isinstance(cell, Label) for cell in cells):
        return True
    figures = [cell for cell in cells if is_figure(cell)]
    if not figures:  # a round number is more often an amount than a year
        return not (may_be_record(cells) and int(cells[1]) % 50 == 0)
    if len(figures) > 2 and not has_figures(cells[:1]) and _is_series(figures):
        return True
    if len(figures) > 1 and all(map(_MONTH.fullmatch, figures)):
        return True
    return has_words(cells, figure_columns(below))


def _is_series(figures: Cells) -> bool:
    """Whether they count up by one, or are dates in order."""
    numbers = [number.value for number in map(number_in_cell, figures) if number]
    if len(numbers) == len(figures) and all(b == a + 1 for a, b in pairwise(numbers)):
        return True
    dates = [date for date in map(read_date, figures) if date]
    return len(dates) == len(figures) and dates == sorted(set(dates))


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
    """Whether a line is such as "Exported by, Li" or "单位：元", above a wider header."""
    own = filled(cells)
    header = next((row for row in below[:_MAX_DETAILS] if len(filled(row)) >= usual), None)
    if len(own) >= usual or header is None or has_figures(header):
        return False
    if any(":" in cell or "：" in cell for cell in own):
        return True
    is_pair_at_left = len(own) == 2 and all(cells[:2])
    return is_pair_at_left and all(header[:2]) and header[0] != cells[0]


def _continues(upper: Cells, lower: Cells, data: Sequence[Cells]) -> bool:
    """Whether `lower` is one more row of the header.

    Merged cells show as a cell that is repeated below or beside, or as gaps that `lower` fills.
    """
    if has_figures(lower):
        return False
    if upper[0] and upper[0] == lower[0]:
        return True
    figures = figure_columns(data)
    fills_gaps = any(below and not above for above, below in zip(upper[1:], lower[1:], strict=True))
    repeats_across = any(left and left == right for left, right in pairwise(upper))
    if figures and (fills_gaps or repeats_across):
        return has_words(lower, figures) or any(lower[at].isdigit() for at in figures)
    return _is_row_of_units(lower, figures)


def _is_row_of_units(cells: Cells, figures: list[int]) -> bool:
    """Whether it has only short words, which are all over figures or else all in brackets."""
    units = [cell for cell in cells if not MISSING.fullmatch(cell)]
    are_short_words = all(len(cell) <= 12 and not re.search(r"\d", cell) for cell in units)
    over_figures = sum(cells[at] in units for at in figures)
    are_bracketed = all(re.fullmatch(r"[(（\[].*[)）\]]", cell) for cell in units)
    return are_short_words and over_figures > 0 and (over_figures == len(units) or are_bracketed)
