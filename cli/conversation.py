"""Running turns of a graph in the terminal, for `ask` and `chat`."""

import asyncio
import getpass
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from contextvars import copy_context
from typing import Any

from langchain_core.messages import AIMessageChunk, AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import is_invalid_resume
from langgraph.types import Command, StreamMode
from pydantic import ValidationError

from toolrail.cli.terminal import print_json, show_warning
from toolrail.cli.trace import Trace
from toolrail.graphs.state import Graph
from toolrail.graphs.turn.finish import summary
from toolrail.graphs.workers import new_loop
from toolrail.models.errors import validation_message
from toolrail.text import whole_characters

Decide = Callable[[dict[str, Any]], dict[str, Any]]


class Conversation:
    """Turns run async, because that is the only way for Ctrl-C to end a hung call at once."""

    def __init__(
        self, graph: Graph, thread: str, decide: Decide, as_json: bool, figures: bool = False
    ) -> None:
        self._graph, self._decide, self._as_json = graph, decide, as_json
        self._figures = figures
        self._config: RunnableConfig = {"configurable": {"thread_id": thread, "caller": _user()}}
        # One loop for all turns, since async clients are tied to theirs. It is never closed:
        # that would wait for a tool that ignores its cancellation.
        self._runner = asyncio.Runner(loop_factory=new_loop)

    def ask(self, question: str) -> dict[str, Any]:
        question = whole_characters(question)
        return self._play({"messages": [("user", question)]})

    def messages(self) -> list[AnyMessage]:
        return list(self._graph.get_state(self._config).values.get("messages", []))

    def resume(self) -> None:
        """Go on with a turn that was left waiting for approval.

        It runs first with no answer, so that a call that has started is not asked about again.
        """
        if self._graph.get_state(self._config).interrupts:
            self._play(None)

    def _play(self, inputs: Any) -> dict[str, Any]:
        trace = Trace(quiet=self._as_json, figures=self._figures)
        while True:
            try:
                # A tool's print() is no part of the result.
                with trace.working(), redirect_stdout(sys.stderr):
                    self._runner.run(self._stream(inputs, trace), context=copy_context())
            except BaseException as error:
                trace.end_line()
                if not (isinstance(error, ValidationError) and is_invalid_resume(error)):
                    raise
                show_warning(validation_message(error))  # an edit that does not fit: ask again
            state = self._graph.get_state(self._config)
            waiting = [i for task in state.tasks if not task.result for i in task.interrupts]
            if not waiting:
                break
            inputs = Command(resume={waiting[0].id: self._decide(waiting[0].value)})
        result = summary(state.values)
        trace.finish(result)
        if self._as_json:
            print_json(result)
        return result

    async def _stream(self, inputs: Any, trace: Trace) -> None:
        modes: list[StreamMode] = ["messages", "updates", "custom"]
        events: Any = self._graph.astream(inputs, self._config, stream_mode=modes)
        async for mode, event in events:
            if mode == "messages":
                message, origin = event
                if isinstance(message, AIMessageChunk) and origin["langgraph_node"] == "model":
                    trace.token(message.text)
            elif mode == "custom":
                trace.progress(event)
            elif not event.get("__metadata__", {}).get("cached"):
                for update in _updates_in(event):
                    trace.update(update)


def _updates_in(event: dict[str, Any]) -> list[dict[str, Any]]:
    """Each node of an event gives one update, a list of them, or none."""
    updates = []
    for given in event.values():
        updates += given if isinstance(given, list) else [given]
    return [update for update in updates if isinstance(update, dict)]


def _user() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None
