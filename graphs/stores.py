"""What the thread store and the run log share, in SQLite and in PostgreSQL."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol

from toolrail.documents.extras import install_hint


class Sql(Protocol):
    """An open transaction in either database."""

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Any:
        """Run a statement, with a ? for each value. Gives a cursor whose rows are tuples."""


def marks(values: Sequence[Any]) -> str:
    """A ? for each value, to stand in `IN (...)`."""
    return ", ".join("?" for _ in values)


def is_postgres(location: str | os.PathLike[str]) -> bool:
    """Whether a store's location is a database's URL, and not a file. Refuses one of no use."""
    scheme, is_url, _ = str(location).partition("://")
    if not is_url:
        return False
    if scheme not in ("postgres", "postgresql"):
        raise ValueError(f"A database URL must start with postgresql://, not {scheme}://.")
    try:
        import_module("toolrail.graphs.postgres")
    except ImportError as error:
        raise needs_postgres_extra() from error
    return True


def needs_postgres_extra() -> ValueError:
    hint = install_hint("postgres")
    return ValueError(f"PostgreSQL support is not installed. To add it, {hint}.")
