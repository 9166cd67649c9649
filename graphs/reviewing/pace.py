"""Sending fewer requests at a time while a provider is limiting them."""

import asyncio
import math
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")

_PAUSES = (1, 2, 4, 8)  # seconds, on top of the model's own retries
_SECONDS_BETWEEN_LOOKS = 0.05


class Pace:
    """A 429 halves the requests at a time, and each reply wins a little back.

    Reviews in several event loops may share one, so it waits by looking and not on asyncio's locks.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._allowed = math.inf
        self._paused_until = 0.0
        self._pauses = 0  # since the last reply

    async def send(self, request: Callable[[], Awaitable[T]]) -> T:
        """The request's result. Its 429 is raised once waiting has not helped."""
        tries = 0
        while True:
            while not self._enter():
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            tries += 1
            try:
                result = await request()
            except Exception as error:
                is_limited = getattr(error, "status_code", None) == 429
                if not is_limited or not self._back_off() or tries > len(_PAUSES):
                    raise
            else:
                self._speed_up()
                return result
            finally:
                with self._lock:
                    self._running -= 1

    def _enter(self) -> bool:
        with self._lock:
            if self._running + 1 > self._allowed or time.monotonic() < self._paused_until:
                return False
            self._running += 1
            return True

    def _back_off(self) -> bool:
        """Whether another try is worth it. Requests that are refused together count once."""
        with self._lock:
            if time.monotonic() < self._paused_until:
                return True
            if self._pauses == len(_PAUSES):
                self._allowed = math.inf  # or the other files would fail one at a time
                return False
            self._allowed = max(1, min(self._allowed, self._running) / 2)
            self._paused_until = time.monotonic() + _PAUSES[self._pauses]
            self._pauses += 1
            return True

    def _speed_up(self) -> None:
        with self._lock:
            self._pauses = 0
            self._allowed += 1 / self._allowed
