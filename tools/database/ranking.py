"""Which tables a question needs: those that its words match, and those that join them."""

import sqlite3
import threading
import weakref
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from toolrail.retrievers.index import store
from toolrail.retrievers.index.bm25 import Scorer, query_weights
from toolrail.retrievers.index.evidence import evidence
from toolrail.retrievers.index.schema import INDEX
from toolrail.retrievers.tokenizer import tokenize
from toolrail.tools.database.schema import LiveTable
from toolrail.tools.database.sensitive import words

_NAMED_VOTE = 0.7  # as for a spreadsheet that the question names
_MATCHES = 6
_STRAY = 0.25  # a match that adds less than this share of the best is an accident
_BETWEEN = 4  # tables that join one match to the others
_RIVALS = 20
_NAMED = 1.5  # what a word adds again if it is in a table's name that the question has whole
_JOINED = 0.5  # what a table gains by a join to an earlier match
_IN_USE = 0.1
_EARLIER = 0.4  # for a word of an earlier question
_MAX_JOINS = 3
_MAX_CHARACTERS = 2000


class TableIndex:
    """The documents' BM25 index, in memory, with a passage for each table."""

    def __init__(self, tables: Sequence[LiveTable]) -> None:
        self.tables = tables
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._lock = threading.Lock()
        weakref.finalize(self, self._db.close)
        for statement in chain(*INDEX.migrations):
            self._db.execute(statement)
        writer = store.Writer(self._db)
        for at, table in enumerate(tables):
            writer.put(store.Passage(str(at), _text(table), "{}"))
        writer.finish()
        self._scorer = Scorer(self._db)
        self._names = [set(tokenize(words(table.name))) for table in tables]
        self._parents = _parents(tables)
        self._joins = [list(parents) for parents in self._parents]
        for child, parents in enumerate(self._parents):
            for parent in parents:
                self._joins[parent].append(child)

    def evidence(self, question: str) -> float:
        """How likely a question is to be about this database, from 0 to 1.

        One word is weak evidence, unless it is a table's whole name.
        """
        asked = set(tokenize(words(question[:_MAX_CHARACTERS])))
        is_named = any(name and name <= asked for name in self._names)
        with self._lock:
            vote = evidence(self._db, self._scorer, words(question))
        return max(vote, _NAMED_VOTE) if is_named else vote

    def central(self) -> list[LiveTable]:
        """All tables, those with the most joins first."""
        order = sorted(range(len(self.tables)), key=lambda at: -len(self._joins[at]))
        return [self.tables[at] for at in order]

    def ranked(self, question: str, earlier: str = "") -> list[LiveTable]:
        """The tables for a question, best first, without those that have nothing to do with it."""
        before, own = (tokenize(words(text[:_MAX_CHARACTERS])) for text in (earlier, question))
        scores = self._scores(dict.fromkeys(before, _EARLIER) | query_weights(own))
        matches, order = self._matches(scores)
        order += self._parents_of(matches)
        # The words may have meant another table, and the figures are often in a table of details.
        totals = scores.sum(axis=0)
        rivals = [int(at) for at in np.argsort(-totals, kind="stable")[:_RIVALS] if totals[at]]
        nearby: Counter[int] = Counter()
        for at in matches:
            nearby.update(set(self._joins[at]))
        details = sorted(nearby, key=lambda at: (-nearby[at], -len(self._joins[at])))
        queues = []
        for found in (details, rivals, self._parents_of(order)):
            queues.append([at for at in found if at not in order])
        for one_of_each in zip_longest(*queues):
            order += [at for at in one_of_each if at is not None]
        return [self.tables[at] for at in dict.fromkeys(order)]

    def _matches(self, scores: NDArray[np.float64]) -> tuple[list[int], list[int]]:
        """The tables that the words match: alone, and with the tables that join them.

        Each next match is the best for the words that are left, so that twenty tables about
        orders do not crowd out the one about customers.
        """
        totals = scores.sum(axis=0)
        matches: list[int] = []
        joined: list[int] = []
        left = scores
        while len(matches) < _MATCHES and left.any():
            gains = left.sum(axis=0)
            ways = self._ways(matches)
            for at, (joins, _) in ways.items():
                gains[at] *= 1 + _JOINED / max(joins, 1)
            best = int(gains.argmax())
            if gains[best] < _STRAY * totals.max():
                break
            matches.append(best)
            between = ways[best][1] if best in ways else set()
            joined += [best, *sorted(between, key=lambda at: (-totals[at], at))[:_BETWEEN]]
            # BM25 favours a short table, which is no reason to take a word's second holder.
            left = (left - 2 * left[:, [best]]).clip(0)
        return matches, joined

    def _parents_of(self, tables: list[int]) -> list[int]:
        return list(chain.from_iterable(self._parents[at] for at in tables))

    def _scores(self, asked: dict[str, float]) -> NDArray[np.float64]:
        """How well each word fits each table: a row for each word, and a column for each table."""
        if not asked:
            return np.zeros((0, len(self.tables)))
        with self._lock:
            scores = np.array([self._scorer.scores(self._db, [term])[0][1:] for term in asked])
        # A word counts more in a table's name, and most if the question has all of that name.
        shares = np.array([len(name & asked.keys()) / (len(name) or 1) for name in self._names])
        in_name = np.zeros(scores.shape, bool)
        for row, term in enumerate(asked):
            in_name[row] = [term in name for name in self._names]
        scores += _NAMED * scores.max(axis=1, keepdims=True) * in_name * shares**2
        # Of a table and its copy, the one that others join is the one in use.
        scores *= 1 + _IN_USE * np.log1p([len(joins) for joins in self._joins])
        scores *= np.array([[weight] for weight in asked.values()])
        return scores

    def _ways(self, starts: list[int]) -> dict[int, tuple[int, set[int]]]:
        """For each table near these: the number of joins, and the tables on the shortest ways."""
        ways: dict[int, tuple[int, set[int]]] = {at: (0, set()) for at in starts}
        for joins in range(1, _MAX_JOINS + 1):
            for at, (distance, between) in list(ways.items()):
                if distance != joins - 1:
                    continue
                for other in self._joins[at]:
                    shortest, on_the_way = ways.setdefault(other, (joins, set()))
                    if shortest == joins and joins > 1:
                        on_the_way.update(between, [at])
        return ways


def _text(table: LiveTable) -> str:
    names = [table.name, *(column.name for column in table.columns)]
    comments = [table.comment, *(column.comment for column in table.columns)]
    place = "" if table.is_default else table.schema
    return "\n".join([*map(words, [place, *names]), *comments])


def _parents(tables: Sequence[LiveTable]) -> list[list[int]]:
    """The tables that each refers to. Where no key is declared, `customer_id` suggests `customers`.
    That only ranks: the model is shown no key that the database does not have."""
    places = {table.sql: at for at, table in enumerate(tables)}
    by_words = defaultdict(list)
    for at, table in enumerate(tables):
        by_words[*tokenize(words(table.name)), "id"].append(at)
    parents = []
    for at, table in enumerate(tables):
        found: list[int] = []
        for column in table.columns:
            if column.target:
                found.append(places[column.target])
            else:
                alike = by_words.get(tuple(tokenize(words(column.name))), [])
                found += alike[:1]
        parents.append([other for other in dict.fromkeys(found) if other != at])
    return parents
