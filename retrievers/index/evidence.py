"""The documents' vote: whether one passage holds more of a question than chance would put there."""

import math
import sqlite3
from functools import cache

import numpy as np

from toolrail.retrievers.index import store
from toolrail.retrievers.index.bm25 import Scorer
from toolrail.retrievers.tokenizer import fold, is_chinese, tokenize

_MAX_CHARACTERS = 1000
_CANDIDATES = 5
_CHARACTER = 0.35  # what one Chinese character counts beside a word
_CHANCE = 0.225  # set so that about 97% of the questions of public sets pass on their corpus
_LARGE_CORPUS = 1000

# Words of conversation, which say nothing of a request's subject.
_EVERYDAY = """
    hi hello hey thanks please ok okay yes bye goodbye good morning evening today tomorrow yesterday
    now tell know want need like get give make help many much some any all just also here it one up
    out let time
    你好 您好 谢谢 感谢 再见 好 早上好 早上 晚上 今天 明天 昨天 现在 帮 帮忙 告诉 知道 想 要 需要
    可以 能 会 有 没有 不 给 做 个 一个 几 多久 行 对 能不能 应该
"""


def evidence(db: sqlite3.Connection, scorer: Scorer, question: str) -> float:
    """0.5 where the match just beats chance, and toward 1 the further it does."""
    weights = _subject(question[:_MAX_CHARACTERS])
    matched, asked = _most_held(db, scorer, weights), sum(weights.values())
    if not matched:
        return 0.0
    # More words and more passages both make a match by accident likelier. Weighing the words by
    # idf separated worse: a corpus's commonest words are the best sign of its subject.
    chance = _CHANCE * asked**0.25 * math.log(10 + min(scorer.passages, _LARGE_CORPUS))
    if asked >= 1:  # a question that one passage holds entirely always counts
        chance = min(chance, 0.9 * asked)
    return float(matched**3 / (matched**3 + chance**3))


def _most_held(db: sqlite3.Connection, scorer: Scorer, weights: dict[str, float]) -> float:
    """The greatest weight of these terms that one passage holds."""
    # Chinese is cut into words differently in different sentences, so its words are looked up
    # in the text of the passages that hold most of the other terms.
    phrases = [term for term in weights if len(term) > 1 and is_chinese(term)]
    held = np.zeros(scorer.rows)
    for term in weights:
        if term not in phrases:
            held[scorer.holders(db, term)[0]] += weights[term]
    most = 0.0
    for passage in store.best(db, held, _CANDIDATES) if phrases else []:
        text = fold(passage.page_content)
        most = max(most, passage.metadata["score"] + sum(weights[p] for p in phrases if p in text))
    for phrase in phrases:  # the words of a file's name are only in the index
        held[scorer.holders(db, phrase)[0]] += weights[phrase]
    return max(most, float(held.max()))


def _subject(question: str) -> dict[str, float]:
    """The terms that say what a question is about. Bare numbers do not: any sum has them."""
    return {
        term: _CHARACTER if len(term) == 1 and is_chinese(term) else 1.0
        for term in tokenize(question)
        if not term.isdigit() and term not in _everyday()
    }


@cache
def _everyday() -> frozenset[str]:
    return frozenset(tokenize(_EVERYDAY))
