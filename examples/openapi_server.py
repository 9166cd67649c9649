"""An MCP server with one tool for each operation of an OpenAPI spec. See docs/tools.md.

python openapi_server.py SPEC.json BASE_URL, with the API's key, if it has one, in API_TOKEN.
"""

import json
import os
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

spec, base_url = json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2]
token = os.environ.get("API_TOKEN")
headers = {"Authorization": f"Bearer {token}"} if token else {}
client = httpx2.AsyncClient(base_url=base_url, headers=headers, timeout=30)
FastMCP.from_openapi(spec, client).run(show_banner=False)
