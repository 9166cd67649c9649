"""The turns in progress. Each is a task, which any number of responses can follow."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from datetime import datetime
from typing import Any

from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableConfig
from langgraph.errors import is_invalid_resume
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.background import BackgroundTask

from toolrail.graphs.approval import NotPending
from toolrail.graphs.reviewing.plan import Finished, Started
from toolrail.graphs.runlog.masking import masked
from toolrail.graphs.turn.correction import asks_for_correction
from toolrail.graphs.turn.usage import counting_tokens
from toolrail.models import activity
from toolrail.models.errors import ModelError, validation_message
from toolrail.retrievers.folders import with_attached
from toolrail.server.assistant import Agent, Assistant, IndexState
from toolrail.server.bodies import Refusal
from toolrail.server.people import ANY_CLIENT, Person, joined_groups
from toolrail.server.rights import Rights
from toolrail.server.turns import question_id

MAX_RUNS = 128
MAX_RUNS_EACH = 16
_SECONDS_BETWEEN_UPDATES = 0.05
_ERROR_WIDTH = 1000
_INDEX_WARNINGS = {
    "behind": "The documents are still being read, so this answer may miss recent changes.",
    "failed": "The documents' index could not be updated, so this answer may miss recent changes.",
}

logger = logging.getLogger(__name__)
turn_log = logging.getLogger("toolrail.turns")


class LiveTurn:
    """One turn of the graph, or the rest of one after an approval.

    Attributes:
        state: The graph's latest state.
        drafts: What the model has written. Text that is followed by a call is no answer, so the
            next text starts a new draft.
        withdrawn: The places in `drafts` of those that were sent back for a wrong figure.
        tokens: What all of its model calls have used.
        reviews: By the table of each review that has begun, how many of its rows are done.
        error: Why the run failed or was stopped, if it was.
        index: How the documents' index stood when the run began.
        activity: What the run is doing. `since` is when it began that, or last wrote a word.
    """

    def __init__(
        self,
        runs: "Runs",
        inputs: Any,
        asker: Person,
        thread: str | None,
        approver: Person | None,
        asked_at: float | None,
        passing: str | None,
    ) -> None:
        self.state: dict[str, Any] = {}
        self.drafts = [""]
        self.withdrawn: set[int] = set()
        self.tokens = Counter[str]()
        self.reviews: dict[str, int] = {}
        self.error: Refusal | None = None
        self.index: IndexState = "current"
        self.activity, self.since = "loading", time.monotonic()
        self.asker, self.approver, self.thread = asker, approver, thread
        self._started, self._asked_at = time.monotonic(), asked_at
        self._passing, self._loop = passing, asyncio.get_running_loop()
        self._watchers: set[asyncio.Event] = set()
        self._stopped = Refusal(409, "stopped", "The answer was stopped.")
        self.task = asyncio.create_task(self._play(runs.assistant, runs.rights, inputs))
        self.task.add_done_callback(self._end)

    @property
    def warnings(self) -> list[str]:
        """What the server has to add to the turn's own."""
        return [_INDEX_WARNINGS[self.index]] if self.index in _INDEX_WARNINGS else []

    @property
    def is_watched(self) -> bool:
        return bool(self._watchers)

    async def changes(self) -> AsyncGenerator[None]:
        """Yields at once, and whenever there is more to show, until the run is over."""
        self._watchers.add(changed := asyncio.Event())
        try:
            while not self.task.done():
                changed.clear()
                yield
                await asyncio.wait([self.task], timeout=_SECONDS_BETWEEN_UPDATES)
                await changed.wait()
        finally:
            self._watchers.remove(changed)

    def stop(self, reason: Refusal | None = None) -> None:
        if not self.task.cancelling():  # a second cancel would cut its cleaning up short
            self._stopped = reason or self._stopped
            self.task.cancel()

    def response(self, events: AsyncIterator[str]) -> EventSourceResponse:
        """A stream that the run does not outlive."""

        async def stop() -> None:  # Starlette runs this after a disconnect too
            self.task.cancel()

        return EventSourceResponse(events, sep="\n", background=BackgroundTask(stop))

    async def _play(self, assistant: Assistant, rights: Rights, inputs: Any) -> None:
        try:
            agent, attached = await self._agent_and_files(assistant)
            graph, context = agent.graph, rights.context(self.asker, agent) or None
            self._begin("indexing")
            self.index = await assistant.refresh(self._asked_at)
            self._begin("routing")
            config: RunnableConfig = {
                "configurable": {"caller": (self.approver or self.asker).name},
                # Stored with the turn, so that it can go on while the asker is away.
                "metadata": {"groups": joined_groups(self.asker.named_groups)},
            }
            if self.thread:
                config["configurable"]["thread_id"] = self.thread
            else:  # nothing is kept, so nothing can wait for an approval
                graph = graph.copy({"checkpointer": None})
            with (
                counting_tokens() as self.tokens,
                with_attached(attached),
                activity.watching(self._take_activity),
            ):
                events: Any = graph.astream(
                    inputs, config, context=context, stream_mode=["messages", "values", "custom"]
                )
                async for mode, event in events:
                    if mode == "values":
                        self._take_state(event)
                    elif mode == "custom":
                        self._take_progress(event)
                    else:
                        self._take_token(*event)
                    self._wake()
        except Exception as error:
            self.error = as_refusal(error)

    async def _agent_and_files(self, assistant: Assistant) -> tuple[Agent, str | None]:
        """The agent, and the conversation whose attached files it may see, if there are any."""
        if self._passing:
            return await assistant.with_attachments(), self._passing
        agent = await assistant.agent()
        if self.thread is None or not await assistant.has_files(self.thread):
            return agent, None
        self._begin("indexing")
        return await assistant.agent(self.thread), self.thread

    def _take_activity(self, what: str, share: float | None) -> None:
        if what == activity.TRYING_AGAIN:  # the model's call may be on another thread
            self._loop.call_soon_threadsafe(self._begin, "retrying")

    def _take_progress(self, event: object) -> None:
        if isinstance(event, Started):
            self.reviews[event.table] = 0
        elif isinstance(event, Finished):
            self.reviews[event.table] += 1

    def _take_token(self, message: Any, origin: dict[str, Any]) -> None:
        if isinstance(message, AIMessageChunk) and origin["langgraph_node"] == "model":
            self.drafts[-1] = (self.drafts[-1] + message.text).lstrip()
            if message.text:
                self._begin("writing")

    def _take_state(self, state: dict[str, Any]) -> None:
        self.state = self.state | state
        last = self.state["messages"][-1]
        if self.drafts[-1] and (last.type == "tool" or getattr(last, "tool_calls", None)):
            if asks_for_correction(last):
                self.withdrawn.add(len(self.drafts) - 1)
            self.drafts.append("")
        if last.type == "ai":
            self._begin("tools" if last.tool_calls else "checking")
        elif self.state.get("turn", {}).get("question") == last.id or last.type == "tool":
            self._begin("model")

    def _begin(self, doing: str) -> None:
        self.activity, self.since = doing, time.monotonic()
        self._wake()

    def _end(self, task: "asyncio.Task[None]") -> None:
        if task.cancelled():
            self.error = self._stopped
        turn_log.info("%s", self._log_line())
        self._wake()

    def _log_line(self) -> str:
        turn = self.state.get("turn", {})
        is_own = turn and turn.get("question") == question_id(self.state)  # not the turn before
        ending = self.error.code if self.error else self.state.get("stop_reason") or "paused"
        fields = {
            "time": datetime.now().astimezone().isoformat(timespec="seconds"),
            "person": json.dumps(self.asker.name, ensure_ascii=False),
            "decided_by": self.approver and json.dumps(self.approver.name, ensure_ascii=False),
            "run": (is_own and turn.get("run_id")) or "-",
            "seconds": f"{time.monotonic() - self._started:.2f}",
            "ending": ending,
        }
        return " ".join(f"{name}={value}" for name, value in fields.items() if value)

    def _wake(self) -> None:
        for changed in self._watchers:
            changed.set()


class Runs:
    def __init__(self, assistant: Assistant, rights: Rights) -> None:
        self.assistant, self.rights = assistant, rights
        self._running: set[LiveTurn] = set()

    def start(
        self,
        inputs: Any,
        asker: Person,
        thread: str | None = None,
        approver: Person | None = None,
        asked_at: float | None = None,
        passing: str | None = None,
    ) -> LiveTurn:
        """It runs with the asker's rights, whoever has approved.

        With `asked_at`, a look at the documents since that moment is not made again.
        `passing` names the `PassingFiles` of a run that has no thread.
        """
        if len(self._running) >= MAX_RUNS:
            message = f"{MAX_RUNS} questions are being answered already. Try again in a moment."
            raise Refusal(429, "busy", message)
        # Without sign-in, all callers of the endpoint are one person, and may be a whole team.
        most = MAX_RUNS - MAX_RUNS_EACH if asker == ANY_CLIENT else MAX_RUNS_EACH
        if sum(run.asker.name == asker.name for run in self._running) >= max(most, MAX_RUNS_EACH):
            message = "Too many of your questions are being answered at once. Wait for one."
            raise Refusal(429, "busy", message)
        run = LiveTurn(self, inputs, asker, thread, approver, asked_at, passing)
        self._running.add(run)
        run.task.add_done_callback(lambda _: self._running.remove(run))
        return run


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, NotPending):
        return Refusal(409, "decided", str(error))
    if isinstance(error, ValidationError) and is_invalid_resume(error):
        return Refusal(400, "invalid_edit", validation_message(error))
    explained = isinstance(error, ValueError | OSError | ModelError) and str(error)
    text = masked(explained or f"{type(error).__name__}: {error}", _ERROR_WIDTH)
    logger.warning("A request failed. %s", text)
    if isinstance(error, ModelError):
        return Refusal(502, "model_error", text)
    if isinstance(error, OSError):  # its text names the server's paths and hosts
        message = "The server cannot use its storage or a service just now. Its log says why."
        return Refusal(503, "unavailable", message)
    return Refusal(400 if isinstance(error, ValueError) else 500, "run_failed", text)
