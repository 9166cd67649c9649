"""Everything around one tool call: a gate before it, a deadline on it, a size cap after it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, cast

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from toolrail.graphs.deadline import Abandoned, in_thread, to_the_end
from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.approval import edit_notice
from toolrail.graphs.middleware.arguments import Parameters
from toolrail.graphs.middleware.gate import Decided, Gate, call_key, is_guarded
from toolrail.graphs.middleware.results import Pager, Result, failure, is_storable, sources_of
from toolrail.graphs.middleware.run_record import counting_tokens
from toolrail.graphs.middleware.timed_tool import TimedTool, observe_error
from toolrail.graphs.runlog import RunLog
from toolrail.tools.functions import as_tool

Execute = Callable[[ToolCallRequest], Result]
AsyncExecute = Callable[[ToolCallRequest], Awaitable[Result]]


class ToolGuard:
    """The `wrap_tool_call` of both graphs."""

    def __init__(self, limits: Limits, run_log: RunLog | None = None) -> None:
        self._limits, self._run_log = limits, run_log
        self._pager = Pager(limits.result_tokens)
        self._schemas: dict[str, Parameters] = {}
        self._abandoned: dict[str, Abandoned] = defaultdict(
            partial(Abandoned, limits.max_abandoned)
        )
        self.read_result = self._pager.reader()

    def call(self, request: ToolCallRequest, execute: Execute) -> Result:
        request = self._repaired(request)
        if not request.tool or not is_guarded(request.tool) or self._invalid(request):
            return self._run(request, execute)
        gate = Gate(request, request.tool, self._run_log)
        try:
            result = gate.open(self._seconds(request))
            if result is None:
                gate.entered = True
                result = self._run(request, execute, gate.decided)
            gate.close(result := _with_decision(result, gate.decided))
        except BaseException as error:
            gate.abandon(error)
            raise
        return result

    async def acall(self, request: ToolCallRequest, execute: AsyncExecute) -> Result:
        request = self._repaired(request)
        if not request.tool or not is_guarded(request.tool) or self._invalid(request):
            return await self._arun(request, execute)
        gate = Gate(request, request.tool, self._run_log, asyncio.get_running_loop())
        try:
            result = await in_thread(gate.open, self._seconds(request))
            if result is None:
                gate.entered = True
                result = await self._arun(request, execute, gate.decided)
            await in_thread(gate.close, result := _with_decision(result, gate.decided))
        except (Exception, asyncio.CancelledError, KeyboardInterrupt) as error:
            await to_the_end(gate.abandon, error)
            raise
        return result

    def _run(self, request: ToolCallRequest, execute: Execute, decided: Decided = None) -> Result:
        started, approved = time.perf_counter(), _as_decided(request, decided)
        with counting_tokens() as tokens:
            try:
                result = self._invalid(approved) or execute(self._timed(approved, request))
            except Exception as error:
                result = observe_error(approved.tool_call, error)
        return self._tidy(result, started, tokens, decided)

    async def _arun(
        self, request: ToolCallRequest, execute: AsyncExecute, decided: Decided = None
    ) -> Result:
        started, approved = time.perf_counter(), _as_decided(request, decided)
        with counting_tokens() as tokens:
            try:
                result = self._invalid(approved) or await execute(self._timed(approved, request))
            except Exception as error:
                result = observe_error(approved.tool_call, error)
        return self._tidy(result, started, tokens, decided)

    def _parameters(self, tool: BaseTool) -> Parameters:
        if not (known := self._schemas.get(tool.name)) or known.tool is not tool:
            self._schemas[tool.name] = known = Parameters(tool)
        return known

    def _repaired(self, request: ToolCallRequest) -> ToolCallRequest:
        if not request.tool:
            return request
        return request.override(
            tool_call=self._parameters(request.tool).repaired(request.tool_call)
        )

    def _invalid(self, request: ToolCallRequest) -> ToolMessage | None:
        fault = request.tool and self._parameters(request.tool).fault(request.tool_call)
        return failure(request.tool_call, "invalid", fault) if fault else None

    def _seconds(self, request: ToolCallRequest) -> float:
        own = request.tool and (request.tool.metadata or {}).get("timeout")
        seconds: float = own or self._limits.tool_timeout
        asked: float = request.state["turn"]["context"].get("tool_timeout", seconds)
        return min(seconds, asked)

    def _timed(self, request: ToolCallRequest, asked: ToolCallRequest) -> ToolCallRequest:
        if not request.tool:
            return request
        tool = as_tool(request.tool) if "config" in request.tool_call["args"] else request.tool
        # In place, since LangGraph hands this one config to the tool and to its runtime.
        config = request.runtime.config
        config["configurable"] = config["configurable"] | {"idempotency_key": call_key(asked)}
        timed = TimedTool(tool, self._seconds(request), self._abandoned[tool.name])
        return request.override(tool=cast(BaseTool, timed))

    def _tidy(
        self, result: Result, started: float, tokens: Mapping[str, int], decided: Decided
    ) -> Result:
        for position, message in enumerate(_messages(result)):
            notes = message.response_metadata
            notes["seconds"] = round(time.perf_counter() - started, 4)
            if tokens and not position:
                notes["nested_tokens"] = dict(tokens)
            if sources := sources_of(message.artifact):
                notes["sources"] = sources
            if message.artifact is not None and not is_storable(message.artifact):
                message.artifact = None
            self._pager.cut(message)
            if decided and decided["decision"] == "edit":
                message.content = edit_notice(decided["tool"], decided["args"]) + message.text
        return result


def _as_decided(request: ToolCallRequest, decided: Decided) -> ToolCallRequest:
    if not decided:
        return request
    return request.override(tool_call={**request.tool_call, "args": decided["args"]})


def _with_decision(result: Result, decided: Decided) -> Result:
    for message in _messages(result)[:1] if decided else []:
        message.response_metadata["decided"] = decided
        if decided and decided["decision"] == "edit":
            message.response_metadata["edited_args"] = decided["args"]
    return result


def _messages(result: Any) -> list[ToolMessage]:
    """A tool gives a message, a Command that holds some, or a list of these."""
    if isinstance(result, Command) and isinstance(result.update, dict):
        return _messages(result.update.get("messages"))
    if isinstance(result, list):
        return [message for item in result for message in _messages(item)]
    return [result] if isinstance(result, ToolMessage) else []
