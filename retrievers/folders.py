"""Which folders of the documents may be seen just now, and which files a call has shown.

Neither is an argument, so that no tool, router or nested graph can forget to pass it on.
The files attached to a conversation lie in a folder that is hidden until `with_attached` opens it.
"""

import hashlib
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import PurePath
from typing import NamedTuple

Folders = Collection[str | os.PathLike[str]]

ATTACHED = "attached-"
_KEY_LETTERS = "bcdfghjklmnpqrstvwxz"  # they spell no word and no date
_KEY_SIZE = 12
ATTACHED_FOLDER = f"{ATTACHED}[{_KEY_LETTERS}]{{{_KEY_SIZE}}}/"  # as a pattern
_ATTACHED_FOLDER = re.compile(ATTACHED_FOLDER)


class Limit(NamedTuple):
    """Folders, each with a slash at its end. The innermost one that holds a file decides."""

    allowed: tuple[str, ...]
    denied: tuple[str, ...]
    opens: str = ""  # a folder of attached files

    def admits(self, name: str) -> bool:
        path = f"{name}/"
        if not path.startswith(self.denied):
            return path.startswith(self.allowed)
        holders = [folder for folder in self.allowed + self.denied if path.startswith(folder)]
        return max(holders, key=len) not in self.denied


_NO_LIMIT = Limit(("",), ())
_enclosing: ContextVar[tuple[Limit, ...]] = ContextVar("folder_limits", default=())
_opened: ContextVar[str] = ContextVar("attached_folder", default="")
_shown: ContextVar[tuple[set[str], ...]] = ContextVar("files_shown", default=())


@contextmanager
def limited_to(folders: Folders | None, denied: Folders | None = None) -> Iterator[None]:
    """Hide all files but those in these folders. None adds no limit, and none is ever lifted."""
    token = _enclosing.set((*_enclosing.get(), _limit(folders, denied)))
    try:
        yield
    finally:
        _enclosing.reset(token)


def limited_by(context: object) -> AbstractContextManager[None]:
    """Like `limited_to`, with the `allowed_folders` and `denied_folders` of a run's context.

    Those are rights to the documents, so they leave the conversation's own files open.
    """
    return limited_to(*_folders_in(context))


def attached_folder(conversation: str) -> str:
    """What the names of a conversation's files start with. Every process gives the same."""
    digest = hashlib.sha256(conversation.encode(errors="replace")).digest()
    key = "".join(_KEY_LETTERS[byte % len(_KEY_LETTERS)] for byte in digest[:_KEY_SIZE])
    return f"{ATTACHED}{key}/"


def is_attached(name: str) -> bool:
    return bool(_ATTACHED_FOLDER.match(name))


def has_attachments() -> bool:
    """Whether the conversation at hand has attached files."""
    return bool(_opened.get())


@contextmanager
def with_attached(conversation: str | None) -> Iterator[None]:
    """Show one conversation's attached files. No key of a run's context can do that."""
    token = _opened.set(attached_folder(conversation) if conversation else "")
    try:
        yield
    finally:
        _opened.reset(token)


def limits() -> tuple[Limit, ...]:
    """The limits in force: each enclosing `limited_to`, and that of the run's context."""
    given = {*_enclosing.get(), _limit(*_folders_in(_context_of_run()))}
    given.add(_NO_LIMIT._replace(opens=_opened.get()))
    return tuple(sorted(given - {_NO_LIMIT}))


def is_visible(name: str, under: tuple[Limit, ...] | None = None) -> bool:
    """Whether a file, named as in the index, passes the limits in force or those given."""
    under = limits() if under is None else under
    if is_attached(name):
        folder = name.partition("/")[0] + "/"
        if not any(limit.opens == folder for limit in under):
            return False
    return all(limit.admits(name) for limit in under)


@contextmanager
def collecting_files() -> Iterator[set[str]]:
    """The files that `note_files` is told of within the block."""
    found: set[str] = set()
    token = _shown.set((*_shown.get(), found))
    try:
        yield found
    finally:
        _shown.reset(token)


def note_files(names: Collection[str]) -> None:
    """Record that a model is shown something of these files, if only their names."""
    for found in _shown.get():
        found.update(names)


def _limit(allowed: Folders | None, denied: Folders | None) -> Limit:
    return Limit(
        _NO_LIMIT.allowed if allowed is None else _prefixes(allowed), _prefixes(denied or ())
    )


def _prefixes(folders: Folders) -> tuple[str, ...]:
    paths: Iterable[str | os.PathLike[str]]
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


def _folders_in(context: object) -> tuple[Folders | None, Folders | None]:
    if isinstance(context, Mapping):
        allowed, denied = context.get("allowed_folders"), context.get("denied_folders")
    else:
        allowed = getattr(context, "allowed_folders", None)
        denied = getattr(context, "denied_folders", None)
    if allowed is not None and _opened.get():
        allowed = [*_prefixes(allowed), _opened.get()]
    return allowed, denied


def _context_of_run() -> object:
    if "langgraph.runtime" not in sys.modules:  # then no graph runs, and a search stays light
        return None
    from langgraph.runtime import get_runtime

    try:
        return get_runtime().context
    except (RuntimeError, KeyError, AttributeError):  # outside a graph
        return None
