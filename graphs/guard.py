"""Everything around one tool call: approval before it, a deadline on it, a size cap after it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from toolrail.graphs.limits import Limits
from toolrail.graphs.recovery import running_checkpointer
from toolrail.graphs.results import Pager, failure, sources_of
from toolrail.graphs.state import context_of
from toolrail.graphs.timed_tool import TimedTool
from toolrail.graphs.toolset import Toolset

Result = ToolMessage | Command[Any]
_ARTIFACT_BYTES = 100_000


class Guard:
    """The `wrap_tool_call` of both graphs."""

    def __init__(self, toolset: Toolset, pager: Pager, limits: Limits) -> None:
        self._toolset, self._pager, self._limits = toolset, pager, limits
        self._approval = HumanInTheLoopMiddleware[Any, Any, Any](
            {
                name: {"allowed_decisions": ["approve", "edit", "reject"]}
                for name in toolset.tools
                if toolset.setting(name, "needs_approval")
            },
            edit_notice="The user edited this call. Do not repeat the original.",
            interrupt_mode="per_call",
        )

    def call(
        self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Result]
    ) -> Result:
        def run(approved: ToolCallRequest) -> Result:
            refusal = None if approved is request else self._refusal(approved)
            result = refusal or execute(self._timed(approved))
            return _note_edit(result, request, approved)

        return self._tidy(self._refusal(request) or self._approval.wrap_tool_call(request, run))

    async def acall(
        self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        async def run(approved: ToolCallRequest) -> Result:
            refusal = None if approved is request else self._refusal(approved)
            result = refusal or await execute(self._timed(approved))
            return _note_edit(result, request, approved)

        refusal = self._refusal(request)
        return self._tidy(refusal or await self._approval.awrap_tool_call(request, run))

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        """What the policy could not know: who is there to ask, and what changed in a pause."""
        call = request.tool_call
        if call["name"] not in self._toolset.tools:
            return failure(call, "not_allowed", f"There is no tool {call['name']!r} any longer.")
        if call["name"] in self._approval.interrupt_on and not running_checkpointer():
            return failure(call, "rejected", "Not run: it needs approval, and nobody can be asked.")
        if fault := self._toolset.argument_fault(call):
            return failure(call, "invalid", fault)
        return None

    def _timed(self, request: ToolCallRequest) -> ToolCallRequest:
        name, context = request.tool_call["name"], context_of(request.state)
        seconds = self._toolset.setting(name, "timeout") or self._limits.tool_timeout
        timed = TimedTool(self._toolset.tools[name], min(seconds, context.tool_timeout or seconds))
        return request.override(tool=cast(BaseTool, timed))

    def _tidy(self, result: Result) -> Result:
        messages: Any = [result]
        if isinstance(result, Command):
            messages = result.update.get("messages", []) if isinstance(result.update, dict) else []
        for message in messages:
            if not isinstance(message, ToolMessage):
                continue
            if message.additional_kwargs.get("lc_data") == {"decision": "reject"}:
                message.response_metadata["status"] = "rejected"
            if sources := sources_of(message.artifact):
                message.response_metadata["sources"] = sources
            if message.artifact is not None and not _storable(message.artifact):
                message.artifact = None
            self._pager.cut(message)
        return result


def _note_edit(result: Result, asked: ToolCallRequest, approved: ToolCallRequest) -> Result:
    if approved is not asked and isinstance(result, ToolMessage):
        result.response_metadata["edited_args"] = approved.tool_call["args"]
    return result


def _storable(artifact: Any) -> bool:
    """An artifact that a checkpoint cannot hold would fail the run, and a big one slow it."""
    if not (saver := running_checkpointer()):
        return True
    with suppress(Exception):
        return len(saver.serde.dumps_typed(artifact)[1]) <= _ARTIFACT_BYTES
    return False
