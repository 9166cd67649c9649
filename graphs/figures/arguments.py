"""Which figures in a call's arguments need a source, and which anyone may bring."""

import calendar
import re
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from toolrail.documents.figures import Figure, read_figures
from toolrail.graphs.figures.layout import figures_in
from toolrail.graphs.figures.matching import Claim

# They set how much comes back, and change no figure.
_SETTING = re.compile(
    r"(?:max|top|num)_.*|.*_?(?:limit|results|digits|decimals)|[kn]|page(?:_size)?|per_page|offset"
    r"|precision|places|timeout|call_id"
)
_SQL = re.compile(r"\s*(?:select|with\s+\S+\s+as)\b", re.I)
_OPERATOR = re.compile(r"[\d%)万] ?[-+*/×÷^] ?[\d(.]|[*×÷^]|\w\(\d")
_PROSE = re.compile(r"(?:\b[^\W\d]+ ){3}|[\u4e00-\u9fff]{8}")
_DAYS = re.compile("(?:.*_)?(?:days|nights)(?:_.*)?")
_ANY_UNIT = ("percent", "factor", "date", "count", "year", "month", "week", "day", "hour", "minute")

# In a formula: what it may divide by, and what it may multiply by if the words are there.
_DIVISORS = {4, 7, 10, 12, 24, 30, 52, 60, 100, 360, 365, 1000, 3600, 10**4, 10**6, 10**8}
_FACTORS = {
    r"year|annual|年": "4 12 52 365",
    r"half[- ](?:of the |a )?year|半年": "6",
    r"quarter|季": "3 4",
    r"month|个月|每月": "30",
    r"week|周|星期": "5 7",
    r"hour|minute|小时|分钟": "24 60 3600",
    r"thousand|million|kilo|\bk[gm]\b|tonne|[千吨]|公[斤里]": "1e3 1e6",
    r"[万亿]": "1e4 1e8",
    r"\bmiles?\b|英里": "1.609344 0.621371",
    r"\b(?:inch|f[eo]{2}t)|英[寸尺]": "12 2.54 0.3048 3.28084",
    r"\b(?:pound|lb)|磅": "0.453592 2.204623",
    r"fahrenheit|°f|华氏": "1.8 5 9 32",
}
_ASIDE = re.compile(r"(?:limit |offset |by |, ?|')$", re.I)  # LIMIT 5, round(x, 3), month = '03'
_HUNDREDTH = re.compile(r"[/÷] ?\(?100\b|\b0\.01\b|\) ?%")
_SMALL = 20


def is_sql(value: object) -> bool:
    return isinstance(value, str) and bool(_SQL.match(value))


def factors_for(words: str) -> set[Decimal]:
    """The constants of the units that these words speak of, to any number of places."""
    found = (sizes.split() for unit, sizes in _FACTORS.items() if re.search(unit, words, re.I))
    return {round(Decimal(n), places) for sizes in found for n in sizes for places in range(1, 7)}


def parts_of(formula: str) -> Iterator[str]:
    """What a calculation passes through: its brackets, its terms, and their first factors."""
    yield from re.findall(r"\(([^()]+)\)", formula)
    for term in re.split(r"[-+](?![^(]*\))", formula):
        yield from (term[: end.start()] for end in re.finditer(r"[*×/÷]|$", term))


def claims_in(
    arguments: Mapping[str, Any], factors: set[Decimal]
) -> Iterator[tuple[str, Claim, bool]]:
    """Each argument's figures, and whether the result rests on them.

    It does not rest on those in a search's words or a message's text, though it may repeat them.
    """
    for name, text in _leaves("", arguments):
        if _SETTING.fullmatch(name):
            continue
        if is_sql(text) or _OPERATOR.search(re.sub(r"\d{4}(?:[-/]\d\d?){1,2}(?!\d)", "", text)):
            figures = [f for f in read_figures(text) if not (f.spelled and is_sql(text))]
            for figure, is_constant in operands(figures, text, factors):
                yield from [] if is_constant else [(name, figure, True)]
            continue
        matters = not _PROSE.search(text)
        for found in figures_in(text):
            found = found._replace(unit=found.unit or ("day" if _DAYS.fullmatch(name) else None))
            if not _is_near_today(found) if found.days else found.value not in (0, 1):
                yield name, Claim(found, text, () if found.unit else _ANY_UNIT), matters


def operands(
    figures: list[Figure], formula: str, factors: set[Decimal]
) -> Iterator[tuple[Claim, bool]]:
    """A formula's figures, and whether each is a constant of arithmetic or of the calendar."""
    takes_percent = _HUNDREDTH.search(formula)
    is_share = bool(re.search(r"[/÷]|\( ?100 ?[-+]|^0?\.\d+ ?[*×] ?100$", formula))
    for figure in figures:
        before, value = formula[max(0, figure.start - 10) : figure.start], figure.value
        # A factor is no date's day or month. For 5% it has to be 0.05, or be divided by 100.
        beside = before.rstrip()[-1:] + formula[figure.end : figure.end + 3].lstrip()[:1]
        is_factor = {*beside} & {*"*×"}
        takes = ["scaled", "factor", "count", "day", "month"] + ["date"] * (not is_factor)
        takes += ["percent"] * bool(takes_percent or not is_factor)
        if figure.days:  # the first and last days of a month or a year bound a period
            year, month, day = figure.days[0]
            is_bound = day in (None, 1, calendar.monthrange(year or 2000, month)[1])
            is_constant = is_sql(formula) and (is_bound or _is_near_today(figure))
        elif before.rstrip().endswith(("/", "÷")):  # an average divides by how many there are
            is_constant = (
                value in _DIVISORS or value in factors or value <= max(2, len(figures) - 1)
            )
        else:
            is_constant = (
                value in (0, 1, 2, *factors)
                or (value == 100 and is_share)
                or bool(is_sql(formula) and re.search(r"[a-z_]$", before, re.I))
                or bool(value <= _SMALL and _ASIDE.search(before) and "[" not in formula)
            )
        yield Claim(figure, formula, ["factor"] if figure.unit else takes), is_constant


def _is_near_today(figure: Figure) -> bool:
    """A call has to write "yesterday" or "后天" as a date."""
    today = date.today().toordinal()
    near = (date.fromordinal(today + step).timetuple()[:3] for step in range(-2, 3))
    return not set(figure.days).isdisjoint(near)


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
