"""A real MCP server on loopback, with whatever tools and results a test gives it."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server


@contextmanager
def serving(app):
    """The address of an ASGI app. Connections wait on the socket until it has started."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)


def mcp_app(tools, answer):
    """`tools` are as on the wire, and `answer(name, arguments)` gives a result as on the wire."""

    async def list_tools(context, params):
        return types.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(context, params):
        return types.CallToolResult.model_validate(answer(params.name, params.arguments))

    return Server("test", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app()
