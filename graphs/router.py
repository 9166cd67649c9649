"""The router: which domains a request opens, decided without a model call."""

import asyncio
import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from toolrail.tools.domain import Domain, require_distinct

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel


@dataclass(frozen=True)
class Route:
    domains: list[str]
    scores: dict[str, float]
    words: dict[str, list[str]] = field(default_factory=dict)


def _grams(text: str) -> set[str]:
    text = text[:2000].casefold()
    words = {word[:5] for word in re.findall("[a-z]+", text)}
    return words | set(re.findall("(?=([\u4e00-\u9fff]{2}))", text))


class Router:
    def __init__(
        self,
        domains: Sequence[Domain],
        embeddings: "Embeddings | None" = None,
        *,
        model: "BaseChatModel | None" = None,
    ) -> None:
        require_distinct(domains)
        self.domains = list(domains)
        self._holders: dict[str, set[str]] = defaultdict(set)
        for domain in domains:
            texts = [domain.name, domain.description, *domain.examples]
            for tool in domain.tools:
                texts += [tool.name, tool.description, *(tool.metadata or {}).get("examples", ())]
            for gram in set().union(*map(_grams, texts)):
                self._holders[gram].add(domain.name)

    def route(
        self, query: str, history: Sequence[str] = (), *, allowed: Collection[str] | None = None
    ) -> Route:
        scores = {domain.name: 0.0 for domain in self.domains}
        for age, text in enumerate([query, *reversed(history[-3:])]):
            for gram in _grams(text):
                for name in self._holders.get(gram, ()):
                    scores[name] += 0.3**age * math.log(1 + len(scores) / len(self._holders[gram]))
        names = [name for name in scores if allowed is None or name in allowed]
        names.sort(key=lambda name: -scores[name])
        if len(names) > 1 and query.strip(" !.。！").lower() in {"", "hi", "hello", "你好"}:
            return Route([], scores)
        return Route([n for n in names[:3] if scores[n] >= 0.6 * scores[names[0]]], scores)

    async def aroute(
        self, query: str, history: Sequence[str] = (), *, allowed: Collection[str] | None = None
    ) -> Route:
        return await asyncio.to_thread(self.route, query, history, allowed=allowed)
