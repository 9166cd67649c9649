"""Text to search terms, the same way for passages and for queries."""

import re
from functools import lru_cache
from itertools import accumulate, pairwise

import Stemmer

from toolrail.documents.folding import fold
from toolrail.text import HAN
from toolrail.text.numerals import NUMERAL, from_chinese

# Raise this when tokenize() changes: every index then rebuilds its postings.
VERSION = 6

_ALPHANUMERIC = rf"[^\W_{HAN}]+"
# Chinese text, or a word with all that is tied to it: KV-2215, v3.2.1, well-known.
_RUNS = re.compile(rf"([{HAN}]+)|({_ALPHANUMERIC}(?:(?:[-‐–_^]|\.(?=\d)){_ALPHANUMERIC})*)")
_PIECES = re.compile(r"\d+(?:\.\d+){0,7}|[^\W\d_]+")
ORDINAL = re.compile(rf"第 ?({NUMERAL}|\d{{1,6}}) ?([条章节款项编篇卷册号届期])")
_DOTTED_DATE = re.compile(r"(19|20)\d\d\.\d\d?\.")
_REMEMBERED_SIZE = 20  # characters; a longer run is a Chinese sentence, which will not come again
_THOUSANDS_COMMA = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")

# "it" is not among them: it is also a department.
_FUNCTION_WORDS = """
    a an and are as at be but by for if in into is no not of on or such that the their then there
    these they this to was will with i me my we our you your he him his she her its them what which
    who whom whose when where why how those am were been being have has had do does did can could
    would should from than s t so about
    的 了 吗 呢 吧 啊 呀 么 着 是 和 与 及 或 在 就 都 也 又 而 把 被 请 请问 一下
    我 你 您 他 她 它 我们 你们 他们 这 那 这个 那个 这些 那些 这样
    什么 啥 怎么 怎样 怎么样 怎么办 如何 哪 哪些 哪个 哪里 哪种 哪儿 谁 为什么 为何 何时 多少
    是否 能否 有没有 是不是 还是 如果 那么 但是 因为 所以
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def tokenize(text: str) -> list[str]:
    """Chinese gives words and characters, so that 年假 finds 年休假. English gives stems."""
    text = fold(_THOUSANDS_COMMA.sub("", text))
    terms = []
    if "第" in text:
        for number, unit in ORDINAL.findall(text):  # 第五百八十五条 is 第585条
            value = int(number) if number.isdecimal() else from_chinese(number)
            terms += [f"{value}{unit}", str(value)]
        text = ORDINAL.sub(r" 第 \2 ", text)
    for word in text.split():
        terms += _remembered_terms(word) if len(word) < _REMEMBERED_SIZE else _terms(word)
    return terms


def _terms(word: str) -> tuple[str, ...]:
    """The terms of what stands between two spaces."""
    terms = []
    for chinese, other in _RUNS.findall(word):
        if chinese:
            terms += _chinese_terms(chinese)
        elif not other.isalpha():
            terms += _code_terms(other)
        elif other not in _STOP_WORDS:
            terms.append(_stem(other))
    return tuple(terms)


_remembered_terms = lru_cache(maxsize=20_000)(_terms)


def _chinese_terms(run: str) -> list[str]:
    import rjieba  # loads its dictionary, which English text never needs

    words = ["" if word in _STOP_WORDS else word for word in rjieba.cut(run)]
    # A word that jieba does not know comes as single characters, side by side.
    unknown = [a + b for a, b in pairwise(words) if len(a) == len(b) == 1]
    return [*(word for word in words if len(word) > 1), *unknown, *"".join(words)]


def _code_terms(code: str) -> list[str]:
    """Its pieces, and the whole without its hyphens, so that KV2215 and KV-2215 find each other."""
    if code.isdecimal():
        return [code]
    terms = []
    pieces = _PIECES.findall(code)
    for piece in pieces:
        if piece.isdigit():
            terms.append(piece)
        elif "." not in piece:
            terms += [] if piece in _STOP_WORDS else [_stem(piece)]
        elif _DOTTED_DATE.match(piece):
            terms += [piece, *piece.split(".")]
        else:  # 3.2 finds 3.2.1, and 1.2.3 does not
            terms += accumulate(piece.split("."), "{}.{}".format)
    if "^" in code:
        terms.append(code)
    elif len(pieces) > 1 and any(piece[0].isdigit() for piece in pieces):
        terms.append("".join(pieces))
    return terms


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A Stemmer must not be shared between threads, and a new one costs next to nothing.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))
