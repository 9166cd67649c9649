"""Bytes to text, in the encodings that Chinese and Western computers save."""

import re
from contextlib import suppress
from pathlib import Path

# With few candidates, a few characters are enough to tell GBK from Big5.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = (*_UNICODE, "gb18030", "big5hkscs", "cp1252", "cp1251")
# Controls, and with the escape character the rest of a colour code.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff](?:(?<=\x1b)\\[[0-9;]*m)?")
_LINE_ENDS = re.compile("\r\r?\n|[\r\x0b\x0c]")


class Unreadable(ValueError):
    """A file gives no passages. The message is the reason, as the user will read it."""


def decode(data: bytes) -> str:
    """The text, with \\n for every line end. Raises Unreadable if it is not text."""
    with suppress(UnicodeDecodeError):
        text = data.decode("utf-8-sig")
        if not _INVISIBLE.search(text):  # UTF-16 and binary data have such characters
            return _LINE_ENDS.sub("\n", text)
    import chardet  # its models take 35 MB in each worker

    encoding = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, no_match_encoding="utf-8"
    )["encoding"]
    if not encoding:
        raise Unreadable("binary data, not text")
    text = data.decode(encoding, errors="replace")
    if text.count("\ufffd") > 1 + len(text) / 20:
        raise Unreadable("not text in a known encoding; save it as UTF-8")
    return _LINE_ENDS.sub("\n", _INVISIBLE.sub("", text))


def read_text(path: Path, megabytes: int, if_missing: str) -> str:
    """A file that the user has named. `if_missing` tells them what to give."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. {if_missing}")
    if path.stat().st_size > megabytes * 10**6:
        raise ValueError(f"{path} is larger than {megabytes} MB. Use a part of it.")
    try:
        return decode(path.read_bytes())
    except Unreadable as error:
        raise ValueError(f"Cannot read {path}: {error}.") from None
