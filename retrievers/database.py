"""The one way to open, version and protect a SQLite store: the index, threads and the run log."""

import os
import sqlite3
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Format:
    """A kind of store.

    Attributes:
        name: What messages call it.
        application_id: Marks the file, so that another program's database is never written to.
        migrations: The statements that lead to version 1, from there to 2, and so on.
        wait: Seconds to wait for another writer.
    """

    name: str
    application_id: int
    migrations: Sequence[Sequence[str]]
    wait: float


class Database:
    """A file that only its owner can read, in WAL mode: writers take turns, and readers see the
    last commit. Opening it brings it up to date. Any thread may start a transaction."""

    def __init__(self, path: Path, form: Format) -> None:
        self.path, self._format = path, form
        # By process, since a connection must not be used after a fork.
        self._idle: dict[int, list[sqlite3.Connection]] = defaultdict(list)
        weakref.finalize(self, _close_all, self._idle)
        for folder in reversed(path.parents):  # mkdir(parents=True) would leave the upper ones open
            if not folder.is_dir():
                folder.mkdir(0o700, exist_ok=True)
        with suppress(OSError):  # it exists, or connecting says what is wrong
            path.touch(0o600, exist_ok=False)
        with self.reading() as db:
            version = self._version(db)
        for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
            with suppress(OSError):
                file.chmod(file.stat().st_mode & 0o700)
        if version < len(form.migrations):
            self._migrate()

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """One unchanging view, whatever is written meanwhile."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing. Waits for any other writer."""
        return self._transaction("BEGIN IMMEDIATE")

    def connect(self) -> sqlite3.Connection:
        """A connection for the caller to keep."""
        # SQLite waits in short turns, so that Ctrl-C is heard between them.
        db = sqlite3.connect(self.path, min(2, self._format.wait), check_same_thread=False)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")  # what is deleted leaves no readable text
        return db

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot use the {self._format.name} {self.path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise Damaged(
                f"The {self._format.name} {self.path} is damaged, or is another kind of file"
                f" ({error}). To start afresh, move the file away."
            ) from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            self._retry_while_busy(db, begin)
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        idle = self._idle[os.getpid()]
        with self.plain_errors():
            try:
                db = idle.pop()
            except IndexError:
                db = self.connect()
                self._retry_while_busy(db, "PRAGMA synchronous = NORMAL")
            try:
                yield db
            finally:
                idle.append(db)

    def _version(self, db: sqlite3.Connection) -> int:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        if db.execute("PRAGMA application_id").fetchone()[0] != self._format.application_id:
            raise ValueError(f"{self.path} is another program's database. Choose another path.")
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._format.migrations):
            raise ValueError(
                f"A newer toolrail wrote the {self._format.name} {self.path}, in format version"
                f" {version}. Upgrade toolrail, or choose another path."
            )
        return version

    def _migrate(self) -> None:
        with self._connection() as db:
            self._retry_while_busy(db, "PRAGMA journal_mode = WAL")
        with self.writing() as db:
            # Read again under the lock: another process may have been quicker.
            for statements in self._format.migrations[self._version(db) :]:
                for statement in statements:
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {self._format.application_id}")
            db.execute(f"PRAGMA user_version = {len(self._format.migrations)}")

    def _retry_while_busy(self, db: sqlite3.Connection, statement: str) -> None:
        deadline = time.monotonic() + self._format.wait
        while True:
            try:
                db.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if "SQLITE_BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


class Damaged(OSError, ValueError):
    """Callers catch a damaged index or log as a ValueError, and damaged threads as an OSError."""


def _close_all(idle: dict[int, list[sqlite3.Connection]]) -> None:
    connections = idle[os.getpid()]
    while connections:
        connections.pop().close()
