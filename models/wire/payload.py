"""Fitting a request's options and messages to a provider's quirks."""

from collections.abc import Collection

import openai

from toolrail.models.repair.calls import Json
from toolrail.models.wire.quirks import Quirk
from toolrail.models.wire.request import ToolNames
from toolrail.models.wire.responses import PHASE, REASONING_ITEMS

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def fit_options(options: Json, names: ToolNames, quirks: Collection[Quirk]) -> Json:
    """The bound options, with the tools under their aliases and a schema as plain JSON."""
    options = {k: v for k, v in options.items() if not k.startswith(("_", "ls_"))}
    if isinstance(options.get("response_format"), type):
        function: Json = dict(openai.pydantic_function_tool(options["response_format"])["function"])
        function["schema"] = function.pop("parameters")
        options["response_format"] = {"type": "json_schema", "json_schema": function}
    if Quirk.NO_STREAM_OPTIONS in quirks or Quirk.RESPONSES_API in quirks:
        options["stream_options"] = None
    options["tools"] = names.tools or None
    if not names.tools:
        options["tool_choice"] = options["parallel_tool_calls"] = None
    elif names.required and Quirk.NO_FORCED_CALL in quirks:
        options["tool_choice"] = None
    elif names.required and isinstance(options.get("tool_choice"), dict):
        forced = {"name": names.alias(names.required[0])}
        options["tool_choice"] = {"type": "function", "function": forced}
    return {name: value for name, value in options.items() if value is not None}


def ask_for_a_call(messages: list[Json], names: ToolNames) -> list[Json]:
    """The messages with an instruction to call, for a provider that cannot force one."""
    ask = f"Reply only by calling a tool: {' or '.join(map(names.alias, names.required))}."
    if messages and messages[0]["role"] == "system" and isinstance(messages[0]["content"], str):
        return [{"role": "system", "content": f"{messages[0]['content']}\n\n{ask}"}, *messages[1:]]
    return [{"role": "system", "content": ask}, *messages]


def for_completions(payload: Json, messages: list[Json], quirks: Collection[Quirk]) -> Json:
    """The arguments for the SDK's `chat.completions.create`."""
    if Quirk.MAX_COMPLETION_TOKENS not in quirks and "max_completion_tokens" in payload:
        payload["max_tokens"] = payload.pop("max_completion_tokens")
    # What is in `extra_body` goes out as it is. Otherwise the SDK walks every message and tool
    # against its types, and parses a reply to `response_format` before we can repair it.
    body: Json = {"messages": [_with_quirks(message, quirks) for message in messages]}
    for name in ("tools", "response_format"):
        if name in payload:
            body[name] = payload.pop(name)
    return payload | {"extra_body": body | dict(payload.get("extra_body") or {})}


def _with_quirks(message: Json, quirks: Collection[Quirk]) -> Json:
    message.pop(REASONING_ITEMS, None)
    message.pop(PHASE, None)
    if "tool_calls" in message and Quirk.SIGN_EVERY_CALL in quirks:
        message["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
    if message["role"] == "assistant" and Quirk.REASON_EVERY_REPLY in quirks:
        message["reasoning_content"] = message.get("reasoning_content") or " "
    return message
