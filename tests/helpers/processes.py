"""Real toolrail processes, with tools that leave a mark on disk when they run."""

import json
import socket
import subprocess
import sys
import time

from chat_server import Reply, call

TOOLRAIL = [sys.executable, "-c", "import sys, toolrail.cli.main as m; sys.exit(m.main())"]
PATIENCE = 120

TOOLS = '''
import pathlib, threading
from langchain_core.tools import tool
from toolrail.tools import Domain

def mark(text):
    with pathlib.Path(__file__).with_name("ran.txt").open("a") as file:
        file.write(text + "\\n")

@tool
def book(city: str) -> str:
    """Book a hotel."""
    mark(f"book {city}")
    print("a tool that prints")
    return f"booked in {city}"

@tool
def hang() -> str:
    """Wait for ever."""
    mark("hang")
    threading.Event().wait()

@tool
def pay(amount: int) -> str:
    """Pay a bill."""
    mark(f"pay {amount}")
    if amount == 900:  # the bank never answers
        threading.Event().wait()
    return f"paid {amount}"

pay.metadata = {"needs_approval": True, "timeout": 600}
hang.metadata = {"timeout": 600}
trip = Domain("trip", "Book hotels and pay bills.", [book, hang, pay])
'''


def obey(request):
    """A model that makes the calls that the question lists as JSON, then repeats all results."""
    last = request["messages"][-1]
    if last["role"] == "tool" and last["tool_call_id"].isalnum():  # the search up front
        last = request["messages"][-3]
    if last["role"] == "user" and last["content"].startswith("{"):
        return Reply(
            calls=[call(name, **args) for name, args in json.loads(last["content"]).items()]
        )
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    return " | ".join(["Done", *results])


class Workshop:
    """A folder with `tools.py`, and the commands that use it."""

    def __init__(self, folder):
        self.folder = folder
        self.flags = ["--tools", str(folder / "tools.py"), "--only", "trip"]
        (folder / "tools.py").write_text(TOOLS)
        (folder / "ran.txt").touch()

    @property
    def ran(self):
        return sorted((self.folder / "ran.txt").read_text().splitlines())

    def start(self, *args):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [*TOOLRAIL, *args, *self.flags], cwd=self.folder, text=True, **pipes
        )

    def hang_in_a_turn(self, store, thread, *args):
        """A process whose turn has one call finished and saved, and one that never ends."""
        question = json.dumps({"book": {"city": "Oslo"}, "hang": {}})
        process = self.start("ask", question, "--thread", thread, *args)

        def is_saved():
            assert process.poll() is None, process.stderr.read()
            saved = store.get_tuple({"configurable": {"thread_id": thread}})
            return saved and "booked in" in str(saved.pending_writes) and "hang" in self.ran

        try:
            wait_for(is_saved)
        except BaseException:
            process.kill()
            raise
        return process


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
