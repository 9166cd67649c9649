"""Checking one answer against what the model was shown."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage

from toolrail.documents.figure_context import (
    columns_in,
    counts_in,
    figures_in,
    sign_of,
    without_names,
)
from toolrail.graphs.figures.citations import Citation, find_citations, folded
from toolrail.graphs.figures.equations import redo_equations
from toolrail.graphs.figures.matching import Claim, claim_of
from toolrail.graphs.figures.nearby import Nearby
from toolrail.graphs.figures.origins import Origins
from toolrail.graphs.figures.report import (
    Traced,
    explain,
    is_miscalculated,
    say,
    untraced_inputs,
    warnings_about,
)
from toolrail.graphs.figures.sources import sources_shown
from toolrail.graphs.figures.tracing import Tracer
from toolrail.models.metadata import metadata
from toolrail.text.dates import blanked
from toolrail.text.figures import SCALES, Figure, read_figures

CHECK = "check_figures"  # the call that sends a draft back
MAX_CHARACTERS = 500_000  # of an answer and what it is checked against
MAX_NUMBERS = 20_000  # in an answer
_PASSES = 3  # a figure may rest on a later one, which had to be worked out itself

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_URL = re.compile(r"https?://[!#-'*-;=?-Z_a-z~]*[A-Za-z0-9/=_]")
_MATH = re.compile(
    r"\$\$|(?<!\\)\$((?=[^$\n]*[\\=])(?:[^$\n]|(?<=\\)\$){1,300}?)(?<![ \\])\$(?!\d)"
)
_MARKER = re.compile(
    r"^[ \t*#>-]*(?:\d\d?(?:[.．)）](?=[^\d\n])|、)|(?<=# )\d[\d.]* )|(?<![\w)）])[(（]\d[)）]"
    r"|\d ?(?:decimal|位小数)",
    re.MULTILINE,
)
_NO_QUANTITY = re.compile(r"(?:[第周几数这那]|星期|\b(?:the|these|those|both) )$", re.IGNORECASE)


class Checked(NamedTuple):
    figures: list[Traced]
    flagged: list[Traced]  # the unsupported figures that are warned of
    warnings: list[str]
    faults: dict[str, str]  # what there is evidence against, as it is written, and why


def check_answer(
    answer: str,
    before: Sequence[AnyMessage],
    instructions: str,
    tools: Mapping[str, Mapping[str, Any]],
    working: Sequence[str] = (),
) -> Checked:
    """Trace the figures and citations of an answer that follows the messages `before`.

    `working` holds calculations that a model wrote apart from its answer.
    """
    asked = max((at for at, m in enumerate(before) if m.type == "human"), default=0)
    question = before[asked].text if before else ""
    names = set()
    for message in before:
        for source in metadata(message).get("sources", []):
            names.update([source["id"], source["source"]])
    text = _without_code(answer, names)
    citations = find_citations(text, names)
    prose = _prose(text, citations, names)

    first = _first_that_fits(before, MAX_CHARACTERS - len(answer))
    numbers = len(re.findall(r"\d[\d,.]*", prose))
    is_too_long = first > asked or numbers > MAX_NUMBERS
    figures: list[Traced] = []
    faults: dict[str, str] = {}
    if not is_too_long:
        figures, faults = _trace(prose, citations, before[first:], instructions, tools, working)

    false = _never_retrieved(text, citations, before, instructions, names)
    ran = {call["name"] for message in before for call in getattr(message, "tool_calls", ())}
    uncalled = [name for name in tools if name not in ran and f"[{name}]" in prose]
    has_called = any(map(_is_data, before[asked:]))
    invented_ids = [name for name in false if "#" in name and "://" not in name]
    has_cited = uncalled or invented_ids or any(citation.known for citation in citations)
    has_data = any(f["origin"] in ("passage", "tool") or "doubts" in f for f in figures)
    warnings = []
    if has_called or has_cited or has_data:
        flagged = [figure for figure in figures if not figure["supported"]]
        for key, cited in (("cited", false), ("uncalled", uncalled)):
            if cited:
                warnings.append(say(key, question, ", ".join(f"[{name}]" for name in cited)))
        faults |= {name: f"[{name}] was not retrieved" for name in invented_ids}
    else:  # the rest is the model's own knowledge
        flagged = list(filter(is_miscalculated, figures))
        faults = {figure["text"]: explain(figure) for figure in flagged}
    warnings += warnings_about(flagged, question)
    for figure in figures:
        warnings += figure.get("doubts", [])
    if is_too_long and numbers:
        warnings.append(say("unchecked", question))
    return Checked(figures, flagged, list(dict.fromkeys(warnings)), faults)


def _is_data(message: AnyMessage) -> bool:
    """A database's schema is fetched for every question, even one of general knowledge."""
    return message.type == "tool" and message.name != CHECK and not metadata(message).get("schema")


def _first_that_fits(messages: Sequence[AnyMessage], room: int) -> int:
    for at in reversed(range(len(messages))):
        room -= len(messages[at].text) + len(str(getattr(messages[at], "tool_calls", "")))
        if room < 0:
            return at + 1
    return 0


def _without_code(answer: str, names: set[str]) -> str:
    """Backticks around nothing but numbers, or around a source's name, are emphasis."""
    spans = []
    for code in _CODE.finditer(answer):
        if re.search(r"[A-Za-z_\\[]", code[0]) and code[0].strip("`[]") not in names:
            spans.append(code.span())
    return blanked(answer, spans)


def _prose(text: str, citations: list[Citation], names: set[str]) -> str:
    """The text with spaces over citations, links and files' names, whose numbers are no figures."""
    spans = [link.span() for link in _URL.finditer(text)]
    spans += [(c.start, c.end) for c in citations if c.is_whole or text[c.start] not in "(（"]
    stems = {PurePosixPath(name).stem for name in names}
    titles = {stem for stem in stems if stem not in [f.text for f in read_figures(stem)]}
    plain = folded(text)
    for name in map(folded, names | titles):
        if name in plain and re.search(r"[\d.一-十]", name) and not name.isdigit():
            spans += [found.span() for found in re.finditer(rf"{re.escape(name)}(?:#\w+)?", plain)]
    return blanked(text, spans)


def _never_retrieved(
    text: str, citations: list[Citation], before: Sequence[AnyMessage], given: str, names: set[str]
) -> list[str]:
    """The cited ids and links that the model was not shown. A file may only have been listed."""
    shown = [m.text for m in before if m.type != "ai" and getattr(m, "status", "") != "error"]
    listed = folded("\n".join([given, *shown, *names]))
    has_footnotes = not names or any(name in text for name in names)
    false = [link for link in _URL.findall(text) if folded(link) not in listed]
    for citation in citations:
        for name in citation.unknown:
            if name.isdigit():
                false += [] if has_footnotes else [name]
            elif "#" in folded(name) or folded(name) not in listed:
                false.append(name)
    return list(dict.fromkeys(false))


def _trace(
    prose: str,
    citations: list[Citation],
    before: Sequence[AnyMessage],
    instructions: str,
    tools: Mapping[str, Mapping[str, Any]],
    working: Sequence[str],
) -> tuple[list[Traced], dict[str, str]]:
    """The figures with their places, and the faults among them."""
    prose = _MATH.sub(lambda m: f" {m[1] or ''} ", prose)  # those dollar signs are no currency
    counts, length = counts_in(prose), len(prose)
    prose += "".join(f"\n;\n{step}" for step in working)  # behind it, so that places stay
    prose = without_names(blanked(prose, [marker.span() for marker in _MARKER.finditer(prose)]))
    claims = [claim_of(f, prose)._replace(sign=sign_of(f, prose)) for f in _figures(prose)]
    if not claims:
        return [], {}
    tracer = Tracer(sources_shown(before, instructions, tools), prose)
    origins = Origins(prose, claims, citations, counts, tracer)
    figures, faults = [], {}
    for claim, found in zip(claims, _origins(prose, claims, origins), strict=True):
        if claim.figure.start >= length:
            break
        if is_miscalculated(found) or _is_reported(claim.figure, found, prose):
            figures.append(found | {"start": claim.figure.start, "end": claim.figure.end})
            if not found["supported"] and _is_fault(found, tracer):
                faults[found["text"]] = explain(found)
    return figures, faults


def _origins(prose: str, claims: list[Claim], origins: Origins) -> list[Traced]:
    """Look each figure up, redo what is written out, and try the rest on the figures nearby."""
    found = [origins.look_up(claim) for claim in claims]
    nearby = Nearby(prose, claims, found, origins)
    untraced = len(found)
    for done in range(_PASSES):
        if done:
            origins.tracer.trace_calls()  # an argument may have been worked out by now
        redo_equations(prose, claims, found, origins)
        nearby.fill()
        before, untraced = untraced, sum(not each["supported"] for each in found)
        if untraced in (0, before):
            break
    return found


def _is_fault(figure: Traced, tracer: Tracer) -> bool:
    """Wrong arithmetic, a wrong citation, or an operand whose digits are nowhere.

    An operand that only lacks its "million" is no invention, and a model would drop the word.
    """
    if is_miscalculated(figure) or "found_in" in figure:
        return True
    for given in untraced_inputs(figure):
        for operand in read_figures(given["text"]):
            digits = claim_of(operand._replace(scale=0), given["text"])
            if operand.scale <= 0 or not tracer.hits(digits):
                return True
    return False


def _figures(prose: str) -> list[Figure]:
    """But for a table's index column, and words that only look like numbers, as in 万一."""
    figures = figures_in(prose)
    skipped = {f for f in figures if f.spelled and (f.value == 1 or f.text.lower() in SCALES)}
    for cells in columns_in(prose, figures):
        start = cells[0].start
        is_first = not prose[prose.rfind("\n", 0, start) + 1 : start].strip("| *")
        if is_first and [cell.value for cell in cells] == list(range(1, len(cells) + 1)):
            skipped.update(cells)
    return [figure for figure in figures if figure not in skipped]


def _is_reported(figure: Figure, found: Traced, prose: str) -> bool:
    """Small numbers in words are mostly grammar. Sources say "a day" and 每年, which hold no 1."""
    if not figure.spelled:
        is_none = figure.text == "0" and not figure.unit  # "0 orders" says that no row came
        return bool(found["origin"]) or not (figure.value == 1 or is_none)
    if _NO_QUANTITY.search(prose[max(0, figure.start - 8) : figure.start]):
        return False
    return bool(figure.scale or figure.unit) or figure.value > 10
