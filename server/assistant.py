"""What the server serves: a graph that may still be loading, its threads and its documents."""

import asyncio
import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal, NamedTuple, Protocol

from toolrail.graphs.state import Graph
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain

_SECONDS_FOR_SYNC = 3
_OUT_OF_REACH = "Answers leave out these, which are empty or cannot be read: {}."

IndexState = Literal["current", "behind", "failed"]

logger = logging.getLogger(__name__)


class Agent(Protocol):
    @property
    def graph(self) -> Graph: ...
    @property
    def domains(self) -> Sequence[Domain]: ...
    @property
    def documents(self) -> KnowledgeBase | None: ...


class _Sync(NamedTuple):
    started: float
    task: "asyncio.Task[None]"


class Assistant:
    """Requests that need the agent wait for it.

    Args:
        loading: Gives the agent, whose graph has `threads` as its checkpointer.
    """

    def __init__(self, loading: "Future[Agent]", threads: ThreadStore) -> None:
        self.loading, self.threads = loading, threads
        self._sync: _Sync | None = None
        self.folder_problem: str | None = None

    async def agent(self) -> Agent:
        return await asyncio.wrap_future(self.loading)

    async def refresh(self, since: float | None = None) -> IndexState:
        """Take in the folder's changes. If that takes long, it goes on meanwhile.

        Only a sync's first seconds are waited for, so a long one does not hold up every question.

        Args:
            since: When the request came, by `time.perf_counter`. Any sync begun since will do.
        """
        since = since or time.perf_counter()
        if not (await self.agent()).documents:
            return "current"
        called = time.perf_counter()
        while True:
            sync = self._sync_for(since)
            patience = min(called, sync.started) + _SECONDS_FOR_SYNC - time.perf_counter()
            if patience > 0 and not sync.task.done():
                await asyncio.wait([sync.task], timeout=patience)
            # An earlier sync may have listed the folder before a change, so another must follow.
            if sync.started >= since or not sync.task.done():
                break
        if self.folder_problem:
            return "failed"
        return "current" if sync.task.done() else "behind"

    def _sync_for(self, since: float) -> _Sync:
        """The sync under way, or one that is recent enough, or else a new one."""
        if not self._sync or (self._sync.task.done() and self._sync.started < since):
            started = time.perf_counter()
            self._sync = _Sync(started, asyncio.create_task(in_thread(self._read_folder)))
        return self._sync

    def _read_folder(self) -> None:
        try:
            documents = self.loading.result().documents
            missing = documents.refresh().out_of_reach if documents else []
            problem = _OUT_OF_REACH.format(", ".join(missing[:5])) if missing else None
        except Exception as error:  # the index still answers, from what it has
            problem = str(error) or type(error).__name__
        if problem and problem != self.folder_problem:
            logger.warning("%s", problem)
        self.folder_problem = problem
