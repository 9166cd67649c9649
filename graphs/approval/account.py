"""The one record of a decision on a call. The card, the run log and the model all go by it."""

import json
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from toolrail.graphs.approval.interrupt import Decision, decided_args
from toolrail.graphs.outcomes import failure
from toolrail.graphs.state import Turn

Decided = dict[str, Any]  # tool, args, decision, message, caller (who decided) and asker
# The decisions after which a call does not run, each with the status of the call's result.
NOT_RUN = {"reject": "rejected", "withdrawn": "withdrawn", "void": "withdrawn"}


def record_of(call: ToolCall, decision: Decision, by: str | None, turn: Turn) -> Decided:
    """What was decided on a call of this turn, by whom, and for whom."""
    asker = turn.get("user")
    return {
        "tool": call["name"],
        "args": decided_args(call, decision),
        "decision": decision["type"],
        "message": decision.get("message"),
        "caller": by,
        "asker": turn.get("caller") if asker is None else str(asker),
    }


def not_run(call: ToolCall, decided: Decided, turn: Turn) -> ToolMessage:
    """Tell the model that a call did not run, and why."""
    name = f"`{call['name']}`"
    if decided["decision"] == "withdrawn":
        cause = f"The user withdrew the call of {name} while it waited for approval."
    elif decided["decision"] == "void":
        cause = (
            f"The call of {name} became void while it waited for approval: the user lost access"
            " to a document or tool that this conversation used."
        )
    else:
        cause = f"{_decider(decided, turn)} rejected the call of {name}."
    text = f"{cause} It did not run. Do not retry it unless the user asks."
    if decided["message"]:
        text += f" Reason given: {decided['message']}"
    return failure(call, NOT_RUN[decided["decision"]], text)


def edit_notice(decided: Decided, turn: Turn) -> str:
    """What the model reads before the result of a call that was edited."""
    shown = json.dumps(decided["args"], ensure_ascii=False, default=str)
    return (
        f"{_decider(decided, turn)} edited this call. Do not repeat the original."
        f" Executed instead: {decided['tool']} with arguments {shown}.\n\nTool response:\n"
    )


def _decider(decided: Decided, turn: Turn) -> str:
    if decided["caller"] in (None, decided["asker"], turn.get("caller")):
        return "The user"
    return f"The approver {decided['caller']}"
