"""Which figures of a call or a formula need a source, and which are constants with a reason."""

import calendar
import re
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from toolrail.documents.figure_context import figures_in, without_names
from toolrail.graphs.figures.matching import Claim, claim_of
from toolrail.text.figures import Figure, read_figures

# They set how much comes back, and change no figure.
_SETTING = re.compile(
    r"(?:max|top|num)_.*|.*_?(?:limit|results|digits|decimals)|[kn]|page(?:_size)?|per_page|offset"
    r"|precision|places|timeout|call_id"
)
_ASIDE = re.compile(r"(?:limit |offset |by |, ?|')$", re.I)  # LIMIT 5, round(x, 3), month = '03'
_OPERATOR = re.compile(r"[\d%)万] ?[-+*/×÷^] ?[\d(.]|[*×÷^]|\w\(\d")
_PROSE = re.compile(r"(?:\b[^\W\d]+ ){3}|[\u4e00-\u9fff]{8}")
# The converted readings that an argument takes. A factor is no day of a month, and no 5 for 5%.
_ANY_UNIT = (
    "factor",
    "count",
    "percent",
    "date",
    "name",
    "year",
    "month",
    "week",
    "day",
    "hour",
    "minute",
)
_FOR_A_FACTOR = ("digits", "factor", "count", "day", "month")

_YEAR, _MONTH = r"year|annu|(?<!\d{4})年", r"month|(?<!\d)月"
_WEEK, _DAY = r"week|周|星期", r"day|daily|night|[天日晚]"
_HOUR, _MINUTE = r"hour|小时", r"minute|second|分钟|秒"
# A constant's sizes, its meaning, and the words for its larger and its smaller unit.
_CONSTANTS = [
    ("12", "months in a year", _YEAR, _MONTH),
    ("4", "quarters in a year", _YEAR, "quarter|季"),
    ("52", "weeks in a year", _YEAR, _WEEK),
    ("365 360", "days in a year", rf"{_YEAR}|20\d\d|{_DAY}", _DAY),
    ("6", "months in half a year", r"half[- ](?:of the |a )?year|半年", _MONTH),
    ("3", "months in a quarter", "quarter|季", _MONTH),
    ("30", "days in a month", _MONTH, _DAY),
    ("7 5", "days in a week", _WEEK, _DAY),
    ("24 1440 86400", "parts of a day", f"{_DAY}|24 ?h", f"{_HOUR}|{_MINUTE}"),
    ("60 3600", "parts of an hour", f"{_HOUR}|{_MINUTE}", _MINUTE),
    ("2", "twice or half", r"twice|double|half|round.trip|往返|来回|[双翻]倍|一半", ""),
    (
        "1e3 1e6 1e9",
        "a change of scale",
        r"thousand|[mb]illion|kilo|\bk[gm]\b|ton|[千吨]|公[斤里]",
        "",
    ),
    ("1e4 1e8", "a change of scale", "[万亿]", ""),
    ("1.609344 0.621371", "miles and kilometres", r"\bmiles?\b|英里", ""),
    ("12 2.54 0.3048 3.28084", "feet and inches", r"\b(?:inch|f[eo]{2}t)|英[寸尺]", ""),
    ("0.453592 2.204623", "pounds and kilograms", r"\b(?:pound|lb)|磅", ""),
    ("1.8 5 9 32", "degrees Fahrenheit", "fahrenheit|°f|华氏", ""),
]


class Operand(NamedTuple):
    claim: Claim
    reason: str | None = None  # why it may be assumed, if no source has it
    is_free: bool = False  # it belongs to the form of the calculation, as the 2 of an average does
    name: str = ""  # of its argument
    matters: bool = True  # a result does not rest on the words of a search or a message


class Constants:
    """The constants for which the question or the answer (`said`) gives a reason."""

    def __init__(self, said: str, shown: str) -> None:
        self.factors: dict[Decimal, str] = {}
        self.divisors: dict[Decimal, str] = {}
        said, everything = said.lower(), f"{said}\n{shown}".lower()
        for sizes, meaning, larger, smaller in _CONSTANTS:
            multiplies = re.search(larger, said) and re.search(smaller, everything)
            divides = smaller and re.search(smaller, said) and re.search(larger, everything)
            for size in sizes.split():
                rounded = {round(Decimal(size), places): meaning for places in range(1, 7)}
                if multiplies:
                    self.factors |= rounded
                if multiplies or divides:
                    self.divisors |= rounded


def is_sql(value: object) -> bool:
    return isinstance(value, str) and bool(re.match(r"(?i)\s*(?:select|with\s+\S+\s+as)\b", value))


def is_growth(formula: str) -> bool:
    """Whether it is (new - old) / old, which is above zero only for a rise."""
    return bool(re.search(r"[-−]([\d,.]+)\)+[/÷]\(*\1(?![\d,.])", formula.replace(" ", "")))


def operands_of_call(arguments: Mapping[str, Any], constants: Constants) -> Iterator[Operand]:
    """The figures in a call's arguments."""
    for name, text in _leaves("", arguments):
        if _SETTING.fullmatch(name):
            continue
        is_query = is_sql(text)
        has_operator = _OPERATOR.search(
            re.sub(r"\d{4}(?:[-/]\d\d?){1,2}(?!\d)", "", text)
        )  # no date
        if is_query or has_operator or name == "expression":
            figures = [f for f in read_figures(without_names(text)) if not (f.spelled and is_query)]
            for operand in operands_of_formula(figures, text, constants):
                yield operand._replace(name=name)
            continue
        for figure in figures_in(text):
            if not figure.unit and {"days", "nights"} & set(name.split("_")):
                figure = figure._replace(unit="day")
            claim = claim_of(figure, text)
            if not figure.unit:
                claim = claim._replace(takes=_ANY_UNIT)
            is_free = _is_near_today(figure) if figure.days else figure.value in (0, 1)
            yield Operand(claim, None, is_free, name, matters=not _PROSE.search(text))


def operands_of_formula(
    figures: list[Figure], formula: str, constants: Constants
) -> Iterator[Operand]:
    """The figures of a calculation or a query, which stand at their places in `formula`."""
    has_hundredth = re.search(r"[/÷] ?\(?100\b|\b0\.01\b|\) ?%", formula)
    is_share = re.search(r"[/÷]|\( ?100 ?[-+]|^0?\.\d+ ?[*×] ?100$|(?i:avg\()", formula)
    for figure in figures:
        before, value = formula[max(0, figure.start - 10) : figure.start], figure.value
        after = formula[figure.end : figure.end + 3].lstrip()
        is_divisor = before.rstrip().endswith(("/", "÷"))
        is_factor = before.rstrip().endswith(("*", "×")) or after.startswith(("*", "×"))
        claim = claim_of(figure, formula)
        if not figure.unit:
            takes = _FOR_A_FACTOR if is_factor else ("digits", *_ANY_UNIT)
            claim = claim._replace(takes=(*takes, "percent") if has_hundredth else takes)
        if not claim.is_telling and figure.text.isdigit():  # a result would rest on 22 for 21.75
            claim = claim._replace(room=Decimal(0))
        if figure.days:  # the first and last days of a month bound a period
            year, month, day = figure.days[0]
            is_bound = day in (None, 1, calendar.monthrange(year or 2000, month)[1])
            is_free = is_sql(formula) and (is_bound or _is_near_today(figure))
        elif is_divisor:  # an average divides by how many there are
            is_free = value in range(1, len(figures)) or value in (100, 1e3, 1e4, 1e6, 1e8, 1e9)
        else:
            is_setting = value <= 100 and _ASIDE.search(before) and "[" not in formula
            is_square = value == 2 and before.rstrip().endswith(("^", "**"))
            is_free = bool(
                value in (0, 1) or (value == 100 and is_share) or is_setting or is_square
            )
        reasons = constants.divisors if is_divisor else constants.factors
        yield Operand(claim, reasons.get(value), is_free)


def bounds_of(operands: list[Operand]) -> Iterator[Figure]:
    """The days that bound a query's period. One for "before 1 May" covers 30 April."""
    for operand in operands:
        for year, month, day in operand.claim.figure.days if operand.is_free else ():
            yield operand.claim.figure
            if year and day == 1:
                eve = date(year, month, 1) - timedelta(1)
                yield Figure("", 0, 0, days=((eve.year, eve.month, eve.day),))


def _is_near_today(figure: Figure) -> bool:
    """A call has to write "yesterday" or "后天" as a date."""
    near = [date.today() + timedelta(days) for days in range(-2, 3)]
    return any((day.year, day.month, day.day) in figure.days for day in near)


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(str(key), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(name, item)
    elif isinstance(value, float):
        yield name, f"{value:.12f}".rstrip("0").rstrip(".")
    else:
        yield name, str(value)
