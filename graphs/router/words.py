"""Routing by words: a sparse linear classifier, trained when the router is made.

A weight exists only where a domain has used a term. So time and memory grow with the amount of
text, and not with terms times domains.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrail.graphs.router.text import Terms, terms

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_RIDGE = 0.5
_STEPS = 12
_TRAINED_PER_TERM = 8  # a term that more domains use says little, and would make training quadratic
_CENTROID = 0.1
_WORDS_SHOWN = 5


class WordScorer:
    """Scores near 1 for a request like a domain's own texts, and near 0 for one unlike them."""

    def __init__(self, texts: Sequence[str], labels: Sequence[int]) -> None:
        self._count = max(labels) + 1
        self._ids: dict[str, int] = {}
        sizes, ids, weights = [], [], []
        for text in texts:
            found = terms(text)
            sizes.append(len(found))
            ids += [self._ids.setdefault(term, len(self._ids)) for term in found]
            weights += [weight for weight, _ in found.values()]

        # One entry for each term of each text, and one link for each term of each domain.
        label = np.array(labels)
        text_of, term_of = np.repeat(np.arange(len(texts)), sizes), np.array(ids, dtype=np.intp)
        links, link_of = np.unique(term_of * self._count + label[text_of], return_inverse=True)
        link_term, self._link_domain = np.divmod(links, self._count)
        self._first_link = np.searchsorted(link_term, np.arange(len(self._ids) + 1))

        # Uses are counted as if every domain had as many texts.
        uses = (
            np.bincount(link_of)
            * (len(texts) / self._count / np.bincount(label))[self._link_domain]
        )
        rarity = np.sqrt(1 + np.log((1 + len(texts)) / (1 + np.bincount(term_of))))
        importance = rarity * (0.25 + _concentration(uses, link_term, self._count))
        # The last one, at index -1, is for unknown terms.
        self._importance = np.append(importance, np.median(importance) if ids else 1)
        value = _unit(np.array(weights) * self._importance[term_of], text_of)

        rank = np.argsort(np.lexsort((-uses, link_term))) - self._first_link[link_term]
        trained = np.flatnonzero(rank < _TRAINED_PER_TERM)
        starts = np.searchsorted(link_term[trained], np.arange(len(self._ids) + 1))
        entry, link = spans(starts, term_of)
        # The mean of a domain's texts covers the untrained links, and steadies the others.
        self._weights = _CENTROID * _unit(sums(link_of, value), self._link_domain)
        self._weights[trained] += (1 - _CENTROID) * self._train(
            value[entry], text_of[entry], link, self._link_domain[trained], label
        )

    def _train(self, value: Floats, text: Ints, link: Ints, domain: Ints, label: Ints) -> Floats:
        """Ridge regression: each text should score 1 for its own domain and 0 for the others."""
        own = domain[link] == label[text]
        _, score_of = np.unique(text * self._count + domain[link], return_inverse=True)

        def normal_matrix_times(weights: Floats) -> Floats:
            scores = sums(score_of, value * weights[link])
            return sums(link, value * scores[score_of]) + _RIDGE * weights

        return _conjugate_gradient(normal_matrix_times, sums(link, value * own))

    def match(self, text: str) -> "Match":
        """Score a text for every domain."""
        found = terms(text)
        ids = np.fromiter(map(self._ids.get, found, repeat(-1)), np.intp, len(found))
        known = np.flatnonzero(ids >= 0)
        # Unknown terms count in the length, so that a mostly unknown request scores low.
        value = self._importance[ids] * np.fromiter(map(itemgetter(0), found.values()), float)
        value /= np.sqrt(value @ value) or 1
        position, link = spans(self._first_link, ids[known])
        term, domain = known[position], self._link_domain[link]
        votes = value[term] * self._weights[link]
        return Match(np.maximum(sums(domain, votes, self._count), 0), found, term, domain, votes)


class Match(NamedTuple):
    """A score for each domain, and the votes, each of a term for a domain, that add up to it."""

    scores: Floats
    terms: Terms
    term: Ints
    domain: Ints
    votes: Floats

    def words(self, domains: Sequence[int]) -> dict[int, list[str]]:
        """The words of the text that spoke most for each of these domains."""
        words = [word for _, word in self.terms.values()]
        wanted = np.zeros(len(self.scores), bool)
        wanted[list(domains)] = True
        rows = np.flatnonzero(wanted[self.domain])
        totals: dict[int, dict[str, float]] = {domain: defaultdict(float) for domain in domains}
        columns = (column[rows].tolist() for column in (self.domain, self.term, self.votes))
        for domain, term, vote in zip(*columns, strict=True):
            totals[domain][words[term]] += vote
        return {domain: _strongest(own) for domain, own in totals.items()}


def _strongest(totals: dict[str, float]) -> list[str]:
    """The few words with the highest totals, to show as the reason for a route."""
    floor = max([0, *totals.values()]) / 4
    strong = [word for word, total in totals.items() if total > floor]
    # In a short text single characters decide, but a pair of them reads better.
    strong += [
        pair
        for pair, total in totals.items()
        if len(pair) == 2 and 0 < total <= floor and not pair.isascii() and {*pair} & {*strong}
    ]
    strong = sorted(strong, key=totals.__getitem__, reverse=True)[: 3 * _WORDS_SHOWN]
    # Runs of Chinese overlap, and a longer one stands for those inside it.
    return [
        word
        for word in strong
        if word.isascii() or not any(word != other and word in other for other in strong)
    ][:_WORDS_SHOWN]


def _concentration(uses: Floats, term: Ints, domains: int) -> Floats:
    """One minus each term's entropy: 1 if a single domain uses it often, 0 if all do alike."""
    prior = 1 / domains  # one more use, shared by all
    total = sums(term, uses) + prior * domains
    share, unused = (uses + prior) / total[term], prior / total
    entropy = -sums(term, share * np.log(share))
    entropy -= (domains - np.bincount(term)) * unused * np.log(unused)
    return 1 - entropy / float(np.log(max(domains, 2)))


def _conjugate_gradient(matrix_times: Callable[[Floats], Floats], target: Floats) -> Floats:
    """Solve `matrix @ x = target` without ever holding the matrix."""
    x, residual, direction = np.zeros_like(target), target, target
    for _ in range(_STEPS):
        error = residual @ residual
        if error < 1e-12:
            break
        product = matrix_times(direction)
        step = error / (direction @ product)
        x, residual = x + step * direction, residual - step * product
        direction = residual + (residual @ residual) / error * direction
    return x


def spans(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Every index from `starts[row]` up to `starts[row + 1]`, beside its position in `rows`."""
    first = starts[rows]
    sizes = starts[rows + 1] - first
    position = np.repeat(np.arange(len(rows)), sizes)
    return position, np.arange(len(position)) + (first + sizes - np.cumsum(sizes))[position]


def sums(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """The sum of the values in each group. `group` gives each value's group by its number."""
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def _unit(values: Floats, group: Ints) -> Floats:
    """The values, scaled so that those of each group are a vector of length 1."""
    return values / np.sqrt(sums(group, values**2))[group]
