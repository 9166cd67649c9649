"""Ranking single tools by words.

A classifier needs examples to tell what a tool is about. With one sentence for each of hundreds
of tools, a search by TF-IDF does better.
"""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from langchain_core.tools import BaseTool

from toolrail.graphs.router.text import Terms, terms, texts_of
from toolrail.graphs.router.words import Floats, spans, sums

_NAME = 0.3  # a name counts once in its tool's text, and this much again by itself


class ToolScorer:
    """Scores are cosines, near enough: about 0.3 for a request that plainly asks for a tool."""

    def __init__(self, tools: Sequence[BaseTool]) -> None:
        self._count = len(tools)
        self._ids: dict[str, int] = {}
        # Each tool has two fields: all of its texts, and its name.
        fields = [texts_of(tool) for tool in tools] + [[tool.name] for tool in tools]
        sizes, ids, weights = [], [], []
        for texts in fields:
            found = [terms(text) for text in texts]
            sizes.append(sum(map(len, found)))
            ids += [self._ids.setdefault(term, len(self._ids)) for f in found for term in f]
            weights += [weight for f in found for weight, _ in f.values()]
        keys = np.array(ids, np.intp) * len(fields) + np.repeat(np.arange(len(fields)), sizes)
        links, link_of = np.unique(keys, return_inverse=True)
        term, field = np.divmod(links, len(fields))
        is_name, self._tool = np.divmod(field, self._count)
        self._first_link = np.searchsorted(term, np.arange(len(self._ids) + 1))

        holders = np.bincount(term[is_name == 0], minlength=len(self._ids) + 1)
        # The last one, at index -1, is for unknown terms.
        self._rarity = np.log(1 + (self._count - holders + 0.5) / (holders + 0.5))
        self._rarity[-1] = np.median(self._rarity)
        value = sums(link_of, np.array(weights)) * self._rarity[term]
        # A long text is held back by less than its length: it does also cover more.
        lengths = np.sqrt(sums(field, value**2, len(fields)))
        usual = lengths.reshape(2, -1).mean(axis=1)[is_name]
        self._weights = value / np.sqrt(lengths[field] * usual)
        self._weights *= np.where(is_name, _NAME, 1)

    def scores(self, found: Terms) -> Floats:
        """A score for each tool, for a request with these terms."""
        ids = np.fromiter(map(self._ids.get, found, repeat(-1)), np.intp, len(found))
        value = self._rarity[ids] * [weight for weight, _ in found.values()]
        value /= np.sqrt(value @ value) or 1
        known = np.flatnonzero(ids >= 0)
        position, link = spans(self._first_link, ids[known])
        return sums(self._tool[link], value[known[position]] * self._weights[link], self._count)
