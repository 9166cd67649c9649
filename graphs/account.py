"""The account of a finished turn: its steps, sources and warnings, and its row in the run log."""

import time
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from toolrail.graphs.grounding import unsupported
from toolrail.graphs.history import questions, split_turns
from toolrail.graphs.results import status_of
from toolrail.graphs.runlog import Run
from toolrail.graphs.state import State, Update


def last_round(messages: Sequence[AnyMessage]) -> list[ToolMessage]:
    """The results at the end of a conversation."""
    ending = takewhile(lambda message: message.type == "tool", reversed(messages))
    return [message for message in ending if isinstance(message, ToolMessage)][::-1]


def answer_of(messages: Sequence[AnyMessage]) -> str:
    """The model's last words, or the results of `return_direct` tools."""
    return "\n".join(message.text for message in last_round(messages) or messages[-1:])


def summary(state: dict[str, Any]) -> dict[str, Any]:
    keys = ("domains", "steps", "sources", "warnings", "stop_reason")
    return {"answer": answer_of(state["messages"])} | {key: state[key] for key in keys}


def close_turn(state: State, answer: AIMessage | None, stop_reason: str, seen: str = "") -> Update:
    """`seen` is what the model was shown besides the messages."""
    messages = state["messages"]
    turn = split_turns(messages)[-1]
    sources = {source["id"]: source for source in [*state["sources"], *_sources(turn)]}
    warnings = []
    if answer:
        given = messages[: -len(turn)] + [message for message in turn if message.type != "ai"]
        shown = [seen, *(message.text for message in given)]
        warnings = unsupported(answer.text, shown, [*sources.values(), *_sources(messages)])
    return {
        "messages": [answer] if answer else [],
        "steps": [*state["steps"], *(step for step, _ in _steps(turn))],
        "sources": list(sources.values()),
        "warnings": warnings,
        "stop_reason": stop_reason,
    }


def as_run(state: State, update: Update) -> Run:
    """The log's row for the turn that this update ends."""
    turn = split_turns(state["messages"])[-1] + update["messages"]
    usage = [m.usage_metadata for m in turn if isinstance(m, AIMessage) and m.usage_metadata]
    routed = state["turn"]["routed"]
    return Run(
        question=questions(turn)[-1],
        answer="" if update["stop_reason"] == "model_error" else answer_of(turn),
        domains=routed,
        missed=[name for name in state["domains"] if name not in routed],
        offered=state["turn"]["offered"],
        steps=[*state["steps"], *(step | {"seconds": seconds} for step, seconds in _steps(turn))],
        stop_reason=update["stop_reason"],
        input_tokens=sum(tokens["input_tokens"] for tokens in usage),
        output_tokens=sum(tokens["output_tokens"] for tokens in usage),
        seconds=time.time() - state["turn"]["started"],
    )


def _sources(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    return [s for message in messages for s in message.response_metadata.get("sources", [])]


def _steps(turn: list[AnyMessage]) -> Iterator[tuple[dict[str, Any], float]]:
    """Each call with its result and duration, in the order that the model made them."""
    for position, message in enumerate(turn):
        for call in message.tool_calls if isinstance(message, AIMessage) else []:
            results = (m for m in turn[position:] if isinstance(m, ToolMessage))
            if result := next((r for r in results if r.tool_call_id == call["id"]), None):
                args = result.response_metadata.get("edited_args", call["args"])
                step = {"tool": call["name"], "args": args, "status": status_of(result)}
                yield step | {"result": result.text}, result.response_metadata.get("seconds", 0.0)
