"""Passage vectors: stored once for each embedding model, and compared in memory."""

import hashlib
import sqlite3
import threading
from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from toolrail.retrievers import store
from toolrail.retrievers.database import Database
from toolrail.retrievers.sync import Progress

_BATCH = 32
_PROBE = "Which model is this? 这是哪个模型？"
_UNEMBEDDED = (
    "FROM passages WHERE row > ? AND NOT EXISTS "
    "(SELECT 1 FROM vectors WHERE vectors.row = passages.row AND model = ?)"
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
            while done < total and (batch := self._next_batch(last_row)):
                self._embed(batch)
                done, last_row = done + len(batch), batch[-1][0]
                if progress:
                    progress("Embedding", min(done, total), total)
            self._filled_revision = revision

    def embed_query(self, query: str) -> NDArray[np.float32]:
        return _unit(self._embeddings.embed_query(store.storable(query)))

    def similarities(
        self, db: sqlite3.Connection, query: NDArray[np.float32]
    ) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """The rows that have a vector, and the cosine of each with the query."""
        revision, rows, matrix = self._loaded
        if revision != store.revision(db):
            numbers, packed = [], bytearray()
            stored = db.execute("SELECT row, vector FROM vectors WHERE model = ?", (self._model,))
            for row, vector in stored:
                numbers.append(row)
                packed += vector
            rows = np.array(numbers, np.intp)
            matrix = np.frombuffer(packed, np.float32).reshape(-1, len(query))
            self._loaded = (store.revision(db), rows, matrix)
        return rows, matrix @ query

    def _identify_model(self) -> int:
        """A model is known by its name and by the vector that it gives a fixed text."""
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
            if model := find(db):
                return model
        with self._database.writing() as db:
            insert = "INSERT INTO models (name, probe) VALUES (?, ?) RETURNING id"
            return find(db) or int(db.execute(insert, (name, probe.tobytes())).fetchall()[0][0])

    def _next_batch(self, after: int) -> list[tuple[int, str]]:
        with self._database.reading() as db:
            query = f"SELECT row, text {_UNEMBEDDED} ORDER BY row LIMIT {_BATCH}"
            return db.execute(query, (after, self._model)).fetchall()

    def _embed(self, batch: list[tuple[int, str]]) -> None:
        vectors = self._embeddings.embed_documents([text for _, text in batch])
        with self._database.writing() as db:
            # The SELECT passes over a passage that was deleted while the model worked.
            db.executemany(
                "REPLACE INTO vectors SELECT row, ?, ? FROM passages WHERE row = ?",
                [
                    (self._model, _unit(vector).tobytes(), row)
                    for (row, _), vector in zip(batch, vectors, strict=True)
                ],
            )
            db.execute("UPDATE state SET revision = revision + 1")


def _unit(vector: Sequence[float]) -> NDArray[np.float32]:
    values = np.nan_to_num(np.asarray(vector, np.float32))
    return values / np.float32(np.linalg.norm(values) or 1)
