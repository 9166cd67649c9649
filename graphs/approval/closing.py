"""Ending the wait of calls that nobody will decide on.

Each is claimed as if it were to run, so no approval can start it afterwards.
"""

from contextlib import suppress
from typing import Any, Literal

from langchain_core.messages import AIMessage, ToolCall
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from toolrail.graphs.approval.account import not_run, record_of
from toolrail.graphs.approval.once import CallLock, NotPending
from toolrail.graphs.approval.paused import PausedCall, claim_place, paused_calls
from toolrail.graphs.outcomes import interrupted
from toolrail.graphs.runlog import RunLog
from toolrail.models.metadata import metadata


def close_waiting(
    saver: BaseCheckpointSaver[Any],
    saved: CheckpointTuple,
    why: Literal["withdrawn", "void"],
    by: str | None,
    log: RunLog | None,
) -> None:
    """Give each call that waits for approval at a checkpoint its last result. This blocks."""
    made = [call["id"] for call in last_calls(saved)]
    for paused in paused_calls(saver, saved)[0]:
        # A question about another call is from a graph inside a tool, and that tool has started.
        if paused.is_waiting and paused.question["tool_call_id"] in made:
            with suppress(NotPending):  # a run is at work here, and says itself what came of it
                _close(saver, saved, paused, {"decision": {"type": why}, "caller": by}, log)


def last_calls(saved: CheckpointTuple) -> list[ToolCall]:
    """The calls of the model's last reply at a checkpoint."""
    for message in reversed(saved.checkpoint["channel_values"].get("messages", [])):
        if isinstance(message, AIMessage):
            return message.tool_calls
    return []


def _close(
    saver: BaseCheckpointSaver[Any],
    saved: CheckpointTuple,
    paused: PausedCall,
    facts: dict[str, Any],
    log: RunLog | None,
) -> None:
    question, turn = paused.question, saved.checkpoint["channel_values"]["turn"]
    call = ToolCall(id=question["tool_call_id"], name=question["name"], args=question["args"])
    if paused.attempt:  # it was cut off, and waited to be repeated: its first decision stands
        facts = {"decision": paused.attempt["decision"], "caller": paused.attempt["caller"]}
    ledger, key = claim_place(saver, saved, question)
    claim = CallLock(ledger, key, run=object())
    if claim.take(0, facts, after=paused.attempt):
        return
    decided = record_of(call, facts["decision"], facts["caller"], turn)
    result = interrupted(call) if paused.attempt else not_run(call, decided, turn)
    metadata(result)["decided"] = decided | {"defaults": question.get("defaults", {})}
    claim.finish(result)
    if log:
        log.record_decision(key, decided | {"thread": saved.config["configurable"]["thread_id"]})
