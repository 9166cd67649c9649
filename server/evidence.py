"""What an answer's citations and figures lead to: passages as the model saw them, and calls."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AnyMessage, ToolMessage

from toolrail.graphs.outcomes import status_of
from toolrail.graphs.passages import spans_in, texts_of
from toolrail.graphs.tables import queries_in
from toolrail.graphs.turn.history import split_turns
from toolrail.models.metadata import metadata, passage_texts
from toolrail.server.cards import calls_in, fields

Source = dict[str, Any]


def passages_in(
    messages: Sequence[AnyMessage], recorded: list[Source], steps: list[dict[str, Any]]
) -> dict[str, Source]:
    """By id, each with its text as it was then. A file may have changed."""
    sources: dict[str, Source] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            texts = passage_texts(message.text, spans_in(message)) | texts_of(message.artifact)
            for source in metadata(message).get("sources", []):
                earlier = sources.get(source["id"], {}).get("text", "")
                sources[source["id"]] = source | {"text": texts.get(source["id"], earlier)}
    for source in recorded:
        sources.setdefault(source["id"], source | {"text": ""})
    for step in steps:
        if step["tool"] == "retrieve":  # the pipeline's, which is in no message
            texts = passage_texts(step["result"], step.get("passages", {}))
            for source in recorded:  # a step that was stored without places is shown whole
                found = sources[source["id"]]
                found["text"] = texts.get(source["id"]) or found["text"] or step["result"]
    return sources


def with_queries(sources: dict[str, Source], messages: Sequence[AnyMessage]) -> dict[str, Source]:
    """The sources, where each result of a query has its SQL, and its rows if those were kept."""
    kept = {}
    for message in messages:
        artifact = getattr(message, "artifact", None)
        for document in artifact if isinstance(artifact, list) else []:
            # A checkpointer gives each back as a dict.
            own = dict(document) if isinstance(document, Document | dict) else {}
            if own.get("type") == "Document":
                kept[own["id"]] = own["metadata"].get("result")
    shown = dict(sources)
    for query in queries_in(messages):
        for id_ in query.sources:
            shown[id_] = sources[id_] | {"query": kept.get(id_) or {"sql": query.sql}}
    return shown


def tools_in(messages: Sequence[AnyMessage]) -> dict[str, Source]:
    """Each tool as a source, under its name, with the `calls` that gave a result."""
    tools: dict[str, Source] = {}
    for turn in split_turns(messages):
        for _, call, result in calls_in(turn):
            if result and status_of(result) == "ok":
                name, notes = call["name"], metadata(result)
                tool = tools.setdefault(name, {"id": name, "source": name, "calls": []})
                tool["calls"].append(
                    {
                        "id": call["id"],
                        "args": fields(notes.get("edited_args", call["args"])),
                        "result": result.text,
                        "sources": [source["id"] for source in notes.get("sources", [])],
                    }
                )
    return tools


def behind(figures: Sequence[dict[str, Any]], sources: dict[str, Source]) -> Iterator[str]:
    """The ids of the sources that figures and their inputs lead to, also those of earlier turns."""
    for figure in figures:
        if figure["origin"] in ("passage", "tool") and (source := sources.get(figure["source"])):
            yield source["id"]
            yield from (id_ for call in source.get("calls", []) for id_ in call["sources"])
        if figure.get("found_in") in sources:
            yield figure["found_in"]
        yield from behind(figure["inputs"], sources)
