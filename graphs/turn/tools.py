"""Everything around one tool call: approval before it, a deadline on it, a size cap after it."""

import time
import warnings
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import cast

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from toolrail.graphs.approval import awith_approval, call_key, with_approval
from toolrail.graphs.limits import Limits
from toolrail.graphs.outcomes import (
    AsyncExecute,
    Execute,
    Result,
    failure,
    is_storable,
    messages_in,
    status_of,
)
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.turn.arguments import Parameters
from toolrail.graphs.turn.deadline import Abandoned, TimedTool, observe_error
from toolrail.graphs.turn.history import questions
from toolrail.graphs.turn.results import Pager, sources_of, unsupported_of, warnings_of
from toolrail.graphs.turn.usage import counting_tokens
from toolrail.models.metadata import metadata
from toolrail.retrievers.folders import collecting_files
from toolrail.tools.effects import only_reads
from toolrail.tools.functions import as_tool

# LangChain types the context of a bare `runtime: ToolRuntime` as None, and would print any other.
warnings.filterwarnings("ignore", r"(?s)Pydantic serializer warnings.*field_name='context'")


class ToolGuard:
    """The `wrap_tool_call` of both graphs."""

    def __init__(self, limits: Limits, run_log: RunLog | None = None) -> None:
        self._limits, self._run_log = limits, run_log
        self._pager = Pager(limits)
        self._schemas: dict[str, Parameters] = {}
        self._abandoned = defaultdict[str, Abandoned](partial(Abandoned, limits.max_abandoned))
        self.read_result = self._pager.reader()

    def call(self, request: ToolCallRequest, execute: Execute) -> Result:
        request = self._prepared(request)
        run = partial(self._run, execute)
        if self._invalid(request):  # nobody is asked about a call that cannot run
            return run(request)
        return with_approval(request, run, self._seconds(request), self._run_log)

    async def acall(self, request: ToolCallRequest, execute: AsyncExecute) -> Result:
        request = self._prepared(request)
        run = partial(self._arun, execute)
        if self._invalid(request):
            return await run(request)
        return await awith_approval(request, run, self._seconds(request), self._run_log)

    def _run(self, execute: Execute, request: ToolCallRequest) -> Result:
        started = time.perf_counter()
        with counting_tokens() as tokens, collecting_files() as files:
            try:
                result = self._invalid(request) or execute(self._timed(request))
            except Exception as error:
                result = observe_error(request.tool_call, error)
        return self._tidy(request, result, started, tokens, files)

    async def _arun(self, execute: AsyncExecute, request: ToolCallRequest) -> Result:
        started = time.perf_counter()
        with counting_tokens() as tokens, collecting_files() as files:
            try:
                result = self._invalid(request) or await execute(self._timed(request))
            except Exception as error:
                result = observe_error(request.tool_call, error)
        return self._tidy(request, result, started, tokens, files)

    def _parameters(self, tool: BaseTool) -> Parameters:
        if not (known := self._schemas.get(tool.name)) or known.tool is not tool:
            self._schemas[tool.name] = known = Parameters(tool)
        return known

    def _prepared(self, request: ToolCallRequest) -> ToolCallRequest:
        if not request.tool:
            return request
        call = self._parameters(request.tool).repaired(request.tool_call)
        request = request.override(tool_call=call)
        # In place, since LangGraph hands this one config to the tool and to its runtime.
        config = request.runtime.config
        config["configurable"] = config["configurable"] | {
            "idempotency_key": call_key(request),
            "tool_timeout": self._seconds(request),
            "result_tokens": self._pager.tokens(request.state),
        }
        return request

    def _invalid(self, request: ToolCallRequest) -> ToolMessage | None:
        fault = request.tool and self._parameters(request.tool).fault(request.tool_call)
        return failure(request.tool_call, "invalid", fault) if fault else None

    def _seconds(self, request: ToolCallRequest) -> float:
        own = request.tool and (request.tool.metadata or {}).get("timeout")
        seconds: float = own or self._limits.tool_timeout
        asked: float = request.state["turn"]["context"].get("tool_timeout", seconds)
        return min(seconds, asked)

    def _timed(self, request: ToolCallRequest) -> ToolCallRequest:
        if not request.tool:
            return request
        tool = as_tool(request.tool) if "config" in request.tool_call["args"] else request.tool
        timed = TimedTool(tool, self._seconds(request), self._abandoned[tool.name])
        return request.override(tool=cast(BaseTool, timed))

    def _tidy(
        self,
        request: ToolCallRequest,
        result: Result,
        started: float,
        tokens: Mapping[str, int],
        files: set[str],
    ) -> Result:
        for position, message in enumerate(messages_in(result)):
            notes = metadata(message)
            notes["seconds"] = round(time.perf_counter() - started, 4)
            if tokens and not position:
                notes["nested_tokens"] = dict(tokens)
            if files:
                notes["files"] = sorted(files)
            if request.tool and not only_reads(request.tool) and status_of(message) != "invalid":
                notes["action"] = True
            if request.tool and (request.tool.metadata or {}).get("schema"):
                notes["schema"] = True
            _note_artifact(message, "".join(questions(request.state["messages"])[-1:]))
            self._pager.cut(message, self._pager.tokens(request.state))
            if message.artifact is not None and not is_storable(message.artifact):
                message.artifact = None
        return result


def _note_artifact(message: ToolMessage, question: str) -> None:
    """Copy what later steps need into the metadata, which is stored even if the artifact is not."""
    notes = metadata(message)
    sources = sources_of(message.artifact)
    if sources:
        notes["sources"] = sources
    facts = getattr(message.artifact, "facts", None)  # of a search of the documents
    if facts:
        message.response_metadata["search"] = facts
    doubts = warnings_of(message.artifact, question)
    if doubts:
        notes["warnings"] = doubts
    unsupported = unsupported_of(message.artifact)
    if unsupported:
        notes["unsupported"] = unsupported
