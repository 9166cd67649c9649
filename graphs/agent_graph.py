"""The checks on a run's input, which no node can make.

When an answer comes late, LangGraph runs no node and returns the old state. And it stores a
question before the first node sees it.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, PregelTask, StateSnapshot

from toolrail.graphs.answering import Answering
from toolrail.graphs.claims import NotPending
from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.approval import DECISIONS
from toolrail.graphs.middleware.turn_start import check_question
from toolrail.graphs.state import Graph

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


def with_input_checks(graph: Graph, limits: Limits | None) -> Graph:
    parts = {name: part for name, part in vars(graph).items() if not name.startswith("__")}
    return AgentGraph(limits=limits or Limits(), **parts)


class AgentGraph(CompiledStateGraph[Any, Any, Any, Any]):
    """Every way to run a graph goes through `stream` or `astream`."""

    def __init__(self, *, limits: Limits, **parts: Any) -> None:
        super().__init__(**parts)
        self.limits = limits

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        options = self._checked(input, options)
        if self._answers_a_call(input):
            return self._answer(input, config, options)
        return super().stream(input, config, **options)

    async def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        options = self._checked(input, options)
        async with AsyncExitStack() as stack:
            if self._answers_a_call(input):
                thread = merge_configs(self.config, config)
                paused = await self.aget_state(thread)
                input = _addressed(input, paused)
                answering = self._answering(paused, asyncio.get_running_loop())
                stack.push_async_callback(asyncio.to_thread, answering.end)
                await asyncio.to_thread(answering.begin, self.limits.tool_timeout)
                _check_unchanged(paused, await self.aget_state(thread))
            events: Any = super().astream(input, config, **options)
            async for event in await stack.enter_async_context(aclosing(events)):
                yield event

    def _answer(self, answer: Command[Any], config: Any, options: dict[str, Any]) -> Iterator[Any]:
        thread = merge_configs(self.config, config)
        paused = self.get_state(thread)
        answer, answering = _addressed(answer, paused), self._answering(paused)
        try:
            answering.begin(self.limits.tool_timeout)
            _check_unchanged(paused, self.get_state(thread))
            yield from super().stream(answer, config, **options)
        finally:
            answering.end()

    def _answering(
        self, paused: StateSnapshot, loop: asyncio.AbstractEventLoop | None = None
    ) -> Answering:
        assert isinstance(self.checkpointer, BaseCheckpointSaver)
        return Answering(self.checkpointer, paused.config, loop)

    def _checked(self, input: Any, options: dict[str, Any]) -> dict[str, Any]:
        if isinstance(input, Mapping) and (given := input.get("messages")):
            last = given[-1:] if isinstance(given, list) else [given]
            with suppress(NotImplementedError):  # an Overwrite, say, is for the reducer to read
                check_question(convert_to_messages(last), self.limits)
        # Otherwise a tool could start before the reply that calls it is stored. After a kill, the
        # model would then be asked again, and its new call would have no claim.
        if isinstance(self.checkpointer, BaseCheckpointSaver) and not options.get("durability"):
            return options | {"durability": "sync"}
        return options

    def _answers_a_call(self, input: Any) -> bool:
        if not isinstance(input, Command) or not isinstance(self.checkpointer, BaseCheckpointSaver):
            return False
        answers = list(input.resume.values()) if isinstance(input.resume, dict) else []
        return any(map(_is_decision, [input.resume, *answers]))


def _is_decision(answer: Any) -> bool:
    return isinstance(answer, dict) and ("decisions" in answer or answer.get("type") in DECISIONS)


def _unfinished(state: StateSnapshot) -> list[PregelTask]:
    return [task for task in state.tasks if task.result is None]


def _check_unchanged(before: StateSnapshot, now: StateSnapshot) -> None:
    """A quick answer can begin and end between this run's look at the thread and its claim."""
    if [task.id for task in _unfinished(before)] != [task.id for task in _unfinished(now)]:
        raise NotPending(_CHANGED)


def _addressed(command: Command[Any], state: StateSnapshot) -> Command[Any]:
    """The command, if a call waits for it. Equal decisions for all calls need no ids."""
    unfinished = _unfinished(state)
    waiting = [interrupt.id for task in unfinished for interrupt in task.interrupts]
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
