"""Where a run log is kept: in a SQLite file, or in a PostgreSQL database that machines share."""

import logging
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from toolrail.graphs.runlog import schema
from toolrail.graphs.runlog.rows import copy_log, erase_log
from toolrail.graphs.runlog.schema import Tables
from toolrail.retrievers.database import Database

if TYPE_CHECKING:
    from toolrail.graphs.postgres import Postgres

logger = logging.getLogger(__name__)


class LogFile:
    """Opened for each use, so that the file can be moved or deleted between runs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        if self.path.exists():
            with self._open() as database, database.reading() as db:
                yield Tables(db)
        else:
            with _empty_log() as db:
                yield Tables(db)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        with self._open() as database, database.writing() as db:
            yield Tables(db)

    @contextmanager
    def erasing(self, *, shrink: bool = False) -> Iterator[Tables]:
        """Like `writing`, but what is deleted cannot be read from the disk afterwards."""
        if not self.path.exists():
            with _empty_log() as db:
                yield Tables(db)
            return
        with self._open() as database, database.writing() as db:
            yield Tables(db)
            db.execute("COMMIT")
            if shrink:
                db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal holds the old pages

    def _open(self) -> "closing[Database]":
        return closing(Database(self.path, schema.FORMAT))


class SharedLog:
    """Connects at its first use, and then takes over the runs of this machine's `earlier` file."""

    def __init__(self, url: str, earlier: LogFile | None) -> None:
        self._url, self._earlier = url, earlier
        self._database: Postgres | None = None
        self._lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with self._open().reading() as db:
            yield Tables(db, schema.POSTGRES_PREFIX)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        with self._open().writing() as db:
            yield Tables(db, schema.POSTGRES_PREFIX)

    @contextmanager
    def erasing(self, *, shrink: bool = False) -> Iterator[Tables]:
        """The server frees the space itself, at its next vacuum."""
        with self.writing() as db:
            yield db

    def _open(self) -> "Postgres":
        from toolrail.graphs.postgres import Postgres

        with self._lock:
            if self._database is None:
                database = Postgres(self._url, schema.migrate_postgres)
                weakref.finalize(self, database.close)
                if self._earlier:
                    _move(self._earlier, database)
                self._database = database
            return self._database


def _move(file: LogFile, database: "Postgres") -> None:
    """Move a file's rows to the database. They leave the file only once they are stored there.

    A copy left behind would keep the text of a conversation that another machine has deleted.
    """
    try:
        with file.reading() as local:
            if not local.execute(
                "SELECT 1 FROM {runs} UNION ALL SELECT 1 FROM {decisions}"
            ).fetchone():
                return
        with file.erasing(shrink=True) as local:
            with database.writing() as db:
                copy_log(local, Tables(db, schema.POSTGRES_PREFIX))
            count = erase_log(local)
    except (OSError, ValueError) as error:
        logger.warning("The runs in %s stay there until the next start. %s", file.path, error)
    else:
        logger.warning("Runs moved from %s to the database: %d.", file.path, count)


@contextmanager
def _empty_log() -> Iterator[sqlite3.Connection]:
    """Stands in for a file that was never written, so that reading does not make one."""
    with closing(sqlite3.connect(":memory:")) as db:
        for statements in schema.FORMAT.migrations:
            db.executescript(";".join(statements))
        yield db
