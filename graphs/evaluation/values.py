"""Whether an answer states a value, as a person would read it."""

import calendar
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

Value = int | float | str

_CITATION = re.compile(r"[\[【][^\]】\n]*#\d+[\]】]|[\w./-]+\.[a-z]{2,5}#\d+")
_SCALES = {"千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "%": -2}
_SCALES |= {"thousand": 3, "million": 6, "billion": 9}
_NUMBER = re.compile(
    r"(?<![\d.])((?:(?<![\w%)])-[$¥€£]?)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)"
    rf" ?({'|'.join(sorted(_SCALES, key=len, reverse=True))})?"
)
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
    return [_readings(found) for found in _numbers(_CITATION.sub(" ", _fold(answer)))]


def _places(text: str, value: Value) -> Iterator[int]:
    if isinstance(value, str):
        yield from (found.start() for found in re.finditer(_pattern(_fold(value)), text))
        return
    wanted = Decimal(str(value)).normalize()
    digits = -int(wanted.as_tuple().exponent)
    # 33.333 states 33.33, but 12.4 does not state 12.
    slack = Decimal("0.5").scaleb(-digits) if digits > 0 else Decimal(0)
    for found in _numbers(text):
        readings = _readings(found)
        if _FALL.search(text[: found.start()][-40:]):
            readings += [-reading for reading in readings]
        if any(abs(reading - wanted) <= slack for reading in readings):
            yield found.start()


def _numbers(text: str) -> Iterator[re.Match[str]]:
    return _NUMBER.finditer(_DATE.sub(lambda date: " " * len(date[0]), text))


def _readings(number: re.Match[str]) -> list[Decimal]:
    """A report in millions gives 12.5 for "12.5 million", and 12 for "12%"; 15万 is never 15."""
    value, scale = Decimal(re.sub("[,$¥€£]", "", number[1])), number[2] or ""
    scaled = value.scaleb(_SCALES.get(scale, 0))
    return [value, scaled] if scale == "%" else [scaled, value] if scale.isascii() else [scaled]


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
