"""Whether an answer states a value, as a person would read it."""

import calendar
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from toolrail.text.figures import read_figures

Value = int | float | str

_CITATION = re.compile(r"[\[【][^\]】\n]*#\d+[\]】]|[\w./-]+\.[a-z]{2,5}#\d+")
_MINUS = re.compile(r"(?<![\w%)])-[$¥€£]?\Z")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_FALL = re.compile(
    r"(?:\b(?:decreased?|declined?|drop(?:ped)?|f[ae]ll|down) (?:by|of) (?:about |approximately )?"
    r"|(?:下降|减少|降低)了? ?)[$¥€£]?\Z"
)
_DENIAL = re.compile(r"(?:\b(?:not|no|never)|n't) (?:be |yet )?\Z|[不未没无][有是会能]? ?\Z")


def states(answer: str, value: Value) -> bool:
    """The value is in the answer, whole, and not straight after a "not"."""
    text = _CITATION.sub(" ", _fold(answer))
    return any(not _DENIAL.search(text[:start][-12:]) for start in _places(text, value))


def numbers_in(answer: str) -> list[list[Decimal]]:
    """For each number, the values that it can stand for."""
    return [readings for _, readings in _numbers(_CITATION.sub(" ", _fold(answer)))]


def _places(text: str, value: Value) -> Iterator[int]:
    if isinstance(value, str):
        yield from (found.start() for found in re.finditer(_pattern(_fold(value)), text))
        return
    wanted = Decimal(str(value)).normalize()
    digits = -int(wanted.as_tuple().exponent)
    # 33.333 states 33.33, but 12.4 does not state 12.
    slack = Decimal("0.5").scaleb(-digits) if digits > 0 else Decimal(0)
    for start, readings in _numbers(text):
        if _FALL.search(text[:start][-40:]):
            readings += [-reading for reading in readings]
        if any(abs(reading - wanted) <= slack for reading in readings):
            yield start


def _numbers(text: str) -> Iterator[tuple[int, list[Decimal]]]:
    """Where each number starts, and the values that it can stand for.

    A report in millions gives 12.5 for "12.5 million", and 12 for "12%"; 15万 is never 15.
    """
    for figure in read_figures(_DATE.sub(lambda date: " " * len(date[0]), text)):
        if figure.days:
            yield from ((figure.start, [Decimal(part)]) for part in re.findall(r"\d+", figure.text))
        elif not figure.spelled or figure.unit or figure.value > 10:  # not "no one" or 一共
            readings = [figure.value, figure.face] if figure.text.isascii() else [figure.value]
            if figure.scale < 0:  # 12% is first of all 12
                readings.reverse()
            sign = -1 if _MINUS.search(text[: figure.start][-3:]) else 1
            yield figure.start, [sign * value for value in readings]


def _pattern(phrase: str) -> str:
    if date := _DATE.fullmatch(phrase):
        year, month, day = map(int, date.groups())
        name = rf"{calendar.month_abbr[min(month, 12)].lower()}[a-z]*\.?"
        nth = rf"0?{day}(?:st|nd|rd|th)?"
        spellings = f"{year}[-/.]0?{month}[-/.]0?{day}|{name} {nth}|{nth} (?:of )?{name}"
        spellings += f"|(?:{year} ?年 ?)?0?{month} ?月 ?0?{day} ?[日号]"
        return rf"(?<![\d年])(?<!年 )(?:{spellings})(?![\da-z])(?!,? (?!{year})\d{{4}})"
    words = re.findall(r"[a-z0-9]+|\S", phrase)
    before = "(?<![a-z0-9])" if re.match("[a-z0-9]", phrase) else ""
    after = "(?![a-z0-9])" if re.search(r"[a-z0-9]\Z", phrase) else ""
    return before + r"\s*".join(map(re.escape, words)) + after


def _fold(text: str) -> str:
    return (
        re.sub(r"\*\*|`", "", unicodedata.normalize("NFKC", text).lower()).replace("’", "'").strip()
    )
