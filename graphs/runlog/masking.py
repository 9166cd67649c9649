"""Takes keys and passwords out of data that is about to be stored."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from toolrail.models.environment import dotenv

MASK = "***"
MAX_DEPTH = 20
_SHORTEST = 6  # masking a shorter value everywhere would garble ordinary text
_SHORTEST_KEY = 12  # in a tool's result, where a password such as "postgres" may be a plain word

_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|authorization|credentials?|cookie|密码|密钥"
    r"|(?:api|access|private|secret|auth|app)[ _-]?key)"
)
_SECRET_NAME = re.compile(f"{_NAME}$", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    rf"""({_NAME}["']\s?:\s?["'])[^"']+"""  # in JSON
    rf"""|({_NAME}=)[^\s&"']+"""  # in a query or a command
    r"|(\bBearer )[\w.~+/=-]{12,}"
    r"|(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)"
    r"|(?<![a-z0-9])((?:sk|tvly)-)[a-z0-9_-]{16,}",
    re.IGNORECASE,
)


def masked(value: Any, max_text: int) -> Any:
    """A copy fit for JSON, without secrets, and with each text cut to `max_text` characters.

    A secret is the value of a key such as "password", or of a variable such as OPENAI_API_KEY,
    exported or in `.env`. It is masked wherever it appears, since results echo arguments.
    """
    value = _plain_data(value, [])
    secrets = {*_own_keys(), *_named_secrets(value)}
    secrets |= {quote(secret, safe="") for secret in secrets}
    longest_first = sorted((s for s in secrets if len(s) >= _SHORTEST), key=len, reverse=True)

    def clean_text(text: str) -> str:
        for secret in longest_first:  # before the cut, which could leave half of one
            text = text.replace(secret, MASK)
        is_cut = len(text) > max_text
        text = _SECRET_TEXT.sub(_keep_label, text[: max_text + 500])
        return text[:max_text] + "…" if is_cut else text

    def clean(item: Any) -> Any:
        if isinstance(item, dict):
            return {
                clean_text(key): MASK if _SECRET_NAME.search(key) else clean(inner)
                for key, inner in item.items()
            }
        if isinstance(item, list):
            return [clean(inner) for inner in item]
        return clean_text(item) if isinstance(item, str) else item

    return clean(value)


def without_keys(text: str) -> str:
    """The text with this process's own keys masked, and nothing else changed."""
    for key in sorted(_own_keys(), key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, MASK)
    return text


def _own_keys() -> list[str]:
    return [
        variables.get(name, "").strip()
        for variables in (os.environ, _saved_variables())
        for name in list(variables)
        if name.upper().endswith(("_KEY", "_TOKEN", "_SECRET", "_PASSWORD"))
    ]


def _saved_variables() -> Mapping[str, str]:
    try:
        return dotenv()
    except (OSError, ValueError):  # the text being masked may be the report of just that
        return {}


def _plain_data(item: Any, parents: list[int]) -> Any:
    if len(parents) > MAX_DEPTH or id(item) in parents:
        return "…"
    if isinstance(item, Mapping):
        return {str(key): _plain_data(inner, [*parents, id(item)]) for key, inner in item.items()}
    if isinstance(item, list | tuple | set):
        return [_plain_data(inner, [*parents, id(item)]) for inner in item]
    is_number = isinstance(item, int) or (isinstance(item, float) and math.isfinite(item))
    return item if item is None or is_number else str(item)


def _named_secrets(item: Any) -> Iterator[str]:
    if isinstance(item, dict):
        for key, inner in item.items():
            yield from [str(inner)] if _SECRET_NAME.search(key) else _named_secrets(inner)
    elif isinstance(item, list):
        for inner in item:
            yield from _named_secrets(inner)


def _keep_label(found: re.Match[str]) -> str:
    return found[found.lastindex or 0] + MASK
