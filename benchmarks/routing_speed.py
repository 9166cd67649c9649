"""The router's time to be ready, time for a query, and growth from 150 to 1,500 tools.

    python benchmarks/routing_speed.py DATA

DATA holds routing/, and catalogues/ for long queries. Times are CPU time. Larger toolsets are
copies of clinc150 in which the longer words are spelt anew, so that the vocabulary grows too and
the short words stay common to all.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

from toolrail.graphs.router import Router
from toolrail.graphs.router.datasets import read_domains, read_queries
from toolrail.tools import Domain

# In a new process, with LangChain loaded first.
READY = """
import json, pathlib, sys, time
from langchain_core.tools import StructuredTool
started = time.process_time()
from toolrail.graphs import Router
from toolrail.graphs.router.datasets import read_domains
Router(read_domains(pathlib.Path(sys.argv[1]))).route("what is my balance")
print(time.process_time() - started)
"""


def seconds(function, *args):
    started = time.process_time()
    function(*args)
    return time.process_time() - started


def milliseconds(router, requests):
    """The mean for a route, in the best of three passes. A router keeps no routes."""
    passes = ([seconds(router.route, *request) for request in requests] for _ in range(3))
    return min(map(statistics.fmean, passes)) * 1000


def respelt(text, copy):
    def shift(word):
        return "".join(chr((ord(letter) - 97 + copy) % 26 + 97) for letter in word[0])

    return re.sub("[a-z]{5,}", shift, text)


def grown(domains, copies, tools_per_domain):
    tools = [
        tool.model_copy(
            update={
                "name": respelt(tool.name, copy),
                "description": respelt(tool.description, copy),
                "metadata": {"examples": [respelt(e, copy) for e in tool.metadata["examples"]]},
            }
        )
        for domain in domains
        for copy in range(copies)
        for tool in domain.tools
    ]
    starts = range(0, len(tools), tools_per_domain)
    return [Domain(f"group {at}", "", tools[at : at + tools_per_domain]) for at in starts]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "routing"

    for path in sorted(folder.glob("*/domains.json")):
        command = [sys.executable, "-c", READY, path]
        ready = statistics.median(json.loads(subprocess.check_output(command)) for _ in range(3))
        router = Router(read_domains(path))
        rows = read_queries(path.with_name("dev.jsonl"))
        each = milliseconds(router, [(row.query, row.history) for row in rows])
        huge = seconds(router.route, " ".join(row.query for row in rows * 10)[:100_000])
        print(
            f"{path.parent.name:16} ready {ready:.2f} s, a query {each:.2f} ms, "
            f"100,000 characters {huge * 1000:.0f} ms"
        )

    clinc = read_domains(folder / "clinc150/domains.json")
    queries = [row.query for row in read_queries(folder / "clinc150/dev.jsonl")][:300]
    tasks = (folder.parent / "catalogues/livemcp/dev.jsonl").read_text(encoding="utf-8")
    tasks = [json.loads(line)["query"] for line in tasks.splitlines()]
    print("tools  domains  build s  peak MB  query ms  long query ms")
    for copies, size in [(1, 15), (10, 1500), (10, 150), (10, 15), (1, 1), (10, 1)]:
        domains = grown(clinc, copies, size)
        build = seconds(Router, domains)
        tracemalloc.start()
        router = Router(domains)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        short, long = (
            milliseconds(router, [(text,) for text in texts]) for texts in (queries, tasks)
        )
        print(f"{150 * copies:5}{len(domains):9}{build:9.2f}{peak:9.0f}{short:10.2f}{long:15.2f}")


if __name__ == "__main__":
    main()
