"""The inverted index: for each term, the (row, count) pairs of the passages that hold it.

Pairs are stored in blocks of consecutive rows. New passages only ever append to the last block,
so a write costs the same however large the index is. The empty term lists each passage's
length; deleting a passage marks it there, and a block is swept once most of it is deleted.
"""

import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

LENGTHS = ""
DELETED = -1
_BLOCK_ROWS = 4096


def read(db: sqlite3.Connection, term: str) -> NDArray[np.int32]:
    """A term's pairs, in row order. They may name deleted passages."""
    blocks = db.execute(
        "SELECT pairs FROM postings WHERE term = ? "
        "AND block IN (SELECT block FROM postings WHERE term = '') ORDER BY block",
        (term,),
    )
    return _unpack(b"".join(pairs for (pairs,) in blocks))


def add(db: sqlite3.Connection, passages: Iterable[tuple[int, list[str]]]) -> None:
    """Index (row, terms) pairs, whose rows rise and are new."""
    for block, members in groupby(passages, lambda passage: passage[0] // _BLOCK_ROWS):
        found: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        for row, terms in members:
            found[LENGTHS].extend((row, len(terms)))
            for term, count in Counter(terms).items():
                pairs = found[term]
                pairs.append(row)
                pairs.append(count)
        db.executemany(
            "INSERT INTO postings VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET pairs = CAST(pairs || excluded.pairs AS BLOB)",
            ((block, term, found[term].tobytes()) for term in sorted(found)),
        )


def remove(db: sqlite3.Connection, rows: Iterable[int]) -> None:
    for block, members in groupby(sorted(rows), lambda row: row // _BLOCK_ROWS):
        (stored,) = db.execute(
            "SELECT pairs FROM postings WHERE block = ? AND term = ?", (block, LENGTHS)
        ).fetchone()
        lengths = _unpack(stored).copy()
        lengths[np.isin(lengths[:, 0], list(members)), 1] = DELETED
        alive = lengths[lengths[:, 1] != DELETED, 0]
        _replace(db, block, LENGTHS, lengths)
        if len(alive) < len(lengths) / 2:
            _sweep(db, block, alive)


def erase(db: sqlite3.Connection, rows: Iterable[int]) -> None:
    """Leave no word of these rows, which `remove` has only marked as deleted."""
    for block in {row // _BLOCK_ROWS for row in rows}:
        query = "SELECT pairs FROM postings WHERE block = ? AND term = ?"
        for (stored,) in db.execute(query, (block, LENGTHS)).fetchall():
            lengths = _unpack(stored)
            _sweep(db, block, lengths[lengths[:, 1] != DELETED, 0])


def _sweep(db: sqlite3.Connection, block: int, alive: NDArray[np.int32]) -> None:
    keep = np.zeros(_BLOCK_ROWS, bool)
    keep[alive % _BLOCK_ROWS] = True
    stored = db.execute("SELECT term, pairs FROM postings WHERE block = ?", (block,)).fetchall()
    for term, packed in stored:
        pairs = _unpack(packed)
        kept = pairs[keep[pairs[:, 0] % _BLOCK_ROWS]]
        if len(kept) < len(pairs):
            _replace(db, block, term, kept)


def _replace(db: sqlite3.Connection, block: int, term: str, pairs: NDArray[np.int32]) -> None:
    if len(pairs):
        db.execute("REPLACE INTO postings VALUES (?, ?, ?)", (block, term, pairs.tobytes()))
    else:
        db.execute("DELETE FROM postings WHERE block = ? AND term = ?", (block, term))


def _unpack(packed: bytes) -> NDArray[np.int32]:
    return np.frombuffer(packed, np.int32).reshape(-1, 2)
