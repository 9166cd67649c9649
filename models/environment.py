"""The one place where settings are read from the process and from `.env`."""

import codecs
import io
import os
from collections.abc import Mapping
from pathlib import Path


def environment() -> Mapping[str, str]:
    """The process's variables over those of `.env` in the working folder. Empty means unset."""
    disabled = os.environ.get("PYTHON_DOTENV_DISABLED", "").lower() in (
        "1",
        "true",
        "yes",
        "y",
        "t",
    )
    layers = ({} if disabled else _read_dotenv(Path(".env")), os.environ)
    return {
        name: value.strip()
        for layer in layers
        for name, value in layer.items()
        if value and value.strip()
    }


def _read_dotenv(path: Path) -> Mapping[str, str | None]:
    if not path.is_file():  # a virtual environment is often a folder of this name
        return {}
    from dotenv import dotenv_values

    return dotenv_values(stream=io.StringIO(_decode(path.read_bytes()), newline=None))


def _decode(data: bytes) -> str:
    """PowerShell's `>` saves UTF-16, and Notepad adds a BOM or, on Chinese Windows, uses GBK."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if utf16 else ["utf-8-sig", "gb18030"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise ValueError("Cannot read .env as text. Save it as UTF-8.")
