"""A real MCP server over stdio, for the tests."""

import os

from mcp import MCPError
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("counter", instructions="Counts things.\n\nAt length.")
total = 0


@server.tool()
async def add(n: int) -> int:
    """Add to the running total."""
    global total
    total += n
    return total


@server.tool(name="about.me")
def about(config: str = "") -> str:
    """The process id, a variable and the argument."""
    return f"{os.getpid()} {os.environ.get('GREETING')} {os.environ.get('OTHER_KEY')} {config}"


@server.tool()
def fail(protocol: bool = False) -> str:
    """Report an error."""
    if protocol:
        raise MCPError(-32602, "Log in first")
    raise ToolError("Out of paper")


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def crash() -> str:
    """End the process."""
    os._exit(1)


if __name__ == "__main__":
    print("A banner, which is not JSON", flush=True)
    server.run()
