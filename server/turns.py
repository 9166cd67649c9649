"""A turn as the page shows it. The same view serves a running turn and a stored one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage

from toolrail.graphs.approval import PausedCall
from toolrail.graphs.figures.report import beyond_marks, is_unaided
from toolrail.graphs.outcomes import status_of
from toolrail.graphs.tables import reviews_in
from toolrail.graphs.turn.finish import answer_of
from toolrail.graphs.turn.history import questions, split_turns
from toolrail.models.metadata import metadata
from toolrail.server.cards import calls_in, cards_of, fields
from toolrail.server.evidence import behind, passages_in, tools_in, with_queries
from toolrail.server.markup import render

View = dict[str, Any]


@dataclass
class TurnState:
    """The last turn of a graph's `state`, and what the state does not say of it.

    Attributes:
        draft: What the model wrote of an answer that it has not finished.
        error: The `code` and `message` of what failed or stopped the turn.
        index: How the documents' index stood.
        latest: No question has followed it.
        checkpoint: Where it is stored. None until its question is.
        named_groups: The asker's groups, as the sign-in proxy had named them.
        reviews: By the table of each review that has begun, how many of its rows are done.
    """

    state: dict[str, Any]
    paused: Sequence[PausedCall] = ()
    draft: str = ""
    error: dict[str, Any] | None = None
    index: str = "current"
    latest: bool = True
    checkpoint: str | None = None
    named_groups: tuple[str, ...] = ()
    reviews: dict[str, int] = field(default_factory=dict)


def turn_view(shown: TurnState, running: bool = False) -> View:
    state, id_ = shown.state, question_id(shown.state)
    turn = split_turns(state["messages"])[-1]
    # Between a question and the graph's first steps, the record is still that of the turn before.
    record = state if state.get("turn", {}).get("question") == id_ else {}
    ending = record.get("stop_reason")
    answered = ending and ending != "model_timeout"
    answer = answer_of(turn) if answered else shown.draft
    figures = record.get("figures", []) if answered else []
    steps = [*record.get("steps", []), *([] if ending else _steps(turn))]
    warnings = record.get("warnings", [])
    unaided = is_unaided({"steps": steps, "warnings": warnings, "figures": figures})
    sources = tools_in(state["messages"])
    sources |= passages_in(state["messages"], record.get("sources", []), steps)
    sources = with_queries(sources, state["messages"])
    marks = [figure | {"supported": True} for figure in figures] if unaided else figures
    html, cited = render(answer, list(sources), marks)
    found = [source["id"] for source in record.get("sources", [])]
    cards = cards_of(turn, shown.paused, latest=shown.latest, running=running)
    return {
        "id": id_,
        "run_id": record.get("run_id"),
        "checkpoint": shown.checkpoint,
        "question": questions(turn)[-1],
        "domains": record.get("domains"),
        "steps": [step | {"args": fields(step["args"])} for step in steps],
        "working": metadata(turn[-1]).get("working"),
        "reviews": shown.reviews | dict.fromkeys(reviews_in(turn)),  # None: all rows are done
        "html": html,
        "text": "" if running else answer,
        "unchecked": bool(answer) and not answered,
        "sources": [
            sources[name] | {"cited": name in cited, "found": name in found}
            for name in dict.fromkeys([*cited, *found, *behind(figures, sources)])
        ],
        "figures": figures,
        "unaided": unaided,
        "warnings": beyond_marks(warnings, figures, questions(turn)[-1]),
        "index": shown.index,
        "cards": cards,
        "approvals": [card for card in cards if card["outcome"] == "waiting"],
        "ending": ending,
        "running": running,
    } | ({"error": shown.error} if shown.error and not (ending or running) else {})


def question_id(state: dict[str, Any]) -> str | None:
    return next((m.id for m in reversed(state["messages"]) if m.type == "human"), None)


def _steps(turn: list[AnyMessage]) -> Iterator[dict[str, Any]]:
    for _, call, result in calls_in(turn):
        step: dict[str, Any] = {
            "tool": call["name"],
            "args": call["args"],
            "status": "open",
            "result": "",
        }
        if result:
            args = metadata(result).get("edited_args", call["args"])
            step |= {"args": args, "status": status_of(result), "result": result.text}
            if metadata(result).get("action"):
                step["action"] = True
        yield step
