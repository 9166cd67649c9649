"""Checking a call's arguments against its tool's schema."""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.models.repair.nested import alternatives, decode_nested


class Parameters:
    """One tool's JSON schema."""

    def __init__(self, tool: BaseTool) -> None:
        self.tool = tool
        self._schema = convert_to_openai_tool(tool)["function"].get("parameters", {})
        # JSON Schema allows what it does not declare. A Python tool would drop that in silence,
        # and run with its default.
        self._allows_more = isinstance(tool.args_schema, dict)

    def repaired(self, call: ToolCall) -> ToolCall:
        return {**call, "args": decode_nested(call["args"], self._schema)}

    def fault(self, call: ToolCall) -> str | None:
        """Why the call may not run, in words for the model."""
        faults = [
            f"unknown argument {name!r}" for name in self._unknown(call["args"], self._schema)
        ]
        required = self._schema.get("required") or []
        faults += [f"missing argument {name!r}" for name in required if name not in call["args"]]
        if not faults:
            return None
        takes = ", ".join(self._schema.get("properties", [])) or "no arguments"
        return f"{call['name']} did not run: {'; '.join(faults)}. It takes: {takes}."

    def _unknown(self, value: Any, schema: Any) -> list[str]:
        """The paths in a value that the schema, in its most fitting form, does not allow."""
        options = [option for option in alternatives(schema, {}) if option.get("type") != "null"]
        return min((list(self._paths(value, option)) for option in options), key=len, default=[])

    def _paths(self, value: Any, schema: dict[str, Any]) -> Iterator[str]:
        if isinstance(value, list) and "items" in schema:
            for item in value:
                yield from self._unknown(item, schema["items"])
        elif isinstance(value, dict) and isinstance(declared := schema.get("properties"), dict):
            closed = schema.get("additionalProperties", self._allows_more) is False
            for key, item in value.items():
                if key in declared:
                    yield from (f"{key}.{path}" for path in self._unknown(item, declared[key]))
                elif closed and "patternProperties" not in schema:
                    yield key
