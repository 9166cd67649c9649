"""Arithmetic that an answer leaves unwritten: a simple result of the figures around it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import combinations, islice

from toolrail.documents.figures import Figure
from toolrail.graphs.figures.matching import CURRENCIES, Claim, unit_of
from toolrail.graphs.figures.report import Traced, traced

Known = tuple[Figure, Traced]
_Term = tuple[float, str | None, Traced]  # a value, its unit and its origin

LARGE = 100  # a smaller number is too easily some result of its neighbours by chance


def worked_out(claim: Claim, known: Sequence[Known], tries: int | None = None) -> Traced | None:
    """The claim as a result of two or three `known` figures, in a unit that makes sense.

    The first of them are combined first, in at most `tries` ways.
    """
    wanted, room = _number(claim.figure), float(claim.room) * 1.000001
    unit = "date" if claim.figure.days else claim.unit
    terms = [(_number(f), "date" if f.days else unit_of(f), found) for f, found in known]
    terms = [term for term in {term[:2]: term for term in terms}.values() if term[0]]
    numbers = [term for term in terms if term[1] != "date"] if claim.value >= LARGE else []
    for results in (_of_two(terms, unit), _of_three(numbers[:8], unit)) if wanted else ():
        for value, formula, inputs in islice(results, tries):
            if abs(abs(value) - wanted) <= room:
                return _result(claim, formula, inputs)
    return None


def _of_two(terms: list[_Term], unit: str | None) -> Iterator[tuple[float, str, list[Traced]]]:
    for at, last in enumerate(terms):
        for earlier in terms[:at]:
            for (a, of_a, first), (b, of_b, second) in ((earlier, last), (last, earlier)):
                yield from ((*each, [first, second]) for each in _results(a, of_a, b, of_b, unit))


def _of_three(terms: list[_Term], unit: str | None) -> Iterator[tuple[float, str, list[Traced]]]:
    for (a, of_a, first), (b, of_b, second) in combinations(terms, 2):
        for c, of_c, third in terms if _fit(unit, of_a, of_b) else ():
            if third is first or third is second or of_c in CURRENCIES:
                continue
            if of_a == of_b:
                yield (a + b) * c, "({0} + {1}) × {2}", [first, second, third]
            else:
                yield a * b * c, "{0} × {1} × {2}", [first, second, third]


def _results(
    a: float, of_a: str | None, b: float, of_b: str | None, unit: str | None
) -> Iterator[tuple[float, str]]:
    if "date" in (of_a, of_b, unit):
        if (of_a, of_b) == ("date", "date") and a < b and unit in (None, "day"):
            yield from ((days, "the days from {0} to {1}") for days in (b - a, b - a + 1))
        elif (of_a, unit) == ("date", "date") and of_b in (None, "day", "week"):
            days, period = (b * 7, "{1} weeks") if of_b == "week" else (b, "{1} days")
            yield from ((a + days, f"{{0}} + {period}"), (a - days, f"{{0}} - {period}"))
        elif (of_a, unit) == ("date", "date") and of_b in ("month", "year"):
            with suppress(ValueError, OverflowError):  # 31 January and a month is no date
                start = date.fromordinal(int(a))
                years, month = divmod(start.month - 1 + int(b * (12 if of_b == "year" else 1)), 12)
                end = start.replace(start.year + years, month + 1).toordinal()
                yield from ((last, f"{{0}} + {{1}} {of_b}s") for last in (end, end - 1))
        return
    alike = of_a == of_b or (None in (of_a, of_b) and "share" not in (of_a, of_b))
    if alike and _fit(unit, of_a or of_b) and (unit == "share") == (of_a == "share"):
        yield (a - b, "{0} - {1}") if a > b else (a + b, "{0} + {1}")  # a pair comes in both orders
    if unit == "share" and of_a != "share":
        yield from ((a / b, "{0} / {1}"), ((a - b) / b, "({0} - {1}) / {1}")) if alike else ()
    elif _fit(unit, of_a) and of_b not in CURRENCIES and (of_a != "share" or unit):
        yield from ((a * b, "{0} × {1}"), (a / b, "{0} / {1}"))
        if of_b == "share":
            yield from ((a * (1 + b), "{0} × (1 + {1})"), (a * (1 - b), "{0} × (1 - {1})"))
            yield a / (1 + b), "{0} / (1 + {1})"


def summed(claim: Claim, series: Iterable[Known], at_least: int) -> Traced | None:
    """The claim as the sum or mean of the first figures of a series, such as a column."""
    total, used = claim.value * 0, []
    for figure, found in series:
        if not found["supported"]:
            break
        total += figure.value
        used.append(found)
        if len(used) >= at_least and abs(total - claim.value) <= claim.room:
            return _result(claim, " + ".join(["{}"] * len(used)), used)
        if len(used) > 1 and claim.digits > 2 and claim.equals(total / len(used)):
            return _result(claim, f"({' + '.join(['{}'] * len(used))}) / {len(used)}", used)
    return None


def _fit(unit: str | None, *of_terms: str | None) -> bool:
    return unit is None or unit in of_terms or None in of_terms


def _number(figure: Figure) -> float:
    """A date counts in days. One that is no whole date, or a time of day, is 0."""
    for year, month, day in figure.days[:1]:
        with suppress(ValueError):
            return date(year or date.today().year, month, day or 0).toordinal()
        return 0
    return 0 if figure.unit == "clock" else float(figure.value)


def _result(claim: Claim, formula: str, inputs: list[Traced]) -> Traced:
    written = formula.format(*(found["text"] for found in inputs))
    return traced(claim.figure.text, "arithmetic", written, inputs)
