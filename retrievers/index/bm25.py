"""Exact BM25 over the postings. The tests hold it equal to rank-bm25."""

import math
import sqlite3
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from toolrail.retrievers.index import postings
from toolrail.text import is_chinese

K1 = 1.0
B = 0.9


def query_weights(terms: Sequence[str]) -> dict[str, float]:
    """Repeats count less and less. A Chinese word counts half, as its characters count too."""
    return {
        term: math.sqrt(repeats) * (0.5 if len(term) > 1 and is_chinese(term) else 1.0)
        for term, repeats in Counter(terms).items()
    }


class Scorer:
    """Scores queries against one revision of the index. Arrays are indexed by passage row.

    Given `only` some rows, it scores as if there were no others: hidden text moves no score.
    """

    def __init__(self, db: sqlite3.Connection, only: Sequence[int] | None = None) -> None:
        pairs = postings.read(db, postings.LENGTHS)
        wanted = pairs[:, 1] != postings.DELETED if only is None else np.isin(pairs[:, 0], only)
        rows, lengths = pairs[wanted].T
        self.passages = len(rows)
        self.rows = int(pairs[:, 0].max(initial=0)) + 1
        self.visible = np.zeros(self.rows, bool)
        self.visible[rows] = True
        self._has_others = len(rows) < len(pairs)
        average = lengths.mean() if lengths.any() else 1.0
        self._damping = np.ones(self.rows)
        self._damping[rows] = K1 * (1 - B + B * lengths / average)

    def scores(
        self, db: sqlite3.Connection, terms: Sequence[str]
    ) -> tuple[NDArray[np.float64], float]:
        """Each passage's score, and the score of an average passage that held every term once."""
        scores = np.zeros(self.rows)
        ideal = 0.0
        for term, emphasis in query_weights(terms).items():
            rows, counts = self.holders(db, term)
            weight = emphasis * self.idf(len(rows))
            gains = self._damping.take(rows)  # then in place: common terms have long lists
            gains += counts
            np.divide(counts, gains, out=gains)
            gains *= weight * (K1 + 1)
            np.add.at(scores, rows, gains)
            ideal += weight
        return scores, ideal

    def coverage(self, db: sqlite3.Connection, terms: Sequence[str]) -> NDArray[np.float64]:
        """The weight of the terms that each passage holds, however often and however long it is."""
        held = np.zeros(self.rows)
        for term, emphasis in query_weights(terms).items():
            rows = self.holders(db, term)[0]
            held[rows] += emphasis * self.idf(len(rows))
        return held

    def holders(
        self, db: sqlite3.Connection, term: str
    ) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """The rows of the passages that hold a term, and how often each does."""
        pairs = postings.read(db, term)
        rows, counts = pairs[:, 0].astype(np.intp), pairs[:, 1]
        if self._has_others:
            visible = self.visible[rows]
            return rows[visible], counts[visible]
        return rows, counts

    def idf(self, holders: int) -> float:
        # Lucene's form is always positive, so that corpora of one or two passages rank rightly.
        return math.log(1 + (self.passages - holders + 0.5) / (holders + 0.5))
