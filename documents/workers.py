"""Calling functions in other processes, which use the other cores, and may crash or hang.

They are new interpreters that talk through pipes. `multiprocessing` would either fork a process
that has threads, or run the user's script again in each worker.
"""

import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import LifoQueue, SimpleQueue
from typing import IO, Any, TypeVar

from toolrail.documents.decoding import Unreadable

T = TypeVar("T")
Tell = Callable[[Any], None]

# Its arguments are this process's module path, which a notebook may have added to.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_READY = b"\0ready\n"
_SECONDS_TO_START = 120


class Stopped(Unreadable):
    """The worker ended before it had an answer."""


class TooSlow(Stopped):
    """It was silent for longer than it was allowed."""


class Workers:
    """Up to `count` processes, each started when it is first needed. Any thread may call them."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._lock = threading.Lock()
        self._started: list[_Worker] = []
        self._is_closed = False
        self._idle: LifoQueue[_Worker | None] = LifoQueue()  # None is one that is yet to start
        for _ in range(count):
            self._idle.put(None)

    def call(
        self, function: Callable[..., T], *args: object, seconds: float, listen: Tell | None = None
    ) -> T:
        """Wait for a free worker, and return or raise what a module's function does there.

        Args:
            seconds: How long it may be silent, before it is ended with TooSlow.
            listen: If given, the function gets the argument `tell`, whose values arrive here.
        """
        worker = self._idle.get()
        try:
            worker = worker or self._start()
            has_failed, outcome = worker.exchange(function, args, seconds, listen)
        except BaseException:
            if worker:
                worker.end()
            self._idle.put(None)
            raise
        self._idle.put(worker)
        if has_failed:
            raise outcome
        result: T = outcome
        return result

    def close(self) -> None:
        """End the workers at once. Calls that are under way raise Stopped."""
        with self._lock:
            self._is_closed = True
        for worker in self._started:
            worker.process.kill()
        for _ in range(self.count):  # each call gives its place back as it ends
            idle = self._idle.get()
            if idle:
                idle.end()
        for _ in range(self.count):
            self._idle.put(None)

    def _start(self) -> "_Worker":
        with self._lock:
            if self._is_closed:
                raise Stopped("the reading was called off")
            self._started.append(_Worker())
            return self._started[-1]


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._is_ready = False

    def exchange(
        self, function: object, args: object, seconds: float, listen: Tell | None
    ) -> tuple[bool, Any]:
        """Whether the function failed, and its exception or its result."""
        if not self._is_ready:
            self._wait_until_ready()
        heard = time.monotonic()
        with suppress(OSError):  # it has ended, which the reading below finds too
            _send(self._input, pickle.dumps((function, args, seconds, listen is not None)))
        while True:
            try:
                kind, value = pickle.load(self._output)
            except (EOFError, pickle.UnpicklingError):
                raise self._why_it_ended(time.monotonic() - heard, seconds) from None
            if kind != "told":
                return kind == "raised", value
            heard = time.monotonic()
            if listen:
                listen(value)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._output.close()
        with suppress(OSError):
            self._input.close()

    def _wait_until_ready(self) -> None:
        """Skip what Python printed as it started. A worker that cannot start is no file's fault."""
        timer = threading.Timer(_SECONDS_TO_START, self.process.kill)
        timer.start()
        try:
            self._is_ready = any(line.endswith(_READY) for line in self._output)
        finally:
            timer.cancel()
        if not self._is_ready:
            raise OSError(
                f"Cannot start {sys.executable} to read files (exit status"
                f" {self.process.wait()}). Check that it can import toolrail."
            )

    def _why_it_ended(self, silence: float, seconds: float) -> Stopped:
        if silence >= seconds:
            return TooSlow(f"not read within {seconds:g} seconds; split it")
        status = self.process.wait()
        return Stopped(f"damaged, or too large for the memory (exit status {status}); split it")


def serve() -> None:
    """The worker's side: answer calls until the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints is no part of an answer
    output.write(_READY)
    output.flush()
    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(calls,), daemon=True).start()
    gc.disable()  # a table is millions of objects, which it would look through again and again
    while True:
        _answer(output, *pickle.loads(calls.get()))
        gc.collect(0)


def _receive(calls: SimpleQueue[bytes]) -> None:
    """The pipe closes however the parent ends, and the worker then ends too, even in mid-call."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(
    output: IO[bytes], function: Callable[..., object], args: Any, seconds: float, tells: bool
) -> None:
    def tell(value: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        _send(output, ("told", value))
        faulthandler.dump_traceback_later(seconds, exit=True)

    # This timer needs no Python to run, so it also ends a call that is stuck in C.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        answer = "returned", function(*args, tell=tell) if tells else function(*args)
    except Exception as error:
        answer = "raised", error
    faulthandler.cancel_dump_traceback_later()
    _send(output, answer)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
