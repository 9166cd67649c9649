"""Arithmetic that an answer writes out, in plain text or LaTeX, is checked by doing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, pairwise

from toolrail.documents.figures import Figure
from toolrail.graphs.figures.arguments import operands
from toolrail.graphs.figures.matching import Claim
from toolrail.graphs.figures.report import Traced, traced
from toolrail.graphs.figures.tracing import Tracer
from toolrail.tools.calculation.arithmetic import to_decimal
from toolrail.tools.calculation.expressions import evaluate

_SIGNS = {
    r"^ ?\*\* ?$": "^",
    r"\*\*|\\(?:text\w*|mathrm)\{[^{}]*\}|\\[][(),;! \\]|/ ?[^\W\d]+|[(（][^\d()（）]*[)）]": " ",
    r"[×✕·]|\\times|\\cdot|(?<= )x(?= )|^x$|\btimes\b|乘以": "*",
    r"÷|\\div|除以": "/",
    r"\}\{": ")/(",
    r"\{": "((",
    r"\}": "))",
    r"\s*(?:[＝≈=]|\\approx|\bequals\b|等于)\s*": "=",
}
_PLAIN = [(re.compile(pattern), sign) for pattern, sign in _SIGNS.items()]
_HALF_WIDTH = str.maketrans("−–＋（）", "--+()")
_NO_SIGN = re.compile(r"[^-+*/^()=\n,;:|.，。；：]")
_JOIN = re.compile(r"(\)*)([-+*/^=])(\(*-?)")
_ALGEBRA = re.compile(
    r"(?<![A-Za-z])[b-wyz](?![A-Za-z])|\dx\b|\d[a-z] |[√²³!π]|sqrt|mod|\w\(\d", re.I
)
_MAX_GAP = 60


@dataclass
class _Side:
    """One side of an equation, or a calculation by itself."""

    places: list[int]  # among the answer's figures
    signs: list[str]  # what stands before each, and after the last
    formula: str = ""
    value: Decimal = Decimal(0)
    scales: set[int] = field(default_factory=set)
    result: Traced = field(default_factory=dict)

    def written(self, terms: list[str]) -> str:
        text = "".join(sign + term for sign, term in zip(self.signs, [*terms, ""], strict=False))
        depths = [0, *accumulate((c == "(") - (c == ")") for c in text)]
        return "(" * -min(depths) + text + ")" * (depths[-1] - min(depths))


def follow_equations(prose: str, claims: list[Claim], found: list[Traced], tracer: Tracer) -> None:
    """Put each result's origin in `found`, or the formula that it is not the result of."""
    sourced = ((c.figure, f) for c, f in zip(claims, found, strict=True) if f["supported"])
    faces = {figure.face: origin for figure, origin in sourced if figure.scale > 0}
    for chain in _chains(prose, [claim.figure for claim in claims]):
        for at in (at for side in chain if len(side.places) > 1 for at in side.places):
            if not found[at]["supported"] and claims[at].value in faces:  # 18,600 for 18,600万
                found[at] = faces[claims[at].value] | {"text": found[at]["text"]}
        sound = None
        for side in (side for side in chain if len(side.places) > 1):
            if not _calculate(side, claims, found, tracer, may_be_a_range=len(chain) == 1):
                continue
            if sound and abs(sound.value - side.value) <= side.value / 1000:
                for at in side.places:  # as 1,950 in 650 × 3 + 300 = 1,950 + 300
                    if not found[at]["supported"]:
                        found[at] = sound.result | {"text": found[at]["text"]}
                side.result = sound.result
            sound = side if side.result["supported"] else None
            tracer.add(side.value, side.result, side.scales)
        for left, right in pairwise(chain):
            side, other = (left, right) if len(right.places) == 1 else (right, left)
            if not side.formula or len(other.places) > 1:
                continue
            claim, was = claims[at := other.places[0]], found[at]
            own = {claims[n].figure.scale for n in (at, *side.places)}  # 50 + 30 = 80万
            if claim.equals(side.value, side.scales | own | {-scale for scale in own}):
                if not was["supported"] or (side.result["supported"] and was["origin"] != "tool"):
                    found[at] = side.result | {"text": was["text"]}
            elif _is_mistake(side, claim, claims, prose):
                found[at] = traced(was["text"], None, side.formula)


def _calculate(
    side: _Side, claims: list[Claim], found: list[Traced], tracer: Tracer, may_be_a_range: bool
) -> bool:
    figures = [claims[at].figure for at in side.places]
    terms = [f"{figure.value:f}" for figure in figures]
    if len(figures) == 2 and figures[1].scale < 0 <= figures[0].scale and side.signs[1] in "+-":
        terms[1] += f"*{terms[0]}"  # $140 + 12% is 12% of itself more
    try:
        value, _ = evaluate(side.written(terms))
    except ValueError:
        return False
    if may_be_a_range and value < 0 and len(figures) == 2:  # 3-5 days
        return False
    side.value = abs(to_decimal(value))
    side.formula, inputs, placed, end = side.written([f.text for f in figures]), [], [], 0
    for figure in figures:
        end = side.formula.index(figure.text, end) + len(figure.text)
        placed.append(figure._replace(start=end - len(figure.text), end=end))
    for at, (claim, is_constant) in zip(
        side.places, operands(placed, side.formula, tracer.factors), strict=True
    ):
        if not found[at]["supported"]:
            found[at] = tracer.trace(claim)
        if is_constant and not found[at]["supported"]:
            found[at] = traced(claim.figure.text, "arithmetic", side.formula)
            tracer.add(claim.value, found[at], set())
        else:
            inputs.append(found[at])
    side.scales = tracer.scales_of(figures)
    side.result = traced("", "arithmetic", side.formula, inputs)
    return True


def _is_mistake(side: _Side, result: Claim, claims: list[Claim], prose: str) -> bool:
    """Not if the equation may mean something else: algebra, a remainder, or a change of unit."""
    figures = sorted(
        [result.figure, *(claims[at].figure for at in side.places)], key=lambda f: f.start
    )
    start, end = max(0, figures[0].start - 7), figures[-1].end + 3
    # A word that is cut at either end would pass for a variable.
    text = re.sub(r"^[A-Za-z]+|[A-Za-z]+$", "", f" {prose} "[start : end + 1])
    units = {figure.unit for figure in figures} - {None, "money"}
    is_near = side.value / 3 < result.value < side.value * 3
    is_money, is_last = result.figure.unit == "money", result.figure is figures[-1]
    has_no_unit = not prose[result.figure.end :][:4].lstrip(" *")[:1].isalpha()
    return (
        (is_near or (is_last and (is_money or has_no_unit)))  # "for 3 days = 650 × 3" is a label
        and (len(units) < 2 or is_money)
        and not _ALGEBRA.search(re.sub(r"\\\w+(?<!sqrt)", "", text))
        and not re.search(r"[+*/^×] ?\(?$", prose[: figures[0].start][-4:].replace("**", ""))
        and not ("/" in side.formula and int(side.value) == result.value)
    )


def _chains(prose: str, figures: list[Figure]) -> Iterator[list[_Side]]:
    """Each run of figures that signs join, split at its equals signs."""
    chain: list[_Side] = []
    for at, figure in enumerate(figures):
        last = figures[at - 1]
        gap = prose[last.end : figure.start] if at else ""
        is_near = at and len(gap) <= _MAX_GAP and not (last.days or figure.days)
        join = _JOIN.fullmatch(_signs(gap)) if is_near and gap.strip(" ,") else None
        is_dash = join and join[2] == "-" and last.unit not in (None, "money", figure.unit)
        if not join or is_dash or "clock" in (last.unit, figure.unit):
            yield chain
            chain = [_Side([at], ["-" * prose.endswith(("-", "−"), 0, figure.start)])]
        elif join[2] == "=":
            chain.append(_Side([at], [join[3].lstrip("(")]))
        else:
            chain[-1].places.append(at)
            chain[-1].signs.append(join[0])
    yield chain


def _signs(gap: str) -> str:
    for pattern, sign in _PLAIN:
        gap = pattern.sub(sign, gap)
    return _NO_SIGN.sub("", gap.translate(_HALF_WIDTH)).replace("(())", "")
