"""Waiting for a model or a tool, and walking away when its time is up."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from pydantic import ValidationError

from toolrail.graphs.approval import pauses
from toolrail.graphs.outcomes import failure
from toolrail.graphs.private_api import containing_exit
from toolrail.graphs.runlog.masking import masked
from toolrail.graphs.workers import begin_work, in_thread, new_loop, spawn, watched
from toolrail.models.activity import Stopwatch, timing
from toolrail.models.errors import validation_message

T = TypeVar("T")
_ERROR_CHARACTERS = 2_000


class Overdue(TimeoutError):
    """We stopped waiting. A TimeoutError raised by the work itself is not one of these."""


class Abandoned:
    """The calls that we stopped waiting for, and that still hold a thread or a task."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._calls: list[list[Future[Any]]] = []
        self._lock = threading.Lock()

    def is_full(self) -> bool:
        with self._lock:
            self._calls = [call for call in self._calls if _is_running(call)]
            return len(self._calls) >= self.limit

    @contextmanager
    def watching(self) -> Iterator[None]:
        """If the block is overdue or cancelled, the work begun within it counts until it ends."""
        begun: list[Future[Any]] = []
        previous = watched.set(begun)
        try:
            yield
        except (Overdue, asyncio.CancelledError):
            with self._lock:
                self._calls.append(begun)
            raise
        finally:
            watched.reset(previous)


def _is_running(call: list[Future[Any]]) -> bool:
    return not all(work.done() for work in call)


def within(seconds: float, future: Future[T], stopwatch: Stopwatch | None = None) -> T:
    """The future's result, or Overdue once the stopwatch has counted `seconds`."""
    stopwatch = stopwatch or Stopwatch()
    while not future.done():
        left = stopwatch.left(seconds)
        if left <= 0:
            break
        wait([future], min(left, threading.TIMEOUT_MAX))
    if not future.done():
        future.cancel()
        raise Overdue(f"no answer within {seconds:g} s")
    return future.result()


_overdue = Abandoned(256)


def run_within(seconds: float, work: Callable[..., T], *args: Any) -> T:
    """Run a model or a retriever in a thread, and raise Overdue if it takes too long.

    They share one bound on the threads that they leave behind.
    """
    if _overdue.is_full():
        raise Overdue(f"no answer to {_overdue.limit} earlier calls, which are still running")
    with _overdue.watching(), timing() as stopwatch:
        return within(seconds, spawn(work, *args), stopwatch)


async def awithin(seconds: float, work: Awaitable[T]) -> T:
    # Not asyncio.timeout, which waits for the cancelled work, and so for ever if that ignores it.
    """The work's result, or Overdue after `seconds`.

    Not asyncio.timeout, which waits for the cancelled work, and so for ever if that ignores it.
    """
    with timing() as stopwatch:
        task = asyncio.ensure_future(work)
    try:
        while not task.done():
            left = stopwatch.left(seconds)
            if left <= 0:
                raise Overdue(f"no answer within {seconds:g} s")
            await asyncio.wait([task], timeout=left)
    finally:
        task.cancel()
    return task.result()


def within_loop(seconds: float, work: Coroutine[Any, Any, T]) -> T:
    """Run async work for sync code. Calls share a loop, because async clients are tied to one."""
    loop = _shared_loop()
    try:
        return within(seconds, asyncio.run_coroutine_threadsafe(work, loop))
    except Overdue:
        probe = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop)
        if not wait([probe], 0.5).done:  # the work blocks the loop, so later calls need another
            _shared_loop.cache_clear()
            asyncio.run_coroutine_threadsafe(_stop_when_idle(), loop)
        raise


async def _stop_when_idle() -> None:
    """Stop the running loop once its other tasks have ended, unless a task is doing so already."""
    ours = asyncio.current_task()
    if all(task.get_name() != __name__ for task in asyncio.all_tasks()) and ours:
        ours.set_name(__name__)  # several calls may have found the loop blocked
        while others := asyncio.all_tasks() - {ours}:
            await asyncio.wait(others)
        asyncio.get_running_loop().stop()


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = new_loop()
    Context().run(spawn, loop.run_forever)  # it is no part of the call that first needs it
    return loop


@dataclass
class TimedTool:
    """Stands in for a tool in a `ToolNode`, which has already injected the state and store.

    A timeout or a bad argument is a result, so that no retry sends the call again.
    """

    tool: BaseTool
    seconds: float
    abandoned: Abandoned

    def __getattr__(self, name: str) -> Any:
        return getattr(self.tool, name)  # for other middleware

    def invoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        if self.abandoned.is_full():
            return self._refuse(call)
        try:
            with self.abandoned.watching():
                if self._is_async():
                    return within_loop(self.seconds, self._await(call, config))
                return within(self.seconds, spawn(self.tool.invoke, call, config))
        except (Overdue, ValidationError) as error:
            return self._observe(call, error)

    async def ainvoke(self, call: ToolCall, config: RunnableConfig) -> Any:
        if self.abandoned.is_full():
            return self._refuse(call)
        try:
            with self.abandoned.watching():
                if self._is_async():
                    return await awithin(self.seconds, self._await(call, config))
                running = asyncio.wrap_future(spawn(self.tool.invoke, call, config))
                return await awithin(self.seconds, running)
        except (Overdue, ValidationError) as error:
            return self._observe(call, error)

    def _is_async(self) -> bool:
        if isinstance(self.tool, StructuredTool | Tool):
            return self.tool.coroutine is not None
        return type(self.tool)._arun is not BaseTool._arun

    async def _await(self, call: ToolCall, config: RunnableConfig) -> Any:
        work = begin_work()
        try:
            return await containing_exit(self.tool).ainvoke(call, config)
        except NotImplementedError:
            if isinstance(self.tool, StructuredTool | Tool):
                raise
            # Older tutorials fill a class's `_arun` with just this error.
            return await in_thread(self.tool.invoke, call, config)
        finally:
            work.set_result(None)

    def _refuse(self, call: ToolCall) -> ToolMessage:
        stuck = f"{self.abandoned.limit} earlier calls to it timed out and are still running"
        return failure(call, "error", f"{call['name']} did not run: {stuck}. Try again later.")

    def _observe(self, call: ToolCall, error: Overdue | ValidationError) -> ToolMessage:
        """What the model is told of a timeout, or of arguments that the tool's schema refused."""
        if isinstance(error, Overdue):
            unknown = "The outcome is unknown: it may or may not have taken effect."
            return failure(call, "timeout", f"{call['name']} timed out: {error}. {unknown}")
        if pauses(error) or error.title != getattr(self.tool.args_schema, "__name__", None):
            return observe_error(call, error)
        return failure(call, "invalid", f"{call['name']} did not run. {validation_message(error)}")


def observe_error(call: ToolCall, error: Exception) -> ToolMessage:
    """What the model is told of a tool's exception."""
    if pauses(error):
        raise error
    kind = "Error" if isinstance(error, ToolException) else type(error).__name__
    # An HTTP client's error often quotes the URL or the headers, key included.
    return failure(call, "error", masked(f"{kind}: {error}", _ERROR_CHARACTERS))
