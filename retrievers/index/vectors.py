"""Passage vectors: stored once for each embedding model, and compared in memory."""

import hashlib
import math
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from toolrail.documents.progress import Progress
from toolrail.documents.splitting import SIZE
from toolrail.retrievers.database import Database
from toolrail.retrievers.index import store
from toolrail.text import whole_characters

_WEIGHT_OF_WORDS = 0.75
_BATCH = 32
_PART_OVERLAP = 15
_PROBE = "Which model is this? 这是哪个模型？"
_UNEMBEDDED = (
    "FROM texts WHERE row > ? AND text != '' AND NOT EXISTS "
    "(SELECT 1 FROM vectors WHERE vectors.row = texts.row AND model = ?)"
)


class Vectors:
    def __init__(self, database: Database, embeddings: Embeddings) -> None:
        self._database = database
        self._embeddings = embeddings
        self._lock = threading.Lock()
        self._model: int | None = None
        self._filled_revision = -1
        self._loaded = (-1, np.zeros(0, np.intp), np.zeros((0, 0), np.float32))

    def fill(self, progress: Progress | None = None) -> None:
        """Embed the passages that have no vector from this model. Each batch is kept at once."""
        with self._lock:
            if self._model is None:
                self._model = self._identify_model()
            with self._database.reading() as db:
                revision = store.revision(db)
                if revision == self._filled_revision:
                    return
                (total,) = db.execute(f"SELECT count(*) {_UNEMBEDDED}", (0, self._model)).fetchone()
            done = last_row = 0
            while done < total:
                batch = self._next_batch(last_row)
                if not batch:
                    break
                self._embed(batch)
                done, last_row = done + len(batch), batch[-1][0]
                if progress:
                    progress("Embedding", min(done, total), total)
            self._filled_revision = revision

    def embed_query(self, query: str) -> NDArray[np.float32]:
        return _unit(self._embeddings.embed_query(whole_characters(query)))

    def similarities(
        self, db: sqlite3.Connection, query: NDArray[np.float32], size: int
    ) -> NDArray[np.float32]:
        """For each passage row, the cosine of its closest part with the query, or else 0."""
        revision, rows, matrix = self._loaded
        if revision != store.revision(db):
            numbers, packed = [], bytearray()
            stored = db.execute("SELECT row, vector FROM vectors WHERE model = ?", (self._model,))
            for row, vector in stored:
                parts = len(vector) // query.nbytes  # a long passage has a vector for each
                numbers += [row] * parts
                packed += vector
            rows = np.array(numbers, np.intp)
            matrix = np.frombuffer(packed, np.float32).reshape(-1, len(query))
            self._loaded = (store.revision(db), rows, matrix)
        closest = np.zeros(size, np.float32)
        np.maximum.at(closest, rows, matrix @ query)
        return closest

    def _identify_model(self) -> int:
        """The model's id in the index, which it is given if it is new.

        A model is known by its name and by the vector that it gives a fixed text.
        """
        label = getattr(self._embeddings, "model", getattr(self._embeddings, "model_name", ""))
        label = type(self._embeddings).__name__ + (label if isinstance(label, str) else "")
        name = hashlib.sha256(label.encode()).hexdigest()  # a name can be a URL with a key in it
        probe = self.embed_query(_PROBE)

        def find(db: sqlite3.Connection) -> int | None:
            for model, packed in db.execute("SELECT id, probe FROM models WHERE name = ?", (name,)):
                known = np.frombuffer(packed, np.float32)
                if known.shape == probe.shape and np.linalg.norm(known - probe) < 0.05:
                    return int(model)
            return None

        with self._database.reading() as db:
            known_as = find(db)
        if known_as:
            return known_as
        with self._database.writing() as db:
            insert = "INSERT INTO models (name, probe) VALUES (?, ?)"
            return find(db) or db.execute(insert, (name, probe.tobytes())).lastrowid or 0

    def _next_batch(self, after: int) -> list[tuple[int, str]]:
        with self._database.reading() as db:
            query = f"SELECT row, text {_UNEMBEDDED} ORDER BY row LIMIT {_BATCH}"
            return db.execute(query, (after, self._model)).fetchall()

    def _embed(self, batch: list[tuple[int, str]]) -> None:
        """Embed each part of these passages, and store each passage's vectors end to end."""
        parts: list[tuple[int, str]] = []
        for row, text in batch:
            parts += [(row, part) for part in _parts(text)]
        vectors = self._embeddings.embed_documents([part for _, part in parts])
        packed: defaultdict[int, bytes] = defaultdict(bytes)
        for (row, _), vector in zip(parts, vectors, strict=True):
            packed[row] += _unit(vector).tobytes()
        with self._database.writing() as db:
            # The SELECT passes over a passage that was deleted while the model worked.
            db.executemany(
                "REPLACE INTO vectors SELECT row, ?, ? FROM passages WHERE row = ?",
                [(self._model, vector, row) for row, vector in packed.items()],
            )
            db.execute("UPDATE state SET revision = revision + 1")


def fuse(
    words: NDArray[np.float64], ideal: float, cosines: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Add BM25 scores to cosines.

    Dividing by the best score alone would make a chance match look perfect, as when a query in
    another language shares one number. So the scale is halfway to that of matching every term.
    """
    scale = math.sqrt(words.max() * ideal) or 1.0
    return _WEIGHT_OF_WORDS * words / scale + cosines


def _parts(text: str) -> list[str]:
    """Cut a passage into overlapping parts that a small model reads whole.

    A full Chinese passage is three times as much, so it gets three parts.
    """
    count = round(len(text[:SIZE].encode()) / SIZE) or 1
    step = min(len(text), SIZE) // count
    *starts, last_start = [max(0, part * step - _PART_OVERLAP) for part in range(count)]
    parts = [text[start : start + step + _PART_OVERLAP] for start in starts]
    return [*parts, text[last_start:]]


def _unit(vector: Sequence[float]) -> NDArray[np.float32]:
    values = np.nan_to_num(np.asarray(vector, np.float32))
    return values / np.float32(np.linalg.norm(values) or 1)
