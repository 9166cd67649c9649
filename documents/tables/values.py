"""One cell's text as the number or date that a person reads in it."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from toolrail.text.dates import ORDERS, read_date
from toolrail.text.numerals import SCALES, from_digits

BLANK = re.compile(r"[-‐–—―−－/]*")
# No value in a column of numbers or dates. In a column of text they may be names.
MISSING = re.compile(
    rf"{BLANK.pattern}|[¥￥$€£] ?-|\?|n/?a|n\.a\.|nan|null|none|nil|无|暂无|#[A-Z/0]+[!?]?", re.I
)
CURRENCY = r"(?:US|HK|NT|[ACRS])?\$|[¥€£₹₩₽]|RMB|CNY|USD|EUR|GBP|JPY|HKD|CHF"

_SAME_UNIT = {"元": "¥", "RMB": "¥", "CNY": "¥", "USD": "$", "US$": "$", "美元": "$", "EUR": "€"}
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{CURRENCY})? ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,40}\d)?)"
    r"(?P<power>[eE][-+]\d{1,2}|(?<=[.,]\d)[eE]\d{1,2})?"
    rf" ?(?P<scale>{'|'.join(sorted(SCALES, key=len, reverse=True))})?(?![克米瓦卡升])"
    r" ?(?P<unit>(?:[^\W\d]|[%‰°$€£¥])(?:[^\W\d]|[/²³2-3]){0,7})?(?P<minus>-?)"
)
# Only after a currency: 5m alone may be a length.
_SHORT_SCALE = re.compile(rf"(-?(?:{CURRENCY}) ?[\d.,]+) ?([kKmMB]|bn)")
_SCALE_NAMES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_IN_BRACKETS = re.compile(r"^([^\d(-]{0,4})\((.+)\)$")  # (200), or $(200)
PLAIN_NUMBER = re.compile(r"-?[0-9]{1,40}(?:\.[0-9]{1,40})?")
_GROUPED_NUMBER = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}(?:\.[0-9]{1,6})?")
_DIGIT = re.compile("[0-9]")
_CLOCK = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_SPAN = re.compile(
    r"()(?:(\d+(?:\.\d+)?) ?(?:h|hrs?|hours?|个?小时) ?)?(?:(\d+) ?(?:m|mins?|minutes?|分钟?) ?)?"
    r"(?:(\d+) ?(?:s|secs?|seconds?|秒))?"
)


class Number(NamedTuple):
    value: Decimal  # of 12%, 12
    unit: str
    scale: int = 0  # the power of ten that a word such as 万 put into the value


def number_in_cell(text: str, point: str = ".") -> Number | None:
    """`point` is the decimal mark. 3.5万 is 35000, and (200) is -200."""
    if point == "." and PLAIN_NUMBER.fullmatch(text):
        return Number(Decimal(text), "")
    return _written_number(text, point)


@lru_cache(maxsize=8192)  # a small table's cells are each looked at several times
def _written_number(text: str, point: str) -> Number | None:
    if point == "." and _GROUPED_NUMBER.fullmatch(text):
        return Number(Decimal(text.replace(",", "")), "")
    if text.isascii() and not _DIGIT.search(text):
        return None
    if re.search("[0-9][⁰¹²³⁴-⁹]", text):  # NFKC would make 103 of 10³
        return None
    text = _in_usual_spelling(text)
    found = _NUMBER.fullmatch(text)
    is_code = re.fullmatch(r"\d+(?:[A-Z]{1,2}|[a-fi-k])", text)  # such as 14A
    if not found or is_code:
        return None
    try:
        face = from_digits(found["digits"], point)
    except ValueError:
        return None
    scale = SCALES.get(found["scale"], 0)
    value = face.scaleb(scale + int((found["power"] or "e0")[1:]))
    negative = found["sign"] == "-" or found["inner"] or found["minus"]
    units = (_SAME_UNIT.get(unit, unit) for unit in found.group("currency", "unit") if unit)
    return Number(-value if negative else value, " ".join(dict.fromkeys(units)), scale)


def _in_usual_spelling(text: str) -> str:
    """With ASCII signs and digits, a minus in place of brackets, and $1.2M as $1.2 million."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").strip()
    text = text.replace("’", "'")
    if text.endswith(")"):
        text = _IN_BRACKETS.sub(r"-\1\2", text)
    short = _SHORT_SCALE.fullmatch(text)
    return f"{short[1]} {_SCALE_NAMES[short[2].lower()]}" if short else text


@lru_cache(maxsize=8192)
def read_hours(text: str) -> Decimal | None:
    """1:30, 1:30:00, 1h 30m and 1小时30分 are all 1.5."""
    found = _CLOCK.fullmatch(text) or _SPAN.fullmatch(text)
    if not text or not found:
        return None
    hours, minutes, seconds = (Decimal(part or 0) for part in found.groups()[1:])
    return (hours * 3600 + minutes * 60 + seconds) / (-3600 if found[1] else 3600)


@lru_cache(maxsize=8192)
def certain_date(text: str) -> str | None:
    """The date, unless it depends on whether the day, the month or the year comes first."""
    dates = {read_date(text, order) for order in ORDERS} - {None}
    return dates.pop() if len(dates) == 1 else None


@lru_cache(maxsize=8192)
def is_figure(text: str) -> bool:
    """A date, an amount or a bare number: nothing that names a column, as 2024 and 3月 may."""
    if not any(map(str.isdigit, text)) or re.fullmatch(r"(19|20)\d\d", text):
        return False
    number = number_in_cell(text) or number_in_cell(text, ",")
    if number:
        return bool(re.fullmatch(f"{CURRENCY}|%|", number.unit))
    return bool(re.fullmatch(r"[-+]?\d[\d,.:/ -]*", text) or read_date(text))


def is_word(text: str) -> bool:
    """Whether a cell has text that is no figure and no year, and does not stand for "nothing"."""
    return not (MISSING.fullmatch(text) or is_figure(text) or text.isdigit())


def is_amount(text: str) -> bool:
    """A number to be added up, which a year, a rate, 007 and a telephone number are not."""
    is_number = is_figure(text) and bool(number_in_cell(text) or number_in_cell(text, ","))
    return is_number and not re.fullmatch(r"0\d+|\+?\d{11,}|.*%", text)


def plain(number: float) -> str:
    """With no exponent, and none of the noise that binary fractions leave."""
    text = format(Decimal(f"{number:.15g}" if abs(number) < 1e13 else repr(number)), "f")
    return text.removesuffix(".0")
