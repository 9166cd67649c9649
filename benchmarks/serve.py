"""Many conversations at once on `toolrail serve`, with a scripted model: python benchmarks/serve.py

In each round, every one of 100 new browsers asks a question that takes a tool call, asks a
follow-up, and reopens its conversation. The model holds its first replies until all have asked.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
from chat_server import ChatServer, Reply, call
from processes import PATIENCE, TOOLRAIL
from web import Visitor


def scripted(together: threading.Barrier, request: dict[str, Any]) -> Reply | str:
    """It repeats every question and result that it is shown, so a stray one shows in the answer."""
    said = [m["content"] for m in request["messages"] if m["role"] in ("user", "tool")]
    if len(said) > 1:
        return " / ".join(said)
    together.wait(PATIENCE)
    return Reply(calls=[call("calculator", expression=said[0])])


def converse(url: str, number: int) -> bool:
    """Whether both answers, the stored turns and the list of conversations are exactly right."""
    first = f"{number}+1 / {number}+1 = {number + 1}"
    expected = [f"<p>{first}</p>\n", f"<p>{first} / Thanks from {number}</p>\n"]
    with closing(Visitor(url)) as visitor:
        live = [visitor.ask(f"{number}+1"), visitor.ask(f"Thanks from {number}")]
        answers = [turn["html"] for turn in live + visitor.read()]
        listed = visitor.get("conversations").json()
    plain = [re.sub("</?button.*?>", "", answer) for answer in answers]
    return plain == expected * 2 and listed == [{"id": "a", "title": f"{number}+1"}]


def measure(server: psutil.Process, url: str, at_once: int, rounds: int) -> None:
    for first in range(0, at_once * rounds, at_once):
        started, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        with ThreadPoolExecutor(at_once) as pool:
            right = sum(pool.map(partial(converse, url), range(first, first + at_once)))
        print(
            f"{right} of {at_once} right in {time.perf_counter() - started:.1f} s;"
            f" {(sum(server.cpu_times()[:2]) - cpu) / at_once / 2 * 1000:.0f} ms of CPU a turn;"
            f" {server.memory_info().rss / 1e6:.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=8)
    args = parser.parse_args()
    script = partial(scripted, threading.Barrier(args.conversations))
    with tempfile.TemporaryDirectory() as home, ChatServer(script) as model:
        own = {name: value for name, value in os.environ.items() if "TOOLRAIL_" not in name}
        own |= {"TOOLRAIL_HOME": home, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}
        flags = ["--port", "0", "--model", "scripted", "--only", "calculator"]
        with psutil.Popen(
            [*TOOLRAIL, "serve", *flags],
            cwd=home,
            env=own | {"LANGSMITH_TRACING": "false"},
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                url = server.stdout.readline().split()[-1]
                measure(server, url, args.conversations, args.rounds)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
