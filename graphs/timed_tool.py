"""Running any tool from any graph, so that it always ends in an observation."""

import asyncio
import time
from dataclasses import dataclass
from functools import wraps
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from toolrail.graphs.deadline import Overdue, awithin, in_thread, spawn, within, within_loop
from toolrail.graphs.masking import masked
from toolrail.graphs.results import failure

_ERROR_CHARACTERS = 2_000


@dataclass
class TimedTool:
    """Stands in for a tool in a `ToolNode`, which has already injected the state and store."""

    tool: BaseTool
    seconds: float

    def invoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        started = time.perf_counter()
        try:
            if self._is_async():
                result = within_loop(self.seconds, self._await(call, config))
            else:
                result = within(self.seconds, spawn(self.tool.invoke, call, config))
        except Exception as error:
            result = self._observe(call, error)
        return _timed(result, started)

    async def ainvoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        started = time.perf_counter()
        try:
            if self._is_async():
                result = await awithin(self.seconds, self._await(call, config))
            else:
                running = asyncio.wrap_future(spawn(self.tool.invoke, call, config))
                result = await awithin(self.seconds, running)
        except Exception as error:
            result = self._observe(call, error)
        return _timed(result, started)

    def _is_async(self) -> bool:
        if isinstance(self.tool, StructuredTool | Tool):
            return self.tool.coroutine is not None
        return type(self.tool)._arun is not BaseTool._arun

    async def _await(self, call: ToolCall, config: RunnableConfig) -> Any:
        @wraps(self.tool._arun)
        async def contained(*args: Any, **kwargs: Any) -> Any:
            try:
                return await self.tool._arun(*args, **kwargs)
            except (SystemExit, asyncio.CancelledError) as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                raise RuntimeError(repr(error)) from error

        # LangChain runs `_arun` as a task of its own, from which sys.exit() would stop the loop.
        stand_in = self.tool.model_copy()
        vars(stand_in)["_arun"] = contained
        try:
            return await stand_in.ainvoke(call, config)
        except NotImplementedError:
            if isinstance(self.tool, StructuredTool | Tool):
                raise
            # Older tutorials fill a class's `_arun` with just this error.
            return await in_thread(self.tool.invoke, call, config)

    def _observe(self, call: ToolCall, error: Exception) -> ToolMessage:
        name = call["name"]
        if isinstance(error, GraphBubbleUp):  # the tool called interrupt()
            raise error
        if isinstance(error, Overdue):
            unknown = "The outcome is unknown: it may or may not have taken effect."
            return failure(call, "timeout", f"{name} timed out: {error}. {unknown}")
        schema_name = getattr(self.tool.args_schema, "__name__", None)
        if isinstance(error, ValidationError) and error.title == schema_name:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return failure(call, "invalid", f"{name} did not run. {'; '.join(faults)}")
        kind = "Error" if isinstance(error, ToolException) else type(error).__name__
        # An HTTP client's error often quotes the URL or the headers, key included.
        return failure(call, "error", masked(f"{kind}: {error}", _ERROR_CHARACTERS))


def _timed(result: Any, started: float) -> Any:
    if isinstance(result, ToolMessage):
        result.response_metadata["seconds"] = round(time.perf_counter() - started, 4)
    return result
