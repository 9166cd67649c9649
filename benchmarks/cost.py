"""What a turn costs, against a scripted model on loopback.

    uv run python benchmarks/cost.py [turn] [thread] [crowd] [start]

The model runs in a process of its own, so the CPU times are the agent's alone.
"""

import argparse
import asyncio
import gc
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import handbuilt_agent, open_threads, prebuilt_agent
from toolrail.models import chat_model
from toolrail.tools import Domain, builtin_domains

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
from chat_server import ChatServer, Reply, call

BUILDERS = {"prebuilt": prebuilt_agent, "handbuilt": handbuilt_agent}


@tool
def find_order(number: int) -> str:
    """Look up an order by its number."""
    return f"Order {number} left in parcel {number}."


@tool
def track_parcel(number: int) -> str:
    """Say where a parcel is."""
    return f"Parcel {number} is at the depot."


@tool
def audit(number: int) -> str:
    """Audit a ledger. By turns it is slow, fails, overruns its timeout, or says too much."""
    if number % 4 == 1:
        raise OSError(f"Ledger {number} is offline.")
    time.sleep([0.2, 0, 3, 0][number % 4])
    return f"Ledger {number} is in order. " * (5000 if number % 4 == 3 else 1)


audit.metadata = {"timeout": 2}
DOMAINS = [
    Domain("orders", "Orders and parcels.", [find_order, track_parcel], ["Where is my order?"]),
    Domain("ledgers", "Audits of ledgers.", [audit], ["Audit the ledger"]),
    *builtin_domains(),
]


def script(request):
    """Two calls, one after the other, and an answer that repeats the last result."""
    messages = request["messages"]
    start = max(i for i, message in enumerate(messages) if message["role"] == "user")
    question, step = messages[start]["content"], (len(messages) - start) // 2
    number = int(re.search(r"\d+", question)[0])
    if step == 0 or (step == 1 and "order" in question):
        name = "audit" if "ledger" in question else ["find_order", "track_parcel"][step]
        return Reply(calls=[call(name, number=number)])
    if step == 1 and (cut := re.search(r'call_id="(.+)", offset=(\d+)', messages[-1]["content"])):
        arguments = json.dumps({"call_id": cut[1], "offset": int(cut[2])})
        return Reply(calls=[call("read_result", arguments)])
    return messages[-1]["content"][:60]


def serve(urls):
    with ChatServer(script) as server:
        urls.put(server.url)
        while not server.closing.wait(1):
            server.requests[:] = [None] * len(server.requests)  # their number makes the call ids


def asks(number, about="Where is my order"):
    return {"messages": [("user", f"{about} {number}?")]}


def cpu_ms(work, *args):
    started = time.process_time()
    work(*args)
    return (time.process_time() - started) * 1000


def turn(model, url):
    """CPU for a turn of two tool calls, on one client. The agents take turns, to share noise."""
    agents = {"bare create_agent": create_agent(model, DOMAINS[0].tools)}
    agents |= {name: build(model, DOMAINS) for name, build in BUILDERS.items()}
    with asyncio.Runner() as runner:
        modes = {
            "invoke": lambda agent, n: agent.invoke(asks(n)),
            "ainvoke": lambda agent, n: runner.get_loop().run_until_complete(
                agent.ainvoke(asks(n))
            ),
        }
        for mode, run in modes.items():
            times = {name: [] for name in agents}
            for name, agent in agents.items():
                assert run(agent, 7)["messages"][-1].text == "Parcel 7 is at the depot.", name
            for number in range(200):
                for name, agent in agents.items():
                    times[name].append(cpu_ms(run, agent, number))
            bare = statistics.median(times["bare create_agent"])
            for name, spent in times.items():
                median = statistics.median(spent)
                print(f"{mode:8} {name:18} {median:5.1f} ms  {median / bare:.2f}x")


def thread(model, url):
    """Turns 196 to 200 of one thread, alternating with turns 6 to 10 of another: the medians."""
    long, short = ({"configurable": {"thread_id": name}} for name in ("long", "short"))
    for name, build in BUILDERS.items():
        with tempfile.TemporaryDirectory() as folder, open_threads(f"{folder}/t.db") as store:
            for label, saver in {"SQLite": store, "memory": InMemorySaver()}.items():
                agent = build(model, DOMAINS, checkpointer=saver)
                times, early_times, sizes = [], [], []
                for number in range(1, 201):
                    times.append(cpu_ms(agent.invoke, asks(number), long))
                    if number > 190:
                        early_times.append(cpu_ms(agent.invoke, asks(number), short))
                    if saver is store and number % 50 == 0:
                        pages = store.conn.execute(
                            "SELECT * FROM pragma_page_count, pragma_page_size"
                        )
                        count, size = pages.fetchone()
                        sizes.append(f"{count * size / 1e6:.1f}")
                early, late = statistics.median(early_times[5:]), statistics.median(times[195:])
                growth = f"  MB every 50 turns: {' '.join(sizes)}" if sizes else ""
                print(
                    f"{name:10} {label} {early:.0f} ms, {late:.0f} ms: {late / early:.2f}x{growth}"
                )


def crowd(model, url):
    """2,000 turns, 200 conversations at once, two turns each; half use a tool that misbehaves."""

    async def converse(agent, number, batch):
        is_audit = number // 4 % 2
        inputs = asks(number, "Audit the ledger" if is_audit else "Where is my order")
        state = await agent.ainvoke(inputs, {"configurable": {"thread_id": f"{batch}-{number}"}})
        said = " ".join(message.text for message in state["messages"])
        others = set(
            re.findall(r"(?:[Oo]rder|[Pp]arcel|[Ll]edger) (\d+)(?:[?.]| is| left)", said)
        ) - {str(number)}
        expected = [["ok"], ["error"], ["timeout"], ["ok", "ok"]][number % 4 if is_audit else 3]
        return (
            not others
            and state["domains"][0] == ("ledgers" if is_audit else "orders")
            and [step["status"] for step in state["steps"]] == expected
            and state["stop_reason"] == "answered"
        )

    async def rounds(name, agent):
        right = 0
        for done in range(200, 2001, 200):
            turns = (converse(agent, number, (done - 1) // 400) for number in range(200))
            right += sum(await asyncio.gather(*turns))
            if done in (400, 1200, 2000):
                await asyncio.sleep(3)  # for the calls that timed out to end
                gc.collect()
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6
                print(
                    f"{name:10} {right} of {done} right, {threading.active_count()} threads,",
                    f"{resident:.0f} MB",
                )

    with asyncio.Runner() as runner:
        for name, build in BUILDERS.items():
            with tempfile.TemporaryDirectory() as folder, open_threads(f"{folder}/t.db") as store:
                runner.run(rounds(name, build(model, DOMAINS, checkpointer=store)))


def start(model, url):
    """Wall time of commands that need no model, the best of five."""
    handbook = str(Path(__file__).parents[1] / "examples" / "handbook")
    with tempfile.TemporaryDirectory() as home:
        for args in (["--help"], ["stats"], ["search", "leave", "--docs", handbook]):
            command = [Path(sys.executable).with_name("toolrail"), *args]
            times = []
            for _ in range(5):
                started = time.perf_counter()
                subprocess.run(
                    command,
                    env=os.environ | {"TOOLRAIL_HOME": home},
                    capture_output=True,
                    check=True,
                )
                times.append(time.perf_counter() - started)
            print(f"toolrail {args[0]:7} {min(times):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (turn, thread, crowd, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    chosen = [parts[name] for name in parser.parse_args().parts or parts]
    os.environ["LANGSMITH_TRACING"] = "false"
    urls = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(urls,), daemon=True).start()
    url = urls.get()
    for part in chosen:
        print(f"\n{part.__doc__}")
        part(chat_model("scripted", base_url=url, api_key="k"), url)
