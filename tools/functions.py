"""Python functions as LangChain tools."""

import inspect
import re
from collections.abc import Callable
from typing import Any, cast, get_type_hints

import docstring_parser
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools.base import get_all_basemodel_annotations
from pydantic import BaseModel

# Spellings that people use, and the Google style that the parser knows.
_SPELLINGS = {
    r"^参数[:：]": "Args:",
    r"^返回[:：]": "Returns:",
    r"^Notes?:": "Examples:",
    r"^(?: *- | +)(\w+(?: *\(.*?\))?) *：|^ *- (\w+) *:": r"    \1\2:",
}


def as_tool(tool: BaseTool | Callable[..., Any]) -> BaseTool:
    """A LangChain tool as it is; a function as a tool that its docstring describes."""
    made = tool if isinstance(tool, BaseTool) else _from_function(tool)
    if type(made) is StructuredTool and "config" in _arguments(made):
        return _ToolWithConfig(**dict(made))
    return made


def _arguments(tool: BaseTool) -> Any:
    """A tool's arguments by name, from a JSON schema or a pydantic model."""
    schema: Any = tool.args_schema
    if isinstance(schema, dict):
        return schema.get("properties", {})
    return get_all_basemodel_annotations(schema)


def _from_function(tool: Callable[..., Any]) -> BaseTool:
    """Make a tool, with its description and those of its arguments from the docstring."""
    if isinstance(tool, type) and issubclass(tool, BaseTool):
        raise ValueError(f"{tool.__name__} is a class. Pass an instance: {tool.__name__}().")
    name = getattr(tool, "__name__", "")
    if not callable(tool) or not name.isidentifier():
        raise ValueError(f"{tool!r:.60} is not a tool. Pass a named function or a LangChain tool.")
    func, coroutine = (None, tool) if inspect.iscoroutinefunction(tool) else (tool, None)
    # With no docstring the tool still runs, and `toolrail tools --check` reports it.
    text = inspect.getdoc(tool) or ""
    for spelling, standard in _SPELLINGS.items():
        text = re.sub(spelling, standard, text, flags=re.MULTILINE)
    docstring = docstring_parser.parse(f"\n{text}")  # LangChain's gives up at a missing type
    parts = [docstring.description, *(example.description for example in docstring.examples)]
    description = "\n".join(filter(None, parts)).strip()
    try:
        made = StructuredTool.from_function(func, coroutine, description=description)
    except (NameError, TypeError) as error:
        raise ValueError(f"Cannot read the argument types of {name}(): {error}.") from error
    arguments = {p.arg_name: " ".join((p.description or "").split()) for p in docstring.params}
    schema = cast(type[BaseModel], made.args_schema)
    for argument, field in schema.model_fields.items():
        field.description = field.description or arguments.get(argument)
    schema.model_rebuild(force=True)
    return made


class _ToolWithConfig(StructuredTool):
    """StructuredTool would keep an argument named `config` for itself."""

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        return _call(self.func, args, kwargs)

    async def _arun(self, *args: Any, **kwargs: Any) -> Any:
        return await _call(self.coroutine, args, kwargs)


def _call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a function, and give the run's config to each parameter of that type."""
    wanted = [name for name, hint in get_type_hints(function).items() if hint is RunnableConfig]
    return function(*args, **kwargs, **dict.fromkeys(wanted, ensure_config()))
