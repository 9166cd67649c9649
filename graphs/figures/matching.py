"""When a figure in an answer or a call is the same as one in a text that the model was shown."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from toolrail.documents.figures import Figure, read_figures

_ROUNDING = Decimal("0.05")  # the most that it may change a value: 2万 is not 15,000
_HEDGE_BEFORE = re.compile(
    r"(?:about|around|roughly|nearly|almost|approx\w*\.?|some|over|under|than"
    r"|[约近~≈]|大概|约为|超过|不到)[ *]*[$¥￥€£]?$",
    re.I,
)
_HEDGE_AFTER = re.compile(r" ?[多余]|.{0,3}左右")
_DATE_PART = re.compile(r" ?[月日号]|st|nd|rd|th")
_PER = {("year", "month"): 12, ("year", "day"): 365, ("month", "day"): 30, ("week", "day"): 7}
_PER |= {("day", "hour"): 24, ("hour", "minute"): 60}
_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth"
_SPELLINGS = re.compile(
    rf"\b(?P<ordinal>{_ORDINALS})\b|\bhalf\b(?:[ -]an?)?[ -]?(?P<of>[a-z]*)"
    r"|半(?P<han>个?(?:年|月|小时|天)|)"
    r"|(?<![\d.,])(?P<comma>\d{1,3}(?:[. ]\d{3}){1,9},\d\d?|\d{1,20},\d\d?"
    r"|\d{1,3}(?: \d{3}){1,9})(?!\d)",
    re.I | re.A,
)
CURRENCIES = frozenset("¥$€£")


class Reading(NamedTuple):
    """One thing that a figure may mean. An indirect one supports only a claim that asks for it."""

    value: Decimal
    unit: str | None
    indirect: bool = False
    is_scaled: bool = False  # already, so that no header scales it again


def unit_of(figure: Figure) -> str | None:
    return "share" if figure.scale < 0 else figure.currency or figure.unit


class Claim:
    """A figure that needs a source, in the text where it stands."""

    def __init__(self, figure: Figure, text: str, takes: Iterable[str] | None = None) -> None:
        """`takes` are the units of indirect readings that will do, beside the figure's own."""
        self.figure, self.unit, self.value = figure, unit_of(figure), figure.value
        before = text[max(0, figure.start - 20) : figure.start]
        hedged = _HEDGE_BEFORE.search(before) or _HEDGE_AFTER.match(text, figure.end)
        face = figure.face.normalize() if hedged else figure.face  # about 15,000: to the thousand
        half_step = Decimal("0.5").scaleb(int(face.as_tuple().exponent) + figure.scale)
        self.room = min(half_step, self.value * _ROUNDING)  # 33.3 is supported by 33.333
        is_precise = self.unit == "share" and "." in figure.text
        significant = figure.face if is_precise else figure.face.normalize()
        self.digits = len(significant.as_tuple().digits)  # 17.0% has three, and $17.00 two
        if takes is None:
            takes = [] if self.unit else ["percent", "scaled", "factor", "count"]
            takes += ["date"] * bool(_DATE_PART.match(text, figure.end))
        unscaled = () if self.unit in CURRENCIES or figure.scale else ["unscaled"]
        self.takes = frozenset([*takes, self.unit, *unscaled])

    def ways(self) -> Iterator[tuple[int, str | None]]:
        """The powers of ten that a source may have left out, each with the unit to look for."""
        yield 0, self.unit
        if self.figure.scale < 0 or _is_under_a_header(self.figure):  # a tool gives 12.5 for 12.5%
            yield max(self.figure.scale, -2), "none"

    def fits(self, reading: Reading, unit: str | None) -> bool:
        if reading.indirect:
            is_rounded = reading.unit == "factor" and reading.value != self.value  # 1.2 for 18%
            return unit == self.unit and reading.unit in self.takes and not is_rounded
        if "clock" in (unit, reading.unit):
            return unit == reading.unit
        return unit == reading.unit or None in (unit, reading.unit)

    def equals(self, value: Decimal, scales: Iterable[int] = ()) -> bool:
        """Whether it is this result of a calculation, which may count in one of the `scales`."""
        shifts = {*scales, *(shift for shift, _ in self.ways())}
        return any(abs(abs(value).scaleb(shift) - self.value) <= self.room for shift in shifts)


def _is_under_a_header(figure: Figure) -> bool:
    return figure.scale > 0 and figure.text[-1].isdigit()


def readings_of(figure: Figure, text: str) -> Iterator[Reading]:
    value, unit = figure.value, unit_of(figure)
    if figure.days:
        year, *parts = figure.days[0]
        yield from [Reading(Decimal(year), "year")] if year else []
        yield from (Reading(Decimal(part), "date", True) for part in parts if part)
        return
    yield Reading(value, unit, is_scaled=figure.scale != 0)
    if figure.scale > 0:
        yield Reading(figure.face, "unscaled" if _is_under_a_header(figure) else "scaled", True)
    elif figure.scale < 0:
        yield Reading(value.scaleb(2), "percent", True)
        yield from (Reading(factor, "factor", True) for factor in (1 - value, 1 + value))
    elif text.startswith(("折", "成"), figure.end):  # 八折 is 80%, or 20% off
        share = value / (10 if value < 10 else 100)
        yield from (Reading(share, "share"), Reading(1 - share, "share"))
    elif unit:
        for (larger, smaller), times in _PER.items():
            yield from [Reading(value * times, smaller, True)] if unit == larger else []
            yield from [Reading(value / times, larger, True)] if unit == smaller else []
    elif "," in figure.text and text[figure.start - 1 : figure.start] == ",":  # a line of CSV
        yield from (Reading(Decimal(n), None) for n in re.findall(r"\d+(?:\.\d+)?", figure.text))


def other_spellings(text: str) -> Iterator[Reading]:
    """The third floor, half a year, and 1.234,50. An answer's own are not checked."""
    for found in _SPELLINGS.finditer(text):
        if found["ordinal"]:
            place = Decimal(_ORDINALS.split("|").index(found[0].lower()) + 1)
            yield from (Reading(place, unit, True) for unit in ("date", "count"))
        elif found["comma"]:
            yield Reading(Decimal(re.sub("[. ]", "", found[0]).replace(",", ".")), None)
        else:
            for half in read_figures(f"50% 0.5 {found['of'] or found['han'] or ''}"):
                yield from readings_of(half, "")
