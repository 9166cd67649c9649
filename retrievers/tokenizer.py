"""Text to search terms, the same way for passages and for queries."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import Stemmer

# Raise this when tokenize() changes: every index then rebuilds its postings.
VERSION = 1

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAS_HAN = re.compile(f"[{HAN}]")
_RUNS = re.compile(rf"([{HAN}]+)|([^\W_{HAN}]+)")
_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\xad\u200b-\u200f\u2060\ufeff\ud800-\udfff]")
_STOP_WORDS = frozenset(
    ["a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no", "not", "of", "on", "or", "such", "that", "the", "their", "then", "there", "these", "they", "this", "to", "was", "will", "with"]
)


def fold(text: str) -> str:
    """Remove the differences that a search ignores: width, case, accents, Traditional forms."""
    if text.isascii():
        return text.lower()
    text = _ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = unicodedata.normalize("NFC", text)
    return _simplifier().convert(text) if _HAS_HAN.search(text) else text


def tokenize(text: str) -> list[str]:
    """English gives stems without stop words; Chinese gives characters and words."""
    terms: list[str] = []
    for chinese, word in _RUNS.findall(fold(text)):
        if chinese:
            import rjieba  # loads its dictionary, which English text never needs

            terms += chinese
            terms += [found for found in rjieba.cut(chinese) if len(found) > 1]
        elif word not in _STOP_WORDS:
            terms.append(_stem(word))
    return terms


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A Stemmer must not be shared between threads, and a new one costs next to nothing.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
