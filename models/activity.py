"""What a slow model is doing, for whoever waits: the person, and the deadline."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float | None], None]  # what is going on, and the share that is done
TRYING_AGAIN = "the model timed out; trying again"


class Stopwatch:
    """Times one call to a model, less any one-time preparation."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.paused = False

    def left(self, seconds: float) -> float:
        """How long to wait before asking again. Not above 0, once the seconds have run out."""
        return seconds if self.paused else self.started + seconds - time.monotonic()


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_stopwatch: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Within the block, models tell `watcher` what they do, and draw no bars of their own."""
    previous = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(previous)


def report(what: str) -> None:
    if watcher := _watcher.get():
        watcher(what, None)


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share that is done."""
    if watcher := _watcher.get():
        watcher(what, 0)
        yield lambda share: watcher(what, share)
        return
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=what, total=100, bar_format=layout, leave=False, disable=None, delay=1) as bar:

        def show(share: float) -> None:
            bar.update(int(share * 100) - bar.n)

        yield show


@contextmanager
def timing() -> Iterator[Stopwatch]:
    previous = _stopwatch.set(stopwatch := Stopwatch())
    try:
        yield stopwatch
    finally:
        _stopwatch.reset(previous)


@contextmanager
def untimed() -> Iterator[None]:
    stopwatch = _stopwatch.get() or Stopwatch()
    stopwatch.paused, since = True, time.monotonic()
    try:
        yield
    finally:
        stopwatch.started += time.monotonic() - since
        stopwatch.paused = False
