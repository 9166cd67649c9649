"""The texts that a model was shown, each of which can be a figure's source."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from toolrail.documents.figures import Figure
from toolrail.graphs.figures.arguments import is_sql
from toolrail.graphs.figures.layout import counts_in, figures_in
from toolrail.graphs.figures.report import warnings_in
from toolrail.models.metadata import metadata
from toolrail.tools.documents.results import NOTES

_EXAMPLE = re.compile(
    r"(?:such as|as in|e\.g\.|for example|\blike\b|[例比]如)"
    r"(?!\W*\d+\W* ?(?:=|for|mean|repr|[表代]))"  # "for example, 2 means ironing" gives a code
    r"(?:[^.。\n]|\.(?!\s))*",
    re.I,
)
_NAME_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-_.年]?(\d\d?)[-_.月]?(\d\d?)?)?(?!\d)")


@dataclass(eq=False)
class Shown:
    """`at` is the place of the call that led to the text, or its own."""

    origin: str
    source: str | None
    text: str
    at: int
    arguments: dict[str, Any] = field(default_factory=dict)
    counts: set[int] = field(default_factory=set)
    call: str | None = None  # the id of a result's call
    argument: str | None = None  # a description's, which speaks for no other

    @cached_property
    def figures(self) -> list[Figure]:
        sql = re.sub(r", ?\d+\)", ")", " ".join(filter(is_sql, self.arguments.values())))
        selected = (re.search(r"(?is)^(.*?)\sas\s+\W?(\w+)", piece) for piece in sql.split(","))
        return figures_in(self.text, {found[2]: found[1] for found in selected if found})

    @cached_property
    def places(self) -> dict[Decimal, int]:
        return {figure.value: at for at, figure in enumerate(self.figures)}

    def drop(self, figures: Iterable[Figure]) -> None:
        """These are no source here: they were flagged, are out of date, or repeat the call."""
        keys = {key for figure in figures for key in _keys(figure)}
        self.figures = [figure for figure in self.figures if keys.isdisjoint(_keys(figure))]


def _keys(figure: Figure) -> tuple[object, ...]:
    return figure.text, figure.days or figure.value


def shown_in(
    messages: Sequence[AnyMessage], instructions: str, tools: Mapping[str, Mapping[str, Any]]
) -> list[Shown]:
    """Oldest first."""
    shown = [Shown("instructions", None, instructions, -1)]
    shown += [each for name, tool in tools.items() for each in _documented(name, tool)]
    calls: dict[str | None, tuple[int, Any]] = {}
    for at, message in enumerate(messages):
        if isinstance(message, ToolMessage):
            made, call = calls.get(message.tool_call_id, (at, {"name": message.name, "args": {}}))
            if metadata(message).get("status") != "unsupported":  # it repeats what was wrong
                shown += _results(message, call, made)
        elif isinstance(message, AIMessage) and message.tool_calls:
            calls |= {call["id"]: (at, call) for call in message.tool_calls}
        elif isinstance(message, AIMessage):
            shown.append(Shown("earlier answer", None, message.text, at))
            shown[-1].drop(figures_in("\n".join(metadata(message).get("unsupported", []))))
        else:
            origin = "question" if message.type == "human" else "instructions"
            shown.append(Shown(origin, None, message.text, at))
    _drop_what_changed(shown)
    return shown


def _documented(tool: str, schema: object, argument: str | None = None) -> Iterator[Shown]:
    """A tool's descriptions, choices and defaults, but not the examples, which a model may copy."""
    if isinstance(schema, Mapping):
        said = "\n".join(str(schema.get(key, "")) for key in ("description", "default", "enum"))
        yield Shown("instructions", tool, _EXAMPLE.sub("", said), -1, argument=argument)
        yield from _documented(tool, schema.get("parameters", schema.get("items")), argument)
        for name, inner in schema.get("properties", {}).items():
            yield from _documented(tool, inner, name)


def _results(result: ToolMessage, call: Any, at: int) -> Iterator[Shown]:
    arguments, sources = call["args"], metadata(result).get("sources", [])
    own = _EXAMPLE.sub("", result.text) if result.status == "error" else str(result.text)
    ids = "|".join(re.escape(f"[{source['id']}]") for source in sources)
    pieces: list[str] = []
    if ids and not any(map(is_sql, arguments.values())):  # passages, each under its [id]
        passages, _, notes = own.rpartition(NOTES) if NOTES in own else (own, "", "")
        lead, *pieces = re.split(rf"(?:^|\n\n)({ids}) ", passages)
        own = f"{lead}\n{notes}"
    for source in sources:
        dates = ("-".join(filter(None, parts)) for parts in _NAME_DATE.findall(source["source"]))
        named = "; ".join(date if "-" in date else f"{date}年" for date in dates)
        pages = {page for page in [source.get("page")] if isinstance(page, int)}
        yield Shown("name", source["id"], named, at, counts=pages)
    for id_, text in reversed([*zip(pieces[::2], pieces[1::2], strict=True)]):
        yield Shown("passage", id_[1:-1], text, at)
    if edited := metadata(result).get("edited_args"):  # what the approver typed is the user's word
        typed = [str(value) for name, value in edited.items() if value != arguments.get(name)]
        yield Shown("question", None, "\n".join(typed), at - 1)
    own = re.sub(ids, "", own) if ids else own  # an id's number is no figure
    counts = {len({source[key] for source in sources}) for key in ("id", "source")}
    if result.status != "error":  # an error's lists are advice, and not what was asked for
        counts |= counts_in(own)
    # What a search or a reading says of itself does not rest on the words that were looked for.
    arguments = {} if pieces else edited or arguments
    shown = Shown("tool", call["name"], own, at, arguments, counts, result.tool_call_id)
    shown.drop(figures_in(warnings_in(own)))
    yield shown


def _drop_what_changed(shown: list[Shown]) -> None:
    """If a later turn got another text under the same id, the figures that it lost are gone."""
    latest: dict[str | None, Shown] = {}
    this_turn: dict[str | None, Shown] = {}
    for each in reversed(shown):
        if each.origin == "question":
            latest = this_turn | latest
        elif each.origin == "passage" and each.text.strip("…") == each.text:  # not an excerpt
            this_turn.setdefault(each.source, each)
        if each.origin == "passage" and (new := latest.get(each.source)) and new.text != each.text:
            kept = {figure.days or figure.value for figure in new.figures}
            lost = [figure for figure in each.figures if (figure.days or figure.value) not in kept]
            answers = [s for s in shown if s.origin == "earlier answer" and each.at < s.at < new.at]
            for old in [each, *answers]:
                old.drop(lost)
