"""The one reader of dates: in running text, in a file's name, or as a whole value."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from toolrail.text.numerals import DIGITS, from_chinese

Day = tuple[int | None, int, int | None]  # year, month and day, as far as the text gives them

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?<![a-z])(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|(?:octo|novem|decem)ber|oct|nov|dec)(?![a-z])"
)
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?\b(?![.,:]\d|%)"
_YEAR = r"(?P<y>[12]\d{3})(?!\d)"
_HAN_NUMBER = r"\d\d?|[一二三四五六七八九十]{1,3}"
_HAN_YEAR = rf"(?P<y>\d{{4}}|[{DIGITS}〇○]{{4}}) ?年 ?"


def _compiled(*forms: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"(?<!\d)(?<!\d[.,]){form}", re.IGNORECASE) for form in forms]


# The longer forms come first, since each takes its text away from those after it.
_FORMS = _compiled(
    rf"{_YEAR}(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)(?!\d)",
    rf"(?P<d>\d\d?)(?P<s>[-/.])(?P<m>\d\d?)(?P=s){_YEAR}(?P<either>)",
    rf"(?:{_HAN_YEAR})?(?P<m>{_HAN_NUMBER}) ?月 ?(?P<d>{_HAN_NUMBER}) ?[日号號]",
    rf"{_HAN_YEAR}(?P<m>{_HAN_NUMBER}) ?月",
    rf"{_DAY}[ -](?:of )?{_MONTH}(?:\.?,?[ -]{_YEAR})?",
    rf"{_MONTH}\.? {_DAY}(?:,? {_YEAR})?",
    rf"{_MONTH}\.?,? {_YEAR}",
    rf"{_YEAR}-(?P<m>0\d|1[0-2])(?![-\d])",
)
# These would be too eager in a sentence, where 202403 and 2024.3 may be amounts.
_TERSE_FORMS = _compiled(
    r"(?P<y>(?:19|20)\d\d)(?P<m>0[1-9]|1[0-2])(?P<d>[0-3]\d)?(?!\d| ?[元万人个件])",
    rf"{_YEAR}[-./_](?P<m>\d\d?)(?:[-./_](?P<d>\d\d?))?(?!\d| ?[元万人个件])",
    rf"{_MONTH}[_-]?{_YEAR}",
)
_CELL_FORMS = _compiled(
    rf"{_YEAR}[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rf"{_HAN_YEAR}(?P<m>\d\d?) ?月 ?(?P<d>\d\d?)",
    rf"{_YEAR}/(?P<m>\d\d)",
    rf"(?P<d>\d\d?)\.(?P<m>\d\d?)\.{_YEAR}",
    rf"{_DAY}[ -]{_MONTH}-(?P<y>\d\d)",
)
# With a short year, 24/03/05 could also start with the year.
ORDERS = {
    "dmy": r"(?P<d>\d\d?)(?:[-/]|\.(?=\d\d\.))(?P<m>\d\d?)[-/.](?P<y>\d{4}|\d\d)",
    "mdy": r"(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/](?P<y>\d{4}|\d\d)",
    "ymd": r"(?P<y>\d\d)(?:[-/]|\.(?=\d\d\.))(?P<m>\d\d?)[-/.](?P<d>\d\d?)",
}
_UNAMBIGUOUS = [form for form in _FORMS if "either" not in form.groupindex]
_WHOLE = {order: [*_CELL_FORMS, *_UNAMBIGUOUS, *_compiled(form)] for order, form in ORDERS.items()}
_TIME = re.compile(r"[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?: ?([AP])M|Z)?$", re.IGNORECASE)
_MAY_HOLD_A_DATE = re.compile(rf"月|\d[-/.]\d\d?[-/.]\d|\d{{4}}-\d|{_MONTH}", re.IGNORECASE)


class WrittenDate(NamedTuple):
    start: int
    end: int
    days: tuple[Day, ...]  # 03/04/2026 has two


def find_dates(text: str, terse: bool = False) -> list[WrittenDate]:
    """The dates in a text, in order. `terse` adds the forms of file names, such as 20240305."""
    if not terse and not _MAY_HOLD_A_DATE.search(text):
        return []
    dates: list[WrittenDate] = []
    for form in [*_TERSE_FORMS[:2], *_FORMS, *_TERSE_FORMS[2:]] if terse else _FORMS:
        found = []
        for match in form.finditer(text):
            is_verb = match["m"] == "may" and not match["y"]
            days = () if is_verb else _days(match)
            if days:
                found.append(WrittenDate(*match.span(), days))
        dates += found
        text = blanked(text, [(date.start, date.end) for date in found])
    return sorted(dates)


def read_date(text: str, order: str = "dmy") -> str | None:
    """A whole value as 2024-03-05, 2024-03-05 14:30:00, or 2024-03 for a month.

    `order` says how to read 03/04/2024.
    """
    text = unicodedata.normalize("NFKC", text)
    clock = _TIME.search(text)
    date = text[: clock.start()] if clock else text
    match = next(filter(None, (form.fullmatch(date) for form in _WHOLE[order])), None)
    days = _days(match) if match and match["y"] else ()
    if not days:
        return None
    year, month, day = days[0]
    try:
        moment = datetime.datetime(year or 0, month, day or 1, *_time_of(clock))
    except ValueError:
        return None
    written = moment.isoformat(" ").removesuffix(" 00:00:00")
    return written if day else written[:7]


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text with spaces over these spans, so that everything else keeps its place."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces += [text[done:start], " " * (end - max(start, done))]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _days(match: re.Match[str]) -> tuple[Day, ...]:
    """The days that a match can mean."""
    parts = match.groupdict()
    year, month, day = (_number(parts.get(name)) for name in "ymd")
    if year is not None and len(parts["y"]) == 2:
        year += 2000 if year < 30 else 1900  # as Excel reads it
    readings = [(day, month), (month, day)] if "either" in parts else [(month, day)]
    return tuple((year, m, d) for m, d in readings if m and m <= 12 and (d is None or 0 < d <= 31))


def _number(text: str | None) -> int | None:
    if text is None:
        return None
    if text.isdecimal():
        return int(text)
    if text[:3].lower() in _MONTHS:
        return _MONTHS.index(text[:3].lower()) + 1
    return from_chinese(text.replace("○", "〇"))


def _time_of(clock: re.Match[str] | None) -> tuple[int, int, int]:
    if not clock:
        return 0, 0, 0
    hour, minute, second = (int(part or 0) for part in clock.group(1, 2, 3))
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].upper() == "P" else 0)
    return hour, minute, second
