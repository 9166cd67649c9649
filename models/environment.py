"""The one place where settings are read from the process and from `.env`."""

import os
import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from io import StringIO
from pathlib import Path
from urllib.parse import urlsplit

_exported: dict[str, str] = {}
_exporting = threading.Lock()


def environment() -> Mapping[str, str]:
    """The process's variables over those of `.env` in the working folder. Empty means unset.

    The file's values are exported too, since libraries and tools look only at `os.environ`.
    """
    saved = dotenv()
    with _exporting:
        for name, value in list(_exported.items()):
            if saved.get(name) != value:  # the file was edited, or the working folder is another
                del _exported[name]
                if os.environ.get(name) == value:
                    del os.environ[name]
        for name, value in saved.items():
            if not os.environ.get(name, "").strip():
                os.environ[name] = _exported[name] = value
        return _filled(os.environ)


def dotenv() -> Mapping[str, str]:
    """What `.env` in the working folder sets."""
    path = Path(".env")
    disabled = os.environ.get("PYTHON_DOTENV_DISABLED", "").lower()
    # A virtual environment is often a folder of this name.
    if disabled in ("1", "true", "yes", "y", "t") or not path.is_file():
        return {}
    return _parse(path.read_bytes())


def on_this_machine(url: str) -> bool:
    """Such a server is in reach when offline, and out of reach for the environment's proxy."""
    host = urlsplit(url).hostname or ""
    return bool(re.fullmatch(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1", host))


@lru_cache(maxsize=1)
def _parse(data: bytes) -> Mapping[str, str]:
    from dotenv import dotenv_values

    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("Cannot read .env, which is not UTF-8. Save it as UTF-8.") from None
    return _filled(dotenv_values(stream=StringIO(text, newline=None)))


def _filled(variables: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value.strip() for name, value in variables.items() if value and value.strip()}
