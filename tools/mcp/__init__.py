"""MCP servers as domains."""

from toolrail.tools.mcp.loading import load_mcp

__all__ = ["load_mcp"]
