"""Finds what makes a toolset hard for a model or the router to use."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.tools.domain import Domain

MAX_TOOLS = 12

_RESERVED = ("open_domain", "read_result")  # the agent's own tools
_FILLER = re.compile(
    r"\b(?:a|an|the|this|that|it|its|is|be|to|of|for|and|or|with|on|in|by|from|as|when|if|you|can"
    r"|use[ds]?|useful|tools?|functions?|helpers?|utility|misc|general|various|some|any|all|given"
    r"|do(?:es)?|gets?|runs?|handles?|process(?:es)?|performs?|returns?|helps?|needed|todo|tbd"
    r"|(?:some|any|every)?things?|stuff|data|info|information|inputs?|results?|tasks?|operations?)\b"
    r"|一[个些]|这个?|[是的了和]|工具|函数|用[于来]|可以|处理|执行|获取|返回|相关|各种|数据|信息|东西|事情|操作"
)
_EXAMPLE = re.compile(r"\be\.g\.|\bexamples?\b|\bas in\b|\bsuch as\b|例如|比如|示例|典型", re.I)
_VALID_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_ARGS_HEADING = re.compile(r"\n\s*(?:Args|参数)[:：]")
_BETWEEN_WORDS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")  # of snake_case and camelCase
_WORD = re.compile(r"[\u4e00-\u9fff]{2}|[^\W\u4e00-\u9fff]+")


class Finding(NamedTuple):
    kind: str
    subject: str
    message: str


def check_domains(
    domains: Sequence[Domain], confused: Iterable[tuple[str, str, str]] = ()
) -> list[Finding]:
    """Every fault, with what to do. `confused` is the router's (domain, taken for, example)."""
    findings = list(_clashes(domains))
    for domain in domains:
        findings += _check_description(domain.name, domain.description, least_words=1)
        if len(domain.tools) > MAX_TOOLS:
            message = (
                f"It has {len(domain.tools)} tools, so the router offers only those that fit a"
                f" request. To have them offered together, make domains of {MAX_TOOLS} or fewer."
            )
            findings.append(Finding("large_domain", domain.name, message))
        for tool in domain.tools:
            findings += _check_tool(tool, domain)
    examples = {(domain, other): example for domain, other, example in confused}
    for (name, other), example in examples.items():
        message = (
            f"The router takes {example!r} for {other}. "
            "Give the two domains more distinct examples, or merge them."
        )
        findings.append(Finding("confused_domains", name, message))
    return list(dict.fromkeys(findings))


def _check_tool(tool: BaseTool, domain: Domain) -> Iterator[Finding]:
    if not _VALID_NAME.fullmatch(tool.name):
        message = "Providers refuse this name. Use up to 64 of a-z, A-Z, 0-9, _ and -."
        yield Finding("invalid_name", tool.name, message)
    yield from _check_description(tool.name, tool.description, least_words=2)
    has_examples = (tool.metadata or {}).get("examples") or domain.examples
    if not has_examples and not _EXAMPLE.search(tool.description):
        message = (
            "It has no example. Quote a typical request in its description, or add some to its"
            ' domain or metadata["examples"].'
        )
        yield Finding("no_example", tool.name, message)
    try:
        parameters = convert_to_openai_tool(tool)["function"].get("parameters", {})
    except Exception as error:
        message = f"It has no JSON schema ({type(error).__name__}). Give its arguments JSON types."
        yield Finding("invalid_schema", tool.name, message)
        return
    for name, schema in parameters.get("properties", {}).items():
        # Plain @tool leaves the Args section in the description, where the model still reads it.
        in_prose = re.search(rf"\b{re.escape(name)} *(\(.*\))? *[:：] *\S", tool.description)
        if in_prose:
            continue
        in_schema = isinstance(schema, dict) and schema.get("description", "").strip()
        if not in_schema:
            message = f"Its argument {name!r} has no description. Say how to fill it, under Args:."
            yield Finding("undescribed_argument", tool.name, message)


def _check_description(name: str, description: str, least_words: int) -> Iterator[Finding]:
    """Find a description that is missing, or adds fewer than `least_words` to the name."""
    summary = _ARGS_HEADING.split(description or "")[0].strip()
    if not summary:
        message = "It has no description. Say what it does and when to use it."
        yield Finding("missing_description", name, message)
    elif len(_words(summary) - _words(name)) < least_words:
        message = f"Its description {summary[:60]!r} is vague. Say what it does and when to use it."
        yield Finding("vague_description", name, message)


def _words(text: str) -> set[str]:
    """The words that say something. Two Chinese characters count as one."""
    text = _BETWEEN_WORDS.sub(" ", text).lower()
    return {word.removesuffix("s") for word in _WORD.findall(_FILLER.sub(" ", text))}


def _clashes(domains: Sequence[Domain]) -> Iterator[Finding]:
    """Find names and descriptions that a model cannot tell apart."""
    for name, count in Counter(domain.name for domain in domains).items():
        if count > 1:
            yield Finding(
                "name_clash", name, f"{count} domains have this name. Rename all but one."
            )
    yield from _tool_clashes(domains)


def _tool_clashes(domains: Sequence[Domain]) -> Iterator[Finding]:
    # One tool object may serve several domains.
    placed = {}
    for domain in domains:
        for tool in domain.tools:
            placed[id(tool)] = (tool, domain)
    by_name, by_description = defaultdict(list), defaultdict(list)
    for tool, domain in placed.values():
        bare_name = tool.name.lower().replace("_", "").replace("-", "")
        by_name[bare_name].append((tool.name, domain.name))
        by_description[tool.description.strip().lower()].append(tool.name)
        if tool.name in _RESERVED:
            yield Finding(
                "name_clash", tool.name, "The agent has its own tool of this name. Rename it."
            )
    for alike in by_name.values():
        if len(alike) > 1:
            places = " and ".join(f"{tool} in {domain}" for tool, domain in alike)
            yield Finding("name_clash", alike[0][0], f"{places} clash. Rename all but one.")
    for description, names in by_description.items():
        if description and len(set(names)) > 1:
            message = f"{' and '.join(names)} have the same description. Say when to use which."
            yield Finding("same_description", names[0], message)
