"""Everything around one tool call: approval before it, a deadline on it, a size cap after it."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.arguments import argument_fault
from toolrail.graphs.middleware.private_api import can_pause, running_checkpointer
from toolrail.graphs.middleware.results import Pager, Result, failure, sources_of
from toolrail.graphs.middleware.timed_tool import TimedTool, observe_error
from toolrail.tools.functions import as_tool

_ARTIFACT_BYTES = 100_000


class ToolGuard:
    """The `wrap_tool_call` of both graphs."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._pager = Pager(limits.result_tokens)
        self._schemas: dict[str, tuple[BaseTool, dict[str, Any]]] = {}
        self.read_result = self._pager.reader()

    def call(
        self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Result]
    ) -> Result:
        def run(approved: ToolCallRequest) -> Result:
            started = time.perf_counter()
            try:
                result = self._invalid(approved) or execute(self._timed(approved))
            except Exception as error:
                result = observe_error(approved.tool_call, error)
            return _annotate(result, request, approved, started)

        if not _setting(request, "needs_approval"):
            return self._tidy(run(request))
        approval = _approval(request.tool_call["name"])
        return self._tidy(self._cannot_ask(request) or approval.wrap_tool_call(request, run))

    async def acall(
        self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        async def run(approved: ToolCallRequest) -> Result:
            started = time.perf_counter()
            try:
                result = self._invalid(approved) or await execute(self._timed(approved))
            except Exception as error:
                result = observe_error(approved.tool_call, error)
            return _annotate(result, request, approved, started)

        if not _setting(request, "needs_approval"):
            return self._tidy(await run(request))
        approval = _approval(request.tool_call["name"])
        return self._tidy(self._cannot_ask(request) or await approval.awrap_tool_call(request, run))

    def _cannot_ask(self, request: ToolCallRequest) -> ToolMessage | None:
        nobody = "Not run: it needs approval, and nobody can be asked."
        return self._invalid(request) or (
            None if can_pause() else failure(request.tool_call, "rejected", nobody)
        )

    def _invalid(self, request: ToolCallRequest) -> ToolMessage | None:
        if not (tool := request.tool):
            return None
        known, schema = self._schemas.get(tool.name, (None, {}))
        if known is not tool:
            schema = convert_to_openai_tool(tool)["function"].get("parameters", {})
            self._schemas[tool.name] = tool, schema
        fault = argument_fault(request.tool_call, schema)
        return failure(request.tool_call, "invalid", fault) if fault else None

    def _timed(self, request: ToolCallRequest) -> ToolCallRequest:
        if not request.tool:
            return request
        seconds = _setting(request, "timeout") or self._limits.tool_timeout
        seconds = min(seconds, request.state["turn"]["context"].get("tool_timeout", seconds))
        tool = as_tool(request.tool) if "config" in request.tool_call["args"] else request.tool
        return request.override(tool=cast(BaseTool, TimedTool(tool, seconds)))

    def _tidy(self, result: Result) -> Result:
        for message in _messages(result):
            if message.additional_kwargs.get("lc_data") == {"decision": "reject"}:
                message.response_metadata["status"] = "rejected"
            if sources := sources_of(message.artifact):
                message.response_metadata["sources"] = sources
            if message.artifact is not None and not _storable(message.artifact):
                message.artifact = None
            self._pager.cut(message)
        return result


@cache
def _approval(tool: str) -> HumanInTheLoopMiddleware[Any, Any, Any]:
    return HumanInTheLoopMiddleware(
        {tool: {"allowed_decisions": ["approve", "edit", "reject"]}},
        edit_notice="The user edited this call. Do not repeat the original.",
        interrupt_mode="per_call",
    )


def _setting(request: ToolCallRequest, key: str) -> Any:
    return (request.tool.metadata or {}).get(key) if request.tool else None


def _messages(result: Any) -> list[ToolMessage]:
    """A tool gives a message, a Command that holds some, or a list of these."""
    if isinstance(result, Command) and isinstance(result.update, dict):
        return _messages(result.update.get("messages"))
    if isinstance(result, list):
        return [message for item in result for message in _messages(item)]
    return [result] if isinstance(result, ToolMessage) else []


def _annotate(
    result: Result, asked: ToolCallRequest, approved: ToolCallRequest, started: float
) -> Result:
    for message in _messages(result):
        message.response_metadata["seconds"] = round(time.perf_counter() - started, 4)
        if approved is not asked:
            message.response_metadata["edited_args"] = approved.tool_call["args"]
    return result


def _storable(artifact: Any) -> bool:
    """An artifact that a checkpoint cannot hold would fail the run, and a big one slow it."""
    if not (saver := running_checkpointer()):
        return True
    with suppress(Exception):
        return len(saver.serde.dumps_typed(artifact)[1]) <= _ARTIFACT_BYTES
    return False
