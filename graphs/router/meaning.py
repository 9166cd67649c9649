"""Routing by meaning: a request's embedding against those of the domains' own texts."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings

from toolrail.graphs.router.words import Floats

_NEIGHBOURS = 50
_RIDGE = 0.05
_TEXTS_AT_ONCE = 256


class _Remembering(Embeddings):
    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        self._vectors: dict[str, list[float]] = {}

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        new = [text for text in texts if text not in self._vectors]
        if new:
            vectors = self._embeddings.embed_documents(new)
            _unit(np.array(vectors))  # raises if they are unfit to keep
            self._vectors.update(zip(new, vectors, strict=True))
        return [self._vectors[text] for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self._embeddings.embed_query(text)


def remembering(embeddings: Embeddings) -> Embeddings:
    """Embeddings that embed each domain's texts once, however many routers learn from them."""
    return embeddings if isinstance(embeddings, _Remembering) else _Remembering(embeddings)


class Meaning(NamedTuple):
    domains: Floats
    topics: Floats  # cosines


class MeaningScorer:
    """Scores on the scale of WordScorer's. `sizes` cuts the texts into topics, such as a tool."""

    def __init__(
        self,
        embeddings: Embeddings,
        texts: Sequence[str],
        labels: Sequence[int],
        sizes: Sequence[int],
    ) -> None:
        self._embeddings = embeddings
        self._texts, self._labels = list(texts), np.array(labels)
        self._firsts = np.cumsum(sizes) - sizes
        self._count = max(labels) + 1
        self._lock = threading.Lock()
        self._learnt = False
        # Each turn of a conversation comes back as history.
        self.scores = lru_cache(maxsize=256)(self._scores)

    def _learn(self) -> None:
        """Embed the domains' texts, and average them into one vector for each topic."""
        starts = range(0, len(self._texts), _TEXTS_AT_ONCE)
        batches = (self._texts[start : start + _TEXTS_AT_ONCE] for start in starts)
        vectors = _unit(np.vstack([self._embeddings.embed_documents(batch) for batch in batches]))
        # Some models give any two texts a cosine of 0.8. Without the mean, all models look alike.
        self._mean = vectors.mean(axis=0)
        self._vectors = _unit(vectors - self._mean)
        self._topic_vectors = _unit(np.add.reduceat(self._vectors, self._firsts))
        self._topic_labels = self._labels[self._firsts]
        self._learnt = True

    def _scores(self, text: str) -> Meaning:
        """How near a text is to each domain, and to each topic."""
        with self._lock:
            if not self._learnt:
                self._learn()
        query = _unit(_unit(np.array(self._embeddings.embed_query(text))) - self._mean)
        topics = self._topic_vectors @ query
        best = np.full(self._count, -1.0)
        np.maximum.at(best, self._topic_labels, topics)
        scores = (self._by_neighbours(query) + best) / 2
        # Only what sets a domain apart counts: a request near all of them is near none.
        lead: Floats = np.maximum(scores - scores.mean(), 0)
        return Meaning(lead * self._count / max(self._count - 1, 1), np.maximum(topics, 0))

    def _by_neighbours(self, query: Floats) -> Floats:
        """Kernel ridge regression on the nearest texts, in which ten alike count as about one."""
        cosines = self._vectors @ query
        near = np.argsort(-cosines)[:_NEIGHBOURS]
        kernel = np.exp(self._vectors[near] @ self._vectors[near].T - 1)
        votes = np.linalg.solve(kernel + _RIDGE * np.eye(len(near)), np.exp(cosines[near] - 1))
        return np.bincount(self._labels[near], votes, self._count).astype(np.float64)


def _unit(vectors: Floats) -> Floats:
    """The vectors, scaled to a length of 1."""
    if not np.isfinite(vectors).all():
        raise ValueError("an embedding holds NaN or infinity")
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-9)
