"""The `react` driver: tool calling as Thought / Action / Observation text, for any chat model."""

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    merge_message_runs,
)
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from toolrail.models.chunks import chat_result, correct, last_chunk, text_chunk
from toolrail.models.driver.base import INNER, Driver
from toolrail.models.driver.react_format import LABEL, read_step, starts_with_label
from toolrail.models.repair.calls import Draft, Json, check_calls, schemas_of
from toolrail.models.repair.stream_filter import StreamFilter
from toolrail.models.repair.thinking import split_thinking
from toolrail.models.wire.request import IN_TEXT

WITH_TOOLS = """You can use these tools:

{tools}

To use a tool, reply in this form and then stop. Its result comes back as an Observation.

Thought: what you need next
Action: tool_name(parameter="text", other=2)

Arguments are JSON values, never code. Never write an Observation yourself.
When you can answer, or need no tool, reply in this form, in the user's language:

Thought: why you can answer
Final Answer: your answer"""

WITHOUT_TOOLS = 'No tool can be used now. Reply with "Final Answer:" and then your answer.'


class ReactModel(Driver):
    @property
    def _llm_type(self) -> str:
        return "react"

    def _generate(self, messages: list[BaseMessage], *_: Any, **kwargs: Any) -> ChatResult:
        turn = _Step(messages, kwargs)
        return chat_result(turn.read(self.model.invoke(turn.prompt, INNER, **turn.options)))

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **kwargs: Any) -> ChatResult:
        turn = _Step(messages, kwargs)
        return chat_result(turn.read(await self.model.ainvoke(turn.prompt, INNER, **turn.options)))

    def _stream(
        self, messages: list[BaseMessage], *_: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        turn = _Step(messages, kwargs)
        for chunk in self.model.stream(turn.prompt, INNER, **turn.options):
            yield from turn.feed(chunk)
        yield turn.finish()

    async def _astream(
        self, messages: list[BaseMessage], *_: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        turn = _Step(messages, kwargs)
        async for chunk in self.model.astream(turn.prompt, INNER, **turn.options):
            for piece in turn.feed(chunk):
                yield piece
        yield turn.finish()


class _Step:
    """One call of the wrapped model: its prompt, and its reply read as it streams or whole."""

    def __init__(self, messages: list[BaseMessage], kwargs: Json) -> None:
        tools = kwargs.get("tools") or []
        self.prompt = _prompt(messages, tools)
        ours = ("tools", "run_manager", "stream", "parallel_tool_calls")
        self.options = {k: v for k, v in kwargs.items() if k not in ours and v is not None}
        self._history, self._schemas = messages, schemas_of(tools)
        self._chunks: list[AIMessage] = []
        self._filter = StreamFilter(calls=False)
        self._text = self._shown = ""
        self._start: int | None = None  # of the answer in `_text`

    def feed(self, chunk: AIMessage) -> list[ChatGenerationChunk]:
        self._chunks.append(chunk)
        self._text += "".join(self._filter.feed([chunk.text]))
        if self._start is None:
            self._start = self._answer_start()
        if self._start is None:
            return []
        piece = self._text[self._start :].lstrip()[len(self._shown) :]
        self._shown += piece
        return [text_chunk(piece)] if piece else []

    def _answer_start(self) -> int | None:
        for label in LABEL.finditer(self._text):
            if label["action"] or self._text.count("```", 0, label.start()) % 2:
                return None
            if label["final"]:  # once the label's closing stars, if any, have passed
                return label.end() if self._text[label.end() :].strip("*_") else None
        plain = not self._schemas and len(self._text) > 24 and not starts_with_label(self._text)
        return 0 if plain else None

    def finish(self) -> ChatGenerationChunk:
        first, *rest = self._chunks
        whole = first + rest if isinstance(first, AIMessageChunk) else first
        correct(whole)
        assert isinstance(whole, AIMessage)
        return last_chunk(self.read(whole), self._shown)

    def read(self, reply: AIMessage) -> AIMessage:
        metadata = dict(reply.response_metadata)
        metadata.pop("model_provider", None)  # the content is no longer in that provider's form
        reason = metadata.get("finish_reason") or metadata.get("stop_reason")
        cut = str(reason or metadata.get("done_reason")).lower() in ("length", "max_tokens")
        if cut:
            metadata["finish_reason"] = "length"
        thinking, text = split_thinking(reply.text)
        step = read_step(text, self._schemas, cut)
        drafts = step.drafts or [Draft(call["name"], call["args"]) for call in reply.tool_calls]
        valid, invalid = check_calls(drafts, self._schemas, self._history, cut)
        extra = {k: v for k, v in reply.additional_kwargs.items() if k.startswith("reasoning")}
        thinking = extra.pop("reasoning_content", thinking)
        if step.thought and thinking:
            extra["thinking"] = thinking
        if step.thought or thinking:
            extra["reasoning_content"] = step.thought or thinking
            metadata[IN_TEXT] = True
        return AIMessage(
            step.answer,
            tool_calls=valid,
            invalid_tool_calls=invalid,
            additional_kwargs=extra,
            response_metadata=metadata,
            usage_metadata=reply.usage_metadata,
        )


def _prompt(messages: Sequence[BaseMessage], tools: Sequence[Json]) -> list[BaseMessage]:
    """The conversation as plain turns that alternate, under one system message."""
    if tools:
        rules = WITH_TOOLS.format(tools="\n".join(_describe(tool["function"]) for tool in tools))
    elif any(isinstance(message, ToolMessage) for message in messages):
        rules = WITHOUT_TOOLS
    else:
        return list(messages)
    system = [message.text for message in messages if isinstance(message, SystemMessage)]
    turns = [_as_text(message) for message in messages if not isinstance(message, SystemMessage)]
    return [SystemMessage("\n\n".join([*system, rules])), *merge_message_runs(turns)]


def _describe(function: Json) -> str:
    schema = function.get("parameters") or {}
    parameters, required = schema.get("properties", {}), schema.get("required", ())
    signature = ", ".join(name if name in required else f"[{name}]" for name in parameters)
    lines = [f"- {function['name']}({signature}): {function.get('description', '')}"]
    details = parameters | schema.get("$defs", {})
    return "\n".join(lines + [f"    {name}: {_json(detail)}" for name, detail in details.items()])


def _as_text(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage):
        return HumanMessage(f"Observation: {message.text}")
    if not isinstance(message, AIMessage):
        return message
    actions = []
    for call in message.tool_calls:
        arguments = ", ".join(f"{name}={_json(value)}" for name, value in call["args"].items())
        actions.append(f"Action: {call['name']}({arguments})")
    actions += [f"Action: {call['name']}(...)" for call in message.invalid_tool_calls]
    if not actions:
        return AIMessage(f"Final Answer: {message.text}")
    thought = message.text or message.additional_kwargs.get("reasoning_content")
    return AIMessage("\n".join([f"Thought: {thought}", *actions] if thought else actions))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
