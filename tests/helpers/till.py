"""A till whose refunds leave a mark on disk, for processes that are killed or that race."""

import multiprocessing
import os
import signal
import sqlite3
import time
from contextlib import closing
from itertools import count

from agents import alone, play
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from toolrail import graphs
from toolrail.models import ScriptedModel

APPROVE = {"type": "approve"}
REJECT = {"type": "reject"}
EDIT = {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 90}}}


def forking():
    """Forks of one loaded process, which has no threads that could hold a lock."""
    context = multiprocessing.get_context("forkserver")
    modules = ["prebuilt", "handbuilt", "threads.postgres"]
    context.set_forkserver_preload(["pytest", *(f"toolrail.graphs.{name}" for name in modules)])
    return context


class Till:
    """It can be sent to another process. `moment` is called wherever a kill would matter."""

    def __init__(self, folder, location, builder, mode, thread, amounts=(900,)):
        self.location, self.builder, self.mode, self.amounts = location, builder, mode, amounts
        self.config = {"configurable": {"thread_id": thread}}
        self.marks = folder / f"{thread}.txt"
        self.marks.touch()

    @property
    def ran(self):
        return sorted(self.marks.read_text().splitlines())

    def open(self):
        if self.location.endswith(".stock"):  # LangGraph's own checkpointer
            saver = SqliteSaver(sqlite3.connect(self.location, check_same_thread=False))
            saver.close = saver.conn.close
            return closing(saver)
        return graphs.open_threads(self.location)

    def agent(self, store, moment=lambda: None):
        def mark(text):
            moment()
            with self.marks.open("a") as file:
                file.write(f"{text}\n")
            moment()
            return text

        @tool
        def refund(amount: int) -> str:
            """Refund an amount."""
            return mark(f"refund {amount}")

        @tool
        def notify() -> str:
            """Tell the customer."""
            return mark("notify")

        def reply(messages):
            if messages[-1].text != "refund":
                return "Done."
            made = [("notify", {}), *(("refund", {"amount": amount}) for amount in self.amounts)]
            calls = [{"name": name, "args": args, "id": os.urandom(4).hex()} for name, args in made]
            return AIMessage("", tool_calls=calls)

        refund.metadata = {"needs_approval": True}
        build = getattr(graphs, self.builder)
        return build(ScriptedModel(reply), alone(refund, notify), checkpointer=store)

    def play(self, agent, inputs):
        return play(agent, inputs, self.mode, self.config)

    def die(self, inputs, at):
        """Kill this process at the given one of the run's moments, round each write and tool."""
        moments = count()

        def moment():
            if next(moments) == at:
                os.kill(os.getpid(), signal.SIGKILL)

        def between_moments(write):
            def written(config, *args):
                moment()
                result = write(config, *args)
                moment()
                return result

            return written

        with self.open() as store:
            store.put, store.put_writes = map(between_moments, (store.put, store.put_writes))
            self.play(self.agent(store, moment), inputs)

    def race(self, resume, start, delay, outcomes):
        with self.open() as store:
            agent = self.agent(store, lambda: time.sleep(0.02))
            start.wait()
            time.sleep(delay)
            try:
                state = self.play(agent, Command(resume=resume))
                outcomes.put([step["status"] for step in state["steps"]])
            except Exception as error:
                outcomes.put(type(error).__name__)
