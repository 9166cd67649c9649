"""When a figure of an answer or a call is the same as one that the model was shown."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from toolrail.text.figures import Figure

CURRENCIES = frozenset("¥$€£")
# The signs in a source that contradict an answer's word.
OPPOSITE: dict[str | None, tuple[str, ...]] = {
    "profit": ("loss", "minus", "brackets"),
    "loss": ("profit",),
    "rise": ("fall", "minus", "brackets"),
    "fall": ("rise",),
}
_ROUNDING = Decimal("0.05")  # the most that it may change a value: 2万 is not 15,000
_HEDGE = re.compile(
    r"(?:about|around|roughly|nearly|almost|approx\w*\.?|some|over|under|than"
    r"|[约近~≈]|大概|约为|超过|不到)[ *]*[$¥￥€£]?$|^ ?[多余]|^.{0,3}左右",
    re.I,
)
_PER = {("year", "month"): 12, ("year", "day"): 365, ("month", "day"): 30, ("week", "day"): 7}
_PER |= {("day", "hour"): 24, ("hour", "minute"): 60}


class Reading(NamedTuple):
    """One thing that a source's figure may mean. A converted one fits only if it is taken."""

    value: Decimal
    unit: str | None
    is_converted: bool = False


class Claim(NamedTuple):
    """A figure that needs a source."""

    figure: Figure
    unit: str | None
    room: Decimal  # how far off a source may be: 33.3 is supported by 33.333
    takes: tuple[str | None, ...]  # the units of the converted readings that will do
    sign: str | None = None

    @property
    def value(self) -> Decimal:
        return self.figure.value

    @property
    def digits(self) -> int:
        """The significant ones: 17.0% has three, and $17.00 two."""
        face = self.figure.face if self.unit == "share" else self.figure.face.normalize()
        return len(face.as_tuple().digits)

    @property
    def is_telling(self) -> bool:
        """Whether it is unlikely to stand in a text, or to come out of a sum, by chance."""
        is_large = self.value >= 100 and not is_year(self.figure)
        has_decimals = "." in self.figure.text and self.digits > 1
        return is_large or has_decimals or bool(self.figure.days)

    def fits(self, reading: Reading) -> bool:
        if reading.is_converted:
            is_near_factor = reading.unit == "factor" and reading.value != self.value  # 1.2 for 18%
            return reading.unit in self.takes and not is_near_factor
        if "clock" in (self.unit, reading.unit):
            return self.unit == reading.unit
        return self.unit == reading.unit or None in (self.unit, reading.unit)

    def equals(self, value: Decimal, scale: int = 0) -> bool:
        return abs(abs(value).scaleb(scale) - self.value) <= self.room

    def repeats(self, other: "Claim") -> bool:
        """Whether it is another figure of the answer again. A bare one may have another scale."""
        if self.unit:
            return (other.value, other.unit, other.sign) == (self.value, self.unit, self.sign)
        if other.figure.days or self.sign not in (None, other.sign):
            return False
        scales = (0, 3, 4, 6, 8, 9) if self.is_telling and other.figure.scale > 0 else (0,)
        return any(self.value.scaleb(scale) == other.value for scale in scales)

    def converts(self, other: "Claim") -> bool:
        """As in "480 minutes (8 hours)". A count may be rounded either way, as for full weeks."""
        is_count = self.figure.text.replace(",", "").isdigit()
        for value, unit, is_converted in readings_of(other.figure, ""):
            if unit == "share" or self.unit not in (None, unit):
                continue
            is_rounded = is_count and value % 1 and abs(value - self.value) < 1
            if (is_converted and self.equals(value)) or (is_rounded and unit not in CURRENCIES):
                return True
        return False


def claim_of(figure: Figure, text: str) -> Claim:
    """The figure as it stands in the text, where "about 15,000" is exact to the thousand."""
    before, after = (
        text[max(0, figure.start - 20) : figure.start],
        text[figure.end : figure.end + 6],
    )
    if after.startswith("折") and not figure.scale:
        figure = _as_tenths(figure)
    face = figure.face.normalize() if _HEDGE.search(before) or _HEDGE.match(after) else figure.face
    half_step = Decimal("0.5").scaleb(int(face.as_tuple().exponent) + figure.scale)
    unit = unit_of(figure)
    takes: tuple[str | None, ...] = (unit,) if unit else ("digits", "percent", "factor", "count")
    if after.lstrip().startswith(("月", "日", "号", "st", "nd", "rd", "th")):
        takes += ("date",)
    return Claim(figure, unit, min(half_step, figure.value * _ROUNDING), takes)


def _as_tenths(figure: Figure) -> Figure:
    """The share that a figure before 折 or 成 stands for: 8 is 80%, and 85 is 85%."""
    return figure._replace(scale=-1 if figure.face < 10 else -2)


def unit_of(figure: Figure) -> str | None:
    return "share" if figure.scale < 0 else figure.currency or figure.unit


def is_year(figure: Figure) -> bool:
    is_bare = figure.text.isdigit() and figure.unit in (None, "year")
    return is_bare and 1900 <= figure.value <= 2100


def has_scale_of_header(figure: Figure) -> bool:
    return figure.scale > 0 and figure.text[-1].isdigit()


def number(value: Decimal) -> Figure:
    """A figure that was worked out, and stands in no text."""
    return Figure(f"{abs(value).normalize():f}", 0, 0, abs(value))


def readings_of_names(text: str) -> Iterator[Reading]:
    """FY2023 names the year 2023, and Q2 or order A1042 may become an argument."""
    for digits in re.findall(r"[A-Za-z#第][-_]?(\d{1,40})", text):
        is_a_year = len(digits) == 4 and digits.startswith(("19", "20"))
        yield (
            Reading(Decimal(digits), "year")
            if is_a_year
            else Reading(Decimal(digits), "name", True)
        )


def readings_of(figure: Figure, text: str) -> Iterator[Reading]:
    """The figure's value, and what else it stands for: 72 hours for 3 days, 0.85 for 15%."""
    value, unit = figure.value, unit_of(figure)
    if figure.days:
        year, month, day = figure.days[0]
        if year:
            yield Reading(Decimal(year), "year")
        yield from (Reading(Decimal(part), "date", True) for part in (month, day) if part)
        return
    yield Reading(value, unit)
    if (unit is None and not figure.scale) or has_scale_of_header(figure):
        yield Reading(figure.face.scaleb(-2), "share", True)  # a tool gives 12.5 for 12.5%
    if figure.scale > 0:
        yield Reading(figure.face, "count" if has_scale_of_header(figure) else "digits", True)
    elif figure.scale < 0:
        yield Reading(value.scaleb(2), "percent", True)
        yield Reading(1 - value, "share", True)  # the rest
        yield from (Reading(factor, "factor", True) for factor in (1 - value, 1 + value))
    elif text.startswith(("折", "成"), figure.end):  # 八折 is 80%, or 20% off
        share = _as_tenths(figure).value
        yield from (Reading(share, "share"), Reading(1 - share, "share"))
    for (larger, smaller), times in _PER.items() if unit else ():
        if unit == larger:
            yield Reading(value * times, smaller, True)
        elif unit == smaller:
            yield Reading(value / times, larger, True)
