"""Arithmetic that is left unwritten: one operation on two figures, or the total of a list."""

from calendar import monthrange
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

from toolrail.graphs.figures.matching import CURRENCIES, Claim, is_year, unit_of
from toolrail.graphs.figures.report import Traced, traced
from toolrail.text.figures import Figure

Results = Iterator[tuple[Decimal, str]]  # each value, with its formula
_GROWTH = "({0} - {1}) / {1}"
_DAYS_IN = {"week": Decimal(7), "month": Decimal("30.44"), "year": Decimal("365.25")}


class Term(NamedTuple):
    """A figure that has a source, and so can go into a calculation."""

    figure: Figure
    found: Traced


def one_operation(claim: Claim, terms: Iterable[Term], choices: int) -> Traced | None:
    """The claim as the result of two of the first different terms, in a unit that makes sense."""
    terms = list(terms)
    year = _year_of([claim.figure, *(term.figure for term in terms)])
    wanted = _number(claim.figure, year)
    unit = "date" if claim.figure.days else claim.unit
    is_exact = claim.digits < 2 and not claim.is_telling  # 1.9 would pass for 2
    distinct: dict[tuple[Decimal, str | None], Term] = {}
    for term in terms:
        distinct.setdefault((_number(term.figure, year), _unit(term.figure)), term)
    for ((a, of_a), first), ((b, of_b), second) in permutations([*distinct.items()][:choices], 2):
        if not (a and b and wanted):
            continue
        results = _of_dates if {"date", "calendar"} & {of_a, of_b, unit} else _of_numbers
        for value, formula in results(a, of_a, b, of_b, unit):
            is_opposite = claim.sign == ("rise" if value < 0 else "fall") and formula == _GROWTH
            if not is_opposite and abs(abs(value) - wanted) <= (0 if is_exact else claim.room):
                return _result(claim, formula, [first, second])
    if terms and claim.digits > 2:
        nearest = terms[0].figure
        if _unit(nearest) == unit and claim.equals(2 * _number(nearest, year)):
            return _result(claim, "{0} + {0}", terms[:1])
    return None


def total(claim: Claim, series: Iterable[Term]) -> Traced | None:
    """The claim as the sum or the mean of the first figures of a series, such as a column."""
    value, used = Decimal(0), []
    for term in series:
        if not term.found["supported"]:
            break
        value += term.figure.value
        used.append(term)
        if len(used) > 1 and claim.equals(value):
            return _result(claim, " + ".join("{}" for _ in used), used)
        if len(used) > 1 and claim.digits > 2 and claim.equals(value / len(used)):
            return _result(claim, f"({' + '.join('{}' for _ in used)}) / {len(used)}", used)
    return None


def _of_numbers(
    a: Decimal, of_a: str | None, b: Decimal, of_b: str | None, unit: str | None
) -> Results:
    are_alike = of_a == of_b or (None in (of_a, of_b) and "share" not in (of_a, of_b))
    keeps_unit = unit in (None, of_a) or (of_a is None and unit != "share")
    if are_alike and keeps_unit and (unit or of_a != "share"):
        yield from ((a + b, "{0} + {1}"), (a - b, "{0} - {1}")) if a > b else ()
    if of_a == of_b == "share" and unit is None and a > b:
        yield (a - b) * 100, "{0} - {1}"  # in points
    if are_alike and unit in (None, "share") and of_a != "share":
        yield a / b, "{0} / {1}"
        if unit == "share":
            yield (a - b) / b, _GROWTH
    if keeps_unit and of_b not in CURRENCIES and (unit or of_a != "share"):
        yield from ((a * b, "{0} × {1}"), (a / b, "{0} / {1}"))
        if of_b == "share":
            yield from ((a * (1 + b), "{0} × (1 + {1})"), (a * (1 - b), "{0} × (1 - {1})"))


def _of_dates(
    a: Decimal, of_a: str | None, b: Decimal, of_b: str | None, unit: str | None
) -> Results:
    """Whether the first day counts is a matter of custom, so both ways pass."""
    if of_a == of_b == "calendar" and unit in (None, "year") and a > b:
        yield a - b, "{0} - {1}"
    elif of_a == of_b == "date" and unit in (None, "day") and a < b:
        yield from ((days, "the days from {0} to {1}") for days in (b - a, b - a + 1))
    elif of_a == of_b == "date" and unit in _DAYS_IN and a < b:
        yield round((b - a) / _DAYS_IN[unit], 1), f"the {unit}s from {{0}} to {{1}}"
    elif of_a == unit == "date" and of_b in (None, "day", "week"):
        days, period = (b * 7, "{1} weeks") if of_b == "week" else (b, "{1} days")
        yield from ((a + days, "{0} + " + period), (a - days, "{0} - " + period))
    elif of_a == unit == "date" and of_b in ("month", "year"):
        months = int(b * 12 if of_b == "year" else b)
        with suppress(ValueError, OverflowError):  # beyond the calendar
            later, earlier = _months_after(a, months), _months_after(a, -months)
            yield from ((last, f"{{0}} + {{1}} {of_b}s") for last in (later, later - 1))
            yield earlier, f"{{0}} - {{1}} {of_b}s"


def _months_after(day: Decimal, months: int) -> Decimal:
    """A month after 31 January is the last day of February."""
    start = date.fromordinal(int(day))
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    _, last = monthrange(year, month + 1)
    return Decimal(date(year, month + 1, min(start.day, last)).toordinal())


def _unit(figure: Figure) -> str | None:
    if figure.days:
        return "date"
    return "calendar" if is_year(figure) else unit_of(figure)


def _year_of(figures: list[Figure]) -> int:
    """The year of a date that states none: that of the nearest which does, or else this one."""
    years = [figure.days[0][0] for figure in figures if figure.days]
    return next(filter(None, years), date.today().year)


def _number(figure: Figure, usual_year: int) -> Decimal:
    """A date counts in days. One that is no whole date, or a time of day, is 0."""
    for year, month, day in figure.days:
        with suppress(ValueError):
            return Decimal(date(year or usual_year, month, day or 0).toordinal())
    return Decimal(0) if figure.unit == "clock" else figure.value


def _result(claim: Claim, formula: str, terms: list[Term]) -> Traced:
    written = formula.format(*(term.figure.text for term in terms))
    return traced(claim.figure.text, "arithmetic", written, [term.found for term in terms])
