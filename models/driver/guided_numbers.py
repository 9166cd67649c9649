"""Numbers made plain for a small model, which miscounts zeros and compares badly."""

import re
from collections.abc import Sequence
from decimal import Decimal

_UNITS = {"万": 10**4, "million": 10**6, "billion": 10**9}
_SCALED = re.compile(
    r"(?<![\d.,亿])(\d{1,9}(?:\.\d{1,4})?) ?(万(?![\d亿一二三四五六七八九零])|[mb]illion\b)"
)
_SMALL_RATE = re.compile(r"(?<![\d.,])(0\.\d{1,4}) ?[%％]")
_NUMBER = r"\d{1,15}(?:\.\d{1,15})?"
_COMPUTED = re.compile(rf"[=≈] ({_NUMBER})\Z")
_LIMIT = re.compile(
    r"(?:\b(?:above|over|below|under|than|exceeds?|at least|at most|up\sto)"
    rf"|超过|[高低少大小]于|满)\s?[$¥€£]?({_NUMBER})"
    rf"|(?<![\d.])({_NUMBER}) ?\w?(?:以[上下内]|及以上)",
    re.IGNORECASE,
)
_NEAR = 10  # a limit that is this many times larger or smaller is about something else


def in_digits(text: str) -> str:
    """50 万 becomes 500000."""
    return _SCALED.sub(_digits, text)


def spelled_out(text: str) -> str:
    """With 500000 beside 50 万, and 0.0005 beside 0.05%. A report in millions stays in millions."""
    text = _SCALED.sub(lambda m: f"{m[0]}({_digits(m)})" if m[2] == "万" else m[0], text)
    return _SMALL_RATE.sub(lambda m: f"{m[0]}({Decimal(m[1]) / 100:f})", text)


def compared(result: str, earlier: Sequence[str]) -> str:
    """A line on where a computed number stands among the limits that earlier results state."""
    if not (computed := _COMPUTED.search(result)):
        return ""
    value = Decimal(computed[1])
    text = in_digits(re.sub(r"(?<=\d),(?=\d{3})", "", "\n".join(earlier)))
    stated = {Decimal(before or after) for before, after in _LIMIT.findall(text)}
    limits = [limit for limit in stated if value / _NEAR < limit < value * _NEAR]
    below = max((limit for limit in limits if limit < value), default=None)
    above = min((limit for limit in limits if limit > value), default=None)
    sides = [f"{word} {limit}" for word, limit in [("above", below), ("below", above)] if limit]
    return f"\n{value} is {' and '.join(sides)}." if sides and value not in stated else ""


def _digits(number: re.Match[str]) -> str:
    return f"{(Decimal(number[1]) * _UNITS[number[2]]).normalize():f}"
