"""Passages in the index file. Every change here keeps the postings in step."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from langchain_core.documents import Document
from numpy.typing import NDArray

from toolrail.documents.splitting import CutSection
from toolrail.retrievers import tokenizer
from toolrail.retrievers.database import Database
from toolrail.retrievers.folders import Limit, is_visible, limits
from toolrail.retrievers.index import postings
from toolrail.retrievers.preparing import Run, Terms, stored_section, terms_in, terms_of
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
_ADDED_AFTER = "SELECT row, text, file FROM passages WHERE row > ? AND file IS NULL ORDER BY row"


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


class Writer:
    """Changes passages inside a write transaction. `finish` brings the postings up to date."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._last_row = db.execute("SELECT coalesce(max(row), 0) FROM passages").fetchone()[0]
        self._deleted: list[int] = []
        self._added: list[tuple[list[int], Terms]] = []  # the files' new rows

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
        """Like `put_file`, for sections as a reader gives them."""
        stored = [stored_section(file, section) for section in sections]
        self.put_file(file, [Run(stored, terms_in(file, stored))])

    def put_file(self, file: str, runs: Iterable[Run]) -> None:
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
        for run in runs:
            new_rows = []
            for section in run.sections:
                values = (file, section.lead, section.metadata, section.text, section.grid)
                section_id = self._db.execute(_ADD_SECTION, values).lastrowid
                for text, (start, stop) in zip(section.passages(), section.spans, strict=True):
                    number += 1
                    place = (f"{file}#{number}", section_id, start, stop)
                    if old and old.get(text):
                        self._db.execute(_MOVE_PASSAGE, (*place, old[text].pop()))
                        new_rows.append(postings.SKIP)
                    else:
                        new_rows.append(self._add_passage(file, place))
            self._added.append((new_rows, run.terms))
        for rows in old.values():
            for row in rows:
                self._delete(row)

    def _add_passage(self, file: str, place: tuple[str, int | None, int, int]) -> int:
        taken = self._db.execute("SELECT row FROM passages WHERE id = ?", place[:1]).fetchone()
        if taken:  # by an added document
            self._delete(taken[0])
        return self._db.execute(_ADD_PASSAGE, (*place, file)).lastrowid or 0

    def finish(self) -> None:
        postings.remove(self._db, (row for row in self._deleted if row <= self._last_row))
        from_no_file = self._db.execute(_ADDED_AFTER, (self._last_row,))
        postings.add(self._db, chain(self._added, _with_terms(from_no_file)))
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
        postings.add(db, _with_terms(db.execute("SELECT row, text, file FROM texts ORDER BY row")))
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


def _with_terms(passages: sqlite3.Cursor) -> Iterator[tuple[list[int], Terms]]:
    """The rows and the terms of (row, text, file) records, some at a time."""
    for some in iter(lambda: passages.fetchmany(1000), []):
        yield [row for row, _, _ in some], terms_of((text, file) for _, text, file in some)
