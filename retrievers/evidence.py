"""The documents' vote: how likely they are to have something to say about a question."""

import sqlite3

from toolrail.retrievers.bm25 import Scorer
from toolrail.retrievers.tokenizer import tokenize


def evidence(db: sqlite3.Connection, scorer: Scorer, question: str) -> float:
    scores, ideal = scorer.scores(db, tokenize(question[:1000]))
    return min(1.0, 2 * float(scores.max()) / ideal) if ideal else 0.0
