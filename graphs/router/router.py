"""The router: which domains a request opens. It needs no model call and no download."""

import logging
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from toolrail.graphs.router.ask_model import ask_model
from toolrail.graphs.router.meaning import MeaningScorer
from toolrail.graphs.router.text import (
    is_fragment,
    is_small_talk,
    parts,
    refers_back,
    shorten_query,
    topics_of,
)
from toolrail.graphs.router.words import Floats, Match, WordScorer
from toolrail.tools.domain import Domain, require_distinct

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

_MAX_OPEN = 3
_MAX_TURNS = 6
_MAX_PARTS = 6
_MAX_SHOWN_TO_MODEL = 30
_LONG = 100  # terms, about 15 words: a longer request leans less on earlier turns

# On the scale of the scores, where a request that is just like a domain's examples gets about 1.
_NO_MATCH = 0.1  # below this, the order is a guess
_CLEAR_PART = 0.2  # a clause needs the domain that it fits this well
_CLEAR = 0.33  # below this, earlier turns make up the difference
_CLEAR_DESPITE_PRONOUN = 0.5
_DOCUMENTS = 0.4  # what the documents add when they are certain

# As shares of the best score.
_RIVAL = 0.23  # enough to be opened too
_STILL_THE_SUBJECT = 0.45  # the least that a pronoun gives the earlier subject
_ALMOST_LEVEL = 0.9  # and the least that "what about ...?" gives it
_CLOSE = 0.5  # a rival this close leaves the router unsure

# The embeddings' share of a score. One vector blurs a request of several clauses.
_MEANING = 0.7
_MEANING_OF_SEVERAL_PARTS = 0.3

# On the scale of `Domain.evidence`.
_YES = 0.5
_FIRM_YES = 0.65

_log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Route:
    """The opened domains, best first; every domain's score; and what spoke for each opened one.

    In `words`, a reason other than a word of the request is in brackets, as "(earlier turn)".
    """

    domains: list[str]
    scores: dict[str, float]
    words: dict[str, list[str]] = field(default_factory=dict)


class Router:
    """Learns from the names, descriptions and examples of the domains and their tools.

    Args:
        domains: What it chooses from.
        embeddings: Adds meaning to words, and crosses languages. First called by the first route.
        model: A chat model to ask when unsure.
    """

    def __init__(
        self,
        domains: Sequence[Domain],
        embeddings: "Embeddings | None" = None,
        *,
        model: "BaseChatModel | None" = None,
    ) -> None:
        self.domains = list(domains)
        require_distinct(self.domains)
        self._names = [domain.name for domain in self.domains]
        self._model = model
        topics = [(i, topic) for i, d in enumerate(self.domains) for topic in topics_of(d)]
        texts = [text for _, topic in topics for text in topic]
        labels = [label for label, topic in topics for _ in topic]
        self._words = WordScorer(texts, labels)
        self._meaning = None
        if embeddings is not None:
            sizes = [len(topic) for _, topic in topics]
            self._meaning = MeaningScorer(embeddings, texts, labels, sizes)
        self._voters = {i: d.evidence for i, d in enumerate(self.domains) if d.evidence}
        self._untaught = {i for i, domain in enumerate(self.domains) if not _has_examples(domain)}
        self._greeters = {i for i, text in zip(labels, texts, strict=True) if is_small_talk(text)}

    def route(
        self, query: str, history: Sequence[str] = (), *, allowed: Collection[str] | None = None
    ) -> Route:
        """Choose among the `allowed` domains. `history` is the earlier user turns, oldest first."""
        query = shorten_query(query)
        earlier = [history] if isinstance(history, str) else list(history)[-_MAX_TURNS:]
        earlier = [shorten_query(turn) for turn in earlier]
        call = _Call(self._candidates(allowed))
        match = self._words.match(query)
        if is_small_talk(query):
            # It needs no tool, unless a domain has small talk among its examples.
            greeters = [i for i in call.candidates if match.terms and i in self._greeters]
            among = greeters if len(call.candidates) > 1 else call.candidates
            return self._explained(_choose(match.scores, among), match.scores, match, {})

        scores, reasons = self._scores(query, match, earlier, call)
        needed = self._needed(query, scores, reasons, call)
        # Stray words favour domains with many examples, so a weak match says little of the others.
        untaught = [i for i in call.candidates if i in self._untaught]
        guess = _ranked(scores, untaught)[:1] if scores.max() < _CLEAR_PART else []
        opened = _choose(scores, call.candidates, needed + guess)
        if chosen := self._second_opinion(query, earlier, scores, opened, needed, call):
            lifted = scores.copy()
            lifted[chosen] = scores.max() + _CLEAR * np.linspace(1, 0.5, len(chosen))
            scores, reasons["chat model"] = lifted, lifted - scores
            opened = _ranked(scores, list(dict.fromkeys([*chosen, *needed])))[:_MAX_OPEN]
        return self._explained(opened, scores, match, reasons)

    def _candidates(self, allowed: Collection[str] | None) -> list[int]:
        if allowed is None:
            return list(range(len(self._names)))
        names = {allowed} if isinstance(allowed, str) else set(allowed)
        if unknown := names.difference(self._names):
            raise ValueError(
                f"There is no domain {min(unknown)!r}. Choose from: {', '.join(self._names)}."
            )
        return [i for i, name in enumerate(self._names) if name in names]

    def _scores(
        self, text: str, match: Match, earlier: list[str], call: "_Call"
    ) -> tuple[Floats, dict[str, Floats]]:
        """How well a turn fits each domain, and what besides its words went into that."""
        scores, reasons = match.scores, {}
        if self._meaning is not None:
            meaning = call.attempt("embeddings", self._meaning.scores, text)
            if meaning is not None:
                share = _MEANING if len(parts(text)) < 2 else _MEANING_OF_SEVERAL_PARTS
                reasons["meaning"] = share * meaning
                scores = (1 - share) * scores + reasons["meaning"]
        if self._voters:
            votes = self._votes(text, call)
            # A no still breaks ties. Against a clear match, a bare yes is likelier an accident.
            yes = votes >= (_FIRM_YES if scores.max() >= _CLEAR else _YES)
            reasons["documents"] = _DOCUMENTS * np.where(yes, votes, votes / 2) ** 2
            scores = scores + reasons["documents"]

        room = _room_for_history(text, scores.max(), len(match.terms)) if earlier else 0
        while room > 0 and earlier:
            *earlier, last = earlier
            if not is_small_talk(last):
                before, _ = self._scores(last, self._words.match(last), earlier, call)
                reasons["earlier turn"] = room * (before / max(before.max(), _NO_MATCH)) ** 2
                return scores + reasons["earlier turn"], reasons
        return scores, reasons

    def _votes(self, text: str, call: "_Call") -> Floats:
        votes = np.zeros(len(self._names))
        for i, evidence in self._voters.items():
            if i in call.candidates:
                votes[i] = call.attempt(f"vote of {self._names[i]}", _vote, evidence, text) or 0
        return votes

    def _needed(
        self, query: str, scores: Floats, reasons: dict[str, Floats], call: "_Call"
    ) -> list[int]:
        """Domains to open whatever their rank: the documents' choice, and that of each clause."""
        needed = [i for i in self._voters if reasons["documents"][i] >= _DOCUMENTS * _YES**2]
        clauses = parts(query)
        for clause in clauses[-_MAX_PARTS:] if len(clauses) > 1 else ():
            fit = self._words.match(clause).scores
            if fit.max() >= _CLEAR_PART:
                needed.append(int(fit.argmax()))
        return _ranked(scores, [i for i in set(needed) if i in call.candidates])

    def _second_opinion(
        self,
        query: str,
        earlier: list[str],
        scores: Floats,
        opened: list[int],
        needed: list[int],
        call: "_Call",
    ) -> list[int]:
        if self._model is None or len(call.candidates) < 2:
            return []
        best = scores[opened[0]]
        rivals = [i for i in opened[1:] if scores[i] >= _CLOSE * best and i not in needed]
        if best >= _NO_MATCH and not rivals:
            return []
        shown = [self.domains[i] for i in _ranked(scores, call.candidates)[:_MAX_SHOWN_TO_MODEL]]
        names = call.attempt("chat model", ask_model, self._model, shown, query, earlier) or []
        return [self._names.index(name) for name in names]

    def _explained(
        self, opened: list[int], scores: Floats, match: Match, reasons: dict[str, Floats]
    ) -> Route:
        words = {}
        for i in opened:
            others = [f"({name})" for name, part in reasons.items() if part[i] > scores[i] / 5]
            words[self._names[i]] = match.words(i) + others
        return Route(list(words), dict(zip(self._names, scores.tolist(), strict=True)), words)


@dataclass
class _Call:
    """One call of `route`: the domains that it may open, and the sources that have failed it."""

    candidates: list[int]
    failed: set[str] = field(default_factory=set)

    def attempt(self, name: str, source: Callable[..., T], *args: object) -> T | None:
        """A failure costs a warning and at most one timeout, and never the route."""
        if name not in self.failed:
            try:
                return source(*args)
            except Exception as error:
                self.failed.add(name)
                _log.warning("Routing without the %s: %s", name, error)
        return None


def _has_examples(domain: Domain) -> bool:
    return bool(domain.examples) or any((t.metadata or {}).get("examples") for t in domain.tools)


def _room_for_history(text: str, best: float, length: int) -> float:
    """The less a turn says by itself, the more the subject so far may add."""
    if is_fragment(text):
        return max(_CLEAR_DESPITE_PRONOUN - best, _ALMOST_LEVEL * best)
    room = _CLEAR - best
    if refers_back(text):
        room = max(_CLEAR_DESPITE_PRONOUN - best, _STILL_THE_SUBJECT * best)
    return room * math.sqrt(_LONG / max(_LONG, length))


def _vote(evidence: Callable[[str], float], text: str) -> float:
    return min(1.0, max(0.0, float(evidence(text))))  # in this order, NaN becomes 0


def _choose(scores: Floats, candidates: list[int], needed: Sequence[int] = ()) -> list[int]:
    ranked = _ranked(scores, candidates)[:_MAX_OPEN]
    if ranked and (best := scores[ranked[0]]) >= _NO_MATCH:
        ranked = [i for i in ranked if scores[i] >= _RIVAL * best]
    return _ranked(scores, list(dict.fromkeys([*ranked[:1], *needed, *ranked]))[:_MAX_OPEN])


def _ranked(scores: Floats, domains: list[int]) -> list[int]:
    return [domains[position] for position in np.argsort(-scores[domains], kind="stable").tolist()]
