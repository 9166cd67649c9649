"""The knowledge base: a folder of documents, kept searchable in one file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from toolrail.retrievers.database import Database
from toolrail.retrievers.index import store
from toolrail.retrievers.index.bm25 import Scorer
from toolrail.retrievers.index.evidence import evidence
from toolrail.retrievers.index.schema import INDEX
from toolrail.retrievers.index.store import Progress
from toolrail.retrievers.index.vectors import Vectors, fuse
from toolrail.retrievers.sync import SyncReport, sync
from toolrail.retrievers.tokenizer import tokenize

if TYPE_CHECKING:
    from langchain_community.retrievers import BM25Retriever


class KnowledgeBase:
    """Chinese and English passages, ranked by BM25. Threads and processes may share one.

    Args:
        path: The index file. It is created if it does not exist.
        embeddings: With any LangChain embeddings, the search matches meaning as well as words.
    """

    def __init__(self, path: str | os.PathLike[str], embeddings: Embeddings | None = None) -> None:
        if os.fspath(path) in ("", ":memory:"):
            raise ValueError("The index is a file. Give it a path, such as 'index.db'.")
        self.path = Path(path).expanduser().resolve()
        self.embeddings = embeddings
        self._database = Database(self.path, INDEX)
        self._vectors = None if embeddings is None else Vectors(self._database, embeddings)
        self._scorers: dict[int, Scorer] = {}
        self._listed: dict[int, list[Document]] = {}
        store.refresh_postings(self._database)

    def sync(self, folder: str | os.PathLike[str], progress: Progress | None = None) -> SyncReport:
        """Make the index mirror a folder: add new files, update changed ones, drop deleted ones.

        `progress(stage, done, total)` is called as files are read and passages embedded.
        """
        if not os.fspath(folder):  # as from an unset variable; Path would read it as "."
            raise ValueError("The folder's name is empty. Say which folder to index.")
        report = sync(self._database, Path(folder).expanduser(), progress)
        if self._vectors:
            self._vectors.fill(progress)
        return report

    def add_documents(
        self, documents: Iterable[Document], progress: Progress | None = None
    ) -> list[str]:
        """Store each document as one passage, replacing any with its id. Returns the ids."""
        ids = []
        with self._database.writing() as db:
            writer = store.Writer(db)
            for document in documents:
                if not isinstance(document, Document):
                    raise ValueError("add_documents takes Documents. Wrap text as Document(text).")
                ids.append(store.storable(store.document_id(document)))
                metadata = json.dumps({"source": ids[-1], **document.metadata}, default=str)
                writer.put(store.Passage(ids[-1], store.storable(document.page_content), metadata))
            writer.finish()
        if self._vectors:
            self._vectors.fill(progress)
        return ids

    def search(self, query: str, k: int = 5) -> list[Document]:
        """Up to k passages, best first. Their metadata has "source" and "score"."""
        if k < 0:
            raise ValueError(f"k is the number of results, so it cannot be {k}.")
        if k == 0 or not any(character.isalnum() for character in query):
            return []
        if self._vectors:
            self._vectors.fill()
            meaning = self._vectors.embed_query(query)
        with self._database.reading() as db:
            scores, ideal = self._scorer(db).scores(db, tokenize(query))
            if self._vectors:
                scores = fuse(scores, ideal, self._vectors.similarities(db, meaning, len(scores)))
            return store.best(db, scores, k)

    def as_retriever(self, k: int = 5) -> "BM25Retriever":
        """The same search as a LangChain retriever. It sees later changes to the index."""
        from toolrail.retrievers.index.bm25_retriever import Vectorizer, bm25_retriever

        return bm25_retriever(Vectorizer(self.search, self._scores, self._documents), k)

    def get_by_ids(self, ids: Sequence[str]) -> list[Document]:
        """The passages with these ids, in their order. Unknown ids are left out."""
        with self._database.reading() as db:
            return store.get(db, ids)

    def evidence(self, question: str) -> float:
        """From 0 to 1, how well a passage covers the question's words. 0.5 is worth a search."""
        with self._database.reading() as db:
            return evidence(db, self._scorer(db), question)

    def count(self) -> int:
        """The number of passages."""
        with self._database.reading() as db:
            return self._scorer(db).passages

    def close(self) -> None:
        """Let go of the file. A later call opens it again."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _documents(self) -> list[Document]:
        with self._database.reading() as db:
            if (revision := store.revision(db)) not in self._listed:
                ids = [id_ for (id_,) in db.execute("SELECT id FROM passages ORDER BY row")]
                self._listed = {revision: store.get(db, ids)}
            return self._listed[revision]

    def _scores(self, terms: list[str]) -> NDArray[np.float64]:
        with self._database.reading() as db:
            rows = [row for (row,) in db.execute("SELECT row FROM passages ORDER BY row")]
            return self._scorer(db).scores(db, terms)[0][rows]

    def _scorer(self, db: sqlite3.Connection) -> Scorer:
        revision = store.revision(db)
        scorer = self._scorers.get(revision) or Scorer(db)
        self._scorers = {revision: scorer}
        return scorer
