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
from toolrail.graphs.router.words import Floats, Ints, Match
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
        self._tools: list[str] = []
        for domain in self.domains:
            self._tools += [tool.name for tool in domain.tools]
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
        matches: list[Match] = []
        if len(clauses) > 1:
            matches = [self._scorer.words.match(clause) for clause in clauses]
        opened, needed = self._first_choice(fit, matches, call)

        chosen = self._second_opinion(query, earlier, fit.domains, opened, needed, call)
        if chosen:
            fit = _with_first(chosen, fit)
            opened = _ranked(fit.domains, list(dict.fromkeys([*chosen, *needed])))
        if call.with_tools:
            self._lift_tools_of_clauses(fit, matches)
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
        """The names of the allowed domains, in the router's order. Refuses an unknown one."""
        if allowed is None:
            return tuple(self._names)
        names = {allowed} if isinstance(allowed, str) else set(allowed)
        unknown = names.difference(self._names)
        if unknown:
            raise ValueError(
                f"There is no domain {min(unknown)!r}. Choose from: {', '.join(self._names)}."
            )
        return tuple(name for name in self._names if name in names)

    def _first_choice(
        self, fit: Fit, clauses: list[Match], call: Call
    ) -> tuple[list[int], list[int]]:
        """The domains to open by their scores, and those that are needed whatever their rank.

        A domain is needed if its own data confirms it, or if a clause clearly fits it.
        """
        of_clauses = [int(c.scores.argmax()) for c in clauses if c.scores.max() >= _CLEAR_PART]
        needed = list({*fit.confirmed, *of_clauses})
        guess = []
        if fit.domains.max() < _CLEAR_PART:
            # Stray words favour domains with many examples, so this says little of the others.
            untaught = np.flatnonzero(self._scorer.untaught)
            guess = _ranked(fit.domains, untaught)[:1]

        hopeful = call.candidates
        weak = self._weak_builtins([fit.domains, *(clause.scores for clause in clauses)])
        if weak:
            hopeful = np.setdiff1d(hopeful, weak)
            needed = [i for i in needed if i not in weak]
        # After a no from its own data, a domain needs more than stray words.
        least = min(_CLEAR_PART, max(NO_MATCH, fit.domains.max()))
        denied = [i for i in fit.denied if fit.domains[i] < least]
        if denied:
            rest = np.setdiff1d(hopeful, denied)
            if len(rest):
                hopeful = rest
        return _choose(fit.domains, hopeful, needed + guess), needed

    def _lift_tools_of_clauses(self, fit: Fit, clauses: list[Match]) -> None:
        """Give the top score to the tool that each clause clearly fits.

        A short clause would otherwise be lost in the scores of the whole request.
        """
        for clause in clauses:
            scores = self._scorer.tool_words.scores(clause.terms)
            best = scores.argmax()
            if scores[best] >= _CLEAR_PART:
                fit.tools[best] = fit.tools.max()

    def _weak_builtins(self, scores: list[Floats]) -> list[int]:
        """The built-in domains that neither the request nor a clause fits clearly.

        They are the ones with a `min_score`. None is weak if there is no other domain to open.
        """
        is_builtin = self._min_scores > 0
        if self._min_scores.all():
            return []
        is_weak = np.max(scores, axis=0) < self._min_scores
        return list(np.flatnonzero(is_builtin & is_weak))

    def _small_talk(self, query: str, call: Call) -> Route:
        """The route for a greeting or thanks: no tool, unless a domain has such examples."""
        match = self._scorer.words.match(query)
        greeters = sorted(self._scorer.greeters) if match.terms else []
        alone = len(self.domains) == 1 and not is_large(self.domains[0])
        among = call.candidates if alone else greeters
        tools = np.zeros(len(self._tools))
        if greeters and call.with_tools:
            tools = self._scorer.tool_words.scores(match.terms)
        scores = np.zeros(len(self._names))
        scores[greeters] = match.scores[greeters]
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
        """The chat model's choice. It is asked only if nothing matches, or a rival is close."""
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
        """Each tool's own fit plus half of its domain's, as related tools are needed together."""
        of_domain = _relative(fit.domains)[self._domain_of]
        shared: Floats = np.where(self._related, of_domain / 2, 0)
        return _relative(fit.tools) + shared

    def _offered(self, opened: list[int], fit: Fit) -> dict[int, list[int]]:
        """The tools to offer of each opened domain, up to `max_tools` in all.

        Small domains come whole, and large ones with their best tools. If there is no room for
        all, the tools of confirmed domains come first, and then the best tool of each domain.
        """
        rows = {i: list(range(self._first[i], self._first[i + 1])) for i in opened}
        if not self._selective:
            return rows
        merit = self._merit(fit)
        leaders: list[int] = []
        wanted: list[int] = []
        spare: list[int] = []
        for i in opened:
            ranked = _ranked(merit, rows[i])
            if is_large(self.domains[i]):
                spare += self._spare_tools(i, ranked, fit)
                ranked = [row for row in ranked[:_MAX_CHOICES] if merit[row] > 0]
                rows[i] = ranked
            leaders += ranked[:1]
            wanted += rows[i]
        # The documents' tools share no word with the question, so their merit says nothing.
        confirmed: list[int] = []
        for i in fit.confirmed:
            confirmed += rows.get(i, [])
        by_priority = [*confirmed, *leaders, *_ranked(merit, wanted), *spare]
        kept = list(dict.fromkeys(by_priority))[: self.max_tools]
        offered: dict[int, list[int]] = {i: [] for i in opened}
        for row in _ranked(merit, kept):
            offered[self._domain_of[row]].append(row)
        return offered

    def _spare_tools(self, domain: int, ranked: list[int], fit: Fit) -> list[int]:
        """The tools of a large domain to offer if room is left: those that rival its best.

        Words may not tell its tools apart, as when they are in another language. Then all do.
        """
        if len(ranked) > self.max_tools:
            return []
        best = fit.tools[ranked[0]]
        if self._taught_as_one[domain] or best < NO_MATCH:
            return ranked
        return [row for row in ranked if fit.tools[row] >= _RIVAL * best]

    def _explained(self, opened: list[int], fit: Fit) -> Route:
        """The `Route` that opens these domains, with their tools and what spoke for each."""
        offered = self._offered(opened[: self.max_tools], fit)
        matched_words = fit.match.words(list(offered))
        words, tools = {}, {}
        for i, rows in offered.items():
            notable = fit.domains[i] / 5
            others = [f"({reason})" for reason, part in fit.reasons.items() if part[i] > notable]
            words[self._names[i]] = matched_words[i] + others
            tools[self._names[i]] = [self._tools[row] for row in rows]
        scores = dict(zip(self._names, fit.domains.tolist(), strict=True))
        return Route(list(words), scores, words, tools)


def _with_first(chosen: list[int], fit: Fit) -> Fit:
    """The fit, with the chat model's choices scored above all others, in its order."""
    lifted = fit.domains.copy()
    lifted[chosen] = fit.domains.max() + CLEAR * np.linspace(1, 0.5, len(chosen))
    fit.reasons["chat model"] = lifted - fit.domains
    return fit._replace(domains=lifted)


def _choose(scores: Floats, candidates: Rows, needed: Sequence[int] = ()) -> list[int]:
    """The best domain, those that are needed, and rivals: more of them among more domains."""
    room = min(max(_GUESSES, math.isqrt(len(candidates))), _MAX_CHOICES)
    among = np.asarray(candidates, np.intp)
    if len(among) > room:  # sorting a thousand domains would be most of a route's time
        among = among[scores[among] >= np.partition(scores[among], -room)[-room]]
    ranked = _ranked(scores, among)[:room]
    best = scores[ranked[0]] if ranked else 0
    if best >= NO_MATCH:
        ranked = [i for i in ranked if scores[i] >= _RIVAL * best]
    sure = list(dict.fromkeys([*ranked[:1], *needed]))
    sure_first = list(dict.fromkeys([*sure, *ranked]))
    return _ranked(scores, sure_first[: max(room, len(sure))])


def _ranked(scores: Floats, rows: Rows) -> list[int]:
    """The rows, highest score first. Equal ones keep their order."""
    among = np.asarray(rows, np.intp)
    ranked: list[int] = among[(-scores[among]).argsort(kind="stable")].tolist()
    return ranked


def _relative(scores: Floats) -> Floats:
    """The scores as shares of the best."""
    relative: Floats = scores / (scores.max() or 1)
    return relative
