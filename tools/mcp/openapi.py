"""An HTTP API as an MCP server in this process, with a tool for each operation of its spec."""

import asyncio
import json
import logging
from pathlib import Path
from typing import Any

import httpx2
import yaml
from fastmcp import FastMCP
from fastmcp.utilities.openapi import HTTPRoute
from mcp.types import ToolAnnotations

from toolrail.documents.decoding import decode
from toolrail.tools.mcp.connection import Connection
from toolrail.tools.mcp.entry import is_url

MAX_BYTES = 20_000_000

# They print a traceback for each failed call, which the model and the run log get as an error.
for _name in ("fastmcp.server", "fastmcp.utilities.openapi"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class SpecError(ValueError):
    """Its message quotes no URL, which could hold a key."""


async def openapi_server(source: str, api: Connection, headers: dict[str, str]) -> FastMCP[Any]:
    """`source` is the spec's URL or file."""
    try:
        data = await _download(source, api, headers) if is_url(source) else _read(Path(source))
    except (OSError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = (
            f"{source}: {error.strerror}" if isinstance(error, OSError) else type(error).__name__
        )
        raise SpecError(f"its OpenAPI spec cannot be read ({cause})") from None
    if len(data) > MAX_BYTES:
        raise SpecError(f"its OpenAPI spec is over {MAX_BYTES // 10**6} MB")
    return await asyncio.to_thread(_server, data, api.client(headers, base_url=api.url))


def _read(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_BYTES + 1)


async def _download(url: str, api: Connection, headers: dict[str, str]) -> bytes:
    """The API's key goes with the request only if the API itself serves the spec."""
    places = {(found.scheme, found.netloc) for found in map(httpx2.URL, (url, api.url))}
    client = api.client(headers) if len(places) == 1 else Connection(url).client()
    data = bytearray()
    async with client, client.stream("GET", url) as response:
        if not response.is_success:
            raise SpecError(f"its OpenAPI spec cannot be read (HTTP {response.status_code})")
        async for part in response.aiter_bytes():
            data += part
            if len(data) > MAX_BYTES:
                break
    return bytes(data)


def _server(data: bytes, client: httpx2.AsyncClient) -> FastMCP[Any]:
    try:
        text = decode(data).strip()
        # YAML has dates, and numbers as keys, where JSON has text.
        spec = json.loads(
            text if text[:1] == "{" else json.dumps(yaml.safe_load(text), default=str)
        )
    except json.JSONDecodeError as error:
        raise SpecError(f"its OpenAPI spec is not valid JSON ({error})") from None
    except (ValueError, TypeError, RecursionError, yaml.YAMLError):
        spec = None
    if not isinstance(spec, dict) or not str(spec.get("openapi")).startswith("3"):
        raise SpecError(
            'its "openapi" is not an OpenAPI 3 spec in JSON or YAML. Name the spec itself, not the '
            "page that shows it, and convert one in Swagger 2.0 first"
        )
    try:
        # Real replies often stray from their spec, and the call has run by then.
        return FastMCP.from_openapi(
            spec, client, mcp_component_fn=_add_hints, validate_output=False
        )
    except ValueError as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise SpecError(f"its OpenAPI spec is not valid ({cause})") from None


def _add_hints(route: HTTPRoute, tool: Any) -> None:
    """A tool that is not read-only then needs approval."""
    tool.annotations = ToolAnnotations(read_only_hint=route.method in ("GET", "HEAD"))
