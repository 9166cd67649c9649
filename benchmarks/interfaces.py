"""The time of one question through Python, the page, /v1, MCP and the terminal.

    python benchmarks/interfaces.py [--files 5000] [--rows 100000]

The folder is generated, and the model is scripted: it makes one call and repeats the result. So the
times are toolrail's own. MCP has only the call. The terminal starts a process for each question.
"""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import chdir, closing
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, PIPE

import httpx
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from indexing import prose, write_csv

from toolrail.graphs import prebuilt_agent
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import knowledge_domain

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from chat_server import ChatServer, Reply, call
from processes import PATIENCE, TOOLRAIL
from web import Visitor

# By question: the call that answers it, and what its result must hold.
CALLS = {
    "Search": ("search_documents", {"query": "zephyr"}, "zephyr"),
    "Read": ("read_document", {"file": "contract 7.md"}, "zephyr"),
    "List": ("list_documents", {}, "sales.csv"),
    "Count": ("query_tables", {"sql": "SELECT DISTINCT region FROM sales"}, "North"),
}
FLAGS = ["--model=scripted", "--docs=docs", "--only=knowledge"]
ROUNDS = 7


def scripted(request):
    messages = request["messages"]
    asked = [message["content"] for message in messages if message["role"] == "user"][-1]
    name, args, expected = next(CALLS[question] for question in CALLS if question in asked)
    if messages[-1]["role"] == "tool" and expected in messages[-1]["content"]:
        return "It is there."
    return Reply(calls=[call(name, **args)])


def write_folder(folder, files, rows):
    rng = random.Random(1)
    for n in range(files):
        path = folder / f"team {n % 50}" / f"contract {n}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prose(rng, 5) + (" The zephyr is ours." if n == 7 else ""))
    write_csv(folder / "sales.csv", rng, rows)
    time.sleep(2)  # a file newer than that is read again at each sync


def report(way, ask, rounds=ROUNDS):
    """`ask` returns whether the answer is right. The first time only warms it up."""
    ask("Search")
    cells = []
    for question in CALLS:
        seconds = []
        for _ in range(rounds):
            started = time.perf_counter()
            assert ask(question), (way, question)
            seconds.append(time.perf_counter() - started)
        cells.append(f"{question} {1000 * median(seconds):.0f} ms")
    print(f"{way:9}", ", ".join(cells), flush=True)


def in_python():
    kb = KnowledgeBase("direct.db")
    kb.sync("docs")
    domain = knowledge_domain(kb, prefetch=True, tables=True)
    agent = prebuilt_agent(chat_model("scripted"), [domain])

    def ask(question):
        return "is there" in agent.invoke({"messages": [question]})["messages"][-1].text

    report("Python", ask)


def on_the_server():
    command = [*TOOLRAIL, "serve", "--port=0", *FLAGS]
    with subprocess.Popen(command, stdout=PIPE, stderr=DEVNULL, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with closing(Visitor(url)) as visitor:
                report(
                    "Page", lambda text: "is there" in visitor.ask(text, uuid.uuid4().hex)["html"]
                )
            with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as client:

                def complete(question):
                    body = {
                        "model": "toolrail",
                        "messages": [{"role": "user", "content": question}],
                    }
                    return "is there" in client.post("v1/chat/completions", json=body).text

                report("/v1", complete)
        finally:
            server.terminate()


def over_mcp():
    arguments = [*TOOLRAIL[1:], "mcp", "--docs=docs"]
    client = Client(StdioTransport(sys.executable, arguments, dict(os.environ), None, False))
    with asyncio.Runner() as runner:

        def ask(question):
            name, args, expected = CALLS[question]
            return expected in str(runner.run(client.call_tool(name, args)))

        runner.run(client.__aenter__())
        report("MCP", ask)
        runner.run(client.__aexit__(None, None, None))


def in_the_terminal():
    def ask(question):
        command = [*TOOLRAIL, "ask", question, *FLAGS]
        return "is there" in subprocess.run(command, capture_output=True, text=True).stdout

    report("Terminal", ask, rounds=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, chdir(home), ChatServer(scripted) as model:
        for name in [name for name in os.environ if name.startswith("TOOLRAIL_")]:
            del os.environ[name]
        os.environ.update(TOOLRAIL_HOME=home, LANGSMITH_TRACING="false")
        os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="unused")
        write_folder(Path("docs"), args.files, args.rows)
        subprocess.run([*TOOLRAIL, "index", "--docs=docs"], check=True, capture_output=True)
        in_python()
        on_the_server()
        over_mcp()
        in_the_terminal()


if __name__ == "__main__":
    main()
