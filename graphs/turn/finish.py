"""The record of a finished turn: its steps, sources and warnings."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool

from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import State, Update
from toolrail.graphs.turn.correction import check, sources_in
from toolrail.graphs.turn.history import last_reply, last_results, split_turns
from toolrail.graphs.turn.record import log_turn, timed_steps
from toolrail.models.metadata import metadata, with_metadata


def answer_of(messages: Sequence[AnyMessage]) -> str:
    """The model's last words, or the results of `return_direct` tools."""
    return "\n".join(message.text for message in last_results(messages) or messages[-1:])


def summary(state: dict[str, Any]) -> dict[str, Any]:
    keys = ("domains", "steps", "sources", "figures", "warnings", "stop_reason")
    result = {"answer": answer_of(state["messages"])} | {key: state[key] for key in keys}
    working = state["messages"][-1].response_metadata.get("working")
    return result | {"working": working} if working else result


def goes_back_to_model(state: State) -> bool:
    """`create_agent` ends a turn at a `return_direct` tool, also at one that failed."""
    turn = state["turn"]
    failed = any(result.status == "error" for result in last_results(state["messages"]))
    return failed and not turn.get("ending") and turn.get("went_back") != len(turn["rounds"])


def ends_at_tools(state: State, tools: Sequence[BaseTool]) -> bool:
    """`return_direct` tools end the turn, unless one failed: then the model gets to react."""
    direct = {tool.name for tool in tools if tool.return_direct}
    called = {call["name"] for call in last_reply(state["messages"])[0].tool_calls}
    return called <= direct and all(r.status != "error" for r in last_results(state["messages"]))


def finish_turn(state: State, log: RunLog | None) -> Update:
    messages, ending = state["messages"], state["turn"].get("ending")
    turn = split_turns(messages)[-1]
    sources = {source["id"]: source for source in [*state["sources"], *sources_in(turn)]}
    answered = ending and turn[-1].type == "ai"
    checked = _checked(state) if answered else {"figures": [], "warnings": []}
    # With no ending of the model's, a tool or another middleware has ended the turn.
    stop_reason = ending or ("return_direct" if last_results(messages) else "stopped")
    noted = [warning for message in turn for warning in metadata(message).get("warnings", [])]
    checked["warnings"] = list(dict.fromkeys([*checked["warnings"], *noted]))
    log_turn(state | {"warnings": checked["warnings"]}, log, answer_of(turn), stop_reason)
    return checked | {
        "turn": {"tools": {}, "checked": {}},  # or every later checkpoint would carry them
        "steps": [*state["steps"], *(step for step, _ in timed_steps(turn))],
        "sources": list(sources.values()),
        "stop_reason": stop_reason,
    }


def _checked(state: State) -> Update:
    *before, answer = state["messages"]
    known = state["turn"].get("checked", {})
    if known.get("answer") == answer.text:  # which another middleware may have changed
        figures, warnings = known["figures"], known["warnings"]
    else:
        figures, _, warnings, _ = check(state, answer, before, state["turn"])
    update: Update = {"figures": figures, "warnings": warnings}
    flagged = [figure["text"] for figure in figures if not figure["supported"]]
    if flagged:  # or the next turn could give this answer as their source
        update["messages"] = [with_metadata(answer, {"unsupported": flagged})]
    return update
