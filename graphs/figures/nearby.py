"""Tracing a figure that no source holds to the figures near it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from toolrail.graphs.figures.arithmetic import Term, one_operation, total
from toolrail.graphs.figures.matching import Claim, is_year, number, unit_of
from toolrail.graphs.figures.origins import Origins
from toolrail.graphs.figures.report import Traced, assumed, is_miscalculated
from toolrail.graphs.figures.tracing import origin_in

_MAX_FAILURES = 20  # after so many, no more figures are worked out
_SERIES = 60  # the longest list that is added up, and how far a figure may be to count as near
# How many figures an operation may choose from, by the result's digits. More would fit by chance.
_CHOICES = {1: 3, 2: 5, 3: 8}
_MOST_CHOICES = 10
_LARGEST_CONSTANT = 1000  # from there on, it would excuse a wrong scale


class Nearby:
    """Fills the gaps in `found`, which holds the origins of the `claims` so far."""

    def __init__(
        self, prose: str, claims: list[Claim], found: list[Traced], origins: Origins
    ) -> None:
        self._claims, self._found, self._origins = claims, found, origins
        self._tracer = origins.tracer
        breaks = [line.start() for line in re.finditer("\n", prose)]
        self._line_of = [bisect_right(breaks, claim.figure.start) for claim in claims]
        self._lines = defaultdict[int, list[int]](list)
        for at, line in enumerate(self._line_of):
            self._lines[line].append(at)

    def fill(self) -> None:
        failures = 0
        for at, was in enumerate(self._found):
            is_wrong = is_miscalculated(was) or "opposite" in was
            if not (was["supported"] or is_wrong) and failures < _MAX_FAILURES:
                self._found[at] = self._trace(at) or was
                failures += not self._found[at]["supported"]

    def _trace(self, at: int) -> Traced | None:
        claim = self._claims[at]
        found = self._origins.look_up(claim)  # a calculation may have given it since
        if found["supported"] or "opposite" in found:
            return found
        near = self._near(at)
        repeated = self._restated(claim, near)
        if repeated:
            return repeated | {"text": claim.figure.text}
        for result in self._results(at, near):
            if result and result["supported"]:
                self._tracer.add(claim.figure, result, set())
                return result
        return found if found["origin"] else None

    def _restated(self, claim: Claim, near: list[int]) -> Traced | None:
        """The same figure in a call, or elsewhere in the answer, perhaps in another unit."""
        sentence_of = self._origins.sentence_of
        if claim.figure.days:
            return None
        for other, found in zip(self._claims, self._found, strict=True):
            if found["supported"] and claim.repeats(other):
                return found
        for n in near[:2]:
            other = self._claims[n]
            if sentence_of(other) == sentence_of(claim) and claim.converts(other):
                return self._found[n]
        return self._tracer.arguments.get(claim.value)

    def _near(self, at: int) -> list[int]:
        """The figures around this one that have a source, the nearest first."""
        around = range(max(0, at - _SERIES), min(len(self._claims), at + _SERIES))
        near = [n for n in around if self._found[n]["supported"]]
        return sorted(near, key=lambda n: (is_year(self._claims[n].figure), abs(n - at)))

    def _results(self, at: int, near: list[int]) -> Iterator[Traced | None]:
        """One operation in the sentence, a list's total, and one operation on what else is near."""
        claim, sentence_of = self._claims[at], self._origins.sentence_of
        in_sentence = [n for n in near if sentence_of(self._claims[n]) == sentence_of(claim)]
        own = list(map(self._term, in_sentence))
        choices = _CHOICES.get(claim.digits, _MOST_CHOICES)
        yield one_operation(claim, own, choices)
        for series in self._series(at):
            yield total(claim, map(self._term, series))
            yield one_operation(claim, map(self._term, series[:2]), choices)
        own = own[:2] + self._tracer.asked
        yield one_operation(claim, [*own, *map(self._term, near)], choices + 1)
        if claim.is_telling or claim.unit == "share":
            yield one_operation(claim, [*own, *self._tracer.terms], choices)
        if claim.digits > 1 and (claim.is_telling or claim.unit):
            for term, constant in product(own[:2], self._constants()):
                yield one_operation(claim, [term, constant], choices)
        if claim.is_telling or claim.sign:
            yield one_operation(claim, [*own, *self._in_sources(claim, near[:2])], choices)

    def _constants(self) -> Iterator[Term]:
        """Those whose reason is given: 85 a month is 1,020 a year."""
        for size, reason in self._tracer.constants.divisors.items():
            if size < _LARGEST_CONSTANT:
                figure = number(size)._replace(unit="times")
                yield Term(figure, assumed(figure.text, reason))

    def _in_sources(self, claim: Claim, nearest: list[int]) -> Iterator[Term]:
        """A rise "of 15% to 2.76 million" leaves out what stands next to that in its source.

        And "¥1,300 for 2 nights" leaves out the price, which is in what it cites.
        """
        for at in nearest:
            for hit in self._tracer.hits(self._claims[at]):
                figures = [figure for figure in hit.source.figures if not is_year(figure)]
                if hit.source.name == self._found[at]["source"] and hit.figure in figures:
                    place = figures.index(hit.figure)
                    for figure in figures[max(0, place - 2) : place + 3]:
                        scaled = figure._replace(scale=figure.scale + hit.scale)
                        yield Term(scaled, origin_in(figure.text, hit.source))
        names = self._origins.cited_for(claim)
        for source in self._tracer.sources:
            for figure in source.figures if source.is_cited_by(names) else ():
                if figure.currency and unit_of(figure) == claim.unit:
                    yield Term(figure, origin_in(figure.text, source))

    def _series(self, at: int) -> Iterator[list[int]]:
        """Above and below a total: its column, each line's largest figure, and all like it."""
        claim, line = self._claims[at], self._line_of[at]
        column = at - self._lines[line][-1] - 1  # from the right, since a total's row has gaps
        for step in (-1, 1):
            cells, largest = [], []
            for distance in range(1, _SERIES):
                row = self._lines.get(line + step * distance, [])
                if len(row) >= -column:
                    cells.append(row[column])
                alike = [n for n in row[:_SERIES] if _are_alike(claim, self._claims[n])]
                if alike:
                    largest.append(max(alike, key=lambda n: self._claims[n].value))
            run = range(at + step, at + step * _SERIES, step)
            for series in (cells, largest, [n for n in run if 0 <= n < len(self._claims)]):
                yield [n for n in series if _are_alike(claim, self._claims[n])]

    def _term(self, at: int) -> Term:
        return Term(self._claims[at].figure, self._found[at])


def _are_alike(total: Claim, part: Claim) -> bool:
    units = {total.unit, part.unit}
    is_amount = not (part.figure.days or is_year(part.figure))
    return is_amount and (len(units) == 1 or (None in units and "share" not in units))
