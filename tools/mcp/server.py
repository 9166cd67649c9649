"""A connection to one MCP server. Everything here runs on one event loop."""

import asyncio
import contextlib
import logging
import re
import tempfile
from pathlib import Path
from typing import Any

from fastmcp import Client
from fastmcp.client.transports import ClientTransport, FastMCPTransport, StdioTransport
from fastmcp.mcp_config import RemoteMCPServer
from langchain_core.tools import ToolException
from mcp import MCPError, types
from pydantic import ValidationError

from toolrail.models.errors import validation_message
from toolrail.tools.mcp.connection import Connection
from toolrail.tools.mcp.entry import ServerConfig
from toolrail.tools.mcp.openapi import SpecError, openapi_server
from toolrail.tools.mcp.results import result_text

_NAMES_AN_ERROR = re.compile(r"[\w.]*Error\b")

# Many servers print a banner, which is harmless, but the client logs a traceback for each line.
logging.getLogger("mcp.client.stdio").addFilter(lambda record: "parse" not in str(record.msg))


class McpServer:
    """Holds its session open, so that the server keeps its state, and reopens a lost one."""

    def __init__(self, name: str, entry: ServerConfig, start_timeout: float) -> None:
        self.name = name
        self.entry = entry
        self.start_timeout = max(start_timeout, entry.timeout or 0)
        self.tools: dict[str, types.Tool] = {}
        self.info: dict[str, Any] = {}
        self.instructions = ""
        self._client: Client[Any] | None = None
        self._http = Connection(entry.settings["url"])
        self._lock = asyncio.Lock()
        # What a server logs stays off the terminal, but its last line explains a failure.
        self._stderr = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115

    async def start(self) -> None:
        """Connect, unless connected. Raises ToolException with the cause."""
        async with self._lock:
            if self._client is not None:
                return
            self._http.status = 0
            try:
                async with asyncio.timeout(self.start_timeout):
                    self._client = client = Client(await self._transport(), log_handler=_ignore)
                    await client.__aenter__()  # type: ignore[no-untyped-call]
                    listed = await client.list_tools()
            except BaseException as error:
                await self.stop()
                if not isinstance(error, Exception):
                    raise
                raise ToolException(
                    f"MCP server {self.name!r} did not start: {self._explain(error)}."
                ) from None
            self.tools = {tool.name: tool for tool in listed}
            self.info = (
                client.server_info.model_dump(exclude_none=True) if client.server_info else {}
            )
            self.instructions = client.instructions or ""

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """Run a tool, and return its result as text. Raises ToolException with the cause."""
        await self.start()
        client = self._client
        if client is None or tool not in self.tools:
            raise ToolException(f"MCP server {self.name!r} no longer has the tool {tool}.")
        try:
            result = await client.call_tool_mcp(tool, arguments)
        except Exception as error:
            if isinstance(error, RuntimeError) and "structured content" in str(error):
                raise ToolException(f"{tool} ran, but its result breaks its own schema.") from None
            if not self._http.refusal and await _answers(client):
                # Another error's text could quote a URL that holds a key.
                said = error.message if isinstance(error, MCPError) else type(error).__name__
                raise ToolException(f"{tool} failed: {self.entry.masked(said)}") from None
            async with self._lock:
                if self._client is client:
                    await self.stop()
            refusal = self._http.refusal
            if refusal:
                raise ToolException(f"MCP server {self.name!r} refused: {refusal}.") from None
            raise ToolException(
                f"MCP server {self.name!r} stopped answering, and the call may or may not "
                "have taken effect. The next call starts a new session."
            ) from None
        if result.is_error:
            raise ToolException(self.entry.masked(result_text(result)) or f"{tool} failed.")
        return result_text(result)

    async def stop(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            with contextlib.suppress(Exception):
                await client.close()  # type: ignore[no-untyped-call]
            with contextlib.suppress(Exception):  # close() skips this after a failed start
                await client.transport.close()

    async def close(self) -> None:
        await self.stop()
        self._stderr.close()

    async def _transport(self) -> ClientTransport:
        entry = self.entry.settings
        if entry.get("openapi"):
            server = await openapi_server(entry["openapi"], self._http, entry.get("headers", {}))
            return FastMCPTransport(server)
        if not entry.get("command"):
            transport = RemoteMCPServer.model_validate(entry).to_transport()
            assert not isinstance(transport, FastMCPTransport)
            transport.httpx_client_factory = self._http.client
            return transport
        command = entry["command"]
        if command.startswith("~"):
            command = str(Path(command).expanduser())
        return StdioTransport(
            command,
            entry.get("args", []),
            env=entry.get("env"),
            cwd=entry.get("cwd"),
            log_file=self._stderr,
        )

    def _explain(self, error: BaseException) -> str:
        """Why the server did not start, in a few words that hold no key."""
        if isinstance(error, TimeoutError):
            logs_in = self.entry.settings.get("auth") == "oauth"
            what = "its OAuth login did not finish" if logs_in else "it did not answer"
            return f"{what} within {self.start_timeout:g} s"
        if self._http.refusal:
            return self._http.refusal
        if isinstance(error, SpecError):
            return self.entry.masked(str(error))
        error = _root_cause(error)
        if isinstance(error, ValidationError):
            return f"its reply is not valid MCP ({validation_message(error)})"
        command = self.entry.settings.get("command")
        if not command:
            status = self._http.status  # the error's own message could quote a URL that holds a key
            cause = f"HTTP {status}" if status >= 300 else type(error).__name__
            return f"{cause}. Check its url and headers, and that it runs"
        if isinstance(error, FileNotFoundError):
            return self.entry.masked(f"{error.filename or command} was not found")
        self._stderr.seek(0)
        lines = self._stderr.read().strip().splitlines()
        errors = [line for line in lines if _NAMES_AN_ERROR.match(line)]
        cause = self.entry.masked((errors or lines or [str(error)])[-1])
        return " ".join(cause.split())[:300].rstrip(".")


def _root_cause(error: BaseException) -> BaseException:
    """The innermost error. Of a group, it follows the first."""
    while True:
        inner = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__
        if inner is None:
            return error
        error = inner


async def _answers(client: Client[Any]) -> bool:
    """Whether the session is still alive."""
    try:
        await asyncio.wait_for(client.list_tools(cache_mode="bypass"), 5)
    except Exception:
        return False
    return True


async def _ignore(message: object) -> None:
    """Drop a log message that the server sent."""
