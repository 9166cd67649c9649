"""The one place where settings are read from the process and from `.env`."""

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
    import chardet
    from dotenv import dotenv_values

    # PowerShell's `>` saves UTF-16, and Notepad adds a BOM or, on Chinese Windows, uses GBK.
    saved_as = ["utf-8", "utf-8-sig", "utf-16", "gb18030"]
    found = chardet.detect(path.read_bytes(), include_encodings=saved_as, no_match_encoding=None)
    if not found["encoding"]:
        raise ValueError("Cannot read .env as text. Save it as UTF-8.")
    return dotenv_values(path, encoding=found["encoding"])
