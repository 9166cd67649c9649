"""The JSON schema of one guided step, which the endpoint turns into a grammar."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

Schema = dict[str, Any]
THOUGHT_CHARACTERS = 320
# The fields of a thought. With the same ones at each step, a small model copies its last thought
# and takes no notice of the result.
FIRST_THOUGHT = ("thought",)
LATER_THOUGHT = ("learned", "missing")
MENDING_THOUGHT = ("mistake_in_my_call", "first_step_to_mend_it")


def step_format(thought: Sequence[str], tools: Iterable[Schema], may_answer: bool = True) -> Schema:
    """A `response_format`: a thought, then one of these tools with its arguments, or an answer."""
    answer = [_step(thought, answer={"type": "string"})] if may_answer else []
    return _one_of([*(_call(thought, tool) for tool in tools), *answer])


def mending_format(tools: Iterable[Schema]) -> Schema:
    """A call or none. Offered an answer here, a small model sees its mistake and still gives up."""
    calls = [_call(MENDING_THOUGHT, tool) for tool in tools]
    return _one_of([*calls, _step(MENDING_THOUGHT, tool={"const": "none"})])


def parameters(tool: Schema) -> Schema:
    """With references written out, since they would point nowhere inside the step's schema."""
    schema = dereference_refs(tool.get("parameters") or {})
    return {"properties": {}} | {
        k: v for k, v in schema.items() if k not in ("$defs", "definitions")
    }


def _one_of(steps: list[Schema]) -> Schema:
    schema = {"type": "object", "anyOf": steps}
    return {"type": "json_schema", "json_schema": {"name": "step", "schema": schema}}


def _call(thought: Sequence[str], tool: Schema) -> Schema:
    return _step(thought, tool={"const": tool["name"]}, arguments=_arguments(tool))


def _step(thought: Sequence[str], **fields: Schema) -> Schema:
    properties = {key: {"type": "string", "maxLength": THOUGHT_CHARACTERS} for key in thought}
    properties |= fields
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _arguments(tool: Schema) -> Schema:
    return {"type": "object", "additionalProperties": False, **_for_grammar(parameters(tool))}


def _for_grammar(schema: Any) -> Any:
    """llama.cpp refuses most regular expressions, and long repetitions. The tool checks them."""
    if isinstance(schema, list):
        return [_for_grammar(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _for_grammar(value)
        for key, value in schema.items()
        if key not in ("pattern", "maxLength", "maxItems") or isinstance(value, dict)
    }
