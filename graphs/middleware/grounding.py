"""Holding an answer to its sources, and giving a draft one chance to be put right."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool

from toolrail.graphs.figures.answer import Checked, check_answer
from toolrail.graphs.figures.tracing import CHECK
from toolrail.graphs.middleware.history import split_turns
from toolrail.graphs.middleware.prefetch import own_call
from toolrail.graphs.middleware.results import failure
from toolrail.graphs.state import State, Update
from toolrail.models.driver.guided_turn import MUST_CALL

ToolsByName = Mapping[str, BaseTool]

_WITH_A_TOOL = (
    "Get the right figure from a tool, with arguments from the question or from earlier results."
    " If no tool gives it, say that it is unknown."
)
_WITH_NO_TOOL = (
    "Take figures from the passages, and write out any calculation as a × b = c. If they do not"
    " give a figure, say that it is unknown."
)
_AGAIN = "Then write the whole answer again, in the user's language. Do not mention this check."


def sources_in(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    return [s for message in messages for s in message.response_metadata.get("sources", [])]


def check(
    state: State, answer: str, before: Sequence[AnyMessage], instructions: str, tools: ToolsByName
) -> Checked:
    """`rag` retrieves with no tool call, so its passages are in the steps and not the messages."""
    metadata = {"sources": state["sources"]}
    retrieved = [
        ToolMessage(step["result"], name=step["tool"], tool_call_id="", response_metadata=metadata)
        for step in state["steps"]
    ]
    shown = [*before, *retrieved]
    return check_answer(answer, shown, instructions, sources_in(shown), tools)


def send_back(state: State, answered: Update, tools: ToolsByName) -> Update:
    """Turn an answer with an unsupported figure into a failed call, once in a turn.

    A call and its result are what every provider and driver can read, and they show as a step.
    """
    ending = answered["turn"]["ending"]
    if ending in ("model_timeout", "empty_reply", "cut_off") and is_complaint(
        state["messages"][-1]
    ):
        draft = AIMessage(state["messages"][-2].text)  # a flagged answer is better than none
        return {"messages": [draft], "turn": answered["turn"] | {"ending": "answered"}}
    if ending != "answered":
        return answered
    turn = split_turns(state["messages"])[-1]
    # After an approval, "get the right figure from a tool" would invite a second refund.
    approved = any("decided" in message.response_metadata for message in turn)
    if approved or any(map(is_complaint, turn)):
        return answered
    draft = answered["messages"][0]
    checked = check(state, draft.text, state["messages"], answered["turn"]["instructions"], tools)
    if not checked.faults:
        return answered
    unsupported = [figure for figure in checked.figures if not figure["supported"]]
    call = own_call(CHECK, figures=list(dict.fromkeys(f["text"] for f in unsupported)))
    cure = _WITH_A_TOOL if tools else _WITH_NO_TOOL
    result = failure(call, "unsupported", " ".join([*checked.faults, cure, _AGAIN]))
    safe = [name for name, tool in tools.items() if (tool.metadata or {}).get("idempotent")]
    if any(f["origin"] is None or f["source"] in safe for f in unsupported):
        result.response_metadata[MUST_CALL] = safe
    messages = [draft.model_copy(update={"tool_calls": [call]}), result]
    return {"messages": messages, "turn": {"ending": None}}


def is_complaint(message: AnyMessage) -> bool:
    """Whether this is the result that tells the model what is wrong with its draft."""
    return message.type == "tool" and message.response_metadata.get("status") == "unsupported"
