"""The calculator tool, and how it shows a result."""

import decimal
import operator
import re
from fractions import Fraction
from typing import Annotated

from langchain_core.tools import ToolException, tool
from pydantic import BeforeValidator

from toolrail.tools.calculation.arithmetic import to_decimal
from toolrail.tools.calculation.expressions import MAX_LENGTH, evaluate
from toolrail.tools.effects import READS

# The model is asked for text, so that it can copy "50万" as it stands, but a number is welcome.
TextOrNumber = Annotated[str, BeforeValidator(str)]

_EXACT_PLACES = 40
_ROUNDED_DIGITS = 15
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
_COMPARISONS |= {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_COMPARISON = re.compile(f"({'|'.join(_COMPARISONS)})")
# For a small model: terms and operators in turn, or it goes on to explain its sum in brackets.
_TERM = r"((sqrt|round|min|max|sum|abs|ln|log)?[(]){0,3}-?([0-9.]{1,20}[%万亿]?|pi)[)]{0,3}"
_ARITHMETIC = f"^{_TERM}([+*/^%,<>-]{_TERM}){{0,19}}$"
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "＜": "<", "＞": ">", "＝": "="})


@tool(parse_docstring=True)
def calculator(expression: TextOrNumber) -> str:
    """Do exact arithmetic, as in "What is 15% of 2,400?". Not for dates or overdue penalties.

    Args:
        expression: Numbers with + - * / ^ % ( ) < > or sqrt, round, min, max, ln, such as 2400*15%.
    """
    asked = " ".join(expression.split()).rstrip("=＝?？ ")
    parts = _COMPARISON.split(asked.translate(_SIGNS))
    try:
        if len(asked) > MAX_LENGTH or len(parts) == 1:
            return f"{asked} {_result(*evaluate(asked))}"
        return f"{asked}, that is {_comparison(parts[::2], parts[1::2])}"
    except ValueError as error:
        raise ToolException(str(error)) from None


def _result(value: Fraction, exact: bool) -> str:
    shown = show_number(value, exact=exact)
    is_whole = exact and Fraction(decimal.Decimal(shown)) == value
    return f"= {shown}" if is_whole else f"≈ {shown}"


def _comparison(sides: list[str], signs: list[str]) -> str:
    shown, values = [], []
    for side in sides:
        value, exact = evaluate(side)
        shown.append(show_number(value, exact=exact))
        # An inexact value is compared as it is shown, so that sqrt(2)^2 equals 2.
        values.append(value if exact else Fraction(shown[-1]))
    holds = all(_COMPARISONS[sign](*values[at : at + 2]) for at, sign in enumerate(signs))
    rest = "".join(f" {sign} {text}" for sign, text in zip(signs, shown[1:], strict=True))
    return f"{shown[0]}{rest}, is {'true' if holds else 'false'}"


calculator.metadata = READS | {
    "offer_when": "no_passages",
    "patterns": {"expression": _ARITHMETIC},
    "examples": [
        "What is 37 times 48?",
        "Calculate (1250 + 380) / 4",
        "How much is 18 percent of 950?",
        "2 to the power of 20",
        "What's the square root of 1764?",
        "Split a bill of 486 between 6 people",
        "A jacket costs 240 with a 35% discount. What do I pay?",
        "Add up 19.9, 45 and 7.25, then subtract 12",
        "Divide 7,200 by 16 and multiply by 3",
        "What is the average of 82, 91 and 77?",
        "12 items at 8.50 each, what is the total cost?",
        "How much will 5000 grow to at 3% compound interest over 10 years?",
        "帮我算一下 356 乘以 27 等于多少",
        "计算 (88+12)×3÷4",
        "3万的百分之十五是多少",
        "2的16次方是几",
        "144开平方根",
        "原价899打八折是多少钱",
        "1280元5个人平分，每人多少",
        "125加上378再减去64，结果除以2",
        "这几个数的总和与平均值是多少",
    ],
}


def show_number(value: Fraction, *, exact: bool = True) -> str:
    """Every digit of a short exact decimal; otherwise 15 significant digits."""
    whole_digits = decimal.Decimal(int(value)).adjusted() + 1
    if exact and 10**_EXACT_PLACES % value.denominator == 0:
        return f"{to_decimal(value, decimal.Context(whole_digits + _EXACT_PLACES)):f}"
    digits = max(_ROUNDED_DIGITS, whole_digits + 4) if exact else _ROUNDED_DIGITS
    context = decimal.Context(digits, decimal.ROUND_HALF_UP)
    number = to_decimal(value, context).normalize(context)
    return f"{number:f}" if -10 < number.adjusted() < digits else f"{number:e}"
