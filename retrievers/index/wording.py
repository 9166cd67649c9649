"""What a query asks for that the documents do not have: a word, or its whole language."""

import re
import sqlite3
from collections import Counter
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from toolrail.documents.folding import fold
from toolrail.retrievers.frequencies import frequencies
from toolrail.retrievers.index.bm25 import Scorer
from toolrail.retrievers.index.evidence import is_common
from toolrail.retrievers.tokenizer import tokenize
from toolrail.text import HAN, is_chinese, spaced_words

_MAX_CHARACTERS = 600
_MAX_READ = 300  # passages that hold all the characters of a word
_SAMPLE = 60
_EVERYDAY = 2e-5  # as a share of all words that are written: about the 4,000 commonest
_RUNS = re.compile(rf"([{HAN}]+)|([^\W_{HAN}]+(?:-\d+)*)")
# Words that say what to do with the documents, and not what to find in them.
_REQUESTS = """
    doc docx md pdf pptx txt xlsx csv html differ folder overview summarise summarize
    知识库 文档 文件 文件夹 资料 内容 问题 情况 区别 差别 规定 标准 公司 时候 东西 意思
    要点 总数
"""


def missing_words(db: sqlite3.Connection, scorer: Scorer, query: str) -> list[str]:
    """The uncommon words of a query that no passage holds."""
    missing = []
    for word in dict.fromkeys(_subject_words(query[:_MAX_CHARACTERS])):
        if is_chinese(word):
            is_held = _holds_chinese(db, scorer, word)
        else:
            is_held = len(scorer.holders(db, _telling_term(word))[0]) > 0
        if not is_held:
            missing.append(word)
    return missing


def _holds_chinese(db: sqlite3.Connection, scorer: Scorer, word: str) -> bool:
    """Whether a passage has the word, or its characters in order with at most one between each.

    Words are cut differently in different sentences, and 年假 is short for 年休假.
    """

    def holders(term: str) -> NDArray[np.intp]:
        return scorer.holders(db, term)[0]

    folded = fold(word)
    if len(holders(folded)):
        return True
    characters = [term for term in tokenize(word) if len(term) == 1] or [folded]
    with_all_characters = reduce(np.intersect1d, map(holders, characters))
    if len(with_all_characters) > _MAX_READ:  # too many to read, so it is not called missing
        return True
    spelling = re.compile(".?".join(folded))
    return any(spelling.search(fold(_text(db, row))) for row in with_all_characters)


def _telling_term(word: str) -> str:
    """A word's stem, or a code's last piece: FY2023 is found wherever 2023 is."""
    terms = tokenize(word)
    numbers = [term for term in terms if term.isdecimal()]
    return numbers[-1] if numbers else terms[-1]


def is_everyday(word: str) -> bool:
    """Whether documents could well say the same without this English word."""
    return frequencies("en").get(fold(word), 0) > _EVERYDAY


def languages(db: sqlite3.Connection, within: NDArray[np.bool_]) -> set[str]:
    """The languages of at least a tenth of the passages, going by a sample."""
    rows = np.flatnonzero(within)
    sample = rows[:: len(rows) // _SAMPLE + 1]
    counts = Counter(language_of(_text(db, row)) for row in sample)
    return {
        language for language, count in counts.items() if language and count * 10 >= len(sample)
    }


def language_of(text: str) -> str:
    """Chinese or English. It is empty for other scripts, and for bare numbers."""
    if is_chinese(text):
        return "Chinese"
    words = spaced_words(text)
    in_ascii = [word for word in words if word.isascii()]
    return "English" if len(in_ascii) > len(words) / 2 else ""


def _subject_words(query: str) -> list[str]:
    """A query's uncommon nouns, names and codes. Other words have too many synonyms."""
    requests = set(tokenize(_REQUESTS)).union(_REQUESTS.split())
    words = []
    for word in _likely_nouns(query):
        terms = [fold(word)] if is_chinese(word) else tokenize(word)
        if terms and terms[-1] not in requests and not is_common(terms[-1]):
            words.append(word)
    return words


def _likely_nouns(query: str) -> list[str]:
    """Chinese words tagged as nouns, and other words that look like no number, adverb or verb."""
    words = []
    for chinese, other in _RUNS.findall(query):
        if chinese:
            import rjieba

            for word, kind in rjieba.tag(chinese):
                if kind.startswith("n") and len(word) > 1:
                    words.append(word)
        elif len(other) > 2 and not other[0].isdigit() and not other.endswith(("ly", "ed")):
            words.append(other)
    return words


def _text(db: sqlite3.Connection, row: int) -> str:
    return str(db.execute("SELECT text FROM texts WHERE row = ?", (int(row),)).fetchone()[0])
