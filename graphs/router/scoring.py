"""How well a turn fits each domain and each tool: by words, meaning, documents and history."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from toolrail.graphs.router.meaning import MeaningScorer
from toolrail.graphs.router.text import is_fragment, is_small_talk, parts, refers_back, topics_of
from toolrail.graphs.router.tool_words import ToolScorer
from toolrail.graphs.router.words import Floats, Ints, Match, WordScorer
from toolrail.tools.domain import Domain, examples_of

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

# On the scale of the scores, where a request that is just like a domain's examples gets about 1.
NO_MATCH = 0.1  # below this, the order is a guess
CLEAR = 0.33  # below this, earlier turns make up the difference
_CLEAR_DESPITE_PRONOUN = 0.5

_ALMOST_LEVEL = 0.9  # the least that "what about ...?" gives the earlier subject, of the best score
_LONG = 100  # terms, about 15 words: a longer request leans less on earlier turns
_MEANING = 0.7  # the embeddings' share of a score

# On the scale of `Domain.evidence`.
_MAYBE = 0.3
_YES = 0.5
_FIRM_YES = 0.65

_log = logging.getLogger(__name__)
T = TypeVar("T")


class Fit(NamedTuple):
    domains: Floats
    tools: Floats  # in the order of the domains; empty if they were not asked for
    match: Match
    reasons: dict[str, Floats]  # what besides the words went into `domains`
    confirmed: Sequence[int] = ()  # the domains whose own data say yes
    denied: Sequence[int] = ()  # and those whose data say no


@dataclass
class Call:
    """One call of the router: the domains that it may open, and the sources that have failed it."""

    candidates: Ints
    with_tools: bool
    failed: set[str] = field(default_factory=set)

    def attempt(self, name: str, source: Callable[..., T], *args: object) -> T | None:
        """Call a source of scores, or give None if it fails or has failed before.

        So a failure costs a warning and at most one timeout, and never the route.
        """
        if name not in self.failed:
            try:
                return source(*args)
            except Exception as error:
                self.failed.add(name)
                _log.warning("Routing without the %s: %s", name, error)
        return None


class Scorer:
    """Holds what was learnt from the domains' texts."""

    def __init__(self, domains: Sequence[Domain], embeddings: "Embeddings | None") -> None:
        self._domains = domains
        topics = [list(topics_of(domain)) for domain in domains]
        texts = [text for own in topics for topic in own for text in topic]
        labels = [i for i, own in enumerate(topics) for topic in own for _ in topic]
        self.words = WordScorer(texts, labels)
        self.greeters = {i for i, text in zip(labels, texts, strict=True) if is_small_talk(text)}
        self._voters = {i: domain.evidence for i, domain in enumerate(domains) if domain.evidence}
        self._first_tools = np.cumsum([0] + [len(domain.tools) for domain in domains[:-1]])
        self.untaught = np.array([not _has_examples(domain) for domain in domains])
        self._meaning = None
        if embeddings is not None:
            sizes = [len(topic) for own in topics for topic in own]
            self._meaning = MeaningScorer(embeddings, texts, labels, sizes)
            # A domain's topics end with its tools.
            ends = zip(np.cumsum([len(own) for own in topics]), domains, strict=True)
            self._tool_topics = np.hstack([np.arange(end - len(d.tools), end) for end, d in ends])

    @cached_property
    def tool_words(self) -> ToolScorer:
        """The ranker of single tools, built on first use, since a small toolset never needs it."""
        return ToolScorer([tool for domain in self._domains for tool in domain.tools])

    def fit(self, text: str, earlier: Sequence[str], call: Call) -> Fit:
        """Score a turn. The less it says by itself, the more the turns before it count."""
        fit = self._alone(text, call)
        earlier = [turn for turn in earlier if not is_small_talk(turn)]
        if not earlier:
            return fit
        room, tools_room = (_room(text, fit.match, scores) for scores in (fit.domains, fit.tools))
        if room <= 0 and not (call.with_tools and tools_room > 0):
            return fit
        before = self.fit(earlier[-1], earlier[:-1], call)
        fit.reasons["earlier turn"] = _carried(before.domains, room)
        return fit._replace(
            domains=fit.domains + fit.reasons["earlier turn"],
            tools=fit.tools + _carried(before.tools, tools_room),
        )

    def _alone(self, text: str, call: Call) -> Fit:
        """Score a turn without its history: by words, then meaning, then the domains' own data."""
        match = self.words.match(text)
        scores, reasons, confirmed, denied = match.scores, {}, [], []
        tools = self.tool_words.scores(match.terms) if call.with_tools else np.zeros(0)
        if call.with_tools:
            # The classifier knows little of a domain without examples, so its best tool counts too.
            best = np.maximum.reduceat(tools, self._first_tools)
            scores = np.where(self.untaught, (scores + best) / 2, scores)
        if self._meaning and (meaning := call.attempt("embeddings", self._meaning.scores, text)):
            # One vector blurs a request of several clauses, and the difference between like tools.
            share = _MEANING if len(parts(text)) < 2 else _MEANING / 2
            reasons["meaning"] = share * meaning.domains
            scores = (1 - share) * scores + reasons["meaning"]
            if call.with_tools:
                tools += _MEANING / 2 * (meaning.topics[self._tool_topics] - tools)
        if self._voters:
            votes = self._votes(text, call)
            # A no still breaks ties. Against a clear match, a bare yes is likelier an accident.
            yes = votes >= (_FIRM_YES if scores.max() >= CLEAR else _YES)
            reasons["documents"] = NO_MATCH * (np.where(yes, votes, votes / 2) / _YES) ** 2
            scores, confirmed = scores + reasons["documents"], np.flatnonzero(yes).tolist()
            # Data that share no word with the request may be in another language: still a guess.
            unsure = np.where(votes > 0, ~yes & (votes >= _MAYBE), scores.max() < NO_MATCH)
            denied = [i for i in self._voters if not yes[i] and not unsure[i]]
        return Fit(scores, tools, match, reasons, confirmed, denied)

    def _votes(self, text: str, call: Call) -> Floats:
        """What each domain's `evidence` gives the text, from 0 to 1. Without one, it is 0."""
        votes = np.zeros(len(self._domains))
        for i, evidence in self._voters.items():
            if i in call.candidates:
                name = f"vote of {self._domains[i].name}"
                votes[i] = call.attempt(name, _vote, evidence, text) or 0
        return votes


def _has_examples(domain: Domain) -> bool:
    return bool(domain.examples) or any(map(examples_of, domain.tools))


def _room(text: str, match: Match, scores: Floats) -> float:
    """How much the subject so far may add to a turn's own scores."""
    best = float(scores.max(initial=0))
    if is_fragment(text):
        return max(_CLEAR_DESPITE_PRONOUN - best, _ALMOST_LEVEL * best)
    room = max(_CLEAR_DESPITE_PRONOUN - best, best / 2) if refers_back(text) else CLEAR - best
    return room * math.sqrt(_LONG / max(_LONG, len(match.terms)))


def _carried(before: Floats, room: float) -> Floats:
    """What the earlier turn's scores add to this turn's: up to `room`, for its best domain."""
    carried: Floats = max(room, 0) * (before / before.max(initial=NO_MATCH)) ** 2
    return carried


def _vote(evidence: Callable[[str], float], text: str) -> float:
    return min(1.0, max(0.0, float(evidence(text))))  # in this order, NaN becomes 0
