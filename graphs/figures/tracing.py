"""Following a figure back through a conversation, to where it first came from."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from operator import itemgetter

from toolrail.documents.figures import Figure, read_figures
from toolrail.graphs.figures.arguments import claims_in, factors_for, parts_of
from toolrail.graphs.figures.arithmetic import Known, worked_out
from toolrail.graphs.figures.layout import columns_in, scales_in
from toolrail.graphs.figures.matching import Claim, Reading, other_spellings, readings_of
from toolrail.graphs.figures.report import Traced, shortened, traced
from toolrail.graphs.figures.shown import Shown
from toolrail.tools.calculation.arithmetic import to_decimal
from toolrail.tools.calculation.expressions import evaluate

CHECK = "check_figures"  # the call that sends a draft back
_ORDER = ["question", "tool", "passage", "name", "arithmetic", "instructions", "earlier answer"]
_ASKED = 6  # the figures of a question that a model may have combined in its head
_BESIDE = 10
_LOOKED_UP = ("passage", "tool")
_VALUE = itemgetter(0)


class Tracer:
    """Finds the origins of figures. Values are kept sorted, so that a look-up reads few."""

    def __init__(self, shown: Sequence[Shown]) -> None:
        words = "\n".join(s.text for s in shown if s.origin in ("question", "passage"))
        self.factors = factors_for(words)
        self.asked: list[Known] = []
        self._totals: list[tuple[Figure, Shown]] = []
        self._values: list[tuple[Decimal, Reading, Shown]] = []
        self._dates: dict[tuple[int, int | None], dict[tuple[int | None, Shown], None]]
        self._dates = defaultdict(dict)
        self._places = {each: -at for at, each in enumerate(shown)}
        self._scales: dict[Shown | str, set[int]] = {}  # that its bare numbers may be counted in
        self._calls: list[tuple[Shown, list[tuple[str, Claim, bool]]]] = []
        self._inputs: dict[Shown, list[Traced]] = {}
        self._found: dict[object, Traced] = {}
        self._faces: dict[Decimal, int] = {}  # the scale that 50 had, as in 50万
        self._stated: set[int] = set()
        for each in shown:
            self._read(each)
        self._values.sort(key=_VALUE)
        self.trace_calls()
        for call, claims in self._calls:
            if isinstance(formula := call.arguments.get("expression"), str) and len(claims) < 12:
                self._add_parts(formula, call)

    def _add_parts(self, formula: str, call: Shown) -> None:
        """Whoever has 650*3 + 100*3 calculated may speak of 1,950 too."""
        for part in parts_of(formula):
            terms = [figure.text for figure in read_figures(part)]
            with suppress(ValueError):
                if len(terms) > 1 and part != formula:
                    inputs = [each for each in self._inputs[call] if each["text"] in terms]
                    result = traced("", "arithmetic", part.strip(), inputs)
                    self.add(abs(to_decimal(evaluate(part)[0])), result, self._scales[call])

    def _read(self, shown: Shown) -> None:
        scales = scales_in(f"{shown.text} {shown.arguments}")
        if claims := [*claims_in(shown.arguments, self.factors)]:
            self._calls.append((shown, claims))
            shown.drop(claim.figure for _, claim, _ in claims)
            # A sum over 50 and 30, for 50万 and 30万, has its result in 万 too.
            had = {self._faces.get(claim.value, 0) for _, claim, _ in claims}
            scales |= had | self._stated
            if len(had) == 1 and "+" in str(shown.arguments) and not {*"*/×÷"} & {*shown.text}:
                shown.figures = [f._replace(scale=f.scale or max(had)) for f in shown.figures]
        if shown.origin == "question":
            asked = [(f, traced(f.text, "question")) for f in shown.figures[:_ASKED]]
            self.asked = [*asked, *self.asked][:_ASKED]
        for _, cells in columns_in(shown.text, shown.figures) if shown.origin == "tool" else ():
            total = sum(cell.face for cell in cells)
            self._totals.append((cells[0]._replace(text=f"{total:f}", face=Decimal(total)), shown))
        file = shown.source.rpartition("#")[0] if shown.origin == "passage" and shown.source else ""
        self._scales[shown] = self._scales.setdefault(file or shown, set())  # a header may be apart
        self._scales[shown] |= scales - {0}
        self._stated |= scales - {0}
        self._faces |= {f.face: f.scale for f in shown.figures if f.scale > 0}
        if shown.origin == "instructions":  # "one of two ways" is no quantity
            shown.figures = [f for f in shown.figures if f.unit or f.scale or not f.spelled]
        readings = {reading for f in shown.figures for reading in readings_of(f, shown.text)}
        readings |= {Reading(Decimal(count), "count", True) for count in shown.counts}
        self._values += [(r.value, r, shown) for r in {*readings, *other_spellings(shown.text)}]
        for year, month, day in (day for figure in shown.figures for day in figure.days):
            self._dates[month, day][year, shown] = self._dates[month, None][year, shown] = None

    def trace_calls(self) -> None:
        """Trace the arguments, oldest call first, so that a long chain is no deep recursion."""
        for shown, claims in sorted(self._calls, key=lambda call: call[0].at):
            inputs: list[Traced] = []
            given = [(name, c, self.trace(c, shown.at, name)) for name, c, used in claims if used]
            others = [(claim.figure, found) for _, claim, found in given if found["supported"]]
            for name, claim, found in given:
                is_derivable = "scaled" in claim.takes or claim.unit == "day"  # an operand, or days
                if not found["origin"] and is_derivable and len(inputs) < 10 * _ASKED:
                    # Of 44 hours, 38 are regular, and the model takes the other 6 in its head.
                    pairs = ([asked, other] for asked in self.asked[:2] for other in others[:3])
                    steps = (worked_out(claim, known) for known in (self.asked, *pairs))
                    if (found := next(filter(None, steps), found))["supported"]:
                        self.add(claim.value, found, set())
                inputs.append(found | {"argument": name})
            self._inputs[shown] = shortened(inputs)

    @property
    def totals(self) -> list[Known]:
        """The sum of each column of the last results."""
        return [
            (
                total,
                traced(total.text, "arithmetic", f"the sum of a column of {shown.source}", inputs),
            )
            for total, shown in self._totals[-_ASKED:]
            for inputs in [self._inputs.get(shown, [])]
        ]

    @property
    def calculated(self) -> list[Known]:
        """The last results of formulas. A model often takes the last step in its head."""
        calls = [shown for shown, _ in self._calls if "expression" in shown.arguments][-2:]
        known = ((f, self._origin(f.text, shown)) for shown in calls for f in shown.figures[-1:])
        return [each for each in known if each[1]["supported"]]

    def beside(self, claim: Claim) -> list[Known]:
        """The figures around this one in its passage or result, nearest first."""
        for _, _, shown in self._near(claim, 0):
            if (at := shown.places.get(claim.value)) is None or shown.origin not in _LOOKED_UP:
                continue
            around = range(max(0, at - _BESIDE), min(len(shown.figures), at + _BESIDE))
            figures = (shown.figures[n] for n in sorted(around, key=lambda n: abs(n - at)))
            known = ((figure, self._origin(figure.text, shown)) for figure in figures)
            return [each for each in known if each[1]["supported"]]
        return []

    def scales_of(self, figures: Sequence[Figure]) -> set[int]:
        return {self._faces.get(figure.value, 0) for figure in figures} | self._stated

    def add(self, value: Decimal, result: Traced, scales: set[int]) -> None:
        """Make the result of the answer's own arithmetic a source for its other figures."""
        shown = Shown("arithmetic", result["source"], "", -1)
        self._inputs[shown], self._scales[shown] = result["inputs"], scales
        self._stated |= scales - {0}
        insort(self._values, (value, Reading(value, None), shown), key=_VALUE)

    def trace(
        self,
        claim: Claim,
        before: float = math.inf,
        argument: str | None = None,
        cited: str | None = None,
    ) -> Traced:
        """The best origin among what was shown before `before`. Of equals, the `cited` passage."""
        figure = claim.figure
        key = (
            figure.text,
            claim.value,
            claim.room,
            figure.days,
            claim.takes,
            before,
            argument,
            cited,
        )
        if key in self._found:
            return self._found[key]

        def order(match: tuple[int, Shown]) -> tuple[object, ...]:
            rank, shown = match
            is_sound = all(each["supported"] for each in self._inputs.get(shown, ()))
            origin = _ORDER.index(shown.origin)
            return not is_sound, rank, origin, shown.source != cited, self._places.get(shown, 0)

        matches = (
            (rank, shown)
            for rank, shown in self._matches(claim)
            if shown.at < before and (not argument or shown.argument in (None, argument))
        )
        if not (best := min(matches, key=order, default=None)):
            return traced(figure.text, None)
        found = self._origin(figure.text, best[1])
        if found["supported"]:
            self._found[key] = found
        return found

    def _origin(self, text: str, shown: Shown) -> Traced:
        origin = "passage" if shown.origin == "name" else shown.origin
        found = traced(text, origin, shown.source, self._inputs.get(shown, ()))
        return found | ({"call": shown.call} if shown.call else {})

    def _matches(self, claim: Claim) -> Iterator[tuple[int, Shown]]:
        """With their ranks: exact and in the same unit, exact, rounded, and converted."""
        for year, month, day in claim.figure.days:
            for stated, shown in self._dates.get((month, day), ()):
                is_implied = not stated and (year == date.today().year or str(year) in shown.text)
                if year in (None, stated) or is_implied:  # a table has its years over the columns
                    yield 0, shown
        if claim.figure.days:
            return
        for shift, unit in claim.ways():
            for value, reading, shown in self._near(claim, shift):
                if claim.fits(reading, unit):
                    is_rounded = value.scaleb(shift) != claim.value
                    is_vague = claim.unit not in (None, reading.unit)
                    yield 3 if reading.indirect else 2 if is_rounded else int(is_vague), shown
        for scale in self._stated if claim.unit != "share" else ():
            for _, reading, shown in self._near(claim, scale):
                is_plain = not (reading.indirect or reading.is_scaled)
                if is_plain and scale in self._scales[shown] and claim.fits(reading, claim.unit):
                    yield 3, shown

    def _near(self, claim: Claim, shift: int) -> list[tuple[Decimal, Reading, Shown]]:
        low, high = ((claim.value + room).scaleb(-shift) for room in (-claim.room, claim.room))
        first = bisect_left(self._values, low, key=_VALUE)
        return self._values[first : bisect_right(self._values, high, first, key=_VALUE)]
