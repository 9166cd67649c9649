"""Where output goes: results to stdout, all else to stderr, and foreign text only as text."""

import json
import re
from typing import Any

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Text from a user, a document or a model, with nothing that a terminal would obey."""
    return _CONTROLS.sub("", str(text))


def one_line(text: object, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def print_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=str)
    print(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
