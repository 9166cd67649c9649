"""Waiting for work that may never end.

Python cannot stop a thread, and it waits at exit for those of every executor. So work that may
hang runs on a daemon thread, which we can walk away from.
"""

import asyncio
import atexit
import ctypes
import os
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_SECONDS_TO_UNWIND = 0.2
_SECONDS_IDLE = 1

# Starting a thread costs more than most of the work, so an idle one waits a moment for more.
_Inbox = SimpleQueue[Callable[[], None]]
_idle: list[_Inbox] = []
_busy: set[threading.Thread] = set()
_watched: ContextVar[list[Future[Any]] | None] = ContextVar("watched", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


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
            self._calls = [call for call in self._calls if not all(work.done() for work in call)]
            return len(self._calls) >= self.limit

    @contextmanager
    def watching(self) -> Iterator[None]:
        """If the block is overdue or cancelled, the work begun within it counts until it ends."""
        begun: list[Future[Any]] = []
        previous = _watched.set(begun)
        try:
            yield
        except (Overdue, asyncio.CancelledError):
            with self._lock:
                self._calls.append(begun)
            raise
        finally:
            _watched.reset(previous)


def begin_work() -> Future[Any]:
    """A future that its maker settles, and that `Abandoned` watches."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    if (begun := _watched.get()) is not None:
        begun.append(future)
    return future


def spawn(work: Callable[..., T], *args: Any) -> Future[T]:
    future: Future[T] = begin_work()

    def run() -> None:
        try:
            result = work(*args)
        except (SystemExit, StopIteration) as error:  # either would break the waiting event loop
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)
        else:  # outside the try: the program's exit may reach this thread as it wakes the caller
            future.set_result(result)

    job = partial(copy_context().run, run)
    try:
        _idle.pop().put(job)
    except IndexError:
        inbox: _Inbox = SimpleQueue()
        inbox.put(job)
        threading.Thread(target=_serve, args=(inbox,), name="toolrail-work", daemon=True).start()
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        try:
            job = inbox.get(timeout=_SECONDS_IDLE)
        except Empty:
            with suppress(ValueError):  # it was taken just now, so a job is on its way
                _idle.remove(inbox)
                return
            continue
        _busy.add(threading.current_thread())
        job()
        del job
        _busy.remove(threading.current_thread())
        _idle.append(inbox)


@atexit.register
def _unwind_workers() -> None:
    """Before 3.14, Python aborts at exit if a daemon thread is inside Rust code, such as pydantic.

    So work that is still running gets a SystemExit. Work that is blocked sleeps through it.
    """
    workers = list(_busy)
    for worker in workers:
        ident = ctypes.c_ulong(worker.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
    deadline = time.monotonic() + _SECONDS_TO_UNWIND
    for worker in filter(threading.Thread.is_alive, workers):
        worker.join(deadline - time.monotonic())


async def in_thread(work: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(spawn(work, *args))


async def to_the_end(work: Callable[..., object], *args: Any) -> None:
    """Clean up in a thread, for a task that is failing already and may be cancelled again."""
    running = asyncio.wrap_future(spawn(work, *args))
    while not running.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([running])


def within(seconds: float, future: Future[T]) -> T:
    if not wait([future], min(seconds, threading.TIMEOUT_MAX)).done:
        future.cancel()
        raise Overdue(f"no answer within {seconds:g} s")
    return future.result()


_overdue = Abandoned(256)


def run_within(seconds: float, work: Callable[..., T], *args: Any) -> T:
    """For models and retrievers, which share one bound on the threads that they leave behind."""
    if _overdue.is_full():
        raise Overdue(f"no answer to {_overdue.limit} earlier calls, which are still running")
    with _overdue.watching():
        return within(seconds, spawn(work, *args))


async def awithin(seconds: float, work: Awaitable[T]) -> T:
    # Not asyncio.timeout, which waits for the cancelled work, and so for ever if that ignores it.
    task = asyncio.ensure_future(work)
    try:
        done, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        task.cancel()
    if not done:
        raise Overdue(f"no answer within {seconds:g} s")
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
    ours = asyncio.current_task()
    if all(task.get_name() != __name__ for task in asyncio.all_tasks()) and ours:
        ours.set_name(__name__)  # several calls may have found the loop blocked
        while others := asyncio.all_tasks() - {ours}:
            await asyncio.wait(others)
        asyncio.get_running_loop().stop()


class _DaemonExecutor(ThreadPoolExecutor):
    def submit(self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return spawn(lambda: work(*args, **kwargs))


def new_loop() -> asyncio.AbstractEventLoop:
    """An event loop whose worker threads do not delay exit."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_DaemonExecutor())
    return loop


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = new_loop()
    Context().run(spawn, loop.run_forever)  # it is no part of the call that first needs it
    return loop
