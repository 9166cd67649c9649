"""Where output goes: results to stdout, all else to stderr, and foreign text only as text."""

import json
import logging
import re
from typing import Any

from rich.cells import cell_len
from rich.console import Console

from toolrail.graphs.runlog.masking import masked
from toolrail.models.errors import ModelError

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_ERROR_WIDTH = 1000
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Text from a user, a document or a model, with nothing that a terminal would obey."""
    return _CONTROLS.sub("", str(text))


def one_line(text: object, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def escaped(text: str) -> str:
    """Like `plain`, but nothing is dropped."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def print_json(value: Any) -> None:
    print(escaped(json.dumps(value, ensure_ascii=False, indent=2, default=str)))


def show_table(headings: list[str], rows: list[list[Any]]) -> None:
    """One line a row at any terminal width, so that no name is cut and grep works."""
    lines = [[one_line(cell, 80) for cell in row] for row in [headings, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (n - cell_len(cell)) for cell, n in zip(line, widths, strict=True))
        out.print("  ".join(cells).rstrip(), style="bold" if line is lines[0] else None)


def show_error(error: BaseException) -> None:
    """Our own errors explain themselves; for any other, the type is part of the story."""
    expected = isinstance(error, ValueError | OSError | ModelError) and str(error)
    text = str(error) if expected else f"{type(error).__name__}: {error}"
    err.print(f"error: {one_line(masked(text, _ERROR_WIDTH), _ERROR_WIDTH)}", style="red")


def show_warning(text: str) -> None:
    err.print(f"warning: {one_line(masked(text, _ERROR_WIDTH), _ERROR_WIDTH)}", style="yellow")


class Warnings(logging.Handler):
    """Shows what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        show_warning(record.getMessage())
