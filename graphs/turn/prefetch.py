"""Searching the documents before the model is asked, when the question is clearly about them."""

import logging
from collections.abc import Sequence
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, ToolCall

from toolrail.graphs.router.text import is_small_talk
from toolrail.graphs.state import RouterState, Update
from toolrail.retrievers.conversation import STRONG_VOTE, Asked
from toolrail.tools.domain import Domain

_log = logging.getLogger(__name__)


def plan_searches(messages: Sequence[AnyMessage], chosen: Sequence[Domain]) -> list[ToolCall]:
    """The calls that the router's `chosen` domains vote for. They run as any other call does."""
    asked = Asked.last_in(messages)
    if messages[-1].type != "human" or is_small_talk(asked.question):
        return []
    calls = []
    for domain in chosen:
        tools = searches_of(domain)
        if tools and _wants(domain, asked, is_best=domain is chosen[0]):
            calls += [own_call(tool, query=asked.question) for tool in tools]
    return calls


def searches_of(domain: Domain) -> list[str]:
    """Its tools that may run without the model's choosing them."""
    return [tool.name for tool in domain.tools if (tool.metadata or {}).get("prefetch")]


def planned_searches(state: RouterState) -> Update | None:
    """The planned calls as a reply, which takes the place of the model's first."""
    calls = state["turn"].get("prefetch")
    if not calls:
        return None
    reply = AIMessage("", tool_calls=calls, response_metadata={"prefetched": True})
    return {"messages": [reply], "turn": {"prefetch": []}}


def own_call(tool: str, /, **args: object) -> ToolCall:
    """A call that no model made. Nine letters and digits is the only id that Mistral takes."""
    return ToolCall(name=tool, args=args, id=uuid4().hex[:9], type="tool_call")


def _wants(domain: Domain, asked: Asked, is_best: bool) -> bool:
    """Whether to search a domain up front: by its `evidence`, or else if it is the best."""
    if any((tool.metadata or {}).get("prefetch") == "always" for tool in domain.tools):
        return True  # such as a database's schema, without which no SQL can be written
    if domain.evidence is None:
        return is_best
    # The router keeps a domain open for a follow-up, so an earlier question's vote counts too.
    texts = [asked.question, *asked.parts(), *asked.earlier]
    try:
        return any(domain.evidence(text) >= STRONG_VOTE for text in texts)
    except Exception as error:  # the model can still search, and is then told what is wrong
        _log.warning("Answering without a search of %s up front: %s", domain.name, error)
        return False
