"""The tools on offer, and the JSON schema of a choice, which the endpoint turns into a grammar."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

Schema = dict[str, Any]
MARKS = ("prefetch", "offer_when", "read_only", "patterns")  # the metadata that the driver reads
NO_TOOL = "none"
ARGUMENT_CHARACTERS = 1000
_ITEMS = 100
_NEED = {"type": "string", "maxLength": 80}
_BEFORE_NAME = re.compile(r'"tool":\s*"$')


@dataclass(frozen=True)
class Offer:
    """A tool as the driver knows it: by its schema and its metadata."""

    name: str
    description: str
    parameters: Schema
    marks: dict[str, Any]

    @property
    def is_search(self) -> bool:
        """Whether it takes the question as its query, and gives passages."""
        return isinstance(self.marks.get("prefetch"), bool)

    def without_options(self) -> "Offer":
        """The tool with its required arguments alone."""
        required = self.parameters.get("required", ())
        fields = {n: field for n, field in self.parameters["properties"].items() if n in required}
        return replace(self, parameters=self.parameters | {"properties": fields})


def read_offer(function: Schema, marks: dict[str, Any]) -> Offer:
    """A tool with its references written out, since they would point nowhere inside a choice."""
    parameters: Schema = {"properties": {}} | dereference_refs(function.get("parameters") or {})
    parameters.pop("$defs", None)
    parameters.pop("definitions", None)
    return Offer(function["name"], function.get("description", ""), parameters, marks)


def choice(callable_tools: Sequence[Offer], ways_out: Sequence[str]) -> Schema:
    """The response format for a call, or for one of the names that stand for making none."""
    options = []
    for tool in callable_tools:
        options.append(_object(need=_NEED, tool={"const": tool.name}, arguments=_arguments(tool)))
    if ways_out:
        options.append(_object(need=_NEED, tool={"enum": list(ways_out)}))
    return _response_format({"type": "object", "anyOf": options})


def chance_of_no_tool(tokens: Sequence[Schema]) -> float:
    """How likely the model was to name no tool, from the `logprobs` of its choice. Else 0."""
    written = ""
    for token in tokens:
        if _BEFORE_NAME.search(written):
            rivals = {rival["token"]: rival["logprob"] for rival in token.get("top_logprobs") or []}
            return math.exp(rivals.get(NO_TOOL, -math.inf))
        written += token["token"]
    return 0


def translation() -> Schema:
    return _response_format(_object(translation={"type": "string", "maxLength": 300}))


def _response_format(schema: Schema) -> Schema:
    return {"type": "json_schema", "json_schema": {"name": "step", "schema": schema}}


def _object(**properties: Schema) -> Schema:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _arguments(tool: Offer) -> Schema:
    schema = {"type": "object", "additionalProperties": False, **_bounded(tool.parameters)}
    for name, pattern in tool.marks.get("patterns", {}).items():
        schema["properties"][name] = {"type": "string", "pattern": pattern}
    return schema


def _bounded(schema: Any) -> Any:
    """The schema with our bounds in place of its own, which the tool still checks.

    llama.cpp refuses most regular expressions, and long repetitions.
    """
    if isinstance(schema, list):
        return [_bounded(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        is_bound = key in ("pattern", "maxLength", "maxItems") and not isinstance(value, dict)
        if not is_bound:
            kept[key] = _bounded(value)
    if kept.get("type") == "string" and not kept.keys() & {"enum", "const", "format"}:
        kept["maxLength"] = ARGUMENT_CHARACTERS
    elif kept.get("type") == "array" and "items" in kept:
        kept["maxItems"] = _ITEMS
    return kept


def is_at_bound(value: Any) -> bool:
    """Whether the grammar may have ended an argument that the model would have gone on with."""
    if isinstance(value, dict):
        return any(map(is_at_bound, value.values()))
    if isinstance(value, list):
        return len(value) == _ITEMS or any(map(is_at_bound, value))
    return isinstance(value, str) and len(value) == ARGUMENT_CHARACTERS
