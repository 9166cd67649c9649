"""Takes keys and passwords out of data that is about to be stored."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

MASK = "***"
MAX_DEPTH = 20
_SHORTEST = 6  # masking a shorter value everywhere would garble ordinary text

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

    A secret is the value of a key such as "password", or of an environment variable such as
    OPENAI_API_KEY. It is masked wherever else it appears too, since results echo arguments.
    """
    from_environment = [
        os.environ.get(name, "").strip()
        for name in list(os.environ)
        if name.upper().endswith(("_KEY", "_TOKEN", "_SECRET", "_PASSWORD"))
    ]
    secrets = {*from_environment, *_named_secrets(value, 0)}
    longest_first = sorted((s for s in secrets if len(s) >= _SHORTEST), key=len, reverse=True)

    def clean_text(text: str) -> str:
        for secret in longest_first:  # before the cut, which could leave half of one
            text = text.replace(secret, MASK)
        is_cut = len(text) > max_text
        text = _SECRET_TEXT.sub(_keep_label, text[: max_text + 500])
        text = text[:max_text] + "…" if is_cut else text
        return text.encode(errors="replace").decode()

    def clean(item: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            return "…"
        if isinstance(item, Mapping):
            return {
                clean_text(str(key)): MASK if _is_secret(key) else clean(inner, depth + 1)
                for key, inner in item.items()
            }
        if isinstance(item, list | tuple):
            return [clean(inner, depth + 1) for inner in item]
        return item if item is None or isinstance(item, int | float) else clean_text(str(item))

    return clean(value, 0)


def _is_secret(key: object) -> bool:
    return bool(_SECRET_NAME.search(str(key)))


def _keep_label(found: re.Match[str]) -> str:
    return found[found.lastindex or 0] + MASK


def _named_secrets(item: Any, depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH:
        return
    if isinstance(item, Mapping):
        for key, inner in item.items():
            if _is_secret(key):
                yield str(inner)
            yield from _named_secrets(inner, depth + 1)
    elif isinstance(item, list | tuple):
        for inner in item:
            yield from _named_secrets(inner, depth + 1)
