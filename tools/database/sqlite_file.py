"""Opening a SQLite file to read it, also in a folder that cannot be written."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path


class SQLiteFile:
    """A reader of a file in WAL mode has to make two more files beside it, unless a writer has.

    Where it cannot, and no log is there, the file holds all the data and is read without locks.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no file {path.absolute()}. Write sqlite:///relative.db or"
                " sqlite:////absolute/path.db."
            )
        self._path = path.resolve()
        self._log = Path(f"{self._path}-wal")

    def connect(self, timeout: float) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode=ro"
        if self.unlocked_version():
            uri += "&immutable=1"
        return sqlite3.connect(uri, timeout, uri=True, check_same_thread=False)

    def unlocked_version(self) -> tuple[int, int] | None:
        """The file's version, if it has to be read without locks. A writer may then change it."""
        if os.access(self._path.parent, os.W_OK) or self._has_log():
            return None
        return self.version() if self._needs_log() else None

    def version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def advice(self) -> str:
        """For a file that could not be read."""
        if self._has_log() and not os.access(self._path.parent, os.W_OK):
            return (
                f"Its latest changes are in {self._log.name}. Make the folder writable, or first"
                " run PRAGMA wal_checkpoint(TRUNCATE) where it is"
            )
        return "Check that the file is a SQLite database that you may read"

    def _has_log(self) -> bool:
        try:
            return self._log.stat().st_size > 0
        except OSError:
            return False

    def _needs_log(self) -> bool:
        """Ask SQLite. Closing the file ourselves would drop the locks of other connections."""
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", 0, uri=True)) as db:
                db.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorname in ("SQLITE_CANTOPEN", "SQLITE_READONLY_DIRECTORY")
        return False
