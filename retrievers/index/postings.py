"""The inverted index: for each term, the (row, count) pairs of the passages that hold it.

Pairs are stored in blocks of consecutive rows. New passages only ever append to the last block,
so a write costs the same however large the index is. The empty term lists each passage's
length; deleting a passage marks it there, and a block is swept once most of it is deleted.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrail.retrievers.preparing import Terms

LENGTHS = ""
DELETED = -1
SKIP = -1  # in place of a row: the passage is in the index already
_BLOCK_ROWS = 4096
_PAIR_BYTES = 8
_TERMS_PER_INSERT = 100  # twice as fast as one at a time


def read(db: sqlite3.Connection, term: str) -> NDArray[np.int32]:
    """A term's pairs, in row order. They may name deleted passages."""
    blocks = db.execute(
        "SELECT pairs FROM postings WHERE term = ? "
        "AND block IN (SELECT block FROM postings WHERE term = '') ORDER BY block",
        (term,),
    )
    return _unpack(b"".join(pairs for (pairs,) in blocks))


class _Part(NamedTuple):
    """The passages of one `Terms` that fall into one block."""

    block: int
    lengths: NDArray[np.int32]  # (row, length) pairs
    words: list[str]
    numbers: NDArray[np.int32]  # each term's place in `words`
    rows: NDArray[np.int32]  # each term's passage


def add(db: sqlite3.Connection, passages: Iterable[tuple[Sequence[int], Terms]]) -> None:
    """Index passages, given as their rows and their terms. Rows rise and are new, or are SKIP."""
    for block, parts in groupby(_in_blocks(passages), lambda part: part.block):
        values = chain.from_iterable(_inverted(block, list(parts)))
        while some := list(islice(values, 2 * _TERMS_PER_INSERT)):
            marks = ", ".join([f"({block}, ?, ?)"] * (len(some) // 2))
            db.execute(
                f"INSERT INTO postings VALUES {marks} "
                "ON CONFLICT DO UPDATE SET pairs = CAST(pairs || excluded.pairs AS BLOB)",
                some,
            )


def _in_blocks(passages: Iterable[tuple[Sequence[int], Terms]]) -> Iterator[_Part]:
    for rows, terms in passages:
        lengths = np.array([rows, terms.lengths], np.int32).T
        numbers, row_of_each = np.frombuffer(terms.numbers, np.int32), np.repeat(*lengths.T)
        for block in sorted({row // _BLOCK_ROWS for row in rows if row != SKIP}):
            own = row_of_each // _BLOCK_ROWS == block
            own_lengths = lengths[lengths[:, 0] // _BLOCK_ROWS == block]
            yield _Part(block, own_lengths, terms.words, numbers[own], row_of_each[own])


def _inverted(block: int, parts: list[_Part]) -> Iterator[tuple[str, bytearray]]:
    """A block's terms in order, each with its pairs."""
    words = sorted(dict.fromkeys(chain.from_iterable(part.words for part in parts)))
    keys, counts = np.unique(_keys(words, parts), return_counts=True)
    places = keys // _BLOCK_ROWS
    packed = _pack(keys % _BLOCK_ROWS + block * _BLOCK_ROWS, counts)
    starts = np.flatnonzero(np.diff(places, prepend=-1))
    bounds = pairwise([*(starts * _PAIR_BYTES).tolist(), len(packed)])
    terms = map(words.__getitem__, places[starts].tolist())
    pairs = (packed[start:stop] for start, stop in bounds)
    lengths = _pack(*np.concatenate([part.lengths for part in parts]).T)
    return chain([(LENGTHS, lengths)], zip(terms, pairs, strict=True))


def _keys(words: list[str], parts: list[_Part]) -> NDArray[np.int64]:
    """One number for each term and its row, so that one sort groups and counts them."""
    places = dict(zip(words, count()))
    keys = []
    for part in parts:
        place_of_word = np.fromiter(map(places.__getitem__, part.words), np.int64)
        keys.append(place_of_word[part.numbers] * _BLOCK_ROWS + part.rows % _BLOCK_ROWS)
    return np.concatenate(keys)


def _pack(rows: NDArray[np.int64], counts: NDArray[np.int64]) -> bytearray:
    pairs = np.stack([rows, counts], axis=1, dtype=np.int32)
    return bytearray(pairs.data)  # sqlite3 binds it faster than bytes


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
