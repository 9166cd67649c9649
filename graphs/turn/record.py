"""A turn's steps, and its row in the run log."""

import time
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from toolrail.graphs.outcomes import status_of
from toolrail.graphs.runlog import Run, RunLog
from toolrail.graphs.state import State
from toolrail.graphs.turn.history import questions, split_turns
from toolrail.graphs.turn.usage import details
from toolrail.models.metadata import metadata

_EARLIER_QUESTIONS = 3  # so that a follow-up can be asked again as a case


def log_turn(state: State, log: RunLog | None, answer: str, stop_reason: str) -> None:
    if not log:
        return
    turn = split_turns(state["messages"])[-1]
    routed = state["turn"].get("routed", [])
    run = Run(
        question=questions(turn)[-1],
        history=questions(state["messages"])[-1 - _EARLIER_QUESTIONS : -1],
        warnings=state.get("warnings", []),
        answer=answer,
        domains=routed,
        missed=[name for name in state.get("domains", []) if name not in routed],
        offered=state["turn"].get("offered", []),
        steps=[
            *state["steps"],
            *(step | {"seconds": seconds} for step, seconds in timed_steps(turn)),
        ],
        stop_reason=stop_reason,
        seconds=time.time() - state["turn"]["started"],
        **details(turn, state["turn"]),
    )
    log.record(run)


def timed_steps(turn: list[AnyMessage]) -> Iterator[tuple[dict[str, Any], float]]:
    """Each call with its result and duration, in the order that the model made them."""
    for position, message in enumerate(turn):
        if not isinstance(message, AIMessage):
            continue
        for call in message.tool_calls:
            result = _result_of(call, turn[position:])
            if result:
                yield _step(call, result), metadata(result).get("seconds", 0.0)


def _result_of(call: ToolCall, later: list[AnyMessage]) -> ToolMessage | None:
    for message in later:
        if isinstance(message, ToolMessage) and message.tool_call_id == call["id"]:
            return message
    return None


def _step(call: ToolCall, result: ToolMessage) -> dict[str, Any]:
    notes = metadata(result)
    args = notes.get("edited_args", call["args"])
    step: dict[str, Any] = {"tool": call["name"], "args": args, "status": status_of(result)}
    if notes.get("action"):
        step["action"] = True
    if notes.get("found_tools"):
        step["found_tools"] = notes["found_tools"]
    return step | {"result": result.text}
