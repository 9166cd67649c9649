"""Reaching a database by its URL, and running a query within a time limit."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import sqlglot
from sqlalchemy import URL, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlglot.errors import SqlglotError

from toolrail.documents.extras import install_hint
from toolrail.documents.tables.results import MAX_ROWS
from toolrail.text import HAN
from toolrail.tools.database.backends import BACKENDS, Backend, MySQL, PostgreSQL, Rows, SQLite
from toolrail.tools.database.sqlite_file import SQLiteFile

_CHINESE_CHARACTER = re.compile(f"[{HAN}]")
_FORMS = (
    "Write the database's URL as postgresql://user:password@host/database,"
    " mysql://user:password@host/database or sqlite:///file.db."
)


class StatementError(Exception):
    """The database refused a query, or did not finish it in time."""


class LiveDatabase:
    """Each call has a connection of its own. Nothing that a query sets or locks outlasts the call,
    and a restart of the server costs no later one."""

    def __init__(self, url: str, name: str | None, seconds: float) -> None:
        address = _parsed(url)
        self.backend = BACKENDS[address.get_backend_name()]
        self.name = name or address.database or "database"
        self._place = f"at {address.host or 'localhost'}"
        if address.port:
            self._place += f":{address.port}"
        self._file: SQLiteFile | None = None
        options: dict[str, Any] = {"connect_args": self.backend.options(seconds)}
        if self.backend is SQLite:
            path = Path(address.database or "").expanduser()
            self._file = SQLiteFile(path)
            self.name, self._place = name or path.stem, f"in {path}"
            options = {"creator": partial(self._file.connect, **self.backend.options(seconds))}
        elif self.backend is MySQL:
            if not address.database:
                raise ValueError(f"The URL names no database. {_FORMS}")
            # PostgreSQL's driver reads PGPASSWORD by itself.
            address = address.set(password=address.password or os.environ.get("MYSQL_PWD"))
        self._password = address.password or str(address.query.get("password", ""))
        try:
            self._engine = create_engine(
                address.set(drivername=self.backend.driver),
                poolclass=NullPool,
                pool_reset_on_return=None,
                **options,
            )
        except ImportError:
            raise ValueError(
                f"The driver for {self.backend.__name__} is not installed. To add it,"
                f" {install_hint(self.backend.extra)}."
            ) from None

    def quote(self, name: str) -> str:
        """A name as a query has to write it. Only PostgreSQL needs quotes to keep capitals."""
        preparer = self._engine.dialect.identifier_preparer
        plain = name if self.backend is PostgreSQL else name.lower()
        plain = _CHINESE_CHARACTER.sub("z", plain)  # all three take Chinese for letters
        is_reserved = preparer.quote(plain) != plain or plain in self.backend.reserved.split()
        if not is_reserved and not _is_keyword(plain, self.backend.dialect):
            return name
        mark = preparer.initial_quote  # the preparer would also double each %, for the driver
        return mark + name.replace(mark, mark * 2) + mark

    @property
    def product(self) -> str:
        """As in "MariaDB 10.11". It is known after the first connection."""
        dialect = self._engine.dialect
        name = "MariaDB" if getattr(dialect, "is_mariadb", False) else self.backend.__name__
        return f"{name} {'.'.join(map(str, (dialect.server_version_info or ())[:2]))}"

    @contextmanager
    def connect(self, seconds: float) -> Iterator["Session"]:
        """All queries of the session share the time limit."""
        deadline = time.monotonic() + seconds
        fault: type[Exception] = self._engine.dialect.loaded_dbapi.Error
        unlocked_version = self._file and self._file.unlocked_version()
        try:
            connection = self._engine.raw_connection()
        except (fault, DBAPIError, OSError, RuntimeError, TypeError, UnicodeError) as error:
            raise self.unreachable(error) from None  # TypeError: an unknown option in the URL
        with closing(connection):
            try:
                backend = self.backend(self._engine, connection.driver_connection)
                yield Session(backend, connection, fault, deadline, seconds)
            except (fault, DBAPIError) as error:
                raise self.unreachable(error) from None
        if self._file and unlocked_version and unlocked_version != self._file.version():
            raise ConnectionError(f"The database {self.name} changed while it was read. Try again.")

    def unreachable(self, error: Exception) -> ConnectionError:
        cause = _message(error).partition("\n")[0].rpartition("failed: ")[2].rstrip(". ")
        advice = "Check that the server is running, and the URL's host, port, database and options"
        if self._file:
            advice = self._file.advice()
        elif any(word in cause for word in ("password", "denied", "role", "authentication")):
            advice = "Check the URL's user and password, and that this user may use the database"
        if self._password:
            cause = cause.replace(self._password, "***")
        return ConnectionError(
            f"Cannot use the database {self.name} {self._place}: {cause}. {advice}."
        )


class Session:
    def __init__(
        self,
        backend: Backend,
        connection: Any,
        fault: type[Exception],
        deadline: float,
        seconds: float,
    ) -> None:
        self._backend, self._connection, self._fault = backend, connection, fault
        self._deadline, self._seconds = deadline, seconds
        self.backend = type(backend)

    def fetch(self, sql: str, limit: int = MAX_ROWS + 1, seconds: float = float("inf")) -> Rows:
        """Run a query for up to `limit` rows, and cancel it when its time is up.

        The server has its own limit, in case we die. The timer is for a query that lifts it.
        """
        started = time.monotonic()
        seconds = min(seconds, self._deadline - started)
        if seconds > 0:
            timer = threading.Timer(seconds, self._cancel)
            timer.daemon = True
            timer.start()
            try:
                rows = self._backend.fetch(sql, limit, seconds + 1)
                # MySQL ends some cancelled queries with a made-up result, and no error.
                if time.monotonic() - started < seconds:
                    return rows
            except (self._fault, UnicodeError) as error:
                if time.monotonic() - started < seconds:
                    self._connection.rollback()  # raises if it is the connection that failed
                    raise StatementError(_message(error)) from None
            finally:
                timer.cancel()
                timer.join()  # or it could cancel the next query
                with suppress(self._fault):
                    self._connection.rollback()
        raise StatementError(
            f"The query was stopped after {self._seconds:g} seconds. Make it simpler, or filter"
            " by a key"
        )

    @property
    def warnings(self) -> list[str]:
        """What the server warned of in the last query."""
        return self._backend.warnings

    def is_superuser(self) -> bool:
        return self._backend.is_superuser()

    def _cancel(self) -> None:
        with suppress(self._fault, DBAPIError):
            self._backend.cancel()


@lru_cache(maxsize=4096)
def _is_keyword(name: str, dialect: str) -> bool:
    """Whether the parser that admits a query misreads the name without quotes."""
    parser = sqlglot.Dialect.get_or_raise(dialect)
    is_special = name.upper() in parser.tokenizer_class.KEYWORDS
    if not is_special and name.upper() not in parser.parser_class.NO_PAREN_FUNCTION_PARSERS:
        return False
    try:
        tree = sqlglot.parse_one(f"SELECT {name}, 1 FROM t WHERE {name} = 1", dialect=parser)
    except SqlglotError:
        return True
    return [column.name for column in tree.find_all(sqlglot.exp.Column)] != [name, name]


def _parsed(url: str) -> URL:
    """No message quotes the URL: in a broken one, any part may be the password."""
    try:
        address = make_url(url.strip())
    except (ArgumentError, ValueError):
        raise ValueError(_FORMS) from None
    if address.get_backend_name() not in BACKENDS:
        raise ValueError(f"toolrail reads PostgreSQL, MySQL, MariaDB and SQLite. {_FORMS}")
    if address.password and "@" in url.partition("@")[2].partition("=")[0]:
        raise ValueError("The database's URL has a second @. In a password, write @ as %40.")
    return address


def _message(error: Exception) -> str:
    """What the database said, without the driver's error number or its copy of the query."""
    error = getattr(error, "orig", None) or error
    report = getattr(error, "diag", None)
    if report and report.message_primary:
        # psycopg's whole text quotes the statement that declares our cursor.
        return ". ".join(filter(None, [report.message_primary, report.message_hint]))
    is_numbered = len(error.args) == 2 and isinstance(error.args[0], int)
    return str(error.args[1] if is_numbered else error) or "the connection was lost"
