"""Running any tool from any graph, within a deadline."""

import asyncio
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from pydantic import ValidationError

from toolrail.graphs.claims import NotPending
from toolrail.graphs.deadline import (
    Abandoned,
    Overdue,
    awithin,
    begin_work,
    in_thread,
    spawn,
    within,
    within_loop,
)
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
    abandoned: Abandoned

    def __getattr__(self, name: str) -> Any:
        return getattr(self.tool, name)  # for other middleware

    def invoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        if self.abandoned.is_full():
            return self._refuse(call)
        try:
            with self.abandoned.watching():
                if self._is_async():
                    return within_loop(self.seconds, self._await(call, config))
                return within(self.seconds, spawn(self.tool.invoke, call, config))
        except (Overdue, ValidationError) as error:
            return self._observe(call, error)

    async def ainvoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        if self.abandoned.is_full():
            return self._refuse(call)
        try:
            with self.abandoned.watching():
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
        work = begin_work()
        try:
            return await containing_exit(self.tool).ainvoke(call, config)
        except NotImplementedError:
            if isinstance(self.tool, StructuredTool | Tool):
                raise
            # Older tutorials fill a class's `_arun` with just this error.
            return await in_thread(self.tool.invoke, call, config)
        finally:
            work.set_result(None)

    def _refuse(self, call: ToolCall) -> ToolMessage:
        stuck = f"{self.abandoned.limit} earlier calls to it timed out and are still running"
        return failure(call, "error", f"{call['name']} did not run: {stuck}. Try again later.")

    def _observe(self, call: ToolCall, error: Overdue | ValidationError) -> ToolMessage:
        if isinstance(error, Overdue):
            unknown = "The outcome is unknown: it may or may not have taken effect."
            return failure(call, "timeout", f"{call['name']} timed out: {error}. {unknown}")
        if pauses(error) or error.title != getattr(self.tool.args_schema, "__name__", None):
            return observe_error(call, error)
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return failure(call, "invalid", f"{call['name']} did not run. {'; '.join(faults)}")


def pauses(error: BaseException) -> bool:
    """The error is no fault of the tool's: it called `interrupt()`, or the answer was refused."""
    return isinstance(error, GraphBubbleUp | NotPending) or is_invalid_resume(error)


def observe_error(call: ToolCall, error: Exception) -> ToolMessage:
    """What the model is told of a tool's exception."""
    if pauses(error):
        raise error
    kind = "Error" if isinstance(error, ToolException) else type(error).__name__
    # An HTTP client's error often quotes the URL or the headers, key included.
    return failure(call, "error", masked(f"{kind}: {error}", _ERROR_CHARACTERS))
