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
        faults = self._faults(call["args"], self._schema, "")
        required = self._schema.get("required") or []
        faults += [f"missing argument {name!r}" for name in required if name not in call["args"]]
        if not faults:
            return None
        takes = ", ".join(self._schema.get("properties", [])) or "no arguments"
        return f"{call['name']} did not run: {'; '.join(faults)}. It takes: {takes}."

    def _faults(self, value: Any, schema: Any, path: str) -> list[str]:
        """What the schema, in its most fitting form, does not allow in a value."""
        options = [option for option in alternatives(schema, {}) if option.get("type") != "null"]
        found = [list(self._faults_under(value, option, path)) for option in options]
        return min(found, key=len, default=[])

    def _faults_under(self, value: Any, schema: dict[str, Any], path: str) -> Iterator[str]:
        declared = schema.get("properties")
        if isinstance(value, bool) and schema.get("type") in ("number", "integer"):
            yield f"{path!r} must be a number, not {str(value).lower()}"  # pydantic would take 1
        elif isinstance(value, list) and "items" in schema:
            for item in value:
                yield from self._faults(item, schema["items"], path)
        elif isinstance(value, dict) and isinstance(declared, dict):
            closed = schema.get("additionalProperties", self._allows_more) is False
            for key, item in value.items():
                inner = f"{path}.{key}" if path else key
                if key in declared:
                    yield from self._faults(item, declared[key], inner)
                elif closed and "patternProperties" not in schema:
                    yield f"unknown argument {inner!r}"
