"""The knowledge base: folders of documents, kept searchable in one file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from toolrail.documents.folding import ordinary
from toolrail.documents.progress import Progress
from toolrail.documents.tables.catalog import CatalogEntry, catalog
from toolrail.retrievers.attached import AttachedFiles, has_attached
from toolrail.retrievers.database import Database
from toolrail.retrievers.folders import Folders, Limit, is_visible, limited_to, limits
from toolrail.retrievers.index import ranking, store, wording
from toolrail.retrievers.index.bm25 import Scorer
from toolrail.retrievers.index.evidence import evidence
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.ranking import Hit, Ranking, Scores
from toolrail.retrievers.index.schema import INDEX
from toolrail.retrievers.index.store import IndexedFile
from toolrail.retrievers.index.vectors import Vectors, fuse
from toolrail.retrievers.reviews import Reviews, tables_named_in
from toolrail.retrievers.sync import SyncReport, sync
from toolrail.retrievers.tokenizer import tokenize
from toolrail.retrievers.walking import named_roots
from toolrail.text import whole_characters

if TYPE_CHECKING:
    from langchain_community.retrievers import BM25Retriever

_VIEWS_KEPT = 16  # one for each set of folder limits


class Matches(NamedTuple):
    """All that a query matches. The last two say why that may not be what it asks for."""

    hits: list[Hit]
    missing: list[str]  # its words that are in no passage
    languages: set[str]  # of the passages, if the search goes by words alone


class KnowledgeBase:
    """Chinese and English passages, ranked by BM25. Threads and processes may share one.

    Inside a graph's run, it shows only the `allowed_folders` of the run's context.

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
        self.attached = AttachedFiles(self._database)
        self.reviews = Reviews(self._database)
        self._vectors = None if embeddings is None else Vectors(self._database, embeddings)
        self._views: dict[tuple[int, tuple[Limit, ...]], tuple[Scorer, FileList]] = {}
        self._listed: dict[Scorer, list[Document]] = {}
        self._roots: dict[str, Path] = {}
        store.refresh_postings(self._database)

    def sync(
        self, folder: str | os.PathLike[str] | Folders, progress: Progress | None = None
    ) -> SyncReport:
        """Make the index mirror a folder: add new files, update changed ones, drop deleted ones.

        Args:
            folder: With a list of folders, each file's name starts with its folder's.
            progress: Called with (stage, done, total) as files are read and passages embedded.
        """
        given = [folder] if isinstance(folder, str | os.PathLike) else list(folder)
        if not given or not all(map(os.fspath, given)):  # Path would read "" as "."
            raise ValueError("The folder's name is empty. Say which folder to index.")
        paths = [Path(one).expanduser() for one in given]
        self._roots = named_roots(paths[0] if isinstance(folder, str | os.PathLike) else paths)
        return self.refresh(progress)

    def refresh(self, progress: Progress | None = None) -> SyncReport:
        """Mirror the folders of the last `sync` again. One that has gone loses its passages."""
        if not self._roots:
            raise ValueError("There is no folder to look at again. Call sync(folder) first.")
        report = sync(self._database, self._roots, progress)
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
                ids.append(whole_characters(store.document_id(document)))
                metadata = json.dumps({"source": ids[-1], **document.metadata}, default=str)
                writer.put(
                    store.Passage(ids[-1], whole_characters(document.page_content), metadata)
                )
            writer.finish()
        if self._vectors:
            self._vectors.fill(progress)
        return ids

    def search(self, query: str, k: int = 5, *, folders: Folders | None = None) -> list[Document]:
        """Up to k passages, best first. Their metadata has "source" and "score".

        Copies of a passage in other files count once, and are named under "copies". Of equal
        matches from editions of one document, the newest comes first.

        `folders` limits the search. They are named as in the ids: "hr" for hr/pay.md#1.
        """
        if k < 0:
            raise ValueError(f"k is the number of results, so it cannot be {k}.")
        if k == 0 or not _has_words(query):
            return []
        with limited_to(folders), self._scored(query) as (db, scores, _):
            return Ranking(db, *self._view(db), query).best(scores, k)

    def matches(self, query: str, files: Sequence[str] | None = None) -> Matches:
        """Every passage that matches about as well as the best, in these files or in all."""
        if not _has_words(query):
            return Matches([], [], set())
        with self._scored(query) as (db, scores, words):
            scorer, file_list = self._view(db)
            within = scorer.visible
            if files is not None:
                within = within & np.isin(np.arange(scorer.rows), file_list.rows(files))
                scores[~within] = words[~within] = 0
            hits = Ranking(db, scorer, file_list, query).matching(scores, words)
            hits.sort(key=lambda hit: hit.is_older)  # or old editions would crowd out the rest
            missing = wording.missing_words(db, scorer, query)
            languages = wording.languages(db, within)
        languages.update(filter(None, (wording.language_of(hit.text) for hit in hits[:3])))
        if self._vectors:  # meaning crosses languages, and the words are then bound to be missing
            return Matches(hits, missing if wording.language_of(query) in languages else [], set())
        return Matches(hits, missing, languages)

    def documents_of(self, hits: Iterable[Hit]) -> list[Document]:
        """Some of a query's `matches`, as `search` would give them."""
        with self._database.reading() as db:
            return ranking.documents(db, hits)

    def file_list(self) -> FileList:
        """The files that may be seen just now, with their titles, lengths and editions."""
        with self._database.reading() as db:
            return self._view(db)[1]

    def as_retriever(self, k: int = 5, *, folders: Folders | None = None) -> "BM25Retriever":
        """The same search as a LangChain retriever. It sees later changes to the index."""
        from toolrail.retrievers.index.bm25_retriever import Vectorizer, bm25_retriever

        return bm25_retriever(Vectorizer(self.search, self._scores, self._documents, folders), k)

    def get_by_ids(self, ids: Sequence[str]) -> list[Document]:
        """The passages with these ids, in their order. Unknown ids are left out."""
        with self._database.reading() as db:
            return store.get(db, ids)

    def files(self) -> list[IndexedFile]:
        """Each file that the last sync saw: its name, its number of passages, and any problem."""
        with self._database.reading() as db:
            return store.files(db)

    def warnings(self) -> dict[str, list[str]]:
        """By file, what could be read only in part, such as formulas that were never calculated."""
        return {name: list(said) for name, said in self.file_list().warnings.items()}

    def passages(self, name: str) -> list[Document]:
        """What was read from one file, in order."""
        with self._database.reading() as db:
            return store.of_file(db, name)

    @contextmanager
    def tables(self, named_in: str = "") -> Iterator[list[CatalogEntry]]:
        """The documents' tables, and those of the reviews that the SQL in `named_in` names.

        They do not change while the block lasts.
        """
        with self._database.reading() as db:
            yield catalog(db, partial(is_visible, under=limits())) + tables_named_in(db, named_in)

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
            scorer = self._scorer(db)
            if (documents := self._listed.get(scorer)) is None:
                ids = [id_ for (id_,) in db.execute("SELECT id FROM passages ORDER BY row")]
                self._listed = {scorer: (documents := store.get(db, ids))}
            return documents

    def _scores(self, terms: list[str]) -> NDArray[np.float64]:
        with self._database.reading() as db:
            scorer = self._scorer(db)
            return scorer.scores(db, terms)[0][scorer.visible]

    @contextmanager
    def _scored(self, query: str) -> Iterator[tuple[sqlite3.Connection, Scores, Scores]]:
        """Each passage's score, and its score by words alone."""
        if self._vectors:
            self._vectors.fill()
            meaning = self._vectors.embed_query(query)
        with self._database.reading() as db:
            scorer = self._scorer(db)
            words, ideal = scorer.scores(db, tokenize(query))
            scores = words
            if self._vectors:
                cosines = self._vectors.similarities(db, meaning, len(words))
                scores = fuse(words, ideal, cosines * scorer.visible)
            yield db, scores, words

    def _scorer(self, db: sqlite3.Connection) -> Scorer:
        return self._view(db)[0]

    def _view(self, db: sqlite3.Connection) -> tuple[Scorer, FileList]:
        key = revision, under = store.revision(db), limits()
        if not (view := self._views.get(key)):
            hides_some = under or has_attached(db)
            scorer = Scorer(db, store.visible_rows(db, under) if hides_some else None)
            view = scorer, FileList(self._database, under)
            current = [item for item in self._views.items() if item[0][0] == revision]
            self._views = dict([*current, (key, view)][-_VIEWS_KEPT:])
        return view


def _has_words(query: str) -> bool:
    return any(character.isalnum() for character in ordinary(query))
