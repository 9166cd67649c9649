"""Threads that outlive the process: LangGraph's SQL checkpointers, made fit for a long life."""

import os
from pathlib import Path

from toolrail.graphs.stores import is_postgres, needs_postgres_extra
from toolrail.graphs.threads.sqlite import SqliteThreads
from toolrail.graphs.threads.store import ThreadStore


def open_threads(location: str | os.PathLike[str]) -> ThreadStore:
    """A checkpointer for sync and async runs, in a SQLite file or at a `postgresql://` URL."""
    if not is_postgres(location):
        return SqliteThreads(Path(location).expanduser())
    try:
        from toolrail.graphs.threads.postgres import PostgresThreads
    except ImportError as error:
        raise needs_postgres_extra() from error
    return PostgresThreads(str(location))
