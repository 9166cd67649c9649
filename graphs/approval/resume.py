"""One approver at a time: a run claims a paused checkpoint before it answers the calls there.

The claims on the calls alone would run none twice. But two answers could share the calls out
between them, or a slow one could report the other's outcome as its own.
"""

import asyncio
import threading
import uuid
from dataclasses import replace
from typing import Any

from langgraph.types import Command, PregelTask, StateSnapshot

from toolrail.graphs.approval.interrupt import DECISIONS
from toolrail.graphs.approval.once import CallLock, NotPending
from toolrail.graphs.threads.ledger import Ledger

_LATE = (
    "No call is waiting for this answer, so nothing ran. It has been answered already, or a newer"
    " message has closed it. If the call is still wanted, ask for it again."
)
_CHANGED = (
    "Someone else has just answered in this thread, so this answer was not used. Look at the"
    " thread, and answer again if a call still waits."
)
_WHICH = (
    "Several calls are waiting, and these decisions differ, so nothing ran. Name each call's"
    " interrupt: Command(resume={interrupt.id: decision})."
)


def is_answer(input: Any) -> bool:
    """Whether a run's input is a person's decision on a call."""
    resume = input.resume if isinstance(input, Command) else None
    return isinstance(resume, dict) and any(map(_is_decision, [resume, *resume.values()]))


class Resume:
    """One run's claim on a paused checkpoint, which it holds while it answers the calls there.

    Its methods block, so an async run calls them in a thread, with `loop`.
    """

    def __init__(
        self,
        answer: Command[Any],
        paused: StateSnapshot,
        saver: Any,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        self._command, self._paused = _addressed(answer, paused), paused
        name = uuid.uuid5(uuid.NAMESPACE_OID, paused.config["configurable"]["checkpoint_id"])
        self._claim = CallLock(Ledger(saver, paused.config, name, loop), "answer", run=self)
        self._ended = False
        self._lock = threading.Lock()  # a cancelled run ends while it is still beginning

    def begin(self, seconds: float) -> None:
        """Take the claim, from a dead run if need be. Raises `NotPending` if a live one has it."""
        with self._lock:
            dead = None
            while not (self._ended or self._claim.is_held):
                dead = self._claim.take(seconds, {"decision": None}, after=dead)

    def command(self, now: StateSnapshot) -> Command[Any]:
        """The command to resume with. Raises `NotPending` if other calls wait now than at first.

        A quick answer can begin and end between this run's look at the thread and its claim.
        """
        if [t.id for t in _unfinished(self._paused)] != [t.id for t in _unfinished(now)]:
            raise NotPending(_CHANGED)
        return self._command

    def end(self) -> None:
        with self._lock:
            self._ended = True
            self._claim.release()


def _is_decision(answer: Any) -> bool:
    if not isinstance(answer, dict):
        return False
    return "decisions" in answer or answer.get("type") in (*DECISIONS, "withdrawn")


def _unfinished(state: StateSnapshot) -> list[PregelTask]:
    return [task for task in state.tasks if task.result is None]


def _addressed(command: Command[Any], state: StateSnapshot) -> Command[Any]:
    """The command, if a call waits for it. Equal decisions for all calls need no ids."""
    unfinished = _unfinished(state)
    waiting = []
    for task in unfinished:
        waiting += [interrupt.id for interrupt in task.interrupts]
    answer: Any = command.resume
    if not _is_decision(answer):
        if not answer.keys() & set(waiting):
            raise NotPending(_LATE)
        return command
    if not waiting and not any(task.name == "tools" for task in unfinished):  # a breakpoint
        raise NotPending(_LATE)
    decisions = answer.get("decisions")
    if isinstance(decisions, list) and len(decisions) == len(waiting) > 1:
        # Interrupts are reported as they happen, so a position in a list names no call.
        if any(decision != decisions[0] for decision in decisions):
            raise ValueError(_WHICH)
        return replace(command, resume=dict.fromkeys(waiting, decisions[0]))
    return command
