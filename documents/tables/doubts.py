"""The doubts that a file's table can raise, with their wordings."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolrail.documents.tables.checks import Check, CheckKind, in_both

# As the index keeps one: its kind's name and its facts. Or else only a sentence.
StoredDoubt = tuple[str, Mapping[str, Any]] | str

NAMED_ROWS = 5  # in one line of a result
_LOOK = 'To see the rows, use {reader}(file="{file}", start="{start}").'
_LOOK_AND_PICK = f"{_LOOK} To pick rows by their numbers: WHERE _rowid_ BETWEEN 2 AND 9."

ODD_ROWS = CheckKind(
    "odd_rows",
    "In {table}, {rows} {verb} counted, though {subject} {reason}.",
    "{table} 的{rows}已计入，但{reason}。",
    _LOOK_AND_PICK,
)
OWN_TOTAL = CheckKind(
    "own_total",
    "For {column} in {table}, the sheet's own total in row {row} is {total},"
    " but its rows add up to {sum}.",
    "{table} 第 {row} 行写明{column}的合计是 {total}，但各行相加是 {sum}。",
    _LOOK_AND_PICK,
)
MAY_GO_ON = CheckKind(
    "may_go_on",
    "The table {table} may go on at row {row}, which is read as another table.",
    "{table} 可能在第 {row} 行之后还有内容，那些行被当作另一张表，没有计入。",
    _LOOK,
)
HEADER_MAY_BE_RECORD = CheckKind(
    "header_may_be_record",
    "Row {row} of {table} is taken for its header and is not counted, but it may be a record.",
    "{table} 的第 {row} 行被当作表头，没有计入，但它可能是一条记录。",
    _LOOK,
)
NO_SAVED_RESULTS = CheckKind(
    "no_saved_results",
    "The table {table} is on a sheet whose formulas have no saved results, so they count as empty.",
    "{table} 所在工作表的公式没有保存计算结果，因此按空白处理。",
)
ONE_CELL_LEFT_OUT = CheckKind(
    "cells_left_out",
    "1 row is left out: its {column} is {values} ({rows}).",
    "有 1 行没有计入：它的{column}是 {values}（{rows}）。",
    "The column {kept_in} has that text.",
)
CELLS_LEFT_OUT = CheckKind(
    "cells_left_out",
    "{count} rows are left out: their {column} is {values} ({rows}).",
    "有 {count} 行没有计入：它们的{column}是 {values}（{rows}）。",
    "The column {kept_in} has that text.",
)
UNCLEAR_COLUMN = CheckKind("unclear_column", "In {column}: {reason}.", "{column}一列：{reason}。")
PERCENT_AS_FRACTION = CheckKind(
    "percent_as_fraction",
    "{column} holds 13% as 13, so a product with it may be 100 times too large.",
    "{column}把 13% 记作 13，所以与它相乘的结果可能大了 100 倍。",
    "Divide by 100 to take that share of an amount.",
)
MIXED_UNITS = CheckKind(
    "mixed_units",
    "{column} mixes {units}.",
    "{column}混用了不同的单位或币种：{units}。",
    "Group by {unit_column}.",
)
SAME_TABLES = CheckKind(
    "same_tables",
    "The table {table} takes in both {first} and {second}, which are the same.",
    "{table} 同时计入了 {first} 和 {second}，而两者内容相同。",
)
SUM_OF_OTHERS = CheckKind(
    "sum_of_others",
    "The table {table} takes in {part}, which may be the sum of the others.",
    "{table} 计入了 {part}，而它可能是其他各表的汇总。",
)
VERSIONS = CheckKind(
    "versions",
    "Both {first} and {second} are counted, though they look like versions of one table.",
    "{first} 和 {second} 都已计入，但它们像是同一张表的不同版本。",
    "If so, query only one of them.",
)
MIXED_SCALES = CheckKind(
    "mixed_scales",
    'The tables in {table} state different units: "{first}" and "{second}".',
    "{table} 中各表标注的单位不同：“{first}”和“{second}”。",
)
OTHER_COLUMNS = CheckKind(
    "like_table_left_out",
    "{names} may belong with the others, but is not counted: its columns differ.",
    "{names} 可能属于同一组，但因为列不同，没有计入。",
    "If it does, add {tables} with UNION ALL.",
)
NOT_READ = CheckKind(
    "like_file_not_read",
    "{names} is named like the others, but is not counted: no table could be read from it.",
    "{names} 与其他文件名称相似，但读不出表格，没有计入。",
)
MORE = CheckKind("more", "There are {count} more such doubts.", "另有 {count} 处类似的疑点。")
_SENTENCE = CheckKind("sentence", "About {table}: {text}.", "关于 {table}：{text}。")

# What may be odd about a row that is counted.
MAY_BE_TOTAL = "may be a total"
MAY_BE_HEADING = "may be a heading"
ONE_CELL = "has only one cell filled in"
ONLY_FORMULAS = "holds only formulas"
OVER_OTHER_ROWS = "has a formula over other rows, unlike its column"
SPLIT_NUMBER = "has more cells than the header, as from an unquoted 1,200"
HIDDEN = "is hidden in the sheet"
STRUCK = "is struck out, in whole or in part"
_REASONS_IN_CHINESE = {
    MAY_BE_TOTAL: "可能是合计",
    MAY_BE_HEADING: "可能是标题",
    ONE_CELL: "只填了一个单元格",
    ONLY_FORMULAS: "其中全是公式",
    OVER_OTHER_ROWS: "其公式引用了其他行，与同列不同",
    SPLIT_NUMBER: "单元格比表头多，可能是 1,200 这样的数字没有加引号",
    HIDDEN: "在工作表中是隐藏的",
    STRUCK: "全部或部分带有删除线",
}
_STORED_KINDS = {k.name: k for k in (OWN_TOTAL, MAY_GO_ON, HEADER_MAY_BE_RECORD, NO_SAVED_RESULTS)}


def stored(check: Check) -> StoredDoubt:
    return check.kind.name, check.facts


def restored(doubt: StoredDoubt) -> Check:
    """A doubt from the index. It still lacks the facts that name its table."""
    if isinstance(doubt, str):
        return _SENTENCE.check(text=doubt)
    name, facts = doubt
    return Check(_STORED_KINDS[name], facts)


def odd_rows(reason: str, rows: Sequence[tuple[int, str]]) -> Check:
    """The doubt about counted rows that are odd in one way. Each is its number and its cells."""
    is_one = len(rows) == 1
    return ODD_ROWS.check(
        row=rows[0][0],
        count=len(rows),
        rows=in_both(named_rows(rows), named_rows_in_chinese(rows)),
        verb="is" if is_one else "are",
        subject="it" if is_one else "each",
        reason=in_both(reason, _REASONS_IN_CHINESE[reason]),
    )


def named_rows(rows: Sequence[tuple[int, str]]) -> str:
    """As in "row 7 (Total), row 12 (Average)"."""
    names = []
    for number, label in rows[:NAMED_ROWS]:
        names.append(f"row {number} ({label})" if label else f"row {number}")
    more = f" and {len(rows) - NAMED_ROWS} more" if len(rows) > NAMED_ROWS else ""
    return ", ".join(names) + more


def named_rows_in_chinese(rows: Sequence[tuple[int, str]]) -> str:
    names = []
    for number, label in rows[:NAMED_ROWS]:
        names.append(f"第 {number} 行（{label}）" if label else f"第 {number} 行")
    more = f"等 {len(rows)} 行" if len(rows) > NAMED_ROWS else ""
    return "、".join(names) + more


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    more = f" (+{len(names) - most})" if len(names) > most else ""
    return ", ".join(names[:most]) + more
