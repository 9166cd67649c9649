"""At most once: a call is claimed in the thread's store before it starts.

The calls of one reply share a ledger. An attempt at a call takes the ledger's next number, and
only if no other run is at work on that reply. Later entries add to the attempt:

    result      the call ended, and this is what it gave
    left        the run stopped waiting for it
    released    it never began, or it paused itself; either way it may be claimed again

An attempt with none of these is running if its process is, and has an unknown outcome if not.
"""

import os
import socket
import time
import uuid
from contextlib import suppress
from typing import Any

import psutil

from toolrail.graphs.threads.ledger import Ledger, LedgerEntry

_SPARE_SECONDS = 10  # for storing a result, once the tool has given it or timed out
_RUNNING = (
    "Another run is carrying out this thread's calls right now, so this answer was not used and"
    " nothing ran twice. Look at the thread again when that run has finished, or has timed out."
)
_ANSWERED = "This call has been answered already, so this answer was not used and nothing ran."

_runs: dict[str, object] = {}  # the run that each open claim of this process belongs to


class NotPending(ValueError):
    """An answer came for a call that does not wait for one: someone was quicker, or the thread
    has moved on. Nothing ran, and the thread is as it was."""


class CallLock:
    """One run's claim on one call. Its methods block."""

    def __init__(self, ledger: Ledger, call: str, run: object) -> None:
        self._ledger, self._call, self._run = ledger, call, run
        self._token = uuid.uuid4().hex
        self._attempts: dict[str, LedgerEntry] = {}
        self.is_held = False

    def earlier(self) -> LedgerEntry | None:
        """The attempt that has started this call before, if there is one."""
        self._read()
        return self._earlier()

    def take(
        self, seconds: float, facts: LedgerEntry, after: LedgerEntry | None = None
    ) -> LedgerEntry | None:
        """Claim the call for `seconds`, or return the earlier attempt that rules that out.

        Args:
            facts: What to keep with the claim, such as the `decision` that allowed it.
            after: An earlier attempt that is no obstacle, since the call is safe to repeat.
        """
        entry = facts | {"token": self._token, "call": self._call, "process": _process(os.getpid())}
        if facts["decision"]:
            self._read()  # other calls are nearly always the first, and find out by trying
        while not self.is_held:
            earlier = self._earlier()
            if earlier and earlier["token"] != (after or {}).get("token"):
                if facts["decision"] and _is_fresh(earlier):
                    raise NotPending(_ANSWERED)
                return earlier
            if any(map(self._is_running_elsewhere, self._attempts.values())):
                raise NotPending(_RUNNING)
            _runs[self._token] = self._run
            number = len(self._attempts)
            entry |= {"number": number, "until": _in(seconds)}
            self._ledger.add(str(number), entry)
            self._read()
            self.is_held = self._token in self._attempts
            if not self.is_held and len(self._attempts) <= number:
                # The checkpoint is not stored yet, so no other run can be at it. A sibling call may
                # have the number, and whoever comes later must find this call too.
                self._ledger.add(self._token, entry)
                self.is_held = True
        return None

    def finish(self, result: Any) -> None:
        self._close("result", {"result": result, "until": _in(0)})

    def leave(self) -> None:
        self._close("left", {"left": True})

    def release(self) -> None:
        self._close("released", {"released": True})

    def _close(self, slot: str, entry: LedgerEntry) -> None:
        try:
            if self.is_held:
                with suppress(OSError):  # without this entry the outcome is unknown, which is safe
                    self._ledger.add(f"{self._token} {slot}", entry | {"token": self._token})
        finally:
            _runs.pop(self._token, None)

    def _read(self) -> None:
        self._attempts = attempts_in(self._ledger)

    def _earlier(self) -> LedgerEntry | None:
        last = last_attempt(self._attempts, self._call)
        if last and self._is_running_elsewhere(last):
            raise NotPending(_RUNNING)
        return last

    def _is_running_elsewhere(self, attempt: LedgerEntry) -> bool:
        if attempt.keys() & {"result", "left", "released"}:
            return False
        if attempt["process"] == _process(os.getpid()):
            return _runs.get(attempt["token"], self._run) is not self._run
        return _is_alive(attempt)


def attempts_in(ledger: Ledger) -> dict[str, LedgerEntry]:
    """By token, each with what later entries have added."""
    entries = ledger.entries()
    attempts = {entry["token"]: entry for entry in entries if "call" in entry}
    for entry in entries:
        if "call" not in entry:
            attempts.get(entry["token"], {}).update(entry)
    return attempts


def last_attempt(attempts: dict[str, LedgerEntry], call: str) -> LedgerEntry | None:
    """The attempt that has started a call, if one has."""
    own = [attempt for attempt in attempts.values() if attempt["call"] == call]
    last = max(own, key=lambda attempt: attempt["number"], default=None)
    return None if not last or last.get("released") else last


def _in(seconds: float) -> float:
    """The time by which work of so many seconds has ended, and has stored its result."""
    return time.time() + seconds + _SPARE_SECONDS


def _is_fresh(attempt: LedgerEntry) -> bool:
    """Whether the call has just ended, and its run is going on with the turn."""
    return "result" in attempt and not attempt.get("left") and _is_alive(attempt)


def _is_alive(attempt: LedgerEntry) -> bool:
    """Whether an attempt's process still runs, within its time.

    A process on another machine cannot be seen, so it counts as alive until its time is up.
    """
    host, pid, _ = attempt["process"]
    seen = host != socket.gethostname() or _process(pid) == attempt["process"]
    return bool(seen and time.time() < attempt["until"])


def _process(pid: int) -> list[Any] | None:
    """A live process as [host, id, start], or None. The start is needed as ids are used again."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return [socket.gethostname(), pid, process.create_time()]
    return None
