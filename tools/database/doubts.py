"""Where a live database gives a figure with no error, though hardly the one that was meant.

Most doubts rest on a second query, so that a right result draws none.
"""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from toolrail.documents.tables.behind import from_same_rows
from toolrail.documents.tables.checks import Check, CheckKind, in_both
from toolrail.documents.tables.columns import literal
from toolrail.documents.tables.joins import Ask, KnownTable, join_checks
from toolrail.documents.tables.results import Result, shown
from toolrail.tools.database.hints import owners, unknown_columns
from toolrail.tools.database.schema import LiveTable
from toolrail.tools.database.sensitive import is_personal
from toolrail.tools.database.statement import Statement

_MOST_OF_A_KIND = 3
_MOST_OPERANDS = 6
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Round, exp.Abs)
_NOT_AMOUNTS = ("time", "date", "datetime", "timestamp", "enum", "set")  # in MySQL

_FRACTION_DROPPED = CheckKind(
    "fraction_dropped",
    "A division of whole numbers drops the fraction: {column} is {value}, and {exact} with it.",
    "整数相除舍去了小数：{column} 为 {value}，保留小数则为 {exact}。",
    "To keep it, multiply by 1.0 first.",
)
_FRACTION_UNSURE = CheckKind(
    "fraction_unsure",
    "A division of whole numbers drops the fraction, which may change this result.",
    "整数相除会舍去小数，结果可能因此有误。",
    "To keep it, multiply by 1.0 first.",
)
_TEXT_AS_NUMBER = CheckKind(
    "text_as_number",
    "{column} holds text that is not a plain number{example}, and SQLite reads only its first"
    " digits.",
    "{column} 含有不是纯数字的文本{example}，SQLite 只读取开头的数字。",
    "Clean it with REPLACE first, or leave those rows out and tell the user.",
)
_TEXT_UNSURE = CheckKind(
    "text_unsure",
    "{column} is text, and SQLite would read a value such as '1,200' as 1.",
    "{column} 是文本，SQLite 会把 '1,200' 这样的值读成 1。",
    "Look at its values.",
)
_NO_AMOUNT = CheckKind(
    "no_amount",
    "{column} has the type {type}, so the database adds its digits or codes, not what they mean.",
    "{column} 的类型是 {type}，数据库累加的是其数字或编号，而不是实际含义。",
    "Convert it first, as with TIME_TO_SEC.",
)
_NO_COLUMN = CheckKind(
    "no_column",
    '"{column}" is no column, so SQLite has read it as text.',
    '"{column}" 不是列名，SQLite 把它当成了文本。',
)
_SERVER_WARNING = CheckKind("server_warning", "The database warns: {text}.", "数据库警告：{text}。")
_ROWS_HIDDEN = CheckKind(
    "rows_hidden",
    "Row-level security applies to {table}, so this covers only the rows that this role may see.",
    "{table} 启用了行级安全，结果只包含当前角色可见的行。",
    "Tell the user.",
)


def checks(
    statement: Statement, tables: list[LiveTable], result: Result, warnings: list[str], ask: Ask
) -> list[Check]:
    """The doubts about a query's result. `warnings` are the server's own."""
    assert statement.tree
    kinds = [
        _repeated_rows(statement, tables, ask),
        _dropped_fractions(statement, result, ask),
        [_SERVER_WARNING.check(text=text.rstrip(".")) for text in warnings],
        [_ROWS_HIDDEN.check(table=table.name) for table in tables if table.hides_rows],
    ]
    if statement.dialect_name == "sqlite":
        kinds.append(list(_text_as_numbers(statement.tree, tables, ask)))
        kinds.append(list(_names_as_text(statement, tables)))
    if statement.dialect_name == "mysql":
        kinds.append(list(_added_times(statement.tree, tables)))
    found: list[Check] = []
    for kind in kinds:
        distinct = {check.english(): check for check in kind}
        found += list(distinct.values())[:_MOST_OF_A_KIND]
    return found


def _repeated_rows(statement: Statement, tables: list[LiveTable], ask: Ask) -> list[Check]:
    """Doubts about a join that repeats the rows that are counted or added up."""

    def lookup(source: exp.Table) -> KnownTable | None:
        table = statement.table_of(source, tables)
        if not table:
            return None
        key = [column.name for column in table.columns if column.is_key]
        return KnownTable(table.name, [column.name for column in table.columns], key)

    assert statement.tree
    return join_checks(statement.tree, statement.dialect_name, lookup, ask)


def _dropped_fractions(statement: Statement, result: Result, ask: Ask) -> list[Check]:
    """A doubt if a division of whole numbers has changed the result.

    It runs the query again with exact divisions. Types cannot tell: SQLite stores 10.00 as 10.
    """
    assert statement.tree
    divisions = statement.tree.find_all(exp.Div)
    if not any(node.args.get("typed") and not _has_decimal_factor(node) for node in divisions):
        return []
    sql = statement.sql
    for token in reversed(statement.dialect.tokenize(sql)):
        if token.token_type == TokenType.SLASH:
            sql = f"{sql[: token.start]} * 1.0 {sql[token.start :]}"
    exact_rows = ask(sql)
    if exact_rows is None or len(exact_rows) != len(result.rows):
        return [_FRACTION_UNSURE.check()]
    for row, exact_row in zip(result.rows, exact_rows, strict=True):
        for column, value, exact in zip(result.columns, row, exact_row, strict=True):
            if _differ(value, exact):
                cells = {"value": shown(value), "exact": shown(_as_float(exact))}
                return [_FRACTION_DROPPED.check(column=column, **cells)]
    return []


def _has_decimal_factor(node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Mul | exp.Div):
        return _has_decimal_factor(node.left) or _has_decimal_factor(node.right)
    return node.is_number and not node.is_int


def _as_float(cell: object) -> object:
    return float(cell) if isinstance(cell, Decimal) else cell


def _differ(value: object, exact: object) -> bool:
    """Whether two cells differ by more than rounding, or than the moment between two `now`s."""
    value, exact = _as_float(value), _as_float(exact)
    if not (isinstance(value, int | float) and isinstance(exact, int | float)):
        return value != exact
    slack = 0.001 if value % 1 else 0
    return not math.isclose(value, exact, rel_tol=1e-12, abs_tol=slack)


def _text_as_numbers(tree: exp.Expr, tables: list[LiveTable], ask: Ask) -> Iterator[Check]:
    """Doubts about text that is used as a number.

    In SQLite a column of any type may hold '1,200.50', which counts as 1.
    """
    probes = {}
    for operand in _operands(tree):
        select = operand.parent_select
        if select and select.args.get("from_"):
            probes[_first_odd_text(operand, select).sql("sqlite")] = operand
    for at, (sql, operand) in enumerate(probes.items()):
        name = operand.name if isinstance(operand, exp.Column) else operand.sql("sqlite")
        rows = ask(sql) if at < _MOST_OPERANDS else None
        if rows:
            yield _TEXT_AS_NUMBER.check(column=name, example=_example(operand, rows[0]))
        elif rows is None and any(c.type and c.is_text for _, c in owners(operand, tables)):
            yield _TEXT_UNSURE.check(column=name)


def _operands(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The values from single rows that are taken for numbers."""
    for node in tree.find_all(exp.Column, exp.Func):
        user = node.parent
        while isinstance(user, exp.Paren | exp.Distinct):
            user = user.parent
        is_cast = isinstance(user, exp.Cast) and user.to.is_type(*exp.DataType.NUMERIC_TYPES)
        is_total = isinstance(user, exp.Anonymous) and user.name.lower() == "total"
        is_taken = is_cast or is_total or isinstance(user, (exp.Sum, exp.Avg, *_ARITHMETIC))
        is_number = isinstance(node, (exp.Cast, *_ARITHMETIC))
        if is_taken and not is_number and node.find(exp.Column) and not node.find(exp.AggFunc):
            yield node


def _first_odd_text(operand: exp.Expr, select: exp.Select) -> exp.Select:
    """A query for one value of the operand that is text, and not wholly a number."""
    probe = from_same_rows(select, [operand.copy()])
    if isinstance(operand.find_ancestor(exp.Where, exp.Select), exp.Where):
        probe.set("where", None)  # the misreading may be why a row is left out
    value = operand.sql("sqlite")
    # Beside a CAST, SQLite compares text as a number only if all of it is one.
    condition = f"typeof({value}) = 'text' AND CAST({value} AS REAL) != {value}"
    if not operand.find_ancestor(exp.Avg):  # which would count a blank as 0
        condition += f" AND trim({value}) != ''"
    return probe.where(condition, dialect="sqlite").limit(1)


def _example(operand: exp.Expr, row: Sequence[Any]) -> dict[str, str]:
    if any(is_personal("", column.name) for column in operand.find_all(exp.Column)):
        return in_both("", "")
    value = literal(str(row[0]))
    return in_both(f", such as {value}", f"，如 {value}")


def _names_as_text(statement: Statement, tables: list[LiveTable]) -> Iterator[Check]:
    """Doubts about a quoted name that is no column, which SQLite reads as text."""
    for column in unknown_columns(statement, tables):
        # In `country = "France"`, text is meant.
        is_compared = isinstance(column.parent, exp.Predicate | exp.If | exp.Case)
        is_value = is_compared and column.arg_key != "this"
        if column.this.args.get("quoted") and not column.table and not is_value:
            yield _NO_COLUMN.check(column=column.name)


def _added_times(tree: exp.Expr, tables: list[LiveTable]) -> Iterator[Check]:
    """Doubts about a sum of times or codes: MySQL adds 00:45:00 and 00:45:00 up to 9000."""
    for call in tree.find_all(exp.Sum, exp.Avg):
        for _, column in owners(call.this.unnest(), tables):
            kind = column.type.partition("(")[0]
            if kind in _NOT_AMOUNTS:
                yield _NO_AMOUNT.check(column=column.name, type=kind)
