"""The checks on a run's input, which no node can make.

When an answer comes late, LangGraph runs no node and returns the old state. And it stores a
question before the first node sees it.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from toolrail.graphs.approval import Resume, is_answer
from toolrail.graphs.limits import Limits
from toolrail.graphs.state import Graph
from toolrail.graphs.turn.start import check_question


def with_input_checks(graph: Graph, limits: Limits | None) -> Graph:
    """The same graph, as an `AgentGraph`. `create_agent` takes no class to compile to."""
    parts = {name: part for name, part in vars(graph).items() if not name.startswith("__")}
    return AgentGraph(limits=limits or Limits(), **parts)


class AgentGraph(CompiledStateGraph[Any, Any, Any, Any]):
    """Every way to run a graph goes through `stream` or `astream`."""

    def __init__(self, *, limits: Limits, **parts: Any) -> None:
        super().__init__(**parts)
        self.limits = limits

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        options = self._checked(input, options)
        if isinstance(self.checkpointer, BaseCheckpointSaver) and is_answer(input):
            return self._resume(input, config, options)
        return super().stream(input, config, **options)

    async def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        options = self._checked(input, options)
        async with AsyncExitStack() as stack:
            if isinstance(self.checkpointer, BaseCheckpointSaver) and is_answer(input):
                thread, loop = merge_configs(self.config, config), asyncio.get_running_loop()
                resume = Resume(input, await self.aget_state(thread), self.checkpointer, loop)
                stack.push_async_callback(asyncio.to_thread, resume.end)
                await asyncio.to_thread(resume.begin, self.limits.tool_timeout)
                input = resume.command(await self.aget_state(thread))
            events: Any = super().astream(input, config, **options)
            async for event in await stack.enter_async_context(aclosing(events)):
                yield event

    def _resume(self, answer: Command[Any], config: Any, options: dict[str, Any]) -> Iterator[Any]:
        thread = merge_configs(self.config, config)
        resume = Resume(answer, self.get_state(thread), self.checkpointer)
        try:
            resume.begin(self.limits.tool_timeout)
            yield from super().stream(resume.command(self.get_state(thread)), config, **options)
        finally:
            resume.end()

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
