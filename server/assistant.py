"""What the server serves: a graph that may still be loading, its threads and its documents."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal, Protocol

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


class Assistant:
    """Requests that need the agent wait for it.

    Args:
        loading: Gives the agent, whose graph has `threads` as its checkpointer.
    """

    def __init__(self, loading: "Future[Agent]", threads: ThreadStore) -> None:
        self.loading, self.threads = loading, threads
        self._syncing: asyncio.Task[None] | None = None
        self._next: asyncio.Task[None] | None = None
        self.folder_problem: str | None = None

    async def agent(self) -> Agent:
        return await asyncio.wrap_future(self.loading)

    async def refresh(self) -> IndexState:
        """Take in the folder's changes. If that takes long, it goes on meanwhile."""
        if not (await self.agent()).documents:
            return "current"
        if self._syncing and not self._syncing.done():
            # The sync under way may have listed the folder before a change.
            self._next = self._next or asyncio.create_task(self._sync_after(self._syncing))
        waited = self._next or self._start_sync()
        done, _ = await asyncio.wait([waited], timeout=_SECONDS_FOR_SYNC)
        return "failed" if self.folder_problem else "current" if done else "behind"

    def _start_sync(self) -> "asyncio.Task[None]":
        self._syncing = asyncio.create_task(in_thread(self._read_folder))
        return self._syncing

    async def _sync_after(self, earlier: "asyncio.Task[None]") -> None:
        await earlier
        self._next = None
        await self._start_sync()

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
