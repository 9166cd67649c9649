"""Running any tool from any graph, within a deadline."""

import asyncio
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from toolrail.graphs.deadline import Overdue, awithin, in_thread, spawn, within, within_loop
from toolrail.graphs.middleware.private_api import containing_exit
from toolrail.graphs.middleware.results import failure
from toolrail.graphs.runlog.masking import masked

_ERROR_CHARACTERS = 2_000


@dataclass
class TimedTool:
    """Stands in for a tool in a `ToolNode`, which has already injected the state and store.

    A timeout or a bad argument is a result, so that no retry sends the call again.
    """

    tool: BaseTool
    seconds: float

    def __getattr__(self, name: str) -> Any:
        return getattr(self.tool, name)  # for other middleware

    def invoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        try:
            if self._is_async():
                return within_loop(self.seconds, self._await(call, config))
            return within(self.seconds, spawn(self.tool.invoke, call, config))
        except (Overdue, ValidationError) as error:
            return self._observe(call, error)

    async def ainvoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        try:
            if self._is_async():
                return await awithin(self.seconds, self._await(call, config))
            running = asyncio.wrap_future(spawn(self.tool.invoke, call, config))
            return await awithin(self.seconds, running)
        except (Overdue, ValidationError) as error:
            return self._observe(call, error)

    def _is_async(self) -> bool:
        if isinstance(self.tool, StructuredTool | Tool):
            return self.tool.coroutine is not None
        return type(self.tool)._arun is not BaseTool._arun

    async def _await(self, call: ToolCall, config: RunnableConfig) -> Any:
        try:
            return await containing_exit(self.tool).ainvoke(call, config)
        except NotImplementedError:
            if isinstance(self.tool, StructuredTool | Tool):
                raise
            # Older tutorials fill a class's `_arun` with just this error.
            return await in_thread(self.tool.invoke, call, config)

    def _observe(self, call: ToolCall, error: Overdue | ValidationError) -> ToolMessage:
        if isinstance(error, Overdue):
            unknown = "The outcome is unknown: it may or may not have taken effect."
            return failure(call, "timeout", f"{call['name']} timed out: {error}. {unknown}")
        if error.title != getattr(self.tool.args_schema, "__name__", None):
            return observe_error(call, error)
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return failure(call, "invalid", f"{call['name']} did not run. {'; '.join(faults)}")


def observe_error(call: ToolCall, error: Exception) -> ToolMessage:
    """What the model is told of a tool's exception."""
    if isinstance(error, GraphBubbleUp):  # the tool called interrupt()
        raise error
    kind = "Error" if isinstance(error, ToolException) else type(error).__name__
    # An HTTP client's error often quotes the URL or the headers, key included.
    return failure(call, "error", masked(f"{kind}: {error}", _ERROR_CHARACTERS))
