"""Which folders of the documents may be seen just now.

The limit is not an argument, so that no tool, router or nested graph can forget to pass it on.
"""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import PurePath

Folders = Collection[str | os.PathLike[str]]
Limit = tuple[str, ...]  # a visible file's name starts with one of these

_enclosing: ContextVar[tuple[Folders | None, ...]] = ContextVar("folder_limits", default=())


@contextmanager
def limited_to(folders: Folders | None) -> Iterator[None]:
    """Hide all files but those in these folders. None adds no limit, and none is ever lifted."""
    token = _enclosing.set((*_enclosing.get(), folders))
    try:
        yield
    finally:
        _enclosing.reset(token)


def limits() -> tuple[Limit, ...]:
    """The limits in force: each enclosing `limited_to`, and the run's `allowed_folders`."""
    given = [*_enclosing.get(), _allowed_by_run()]
    return tuple(sorted({_prefixes(folders) for folders in given if folders is not None}))


def is_visible(name: str, under: tuple[Limit, ...] | None = None) -> bool:
    """Whether a file, named as in the index, passes the limits in force or those given."""
    return all(f"{name}/".startswith(limit) for limit in (limits() if under is None else under))


def _prefixes(folders: Folders) -> Limit:
    paths = [PurePath(folders)] if isinstance(folders, str | os.PathLike) else folders
    prefixes = set()
    for folder in paths:
        path = PurePath(folder)
        if path.anchor or not path.parts or ".." in path.parts:
            raise ValueError(
                f"{os.fspath(folder)!r} names no folder of the index. Name one as the passages'"
                " ids do, such as 'hr' for hr/pay.md#1."
            )
        prefixes.add(f"{path.as_posix()}/")
    return tuple(sorted(prefixes))


def _allowed_by_run() -> Folders | None:
    if "langgraph.runtime" not in sys.modules:  # then no graph runs, and a search stays light
        return None
    from langgraph.runtime import get_runtime

    try:
        context = get_runtime().context
    except (RuntimeError, KeyError, AttributeError):  # outside a graph
        return None
    if isinstance(context, Mapping):
        return context.get("allowed_folders")
    return getattr(context, "allowed_folders", None)
