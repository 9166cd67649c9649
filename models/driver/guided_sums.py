"""Redoing the sums in a line of a small model's working. They are parsed, never run as code.

It reads what the examples teach: digits with + - * / ^ and %, a comparison, and whole dates.
Units are passed over. Whatever it cannot read whole is left as it was written.
"""

import ast
import operator
import re
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from toolrail.text.dates import blanked
from toolrail.text.figures import Figure, read_figures

Value = Decimal | date

_LONGEST = 300  # characters in a line, which also bounds the nesting
_LARGEST = 10**20
_LARGE_UNITS = ("万", "亿", "million", "billion")
_RANGE = re.compile(r" ?(?:[-–—~～到至或、]|to|and|or) ?[$€£¥￥]?")
_SIGN = re.compile(r"[-+*/^()]")
_SIGNS = {"×": "*", " x ": "*", "÷": "/", "−": "-", "（": "(", "）": ")", "% of ": "%*"}
_PER_UNIT = re.compile(r"/ ?[^\W\d]+")  # as in 2.40/foot
_CLAUSE_END = re.compile(r"[：，；。;]|[:,.] ")
# With one of these, the digits and signs are not the whole sum.
_UNREAD = re.compile(
    r"[a-z]\(|\d[kKMB]\b|\d ?月|[√²³亿万千百折!]|\b(?:thousand|plus|minus|times|half)\b"
)
# 200 + 10% may mean 220.
_PLUS_A_SHARE = re.compile(r"(?:\d\d|[2-9])[^\d*/(%]*[-+] ?[\d.]+ ?%(?! ?(?:[*×]|of))")
_NOT_DAYS = re.compile(
    r"week|month|year|hour|business|working|[周月年时]|星期|工作日", re.IGNORECASE
)
_OPERATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def in_digits(text: str) -> str:
    """The text with 50 万 as 500000 and 5 March 2024 as 2024-03-05, so that sums can be redone."""
    figures = read_figures(text)
    joined = {each for pair in pairwise(figures) if _belong_together(*pair, text) for each in pair}
    for figure in reversed(figures):
        if figure.spelled or figure in joined:
            continue
        value = _read(figure)
        if isinstance(value, date) and re.search("[A-Za-z]", figure.text):
            text = f"{text[: figure.start]}{value}{text[figure.end :]}"
        elif isinstance(value, Decimal) and figure.text.endswith(_LARGE_UNITS):
            text = f"{text[: figure.start]}{value.normalize():f}{text[figure.end :]}"
    return text


def _belong_together(first: Figure, second: Figure, text: str) -> bool:
    """Whether one figure's unit bears on the other, as in 1亿2000 and "3 to 5 million"."""
    between = text[first.end : second.start]
    rises = not first.scale and 0 < first.face < second.face
    return not between or (rises and bool(_RANGE.fullmatch(between)))


def put_right(line: str) -> str:
    """The line as it is if its sums hold. Otherwise it ends at the first wrong one, corrected."""
    if len(line) > _LONGEST:
        return line
    parts = re.split("([=<>]+)", in_digits(line))
    for at in range(1, len(parts), 2):
        before, sign = "".join(parts[:at]), parts[at]
        left = _CLAUSE_END.split(parts[at - 1])[-1]
        right = _CLAUSE_END.split(parts[at + 1])[0]
        value, stated = _value_of(left), _value_of(right)
        if value is None or stated is None or type(value) is not type(stated):
            continue
        is_sum = len(_figures(left)) > 1
        if sign == "=" and is_sum and not _agrees(value, stated, right):
            return f"{before}= {_shown(value)}"
        if sign in ("<", ">") and sign != _order(value, stated):
            return f"{before}{_order(value, stated)} {_shown(stated)}"
    return line


def _order(left: Any, right: Any) -> str:
    if left == right:
        return "="
    return "<" if left < right else ">"


def _agrees(value: Value, stated: Value, written: str) -> bool:
    """Whether the stated result is the value, as far as its written decimals go."""
    if isinstance(value, date) or isinstance(stated, date):
        return value == stated
    last = _figures(written)[-1]
    is_percentage = last.scale == -2
    decimals = -int(last.face.as_tuple().exponent)
    slack = Decimal("0.5").scaleb(-decimals)
    if is_percentage:  # a share may have been multiplied by 100 already
        return min(abs(value - stated) * 100, abs(value - stated * 100)) <= slack
    return abs(value - stated) <= (slack if decimals else Decimal("0.005"))


def _shown(value: Value) -> str:
    if isinstance(value, date):
        return value.isoformat()
    places = 2 if abs(value) >= 10 else 6
    return f"{round(value, places).normalize():f}"


def _figures(text: str) -> list[Figure]:
    """The dates, and the numbers in digits. In a step, a spelt number is a word, as in 一共."""
    return [figure for figure in read_figures(text) if not figure.spelled]


def _read(figure: Figure) -> Value | None:
    """None for a date that lacks a part, can be read in two ways, or is in no calendar."""
    if not figure.days:
        return figure.value
    try:
        [(year, month, day)] = figure.days
        return date(year or 0, month, day or 0)
    except ValueError:
        return None


def _value_of(text: str) -> Value | None:
    """The value of a number, a date or a sum. None if the text is anything else."""
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    text = _PER_UNIT.sub("", text)
    figures = _figures(text)
    dates = [(figure.start, figure.end) for figure in figures if figure.days]
    rest = blanked(text, dates)
    if (dates and _NOT_DAYS.search(rest)) or _UNREAD.search(rest) or _PLUS_A_SHARE.search(rest):
        return None
    values = [Decimal(0), *map(_read, figures)]  # a minus sign takes its number from the first
    source, done = [], 0
    for place, figure in enumerate(figures, 1):  # a figure's place stands in for it
        source += [*_SIGN.findall(text, done, figure.start), str(place)]
        done = figure.end
    source += _SIGN.findall(text, done)
    try:
        tree = ast.parse(" ".join(source).replace("^", "**"), mode="eval")
        value = _evaluate(tree.body, values)
    except (SyntaxError, ValueError, TypeError, ArithmeticError):
        return None
    return None if isinstance(value, Decimal) and abs(value) >= _LARGEST else value


def _evaluate(node: ast.expr, values: list[Value | None]) -> Value | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return values[node.value]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return _evaluate(ast.BinOp(ast.Constant(0), ast.Sub(), node.operand), values)
    if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATIONS:
        raise ValueError("This is no sum.")
    left = _evaluate(node.left, values)
    right: Value | timedelta | None = _evaluate(node.right, values)
    if isinstance(left, date) and isinstance(right, Decimal):
        right = timedelta(days=float(right))
    result: Value | timedelta = _OPERATIONS[type(node.op)](left, right)
    return Decimal(result.days) if isinstance(result, timedelta) else result
