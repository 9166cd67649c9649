"""Holding an answer to its sources, and giving a draft one chance to be put right."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.graphs.figures.answer import CHECK, Checked, check_answer
from toolrail.graphs.outcomes import failure
from toolrail.graphs.state import State, Turn, Update
from toolrail.graphs.turn.history import split_turns
from toolrail.graphs.turn.prefetch import own_call
from toolrail.models.metadata import metadata

_WITH_A_TOOL = (
    "Get the right figure from a tool, with arguments from the question or from earlier results."
    " If no tool gives it, say that it is unknown."
)
_WITH_NO_TOOL = (
    "Take figures from the passages, and write out any calculation as a × b = c. If they do not"
    " give a figure, say that it is unknown."
)
_EXPLAINED = 10
_AGAIN = (
    "Cite the passage that holds each figure. Then write the whole answer again, in the user's"
    " language, with its units. Do not mention this check."
)


def sources_in(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    return [s for message in messages for s in metadata(message).get("sources", [])]


def describe_tools(tools: Sequence[Any], messages: Sequence[AnyMessage]) -> dict[str, Any]:
    """Plain data for the state. A schema is a source of arguments, so those in use have theirs."""
    used = {call["name"] for message in messages for call in getattr(message, "tool_calls", ())}
    return {
        tool.name: {"idempotent": bool((tool.metadata or {}).get("idempotent"))}
        | (convert_to_openai_tool(tool)["function"] if tool.name in used else {})
        for tool in tools
        if isinstance(tool, BaseTool)
    }


def check(state: State, answer: AnyMessage, before: Sequence[AnyMessage], turn: Turn) -> Checked:
    """`rag` retrieves with no tool call, so its passages are in the steps and not the messages."""
    retrieved = []
    for step in state["steps"]:
        notes = {"sources": state["sources"], "passages": step.get("passages", {})}
        retrieved.append(
            ToolMessage(step["result"], name=step["tool"], tool_call_id="", response_metadata=notes)
        )
    working = answer.response_metadata.get("working", {}).get("steps", [])
    shown = [*before, *retrieved]
    return check_answer(answer.text, shown, turn["instructions"], turn.get("tools", {}), working)


def send_back(state: State, answered: Update) -> Update:
    """Turn an answer with evidence of a fault into a failed call, once in a turn.

    A figure that is merely untraced may well be right, so it keeps its warning and costs no call.
    A call and its result are what every provider and driver can read, and they show as a step.
    """
    turn = split_turns(state["messages"])[-1]
    if is_correcting(turn):
        return _better_of_both(state, answered)
    # After an approval, "get the right figure from a tool" would invite a second refund.
    if answered["turn"]["ending"] != "answered" or any("decided" in metadata(m) for m in turn):
        return answered
    draft, tools = answered["messages"][0], answered["turn"]["tools"]
    checked = check(state, draft, state["messages"], answered["turn"])
    if not checked.faults:
        known = {"answer": draft.text, "figures": checked.figures, "warnings": checked.warnings}
        return answered | {"turn": answered["turn"] | {"checked": known}}
    written = list(checked.faults)[:_EXPLAINED]
    call = own_call(CHECK, figures=written)
    reasons = "; ".join(checked.faults[text] for text in written)
    advice = _WITH_A_TOOL if tools else _WITH_NO_TOOL
    result = failure(call, "unsupported", f"{reasons}. {advice} {_AGAIN}")
    messages = [draft.model_copy(update={"tool_calls": [call]}), result]
    return {"messages": messages, "turn": {"ending": None}}


def _better_of_both(state: State, answered: Update) -> Update:
    """The new answer, unless there is none or it has more faults than the draft."""
    messages, turn = state["messages"], answered["turn"]
    at = max(at for at, message in enumerate(messages) if asks_for_correction(message))
    draft, new = messages[at - 1], answered["messages"][0]
    old, checked = (check(state, answer, messages, turn) for answer in (draft, new))
    # At a limit, a reply with no figure is a model's giving up, or no reply at all.
    is_whole = turn["ending"] == "answered" or (turn["ending"] != "cut_off" and checked.figures)
    if is_whole and _count_faults(checked) <= _count_faults(old):
        return answered
    # After an approval the draft no longer tells what happened.
    if any("decided" in metadata(message) for message in messages[at:]):
        return answered
    kept = {key: value for key, value in metadata(draft).items() if key in ("working", "warnings")}
    restored = AIMessage(draft.text, response_metadata=kept)
    return {"messages": [restored], "turn": turn | {"ending": "answered"}}


def _count_faults(checked: Checked) -> int:
    return len({figure["text"] for figure in checked.flagged} | checked.faults.keys())


def is_correcting(messages: Sequence[AnyMessage]) -> bool:
    """Whether a draft of this turn was sent back."""
    return any(map(asks_for_correction, split_turns(messages)[-1]))


def asks_for_correction(message: AnyMessage) -> bool:
    """Whether this is the result that tells the model what is wrong with its draft."""
    return message.type == "tool" and metadata(message).get("status") == "unsupported"
