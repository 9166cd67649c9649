"""A conversation's turns in the thread store. All functions block."""

import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from toolrail.graphs.approval import close_waiting, paused_calls
from toolrail.graphs.limits import Limits
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.threads.ledger import address
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.turn.history import questions, split_turns
from toolrail.server.cards import Card, cards_of
from toolrail.server.people import split_groups
from toolrail.server.turns import TurnState, question_id

_TITLE_WIDTH = 80
_NOTES = "toolrail_notes"


class Summary(NamedTuple):
    """What the list of conversations needs of one."""

    title: str
    turn: str | None = None  # the id of the last question
    cards: Sequence[Card] = ()  # of that turn


def stored_turns(
    threads: ThreadStore, thread: str, before: str | None = None
) -> Iterator[TurnState]:
    """Newest first, from the end or from before a turn's `checkpoint`."""
    if not before:
        if not (head := threads.get_tuple(_config(thread))):
            return
        if head.metadata["source"] != "input":  # which still holds the turn before
            yield _turn_at(threads, head, latest=True)
            before = head.checkpoint["id"]
    for saved in threads.turn_ends(thread, before):
        yield _turn_at(threads, saved, latest=False)


def last_turn(threads: ThreadStore, thread: str) -> TurnState | None:
    return next(stored_turns(threads, thread), None)


def keep_note(threads: ThreadStore, thread: str, turn: TurnState) -> None:
    """Store what only the run knew. Like a claim, a note is deleted with its thread."""
    note = {
        "at": time.time(),
        "draft": turn.draft,
        "error": turn.error,
        "index": turn.index,
        "reviews": turn.reviews,
    }
    threads.put_writes(_place(thread, turn.state), [(_NOTES, note)], str(uuid.uuid4()))


def void_waiting(threads: ThreadStore, thread: str, log: RunLog | None) -> None:
    """Make the calls that wait for approval in a conversation void for good."""
    if head := threads.get_tuple(_config(thread)):
        close_waiting(threads, head, "void", None, log)


def summary_of(threads: ThreadStore, thread: str) -> Summary:
    head = threads.get_tuple(_config(thread))
    state = head.checkpoint["channel_values"] if head else {}
    asked = questions(state.get("messages", []))
    if not (head and asked):
        return Summary("…")
    if len(asked) >= Limits.history_turns:  # the first question is only in the first checkpoints
        asked = questions(threads.first_messages(thread)) or asked
    paused, results = paused_calls(threads, head)
    turn = [*split_turns(state["messages"])[-1], *results]
    cards = cards_of(turn, paused, latest=True, running=False)
    return Summary(asked[0][:_TITLE_WIDTH], question_id(state), cards)


def _turn_at(threads: ThreadStore, saved: CheckpointTuple, latest: bool) -> TurnState:
    state, place = saved.checkpoint["channel_values"], saved.config["configurable"]
    paused, results = paused_calls(threads, saved)
    notes = threads.writes_at(_place(place["thread_id"], state))
    note: dict[str, Any] = max(notes, key=lambda note: note["at"], default={})
    return TurnState(
        state | {"messages": [*state["messages"], *results]},
        paused,
        draft=note.get("draft", ""),
        error=note.get("error"),
        index=note.get("index", "current"),
        reviews=note.get("reviews", {}),
        latest=latest,
        checkpoint=place["checkpoint_id"],
        named_groups=split_groups(str(saved.metadata.get("groups", ""))),
    )


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}


def _place(thread: str, state: dict[str, Any]) -> RunnableConfig:
    return address(thread, _NOTES, str(question_id(state)))
