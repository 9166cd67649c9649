"""Threads that outlive the process: LangGraph's SQL checkpointers, made fit for a long life."""

import os
from pathlib import Path

from toolrail.documents.extras import install_hint
from toolrail.graphs.threads.sqlite import SqliteThreads
from toolrail.graphs.threads.store import ThreadStore


def open_threads(location: str | os.PathLike[str]) -> ThreadStore:
    """A checkpointer for sync and async runs, in a SQLite file or at a `postgresql://` URL."""
    scheme, is_url, _ = str(location).partition("://")
    if not is_url:
        return SqliteThreads(Path(location).expanduser())
    if scheme not in ("postgres", "postgresql"):
        raise ValueError(f"A database URL must start with postgresql://, not {scheme}://.")
    try:
        from toolrail.graphs.threads.postgres import PostgresThreads
    except ImportError as error:
        hint = install_hint("postgres")
        raise ValueError(f"PostgreSQL support is not installed. To add it, {hint}.") from error
    return PostgresThreads(str(location))
