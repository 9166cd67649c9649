"""A domain: a named group of tools that the router opens or leaves closed as one."""

import copy
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel

_ARGUMENT_HEADINGS = ("Args", "Arguments", "Parameters", "参数")
_SECTION = re.compile(
    rf"^ *({'|'.join(_ARGUMENT_HEADINGS)}|Returns|返回|Raises|Examples?|Notes?)[:：] *\n",
    re.MULTILINE,
)
_ARGUMENT = re.compile(r"(?:- )?(\w+) *(?:\(.*?\))? *[:：](.+)", re.DOTALL)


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
        if isinstance(tools, BaseTool) or callable(tools):
            raise ValueError(f"Domain {name!r} needs a list of tools. Put the tool in [ ].")
        self.name = name
        self.description = description
        self.tools = [as_tool(tool) for tool in tools]
        self.examples = [examples] if isinstance(examples, str) else list(examples)
        self.evidence = evidence
        if not self.tools:
            raise ValueError(f"Domain {name!r} has no tools. Give it one, or leave it out.")

    def __repr__(self) -> str:
        return f"Domain({self.name!r}, tools={[tool.name for tool in self.tools]})"


def as_tool(tool: BaseTool | Callable[..., Any]) -> BaseTool:
    """A LangChain tool as it is; a function as a tool that its docstring describes."""
    if isinstance(tool, BaseTool):
        return tool
    if isinstance(tool, type) and issubclass(tool, BaseTool):
        raise ValueError(f"{tool.__name__} is a class. Pass an instance: {tool.__name__}().")
    name = getattr(tool, "__name__", "")
    if not callable(tool) or not name.isidentifier():
        raise ValueError(f"{tool!r:.60} is not a tool. Pass a named function or a LangChain tool.")
    func, coroutine = (None, tool) if inspect.iscoroutinefunction(tool) else (tool, None)
    # With no docstring the tool still runs, and `toolrail tools --check` reports it.
    description, arguments = _read_docstring(inspect.getdoc(tool) or "")
    try:
        made = StructuredTool.from_function(func, coroutine, description=description)
    except (NameError, TypeError) as error:
        raise ValueError(f"Cannot read the argument types of {name}(): {error}.") from error
    schema = cast(type[BaseModel], made.args_schema)
    for argument, field in schema.model_fields.items():
        field.description = field.description or arguments.get(argument)
    schema.model_rebuild(force=True)
    return made


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description and the Args. LangChain's parser gives up at a missing type or blank line."""
    description, *sections = _SECTION.split(docstring)
    arguments = {}
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading in _ARGUMENT_HEADINGS:
            for entry in re.split(r"\n(?=\S)", textwrap.dedent(body).strip()):
                if found := _ARGUMENT.match(entry):
                    arguments[found[1]] = " ".join(found[2].split())
        elif heading not in ("Raises", "Returns", "返回"):
            description += f"{heading}:\n{body}"
    return description.strip(), arguments


def require_distinct(domains: Sequence[Domain]) -> None:
    """Refuse a set of domains that cannot be routed."""
    if not domains:
        raise ValueError("There are no domains. Pass at least one Domain.")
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
