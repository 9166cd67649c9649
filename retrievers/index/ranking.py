"""From scores to a ranking in which copies count once, and the newest edition comes first."""

import json
import math
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from langchain_core.documents import Document
from numpy.typing import NDArray

from toolrail.retrievers.editions import Edition, dates_in, document_of, edition_in_name
from toolrail.retrievers.index import store
from toolrail.retrievers.index.bm25 import Scorer
from toolrail.retrievers.index.evidence import is_common
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.tokenizer import tokenize

Scores = NDArray[np.float64]

WEAK = 0.4  # a passage that scores under this share of the best is no match
_CLOSE = 0.8  # the same share for a match by meaning, since nearly every text is a little similar
_MAX_TERMS = 62  # of a query, one for each bit
_MAX_LOOKALIKES = 200  # each has to be read for its date
_NOT_LETTERS = bytes(code for code in range(256) if not bytes([code]).isalpha())
_NUMBER = re.compile(r"\d[\d,.]*")


@dataclass(slots=True)
class Hit:
    row: int
    id: str
    text: str
    file: str
    is_synced: bool
    score: float
    copies: list["Hit"] = field(default_factory=list)
    is_older: bool = False  # a like-named file with a later date matches as well


def copy_key(file: str, text: str) -> str:
    """Equal for copies of a passage."""
    return " ".join(_untitled(file, text).split())


def _untitled(file: str, text: str) -> str:
    """A passage without its file's name, with which that of a sheet starts."""
    titles = _titles(file)
    return text[len(titles[0]) - 1 :] if text.startswith(titles) else text


@lru_cache(maxsize=1024)
def _titles(file: str) -> tuple[str, str]:
    stem = file.rpartition("/")[2].rpartition(".")[0]
    return f"{stem}\n", f"{stem} > "


def _in_several_files(hits: list[Hit], key: Callable[[Hit], Hashable]) -> list[int]:
    """The places of the files' hits whose key is also that of a hit from another file."""
    keys = [key(hit) if hit.is_synced else None for hit in hits]
    first_file: dict[Hashable, str] = {}
    shared = set()
    for own, hit in zip(keys, hits, strict=True):
        if first_file.setdefault(own, hit.file) != hit.file:
            shared.add(own)
    shared.discard(None)
    return [at for at, own in enumerate(keys) if own in shared] if shared else []


def _letters(text: str) -> bytes:
    """Equal for texts that differ only in figures or spaces. It is quick, and rules most out."""
    return text.encode().translate(None, _NOT_LETTERS)


class Ranking:
    """The passages that one query matches."""

    def __init__(self, db: sqlite3.Connection, scorer: Scorer, files: FileList, query: str) -> None:
        self._db, self._scorer, self._files, self._query = db, scorer, files, query

    def best(self, scores: Scores, k: int) -> list[Document]:
        depth = first_depth = 2 * k
        while True:
            rows = store.best_rows(scores, depth)
            hits = self.of(rows, scores)
            current = sum(not hit.is_older for hit in hits)
            may_be_newer = depth == first_depth and current < len(hits)
            if len(rows) < depth or (current >= k and not may_be_newer):
                return documents(self._db, hits[:k])
            depth *= 8  # copies or editions took the places

    def matching(self, scores: Scores, words: Scores) -> list[Hit]:
        """Those near the best, and those that hold the same words and are only longer."""
        held = self._scorer.coverage(self._db, tokenize(self._query)) * (words > 0)
        matches = ((words >= WEAK * words.max()) | (held >= 0.99 * held.max())) & (words > 0)
        if scores is not words:
            matches |= (scores >= _CLOSE * scores.max()) & (scores > 0)
            matches[store.best_rows(scores * (scores >= WEAK * scores.max()), 3)] = True
        return self.of(np.flatnonzero(matches), scores)

    def of(self, rows: NDArray[np.intp], scores: Scores) -> list[Hit]:
        found = self._db.execute(
            "SELECT row, id, text, file, CASE WHEN file IS NULL THEN metadata END FROM texts"
            " WHERE row IN (SELECT value FROM json_each(?))",
            (json.dumps(rows.tolist()),),
        )
        hits = [
            Hit(row, id_, text, file or store.source_in(added), bool(file), scores.item(row))
            for row, id_, text, file, added in found
        ]
        # Ties go by id, not by row, so that the order in which files arrived does not matter.
        hits.sort(key=lambda hit: (-hit.score, hit.id))
        if len({hit.file for hit in hits}) < 2:
            return hits
        self._order_editions(hits)
        hits = _without_copies(hits)
        self._order_lookalikes(hits)
        return hits

    def _order_editions(self, hits: list[Hit]) -> None:
        def document(hit: Hit) -> str:
            return document_of(hit.file)

        for places, editions in self._equals(hits, _in_several_files(hits, document), document):
            ordered = self._newest_first(hits, places, editions)
            for hit in ordered[1:]:
                edition = editions[hit.file]
                is_asked = is_among(edition, dates_in(self._query))
                hit.is_older = edition != editions[ordered[0].file] and not is_asked

    def _order_lookalikes(self, hits: list[Hit]) -> None:
        """Passages that differ only in their figures may be editions, whatever the files' names."""
        among = _in_several_files(hits, lambda hit: _letters(hit.text))
        groups = self._equals(hits, among, lambda hit: without_figures(hit.text), _MAX_LOOKALIKES)
        for places, editions in groups:
            self._newest_first(hits, [at for at in places if not hits[at].is_older], editions)

    def _equals(
        self, hits: list[Hit], among: list[int], key: Callable[[Hit], str], most: float = math.inf
    ) -> Iterator[tuple[list[int], dict[str, Edition]]]:
        """The places of hits from several files that have one key and hold the same words."""
        alike = defaultdict(list)
        for at in among:
            alike[key(hits[at])].append(at)
        for places in alike.values():
            names = sorted({hits[at].file for at in places})
            if len(names) > most or not (editions := self._files.dated(names)):
                continue
            groups, seen = defaultdict(list), Counter[tuple[str, int]]()
            for at in places:  # each file's best goes with the others' best, and so on down
                words = int(self._words[hits[at].row])
                groups[words, seen[hits[at].file, words]].append(at)
                seen[hits[at].file, words] += 1
            for (words, _), group in groups.items():
                least = 0 if words else _CLOSE * hits[group[0]].score
                yield [at for at in group if hits[at].score >= least], editions

    @cached_property
    def _words(self) -> NDArray[np.int64]:
        """For each passage, a bit for each word of the query that it holds. Years do not count."""
        terms = [
            term
            for term in dict.fromkeys(tokenize(self._query))
            if (len(term) > 1 or term.isdigit()) and not is_common(term) and not dates_in(term)
        ]
        bits = np.zeros(self._scorer.rows, np.int64)
        for bit, term in enumerate(terms[:_MAX_TERMS]):
            bits[self._scorer.holders(self._db, term)[0]] |= 1 << bit
        return bits

    def _newest_first(
        self, hits: list[Hit], places: list[int], editions: dict[str, Edition]
    ) -> list[Hit]:
        """Reorder the hits in these places, which keep their scores. An undated one stays."""
        if any(edition.date for edition in editions.values()):
            places = [at for at in places if editions[hits[at].file].date]
        ordered = [hits[at] for at in places]
        scores = [hit.score for hit in ordered]
        names = preferred({hit.file: editions[hit.file] for hit in ordered}, self._query)
        order = {name: at for at, name in enumerate(names)}
        ordered.sort(key=lambda hit: order[hit.file])
        for at, hit, score in zip(places, ordered, scores, strict=True):
            hits[at], hit.score = hit, score
        return ordered


def preferred(editions: dict[str, Edition], query: str) -> list[str]:
    """The editions of a date or version that is asked for, then those before, then the rest."""
    asked, version = dates_in(query), edition_in_name(f"{query}.").version

    def preference(name: str) -> tuple[bool, bool, Edition, int, str]:
        edition = editions[name]
        is_before = any(edition.date <= date for date in asked)
        is_named = is_among(edition, asked) or (bool(version) and edition.version == version)
        return is_named, is_before, edition, -len(name), name

    return sorted(editions, key=preference, reverse=True)


def without_figures(text: str) -> str:
    return _NUMBER.sub("0", text)


def documents(db: sqlite3.Connection, hits: Iterable[Hit]) -> list[Document]:
    found = []
    for hit in hits:
        for document in store.get(db, [hit.id]):
            document.metadata["score"] = hit.score
            if copies := sorted({copy.file for copy in hit.copies} - {hit.file}):
                document.metadata["copies"] = copies
            if hit.is_older:
                document.metadata["has_later_namesake"] = True
            found.append(document)
    return found


def is_among(edition: Edition, dates: list[tuple[int, ...]]) -> bool:
    own = edition.date
    return bool(own) and any(own[: len(date)] == date[: len(own)] for date in dates)


def _without_copies(hits: list[Hit]) -> list[Hit]:
    """Within a file, a text that comes twice may be two records. Those stay."""
    kept: list[Hit] = []
    places: dict[str, int] = {}
    may_be_copies = set(
        _in_several_files(hits, lambda hit: _letters(_untitled(hit.file, hit.text)))
    )
    for place, hit in enumerate(hits):
        at = len(kept)
        if place in may_be_copies:
            at = places.setdefault(copy_key(hit.file, hit.text), at)
        first = kept[at] if at < len(kept) else hit
        if first.file == hit.file:
            kept.append(hit)
        elif _is_original(hit, first):
            kept[at] = replace(hit, score=first.score, copies=[*first.copies, first])
        else:
            first.copies.append(hit)
    return kept


def _is_original(hit: Hit, other: Hit) -> bool:
    """As rules.md is beside rules (1).md."""
    return (
        len(hit.file) < len(other.file)
        and hit.is_older == other.is_older
        and document_of(hit.file) == document_of(other.file)
        and edition_in_name(hit.file) == edition_in_name(other.file)
    )
