"""Time a warm search through `toolrail mcp`, beside the same call made directly.

    uv run python benchmarks/lending.py [--files 200]

The folder is generated. Calls follow each other at once, and then after a pause, when the server
also looks through a large folder for changes.
"""

import argparse
import asyncio
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from toolrail.retrievers import KnowledgeBase
from toolrail.tools import knowledge_domain

_WORDS = [f"word{number}" for number in range(3000)]
_TOOLRAIL = ["-c", "import sys, toolrail.cli.main as m; sys.exit(m.main())"]


async def measure(home: Path, files: int) -> None:
    draw = random.Random(0)
    folder = home / "docs"
    folder.mkdir()
    for number in range(files):
        (folder / f"{number}.md").write_text(" ".join(draw.choices(_WORDS, k=400)))
    await asyncio.sleep(2)  # a file newer than that is read again at each sync
    kb = KnowledgeBase(home / "direct.db")
    kb.sync(folder)
    search = knowledge_domain(kb, tables=True).tools[0]

    arguments = [*_TOOLRAIL, "mcp", "--docs", str(folder)]
    environment = os.environ | {"TOOLRAIL_HOME": str(home)}
    async with Client(
        StdioTransport(sys.executable, arguments, environment, None, False)
    ) as client:
        while "being indexed" in str(await client.call_tool(search.name, {"query": "word1"})):
            await asyncio.sleep(0.5)
        for pause, calls in ((0.0, 100), (1.1, 9)):
            direct, lent = [], []
            for _ in range(calls):
                await asyncio.sleep(pause)
                query = {"query": " ".join(draw.choices(_WORDS, k=3))}
                started = time.perf_counter()
                search.invoke(query)
                between = time.perf_counter()
                await client.call_tool(search.name, query)
                direct.append(1000 * (between - started))
                lent.append(1000 * (time.perf_counter() - between))
            print(
                f"{files} files, pause {pause} s: median {median(direct):.1f} ms directly,"
                f" {median(lent):.1f} ms through MCP"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=200)
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(measure(Path(temporary), parser.parse_args().files))
