"""A domain: a named group of tools. A small one opens whole, and a large one tool by tool."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from langchain_core.tools import BaseTool

from toolrail.tools.functions import as_tool

FEW_TOOLS = 12  # a model chooses well among this many


class Domain:
    """Tools that belong together, with the words that lead a question to them.

    Args:
        name: Short and unique. The model sees it.
        description: What the tools are for, in a sentence.
        tools: LangChain tools or plain functions.
        examples: Typical requests, in each language that users write in.
        evidence: Rates from 0 to 1 how well the domain's own data answers a question.
        idle: Names its tools that have nothing to work on just now. They are not offered.
        companions: Names tools of other domains that are offered whenever this one is open, since
            its results are their input. Those that the agent lacks, or may not use, are skipped.
    """

    min_score = 0.0  # that the router asks of a built-in domain, beside a user's own
    is_sample = False  # beside a user's own, the model hears of it only if the router opens it
    always_open = False  # set by `Settings`, for the user's documents and few tools

    def __init__(
        self,
        name: str,
        description: str,
        tools: Sequence[BaseTool | Callable[..., Any]],
        examples: Sequence[str] = (),
        *,
        evidence: Callable[[str], float] | None = None,
        idle: Callable[[], Iterable[str]] = tuple,
        companions: Sequence[str] = (),
    ) -> None:
        if not name.strip():
            raise ValueError("A domain needs a name.")
        if isinstance(tools, BaseTool) or callable(tools):
            raise ValueError(f"Domain {name!r} needs a list of tools. Put the tool in [ ].")
        self.name = name
        self.description = description
        self.tools = [as_tool(tool) for tool in tools]
        self.examples = [examples] if isinstance(examples, str) else list(examples)
        self.evidence = evidence
        self.idle = idle
        self.companions = [companions] if isinstance(companions, str) else list(companions)
        if not self.tools:
            raise ValueError(f"Domain {name!r} has no tools. Give it one, or leave it out.")

    def __repr__(self) -> str:
        return f"Domain({self.name!r}, tools={[tool.name for tool in self.tools]})"


class LooseTools(Domain):
    """The tools of a flat list or a file, which nobody has grouped."""


Tools = Sequence[Domain | BaseTool | Callable[..., Any]]


def as_domains(tools: Tools) -> list[Domain]:
    """The domains as they are, and one more for the tools that are in none."""
    if not isinstance(tools, Sequence):
        raise ValueError(f"Pass a list of domains or tools, not one {type(tools).__name__}.")
    domains = [item for item in tools if isinstance(item, Domain)]
    loose = [as_tool(item) for item in tools if not isinstance(item, Domain)]
    if loose:
        name = "other_tools" if domains else "tools"
        summary = f"Tools: {', '.join(tool.name for tool in loose)}."
        domains.append(LooseTools(name, summary, loose))
    require_distinct(domains)
    return domains


def require_distinct(domains: Sequence[Domain]) -> None:
    """Refuse a set of domains that cannot be routed."""
    if not domains:
        raise ValueError("There are no domains. Pass at least one Domain or tool.")
    for name, count in Counter(domain.name for domain in domains).items():
        if count > 1:
            raise ValueError(f"{count} domains are named {name!r}. Rename all but one.")


def only(domains: Sequence[Domain], names: Iterable[str]) -> list[Domain]:
    """An allow-list: the named domains whole, and of the others just the named tools."""
    listed = re.split("[,，]", names) if isinstance(names, str) else names
    wanted = {name.strip() for name in listed} - {""}
    domain_names = [domain.name for domain in domains]
    tool_names = list(dict.fromkeys(tool.name for domain in domains for tool in domain.tools))
    unknown = sorted(wanted - {*domain_names, *tool_names})
    if unknown or not wanted:
        fault = f"No domain or tool is named {unknown[0]!r}" if unknown else "The list is empty"
        raise ValueError(
            f"{fault}. Domains: {', '.join(domain_names)}. Tools: {', '.join(tool_names)}."
        )
    kept = [copy.copy(domain) for domain in domains]
    for domain in kept:
        domain.tools = [tool for tool in domain.tools if wanted & {domain.name, tool.name}]
    return [domain for domain in kept if domain.tools]


def examples_of(tool: BaseTool) -> list[str]:
    examples = (tool.metadata or {}).get("examples") or ()
    return [examples] if isinstance(examples, str) else list(map(str, examples))


def is_large(domain: Domain) -> bool:
    """Whether it opens tool by tool."""
    return len(domain.tools) > FEW_TOOLS


def few_loose(domains: Sequence[Domain]) -> list[Domain]:
    """Loose tools are not routed at all while they are few."""
    loose: list[Domain] = [domain for domain in domains if isinstance(domain, LooseTools)]
    return loose if sum(len(domain.tools) for domain in loose) <= FEW_TOOLS else []


def always_open(domains: Sequence[Domain]) -> list[Domain]:
    loose = few_loose(domains)
    return [domain for domain in domains if domain.always_open or domain in loose]
