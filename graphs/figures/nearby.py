"""Tracing a figure that no source holds to the figures near it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from toolrail.graphs.figures.arithmetic import Term, one_operation, total
from toolrail.graphs.figures.matching import CURRENCIES, Claim, is_year, number, unit_of
from toolrail.graphs.figures.origins import Origins
from toolrail.graphs.figures.report import Traced, assumed, is_miscalculated, traced
from toolrail.graphs.figures.tracing import NEAR, origin_in

_MAX_FAILURES = 40  # after so many, no more figures are worked out
_REACH = 12  # figures on either side
_SERIES = 60  # the longest list that is added up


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
        repeated = self._repeated(claim)
        if repeated:
            return repeated | {"text": claim.figure.text}
        for result in self._results(at):
            if result and result["supported"]:
                self._tracer.add(claim.figure, result, set())
                return result
        return found if found["origin"] else None

    def _repeated(self, claim: Claim) -> Traced | None:
        """The same figure in a call, or elsewhere in the answer, where its citation stands."""
        if claim.figure.days:
            return None
        for other, found in zip(self._claims, self._found, strict=True):
            is_same = (other.value, other.unit, other.sign) == (claim.value, claim.unit, claim.sign)
            if is_same and found["supported"] and (claim.is_telling or claim.unit):
                return found
        return self._tracer.arguments.get(claim.value)

    def _results(self, at: int) -> Iterator[Traced | None]:
        """The fewer digits a figure has, the fewer results are tried, lest one fit by chance."""
        claim, tracer, sentence_of = self._claims[at], self._tracer, self._origins.sentence_of
        around = range(max(0, at - _REACH), min(len(self._claims), at + _REACH))
        near = [n for n in around if self._found[n]["supported"]]
        near.sort(key=lambda n: (is_year(self._claims[n].figure), abs(n - at)))
        in_sentence = [n for n in near if sentence_of(self._claims[n]) == sentence_of(claim)][:NEAR]
        terms = [self._term(n) for n in in_sentence]
        yield one_operation(claim, terms)
        yield from self._totals_of_answer(at)
        yield from self._totals_of_results(claim, terms)
        if claim.is_telling or claim.digits > 1:
            terms += [self._term(n) for n in near[:NEAR]]
        terms += tracer.asked
        yield one_operation(claim, terms)
        for size, reason in tracer.constants.divisors.items():
            if claim.is_telling and size < 1000:  # 85 a month is 1,020 a year
                constant = number(size)._replace(unit="times")
                for term in terms:
                    yield one_operation(
                        claim, [term, Term(constant, assumed(constant.text, reason))]
                    )
        if claim.is_telling and claim.unit in CURRENCIES:  # "¥1,300 for 2 nights" omits the rate
            for price in self._cited_prices(claim):
                yield from (one_operation(claim, [price, term]) for term in terms)
        if claim.sign in ("rise", "fall"):
            for n in in_sentence[:2]:
                yield one_operation(claim, self._with_neighbours(n))

    def _cited_prices(self, claim: Claim) -> list[Term]:
        names, prices = self._origins.cited_for(claim), []
        for source in self._tracer.sources:
            if source.is_cited_by(names):
                alike = [figure for figure in source.figures if unit_of(figure) == claim.unit]
                prices += [Term(figure, origin_in(figure.text, source)) for figure in alike]
        return prices[:NEAR]

    def _with_neighbours(self, at: int) -> list[Term]:
        """A rise "of 15% to 2.76 million" leaves out what stands next to that in its source."""
        for _, source, figure, _ in self._tracer.hits(self._claims[at]):
            alike = [f for f in source.figures if unit_of(f) == unit_of(figure) and not is_year(f)]
            if source.name == self._found[at]["source"] and figure in alike:
                place = alike.index(figure)
                beside = alike[max(0, place - 1) : place + 2]
                return [Term(each, origin_in(each.text, source)) for each in beside]
        return []

    def _totals_of_results(self, claim: Claim, terms: list[Term]) -> Iterator[Traced | None]:
        """The sum of a column that a tool returned, or a share of it."""
        for figure, source in self._tracer.totals[-NEAR:]:
            name = f"the sum of a column of {source.name}"
            column = traced(figure.text, "arithmetic", name, source.inputs, source.doubts)
            if any(claim.equals(figure.value, scale) for scale in {0, *source.scales}):
                yield column | {"text": claim.figure.text}
            if claim.unit == "share":
                yield from (one_operation(claim, [term, Term(figure, column)]) for term in terms)

    def _totals_of_answer(self, at: int) -> Iterator[Traced | None]:
        """Of a column, of each line's largest figure, or of all that are alike; above or below."""
        claim, line = self._claims[at], self._line_of[at]
        column = at - self._lines[line][-1] - 1  # from the right, since a total's row has gaps

        def is_alike(n: int) -> bool:
            other = self._claims[n]
            one_is_bare = None in (claim.unit, other.unit) and "share" not in (
                claim.unit,
                other.unit,
            )
            is_amount = not (other.figure.days or is_year(other.figure))
            return is_amount and (one_is_bare or claim.unit == other.unit)

        for step in (-1, 1):
            cells, largest = [], []
            for distance in range(1, _SERIES):
                row = self._lines.get(line + step * distance, [])
                if len(row) >= -column:
                    cells.append(row[column])
                alike = list(filter(is_alike, row[:_SERIES]))
                if alike:
                    largest.append(max(alike, key=lambda n: self._claims[n].value))
            run = range(at + step, at + step * _SERIES, step)
            for series in (cells, largest, [n for n in run if 0 <= n < len(self._claims)]):
                yield total(claim, map(self._term, filter(is_alike, series)))

    def _term(self, at: int) -> Term:
        return Term(self._claims[at].figure, self._found[at])
