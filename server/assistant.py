"""What the server serves: a graph that may still be loading, its threads and its documents."""

import asyncio
import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from toolrail.graphs.attachments import Attachments
from toolrail.graphs.state import Graph
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.server.own_files import OwnFiles
from toolrail.tools import Domain

_SECONDS_FOR_SYNC = 3
SECONDS_BETWEEN_TIDYING = 60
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
    @property
    def takes_attachments(self) -> bool: ...
    def with_attachments(self) -> "Agent": ...


class _Sync(NamedTuple):
    started: float
    task: "asyncio.Task[None]"


class Assistant:
    """Requests that need the agent wait for it.

    Args:
        loading: Gives the agent, whose graph has `threads` as its checkpointer.
        spare_index: Where attached files are indexed if there are no documents.
    """

    def __init__(self, loading: "Future[Agent]", threads: ThreadStore, spare_index: Path) -> None:
        self.loading, self.threads, self._spare_index = loading, threads, spare_index
        self.attachments = OwnFiles(threads)
        self._tidying: asyncio.Task[None] | None = None
        self._sync: _Sync | None = None
        self.folder_problem: str | None = None

    async def agent(self, thread: str | None = None) -> Agent:
        """The agent. For a thread with attached files, one whose index has read them."""
        if thread is None or not await self.has_files(thread):
            return await asyncio.wrap_future(self.loading)
        agent = await self.with_attachments()
        assert agent.documents
        await in_thread(Attachments(self.threads, agent.documents).mirror, thread)
        return agent

    async def has_files(self, thread: str) -> bool:
        files = await in_thread(self.threads.list_files, thread)
        return bool(files)

    async def with_attachments(self) -> Agent:
        """The agent for a conversation that has attached files."""
        return await in_thread((await self.agent()).with_attachments)

    def keep_tidy(self) -> None:
        """From now on, drop this index's copies of the files that another process deletes."""
        if not self._tidying:
            self._tidying = asyncio.create_task(self._tidy_now_and_then())

    async def _tidy_now_and_then(self) -> None:
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_TIDYING)
            if not ((await self.agent()).documents or self._spare_index.exists()):
                continue
            try:
                documents = (await self.with_attachments()).documents
                assert documents
                await in_thread(Attachments(self.threads, documents).tidy)
            except (OSError, ValueError) as error:
                logger.warning("Deleted attachments could not be cleared away. %s", error)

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
