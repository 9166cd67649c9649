"""Reading a file in a process of its own, which can be ended and may crash.

A thread cannot be stopped, and a parser's fault in C would take the whole server with it.
"""

import os
import pickle
import subprocess
import sys
from typing import NamedTuple

from toolrail.documents.decoding import Unreadable
from toolrail.documents.logged import collecting_warnings
from toolrail.documents.readers.files import Content, read_file


class Read(NamedTuple):
    content: Content
    warnings: list[str]  # what could be read only in part


class TooSlow(Unreadable):
    """The reader was ended before it had finished."""


def read_in_process(name: str, data: bytes, seconds: float) -> Read:
    """Like `read_file`, and it also raises Unreadable if the reader hangs or crashes."""
    # -P keeps the working folder's modules out. Not multiprocessing, which reruns the main script.
    command = [sys.executable, "-P", "-m", __name__]
    request = pickle.dumps((name, data))
    try:
        ended = subprocess.run(command, input=request, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise TooSlow(f"not read within {seconds:g} seconds; split it") from None
    if ended.returncode:
        raise Unreadable(f"damaged, or too large for the memory (exit status {ended.returncode})")
    outcome: Read | str = pickle.loads(ended.stdout)
    if isinstance(outcome, str):
        raise Unreadable(outcome)
    return Read(*outcome)


def _main() -> None:
    """Read the file on standard input. Write its content and warnings, or why it has none."""
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # what a parser prints is no part of the result
        name, data = pickle.load(sys.stdin.buffer)
        try:
            with collecting_warnings() as warnings:
                content = read_file(name, data)
            pickle.dump((content, warnings), output)
        except (ValueError, ImportError) as error:
            pickle.dump(str(error), output)


if __name__ == "__main__":
    _main()
