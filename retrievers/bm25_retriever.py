"""LangChain's BM25Retriever, with the index where it would keep a rank-bm25 model in memory."""

import warnings
from collections.abc import Callable

from langchain_core.documents import Document

from toolrail.retrievers.tokenizer import tokenize

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*langchain-community.*")
    from langchain_community.retrievers.bm25 import BM25Retriever

Search = Callable[[str, int], list[Document]]


class _Terms(list[str]):
    """A query's terms that remember its text, which a hybrid search has to embed."""

    def __init__(self, text: str) -> None:
        super().__init__(tokenize(text))
        self.text = text


class _Vectorizer:
    """The one method of rank-bm25's interface that BM25Retriever calls."""

    def __init__(self, search: Search) -> None:
        self._search = search

    def get_top_n(self, query: list[str], documents: object, n: int = 5) -> list[Document]:
        return self._search(query.text if isinstance(query, _Terms) else " ".join(query), n)


def bm25_retriever(search: Search, k: int) -> BM25Retriever:
    return BM25Retriever(vectorizer=_Vectorizer(search), docs=[], k=k, preprocess_func=_Terms)
