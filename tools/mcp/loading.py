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
    uses = Counter(_valid_name(name) for server in running for name in _switched_on(server))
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
    names = {
        own: _valid_name(f"{server.name}_{own}" if uses[_valid_name(own)] > 1 else own)
        for own in _switched_on(server)
    }
    settings, tools = server.entry.settings, []
    known = {*server.tools, *map(_valid_name, server.tools)}
    for key in TOOL_LISTS:
        if unknown := {*settings.get(key, [])} - known:
            problems.append(
                f"MCP server {server.name!r} has no tool {min(unknown)!r}, which {key} names. "
                f"Its tools are: {', '.join(server.tools)}."
            )
    approval = settings.get("needs_approval", [])
    if isinstance(approval, list) and (unknown := {*approval} - {*known, *names.values()}):
        problems.append(
            f"MCP server {server.name!r} has no tool {min(unknown)!r}, which needs_approval names. "
            f"Until that is repaired, all of its tools need approval: {', '.join(names)}."
        )
        approval = True
    for own, name in names.items():
        spellings = {own, _valid_name(own), name}
        asks = approval if isinstance(approval, bool) else bool(spellings & {*approval}) or None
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
    waiting = [tool.name for tool in tools if (tool.metadata or {}).get("needs_approval")]
    if waiting and "needs_approval" not in settings:
        logger.warning(
            "These tools of the MCP server %r wait for approval, since it does not mark them as"
            ' harmless: %s. To run them unasked, add "needs_approval": false to its entry.',
            server.name,
            ", ".join(waiting),
        )
    description = (
        settings.get("description")
        or " ".join(server.instructions.strip().partition("\n\n")[0].split())[:300]
        or f"Tools: {', '.join(tool.name for tool in tools)}."
    )
    return Domain(server.name, description, tools, settings.get("examples", ())) if tools else None


def _valid_name(name: str) -> str:
    """MCP allows dots, slashes and long names; model providers do not."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64]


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
    """`needs_approval` is the entry's word on this tool. With None, the server's hints decide."""
    hints = tool.annotations.model_dump(exclude_none=True) if tool.annotations else {}
    read_only = hints.get("read_only_hint", False)
    destructive = hints.get("destructive_hint", not read_only)  # as the protocol reads silence
    flags = {
        "needs_approval": destructive if needs_approval is None else needs_approval,
        "idempotent": read_only or hints.get("idempotent_hint"),
        "sends_outside": hints.get("open_world_hint", True),
    }
    about = {"annotations": hints} if tool.annotations else {}
    about |= {"_meta": tool.meta} if tool.meta else {}
    return _McpTool(
        name=name,
        description=tool.description or "",
        args_schema=tool.input_schema | {"properties": tool.input_schema.get("properties") or {}},
        send=lambda arguments: _submit(server.call(tool.name, arguments)),
        metadata={"mcp": {"tool": about, "server": server.info}}
        | ({"read_only": read_only} if "read_only_hint" in hints else {})
        | {flag: True for flag, is_set in flags.items() if is_set}
        | ({"timeout": server.entry.timeout} if server.entry.timeout else {}),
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
