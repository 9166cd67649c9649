"""MCP servers as domains, with tools that can be called from any thread or event loop."""

import asyncio
import atexit
import contextlib
import functools
import logging
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.documents.extras import install_hint
from toolrail.models.environment import on_this_machine
from toolrail.tools.domain import Domain
from toolrail.tools.mcp.config import read_servers
from toolrail.tools.mcp.entry import TOOL_LISTS, ServerConfig, is_url, read_entry

if TYPE_CHECKING:
    from mcp.types import Tool

    from toolrail.tools.mcp.server import McpServer

START_TIMEOUT = 20.0
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")

T = TypeVar("T")

logger = logging.getLogger(__name__)


def load_mcp(
    path: str | os.PathLike[str], *more: str | os.PathLike[str], offline: bool = False
) -> tuple[list[Domain], list[str]]:
    """Start the servers of `mcpServers` JSON files. They run until the program exits.

    Returns a domain for each server that started, and a line about each server, tool or setting
    that was left out. `offline` leaves out the servers on other machines, except those whose
    entry says `"intranet": true`.
    """
    entries = _entries([Path(file).expanduser() for file in (path, *more)])
    try:
        from toolrail.tools.mcp.server import McpServer
    except ImportError:
        raise ValueError(f"MCP is not installed. To add it, {install_hint('mcp')}.") from None

    problems, starting = [], []
    for name, (entry, file) in entries.items():
        try:
            server = McpServer(name.strip() or "mcp", _usable(entry, file, offline), START_TIMEOUT)
        except ValueError as error:
            problems.append(f"MCP server {name!r} did not start: {error}.")
            continue
        problems += [f"MCP server {name!r}: {problem}" for problem in server.entry.problems]
        _servers.append(server)
        starting.append((server, _submit(server.start())))

    running = []
    for server, started in starting:
        try:
            started.result()
            if not server.tools:
                _submit(server.stop()).result()
                raise ToolException(f"MCP server {server.name!r} has no tools.")
            running.append(server)
        except ToolException as error:
            problems.append(str(error))
    uses: Counter[str] = Counter()  # how many tools have each name
    for server in running:
        uses.update(_valid_name(name) for name in _switched_on(server))
    domains = [_domain(server, uses, problems) for server in running]
    return [domain for domain in domains if domain], problems


def _entries(files: list[Path]) -> dict[str, tuple[Any, Path]]:
    """Each server's entry and its file. Two editors' files often list the same server."""
    entries: dict[str, tuple[Any, Path]] = {}
    for file in files:
        for name, entry in read_servers(file).items():
            first, first_file = entries.setdefault(name, (entry, file))
            if entry != first:
                raise ValueError(
                    f"{first_file} and {file} have different MCP servers named {name!r}. "
                    "Rename one, or disable it."
                )
    return entries


def _usable(entry: Any, file: Path, offline: bool) -> ServerConfig:
    """Read an entry, and refuse it if it needs a network that is switched off."""
    found = read_entry(entry, file)
    settings = found.settings
    if offline and not settings.get("command") and settings.get("intranet") is not True:
        urls = filter(is_url, [settings["url"], settings.get("openapi", "")])
        if not all(map(on_this_machine, urls)):
            raise ValueError(
                "it is on another machine, and network tools are switched off. If it is within "
                'your own network, add "intranet": true to its entry'
            )
    return found


def _switched_on(server: "McpServer") -> list[str]:
    return [own for own in server.tools if server.entry.offers(own, _valid_name(own))]


def _domain(server: "McpServer", uses: Counter[str], problems: list[str]) -> Domain | None:
    """The server's usable tools. What is wrong with the others is added to `problems`."""
    names = {}  # the server's own name for each tool -> ours
    for own in _switched_on(server):
        is_shared = uses[_valid_name(own)] > 1
        names[own] = _valid_name(f"{server.name}_{own}" if is_shared else own)
    problems += _unknown_in_lists(server)
    approval = _approval_setting(server, names, problems)
    tools = []
    for own, name in names.items():
        asks = _asks(approval, {own, _valid_name(own), name})
        tool = _portable(server, server.tools[own], name, asks)
        try:
            convert_to_openai_tool(tool)
            tools.append(tool)
        except Exception as error:
            cause = " ".join(str(error).split())[:200].strip("\"'.")
            problems.append(
                f"MCP server {server.name!r}: the tool {own!r} is left out, since its schema "
                f"cannot be read ({cause})."
            )
    if not tools:
        return None
    _warn_of_approvals(server, tools)
    settings = server.entry.settings
    first_paragraph = server.instructions.strip().partition("\n\n")[0]
    description = (
        settings.get("description")
        or " ".join(first_paragraph.split())[:300]
        or f"Tools: {', '.join(tool.name for tool in tools)}."
    )
    return Domain(server.name, description, tools, settings.get("examples", ()))


def _spellings(server: "McpServer") -> set[str]:
    """The names by which an entry may list the server's tools."""
    return {*server.tools, *map(_valid_name, server.tools)}


def _unknown_in_lists(server: "McpServer") -> list[str]:
    """A line on each list of tools to switch on or off that names one that the server lacks."""
    problems = []
    for key in TOOL_LISTS:
        unknown = set(server.entry.settings.get(key, [])) - _spellings(server)
        if unknown:
            problems.append(
                f"MCP server {server.name!r} has no tool {min(unknown)!r}, which {key} names. "
                f"Its tools are: {', '.join(server.tools)}."
            )
    return problems


def _approval_setting(
    server: "McpServer", names: dict[str, str], problems: list[str]
) -> bool | list[str]:
    """The entry's `needs_approval`. A misspelt name makes it True, so that nothing runs unasked."""
    approval: bool | list[str] = server.entry.settings.get("needs_approval", [])
    if isinstance(approval, bool):
        return approval
    unknown = set(approval) - _spellings(server) - set(names.values())
    if not unknown:
        return approval
    problems.append(
        f"MCP server {server.name!r} has no tool {min(unknown)!r}, which needs_approval names. "
        f"Until that is repaired, all of its tools need approval: {', '.join(names)}."
    )
    return True


def _asks(approval: bool | list[str], spellings: set[str]) -> bool | None:
    """Whether the entry wants approval for the tool of these names. None if it does not say."""
    if isinstance(approval, bool):
        return approval
    return True if spellings.intersection(approval) else None


def _warn_of_approvals(server: "McpServer", tools: list[BaseTool]) -> None:
    """Say which tools wait for approval, if the entry did not ask for that."""
    waiting = [tool.name for tool in tools if (tool.metadata or {}).get("needs_approval")]
    if waiting and "needs_approval" not in server.entry.settings:
        logger.warning(
            "These tools of the MCP server %r wait for approval, since it does not mark them as"
            ' harmless: %s. To run them unasked, add "needs_approval": false to its entry.',
            server.name,
            ", ".join(waiting),
        )


def _valid_name(name: str) -> str:
    """The name as model providers take it. MCP also allows dots, slashes and long names."""
    return _NOT_IN_A_NAME.sub("_", name)[:64]


class _McpTool(BaseTool):
    """Not a StructuredTool, which would swallow an argument that is named `config`."""

    send: Callable[[dict[str, Any]], Future[str]]

    def _run(self, /, **arguments: Any) -> str:
        return self.send(arguments).result()

    async def _arun(self, /, **arguments: Any) -> str:
        return await asyncio.wrap_future(self.send(arguments))


def _portable(
    server: "McpServer", tool: "Tool", name: str, needs_approval: bool | None
) -> BaseTool:
    """A server's tool as a LangChain tool, with the server's hints turned into our metadata.

    `needs_approval` is the entry's word on this tool. With None, the hints decide.
    """
    about: dict[str, Any] = {}
    if tool.annotations:
        about["annotations"] = tool.annotations.model_dump(exclude_none=True)
    if tool.meta:
        about["_meta"] = tool.meta
    hints = about.get("annotations", {})
    read_only = hints.get("read_only_hint", False)
    if needs_approval is None:
        needs_approval = hints.get("destructive_hint", not read_only)  # the protocol's default

    metadata: dict[str, Any] = {"mcp": {"tool": about, "server": server.info}}
    if "read_only_hint" in hints:
        metadata["read_only"] = read_only
    if needs_approval:
        metadata["needs_approval"] = True
    if read_only or hints.get("idempotent_hint"):
        metadata["idempotent"] = True
    if hints.get("open_world_hint", True):
        metadata["sends_outside"] = True
    if server.entry.timeout:
        metadata["timeout"] = server.entry.timeout
    return _McpTool(
        name=name,
        description=tool.description or "",
        args_schema=tool.input_schema | {"properties": tool.input_schema.get("properties") or {}},
        send=lambda arguments: _submit(server.call(tool.name, arguments)),
        metadata=metadata,
    )


# A session belongs to the event loop that opened it, so all of them share one in the background.
_servers: list["McpServer"] = []
_loop_lock = threading.Lock()


def _submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _loop_lock:
        return asyncio.run_coroutine_threadsafe(work, _loop())


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="toolrail-mcp", daemon=True).start()
    atexit.register(_close_servers)
    return loop


def _close_servers() -> None:
    for closed in [_submit(server.close()) for server in _servers]:
        with contextlib.suppress(Exception):
            closed.result(timeout=10)
