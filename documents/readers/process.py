"""Reading a file in a process of its own, which can be ended and may crash.

A thread cannot be stopped, and a parser's fault in C would take the whole server with it.
"""

from contextlib import closing
from typing import NamedTuple

from toolrail.documents.decoding import Unreadable
from toolrail.documents.logged import collecting_warnings
from toolrail.documents.readers.files import Content, read_file
from toolrail.documents.workers import Workers


class Read(NamedTuple):
    content: Content
    warnings: list[str]  # what could be read only in part


def read_in_process(name: str, data: bytes, seconds: float) -> Read:
    """Like `read_file`, and it also raises Unreadable if the reader hangs or crashes."""
    with closing(Workers(1)) as workers:
        try:
            return workers.call(_read, name, data, seconds=seconds)
        except (ImportError, OSError) as error:
            raise Unreadable(str(error)) from error


def _read(name: str, data: bytes) -> Read:
    with collecting_warnings() as warnings:
        return Read(read_file(name, data), warnings)
