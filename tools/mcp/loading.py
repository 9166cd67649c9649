"""MCP servers as domains, with tools that can be called from any thread or event loop."""

import asyncio
import atexit
import contextlib
import functools
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.tools import BaseTool, ToolException

from toolrail.tools.domain import Domain
from toolrail.tools.mcp.config import read_servers, resolve

if TYPE_CHECKING:
    from toolrail.tools.mcp.server import Server

START_TIMEOUT = 20.0

T = TypeVar("T")


def load_mcp(
    path: str | os.PathLike[str], *, offline: bool = False
) -> tuple[list[Domain], list[str]]:
    """Start the servers of an `mcpServers` JSON file. They run until the program exits.

    Returns a domain for each server that started, and a line about each that did not.
    `offline` leaves out the servers that are reached by URL.
    """
    entries = read_servers(Path(path).expanduser())
    try:
        from toolrail.tools.mcp.server import Server
    except ImportError:
        raise ValueError(
            "MCP needs the mcp extra. Install it: pip install 'langchain[mcp]', "
            "or in a checkout, uv sync --extra mcp."
        ) from None

    problems, starting = [], []
    for name, entry in entries.items():
        try:
            server = Server(name.strip() or "mcp", _usable(entry, offline), START_TIMEOUT)
        except ValueError as error:
            problems.append(f"MCP server {name!r} did not start: {error}.")
            continue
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
    uses = Counter(_valid_name(name) for server in running for name in server.tools)
    return [_domain(server, uses) for server in running], problems


def _usable(entry: Any, offline: bool) -> dict[str, Any]:
    resolved = resolve(entry)
    if offline and not resolved.get("command"):
        raise ValueError("it is reached by URL, and network tools are switched off")
    return resolved


def _domain(server: "Server", uses: Counter[str]) -> Domain:
    tools = []
    for tool in server.tools.values():
        is_shared = uses[_valid_name(tool.name)] > 1
        name = _valid_name(f"{server.name}_{tool.name}" if is_shared else tool.name)
        tools.append(_portable(server, tool, name))
    description = (
        server.entry.get("description")
        or " ".join(server.instructions.strip().partition("\n\n")[0].split())[:300]
        or f"Tools: {', '.join(tool.name for tool in tools)}."
    )
    return Domain(server.name, description, tools, server.entry.get("examples", ()))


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


def _portable(server: "Server", tool: BaseTool, name: str) -> BaseTool:
    metadata = dict(tool.metadata or {})
    if metadata.get("mcp", {}).get("tool", {}).get("annotations", {}).get("destructive_hint"):
        metadata["needs_approval"] = True
    return _McpTool(
        name=name,
        description=tool.description,
        args_schema=tool.args_schema or {},
        send=lambda arguments: _submit(server.call(tool.name, arguments)),
        metadata=metadata,
    )


# A session belongs to the event loop that opened it, so all of them share one in the background.
_servers: list["Server"] = []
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
