"""Finding the sources that hold a figure, and following a call's arguments back in turn."""

import re
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from toolrail.documents.figure_context import columns_in, sign_of
from toolrail.graphs.figures.arithmetic import Term, one_operation
from toolrail.graphs.figures.matching import (
    OPPOSITE,
    Claim,
    Reading,
    has_scale_of_header,
    is_year,
    readings_of,
    readings_of_names,
)
from toolrail.graphs.figures.operands import Constants, Operand, bounds_of, operands_of_call
from toolrail.graphs.figures.report import UNSURE, Traced, assumed, shortened, traced
from toolrail.graphs.figures.sources import Source
from toolrail.text.figures import Figure

SAME, SAME_NUMBER, ROUNDED, CONVERTED = range(4)  # how well a source's figure matches
_MOST_ASKED = 4  # figures of the questions that an operation may use
_CHOICES = 8  # figures from which an argument may have been worked out
_FOR_ARGUMENTS = ["question", "tool", "passage", "arithmetic", "instructions", "earlier answer"]
_MAX_DERIVED = 50
_NO_FIGURE = Figure("", 0, 0)


class Hit(NamedTuple):
    rank: int
    source: Source
    figure: Figure
    is_opposite: bool = False  # in sign
    scale: int = 0  # that the source's bare number was taken to have


class Tracer:
    """An index of the sources' figures. It is sorted by value, so that a look-up reads few."""

    def __init__(self, sources: Sequence[Source], answer: str) -> None:
        self.sources = sources
        questions = [source for source in sources if source.origin == "question"]
        said = [answer, *(question.text for question in questions)]
        self.constants = Constants("\n".join(said), "\n".join(s.text for s in sources))
        self.asked: list[Term] = []
        for question in reversed(questions):
            figures = [figure for figure in question.figures if not is_year(figure)]
            self.asked += [Term(figure, traced(figure.text, "question")) for figure in figures]
        del self.asked[_MOST_ASKED:]
        self.calls: dict[Source, list[Operand]] = {}
        self.arguments: dict[Decimal, Traced] = {}  # that an answer may repeat from a call
        self.terms: list[Term] = []  # the calls' arguments and their columns' totals, newest first
        self._values: list[tuple[Reading, Source, Figure]] = []
        self._dates = defaultdict[tuple[int, int | None], list[tuple[int | None, Source]]](list)
        self._scales: set[int] = set()
        self._hits: dict[object, list[Hit]] = {}
        for source in sources:
            self._read(source)
        self._values.sort(key=_value)
        self.trace_calls()
        for source in sources:
            if source.origin == "tool":
                self._add_totals(source)

    def _read(self, source: Source) -> None:
        operands = list(operands_of_call(source.arguments, self.constants))
        if operands:  # a result that repeats an argument is no source for it
            self.calls[source] = operands
            source.drop(operand.claim.figure for operand in operands if not operand.is_free)
            source.figures += bounds_of(operands)
        self._scales |= source.scales
        for figure in source.figures:
            self._index(figure, source)
        arguments = {operand.claim.value for operand in operands}
        for reading in readings_of_names(" ".join([source.text, *source.files])):
            if reading.value not in arguments:
                self._values.append((reading, source, _NO_FIGURE))
        for count in source.counts:
            self._values.append((Reading(Decimal(count), "count", True), source, _NO_FIGURE))

    def _index(self, figure: Figure, source: Source) -> None:
        for reading in readings_of(figure, source.text):
            if source.is_remark and reading.unit is None:
                reading = Reading(reading.value, "count", True)
            self._values.append((reading, source, figure))
        for year, month, day in figure.days:
            self._dates[month, day].append((year, source))
            self._dates[month, None].append((year, source))
        if source.text.startswith("月", figure.end) and figure.value in range(1, 13):
            self._dates[int(figure.value), None].append((None, source))

    def add(
        self, figure: Figure, result: Traced, scales: set[int], sign: str | None = None
    ) -> None:
        """Make the result of a calculation a source for other figures."""
        source = Source("arithmetic", result["source"], "", inputs=result["inputs"], sign=sign)
        source.scales, source.doubts = scales, result.get("doubts", ())
        self._scales |= scales
        self._hits.clear()
        for year, month, day in figure.days:
            self._dates[month, day].append((year, source))
        if not figure.days:
            insort(self._values, (Reading(figure.value, None), source, _NO_FIGURE), key=_value)

    def hits(self, claim: Claim) -> list[Hit]:
        """Each source that holds the figure: the best match first, and of equals the newest."""
        key = (claim.value, claim.figure.scale, claim.figure.days, *claim[1:])
        if key not in self._hits:
            best: dict[Source, Hit] = {}
            matches = self._date_hits(claim) if claim.figure.days else self._number_hits(claim)
            for hit in sorted(matches, key=lambda hit: (hit.is_opposite, hit.rank, -hit.source.at)):
                best.setdefault(hit.source, hit)
            self._hits[key] = list(best.values())
        return self._hits[key]

    def _date_hits(self, claim: Claim) -> Iterator[Hit]:
        for year, month, day in claim.figure.days:
            for stated, source in self._dates.get((month, day), ()):
                # A table may have its years over the columns, and the day in its title.
                is_implied = not stated and (year == date.today().year or str(year) in source.text)
                if year in (None, stated) or is_implied:
                    yield Hit(SAME, source, _NO_FIGURE)

    def _number_hits(self, claim: Claim) -> Iterator[Hit]:
        own = claim.figure.scale if has_scale_of_header(claim.figure) else 0
        # 8.64 TB and 1.75 m are 8640 GB and 175 cm. A sum of money must keep its size.
        is_measure = not claim.unit and claim.digits > 2 and claim.value % 1
        free = {own, -2, -3, -6, -9} if is_measure else {own}
        for scale in {0} if claim.unit == "share" else {0, *free, *self._scales}:
            low, high = claim.value - claim.room, claim.value + claim.room
            first = bisect_left(self._values, low.scaleb(-scale), key=_value)
            last = bisect_right(self._values, high.scaleb(-scale), first, key=_value)
            for reading, source, figure in self._values[first:last]:
                is_bare = not (reading.is_converted or figure.scale)
                has_scale = not scale or (is_bare and (scale in free or scale in source.scales))
                if not (has_scale and claim.fits(reading)):
                    continue
                rank = SAME if claim.unit in (None, reading.unit) else SAME_NUMBER
                if reading.is_converted or reading.value.scaleb(scale) != claim.value:
                    rank = CONVERTED if reading.is_converted else ROUNDED
                opposite = OPPOSITE.get(claim.sign, ())
                sign = sign_of(figure, source.text) if opposite and figure.text else None
                yield Hit(rank, source, figure, (sign or source.sign) in opposite, scale)

    def scales_of(self, claims: Sequence[Claim], formula: str) -> set[int]:
        """What a result may be counted in: 50 + 30 is in 万 if its sources have 50万 and 30万."""
        scales = {0}
        for claim in claims:
            for hit in self.hits(claim):
                scales |= {max(hit.figure.scale, 0), *hit.source.scales}
        for zeros, power in re.findall(r"[/÷] ?1(?:(0{3,9})|e(\d))\b", formula.replace(",", "")):
            scales |= {scale + int(power or len(zeros)) for scale in scales}
        return scales

    def trace_calls(self) -> None:
        """Trace the arguments, oldest call first, so that a long chain is no deep recursion."""
        for source, operands in sorted(self.calls.items(), key=lambda call: call[0].at):
            needed = [operand for operand in operands if operand.matters and not operand.is_free]
            terms = [Term(o.claim.figure, self._argument(o, source)) for o in needed]
            sound = [term for term in terms if term.found["supported"]]
            self.terms[:0] = sound
            inputs: list[Traced] = []
            for operand, (figure, found) in zip(needed, terms, strict=True):
                is_derivable = "expression" in source.arguments or figure.unit == "day"
                if not found["origin"] and is_derivable and len(inputs) < _MAX_DERIVED:
                    # Of 44 hours, 38 are regular, and the model takes the other 6 in its head.
                    found = one_operation(operand.claim, [*self.asked, *sound], _CHOICES) or found
                inputs.append(found | {"argument": operand.name})
                if found["origin"] == "instructions":  # "the orders with status 3"
                    self.arguments[figure.value] = traced("", "tool", source.name, [found])
                elif found["origin"] == "arithmetic" and found["supported"]:
                    self.arguments[figure.value] = found
            source.inputs = shortened(inputs)
            source.scales |= self.scales_of([o.claim for o in needed], str(source.arguments))
            self._scales |= source.scales
            self._hits.clear()

    def _argument(self, operand: Operand, call: Source) -> Traced:
        """Its origin among what was shown before the call."""
        text, hits = operand.claim.figure.text, []
        for hit in self.hits(operand.claim):
            is_for_it = hit.source.parameter in (None, operand.name) and not hit.source.is_remark
            if is_for_it and hit.source.at < call.at:
                hits.append(hit)
        is_given = any(hit.source.origin == "question" or hit.rank == SAME for hit in hits)
        if operand.reason and not is_given:
            return assumed(text, operand.reason)
        if not hits:
            return traced(text, None)
        source = min(hits, key=_preference).source
        files = {hit.source.files for hit in hits if hit.source.origin == "passage"}
        if source.origin == "passage" and len(files) > 1:
            return traced(text, "passage", UNSURE)
        return origin_in(text, source)

    def _add_totals(self, result: Source) -> None:
        """An answer may add up a column of a result, or take a share of that."""
        for cells in columns_in(result.text, result.figures):
            face = sum(-c.face if sign_of(c, result.text) == "minus" else c.face for c in cells)
            figure = cells[0]._replace(text=f"{face}", face=abs(Decimal(face)))
            name = f"the sum of a column of {result.name}"
            found = traced(figure.text, "arithmetic", name, result.inputs, result.doubts)
            self.add(figure, found, result.scales)
            self.terms.insert(0, Term(figure, found))


def origin_in(text: str, source: Source) -> Traced:
    found = traced(text, source.origin, source.name, source.inputs, source.doubts)
    return found | {"call": source.call} if source.call else found


def _preference(hit: Hit) -> tuple[bool, int, int]:
    is_sound = all(given["supported"] for given in hit.source.inputs)
    return not is_sound, hit.rank, _FOR_ARGUMENTS.index(hit.source.origin)


def _value(entry: tuple[Reading, Source, Figure]) -> Decimal:
    return entry[0].value
