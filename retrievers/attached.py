"""Conversations' attached files in the index, beside the documents.

The index only holds what was read from them. `folders.py` keeps them hidden.
"""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from toolrail.documents.readers.process import Read
from toolrail.documents.tables import store as tables
from toolrail.retrievers.database import Database
from toolrail.retrievers.folders import ATTACHED, attached_folder, is_attached
from toolrail.retrievers.index import postings
from toolrail.retrievers.index.schema import INDEX
from toolrail.retrievers.index.store import Writer


class AttachedFile(NamedTuple):
    name: str  # in the index
    digest: str
    thread: str | None  # None if no conversation keeps it
    added: float


class AttachedFiles:
    """A knowledge base's `attached`. Its methods see every conversation's files."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def under(self, folder: str = ATTACHED) -> list[AttachedFile]:
        """The files of one conversation's folder, or of all."""
        with self._database.reading() as db:
            rows = _attached_rows(db, folder)
        return [AttachedFile(name, digest, *json.loads(stamp)) for name, digest, stamp in rows]

    def newest_first(self, names: Collection[str]) -> list[str]:
        files = [file for file in self.under() if file.name in names] if names else []
        return [file.name for file in sorted(files, key=lambda file: -file.added)]

    def put(self, name: str, digest: str, thread: str | None, read: Read | str) -> None:
        """Store what was read from a file, or the reason why nothing was."""
        problem = read if isinstance(read, str) else None
        (sections, found_tables), warnings = (([], []), []) if isinstance(read, str) else read
        stamp = json.dumps([thread, time.time()])
        record = (name, stamp, digest, problem, json.dumps(warnings) if warnings else None)
        with self._database.writing() as db:
            writer = Writer(db)
            db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", record)
            writer.replace_file(name, sections)
            tables.replace_file(db, name, found_tables)
            writer.finish()

    def erase(self, names: Collection[str]) -> None:
        """Remove files so that no word of them stays in the index's file or its journal."""
        if not names:
            return
        rows = []
        with self._database.writing() as db:
            writer = Writer(db)
            for name in names:
                found = db.execute("SELECT row FROM passages WHERE file = ?", (name,))
                rows += [row for (row,) in found]
                db.execute("DELETE FROM files WHERE name = ?", (name,))  # and its reviews' cells
                writer.replace_file(name, [])
                tables.replace_file(db, name, [])
            writer.finish()
            postings.erase(db, rows)
            db.execute("DELETE FROM reviews WHERE name NOT IN (SELECT review FROM review_rows)")
        with self._database.plain_errors(), closing(self._database.connect()) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def has_attached(db: sqlite3.Connection) -> bool:
    return bool(_attached_rows(db, ATTACHED))


def attached_among(names: Iterable[str]) -> list[str]:
    """Of the files that may be seen, those that are attached to this conversation."""
    return [name for name in names if is_attached(name)]


def erase_from_indexes(paths: Iterable[Path], thread: str) -> None:
    """Remove a conversation's files from each index that has read them."""
    for path in paths:
        try:  # only a look, since opening it as an index would bring an unused one up to date
            with closing(sqlite3.connect(path)) as db:
                names = [name for name, _, _ in _attached_rows(db, attached_folder(thread))]
        except sqlite3.DatabaseError:  # an index that is damaged, or still being made
            continue
        if names:
            AttachedFiles(Database(path, INDEX)).erase(names)


def _attached_rows(db: sqlite3.Connection, start: str) -> list[tuple[str, str, str]]:
    query = "SELECT name, digest, stamp FROM files WHERE name GLOB ?"
    return [row for row in db.execute(query, (f"{start}*",)) if is_attached(row[0])]
