"""Searching the documents before the model is asked, when the question is clearly about them."""

import logging
from collections.abc import Sequence
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, ToolCall

from toolrail.graphs.router.text import is_small_talk
from toolrail.graphs.state import Turn, Update
from toolrail.retrievers.conversation import STRONG_VOTE, Asked
from toolrail.tools.domain import Domain, Tools

_log = logging.getLogger(__name__)


class Prefetch:
    """Makes a turn's first calls in the model's place. They then run as any other call does."""

    def __init__(self, domains: Tools) -> None:
        self._searches = [
            (domain, tool)
            for domain in domains
            if isinstance(domain, Domain)
            for tool in searches_of(domain)
        ]

    def plan(self, messages: Sequence[AnyMessage], routed: Update) -> Update:
        """The router's update, with the searches that its open domains vote for."""
        if not self._searches:
            return routed
        asked, opened = Asked.last_in(messages), routed["domains"]
        new = messages[-1].type == "human" and not is_small_talk(asked.question)
        calls = [
            own_call(tool, query=asked.question)
            for domain, tool in self._searches
            if new and domain.name in opened and _wants(domain, asked, opened)
        ]
        return routed | {"turn": routed["turn"] | {"prefetch": calls}}


def searches_of(domain: Domain) -> list[str]:
    """Its tools that may run without the model's choosing them."""
    return [tool.name for tool in domain.tools if (tool.metadata or {}).get("prefetch")]


def planned_reply(turn: Turn) -> AIMessage | None:
    """The planned searches as a reply. Whoever uses it clears `turn["prefetch"]`."""
    calls = turn.get("prefetch")
    return (
        AIMessage("", tool_calls=calls, response_metadata={"prefetched": True}) if calls else None
    )


def own_call(tool: str, /, **args: object) -> ToolCall:
    """A call that no model made. Nine letters and digits is the only id that Mistral takes."""
    return ToolCall(name=tool, args=args, id=uuid4().hex[:9], type="tool_call")


def _wants(domain: Domain, asked: Asked, opened: list[str]) -> bool:
    if domain.evidence is None:
        return domain.name == opened[0]
    # The router keeps a domain open for a follow-up, so an earlier question's vote counts too.
    texts = [asked.question, *asked.parts(), *asked.earlier]
    try:
        return any(domain.evidence(text) >= STRONG_VOTE for text in texts)
    except Exception as error:  # the model can still search, and is then told what is wrong
        _log.warning("Answering without a search of %s up front: %s", domain.name, error)
        return False
