"""Finding a model's quote in a file.

Spacing, line breaks, case, width, quotation marks and Markdown's signs may differ. Words and
figures may not. What is shown afterwards is the file's own text, never the model's copy.
"""

import re
from array import array
from functools import lru_cache

from toolrail.documents.folding import ordinary
from toolrail.text import HALF_WIDTH, HAN

Span = tuple[int, int]

_IGNORED = frozenset("\"'`´‘’‚‛“”„‟«»‹›「」『』〝〞*_|#\\•·\xad\u200b\u200c\u200d\u2060\ufeff")
_ALIKE = {"。": ".", "、": ",", "【": "[", "】": "]", "￥": "¥"} | dict.fromkeys("‐‑‒–—―−", "-")
_ELLIPSIS = re.compile(r"\[?(?:\. ?\. ?\.+|…+)\]?")
_SPACED_LETTER = rf"[^\W_{HAN}ぁ-ヿ]"
_NUMERAL = "[〇零一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟0-9]"
# Places where no quote may begin or end: in un|lawful, non-|exclusive, 1,|000 or 三|十.
_INSIDE_A_WORD = re.compile(
    rf"(?<={_SPACED_LETTER})-?{_SPACED_LETTER}|(?<={_SPACED_LETTER}-){_SPACED_LETTER}"
    rf"|(?<=\d)[.,]\d|(?<=\d[.,])\d|(?<={_NUMERAL}){_NUMERAL}"
)
_LONGEST_SPAN = 1_500  # characters, of a quote with its omissions filled in
_SHORTEST_PIECE = 20  # that can stand for a quote whose other pieces are far away


class QuoteFinder:
    def __init__(self, text: str) -> None:
        self._text = text
        self._bare, self._positions = _bare_with_positions(text)

    def find(self, quote: str) -> list[Span]:
        """Where the quote stands: in one span, in none, or in several if its pieces lie apart.

        Words that were left out for "..." are put back, since one of them may be "not".
        """
        whole = self._first(quote, 0)
        if whole:
            return [whole]
        pieces = [piece for piece in _ELLIPSIS.split(quote) if bare(piece)]
        spans: list[Span] = []
        for piece in pieces:
            span = self._first(piece, spans[-1][1] if spans else 0) or self._first(piece, 0)
            if not span:
                return []
            spans.append(span)
        if not spans:
            return []
        start, end = min(spans)[0], max(end for _, end in spans)
        if end - start <= _LONGEST_SPAN:
            return [(start, end)]
        return [(start, end) for start, end in spans if end - start >= _SHORTEST_PIECE]

    def _first(self, quote: str, after: int) -> Span | None:
        wanted = bare(quote)
        at = self._bare.find(wanted) if wanted else -1
        while at >= 0:
            start, end = self._positions[at], self._positions[at + len(wanted) - 1] + 1
            is_cut = any(_INSIDE_A_WORD.match(self._text, edge) for edge in (start, end))
            if start >= after and not is_cut:
                return start, self._with_closing_marks(end)
            at = self._bare.find(wanted, at + 1)
        return None

    def _with_closing_marks(self, end: int) -> int:
        while end < len(self._text) and self._text[end] in ".。”’」』":
            end += 1
        return end


def bare(text: str) -> str:
    """What must be equal in two texts that say the same. Punctuation at the ends is no part."""
    return _bare_with_positions(text)[0].strip(" ,;:!?").rstrip(".-")


def _bare_with_positions(text: str) -> tuple[str, "array[int]"]:
    """The text without all that may differ, and where each character that is left stood."""
    kept: list[str] = []
    positions = array("L")
    follows_a_gap = False
    for position, character in enumerate(text):
        plain = _plain(character)
        is_hyphen = plain == "-" and not text[position + 1 : position + 2].isdigit()
        if not plain or is_hyphen:
            follows_a_gap = True
            continue
        if follows_a_gap and plain.isdigit() and kept and kept[-1].isdigit():
            plain = " " + plain  # 7 | 41 is not 741
        follows_a_gap = False
        for one in plain:
            kept.append(one)
            positions.append(position)
    return "".join(kept), positions


@lru_cache(maxsize=16_384)
def _plain(character: str) -> str:
    character = character.translate(HALF_WIDTH)
    if character.isspace() or character in _IGNORED:
        return ""
    return _ALIKE.get(character) or ordinary(character).casefold()
