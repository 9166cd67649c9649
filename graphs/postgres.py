"""The one way to open a PostgreSQL database, for threads and for the run log.

Nothing here outlasts a transaction: no session lock, setting or prepared statement. Behind
PgBouncer in transaction mode, the next transaction may get another server connection.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

_RECONNECT_SECONDS = 10
_FRESH_SECONDS = 0.02  # a connection that has just worked is not tested: no restart is so quick
_SETUP_SECONDS = 60  # to wait for another process that is setting the tables up
# Any number that all processes agree on. Earlier releases may have left 0x746F6F6C locked.
_SETUP_LOCK = 0x7261696C
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "connect_timeout": _RECONNECT_SECONDS,
    "prepare_threshold": None,
}

# The pool warns at each attempt to reconnect; our error says it once.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class Transaction:
    """Runs statements as a SQLite connection does, with a ? for each value."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> psycopg.Cursor[Any]:
        storable = [_without_nul(value) for value in values]
        return self.connection.execute(sql.replace("?", "%s").encode(), storable, binary=True)


class Postgres:
    """A few connections to a database, which outlast its restarts.

    Args:
        url: Where the database is.
        set_up: Makes or migrates the tables, all or nothing, while other processes wait.
    """

    def __init__(self, url: str, set_up: Callable[[Transaction], None]) -> None:
        try:
            conninfo_to_dict(url)
        except psycopg.ProgrammingError:  # its message quotes the URL, password included
            raise ValueError("Write the URL as postgresql://user:password@host/database.") from None
        # Not from the pool, which would hide why a connection fails.
        with _plain_errors(), psycopg.connect(url, **_OPTIONS) as first, first.transaction():
            db = Transaction(first)
            db.execute(f"SET LOCAL lock_timeout = '{_SETUP_SECONDS}s'")
            db.execute("SELECT pg_advisory_xact_lock(?)", [_SETUP_LOCK])
            set_up(db)
        self._last_used = WeakKeyDictionary[psycopg.Connection[Any], float]()
        self.pool = ConnectionPool[psycopg.Connection[Any]](
            url,
            kwargs=_OPTIONS,
            min_size=1,
            max_size=4,
            check=self._check,
            timeout=_RECONNECT_SECONDS,
            reconnect_timeout=_RECONNECT_SECONDS,
            open=True,
        )

    @contextmanager
    def connection(self) -> Iterator[psycopg.Connection[Any]]:
        """A connection on which each statement is a transaction of its own."""
        with _plain_errors(), self.pool.connection() as connection:
            yield connection
            self._last_used[connection] = time.monotonic()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One unchanging view, whatever is written meanwhile."""
        with self.writing() as db:
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield db

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """All or nothing."""
        with self.connection() as connection, connection.transaction():
            yield Transaction(connection)

    def close(self) -> None:
        self.pool.close()

    def _check(self, connection: psycopg.Connection[Any]) -> None:
        """A restart cuts every connection. The pool alone would wait longer after each dead one."""
        if time.monotonic() - self._last_used.get(connection, 0) < _FRESH_SECONDS:
            return
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            self.pool.check()
            raise


def _without_nul(value: Any) -> Any:
    """PostgreSQL's text cannot hold the character 0."""
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.LockNotAvailable:
        raise ConnectionError(
            "Cannot use the PostgreSQL database: another session has held a lock on toolrail's"
            " tables for too long. Find it in pg_stat_activity, end it, and try again."
        ) from None
    except (
        psycopg.OperationalError,
        psycopg.errors.InsufficientPrivilege,
        psycopg.errors.ReadOnlySqlTransaction,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise ConnectionError(
            f"Cannot use the PostgreSQL database: {cause}. Check that it is running and that its"
            " URL is right, then ask again. Finished turns are kept."
        ) from None
