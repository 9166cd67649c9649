"""Checking one answer against what the model was shown."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage

from toolrail.documents.figures import SCALES, Figure
from toolrail.graphs.figures.citations import check_citations
from toolrail.graphs.figures.equations import follow_equations
from toolrail.graphs.figures.layout import columns_in, counts_in, figures_in
from toolrail.graphs.figures.matching import Claim
from toolrail.graphs.figures.neighbours import Neighbours
from toolrail.graphs.figures.report import Traced, is_miscalculated, say, warning
from toolrail.graphs.figures.shown import shown_in
from toolrail.graphs.figures.tracing import CHECK, Tracer
from toolrail.models.metadata import metadata

MAX_CHARACTERS = 500_000  # of an answer and what it is checked against
MAX_NUMBERS = 20_000  # in an answer

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_MATH = re.compile(
    r"\$\$|(?<!\\)\$((?=[^$\n]*[\\=])(?:[^$\n]|(?<=\\)\$){1,300}?)(?<![ \\])\$(?!\d)"
)
_MARKER = re.compile(
    r"^[ \t*#>-]*(?:\d\d?(?:[.．)）](?=[^\d\n])|、)|(?<=# )\d[\d.]* )|(?<![\w)）])[(（]\d[)）]"
    r"|(?:\b(?:step|option|no\.) |步骤 ?|方案 ?|#)\d\d?\b|第 ?\d\d? ?[步名位]"
    r"|\d ?(?:decimal|位小数)",
    re.MULTILINE | re.IGNORECASE,
)
_NO_QUANTITY = re.compile(r"(?:[第周几数这那]|星期|\b(?:the|these|those|both) )$", re.IGNORECASE)


class Checked(NamedTuple):
    figures: list[Traced]
    faults: list[Traced]  # the unsupported figures that deserve a warning
    warnings: list[str]


def check_answer(
    answer: str,
    before: Sequence[AnyMessage],
    instructions: str,
    tools: Mapping[str, Mapping[str, Any]],
) -> Checked:
    """Trace the figures of an answer that follows the messages `before`."""
    asked = max((at for at, m in enumerate(before) if m.type == "human"), default=0)
    question = before[asked].text if before else ""
    sources = [source for message in before for source in metadata(message).get("sources", [])]
    # Backticks around nothing but numbers are emphasis, and no code.
    prose = _CODE.sub(lambda m: _spaces(m) if re.search(r"[A-Za-z_\\[]", m[0]) else m[0], answer)
    given = [m.text for m in before if m.type != "ai" and getattr(m, "status", "") != "error"]
    prose, cited, false = check_citations(prose, sources, "\n".join([instructions, *given]))
    ran = {call["name"] for message in before for call in getattr(message, "tool_calls", ())}
    uncalled = [name for name in tools if name not in ran and f"[{name}]" in prose]

    sizes = accumulate(len(m.text) + len(str(getattr(m, "tool_calls", ""))) for m in before[::-1])
    first = len(before) - bisect_right([*sizes], MAX_CHARACTERS - len(answer))
    numbers = len(re.findall(r"\d[\d,.]*", prose))
    is_too_long = first > asked or numbers > MAX_NUMBERS
    figures = [] if is_too_long else _trace(prose, cited, before[first:], instructions, tools)
    looked_up = (
        any(message.type == "tool" and message.name != CHECK for message in before[asked:])
        or bool(uncalled)
        or any("#" in name and "://" not in name for _, name in cited)
        or any(figure["origin"] in ("passage", "tool") for figure in figures)
    )
    faults = [f for f in figures if is_miscalculated(f) or (looked_up and not f["supported"])]
    warnings = [
        say(key, question, ", ".join(f"[{name}]" for name in names))
        for key, names in (("cited", false), ("uncalled", uncalled))
        if names and looked_up
    ]
    warnings += [warning(faults, question)] if faults else []
    warnings += [say("unchecked", question)] if is_too_long and numbers else []
    return Checked(figures, faults, warnings)


def _trace(
    prose: str,
    cited: list[tuple[int, str]],
    before: Sequence[AnyMessage],
    instructions: str,
    tools: Mapping[str, Mapping[str, Any]],
) -> list[Traced]:
    prose = _MATH.sub(lambda m: f" {m[1] or ''} ", prose)  # those dollar signs are no currency
    counts = counts_in(prose)
    prose = _MARKER.sub(_spaces, prose)
    if not (claims := [Claim(figure, prose) for figure in _figures(prose)]):
        return []
    tracer = Tracer(shown_in(before, instructions, tools))
    names = [*(name for _, name in cited), None]  # a citation follows its figures
    found = [tracer.trace(c, cited=names[bisect_left(cited, (c.figure.end,))]) for c in claims]
    follow_equations(prose, claims, found, tracer)
    neighbours = Neighbours(prose, claims, found, tracer, counts)
    for _ in range(2):  # a total may stand before its parts
        tracer.trace_calls()  # an argument may have been worked out in the answer
        for at, figure in enumerate(found):
            if not (figure["supported"] or is_miscalculated(figure)):
                found[at] = neighbours.trace(at)
        if not neighbours.take_news():
            break
        follow_equations(prose, claims, found, tracer)
    return [
        figure | {"start": claim.figure.start, "end": claim.figure.end}
        for claim, figure in zip(claims, found, strict=True)
        if is_miscalculated(figure) or _is_reported(claim.figure, figure, prose)
    ]


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _figures(prose: str) -> list[Figure]:
    """But for a table's index column, and words that only look like numbers, as in 万一."""
    figures = figures_in(prose)
    index = {
        cell.start
        for _, cells in columns_in(prose, figures)
        if [cell.value for cell in cells] == [*range(1, len(cells) + 1)]
        and not prose[prose.rfind("\n", 0, cells[0].start) + 1 : cells[0].start].strip("| *")
        for cell in cells
    }
    return [
        f
        for f in figures
        if f.start not in index and not (f.spelled and (f.value == 1 or f.text.lower() in SCALES))
    ]


def _is_reported(figure: Figure, found: Traced, prose: str) -> bool:
    """Small numbers in words are mostly grammar. Sources say "a day" and 每年, which hold no 1."""
    if not figure.spelled:
        return bool(found["origin"]) or figure.value != 1
    if _NO_QUANTITY.search(prose[max(0, figure.start - 8) : figure.start]):
        return False
    return bool(figure.scale or figure.unit) or figure.value > 10
