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
from typing import Any

Value = Decimal | date

_LONGEST = 300  # characters in a line, which also bounds the nesting
_LARGEST = 10**20
_UNITS = {"万": 10**4, "million": 10**6, "billion": 10**9}
_SCALED = re.compile(
    r"(?<![\d.,亿])(\d{1,9}(?:\.\d{1,4})?) ?(万(?![\d亿一二三四五六七八九零])|[mb]illion\b)"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = rf"\b(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DAY = r"\b(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAMED_DATES = [
    re.compile(rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})\b"),
    re.compile(rf"{_DAY} {_MONTH},? (?P<year>\d{{4}})\b"),
]
_DATE = r"\d{4}[-年]\d\d?[-月]\d\d?"
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_TOKEN = re.compile(rf"{_DATE}|{_NUMBER} ?%?|[-+*/^()]")
_SIGNS = {"×": "*", " x ": "*", "÷": "/", "−": "-", "（": "(", "）": ")", "% of ": "%*"}
_PER_UNIT = re.compile(r"/ ?[^\W\d]+")  # as in 2.40/foot
_CLAUSE_END = re.compile(r"[：，；。;]|[:,.] ")
# With one of these, the digits and signs are not the whole sum.
_UNREAD = re.compile(r"[a-z]\(|\d[kKM]\b|[‰√²³亿万千百折!]|\b(?:thousand|plus|minus|times|half)\b")
# 200 + 10% may mean 220.
_PLUS_A_SHARE = re.compile(r"(?:\d\d|[2-9])[^\d*/(%]*[-+] ?[\d.]+ ?%(?! ?(?:[*×]|of))")
_NAMED_MONTH = re.compile("|".join([*_MONTHS, r"\d ?月"]))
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
    for form in _NAMED_DATES:
        text = form.sub(_year_first, text)
    return _SCALED.sub(lambda found: _shown(Decimal(found[1]) * _UNITS[found[2]]), text)


def _year_first(found: re.Match[str]) -> str:
    month = _MONTHS.index(found["month"][:3]) + 1
    return f"{found['year']}-{month:02}-{int(found['day']):02}"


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
        is_sum = len(_tokens(left)) > 2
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
    tokens = _tokens(written)
    is_percentage = tokens[-1].endswith("%")
    decimals = len(tokens[-1].rstrip(" %").partition(".")[2])
    slack = Decimal("0.5").scaleb(-decimals)
    if is_percentage:  # a share may have been multiplied by 100 already
        return min(abs(value - stated) * 100, abs(value - stated * 100)) <= slack
    return abs(value - stated) <= (slack if decimals else Decimal("0.005"))


def _shown(value: Value) -> str:
    if isinstance(value, date):
        return value.isoformat()
    places = 2 if abs(value) >= 10 else 6
    return f"{round(value, places).normalize():f}"


def _tokens(text: str) -> list[str]:
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    return _TOKEN.findall(_PER_UNIT.sub("", text))


def _is_plain(text: str) -> bool:
    """Whether the text's digits and signs say all that it means."""
    rest, dates = re.subn(f"{_DATE}日?", "", text)
    if dates and _NOT_DAYS.search(rest):
        return False
    return not any(form.search(rest) for form in (_UNREAD, _PLUS_A_SHARE, _NAMED_MONTH))


def _value_of(text: str) -> Value | None:
    """The value of a number, a date or a sum. None if the text is anything else."""
    if not _is_plain(text):
        return None
    values: list[Value] = [Decimal(0)]  # a minus sign takes its number from this first one
    source = []
    try:
        for token in _tokens(text):
            if token[0].isdigit():
                source.append(str(len(values)))  # the number's place stands in for it
                values.append(_read(token))
            else:
                source.append("**" if token == "^" else token)
        value = _evaluate(ast.parse(" ".join(source), mode="eval").body, values)
    except (SyntaxError, ValueError, TypeError, ArithmeticError):
        return None
    return value if isinstance(value, date) or abs(value) < _LARGEST else None


def _read(token: str) -> Value:
    if re.fullmatch(_DATE, token):
        year, month, day = map(int, re.split("[-年月]", token))
        return date(year, month, day)
    number = Decimal(token.rstrip(" %").replace(",", ""))
    return number / 100 if token.endswith("%") else number


def _evaluate(node: ast.expr, values: list[Value]) -> Value:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return values[node.value]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return _evaluate(ast.BinOp(ast.Constant(0), ast.Sub(), node.operand), values)
    if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATIONS:
        raise ValueError("This is no sum.")
    left = _evaluate(node.left, values)
    right: Value | timedelta = _evaluate(node.right, values)
    if isinstance(left, date) and isinstance(right, Decimal):
        right = timedelta(days=float(right))
    result: Value | timedelta = _OPERATIONS[type(node.op)](left, right)
    return Decimal(result.days) if isinstance(result, timedelta) else result
