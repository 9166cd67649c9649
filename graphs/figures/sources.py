"""The texts that a model was shown, each of which can be a figure's source."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from toolrail.documents.figure_context import counts_in, figures_in, scales_in, without_names
from toolrail.graphs.figures.operands import is_growth, is_sql
from toolrail.graphs.figures.report import Traced
from toolrail.graphs.passages import spans_in
from toolrail.models.metadata import metadata
from toolrail.text.dates import blanked, find_dates
from toolrail.text.figures import Figure, other_spellings

_EXAMPLE = re.compile(
    r"(?:such as|as in|e\.g\.|for example|\blike\b|[例比]如)"
    r"(?!\W*\d+\W* ?(?:=|for|mean|repr|[表代]))"  # "for example, 2 means ironing" gives a code
    r"(?:[^.。\n]|\.(?!\s))*",
    re.I,
)
_CENTS = re.compile("(?<![a-z])cents")


@dataclass(eq=False)
class Source:
    """A question, a passage, a result, an earlier answer, or the instructions."""

    origin: str
    name: str | None  # a passage's id, a tool's name or a formula
    text: str
    at: int = -1  # the place among the messages; for a result, that of its call
    ids: Sequence[str] = ()  # by which an answer can cite it
    files: Sequence[str] = ()  # or databases
    call: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    inputs: list[Traced] = field(default_factory=list)  # the arguments' figures, once traced
    scales: set[int] = field(default_factory=set)  # that its bare numbers may be counted in
    counts: set[int] = field(default_factory=set)  # of its rows and items
    doubts: Sequence[str] = ()
    sign: str | None = None  # of a calculation's result
    is_schema: bool = False  # or a tool's description: it supports only arguments
    is_remark: bool = False  # what a search says of itself, whose numbers are counts
    parameter: str | None = None  # a description's, which speaks for no other

    def is_cited_by(self, names: Iterable[str]) -> bool:
        return any(name in self.ids or name in self.files for name in names)

    @cached_property
    def figures(self) -> list[Figure]:
        figures = figures_in(without_names(self.text), _aliases(self.arguments))
        if self.origin == "instructions":  # "one of two ways" is no quantity
            return [f for f in figures if f.unit or f.scale or not f.spelled]
        for file in self.files:
            figures += [Figure(file, 0, 0, days=date.days) for date in find_dates(file, terse=True)]
        return figures + other_spellings(self.text)

    def drop(self, figures: Iterable[Figure]) -> None:
        """These are no source here: they were flagged, are out of date, or repeat the call."""
        dropped: set[object] = set()
        for figure in figures:
            dropped.update([figure.text, figure.days or figure.value])
        self.figures = [f for f in self.figures if dropped.isdisjoint([f.text, f.days or f.value])]


def sources_shown(
    messages: Sequence[AnyMessage], instructions: str, tools: Mapping[str, Mapping[str, Any]]
) -> list[Source]:
    """Everything that the model has read, oldest first."""
    sources = [Source("instructions", None, instructions)]
    for name, schema in tools.items():
        sources += _descriptions(name, schema)
    calls: dict[str | None, tuple[int, Mapping[str, Any]]] = {}
    for at, message in enumerate(messages):
        notes = metadata(message)
        if isinstance(message, AIMessage) and message.tool_calls:
            calls |= {call["id"]: (at, call) for call in message.tool_calls}
        elif notes.get("status") != "unsupported":  # a correction repeats what was wrong
            if isinstance(message, ToolMessage):
                made, call = calls.get(
                    message.tool_call_id, (at, {"name": message.name, "args": {}})
                )
                sources += _results(message, call, made)
            else:
                origin = {"human": "question", "ai": "earlier answer"}.get(message.type)
                sources.append(Source(origin or "instructions", None, message.text, at))
            sources[-1].doubts = notes.get("warnings", [])
            if notes.get("unsupported"):
                sources[-1].drop(figures_in("\n".join(notes["unsupported"])))
    _drop_what_changed(sources)
    scales: dict[object, set[int]] = {}  # a table's "in millions" may stand in another passage
    for source in sources:
        source.scales = scales.setdefault(
            source.files if source.origin == "passage" else source, set()
        )
        shown = f"{source.text} {source.arguments}"
        source.scales |= scales_in(shown)
        if _CENTS.search(shown):
            source.scales.add(-2)
    return sources


def _descriptions(tool: str, schema: object, parameter: str | None = None) -> Iterator[Source]:
    """A tool's descriptions, choices and defaults, but not the examples, which a model may copy."""
    if not isinstance(schema, Mapping):
        return
    said = "\n".join(str(schema.get(key, "")) for key in ("description", "default", "enum"))
    yield Source("instructions", tool, _EXAMPLE.sub("", said), is_schema=True, parameter=parameter)
    yield from _descriptions(tool, schema.get("parameters", schema.get("items")), parameter)
    for name, inner in schema.get("properties", {}).items():
        yield from _descriptions(tool, inner, name)


def _results(result: ToolMessage, call: Mapping[str, Any], at: int) -> Iterator[Source]:
    """A result's passages, and last the rest of its text."""
    notes, text, spans = metadata(result), str(result.text), spans_in(result)
    files = {source["id"]: source["source"] for source in notes.get("sources", [])}
    for id_, (start, end) in reversed(spans.items()):
        yield Source("passage", id_, text[start:end], at, [id_], (files.get(id_, id_),))
    edited = notes.get("edited_args")
    if edited:  # what the approver typed is the user's word
        typed = [str(value) for name, value in edited.items() if value != call["args"].get(name)]
        yield Source("question", None, "\n".join(typed), at - 1)

    text = blanked(text, [(start, end) for start, end in spans.values()])
    for id_ in sorted(files, key=len, reverse=True):  # an id's number is no figure
        text = text.replace(f"[{id_}]", "")
    rest = Source("tool", call["name"], text.strip(), at, call=result.tool_call_id)
    rest.is_schema, rest.is_remark = notes.get("schema", False), bool(spans)
    if rest.is_schema:
        rest.origin = "instructions"
    elif spans:  # what a search says of itself does not rest on the words that it looked for
        rest.counts = {len(set(files.values()))}
    else:
        rest.ids, rest.files = list(files), tuple(files.values())
        rest.arguments = edited or call["args"]
        rest.sign = "rise" if is_growth(str(rest.arguments.get("expression"))) else None
        if result.status == "error":  # its examples and lists are advice
            rest.text = _EXAMPLE.sub("", text)
        else:
            rest.counts = counts_in(text)
    yield rest


def _aliases(arguments: Mapping[str, Any]) -> dict[str, str]:
    """What each `AS name` of a query stands for, since a column's name may hold its unit."""
    sql = " ".join(filter(is_sql, arguments.values()))
    aliases = {}
    for selected in re.sub(r", ?\d+\)", ")", sql).split(","):
        found = re.search(r"(?is)^(.*?)\sas\s+\W?(\w+)", selected)
        if found:
            aliases[found[2]] = found[1]
    return aliases


def _drop_what_changed(sources: list[Source]) -> None:
    """If a later turn got another text under the same id, the figures that it lost are gone."""
    later: dict[str | None, Source] = {}
    this_turn: dict[str | None, Source] = {}
    for old in reversed(sources):
        if old.origin == "question":
            later = this_turn | later
        if old.origin != "passage":
            continue
        if old.text.strip("…") == old.text:  # no excerpt
            this_turn.setdefault(old.name, old)
        new = later.get(old.name, old)
        if new.text != old.text:
            kept = {figure.days or figure.value for figure in new.figures}
            lost = [figure for figure in old.figures if (figure.days or figure.value) not in kept]
            for source in sources:
                if source is old or (source.origin == "earlier answer" and source.at < new.at):
                    source.drop(lost)
