"""The two tools with which a model gets more tools: from a short list, or by a search."""

from collections.abc import Sequence
from functools import lru_cache

from langchain_core.tools import BaseTool, StructuredTool

from toolrail.graphs.prompts import OPEN_DOMAIN
from toolrail.tools.domain import Domain, is_large

_MAX_LISTED = 20  # domains; the list is paid for on every call
_SUMMARY_CHARACTERS = 120
_OPEN = "Get more tools, when none of the others fits the request. Domains:"
_FIND = "Search for more tools, when none of the others fits the request."
_QUERY = "A few words for what the tool should do, in English and in the user's language."


def needs_search(domains: Sequence[Domain]) -> bool:
    """Whether a list of the domains would be too long, or hide too much."""
    return len(domains) > _MAX_LISTED or any(map(is_large, domains))


def opener(closed: Sequence[Domain]) -> BaseTool:
    def open_domain(name: str) -> str:
        domain = next(domain for domain in closed if domain.name == name)
        idle = set(domain.idle())
        names = [tool.name for tool in domain.tools if tool.name not in idle]
        return f"Opened {name}. You can now call: {', '.join(names)}."

    lines = [f"- {domain.name}: {domain.description[:_SUMMARY_CHARACTERS]}" for domain in closed]
    choice = {"name": {"type": "string", "enum": [domain.name for domain in closed]}}
    return StructuredTool(
        name=OPEN_DOMAIN,
        description="\n".join([_OPEN, *lines]),
        args_schema={"type": "object", "properties": choice, "required": ["name"]},
        func=open_domain,
        metadata={"read_only": True, "offer_when": "no_passages"},
    )


@lru_cache(maxsize=256)
def finder(name: str, domains: tuple[str, ...] = ()) -> BaseTool:
    """Only its schema: the toolset answers its calls, since they change what is open."""
    query = {"query": {"type": "string", "description": _QUERY}}
    listed = 1 < len(domains) <= _MAX_LISTED
    return StructuredTool(
        name=name,
        description=f"{_FIND} Domains: {', '.join(domains)}." if listed else _FIND,
        args_schema={"type": "object", "properties": query, "required": ["query"]},
        metadata={"read_only": True, "offer_when": "no_passages"},
    )


def search_result(new: Sequence[str]) -> str:
    if new:
        return f"You can now call: {', '.join(new)}."
    return "No further tool matches. Use an open tool, or try other words, or English."
