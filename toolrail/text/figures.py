"""The numbers and dates in a text, as a person reads them.

15,000.00, 1.5万, 一万五千 and fifteen thousand are one number; 0.05%, 0.5‰ and 万分之五 another.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from string import ascii_lowercase
from typing import NamedTuple

from toolrail.text import numerals
from toolrail.text.dates import Day, blanked, find_dates
from toolrail.text.numerals import (
    DIGITS,
    ENGLISH_WORDS,
    from_digits,
    from_english,
    spelled_in_chinese,
)


class Figure(NamedTuple):
    """A number, or with `days` a date. `text` is what stands from `start` to `end`."""

    text: str
    start: int
    end: int
    face: Decimal = Decimal(0)  # the 1.5 of 1.5万, with the decimal places that were written
    scale: int = 0  # and its power of ten: 4 for 万, -2 for %
    unit: str | None = None  # "money", "km", "count", or one of time from "minute" to "year"
    days: tuple[Day, ...] = ()  # 03/04/2026 has two
    spelled: bool = False
    currency: str | None = None  # its sign: ¥, $, € or £
    label: str = ""  # its row and its header, where `figures_in` has read them

    @property
    def value(self) -> Decimal:
        return self.face.scaleb(self.scale)


SCALES = numerals.SCALES | {"k": 3, "mn": 6, "bn": 9}
SCALES |= {"%": -2, "％": -2, "percent": -2, "per cent": -2, "个百分点": -2, "‰": -3}
SCALES |= {r"\%": -2, "percentage point": -2, "percentage points": -2}
SCALES |= {"basis point": -4, "basis points": -4, "bp": -4, "bps": -4, "个基点": -4}
_SHARES = {"百": -2, "千": -3, "万": -4}  # before 分之
_CURRENCIES = {
    "$": r"\$|[美港]元|美金|(?<![a-z])(?:(?:us )?dollars?|usd|hkd)(?![a-z])",
    "€": r"€|欧元|(?<![a-z])(?:euros?|eur)(?![a-z])",
    "£": r"£|英镑|(?<![a-z])gbp(?![a-z])",
    "¥": r"[¥￥]|(?<![单多])日?元(?![素旦])|块钱|人民币|(?<![a-z])(?:yuan|yen|rmb|cny)(?![a-z])",
}
_MONEY = "|".join(_CURRENCIES.values())
_CURRENCY = re.compile("|".join(f"({words})" for words in _CURRENCIES.values()), re.I)
_MONEY_BEFORE = re.compile(r"(?:[$¥￥€£]|\b(?:rmb|cny|usd|eur|gbp) ?)\**\Z", re.I)
_UNITS = {
    "money": rf"(?![$¥￥€£] ?\d)(?:{_MONEY})",
    "km": r"公里|千米|km\b|kilomet",
    "count": r"(?<=\d)[人名家份件台]| ?(?:people|persons|employees)\b",
    "day": r"天|晚|夜|个?(?:工作|自然)日|(?:(?:working|business|calendar) )?(?:day|night)s?\b",
    "week": r"周(?![岁年])|个?星期|weeks?\b",
    "month": r"个月|months?\b",
    "year": r"年|years?\b",
    "hour": r"个?小时|(?:hours?|hrs?|h)\b",
    "minute": r"分钟|min(?:ute)?s?\b",
}
_UNIT = re.compile(
    r"\**[ -]?(?:" + "|".join(f"(?P<{unit}>{words})" for unit, words in _UNITS.items()) + ")", re.I
)

_SCALE = "|".join(
    re.escape(scale) + ("(?![a-z])" if scale[0] in ascii_lowercase else "(?![克米瓦卡])")
    for scale in sorted(SCALES, key=len, reverse=True)
)
_GROUP = r"(?:[,\u00a0\u2009\u202f]|\{,\}|\\,)"  # the last two are LaTeX's
_DIGITS = r"(?:\d{1,3}(?:" + _GROUP + r"\d{3}){1,9}(?!\d)|\d{1,40})(?:[.．]\d{1,40})?"
_HAN = f"[{DIGITS}〇两十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟]{{1,30}}(?:点[{DIGITS}]+[万亿]?)?"
_WORD = f"(?:{'|'.join(ENGLISH_WORDS)})\\b"
_NUMBER = re.compile(
    rf"(?:(?P<share>[百千万])分之)?(?:"
    # With no currency, 5m is a length and 5B a room.
    rf"(?:(?<=[$€£])|(?=\d+\.\d+(?-i:[MB])))(?P<short>{_DIGITS})(?P<letter>[mb])\b"
    r"|(?P<mixed>\d{1,4}[亿万](?:\d{1,4}[万千百])+|\d{1,4}万\d{1,4}(?![\d.,%天个年月]))"
    rf"|(?P<digits>{_DIGITS})(?: ?(?P<scale>{_SCALE}))?"
    rf"|(?P<han>{_HAN})"
    rf"|\b(?P<words>{_WORD}(?:(?:[ -]|(?<=hundred) and ){_WORD}){{0,20}})(?P<percent> per ?cent)?)",
    re.I,
)

_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]
_ORDINALS += ["tenth", "eleventh", "twelfth"]
_OTHER = re.compile(
    rf"\b(?P<ordinal>{'|'.join(_ORDINALS)})\b|\bhalf\b(?:[ -]an?)?[ -]?(?P<of>[a-z]*)"
    r"|半(?P<han>个?(?:年|月|小时|天)|)|(?P<discount>[一二三四五六七八九]{2})(?=折)"
    r"|(?<=,)(?<!\d,)(?P<csv>\d+(?:,\d{3})+)"
    r"|(?<![\d.,])(?P<comma>\d{1,3}(?:[. ]\d{3}){1,9},\d\d?|\d{1,20},\d\d?"
    r"|\d{1,3}(?: \d{3}){1,9})(?!\d)",
    re.I | re.A,
)


def read_figures(text: str) -> list[Figure]:
    """Every number and date, in order. Signs are not read: "down 5" and "-5" are the same."""
    found = find_dates(text)
    dates = [Figure(text[start:end], start, end, days=days) for start, end, days in found]
    rest = blanked(text, [(date.start, date.end) for date in found])
    return sorted([*dates, *_numbers(rest)], key=lambda figure: figure.start)


def other_spellings(text: str) -> list[Figure]:
    """What else a source may mean: the third floor, half a year, 七五折, 1.234,50, or CSV."""
    figures = []
    for found in _OTHER.finditer(text):
        if found["ordinal"]:
            plain = str(_ORDINALS.index(found[0].lower()) + 1)
        elif found["comma"]:
            plain = re.sub("[. ]", "", found[0]).replace(",", ".")
        elif found["discount"]:
            plain = "".join(str(DIGITS.index(digit)) for digit in found[0])
        elif found["csv"]:
            plain = found[0].replace(",", "; ")
        else:
            plain = f"50% 0.5 {found['of'] or found['han'] or ''}"
        for figure in _numbers(plain):
            figures.append(figure._replace(start=found.start(), end=found.end()))
    return figures


def currency_in(text: str) -> str | None:
    """The sign of the first currency that the text names."""
    found = _CURRENCY.search(text)
    return [*_CURRENCIES][found.lastindex - 1] if found and found.lastindex else None


def _numbers(text: str) -> Iterator[Figure]:
    for match in _NUMBER.finditer(text):
        with suppress(ValueError):  # 万一, 三三两两 and the like are no numbers
            face, scale = _amount(match)
            after = _UNIT.match(text, match.end())
            unit = after.lastgroup if after else None
            money = _MONEY_BEFORE.search(text, max(0, match.start() - 6), match.start())
            money = money or (after if unit == "money" else None)
            unit, currency = ("money", currency_in(money[0])) if money else (unit, None)
            spelled = bool(match["han"] or match["words"])
            scale = _SHARES.get(match["share"], scale)
            yield Figure(match[0], *match.span(), face, scale, unit, (), spelled, currency)


def _amount(match: re.Match[str]) -> tuple[Decimal, int]:
    """A number as it is written, and the power of ten that its word or sign adds."""
    if match["digits"]:
        return _digits(match["digits"]), SCALES.get((match["scale"] or "").lower(), 0)
    if match["short"]:
        return _digits(match["short"]), 6 if match["letter"] in "mM" else 9
    if match["words"]:
        return Decimal(from_english(match["words"])), -2 if match["percent"] else 0
    text = match["han"] or match["mixed"]
    if text[-1] in "万亿" and not set("万亿") & set(text[:-1]):
        return spelled_in_chinese(text[:-1]), SCALES[text[-1]]
    return spelled_in_chinese(text), 0


def _digits(text: str) -> Decimal:
    return from_digits(re.sub(_GROUP, "", text).replace("．", "."))
