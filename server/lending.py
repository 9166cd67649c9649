"""The tools of the documents and databases, served over MCP to another agent."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastmcp import FastMCP
from fastmcp.tools import Tool, ToolResult
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp.types import ToolAnnotations
from pydantic import Field, ValidationError

from toolrail.graphs.workers import in_thread, spawn
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import limited_by
from toolrail.text import whole_characters
from toolrail.tools import Domain

_SECONDS_FOR_SYNC = 3
_CHEAP_LOOK = 0.005  # seconds of CPU; a folder that takes longer to list gets a rest
_SECONDS_OF_REST = 1
_BEHIND = "The documents are still being indexed, so this may be incomplete. Ask again shortly."
_FAILED = "Some documents cannot be read, so this may be incomplete. `toolrail index` says why."
_INSTRUCTIONS = (
    "These tools read the user's own documents, spreadsheets and databases. Cite a passage or a"
    " result by the [id] before it. A line that starts with 'Check:' is a doubt about a figure:"
    " resolve it, or tell the user."
)
_READ_ONLY = ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)

logger = logging.getLogger(__name__)


class FreshIndex:
    """Keeps an index in step with its folders, on a thread, starting now."""

    def __init__(self, kb: KnowledgeBase, folders: Path | list[Path]) -> None:
        self._kb = kb
        self._lock = threading.Lock()
        self._rests_until = 0.0
        self._start(partial(kb.sync, folders))

    def refresh(self) -> str:
        """Take in the folders' changes. Returns what a result has to say if some are missing."""
        self._wait()  # a sync under way may have listed the folder before a change
        with self._lock:
            if self._syncing.done() and time.monotonic() >= self._rests_until:
                self._start(self._kb.refresh)
        return self._wait()

    def _start(self, sync: Callable[[], Any]) -> None:
        self._patience_ends = time.monotonic() + _SECONDS_FOR_SYNC
        self._syncing = spawn(self._read, sync)

    def _wait(self) -> str:
        """All calls share one wait, so a long sync does not slow each of them."""
        syncing = self._syncing
        wait([syncing], max(self._patience_ends - time.monotonic(), 0))
        return syncing.result() if syncing.done() else _BEHIND

    def _read(self, sync: Callable[[], Any]) -> str:
        started = time.thread_time()
        try:
            report = sync()
        except Exception as error:  # the index still answers, from what it has
            logger.warning("%s", error)
            return _FAILED
        has_changed = report.added or report.updated or report.removed
        if not has_changed and time.thread_time() - started > _CHEAP_LOOK:
            self._rests_until = time.monotonic() + _SECONDS_OF_REST
        return _FAILED if report.out_of_reach else ""


class _LentTool(Tool):
    answer: Callable[[dict[str, Any]], ToolResult] = Field(exclude=True)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        return await in_thread(self.answer, arguments)


def mcp_server(
    domains: Sequence[Domain], index: FreshIndex | None, rights: Mapping[str, Any]
) -> FastMCP:
    """A server with the domains' tools, under their own names.

    Args:
        index: That of the domain `knowledge`.
        rights: The folders that may be seen, as in a run's context.
    """
    server = FastMCP("toolrail", _INSTRUCTIONS, version=version("toolrail"))
    for domain in domains:
        own_index = index if domain.name == "knowledge" else None
        for tool in domain.tools:
            parameters = convert_to_openai_tool(tool)["function"]["parameters"]
            lent = _LentTool(
                name=tool.name,
                description=tool.description,
                parameters=parameters | {"additionalProperties": False},
                annotations=_READ_ONLY,
                answer=partial(_answer, tool, list(parameters["properties"]), own_index, rights),
            )
            server.add_tool(lent)
    return server


def _answer(
    tool: BaseTool,
    names: list[str],
    index: FreshIndex | None,
    rights: Mapping[str, Any],
    arguments: dict[str, Any],
) -> ToolResult:
    notice = index.refresh() if index else ""
    try:
        with limited_by(rights):
            text, is_error = _call(tool, names, arguments), False
    except ToolException as error:
        text, is_error = str(error), True
    if notice:
        text = f"{notice}\n\n{text}"
    return ToolResult(whole_characters(text), is_error=is_error)


def _call(tool: BaseTool, names: list[str], arguments: dict[str, Any]) -> str:
    """The tool's text. LangChain would ignore a misspelt argument, and so search every file."""
    faults = [f"{name}: There is no such argument." for name in arguments if name not in names]
    if not faults:
        try:
            return str(tool.invoke(arguments))
        except ValidationError as error:
            faults = [f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()]
    raise ToolException(f"{' '.join(faults)} Call {tool.name} with: {', '.join(names)}.")
