"""Powers and functions on fractions: exact where they can be, and never too big to compute."""

import decimal
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from toolrail.text.numerals import MAX_DIGITS

_WORKING = decimal.Context(prec=60, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)
_WORKING.traps[decimal.Underflow] = True
_KEPT = decimal.Context(prec=50)  # fewer digits than were computed, so that log(8, 2) is 3
_LIMIT = 10**MAX_DIGITS


class Rounded(Fraction):
    """A value that is not exact. Any result that was computed from one is shown with ≈."""


def to_decimal(value: Fraction, context: decimal.Context = _WORKING) -> Decimal:
    return context.divide(value.numerator, value.denominator)


def rounded(value: Decimal) -> Rounded:
    return Rounded(_KEPT.plus(value))


def bounded(value: Fraction) -> Fraction:
    if abs(value) >= _LIMIT:
        raise OverflowError
    return rounded(to_decimal(value)) if value.denominator >= _LIMIT else value


def power(base: Fraction, exponent: Fraction) -> Fraction:
    digits = math.log10(max(abs(base.numerator), base.denominator))
    if exponent.denominator == 1 and Fraction(digits) * abs(exponent) <= MAX_DIGITS:
        return base**exponent.numerator
    if abs(exponent) > 10**30:  # it would magnify the rounding of the base into the result
        raise OverflowError
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    if base < 0 and exponent.denominator % 2:  # an odd root, such as (-8)^(1/3)
        size = power(-base, exponent)
        return type(size)(-size) if exponent.numerator % 2 else size
    result = rounded(_WORKING.power(to_decimal(base), to_decimal(exponent)))
    is_root = exponent.numerator == 1 and exponent.denominator <= 10
    return Fraction(result) if is_root and result**exponent.denominator == base else result


def round_half_up(value: Fraction, places: Fraction | int = 0) -> Fraction:
    """Halves go away from zero, as they do on an invoice."""
    scale = Fraction(10) ** _whole(places, MAX_DIGITS)
    size = math.floor(abs(value) * scale + Fraction(1, 2)) / scale
    return size if value >= 0 else -size


def _sum(*values: Fraction) -> Fraction:
    total = Fraction()
    for value in values:
        total += value
        if total.denominator >= _LIMIT:
            raise OverflowError
    return total


def _whole(value: Fraction | int, limit: int) -> int:
    if value.denominator != 1:
        raise ValueError("a whole number is needed")
    if abs(value.numerator) > limit:
        raise OverflowError
    return value.numerator


def _counting(function: Callable[..., int], limit: int = _LIMIT) -> Callable[..., Fraction]:
    return lambda *values: Fraction(function(*(_whole(value, limit) for value in values)))


def _log(value: Fraction, base: Fraction | None = None) -> Fraction:
    if value <= 0 or (base is not None and base <= 0):
        raise ValueError("a positive number is needed")
    result = _WORKING.ln(to_decimal(value))
    return rounded(_WORKING.divide(result, _WORKING.ln(to_decimal(base))) if base else result)


def _trigonometric(function: Callable[[float], float]) -> Callable[..., Fraction]:
    def apply(value: Fraction) -> Fraction:
        result = function(float(value))
        if abs(result) > 1e14 or (abs(value) > 1e6 and function is not math.atan):
            raise ValueError("it is undefined there, or the angle is too large")
        # Floats leave 1e-16 for sin(pi).
        return Rounded(0 if abs(result) < 1e-15 * abs(value) < 1e-9 else f"{result:.15g}")

    return apply


PI = Rounded("3.1415926535897932384626433832795028841971693993751")
E = rounded(_WORKING.exp(1))
CONSTANTS = {"pi": PI, "π": PI, "e": E}

OF_ONE: dict[str, Callable[..., Fraction]] = {
    "sqrt": lambda x: power(x, Fraction(1, 2)),
    "cbrt": lambda x: power(x, Fraction(1, 3)),
    "abs": abs,
    "floor": lambda x: Fraction(math.floor(x)),
    "ceil": lambda x: Fraction(math.ceil(x)),
    "factorial": _counting(math.factorial, MAX_DIGITS),
    "exp": lambda x: rounded(_WORKING.exp(to_decimal(x))),
    "ln": lambda x: _log(x),
    "log2": lambda x: _log(x, Fraction(2)),
    "log10": lambda x: _log(x, Fraction(10)),
    "radians": lambda x: Rounded(x * PI / 180),
    "degrees": lambda x: Rounded(x * 180 / PI),
    **{
        function.__name__: _trigonometric(function)
        for function in (math.sin, math.cos, math.tan, math.asin, math.acos, math.atan)
    },
}
OF_SEVERAL: dict[str, Callable[..., Fraction]] = {
    "round": round_half_up,
    "pow": power,
    "log": _log,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": _sum,
    "mean": lambda *values: _sum(*values) / len(values),
    "gcd": _counting(math.gcd),
    "lcm": _counting(math.lcm, 10**100),
    "comb": _counting(math.comb, 10_000),
    "perm": _counting(math.perm, 10_000),
}
FUNCTIONS = OF_ONE | OF_SEVERAL
