"""One run at a time in a thread, across the processes that share a store."""

import time
import uuid

from toolrail.graphs.threads.store import ThreadStore

LEASE_SECONDS = 10  # how long a killed process keeps its threads
_OWN = "WHERE thread_id = ? AND owner = ?"


class Lease:
    """The holder renews it, and so hears what other processes want. All methods block."""

    def __init__(self, store: ThreadStore, thread: str) -> None:
        self._execute, self._thread, self._owner = store.execute, thread, uuid.uuid4().hex
        self._own = thread, self._owner

    def take(self) -> bool:
        now = time.time()
        sql = (
            "INSERT INTO toolrail_leases VALUES (?, ?, ?, ?, 0) ON CONFLICT (thread_id) DO UPDATE"
            " SET owner = excluded.owner, expires = excluded.expires, watched = excluded.watched,"
            " stopped = 0 WHERE toolrail_leases.expires < excluded.watched"
        )
        self._execute(sql, self._thread, self._owner, now + LEASE_SECONDS, now)
        return bool(self._execute(f"SELECT 1 FROM toolrail_leases {_OWN}", *self._own))

    def renew(self) -> float | None:
        """When another process last watched the run. None if the run is to stop."""
        expires = time.time() + LEASE_SECONDS
        self._execute(f"UPDATE toolrail_leases SET expires = ? {_OWN}", expires, *self._own)
        sql = f"SELECT watched FROM toolrail_leases {_OWN} AND stopped = 0"
        watched = self._execute(sql, *self._own)
        return watched[0] if watched else None

    def release(self) -> None:
        self._execute(f"DELETE FROM toolrail_leases {_OWN}", *self._own)

    def watch(self) -> bool:
        """Whether anyone holds the lease. If so, they learn that someone waits for the answer."""
        now, held = time.time(), "WHERE thread_id = ? AND expires > ?"
        if not self._execute(f"SELECT 1 FROM toolrail_leases {held}", self._thread, now):
            return False
        self._execute(f"UPDATE toolrail_leases SET watched = ? {held}", now, self._thread, now)
        return True

    def ask_to_stop(self) -> None:
        self._execute("UPDATE toolrail_leases SET stopped = 1 WHERE thread_id = ?", self._thread)
