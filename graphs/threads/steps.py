"""Which checkpoints a finished turn no longer needs.

LangGraph stores the whole state after every step, so that a killed or paused turn can go on.
Once the turn has its answer, nearly all of those are copies of parts of the last one.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata

_REMEMBERED = 2048  # steps; several for each of the runs that a server may have at once


@dataclass
class Step:
    """A checkpoint that this process has written."""

    id: str
    parent_id: str | None
    previous: "Step | None"  # None at the start of a turn, or of this process's part in it
    source: str | None  # LangGraph's: "input", "loop", or what a user's own change is called
    message_ids: frozenset[str | None]
    versions: frozenset[str]  # of the values that it was the first to store
    is_dropped: bool = False


_steps: OrderedDict[str, Step] = OrderedDict()
_lock = threading.Lock()


def written_step(checkpoint_id: str | None) -> Step | None:
    """The step with this id, if this process has written it lately."""
    return _steps.get(checkpoint_id or "")


def remember_step(
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    new_versions: ChannelVersions,
    parent_id: str | None,
) -> Step:
    parent = written_step(parent_id)
    messages = checkpoint["channel_values"].get("messages")
    if not isinstance(messages, list):  # a user's own graph may keep anything there
        messages = []
    starts_afresh = metadata.get("source") == "input" or (parent and parent.is_dropped)
    step = Step(
        id=checkpoint["id"],
        parent_id=parent_id,
        previous=None if starts_afresh else parent,
        source=metadata.get("source"),
        message_ids=frozenset(getattr(message, "id", None) for message in messages),
        versions=frozenset(map(str, new_versions.values())),
    )
    with _lock:
        _steps[step.id] = step
        if len(_steps) > _REMEMBERED:
            _steps.popitem(last=False)
    return step


def ends_turn(
    checkpoint: Checkpoint, metadata: CheckpointMetadata, new_versions: ChannelVersions
) -> bool:
    """Whether this is where one of our graphs has just finished a turn."""
    state = checkpoint["channel_values"]
    is_ours = isinstance(state.get("turn"), dict) and "rounds" in state["turn"]
    has_just_stopped = "stop_reason" in new_versions and bool(state.get("stop_reason"))
    # A `DeltaChannel` in a user's state is rebuilt from the writes of every step.
    needs_every_step = "counters_since_delta_snapshot" in metadata
    return is_ours and has_just_stopped and not needs_every_step


def steps_up_to(last: Step) -> list[Step]:
    """A turn's steps, oldest first."""
    steps = [last]
    while steps[-1].previous:
        steps.append(steps[-1].previous)
    return steps[::-1]


def spare_steps(steps: Sequence[Step], in_use: set[str]) -> list[Step]:
    """The steps that can go.

    The last stays, and so do those that are `in_use` or that a user made. So does one that holds
    a message which no other kept step has, since the transcript would lose it.
    """
    kept_messages = set(steps[-1].message_ids)
    if steps[0].source == "input":  # its messages are those that the turn before ended with
        kept_messages |= steps[0].message_ids
    spare = []
    for step in reversed(steps[:-1]):
        is_needed = step.id in in_use or step.source not in ("input", "loop")
        if is_needed or not step.message_ids <= kept_messages:
            kept_messages |= step.message_ids
        else:
            spare.append(step)
    return spare[::-1]
