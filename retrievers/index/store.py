"""Passages in the index file. Every change here keeps the postings in step."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from langchain_core.documents import Document
from numpy.typing import NDArray

from toolrail.documents.splitting import CutSection, Section
from toolrail.retrievers import tokenizer
from toolrail.retrievers.database import Database
from toolrail.retrievers.folders import Limit, is_visible, limits
from toolrail.retrievers.index import postings
from toolrail.text import whole_characters

_ADD_SECTION = "INSERT INTO sections (file, lead, metadata, text, grid) VALUES (?, ?, ?, ?, ?)"
_ADD_PASSAGE = (
    "INSERT INTO passages (id, section, start, stop, file, text, metadata)"
    " VALUES (?, ?, ?, ?, ?, '', '')"
)
_MOVE_PASSAGE = (
    "UPDATE passages SET id = ?, section = ?, start = ?, stop = ?, text = '', metadata = ''"
    " WHERE row = ?"
)


class Passage(NamedTuple):
    id: str
    text: str
    metadata: str  # JSON


class IndexedFile(NamedTuple):
    name: str
    passages: int
    problem: str | None  # why it was skipped


def document_id(document: Document) -> str:
    """The document's own id, or else one that depends only on its source and content."""
    if document.id:
        return document.id
    content = json.dumps([document.page_content, document.metadata], default=str)
    digest = hashlib.sha256(content.encode()).hexdigest()[:12]
    return f"{document.metadata.get('source') or 'doc'}#{digest}"


def metadata_of(file: str, section: Section) -> dict[str, str | int]:
    """What each passage of a section has as its metadata."""
    return {"source": file, "heading": section.heading, **section.place}


class Writer:
    """Changes passages inside a write transaction. `finish` brings the postings up to date."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._last_row = db.execute("SELECT coalesce(max(row), 0) FROM passages").fetchone()[0]
        self._deleted: list[int] = []

    def put(self, passage: Passage) -> None:
        """Add a passage that is from no file, or replace the one with its id."""
        old = self._db.execute("SELECT row, text, file FROM passages WHERE id = ?", (passage.id,))
        for row, text, file in old.fetchall():
            if text == passage.text and file is None:
                query = "UPDATE passages SET metadata = ? WHERE row = ?"
                self._db.execute(query, (passage.metadata, row))
                return
            self._delete(row)
        self._db.execute("INSERT INTO passages (id, text, metadata) VALUES (?, ?, ?)", passage)

    def replace_file(self, file: str, sections: Iterable[CutSection]) -> None:
        """Store a file's sections, with its passages as `file#1`, `file#2` and so on.

        A passage whose text is as before keeps its row, and so its postings and vectors.
        """
        old = defaultdict(list)
        for row, text in self._db.execute("SELECT row, text FROM texts WHERE file = ?", (file,)):
            old[text].append(row)
        # Free the ids, since an insertion shifts the numbers of all that follows it.
        self._db.execute("UPDATE passages SET id = char(0) || row WHERE file = ?", (file,))
        self._db.execute("DELETE FROM sections WHERE file = ?", (file,))
        number = 0
        for section in sections:
            section_id = self._add_section(file, section)
            for text, (start, stop) in zip(section.passages(), section.spans, strict=True):
                number += 1
                place = (f"{file}#{number}", section_id, start, stop)
                if old.get(text):
                    self._db.execute(_MOVE_PASSAGE, (*place, old[text].pop()))
                else:
                    self._add_passage(file, place)
        for rows in old.values():
            for row in rows:
                self._delete(row)

    def _add_section(self, file: str, cut: CutSection) -> int | None:
        section = cut.section
        grid = section.grid.to_json() if section.grid else None
        values = (file, cut.lead, json.dumps(metadata_of(file, section)), section.text, grid)
        return self._db.execute(_ADD_SECTION, values).lastrowid

    def _add_passage(self, file: str, place: tuple[str, int | None, int, int]) -> None:
        taken = self._db.execute("SELECT row FROM passages WHERE id = ?", place[:1]).fetchone()
        if taken:  # by an added document
            self._delete(taken[0])
        self._db.execute(_ADD_PASSAGE, (*place, file))

    def finish(self) -> None:
        postings.remove(self._db, (row for row in self._deleted if row <= self._last_row))
        postings.add(self._db, _terms_after(self._db, self._last_row))
        self._db.execute("UPDATE state SET revision = revision + 1")

    def _delete(self, row: int) -> None:
        self._db.execute("DELETE FROM passages WHERE row = ?", (row,))
        self._deleted.append(row)


def refresh_postings(database: Database) -> None:
    """Rebuild the postings from the passages if another version of the tokeniser made them."""
    with database.reading() as db:
        if db.execute("SELECT tokenizer FROM state").fetchone()[0] == tokenizer.VERSION:
            return
    with database.writing() as db:
        db.execute("DELETE FROM postings")
        postings.add(db, _terms_after(db, 0))
        db.execute("UPDATE state SET revision = revision + 1, tokenizer = ?", (tokenizer.VERSION,))


def revision(db: sqlite3.Connection) -> int:
    """A number that rises whenever the passages change."""
    return int(db.execute("SELECT revision FROM state").fetchone()[0])


def best_rows(scores: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """The rows of the k highest scores above zero, and of any that tie with the last."""
    rows = np.flatnonzero(scores > 0)
    return rows[scores[rows] >= np.partition(scores[rows], -k)[-k]] if len(rows) > k else rows


def best(db: sqlite3.Connection, scores: NDArray[np.float64], k: int) -> list[Document]:
    """The k passages with the highest scores above zero."""
    rows = best_rows(scores, k)
    # Ties go by id, not by row, so that the order in which files arrived does not matter.
    ids = db.execute(
        "SELECT row, id FROM passages WHERE row IN (SELECT value FROM json_each(?))",
        (json.dumps(rows.tolist()),),
    )
    ranked = sorted((-float(scores[row]), id_) for row, id_ in ids)[:k]
    documents = get(db, [id_ for _, id_ in ranked])
    for document, (score, _) in zip(documents, ranked, strict=True):
        document.metadata["score"] = -score
    return documents


def get(db: sqlite3.Connection, ids: Sequence[str]) -> list[Document]:
    """The passages with these ids, in their order. Unknown and hidden ones are left out."""
    query, under = "SELECT text, metadata, file FROM texts WHERE id = ?", limits()
    return [
        Document(text, id=id_, metadata=json.loads(metadata))
        for id_ in ids
        for text, metadata, file in db.execute(query, (whole_characters(id_),))
        if is_visible(file or source_in(metadata), under)
    ]


def visible_rows(db: sqlite3.Connection, under: tuple[Limit, ...]) -> list[int]:
    # Two queries, so that the first reads only an index and not the passages' text.
    of_files = db.execute("SELECT row, file FROM passages WHERE file IS NOT NULL").fetchall()
    added = db.execute("SELECT row, metadata FROM passages WHERE file IS NULL")
    named = of_files + [(row, source_in(metadata)) for row, metadata in added]
    return [row for row, name in named if is_visible(name, under)]


def files(db: sqlite3.Connection) -> list[IndexedFile]:
    count = "SELECT count(*) FROM passages WHERE file = name"
    rows = db.execute(f"SELECT name, ({count}), problem FROM files ORDER BY name")
    under = limits()
    return [IndexedFile(*row) for row in rows if is_visible(row[0], under)]


def of_file(db: sqlite3.Connection, name: str) -> list[Document]:
    if not is_visible(name):
        return []
    rows = db.execute(
        "SELECT id, text, metadata FROM texts WHERE file = ?", (whole_characters(name),)
    )
    ordered = sorted(rows, key=lambda row: int(row[0].rpartition("#")[2]))
    return [Document(text, id=id_, metadata=json.loads(about)) for id_, text, about in ordered]


def source_in(metadata: str) -> str:
    """Folder limits take an added document's source for its file's name."""
    return str(json.loads(metadata)["source"])


def _terms_after(db: sqlite3.Connection, after: int) -> Iterator[tuple[int, list[str]]]:
    """A passage's terms, and those of its file's path: often only that says whose lease it is."""
    query = "SELECT row, text, file FROM texts WHERE row > ? ORDER BY row"
    for row, text, file in db.execute(query, (after,)):
        terms = tokenizer.tokenize(text)
        yield row, terms + [term for term in _path_terms(file or "") if term not in terms]


@lru_cache(maxsize=1)
def _path_terms(file: str) -> list[str]:
    path = file.rpartition(".")[0]
    if not any(map(str.isalpha, path)):  # 17.md names nothing
        return []
    # Words only: a single character would tie every passage of the file to too many queries.
    return [term for term in tokenizer.tokenize(path) if len(term) > 1]
