"""Arithmetic that an answer writes out, in plain text or LaTeX, is checked by doing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from toolrail.graphs.figures.matching import Claim, number
from toolrail.graphs.figures.operands import is_growth, operands_of_formula
from toolrail.graphs.figures.origins import Origins
from toolrail.graphs.figures.report import UNSURE, Traced, assumed, traced
from toolrail.graphs.figures.tracing import Tracer
from toolrail.text import HALF_WIDTH
from toolrail.text.figures import Figure
from toolrail.tools.calculation.arithmetic import to_decimal
from toolrail.tools.calculation.expressions import evaluate

# What stands between two figures, and the sign that it means.
_SIGNS = {
    r"^ ?\*\* ?$": "^",
    r"[^\W\d²³][²³]": "",  # a unit, such as m²
    r"\*\*|\\(?:text\w*|mathrm)\{[^{}]*\}|\\[][(),;! \\]|/ ?[^\W\d]+|\([^\d()]*\)": " ",
    r"[×✕·]|\\times|\\cdot|(?<= )x(?= )|^x$|\btimes\b|乘以": "*",
    r"÷|\\div|除以": "/",
    r"\}\{": ")/(",
    r"\{": "((",
    r"\}": "))",
    r"\s*(?:[≈=]|\\approx|\bequals\b|等于)\s*": "=",
    r"[^-+*/^()=²³\n,;:|.。]|\(\(\)\)": "",
}
_ASCII = HALF_WIDTH | dict.fromkeys(map(ord, "−–"), "-")
_JOIN = re.compile(r"(\)*[²³]?)([-+*/^=])(\(*-?)")
_ALGEBRA = re.compile(
    r"(?<![A-Za-z\d])[b-wyz](?![A-Za-z])|\dx\b|\d[ac-jln-z] |[a-z][²³]|[√!π]|sqrt|mod|\w\(\d", re.I
)
_MAX_GAP = 60


@dataclass
class _Side:
    """One side of an equation, or a calculation by itself."""

    places: list[int]  # among the answer's figures
    signs: list[str]  # what stands before each
    end: str = ""  # and after the last

    def written(self, terms: list[str]) -> str:
        """The formula, with any brackets that open before its first term or close after it."""
        text = "".join(sign + term for sign, term in zip(self.signs, terms, strict=True))
        text += self.end
        depth = lowest = 0
        for character in text:
            depth += {"(": 1, ")": -1}.get(character, 0)
            lowest = min(lowest, depth)
        return "(" * -lowest + text + ")" * (depth - lowest)


class _Result(NamedTuple):
    value: Decimal
    found: Traced
    scales: set[int]


def redo_equations(prose: str, claims: list[Claim], found: list[Traced], origins: Origins) -> None:
    """Put each result's origin in `found`, or the formula that it is not the result of."""
    for chain in _chains(prose, [claim.figure for claim in claims]):
        results: list[_Result | None] = []
        for side in chain:
            result = _calculate(side, claims, found, origins) if len(side.places) > 1 else None
            earlier = results[-1] if results else None
            if result and earlier and abs(earlier.value - result.value) <= abs(result.value) / 1000:
                for at in side.places:  # as 1,950 in 650 × 3 + 300 = 1,950 + 300
                    if not found[at]["supported"]:
                        found[at] = earlier.found | {"text": found[at]["text"]}
                result = earlier if earlier.found["supported"] else result
            if result:
                may_be_a_range = len(chain) == 1 and side.signs[1:] == ["-"]
                _remember(result, origins.tracer, may_be_a_range)
            results.append(result)
        for left, right in pairwise(range(len(chain))):
            worked, stated = (left, right) if results[left] else (right, left)
            result, [at, *more] = results[worked], chain[stated].places
            if result and not more:
                operands = [claims[place].figure for place in chain[worked].places]
                found[at] = _compare(claims[at], found[at], result, operands, prose)


def _remember(result: _Result, tracer: Tracer, may_be_a_range: bool) -> None:
    if result.value >= 0:
        sign = "rise" if is_growth(result.found["source"]) else None
        tracer.add(number(result.value), result.found, result.scales, sign)
    elif not may_be_a_range:  # 3-5 days
        tracer.add(number(result.value), result.found, result.scales, "minus")


def _calculate(
    side: _Side, claims: list[Claim], found: list[Traced], origins: Origins
) -> _Result | None:
    tracer = origins.tracer
    figures = [claims[at].figure for at in side.places]
    terms = [f"{figure.value:f}" for figure in figures]
    if len(figures) == 2 and figures[1].scale < 0 <= figures[0].scale and side.signs[1] in "+-":
        terms[1] += f"*{terms[0]}"  # $140 + 12% is 12% of itself more
    try:
        value, _ = evaluate(side.written(terms))
    except ValueError:
        return None
    formula = side.written([figure.text for figure in figures])
    placed, end = [], 0
    for figure in figures:
        end = formula.index(figure.text, end) + len(figure.text)
        placed.append(figure._replace(start=end - len(figure.text), end=end))
    inputs = []
    operands = operands_of_formula(placed, formula, tracer.constants)
    for at, operand in zip(side.places, operands, strict=True):
        if not found[at]["supported"]:  # it may be the result of an earlier line
            found[at] = origins.look_up(claims[at])
        text, is_named = found[at]["text"], found[at]["supported"] and found[at]["source"] != UNSURE
        if operand.is_free and not (is_named and claims[at].is_telling):
            found[at] = traced(text, "arithmetic", formula)
            continue
        if not is_named and operand.reason:
            found[at] = assumed(text, operand.reason)
        inputs.append(found[at])
    scales = tracer.scales_of([claims[at] for at in side.places], formula)
    return _Result(to_decimal(value), traced("", "arithmetic", formula, inputs), scales)


def _compare(
    claim: Claim, was: Traced, result: _Result, operands: list[Figure], prose: str
) -> Traced:
    """The origin of the figure that an equation states as its result."""
    written = {figure.scale for figure in [claim.figure, *operands]}  # 50 + 30 = 80万
    scales = result.scales | written | {-scale for scale in written}
    if any(claim.equals(result.value, scale) for scale in scales):
        keeps_origin = was["supported"] and (
            was["origin"] == "tool" or not result.found["supported"]
        )
        return was if keeps_origin else result.found | {"text": was["text"]}
    if _may_mean_something_else(claim, result, operands, prose):
        return was
    return traced(was["text"], None, result.found["source"])


def _may_mean_something_else(
    claim: Claim, result: _Result, operands: list[Figure], prose: str
) -> bool:
    """Algebra, a remainder, a change of unit or a label is no wrong result."""
    figures = sorted([claim.figure, *operands], key=lambda figure: figure.start)
    around = f" {prose[max(0, figures[0].start - 7) : figures[-1].end + 3]}".lstrip()
    around = re.sub(r"^[A-Za-z]+|[A-Za-z]+$|\\(?!sqrt)\w+", "", around)  # a cut word is no variable
    before = prose[max(0, figures[0].start - 4) : figures[0].start].replace("**", "")
    is_algebra = _ALGEBRA.search(around) or re.search(r"[+*/^×] ?\(?$", before)
    is_remainder = "/" in result.found["source"] and int(result.value) == claim.value
    is_money = claim.figure.unit == "money"
    changes_unit = len({figure.unit for figure in figures} - {None, "money"}) > 1 and not is_money
    has_unit = prose[claim.figure.end : claim.figure.end + 4].lstrip(" *")[:1].isalpha()
    is_near = abs(result.value) / 3 < claim.value < abs(result.value) * 3
    is_result = claim.figure is figures[-1] and (is_money or not has_unit)
    is_label = not (is_near or is_result)  # for 3 days = 650 × 3
    return bool(is_algebra or is_remainder or changes_unit or is_label)


def _chains(prose: str, figures: list[Figure]) -> Iterator[list[_Side]]:
    """Each run of figures that signs join, split at its equals signs."""
    chain: list[_Side] = []
    for at, figure in enumerate(figures):
        join = _join(figures[at - 1], figure, prose) if at else None
        if not join:
            if chain:
                yield chain
            is_negative = prose.endswith(("-", "−"), 0, figure.start)
            chain = [_Side([at], ["-" if is_negative else ""])]
        elif join[2] == "=":
            chain[-1].end = join[1] if join[1].endswith(("²", "³")) else ""
            chain.append(_Side([at], [join[3].lstrip("(")]))
        else:
            chain[-1].places.append(at)
            chain[-1].signs.append(join[0])
    yield chain


def _join(first: Figure, second: Figure, prose: str) -> re.Match[str] | None:
    """The operator between two figures, with its brackets."""
    gap = prose[first.end : second.start].translate(_ASCII)
    are_numbers = not (first.days or second.days or "clock" in (first.unit, second.unit))
    if not are_numbers or len(gap) > _MAX_GAP or not gap.strip(" ,|\n"):
        return None
    for pattern, sign in _SIGNS.items():
        gap = re.sub(pattern, sign, gap)
    join = _JOIN.fullmatch(gap.replace("(())", ""))
    is_dash = join and join[2] == "-" and first.unit not in (None, "money", second.unit)
    return None if is_dash else join
