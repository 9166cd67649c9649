"""The router: which domains and tools a request opens. It needs no model call and no download."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from toolrail.graphs.router.ask_model import ask_model
from toolrail.graphs.router.meaning import remembering
from toolrail.graphs.router.scoring import CLEAR, NO_MATCH, Call, Fit, Scorer
from toolrail.graphs.router.text import is_small_talk, parts, shorten_query
from toolrail.graphs.router.words import Floats, Ints
from toolrail.tools.domain import LooseTools, Tools, as_domains, examples_of, is_large

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

Rows = list[int] | Ints

# Limits.
MAX_TOOLS = 30
_MAX_CHOICES = 10  # of domains, and of tools in a large domain
_GUESSES = 3
_ROUTERS_KEPT = 64  # one for each set of allowed domains
_MAX_TEXTS = 6  # of earlier turns, and of clauses

_CLEAR_PART = 0.2  # a clause needs the domain that it fits this well
_RIVAL = 0.23  # this share of the best score is enough to be opened too


@dataclass(frozen=True)
class Route:
    """The opened domains, best first; every domain's score; and what spoke for each opened one.

    In `words`, a reason other than a word of the request is in brackets, as "(earlier turn)".
    `tools` names the tools to offer of each opened domain, best first in a large toolset.
    """

    domains: list[str]
    scores: dict[str, float]
    words: dict[str, list[str]] = field(default_factory=dict)
    tools: dict[str, list[str]] = field(default_factory=dict)


class Router:
    """Learns from the names, descriptions and examples of the domains and their tools.

    Args:
        domains: The domains and tools that it chooses from.
        embeddings: Adds meaning to words, and crosses languages. First called by the first route.
        model: A chat model to ask when unsure.
        max_tools: The most tools that a request opens.
    """

    def __init__(
        self,
        domains: Tools,
        embeddings: "Embeddings | None" = None,
        *,
        model: "BaseChatModel | None" = None,
        max_tools: int = MAX_TOOLS,
    ) -> None:
        if max_tools < 1:
            raise ValueError(f"max_tools must be 1 or more, not {max_tools}.")
        self.domains = as_domains(list(domains))
        self._names = [domain.name for domain in self.domains]
        self._model, self.max_tools = model, max_tools
        self._min_scores = np.array([domain.min_score for domain in self.domains])
        self._embeddings = None if embeddings is None else remembering(embeddings)
        self._scorer = Scorer(self.domains, self._embeddings)
        self._within = lru_cache(maxsize=_ROUTERS_KEPT)(self._router_for)
        # Tools are numbered through all domains.
        self._tools = [tool.name for domain in self.domains for tool in domain.tools]
        sizes = [len(domain.tools) for domain in self.domains]
        self._domain_of = np.repeat(np.arange(len(sizes)), sizes)
        self._first = np.cumsum([0, *sizes]).tolist()
        self._related = np.repeat([not isinstance(d, LooseTools) for d in self.domains], sizes)
        # Such examples say when the domain is needed, and nothing of which tool.
        self._taught_as_one = [
            bool(d.examples) and not any(map(examples_of, d.tools)) for d in self.domains
        ]
        self._selective = len(self._tools) > max_tools or any(map(is_large, self.domains))
        if self._selective:
            _ = self._scorer.tool_words  # now, so that the first request does not wait for it

    def route(
        self, query: str, history: Sequence[str] = (), *, allowed: Collection[str] | None = None
    ) -> Route:
        """Choose among the `allowed` domains. `history` is the earlier user turns, oldest first."""
        names = self._allowed(allowed)
        if names != tuple(self._names):
            return self._within(names).route(query, history) if names else Route([], {})
        query = shorten_query(query)
        earlier = [history] if isinstance(history, str) else list(history)[-_MAX_TEXTS:]
        earlier = [shorten_query(turn) for turn in earlier]
        call = Call(np.arange(len(self._names)), self._selective)
        if is_small_talk(query):
            return self._small_talk(query, call)

        fit = self._scorer.fit(query, earlier, call)
        clauses = parts(query)[-_MAX_TEXTS:]
        matches = [self._scorer.words.match(clause) for clause in clauses if len(clauses) > 1]
        # Opened whatever their rank: the documents' choice, and that of each clause.
        needed = [int(m.scores.argmax()) for m in matches if m.scores.max() >= _CLEAR_PART]
        needed = list({*fit.confirmed, *needed})
        guess = []
        if fit.domains.max() < _CLEAR_PART:
            # Stray words favour domains with many examples, so this says little of the others.
            untaught = call.candidates[self._scorer.untaught[call.candidates]]
            guess = _ranked(fit.domains, untaught)[:1]
        # After a no from its own data, a domain needs more than stray words.
        least = min(_CLEAR_PART, max(NO_MATCH, fit.domains.max()))
        hopeful = call.candidates
        if weak := self._weak_builtins([fit.domains, *(m.scores for m in matches)], call):
            hopeful, needed = np.setdiff1d(hopeful, weak), [i for i in needed if i not in weak]
        if denied := [i for i in fit.denied if fit.domains[i] < least]:
            hopeful = rest if len(rest := np.setdiff1d(hopeful, denied)) else hopeful
        opened = _choose(fit.domains, hopeful, needed + guess)

        if chosen := self._second_opinion(query, earlier, fit.domains, opened, needed, call):
            lifted = fit.domains.copy()
            lifted[chosen] = fit.domains.max() + CLEAR * np.linspace(1, 0.5, len(chosen))
            fit.reasons["chat model"], fit = lifted - fit.domains, fit._replace(domains=lifted)
            opened = _ranked(lifted, list(dict.fromkeys([*chosen, *needed])))
        if call.with_tools:
            for match in matches:  # a short clause would be lost in the scores of the whole
                own = self._scorer.tool_words.scores(match.terms)
                if own[best := own.argmax()] >= _CLEAR_PART:
                    fit.tools[best] = fit.tools.max()
        return self._explained(opened, fit)

    def search(
        self, query: str, *, allowed: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> list[str]:
        """The names of the tools that best fit some words, leaving out those in `skip`."""
        among = self._allowed(allowed)
        if among != tuple(self._names):
            return self._within(among).search(query, skip=skip) if among else []
        call = Call(np.arange(len(self._names)), with_tools=True)
        fit = self._scorer.fit(shorten_query(query), (), call)
        merit = self._merit(fit)
        rows = _ranked(merit, np.flatnonzero(merit > _RIVAL * merit.max()).tolist())
        names = dict.fromkeys(self._tools[row] for row in rows)
        return [name for name in names if name not in skip][: min(_MAX_CHOICES, self.max_tools)]

    def _router_for(self, names: tuple[str, ...]) -> "Router":
        """A router that has learnt from these domains alone, so no other's words move a score."""
        domains = [domain for domain in self.domains if domain.name in names]
        return Router(domains, self._embeddings, model=self._model, max_tools=self.max_tools)

    def _allowed(self, allowed: Collection[str] | None) -> tuple[str, ...]:
        if allowed is None:
            return tuple(self._names)
        names = {allowed} if isinstance(allowed, str) else set(allowed)
        if unknown := names.difference(self._names):
            raise ValueError(
                f"There is no domain {min(unknown)!r}. Choose from: {', '.join(self._names)}."
            )
        return tuple(name for name in self._names if name in names)

    def _weak_builtins(self, scores: list[Floats], call: Call) -> list[int]:
        """Those that neither the request nor a clause fits clearly, if there is another domain."""
        least = self._min_scores[call.candidates]
        weak = np.max(scores, axis=0)[call.candidates] < least
        return [] if least.all() else list(call.candidates[weak & (least > 0)])

    def _small_talk(self, query: str, call: Call) -> Route:
        """It needs no tool, unless a domain has small talk among its examples."""
        match = self._scorer.words.match(query)
        greeters = sorted(i for i in self._scorer.greeters if match.terms and i in call.candidates)
        alone = len(call.candidates) == 1 and not is_large(self.domains[call.candidates[0]])
        among = call.candidates if alone else greeters
        tools = np.zeros(len(self._tools))
        if greeters and call.with_tools:
            tools = self._scorer.tool_words.scores(match.terms)
        scores = match.scores * np.isin(np.arange(len(self._names)), greeters)
        return self._explained(_choose(scores, among), Fit(scores, tools, match, {}))

    def _second_opinion(
        self,
        query: str,
        earlier: list[str],
        scores: Floats,
        opened: list[int],
        needed: list[int],
        call: Call,
    ) -> list[int]:
        if self._model is None or len(call.candidates) < 2:
            return []
        best = scores[opened[0]]
        rivals = [i for i in opened[1:] if scores[i] >= best / 2 and i not in needed]
        if best >= NO_MATCH and not rivals:
            return []
        shown = [self.domains[i] for i in _ranked(scores, call.candidates)[:MAX_TOOLS]]
        names = call.attempt("chat model", ask_model, self._model, shown, query, earlier) or []
        return [self._names.index(name) for name in names]

    def _merit(self, fit: Fit) -> Floats:
        """A tool's own fit, and half of its domain's: related tools are needed together."""
        shared: Floats = self._related * _relative(fit.domains)[self._domain_of] / 2
        return _relative(fit.tools) + shared

    def _offered(self, opened: list[int], fit: Fit) -> dict[int, list[int]]:
        """Small domains whole and the best tools of large ones, as far as the budget goes."""
        rows = {i: list(range(self._first[i], self._first[i + 1])) for i in opened}
        if not self._selective:
            return rows
        merit = self._merit(fit)
        spare: list[int] = []
        for i in opened:
            if is_large(self.domains[i]):
                ranked = _ranked(merit, rows[i])
                rows[i] = [row for row in ranked[:_MAX_CHOICES] if merit[row] > 0]
                if len(ranked) <= self.max_tools:
                    # Words may not tell its tools apart, as when they are in another language.
                    best = fit.tools[ranked[0]]
                    alike = self._taught_as_one[i] or best < NO_MATCH
                    spare += [row for row in ranked if alike or fit.tools[row] >= _RIVAL * best]
        wanted = _ranked(merit, [row for i in opened for row in rows[i]])
        # The documents' tools share no word with the question, so their merit says nothing.
        confirmed = [row for i in fit.confirmed for row in rows.get(i, ())]
        leaders = [row for i in opened for row in _ranked(merit, rows[i])[:1]]
        kept = list(dict.fromkeys([*confirmed, *leaders, *wanted, *spare]))[: self.max_tools]
        offered: dict[int, list[int]] = {i: [] for i in opened}
        for row in _ranked(merit, kept):
            offered[self._domain_of[row]].append(row)
        return offered

    def _explained(self, opened: list[int], fit: Fit) -> Route:
        offered = self._offered(opened[: self.max_tools], fit)
        words, tools, spoke = {}, {}, fit.match.words(list(offered))
        for i, rows in offered.items():
            others = [f"({n})" for n, part in fit.reasons.items() if part[i] > fit.domains[i] / 5]
            words[self._names[i]] = spoke[i] + others
            tools[self._names[i]] = [self._tools[row] for row in rows]
        scores = dict(zip(self._names, fit.domains.tolist(), strict=True))
        return Route(list(words), scores, words, tools)


def _choose(scores: Floats, candidates: Rows, needed: Sequence[int] = ()) -> list[int]:
    """The best domain, those that are needed, and rivals: more of them among more domains."""
    room = min(max(_GUESSES, math.isqrt(len(candidates))), _MAX_CHOICES)
    among = np.asarray(candidates, np.intp)
    if len(among) > room:  # sorting a thousand domains would be most of a route's time
        among = among[scores[among] >= np.partition(scores[among], -room)[-room]]
    ranked = _ranked(scores, among)[:room]
    if ranked and (best := scores[ranked[0]]) >= NO_MATCH:
        ranked = [i for i in ranked if scores[i] >= _RIVAL * best]
    sure = list(dict.fromkeys([*ranked[:1], *needed]))
    return _ranked(scores, list(dict.fromkeys([*sure, *ranked]))[: max(room, len(sure))])


def _ranked(scores: Floats, rows: Rows) -> list[int]:
    among = np.asarray(rows, np.intp)
    ranked: list[int] = among[(-scores[among]).argsort(kind="stable")].tolist()
    return ranked


def _relative(scores: Floats) -> Floats:
    relative: Floats = scores / (scores.max() or 1)
    return relative
