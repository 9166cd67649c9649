"""Bytes to text, in the encodings that Chinese and Western computers save.

General detectors need a few sentences to tell GBK from Big5. Knowing the candidates, a few
characters are enough: the right one is the one that spells common characters and real words.
"""

import codecs
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from toolrail.retrievers.tokenizer import HAN, fold

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_LEGACY = ("cp1252", "gb18030", "cp950", "big5hkscs")  # the first wins a tie
_WIDE = ("utf-16-le", "utf-16-be")
_SAMPLE_RUNS = 300
_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,50}")
# Western text has one such character at a time, or a few within a word or beside a quote mark.
_WESTERN = re.compile(
    "[À-ÿŒœŠšŽž€£¥¢§©®™°±µ·•¿¡ºª´²³½¼¾]|(?<=[A-Za-z])[À-ÿ]{2,3}|[à-ÿ]{2}"
    "|[\xa0-ÿ€]?[\xa0«»…–—‘’“”„]{1,3}[\xa0-ÿ€]?"
)
_CHINESE = re.compile(f"[{HAN}]+")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff]")
_COLOUR_CODES = re.compile("\x1b\\[[0-9;]*m")
_LINE_ENDS = re.compile("\r\r?\n|[\r\x0b\x0c]")


class Unreadable(ValueError):
    """A file gives no passages. The message is the reason, as the user will read it."""


def decode(data: bytes) -> str:
    """The text, with \\n for every line end. Raises Unreadable if it is not text."""
    text = _COLOUR_CODES.sub("", _decode(data))
    cleaned = _CONTROLS.sub("", text)
    if len(text.rstrip("\0")) - len(cleaned) > 4 + len(text) / 20:
        raise Unreadable("binary data, not text")
    return _LINE_ENDS.sub("\n", cleaned)


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark) and (text := _nearly(data, encoding)) is not None:
            return text
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\0" in data:  # UTF-16 with no mark: every space, digit and line end has a zero byte
        wide = [text for encoding in _WIDE if (text := _nearly(data, encoding))]
        text = max(wide, key=_familiar_share, default="")
        if _familiar_share(text) > 0.8:
            return text
    utf8 = _nearly(data, "utf-8")
    # A few GBK characters can be valid UTF-8 by chance, so a short text has to earn it.
    if utf8 is not None and (utf8.isascii() or len(data) - len(utf8) > 12):
        return utf8
    legacy = [text for encoding in _LEGACY if (text := _nearly(data, encoding))]
    best = max([*legacy, data.decode(errors="replace")], key=_plausibility)
    if utf8 is not None:
        return best if _plausibility(best) > _plausibility(utf8) + 1 else utf8
    if _plausibility(best) < 0.4:
        raise Unreadable("not text in a known encoding; save it as UTF-8")
    return best


def _nearly(data: bytes, encoding: str) -> str | None:
    """The text, if at most a stray byte here and there is wrong, as in a file that was cut off."""
    with suppress(UnicodeDecodeError):
        return data.decode(encoding)
    text = data.decode(encoding, errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    return text if text.count("\ufffd") * 10 <= beyond_ascii else None


def _familiar_share(text: str) -> float:
    sample = text[:2000]
    familiar = sum("\t" <= char <= "\xff" or _is_common(char) for char in sample)
    return familiar / (len(sample) or 1)


def _plausibility(text: str) -> float:
    """0 for gibberish, 1 if all that is not ASCII is common, up to 2 if it also makes words."""
    points = total = 0.0
    for run in islice(_NOT_ASCII.finditer(text), _SAMPLE_RUNS):
        total += len(run[0])
        if _WESTERN.fullmatch(text, *run.span()):
            points += len(run[0])
            continue
        points += sum(map(_is_common, run[0]))
        for chinese in _CHINESE.findall(run[0]):
            import rjieba

            points += sum(len(word) for word in rjieba.cut(fold(chinese), False) if len(word) > 1)
    return points / (total or 1)


@lru_cache(maxsize=20_000)
def _is_common(character: str) -> bool:
    """Chinese punctuation, or one of the 3,755 everyday characters of GB 2312 in either form."""
    if character in "，。、；：？！“”‘’（）《》「」【】—…％￥\u3000":
        return True
    return b"\xb0\xa1" <= fold(character).encode("gb2312", errors="ignore") <= b"\xd7\xf9"
