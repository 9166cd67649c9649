"""Tracing a figure of an answer to the others of its sentence, its list or its table."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from toolrail.documents.figures import Figure
from toolrail.graphs.figures.arguments import factors_for
from toolrail.graphs.figures.arithmetic import LARGE, Known, summed, worked_out
from toolrail.graphs.figures.matching import CURRENCIES, Claim, unit_of
from toolrail.graphs.figures.report import Traced, traced
from toolrail.graphs.figures.tracing import Tracer

_MAX_FAILURES = 40  # after so many, no more figures are tried
_NEAR = 8
_SERIES = 60
_TRIES = (20, 50, 200, 1000)  # for a figure of 1, 2, 3 and more significant digits
_SENTENCE_END = re.compile(r"[\n。！？!?]|\.\s|\Z")


class Neighbours:
    """`found` is the caller's list of origins so far, and `counts` are the lengths of its lists."""

    def __init__(
        self, prose: str, claims: list[Claim], found: list[Traced], tracer: Tracer, counts: set[int]
    ) -> None:
        self._prose, self._claims, self._found, self._tracer = prose, claims, found, tracer
        self._ends = [end.end() for end in _SENTENCE_END.finditer(prose)]
        breaks = [line.start() for line in re.finditer("\n", prose)]
        self._sentences = [bisect_right(self._ends, claim.figure.start) for claim in claims]
        self._line_of = [bisect_right(breaks, claim.figure.start) for claim in claims]
        self._lines = defaultdict(list)
        for at, line in enumerate(self._line_of):
            self._lines[line].append(at)
        self._failures, self._news = 0, False
        self._counts = counts

    def take_news(self) -> bool:
        """Whether a figure has found a source since the last time of asking."""
        news, self._news, self._failures = self._news, False, 0
        return news

    def trace(self, at: int) -> Traced:
        claim = self._claims[at]
        found = self._tracer.trace(claim)
        if not found["supported"] and self._failures < _MAX_FAILURES:
            result = next(filter(None, self._results(at)), None)
            self._failures += not result
            if result and result["source"] != "count" and not claim.figure.days:
                self._tracer.add(claim.value, result, set())
            found = result or (found if found["origin"] else self._found[at])
        self._news |= found["supported"]
        return found

    def _results(self, at: int) -> Iterator[Traced | None]:
        claim, sentence, tracer = self._claims[at], self._sentences[at], self._tracer
        if "count" in claim.takes and claim.value in self._counts:
            yield traced(claim.figure.text, "arithmetic", "count")
        around = range(max(0, at - 2 * _NEAR), min(len(self._claims), at + 2 * _NEAR))
        near = sorted((n for n in around if self._found[n]["supported"]), key=lambda n: abs(n - at))
        if not claim.figure.days and claim.unit not in (None, "day"):
            near = [n for n in near if not self._claims[n].figure.days]
        in_sentence = [n for n in near if self._sentences[n] == sentence]
        own = [self._known(n) for n in in_sentence[:_NEAR]]
        yield worked_out(claim, own)
        yield from self._sums(at)
        totals = [known for known in tracer.totals if known[1]["supported"]]
        yield from (f | {"text": claim.figure.text} for t, f in totals if claim.equals(t.value))
        if claim.unit == "share":
            yield from (worked_out(claim, [part, total]) for part in own for total in totals)
        yield worked_out(claim, [*own, *tracer.asked][:_NEAR])
        # "Up 15% to 2.76 million" leaves out the figure that stands next to that one in its source.
        for n in in_sentence[:2]:
            for figure, found in tracer.beside(self._claims[n])[1:3]:
                if found["origin"] == "passage" and unit_of(figure) == self._claims[n].unit:
                    yield worked_out(claim, [self._known(n), (figure, found)])
        results = [n for n in near[:3] if self._found[n]["origin"] in ("arithmetic", "tool")]
        for last in [self._known(n) for n in results if n < at][:1]:  # a next step from there
            yield from (worked_out(claim, [last, other]) for other in [*own, *tracer.asked][:3])
        is_bare_share = claim.unit == "share" and len(own) < 2
        is_exact_price = claim.unit in CURRENCIES and claim.digits > 1
        is_telling = claim.value >= LARGE or claim.digits > 2 or claim.figure.days
        if not (is_telling or is_bare_share or is_exact_price):
            return
        # The more digits a figure has, the more results can be tried without a match by chance.
        closest = near[:3] if claim.digits > 1 else []
        beside = [known for n in closest for known in tracer.beside(self._claims[n])]
        others = [
            *tracer.asked[:3],
            *tracer.calculated,
            *self._factors(sentence),
            *map(self._known, near[:4]),
        ]
        pool = [*own, *others, *beside, *map(self._known, near[4:_NEAR])]
        yield worked_out(claim, pool, tries=_TRIES[min(claim.digits, len(_TRIES)) - 1])

    def _factors(self, sentence: int) -> Iterator[Known]:
        """85 a month is 1,020 a year, with a 12 that nobody wrote."""
        words = self._prose[self._ends[sentence - 1] if sentence else 0 : self._ends[sentence]]
        for factor in sorted(f for f in factors_for(words[:300]) if f < 1000):  # 万 is read already
            constant = Figure(f"{factor.normalize():f}", 0, 0, factor, unit="times")
            yield constant, traced(constant.text, "arithmetic", "a unit's size")

    def _sums(self, at: int) -> Iterator[Traced | None]:
        """Of a column, of each line's largest figure, or of all that are alike; above or below."""
        claim, line = self._claims[at], self._line_of[at]
        column = at - self._lines[line][-1] - 1  # from the right, since a total's row has gaps

        def is_alike(n: int) -> bool:
            other = self._claims[n]
            units = {claim.unit, other.unit}
            return not other.figure.days and len(units if "share" in units else units - {None}) < 2

        for step in (-1, 1):
            lines = [self._lines.get(line + step * n, []) for n in range(1, _SERIES)]
            cells = (cells[column] for cells in lines if len(cells) >= -column)
            alike = ([*filter(is_alike, cells[:_SERIES])] for cells in lines)
            largest = (max(each, key=lambda n: self._claims[n].value) for each in alike if each)
            run = range(at + step, min(max(at + step * _SERIES, -1), len(self._claims)), step)
            for series, least in ((cells, 2), (largest, 2), (run, 3)):
                yield summed(claim, map(self._known, filter(is_alike, series)), least)

    def _known(self, at: int) -> Known:
        return self._claims[at].figure, self._found[at]
