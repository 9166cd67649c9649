"""Threads for work that may never end.

Python cannot stop a thread, and it waits at exit for those of every executor. So work that may
hang runs on a daemon thread, which we can walk away from. Before 3.14, Python may abort at exit
if such a thread is then inside Rust code, such as a pydantic validator.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_SECONDS_IDLE = 1

# Starting a thread costs more than most of the work, so an idle one waits a moment for more.
_Inbox = SimpleQueue[Callable[[], None]]
_idle: list[_Inbox] = []
watched: ContextVar[list[Future[Any]] | None] = ContextVar("watched", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def begin_work() -> Future[Any]:
    """A future that its maker settles, and that a deadline may be watching."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    if (begun := watched.get()) is not None:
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
        else:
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
        job()
        del job
        _idle.append(inbox)


async def in_thread(work: Callable[..., T], *args: Any) -> T:
    return await asyncio.wrap_future(spawn(work, *args))


async def to_the_end(work: Callable[..., object], *args: Any) -> None:
    """Clean up in a thread, for a task that is failing already and may be cancelled again."""
    running = asyncio.wrap_future(spawn(work, *args))
    while not running.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([running])


class _DaemonExecutor(ThreadPoolExecutor):
    def submit(self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return spawn(lambda: work(*args, **kwargs))


def new_loop(
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None,
) -> asyncio.AbstractEventLoop:
    """An event loop whose worker threads do not delay exit."""
    loop = (factory or asyncio.new_event_loop)()
    loop.set_default_executor(_DaemonExecutor())
    return loop
