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
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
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
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Overdue(TimeoutError):
    """We stopped waiting. A TimeoutError raised by the work itself is not one of these."""


def spawn(work: Callable[..., T], *args: Any) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*args))
        except (SystemExit, StopIteration) as error:  # either would break the waiting event loop
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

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


def within(seconds: float, future: Future[T]) -> T:
    if not wait([future], min(seconds, threading.TIMEOUT_MAX)).done:
        future.cancel()
        raise Overdue(f"no answer within {seconds:g} s")
    return future.result()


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
        raise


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
    spawn(loop.run_forever)
    return loop
