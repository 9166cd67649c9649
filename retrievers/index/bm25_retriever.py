"""LangChain's BM25Retriever, with the index where it would keep a rank-bm25 model in memory."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from langchain_core.documents import Document
from langchain_core.runnables.config import run_in_executor
from numpy.typing import NDArray

from toolrail.retrievers.folders import Folders, limited_to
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
    score: Callable[[list[str]], NDArray[np.float64]]
    list_all: Callable[[], list[Document]]
    folders: Folders | None

    def get_scores(self, query: list[str]) -> NDArray[np.float64]:
        with limited_to(self.folders):
            return self.score(query)

    def documents(self) -> list[Document]:
        with limited_to(self.folders):
            return self.list_all()

    def get_top_n(self, query: list[str], documents: object = None, n: int = 5) -> list[Document]:
        with limited_to(self.folders):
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


class IndexRetriever(BM25Retriever):
    """LangChain drops an argument that a retriever does not declare, so these are declared."""

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any, folders: Folders | None = None, **others: Any
    ) -> list[Document]:
        if others.get("filter") is not None:
            raise ValueError("This retriever takes no filter. To limit it, pass folders=['hr'].")
        with limited_to(folders):
            return super()._get_relevant_documents(query, run_manager=run_manager)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any, **options: Any
    ) -> list[Document]:
        search, manager = self._get_relevant_documents, run_manager.get_sync()
        return await run_in_executor(None, search, query, run_manager=manager, **options)


def bm25_retriever(vectorizer: Vectorizer, k: int) -> BM25Retriever:
    retriever = IndexRetriever(vectorizer=vectorizer, docs=[], k=k, preprocess_func=_Terms)
    return retriever.model_copy(update={"docs": _Documents(vectorizer)})
