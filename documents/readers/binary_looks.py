"""Finding the hidden and raised text in a DOC or PPT file, to warn that it is read as ordinary.

The layouts are those of Microsoft's [MS-DOC] and [MS-PPT].
"""

import io
import re
import struct
from collections.abc import Iterator

from xlrd.compdoc import CompDoc

HIDDEN_TEXT = "hidden text, which is searched too"
HIDDEN_SLIDES = "hidden slides, which are searched too"
RAISED = "raised digits, so that 10⁶ reads as 106"

_PAGE = 512
_STYLES_AT, _FORMATS_AT = 0xA2, 0xFA  # in a DOC's header, where its table stream has these
_VANISH = re.compile(rb"\x3c\x08[\x01\x81]")
_SUPERSCRIPT = b"\x48\x2a\x01"
_SLIDE_SETTINGS, _WIDE_TEXT, _NARROW_TEXT, _TEXT_STYLES = 0x03F9, 0x0FA0, 0x0FA8, 0x0FA1
# A style has a mask of flags, and then a field of so many bytes for each that is set.
_BEFORE_TABS = {0xF: 2, 0x20: 4} | dict.fromkeys(
    [0x10, 0x40, 0x80, 0x100, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000], 2
)
_AFTER_TABS = {0x10000: 2, 0xE0000: 2, 0x200000: 2}
_BEFORE_HEIGHT = {0x40000: 4} | dict.fromkeys(
    [0xFFFF, 0x10000, 0x20000, 0x200000, 0x400000, 0x800000], 2
)
_TABS, _HEIGHT = 0x100000, 0x80000


def misread(data: bytes) -> list[str]:
    """What the file has that is not read as it shows."""
    try:
        file = CompDoc(data, logfile=io.StringIO(), ignore_workbook_corruption=True)
        slides = file.get_named_stream("PowerPoint Document")
        return sorted(set(_in_slides(slides) if slides else _in_text(file)))
    except Exception:  # anydoc has read it, so this must not refuse it
        return ["formatting that cannot be checked, so any hidden text is searched too"]


def _in_text(file: CompDoc) -> Iterator[str]:
    text = file.get_named_stream("WordDocument")
    table = file.get_named_stream("1Table" if text[11] & 2 else "0Table")
    start, size = struct.unpack_from("<II", text, _STYLES_AT)
    if _VANISH.search(table, start, start + size):
        yield HIDDEN_TEXT
    start, size = struct.unpack_from("<II", text, _FORMATS_AT)
    count = (size - 4) // 8
    for number in struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1)):
        page = text[number * _PAGE : (number + 1) * _PAGE]
        runs = page[-1]
        for run, first in enumerate(struct.unpack_from(f"<{runs}I", page)):
            at = 2 * page[4 * (runs + 1) + run]
            formats = page[at + 1 : at + 1 + page[at]] if at else b""
            if _VANISH.search(formats):
                yield HIDDEN_TEXT
            if _SUPERSCRIPT in formats and text[first] in b"-0123456789":
                yield RAISED


def _in_slides(stream: bytes) -> Iterator[str]:
    at, text = 0, b""
    while at + 8 <= len(stream):
        version, kind, size = struct.unpack_from("<HHI", stream, at)
        at += 8
        if version & 0xF == 0xF:  # it holds the records that follow
            continue
        record = stream[at : at + size]
        at += size
        if kind == _SLIDE_SETTINGS and record[10] & 4:
            yield HIDDEN_SLIDES
        elif kind in (_WIDE_TEXT, _NARROW_TEXT):
            text = record[::2] if kind == _WIDE_TEXT else record  # a byte for each character
        elif kind == _TEXT_STYLES and text:
            if any(text[start] in b"-0123456789" for start in _raised_runs(record, len(text))):
                yield RAISED
            text = b""


def _raised_runs(styles: bytes, length: int) -> Iterator[int]:
    """Where they start in a text. The paragraphs' styles come before the characters'."""
    at = covered = 0
    while covered <= length and at < len(styles):
        count, _, mask = struct.unpack_from("<IHI", styles, at)
        at += 10 + _size_of(mask, _BEFORE_TABS)
        if mask & _TABS:
            at += 2 + 4 * struct.unpack_from("<H", styles, at)[0]
        at += _size_of(mask, _AFTER_TABS)
        covered += count
    covered = 0
    while covered < length and at < len(styles):
        count, mask = struct.unpack_from("<II", styles, at)
        at += 8 + _size_of(mask, _BEFORE_HEIGHT)
        if mask & _HEIGHT:
            if struct.unpack_from("<h", styles, at)[0] > 0:
                yield covered
            at += 2
        covered += count


def _size_of(mask: int, fields: dict[int, int]) -> int:
    return sum(size for flags, size in fields.items() if mask & flags)
