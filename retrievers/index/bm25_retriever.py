"""LangChain's BM25Retriever, with the index where it would keep a rank-bm25 model in memory."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from langchain_core.documents import Document
from numpy.typing import NDArray

from toolrail.retrievers.tokenizer import tokenize

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*langchain-community.*")
    from langchain_community.retrievers.bm25 import BM25Retriever


class _Terms(list[str]):
    """A query's terms that remember its text, which a hybrid search has to embed."""

    def __init__(self, text: str) -> None:
        super().__init__(tokenize(text))
        self.text = text


@dataclass
class Vectorizer:
    """rank-bm25's interface over the index. `get_scores` has a BM25 score for each document."""

    search: Callable[[str, int], list[Document]]
    get_scores: Callable[[list[str]], NDArray[np.float64]]
    documents: Callable[[], list[Document]]

    def get_top_n(self, query: list[str], documents: object = None, n: int = 5) -> list[Document]:
        return self.search(query.text if isinstance(query, _Terms) else " ".join(query), n)


@dataclass
class _Documents(Sequence[Document]):
    """Read from the index when asked for, so that a search never loads them all."""

    vectorizer: Vectorizer

    def __len__(self) -> int:
        return len(self.vectorizer.documents())

    def __getitem__(self, position: Any) -> Any:
        return self.vectorizer.documents()[position]

    def __iter__(self) -> Iterator[Document]:
        return iter(self.vectorizer.documents())


def bm25_retriever(vectorizer: Vectorizer, k: int) -> BM25Retriever:
    retriever = BM25Retriever(vectorizer=vectorizer, docs=[], k=k, preprocess_func=_Terms)
    return retriever.model_copy(update={"docs": _Documents(vectorizer)})
