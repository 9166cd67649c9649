"""Messages and tools in the form that every provider accepts."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_messages,
)

from toolrail.models.repair.calls import Json, schemas_of
from toolrail.models.wire.responses import PHASE, REASONING_ITEMS
from toolrail.text import whole_characters

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", REASONING_ITEMS, PHASE)
CALL_EXTRAS = "extra_content"  # additional_kwargs: Gemini's signature for each call's id
IN_TEXT = "thinking_in_text"  # response metadata: the thinking came in no field, so goes in none
_ACCEPTED = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class ToolNames:
    """Gives a tool whose name providers refuse, such as 查天气, an alias for the wire."""

    def __init__(self, tools: Sequence[Json], choice: Any = None) -> None:
        self.schemas = dict(schemas_of(tools))  # under both names: a model may use either
        self.required = list(self.schemas) if choice == "required" else []  # one must be called
        if isinstance(choice, dict) and "function" in choice:
            self.required = [choice["function"]["name"]]
        self.in_use = bool(tools)  # or the history shows calls, which invites more
        self._real: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self.tools = [self._offer(tool) for tool in tools]

    def alias(self, name: str) -> str:
        self.in_use = True
        if _ACCEPTED.fullmatch(name):
            return name
        if name not in self._aliases:
            stem = "_".join(re.findall(r"[a-zA-Z0-9]+", name))[:40] or "tool"
            digest = hashlib.sha256(name.encode()).hexdigest()[:8]
            alias = f"{stem}_{digest}"
            while alias in self.schemas or alias in self._real:
                alias += "_"
            self._aliases[name], self._real[alias] = alias, name
        return self._aliases[name]

    def real(self, name: str) -> str:
        return self._real.get(name, name)

    def _offer(self, tool: Json) -> Json:
        function = tool.get("function")
        if not function:
            return tool
        name = function["name"]
        # One schema with no `properties` makes OpenAI refuse the whole request.
        function = function | {
            "parameters": {"type": "object", "properties": {}} | self.schemas[name]
        }
        alias = self.alias(name)
        if alias != name:
            self.schemas[alias] = self.schemas[name]
            function |= {"name": alias, "description": f"{name}: {function.get('description', '')}"}
        return tool | {"function": function}


def wire_messages(messages: Sequence[BaseMessage], names: ToolNames) -> list[Json]:
    """The history as JSON, with aliases for tools, and the reasoning that must go back."""
    converted = (_wire_message(message, names) for message in messages)
    # Providers refuse an assistant turn with nothing in it.
    return [m for m in converted if m["role"] != "assistant" or m["content"] or "tool_calls" in m]


def _wire_message(message: BaseMessage, names: ToolNames) -> Json:
    if isinstance(message, AIMessage):
        return _assistant(message, names)
    if isinstance(message, ToolMessage):
        text = message.content if isinstance(message.content, str) else message.text
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": text}
    if isinstance(message.content, str) and isinstance(message, HumanMessage | SystemMessage):
        role = "user" if isinstance(message, HumanMessage) else "system"
        return {"role": role, "content": whole_characters(message.content)}
    return convert_to_openai_messages([message])[0]


def _assistant(message: AIMessage, names: ToolNames) -> Json:
    text = message.content if isinstance(message.content, str) else message.text
    wire: Json = {"role": "assistant", "content": text}
    calls = [(call["id"], call["name"], _encode(call["args"])) for call in message.tool_calls]
    # Servers parse past arguments, and would refuse the thread for good over broken ones.
    calls += [(call["id"], call["name"] or "", "{}") for call in message.invalid_tool_calls]
    extra = message.additional_kwargs
    for call_id, name, arguments in calls:
        function = {"name": names.alias(name), "arguments": arguments}
        sent = {"id": call_id, "type": "function", "function": function}
        signature = extra.get(CALL_EXTRAS, {}).get(call_id)
        if signature:
            sent[CALL_EXTRAS] = signature
        wire.setdefault("tool_calls", []).append(sent)
    wire |= {field: extra[field] for field in REASONING_FIELDS if field in extra}
    if IN_TEXT in message.response_metadata:
        wire.pop("reasoning_content", None)
    return wire
