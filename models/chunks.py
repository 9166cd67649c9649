"""Streaming a reply so that its chunks add up to the message that `invoke` would give.

LangChain rebuilds a streamed message by adding chunks. That closes cut-off arguments, forgets why
a call was invalid, and cannot take back text. So calls travel whole, in the last chunk, and that
chunk also carries the corrections that the sum needs.
"""

import json
from itertools import chain
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult, LLMResult


def text_chunk(text: str) -> ChatGenerationChunk:
    return ChatGenerationChunk(message=AIMessageChunk(content=text))


def last_chunk(message: AIMessage, shown: str = "") -> ChatGenerationChunk:
    """All of `message` that was not streamed, given the text that was."""
    text = str(message.text)
    corrections: dict[str, Any] = {}
    if not text.startswith(shown):
        corrections["content"] = text
    if message.invalid_tool_calls:
        corrections["invalid_tool_calls"] = message.invalid_tool_calls
    calls = [(c["name"], json.dumps(c["args"]), c["id"]) for c in message.tool_calls]
    # No JSON starts this way, so no parser can complete these arguments.
    broken = [(c["name"], f"invalid: {c['args']}", c["id"]) for c in message.invalid_tool_calls]
    chunk = (_CorrectingChunk if shown and corrections else AIMessageChunk)(
        content=f"\n\n{text}" if "content" in corrections and text else text[len(shown) :],
        tool_call_chunks=[
            tool_call_chunk(name=name, args=args, id=call_id, index=index)
            for index, (name, args, call_id) in enumerate([*calls, *broken])
        ],
        additional_kwargs=message.additional_kwargs,
        response_metadata=message.response_metadata
        | ({"corrections": corrections} if corrections else {}),
        usage_metadata=message.usage_metadata,
        chunk_position="last",
    )
    chunk.invalid_tool_calls = message.invalid_tool_calls
    return ChatGenerationChunk(message=chunk)


class _CorrectingChunk(AIMessageChunk):
    def __radd__(self, earlier: AIMessageChunk) -> AIMessageChunk:
        """Python tries this first in `earlier + self`, so a user's own sum is corrected too."""
        total = add_ai_message_chunks(earlier, self)
        correct(total)
        return total


def correct(message: BaseMessage) -> None:
    """Apply the last chunk's corrections to the sum of the chunks."""
    for field, value in message.response_metadata.pop("corrections", {}).items():
        setattr(message, field, value)


def chat_result(message: AIMessage) -> ChatResult:
    return ChatResult(generations=[ChatGeneration(message=message)])


class CorrectedModel(BaseChatModel):
    """A model whose `_stream` ends in `last_chunk`. Under LangGraph, `invoke` streams too."""

    def generate(self, *args: Any, **kwargs: Any) -> LLMResult:
        return _corrected(super().generate(*args, **kwargs))

    async def agenerate(self, *args: Any, **kwargs: Any) -> LLMResult:
        return _corrected(await super().agenerate(*args, **kwargs))


def _corrected(result: LLMResult) -> LLMResult:
    for generation in chain.from_iterable(result.generations):
        assert isinstance(generation, ChatGeneration)
        correct(generation.message)
        generation.text = str(generation.message.text)
    return result
