"""From calls as a model wrote them to calls that may run, and errors for those that may not."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, InvalidToolCall, ToolCall
from langchain_core.messages.tool import invalid_tool_call, tool_call

from toolrail.models.repair.literals import CUT_OFF, Reader, put
from toolrail.models.repair.nested import decode_nested
from toolrail.text import whole_characters

Json = dict[str, Any]
Schemas = Mapping[str, Json]  # an offered tool's name -> the JSON schema of its parameters

UNNAMED = "unnamed_tool"
FENCE = re.compile(r"\s*`+[A-Za-z_]*")
_BETWEEN = re.compile(r"(?:[\s,;`}]|</?\|?[a-z_]+\|?>)*")  # also a stray brace or end token
_AROUND_NAME = re.compile(r"^(functions|tools?|default_api)[.:]|:\d+$|<\|.*|\(\)$")


@dataclass
class Draft:
    """One call, unchecked. `problem` is set when it is already known to be unusable."""

    name: str
    arguments: str | Json
    id: str | None = None
    problem: str | None = None
    extra: Any = None  # what the provider wants back with the call


def schemas_of(tools: Iterable[Json]) -> Schemas:
    functions = (tool["function"] for tool in tools if "function" in tool)
    return {function["name"]: function.get("parameters") or {} for function in functions}


def check_calls(
    drafts: Iterable[Draft], schemas: Schemas, history: Sequence[BaseMessage], cut: bool
) -> tuple[list[ToolCall], list[InvalidToolCall]]:
    """Repair each draft or refuse it, under an id new to `history`, which the draft then holds.

    `cut`: the reply was cut off.
    """
    valid: list[ToolCall] = []
    invalid: list[InvalidToolCall] = []
    used: set[str | None] = set()
    for message in history:
        if isinstance(message, AIMessage):
            used.update(call["id"] for call in (*message.tool_calls, *message.invalid_tool_calls))

    def unique(call_id: str | None) -> str:
        """The model's id if it is usable and new, or else one of our own."""
        if not call_id or call_id.isspace() or not call_id.isascii() or call_id in used:
            call_id = uuid4().hex[:9]  # the one shape that every provider takes
        used.add(call_id)
        return call_id

    for draft in drafts:
        name = offered_name(whole_characters(draft.name), schemas)
        schema, draft.id = schemas.get(name, {}), unique(draft.id)
        try:
            for index, args in enumerate(_arguments(draft, schema, cut)):
                call_id = unique(None) if index else draft.id
                valid.append(tool_call(name=name, args=decode_nested(args, schema), id=call_id))
        except ValueError as problem:
            raw = whole_characters(str(draft.arguments))
            error = (
                f"The call was not run: {problem}. "
                f"Arguments received: {raw[:200] or 'none'}\nWrite the whole call again."
            )
            invalid.append(
                invalid_tool_call(name=name or UNNAMED, args=raw, id=draft.id, error=error)
            )
    return valid, invalid


def _arguments(draft: Draft, schema: Json, cut: bool) -> list[Json]:
    """The arguments of each call that a draft holds. Raises ValueError saying what is wrong."""
    if draft.problem or not draft.name.strip():
        raise ValueError(draft.problem or "no tool was named")
    if isinstance(draft.arguments, dict):
        return [draft.arguments]
    if draft.arguments.strip() not in ("", "null", "None", '""'):
        return read_arguments(draft.arguments)
    if cut:
        raise ValueError(CUT_OFF)
    required = schema.get("required")
    if required:
        raise ValueError(f"the arguments are empty, and the tool needs {', '.join(required)}")
    return [{}]


def read_arguments(text: str, layers: int = 4) -> list[Json]:
    """The JSON object in `text`; several where a provider joined parallel calls into one."""
    reader = Reader(text)
    reader.match(FENCE)
    values = [reader.value()]
    while reader.match(_BETWEEN) and reader.peek():
        values.append(reader.value())
    if len(values) == 1 and isinstance(values[0], str) and "{" in values[0] and layers:
        return read_arguments(values[0], layers - 1)  # encoded twice
    if len(values) == 1 and isinstance(values[0], list) and len(values[0]) == 1:
        values = values[0]
    if not all(isinstance(value, dict) for value in values):
        raise ValueError("the arguments must be one JSON object")
    if len(values) > 100:
        raise ValueError("the arguments hold over a hundred objects")
    objects = [value for i, value in enumerate(values) if value and value not in values[:i]]
    # Parallel calls of one tool have a key in common. Pieces of a single call do not.
    if len(objects) > 1 and not set.intersection(*map(set, objects)):
        raise ValueError("the arguments must be one JSON object, not several")
    return objects or [{}]


def read_call_style(reader: Reader, schema: Json) -> Json:
    """The arguments of `tool(1, days=60)`, from after its opening bracket."""
    positional, arguments = reader.call_arguments()
    names = list(schema.get("properties", {}))
    first = positional[0] if len(positional) == 1 and not arguments else None
    if isinstance(first, dict) and set(first) <= set(names):
        return first
    if len(positional) > len(names):
        raise ValueError("each value needs its name, as name=value")
    for name, value in zip(names, positional, strict=False):
        put(arguments, name, value)
    return arguments


def read_bare(text: str, schema: Json) -> Any:
    """A value written without quotes. Its parameter's type tells whether 007 is text."""
    kinds = {option.get("type") for option in schema.get("anyOf", [schema]) if _typed(option)}
    if "string" in kinds:
        return whole_characters(text)
    reader = Reader(text)
    try:
        value = reader.value()
    except ValueError:
        return whole_characters(text)
    return whole_characters(text) if reader.peek() else value


def _typed(schema: Any) -> bool:
    return isinstance(schema, dict) and isinstance(schema.get("type"), str)


def offered_name(name: str, schemas: Schemas) -> str:
    """`name` without what models put round it, as in `functions.get_weather:0`."""
    bare = _AROUND_NAME.sub("", name.strip())
    return bare if name not in schemas and bare in schemas else name.strip()
