"""The words of a page, from PDFium. A call for each character would cost more than all else, so
only a word's ends are looked up, unless they show that something is odd between them."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium

from toolrail.documents.readers.outline import superscript
from toolrail.documents.readers.pdf.calls import unchecked
from toolrail.documents.readers.pdf.geometry import SOFT_HYPHEN, WIDE, Word
from toolrail.documents.readers.symbols import MARKS, symbol
from toolrail.text import whole_characters

_WORD = re.compile(f"[^\\s{SOFT_HYPHEN}]+{SOFT_HYPHEN}?")
# A pattern that starts with its rare character, and only then looks back, is found much faster.
_LINE_END_HYPHEN = re.compile(r"[\x02\ufffe](?<=\w.)(?=\w)")
_NEXT_CURRENCY = re.compile(r"[$€£¥](?<=[\d)—].)(?= *[\d(—])")  # of the next cell, as in 210$ 44
_MAY_BE_SYMBOL = re.compile(
    r"[\uf020-\uf0ff¨ûüýþnopqrxOPQRST£](?:(?<=[\uf020-\uf0ff¨ûüýþ])|(?![!-~])(?<![!-~].))"
)
_DIGITS = re.compile(r"\d+")  # that may be a power, or a footnote's mark
_NO_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
_GLYPH_NAMES = re.compile(r"(?:/[A-Za-z]{1,5}[0-9A-F]{2,5}){3}|\(cid:\d+\)")
_LEGIBLE = re.compile(r"\W?(?:[A-Z]?[a-z]*[aeiouy][a-z]*|\d[\d,.]*)\W{0,2}")
_BOLD = re.compile(r"bold|black|heavy|demi|medi\b|simhei|cmbx|sfbx", re.IGNORECASE)
_STROKED = 2  # the render mode with which Word makes a Chinese font bold
_SAMPLES = 25

_get_origin = unchecked(pdfium.FPDFText_GetCharOrigin)
_get_box = unchecked(pdfium.FPDFText_GetLooseCharBox)


class TextLayer:
    def __init__(self, textpage: Any) -> None:
        self._page = textpage.raw
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._box, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._to_x, self._to_y, self._to_box = map(ctypes.byref, (self._x, self._y, self._box))
        count = textpage.count_chars()
        text = textpage.get_text_range(errors="replace") if count > 0 else ""
        if len(text) != count:  # it has left out or merged some, so positions would be off
            codes = (pdfium.FPDFText_GetUnicode(self._page, at) for at in range(count))
            text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._text = _MAY_BE_SYMBOL.sub(self._as_drawn, _LINE_END_HYPHEN.sub(SOFT_HYPHEN, text))
        self._spans = _spans_of_words(self._text)
        self._sample = [start for start, _ in self._spans[:: len(self._spans) // _SAMPLES + 1]]
        turns = Counter(turn for at in self._sample if (turn := self._type(at)[1]) is not None)
        self._turn = max(turns, key=turns.__getitem__, default=0)
        self.is_garbled = False

    def upright(self, x: float, y: float) -> tuple[float, float]:
        """A place as the reader has it, who turns the page to suit most of its text."""
        return ((x, -y), (y, x), (-x, y), (-y, -x))[self._turn]

    def words(self) -> list[Word]:
        """In the order of drawing, without overprinted repeats, watermarks and garbage."""
        found: list[Word] = []
        printed: dict[str, list[Word]] = {}
        for word in self._placed(self._legible_spans()):
            twins = printed.get(word.text)
            if twins is None:
                printed[word.text] = [word]
            elif _is_overprinted(word, twins):
                continue
            else:
                twins.append(word)
            if not word.text.isprintable():
                word = _cleaned(word)
            if word.text:
                found.append(word)
        return found

    def characters(self, word: Word) -> list[Word]:
        """Where each character of a word is, to cut it where a table's rule runs through it."""
        if not self._text.startswith(word.text, word.at):
            return [word]
        return [self._character(at, word.size) for at in range(word.at, word.at + len(word.text))]

    def is_bold(self, word: Word) -> bool:
        drawn = pdfium.FPDFText_GetTextObject(self._page, word.at)
        is_stroked = pdfium.FPDFTextObj_GetTextRenderMode(drawn) == _STROKED
        return bool(is_stroked or _is_bold_font(self._font(word.at)))

    def _font(self, at: int) -> str:
        name = ctypes.create_string_buffer(200)
        pdfium.FPDFText_GetFontInfo(self._page, at, name, len(name), None)
        return name.value.decode("latin-1")

    def _as_drawn(self, character: re.Match[str]) -> str:
        """The tick or the sign that a symbol font draws for a character, or else the character."""
        return symbol(self._font(character.start()), ord(character[0])) or character[0]

    def _legible_spans(self) -> list[tuple[int, int]]:
        """A font with no map to Unicode gives its own codes, which seldom spell anything."""
        text, spans = self._text, self._spans
        unmapped = []
        if any(pdfium.FPDFText_HasUnicodeMapError(self._page, at) for at in self._sample):
            unmapped = [s for s in spans if pdfium.FPDFText_HasUnicodeMapError(self._page, s[0])]
            # A bullet from a symbol font may stand right before good text.
            unmapped = [
                s for s in unmapped if pdfium.FPDFText_HasUnicodeMapError(self._page, s[1] - 1)
            ]
            unmapped = [(at, end) for at, end in unmapped if text[at] not in MARKS]
        legible = sum(end - at for at, end in unmapped if _LEGIBLE.fullmatch(text, at, end))
        garbage = set(unmapped) if 2 * legible < sum(end - at for at, end in unmapped) else set()
        may_name_glyphs = "/" in text or "(cid:" in text
        if (may_name_glyphs and _GLYPH_NAMES.search(text)) or _NO_CHARACTER.search(
            "".join(text.split())
        ):
            garbage |= {(at, end) for at, end in spans if _is_garbage(text[at:end])}
        if not garbage:
            return spans
        lost = sum(end - at for at, end in garbage)
        self.is_garbled = lost > 0.3 * sum(end - at for at, end in spans)
        return [span for span in spans if span not in garbage]

    def _placed(self, spans: list[tuple[int, int]]) -> Iterator[Word]:
        height, size, turn = -1.0, 1.0, None
        last_start, last_end = -1, 0
        whole, origin_of, end_of = self._text, self._origin, self._end
        has_wide = bool(WIDE.search(whole))
        for start, end in spans:
            text = whole[start:end]
            between = whole[last_end:start]
            is_spaced = between == " " or (between and not between.strip(" \xa0"))
            follows = last_start if is_spaced else -1
            last_start, last_end = start, end
            left, y = origin_of(start)
            right, own_height = end_of(end - 1)
            if abs(own_height - height) > 0.01:
                height, (size, turn) = own_height, self._type(start)
                is_flat = 0 < height < size and abs(right - left - size) < 0.1 * size  # as 一 is
                if not (is_flat or 0.4 * height < size < 2.5 * height):
                    size = max(height, 1)
            if turn is None:  # a slanting watermark
                continue
            is_close = has_wide and self._is_close(start)
            word = Word._make((text, left, right, y, size, start, is_close, follows))
            ems = (end - start + (len(WIDE.findall(text)) if has_wide else 0)) / 2
            is_even = 0.6 * ems < (right - left) / size < 1.4 * ems + 1
            if turn != self._turn:
                yield word._replace(right=left + size)
            elif (is_even and (text.isalpha() or not self._has_power(word))) or len(text) < 2:
                yield word
            else:
                yield from self._one_by_one(word)

    def _is_close(self, start: int) -> bool:
        """PDFium adds a space for the gap that Word leaves between Chinese and Latin text."""
        is_by_chinese = start > 1 and WIDE.search(self._text, start - 2, start + 1)
        return bool(is_by_chinese and pdfium.FPDFText_IsGenerated(self._page, start - 1))

    def _has_power(self, word: Word) -> bool:
        for digits in _DIGITS.finditer(word.text, 1):
            _, y = self._origin(word.at + digits.end() - 1)
            if word.y - y > 0.2 * word.size:
                return True
        return False

    def _one_by_one(self, whole: Word) -> Iterator[Word]:
        """The words in a run of characters that overprint, leap, or rise to a power."""
        size, word, last = whole.size, None, None
        for one in self.characters(whole):
            if word and last:
                rise, gap = (word.y - one.y) / size, (one.left - word.right) / size
                is_in_place = math.dist((one.left, one.y), (last.left, last.y)) < 0.15 * size
                is_repeat = is_in_place and one.text == last.text
                is_ligature = is_in_place and one.left == last.left
                is_ligature = is_ligature and (not is_repeat or one.text == "f")
                if is_repeat and not is_ligature:
                    continue
                if is_ligature or (-0.3 < gap < 0.5 and -0.5 < rise < 0.7):
                    is_power = rise > 0.2 and one.text in "-−0123456789"
                    text = word.text + (superscript(one.text) if is_power else one.text)
                    word, last = word._replace(text=text, right=one.right), one
                    continue
                yield word
            word = last = (
                one if word else one._replace(is_close=whole.is_close, follows=whole.follows)
            )
        if word:
            yield word

    def _character(self, at: int, size: float) -> Word:
        left, y = self._origin(at)
        return Word(self._text[at], left, self._end(at)[0], y, size, at)

    def _origin(self, at: int) -> tuple[float, float]:
        _get_origin(self._page, at, self._to_x, self._to_y)
        if not self._turn:
            return self._x.value, -self._y.value
        return self.upright(self._x.value, self._y.value)

    def _end(self, at: int) -> tuple[float, float]:
        """A character's right edge, and its font's height."""
        box = self._box
        _get_box(self._page, at, self._to_box)
        if self._turn % 2:
            return box.top if self._turn == 1 else -box.bottom, box.right - box.left
        return -box.left if self._turn else box.right, box.top - box.bottom

    def _type(self, at: int) -> tuple[float, int | None]:
        """A character's size, and its quarter turns unless it slants."""
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._page, at, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(self._page, at)) * math.hypot(matrix.c, matrix.d)
        turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        return size, round(turns) % 4 if abs(turns - round(turns)) < 0.12 else None


def _spans_of_words(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends. A currency sign that touches the amount before is apart."""
    cuts = {found.start() for found in _NEXT_CURRENCY.finditer(text)}
    if not cuts:
        return list(map(re.Match.span, _WORD.finditer(text)))
    spans: list[tuple[int, int]] = []
    for word in _WORD.finditer(text):
        start, end = word.span()
        inside = sorted(cuts.intersection(range(start + 1, end)))
        spans += pairwise([start, *inside, end])
    return spans


@lru_cache(maxsize=256)
def _is_bold_font(name: str) -> bool:
    return bool(_BOLD.search(name))


def _is_garbage(word: str) -> bool:
    return bool(_GLYPH_NAMES.search(word)) or 2 * len(_NO_CHARACTER.findall(word)) > len(word) > 1


def _is_overprinted(word: Word, twins: list[Word]) -> bool:
    near, left, y = 0.2 * word.size, word.left, word.y
    for twin in twins[-200:]:
        if -near < twin.y - y < near and -near < twin.left - left < near:
            return True
    return False


def _cleaned(word: Word) -> Word:
    # Where a character takes two UTF-16 units, they come one at a time.
    text = whole_characters(word.text)
    return word._replace(text=_NO_CHARACTER.sub("", text))
