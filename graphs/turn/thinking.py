"""Claude's thinking blocks, which it takes back only under the request that it wrote them for.

It answers 400 if the instructions, the tools or an earlier message have changed, as when a domain
opens or old turns are trimmed. So each reply keeps a digest of its request, and its thinking is
left out of any request that no longer starts that way.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

_DIGEST = "request_digest"  # in response_metadata
# Anthropic's own names, LangChain's standard one, and Bedrock's.
_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_FIELDS = ("reasoning_details", "reasoning")  # OpenRouter's


def drop_stale_thinking(
    system: SystemMessage | None, tools: Sequence[Any], messages: list[AnyMessage]
) -> list[AnyMessage]:
    """The messages, without the thinking that was written under another request than this."""
    if not any(map(_is_claudes, messages)):
        return messages
    return [
        message if message.response_metadata.get(_DIGEST) == digest else _without_thinking(message)
        for message, digest in zip(messages, _digests(system, tools, messages), strict=False)
    ]


def note_request(
    reply: AIMessage, system: SystemMessage | None, tools: Sequence[Any], messages: list[AnyMessage]
) -> None:
    """Store on a reply of Claude's a digest of the request that it answers."""
    if _is_claudes(reply):
        digests = list(_digests(system, tools, messages))
        reply.response_metadata[_DIGEST] = digests[-1]


def _is_claudes(message: AnyMessage) -> bool:
    """Whether Claude wrote it. Others that speak Anthropic's format want all thinking back."""
    return "claude" in str(message.response_metadata.get("model_name")).lower()


def _without_thinking(message: AnyMessage) -> AnyMessage:
    if not _is_claudes(message):
        return message
    content = message.content
    if isinstance(content, list):
        content = [b for b in content if isinstance(b, str) or b.get("type") not in _BLOCKS]
    fields = {key: value for key, value in message.additional_kwargs.items() if key not in _FIELDS}
    return message.model_copy(update={"content": content, "additional_kwargs": fields})


def _digests(
    system: SystemMessage | None, tools: Sequence[Any], messages: list[AnyMessage]
) -> Iterator[str]:
    """A digest of all that stands before each message, and a last one of the whole request."""
    parts: list[Any] = [[system and system.content, [*map(convert_to_openai_tool, tools)]]]
    parts += [
        [message.type, message.content, getattr(message, "tool_calls", None)]
        for message in map(_without_thinking, messages)
    ]
    digest = hashlib.sha256()
    for part in parts:
        digest.update(json.dumps(part, default=str).encode())
        yield digest.hexdigest()[:16]
