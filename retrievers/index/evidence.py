"""The documents' vote: whether one passage holds more of a question than chance would put there."""

import math
import re
import sqlite3
from functools import cache

import numpy as np

from toolrail.documents.folding import fold
from toolrail.retrievers.index import store
from toolrail.retrievers.index.bm25 import Scorer
from toolrail.retrievers.tokenizer import tokenize
from toolrail.text import is_chinese

_MAX_CHARACTERS = 1000
_CANDIDATES = 5
_CHARACTER = 0.35  # what one Chinese character counts beside a word
_CHANCE = 0.2  # set so that about 97% of the questions of public sets pass on their corpus
_SMALL_CORPUS = 25
_LARGE_CORPUS = 1000

# Words of conversation, which say nothing of a request's subject.
_EVERYDAY = """
    hi hello hey thanks please ok okay yes bye goodbye good morning evening today tomorrow yesterday
    now tell know want need like get give make help many much some any all just also here it one up
    out let time
    你好 您好 谢谢 感谢 再见 好 早上好 早上 晚上 今天 明天 昨天 现在 帮 帮忙 告诉 知道 想 要 需要
    可以 能 会 有 没有 不 给 做 个 一个 几 多久 行 对 能不能 应该
"""
# Words of every subject, which count half.
_COMMON = """
    able add after again ago ask away back bad before begin best better big book bring buy call
    change check come cost day down each early end enough ever every far feel few find first free
    full go great hand happen hear high hold home hour keep kind last late learn least leave left
    less life list little live long look lose lot low mean meet minute money month more most move
    must name near never new next night number off often old only open other over own part pay
    people person place plan play put read really right run same say see send set should show since
    small something soon sort speak start stay still stop sure take talk term thing think too try
    turn two type under until use very wait way week well while without word work write year yet
"""
# A request about oneself is more often an errand, and has to show a little more.
_PERSONAL = re.compile(r"\b(?:i|me|my|your?)\b|[我你]", re.IGNORECASE)


def evidence(db: sqlite3.Connection, scorer: Scorer, question: str) -> float:
    """How likely it is that the documents are about a question, from 0 to 1.

    It is 0.5 where the best passage's match just beats chance, and nearer 1 the further it does.
    It is 0 only if no word matches, as when the question is in another language.
    """
    weights = _subject(question[:_MAX_CHARACTERS])
    matched, asked = _most_held(db, scorer, weights), sum(weights.values())
    if not matched:
        return 0.0
    # More words and more passages both make a match by accident likelier. Weighing the words by
    # idf separated worse: a corpus's commonest words are the best sign of its subject.
    is_personal = _PERSONAL.search(question[:_MAX_CHARACTERS])
    words = asked + 2 if is_personal else asked
    passages = min(scorer.passages, _LARGE_CORPUS)
    chance = _CHANCE * words**0.25 * math.log(2 + passages)
    if asked >= 1:  # a question that one passage holds entirely always counts
        chance = min(chance, 0.9 * asked)
    if matched < chance:  # a small corpus lacks most words, so its no is less sure
        return float(0.5 * (matched / chance) ** (passages / _SMALL_CORPUS))
    return float(matched**3 / (matched**3 + chance**3))


def is_common(term: str) -> bool:
    return term in _terms(_EVERYDAY) or term in _terms(_COMMON)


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
    if phrases:
        for passage in store.best(db, held, _CANDIDATES):
            text = fold(passage.page_content)
            of_phrases = sum(weights[phrase] for phrase in phrases if phrase in text)
            most = max(most, passage.metadata["score"] + of_phrases)
    for phrase in phrases:  # the words of a file's name are only in the index
        held[scorer.holders(db, phrase)[0]] += weights[phrase]
    return max(most, float(held.max()))


def _subject(question: str) -> dict[str, float]:
    """The terms that say what a question is about. Bare numbers do not: any sum has them."""
    return {
        term: _weight(term)
        for term in tokenize(question)
        if not term.isdigit() and term not in _terms(_EVERYDAY)
    }


def _weight(term: str) -> float:
    if len(term) == 1 and is_chinese(term):
        return _CHARACTER
    return 0.5 if term in _terms(_COMMON) else 1.0


@cache
def _terms(words: str) -> frozenset[str]:
    return frozenset(tokenize(words))
