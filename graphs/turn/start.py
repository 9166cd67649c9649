"""Starting a turn on a thread, however the last one ended."""

import time
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
)
from langgraph.config import get_config
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from toolrail.graphs.approval import close_waiting, paused_calls
from toolrail.graphs.approval.closing import last_calls
from toolrail.graphs.limits import Limits
from toolrail.graphs.outcomes import interrupted
from toolrail.graphs.private_api import running_checkpointer
from toolrail.graphs.runlog.log import RunLog, new_run_id
from toolrail.graphs.state import State, Turn, Update, authenticated_user, caller, read_context
from toolrail.graphs.turn.history import questions, split_turns
from toolrail.models.metadata import with_metadata
from toolrail.retrievers.tokens import count_tokens

_CHECKPOINTS_SEARCHED = 10  # a new message adds two after the one that was interrupted


def start_turn(
    state: State, given_context: Any, limits: Limits, log: RunLog | None = None
) -> Update:
    """A clean record for the new turn, and a history that providers accept.

    The calls that still wait for approval are withdrawn, and `log` is told so.
    """
    questions(state.get("messages", []), required=True)
    check_question(state["messages"], limits)
    context = read_context(given_context)
    turn = Turn(
        checked={},
        question=next(m.id for m in reversed(state["messages"]) if m.type == "human"),
        run_id=new_run_id(),
        user=authenticated_user() or context.get("user"),
        context=context,
        caller=caller(),
        started=time.time(),
        rounds=[],
        repeats=0,
        went_back=0,
        ending=None,
    )
    return {
        "messages": _edits(state, limits.history_turns, log),
        "turn": turn,
        **_run_and_user(state, turn),
        "steps": [],
        "sources": [],
        "figures": [],
        "warnings": [],
        "stop_reason": None,
    }


def check_question(messages: Sequence[BaseMessage], limits: Limits) -> None:
    question = next((m.text for m in reversed(messages) if m.type == "human"), "")
    if (tokens := count_tokens(question)) > limits.question_tokens:
        raise ValueError(
            f"The question is too long: about {tokens:,} tokens, and the limit is"
            f" {limits.question_tokens:,}. Put long text in a document and ask about that, or raise"
            " Limits.question_tokens."
        )


def _run_and_user(state: State, turn: Turn) -> Update:
    """An app's own state may have fields of these names. Only a named user replaces one."""
    last = state.get("turn", {})
    update = {k: turn.get(k) for k in ("run_id", "user") if state.get(k) == last.get(k)}
    return update if turn["user"] is None else update | {"user": turn["user"]}


def _edits(state: State, turns_kept: int, log: RunLog | None) -> list[Any]:
    messages = _mark_stopped(state)
    paired = _pair_results(messages, log)
    if [m.id for m in paired] != [m.id for m in messages]:
        return [RemoveMessage(REMOVE_ALL_MESSAGES), *paired]
    if not running_checkpointer():
        return []
    marked = [new for new, was in zip(messages, state["messages"], strict=True) if new is not was]
    # Every checkpoint holds all of `messages`, so a thread that kept them would grow by the square
    # of its length. Old turns stay in the old checkpoints.
    old = [message for turn in split_turns(messages)[:-turns_kept] for message in turn]
    return [*marked, *(RemoveMessage(str(m.id)) for m in old if m.type != "system")]


def _mark_stopped(state: State) -> list[AnyMessage]:
    """Mark the last turn's question if it never ended, or a model would take it up again."""
    if not state.get("turn") or state.get("stop_reason"):
        return state["messages"]
    return [
        with_metadata(message, {"stopped": True})
        if message.id == state["turn"].get("question")
        else message
        for message in state["messages"]
    ]


def _pair_results(messages: Sequence[AnyMessage], log: RunLog | None) -> list[AnyMessage]:
    """Give each call a result, and drop each result that has no call.

    Providers refuse a history that has either, so the thread would be spoilt for good.
    """
    paired: list[AnyMessage] = []
    waiting: dict[str | None, Any] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            if waiting.pop(message.tool_call_id, None):
                paired.append(message)
            continue
        paired += [*_late_results(list(waiting.values()), log), message]
        calls: list[Any] = []
        if isinstance(message, AIMessage):
            calls = [*message.tool_calls, *message.invalid_tool_calls]
        waiting = {call["id"]: call for call in calls}
    return paired + _late_results(list(waiting.values()), log)


def _late_results(calls: list[ToolCall], log: RunLog | None) -> list[ToolMessage]:
    """The results of calls whose turn broke off, as far as the store knows them.

    One that waited for approval is withdrawn now, and one that finished beside it left a result.
    """
    finished: dict[str | None, ToolMessage] = {}
    if calls and (saver := running_checkpointer()):
        run = get_config()["configurable"]
        thread = {"thread_id": run["thread_id"], "checkpoint_ns": ""}
        for saved in list(saver.list({"configurable": thread}, limit=_CHECKPOINTS_SEARCHED)):
            if calls[0] in last_calls(saved):
                close_waiting(saver, saved, "withdrawn", caller(), log)
                for result in paused_calls(saver, saved)[1]:
                    finished[result.tool_call_id] = result
    return [finished.get(call["id"]) or interrupted(call) for call in calls]
