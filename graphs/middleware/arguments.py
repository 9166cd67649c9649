"""Checking a call's arguments against its tool's schema."""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolCall


def argument_fault(call: ToolCall, parameters: dict[str, Any]) -> str | None:
    """LangChain drops an unknown argument in silence, and runs the tool with its default."""
    faults = [f"unknown argument {name!r}" for name in _unknown(call["args"], parameters)]
    required = parameters.get("required", [])
    faults += [f"missing argument {name!r}" for name in required if name not in call["args"]]
    if not faults:
        return None
    takes = ", ".join(parameters.get("properties", [])) or "no arguments"
    return f"{call['name']} did not run: {'; '.join(faults)}. It takes: {takes}."


def _unknown(value: Any, schema: Any) -> Iterator[str]:
    """The paths in a value that its JSON schema does not declare."""
    if not isinstance(schema, dict):
        return
    if options := [option for option in schema.get("anyOf", []) if option.get("type") != "null"]:
        yield from min((list(_unknown(value, option)) for option in options), key=len)
    elif isinstance(value, list):
        for item in value:
            yield from _unknown(item, schema.get("items"))
    elif isinstance(value, dict) and "properties" in schema:
        for key, item in value.items():
            if key in schema["properties"]:
                yield from (f"{key}.{path}" for path in _unknown(item, schema["properties"][key]))
            elif schema.get("additionalProperties", False) is False:
                yield key
