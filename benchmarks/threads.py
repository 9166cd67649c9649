"""The space and CPU time of stored conversations: python benchmarks/threads.py [--url URL]

Each has three turns, with two look-ups or with none. A URL must name an empty database.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from toolrail.graphs import handbuilt_agent, open_threads, prebuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools import Domain

CONVERSATIONS = {
    "look-ups": ["Look up the leave policy.", "Look up the hotel limit.", "Thanks, that is all."],
    "talk": ["Hello.", "What can you do?", "Thanks, that is all."],
}
TABLES = ("checkpoints", "checkpoint_writes", "checkpoint_blobs")
WORDS = (Path(__file__).parent.parent / "docs/architecture.md").read_text("utf-8").split()


def prose(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


@tool
def look_up(query: str) -> str:
    """Look up a passage."""
    return prose(query, 300)


look_up.metadata = {"read_only": True}


def reply(messages):
    if messages[-1].type == "human" and messages[-1].text.startswith("Look up"):
        call = {"name": "look_up", "args": {"query": messages[-1].text}, "id": f"c{len(messages)}"}
        return AIMessage("", tool_calls=[call])
    return prose(len(messages), 50)


def stored_bytes(store, location):
    if isinstance(location, Path):
        return store.execute("PRAGMA page_count")[0] * store.execute("PRAGMA page_size")[0]
    store.execute("VACUUM FULL")
    return sum(store.execute(f"SELECT pg_total_relation_size('{table}')")[0] for table in TABLES)


def measure(build, location, count, kind):
    domains = [Domain("handbook", "Look up passages.", [look_up])]
    with open_threads(location) as store:
        agent = build(ScriptedModel(reply), domains, checkpointer=store)
        before, started = stored_bytes(store, location), time.process_time()
        for number in range(count):
            thread = {"configurable": {"thread_id": f"{build.__name__}-{kind}-{number}"}}
            for question in CONVERSATIONS[kind]:
                agent.invoke({"messages": [("user", question)]}, thread)
        milliseconds = (time.process_time() - started) * 1000 / count / len(CONVERSATIONS[kind])
        kilobytes = (stored_bytes(store, location) - before) / 1000 / count
        checkpoints = len(list(store.list(thread)))
    print(
        f"{build.__name__}, {kind}: {checkpoints} checkpoints and {kilobytes:.1f} kB each,"
        f" {milliseconds:.1f} ms of CPU a turn"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url")
    parser.add_argument("--conversations", type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        location = args.url or Path(folder) / "threads.db"
        for build in (prebuilt_agent, handbuilt_agent):
            for kind in CONVERSATIONS:
                measure(build, location, args.conversations, kind)


if __name__ == "__main__":
    main()
