"""Searching for a question as it was asked: after other questions, and perhaps in several parts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.retrievers import RetrieverLike

from toolrail.retrievers.index.ranking import copy_key
from toolrail.retrievers.index.store import document_id
from toolrail.retrievers.knowledge_base import KnowledgeBase

STRONG_VOTE = 0.5
_MAX_CHARACTERS = 600
_MAX_PARTS = 6
_CANDIDATES = 30

# What a passage's score for each of these adds to its score for the question.
_EARLIER_QUESTIONS = (0.3, 0.2)  # the latest first
_LAST_ANSWER = 0.1
_WHOLE_QUESTION = 0.3  # when the passages are ranked for one part
_NEW_SUBJECT = 0.9  # the most that the past may add toward first place, as a share of the best
_ELSEWHERE = 0.3  # a part is about other files if the given ones score less than this share

_BETWEEN_PARTS = re.compile(
    r"[;!?，；。！？、\n]|[,.]\s|\b(?:and|also)\b|另外|以及|还有|顺便|[和及与]", re.IGNORECASE
)
_QUESTION = re.compile(r"[^?？]+[?？]")
_CITATION = re.compile(r"\[[^\[\]\n]*\]")


class Asked(NamedTuple):
    """The last question of a conversation, and what came before it."""

    question: str
    earlier: list[str]  # the latest first
    answer: str

    @classmethod
    def last_in(cls, messages: Sequence[BaseMessage]) -> "Asked":
        """Read it from the end of a conversation."""
        places = [i for i, message in enumerate(messages) if message.type == "human"]
        if not places:
            return cls("", [], "")
        *before, last = places[-len(_EARLIER_QUESTIONS) - 1 :]
        earlier = [_shorten(messages[i].text) for i in reversed(before)]
        answer = ""
        if earlier and messages[last - 1].type == "ai":
            answer = _shorten(_CITATION.sub(" ", messages[last - 1].text))
        return cls(_shorten(messages[last].text), earlier, answer)

    def parts(self) -> list[str]:
        """The clauses of the question, if it has several."""
        clauses = [c.strip() for c in _BETWEEN_PARTS.split(self.question) if len(c.strip()) > 1]
        return clauses[-_MAX_PARTS:] if len(clauses) > 1 else []

    def with_subject(self) -> str:
        """The question after the one before it, which may say what "it" is."""
        return " ".join([*self.earlier[:1], self.question])


def passages_for(
    asked: Asked,
    source: KnowledgeBase | RetrieverLike,
    k: int,
    weak: float = 0,
    files: list[str] | None = None,
) -> list[Document]:
    """The k best passages, or more if the question has more parts than that.

    Args:
        source: Any other retriever than a KnowledgeBase decides for itself how many it gives.
        weak: Leave out what scores less than this share of the best, unless a part needs it.
        files: Keep to these files of a KnowledgeBase, unless a part is about something else.
    """
    if not isinstance(source, KnowledgeBase):
        return _taking_turns(asked, source)
    found: dict[str, Document] = {}

    def scores(text: str, files: list[str] | None = files) -> dict[str, float]:
        """Search for a text, keep the passages in `found`, and give their scores by id."""
        passages = {str(passage.id): passage for passage in _candidates(source, text, files)}
        for id_, passage in passages.items():
            found.setdefault(id_, passage)
        return {id_: passage.metadata["score"] for id_, passage in passages.items()}

    own = scores(asked.question)
    before = [*zip(_EARLIER_QUESTIONS, asked.earlier, strict=False), (_LAST_ANSWER, asked.answer)]
    past = _sum((weight, scores(text)) for weight, text in before)
    total = _sum([(1, own), (1, past)])
    ranked = _ranked(total)
    needed = ranked[:1]
    if own and past and source.evidence(asked.question) >= STRONG_VOTE:
        # It may be a change of subject, which a long earlier question must not drown.
        weight = min(1, _NEW_SUBJECT * max(own.values()) / max(past.values()))
        tempered = _sum([(1, own), (weight, past)])
        needed = [_ranked(tempered)[0], _ranked(own)[0], *needed]
    for part in asked.parts():
        if source.evidence(part) < STRONG_VOTE:
            continue
        fit = scores(part)
        if files:
            anywhere = scores(part, None)
            if _best(fit) < _ELSEWHERE * _best(anywhere):
                fit = anywhere
        if fit:
            whole = {id_: total.get(id_, 0) for id_ in fit}
            needed += _ranked(_sum([(1, fit), (_WHOLE_QUESTION, whole)]))[:1]

    # The best of the others fill what room is left, those of older editions last.
    needed = list(dict.fromkeys(needed))
    least = weak * _best(total)
    others = [id_ for id_ in ranked if id_ not in needed and total[id_] >= least]
    others.sort(key=lambda id_: "has_later_namesake" in found[id_].metadata)
    room = max(0, k - len(needed))
    rest = sorted(needed[1:] + others[:room], key=lambda id_: -total.get(id_, 0))
    return _without_copies([found[id_] for id_ in needed[:1] + rest])


def _candidates(kb: KnowledgeBase, text: str, files: list[str] | None) -> list[Document]:
    if files is None:
        return kb.search(text, _CANDIDATES)
    return kb.documents_of(kb.matches(text, files).hits[:_CANDIDATES])


def _without_copies(passages: list[Document]) -> list[Document]:
    """Keep one copy of each text. Each of the searches may have kept another."""
    kept = []
    first_file: dict[str, str] = {}
    for passage in passages:
        name = passage.metadata["source"]
        if "copies" in passage.metadata:
            key = copy_key(name, passage.page_content)
            if first_file.setdefault(key, name) != name:
                continue
        kept.append(passage)
    return kept


def _taking_turns(asked: Asked, retriever: RetrieverLike) -> list[Document]:
    """Search for each way of reading the question, and take a passage from each in turn.

    This is for retrievers that give no scores to add up.
    """
    queries = [asked.question, asked.with_subject()]
    sentences = _QUESTION.findall(asked.question)
    if len(sentences) > 1:
        queries += sentences[-_MAX_PARTS:]
    rankings = [retriever.invoke(query.strip()) for query in dict.fromkeys(queries)]
    merged = {}
    for one_of_each in zip_longest(*rankings):
        for passage in one_of_each:
            if passage is not None:
                merged[document_id(passage)] = passage
    longest = max(len(ranking) for ranking in rankings)
    return list(merged.values())[: max(longest, len(rankings))]


def _sum(weighted: Iterable[tuple[float, dict[str, float]]]) -> dict[str, float]:
    """Add up each passage's scores from several searches, each times its weight."""
    total: dict[str, float] = defaultdict(float)
    for weight, scores in weighted:
        for id_, score in scores.items():
            total[id_] += weight * score
    return total


def _best(scores: dict[str, float]) -> float:
    return max(scores.values(), default=0)


def _ranked(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda id_: -scores[id_])


def _shorten(text: str) -> str:
    """Cut the middle out of a long text: a question stands before or after what was pasted."""
    half = _MAX_CHARACTERS // 2
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:half]} … {text[-half:]}"
