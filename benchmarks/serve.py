"""Many conversations at once on `toolrail serve`, with a scripted model: python benchmarks/serve.py

In each round, every one of 100 new people, in three groups with a folder each, asks a question that
takes a tool call, asks a follow-up, reopens the conversation and lists the documents. The model
holds its first replies until all have asked.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
from chat_server import ChatServer, Reply, call
from processes import PATIENCE, TOOLRAIL
from web import Visitor

GROUPS = ["sales", "hr", "support"]
SIGN_IN = '[sign_in]\nuser_header = "X-User"\ngroups_header = "X-Groups"\n'


def scripted(together: threading.Barrier, request: dict[str, Any]) -> Reply | str:
    """It repeats every question and result that it is shown, so a stray one shows in the answer."""
    said = [m["content"] for m in request["messages"] if m["role"] in ("user", "tool")]
    if len(said) > 1:
        return "; ".join(said)
    together.wait(PATIENCE)
    return Reply(calls=[call("calculator", expression=said[0])])


def converse(url: str, anonymous: bool, number: int) -> bool:
    """Whether both answers, the stored turns and both lists are exactly right."""
    group = GROUPS[number % len(GROUPS)]
    first = f"{number}+1; {number}+1 = {number + 1}"
    expected = [f"<p>{first}</p>\n", f"<p>{first}; Thanks from {number}</p>\n"]
    with closing(Visitor(url, headers={"X-User": f"p{number}", "X-Groups": group})) as visitor:
        live = [visitor.ask(f"{number}+1"), visitor.ask(f"Thanks from {number}")]
        answers = [turn["html"] for turn in live + visitor.read()]
        listed = visitor.get("conversations").json()
        files = visitor.get("files").text
    if [name for name in GROUPS if f"{name}.md" in files] != (GROUPS if anonymous else [group]):
        return False
    plain = [re.sub("</?button.*?>", "", answer) for answer in answers]
    return plain == expected * 2 and listed == [{"id": "a", "title": f"{number}+1"}]


def cpu_per_turn(server: psutil.Process, url: str, anonymous: bool, people: range) -> float:
    """Play one round, and return the server's milliseconds."""
    started, before = time.perf_counter(), sum(server.cpu_times()[:2])
    with ThreadPoolExecutor(len(people)) as pool:
        right = sum(pool.map(partial(converse, url, anonymous), people))
    cpu = (sum(server.cpu_times()[:2]) - before) / len(people) / 2 * 1000
    print(
        f"{right} of {len(people)} right in {time.perf_counter() - started:.1f} s;"
        f" {cpu:.1f} ms of CPU a turn; {server.memory_info().rss / 1e6:.0f} MB",
        flush=True,
    )
    return cpu


def write_company(home: Path, anonymous: bool) -> None:
    for group in GROUPS:
        (home / "docs" / group).mkdir(parents=True)
        (home / "docs" / group / f"{group}.md").write_text(f"Notes of {group}.")
    if not anonymous:
        rights = "".join(f'[groups.{group}]\nfolders = ["{group}"]\n' for group in GROUPS)
        (home / "toolrail.toml").write_text(SIGN_IN + rights)


@contextmanager
def serving(python: str, model: str, anonymous: bool) -> Iterator[tuple[psutil.Process, str]]:
    with tempfile.TemporaryDirectory() as home:
        own = {name: value for name, value in os.environ.items() if "TOOLRAIL_" not in name}
        own |= {"TOOLRAIL_HOME": home, "OPENAI_BASE_URL": model, "OPENAI_API_KEY": "unused"}
        write_company(Path(home), anonymous)
        flags = ["--port=0", "--model=scripted", "--docs=docs", "--only=calculator,knowledge"]
        with psutil.Popen(
            [python, *TOOLRAIL[1:], "serve", *flags],
            cwd=home,
            env=own | {"LANGSMITH_TRACING": "false"},
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                yield server, server.stdout.readline().split()[-1]
            finally:
                server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--anonymous", action="store_true", help="no sign-in and no groups")
    parser.add_argument("--python", help="one with another release, which takes turns with this")
    args = parser.parse_args()
    pythons = [sys.executable, args.python] if args.python else [sys.executable]
    script = partial(scripted, threading.Barrier(args.conversations))
    with ChatServer(script) as model, ExitStack() as stack:
        servers = [
            stack.enter_context(serving(each, model.url, args.anonymous)) for each in pythons
        ]
        rounds = []
        for number in range(args.rounds):
            people = range(number * args.conversations, (number + 1) * args.conversations)
            rounds.append([cpu_per_turn(*server, args.anonymous, people) for server in servers])
    for python, times in zip(pythons, zip(*rounds, strict=True), strict=True):
        print(f"{python}: a median of {median(times):.1f} ms")


if __name__ == "__main__":
    main()
