"""A domain: a named group of tools that the router opens or leaves closed as one."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool


class Domain:
    """Tools that belong together, with the words that lead a question to them.

    Args:
        name: Short and unique. The model sees it.
        description: What the tools are for, in a sentence.
        tools: LangChain tools or plain functions.
        examples: Typical requests, in each language that users write in.
        evidence: Rates from 0 to 1 how well the domain's own data answers a question.
    """

    def __init__(
        self,
        name: str,
        description: str,
        tools: Sequence[BaseTool | Callable[..., Any]],
        examples: Sequence[str] = (),
        *,
        evidence: Callable[[str], float] | None = None,
    ) -> None:
        if not name.strip():
            raise ValueError("A domain needs a name.")
        if not tools:
            raise ValueError(f"Domain {name!r} has no tools. Give it one, or leave it out.")
        self.name = name
        self.description = description
        self.tools = [as_tool(tool) for tool in tools]
        self.examples = [examples] if isinstance(examples, str) else list(examples)
        self.evidence = evidence

    def __repr__(self) -> str:
        return f"Domain({self.name!r}, tools={[tool.name for tool in self.tools]})"


def as_tool(tool: BaseTool | Callable[..., Any]) -> BaseTool:
    from langchain_core.tools import tool as make_tool

    return tool if isinstance(tool, BaseTool) else make_tool(tool)


def require_distinct(domains: Sequence[Domain]) -> None:
    """Refuse a set of domains that cannot be routed."""
    if not domains:
        raise ValueError("There are no domains. Pass at least one Domain.")
    for name, count in Counter(domain.name for domain in domains).items():
        if count > 1:
            raise ValueError(f"{count} domains are named {name!r}. Rename all but one.")
