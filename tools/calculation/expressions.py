"""Reads and evaluates arithmetic by recursive descent. No Python is ever run.

sum     = product {("+" | "-") product}
product = signed {("*" | "/" | "//" | "%" | nothing) signed}
signed  = ("+" | "-" | "√") signed | suffixed ["^" signed]
suffixed = atom {"%" | "‰" | "万" | "亿" | "!" | "°"}
atom    = number | constant | "(" sum ")" | function "(" sum {"," sum} ")"
"""

import decimal
import operator
import re
from collections.abc import Callable
from fractions import Fraction

from toolrail.text.numerals import (
    MAX_DIGITS,
    NUMBER,
    UNGROUPED_NUMBER,
    normalise,
    read_number,
)
from toolrail.tools.calculation import arithmetic
from toolrail.tools.calculation.arithmetic import CONSTANTS, FUNCTIONS, Rounded

MAX_LENGTH = 4000
MAX_DEPTH = 60

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SPELLINGS = {
    r"\*\*": "^",
    r"[×✕✖·⋅∗]|(?<![a-z])(?:x|of|times)(?![a-z])|乘以?|的(?= ?[0-9])": "*",
    r"÷|除以": "/",
    r"加上?": "+",
    r"减去?|–": "-",
    r"\(\[([^][]*,[^][]*)\]\)": r"(\1)",  # sum([1, 2])
    r"[\[【]": "(",
    r"[\]】]": ")",
    r"\bmath\.|[=? ]{1,6}$": "",
}
_SCALES = {
    "%": Fraction(1, 100),
    "‰": Fraction(1, 1000),
    "万": Fraction(10**4),
    "亿": Fraction(10**8),
}
_PRODUCTS = {"*": operator.mul, "/": operator.truediv, "//": operator.floordiv}
# Between two operands, % is the remainder. Anywhere else it is a percentage.
_REMAINDER = r"mod|%(?=[0-9a-z(.])|(?<= )%(?= -?[0-9a-z(.])"
_PERCENTAGE = re.compile(r" ?[0-9.]+ ?[%‰]")
_IMPLIED = r"[(π√]|pi|sqrt"  # a product with no sign
_GROUPED = re.compile(r"(?<![0-9.])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])")
_COMMAS = (
    "Those commas are ambiguous. Leave out thousands separators, and put a space after each comma:"
    " max(1200, 3) or max(1, 200, 3)."
)


def evaluate(expression: str) -> tuple[Fraction, bool]:
    """The value of an expression, and whether it is exact. Raises ValueError with the cause."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"The expression is over {MAX_LENGTH} characters long. Split it up.")
    text = normalise(expression)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"^{raised[0]}".translate(_SUPERSCRIPTS), text)
    for spelling, sign in _SPELLINGS.items():
        text = re.sub(spelling, sign, text)
    if re.search(r"[0-9]%\(", text):
        raise ValueError("Ambiguous: for a%(b), write a%*(b) for a percentage, or a mod (b).")
    if re.search(r"(?<![0-9.])(19|20)[0-9]{2}-(0[1-9]|1[0-2])-[0-3][0-9](?! ?[0-9.*/^%])", text):
        raise ValueError("For dates use days_between or add_days. To subtract, write a - b.")
    reader = _Reader(text)
    try:
        value = reader.sum()
    except ZeroDivisionError:
        raise ValueError("Division by zero has no result.") from None
    except (OverflowError, decimal.Overflow, decimal.Underflow):
        raise ValueError(f"Too large: a number would have over {MAX_DIGITS} digits.") from None
    except decimal.InvalidOperation:
        raise ValueError("The result is not a real number.") from None
    if reader.rest:
        raise reader.unexpected()
    return value, reader.exact


def _commas_part_arguments(arguments: str) -> bool:
    """All do in max(100,200). In max(1,000, 900) the first cannot. sum(100,200, 300) is unclear."""
    grouped = _GROUPED.findall(arguments)
    has_others = "," in _GROUPED.sub("", arguments)
    if grouped and has_others != any(",0" in number for number in grouped):
        raise ValueError(_COMMAS)
    return not has_others


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.depth = 0
        self.exact = True
        self.number = NUMBER

    @property
    def rest(self) -> str:
        return self.text[self.position :].strip()

    def take(self, pattern: str | re.Pattern[str]) -> str:
        """Consume and return the next token if it matches, else return ""."""
        start = self.position
        if self.text.startswith(" ", start):
            start += 1
        found = re.compile(pattern).match(self.text, start)
        if found:
            self.position = found.end()
        return found[0] if found else ""

    def unexpected(self) -> ValueError:
        fault = f"Cannot read {self.rest[:20]!r}" if self.rest else "The expression is incomplete"
        return ValueError(f"{fault}. Give only numbers and operators, such as (120+80)*15%.")

    def apply(self, function: Callable[..., Fraction | int], *values: Fraction) -> Fraction:
        result = function(*values)
        kept = arithmetic.bounded(Fraction(result))
        self.exact &= not isinstance(result, Rounded) and not isinstance(kept, Rounded)
        return kept

    def sum(self) -> Fraction:
        total, is_percentage = self.term()
        only_rates = is_percentage or abs(total) <= 1  # as in 1 + 5% + 2%, or 120/200 - 50%
        while sign := self.take("[+-]"):
            term, is_percentage = self.term()
            if is_percentage and not only_rates:
                a, rate = (f"{arithmetic.to_decimal(n):.15g}" for n in (total, term))
                raise ValueError(
                    f"Ambiguous: a percentage of what? To change {a} by that share of itself, write"
                    f" {a}*(1{sign}{rate}). For plain arithmetic, write {a}{sign}{rate}."
                )
            only_rates &= is_percentage or abs(term) <= 1
            total = self.apply(operator.add if sign == "+" else operator.sub, total, term)
        return total

    def term(self) -> tuple[Fraction, bool]:
        """A product, and whether it is a lone percentage."""
        start, value = self.position, self.product()
        return value, bool(_PERCENTAGE.fullmatch(self.text, start, self.position))

    def product(self) -> Fraction:
        value = self.signed()
        while True:
            if sign := self.take(r"\*|//?"):
                value = self.apply(_PRODUCTS[sign], value, self.signed())
                if sign == "/" and re.match(_IMPLIED, self.rest):
                    raise ValueError("Ambiguous: for a/b(c), write a/b*(c) or a/(b*(c)).")
            elif self.take(_REMAINDER):
                value = self.apply(operator.mod, value, self.signed())
            elif re.match(_IMPLIED, self.rest):
                value = self.apply(operator.mul, value, self.signed())
            else:
                return value

    def signed(self) -> Fraction:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ValueError(f"The expression is nested over {MAX_DEPTH} deep. Split it up.")
        if sign := self.take("[-+√]"):
            value = self.signed()
            if sign == "√":
                value = self.call("sqrt", value)
            elif sign == "-":
                value = -value
        else:
            value = self.suffixed()
            if self.take(r"\^"):
                value = self.apply(arithmetic.power, value, self.signed())
        self.depth -= 1
        return value

    def suffixed(self) -> Fraction:
        value = self.atom()
        while suffix := self.take(rf"(?!{_REMAINDER})(?:[%‰°万亿]|!(?!!))"):
            if suffix in _SCALES:
                value = self.apply(operator.mul, value, _SCALES[suffix])
            else:
                value = self.call("factorial" if suffix == "!" else "radians", value)
        return value

    def atom(self) -> Fraction:
        if number := self.take(self.number):
            return self.apply(lambda: read_number(number))
        if self.take(r"\("):
            return self.bracketed()[0]
        name = self.take("π|[a-z_][a-z_0-9]*")
        if name in CONSTANTS:
            self.exact = False
            return CONSTANTS[name]
        if name in FUNCTIONS and self.take(r"\("):
            return self.call(name, *self.bracketed(name))
        if name and name not in FUNCTIONS:
            raise ValueError(f"Unknown name {name[:20]!r}. Use numbers or {', '.join(FUNCTIONS)}.")
        raise self.unexpected()

    def bracketed(self, function: str = "") -> list[Fraction]:
        several = function in arithmetic.OF_SEVERAL
        # Nobody rounds to hundreds of places, so round(2,400) has one argument.
        is_tight = several and function != "round" and _commas_part_arguments(self.this_level())
        outer, self.number = self.number, UNGROUPED_NUMBER if is_tight else NUMBER
        values = [self.sum()]
        while several and self.take(","):
            values.append(self.sum())
        if not self.take(r"\)"):
            raise self.unexpected()
        self.number = outer
        return values

    def this_level(self) -> str:
        """The text up to the closing bracket, with inner brackets emptied."""
        depth, kept = 0, ""
        for character in self.rest:
            if character == ")":
                depth -= 1
            if depth < 0:
                break
            if depth == 0:
                kept += character
            if character == "(":
                depth += 1
        return kept

    def call(self, name: str, *values: Fraction) -> Fraction:
        try:
            return self.apply(FUNCTIONS[name], *values)
        except TypeError:
            raise ValueError(f"{name} does not take {len(values)} arguments.") from None
        except ValueError as error:
            raise ValueError(f"Cannot compute that {name}: {error}.") from None
