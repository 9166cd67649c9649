"""Keeping the commentary and reasoning of OpenAI's Responses out of the answer's text."""

from typing import Any

from langchain_core.messages import merge_content

from toolrail.models.repair.calls import Draft, Json

# In additional_kwargs, to go back: reasoning and commentary in their order, and the text's phase.
REASONING_ITEMS, PHASE = "reasoning_items", "phase"


def as_input(message: Json) -> Json:
    """A wire message, as `ChatOpenAI` takes it for this API."""
    if message["role"] != "assistant":
        return message
    text = [_block(message["content"], message.get(PHASE))] if message["content"] else []
    calls = message.get("tool_calls", [])
    thoughts = [item for item in message.get(REASONING_ITEMS, []) if calls or PHASE in item]
    return {"role": "assistant", "content": thoughts + text, "tool_calls": calls}


class Blocks:
    """The content blocks that `ChatOpenAI` makes of a response, whole or in chunks."""

    def __init__(self) -> None:
        self._blocks: Any = []

    def add(self, blocks: list[Any]) -> str:
        """Take more blocks, and return their part of the answer's text."""
        self._blocks = merge_content(list(self._blocks), blocks)
        commentary = {block.get("index") for block in self._blocks if _is_commentary(block)}
        text = ""
        for block in blocks:
            continues_commentary = "index" in block and block["index"] in commentary
            if not _is_commentary(block) and not continues_commentary:
                text += block.get("text") or block.get("refusal") or ""
        return text

    def calls(self) -> list[Draft]:
        blocks = [block for block in self._blocks if block["type"] == "function_call"]
        return [Draft(block["name"], block["arguments"], block["call_id"]) for block in blocks]

    def to_send_back(self) -> Json:
        """The message's `additional_kwargs`."""
        thoughts, fields = [], {}
        for block in self._blocks:
            if _is_commentary(block):
                thoughts.append(_block(block["text"], block[PHASE]))
            elif block.get("encrypted_content"):
                thoughts.append({key: value for key, value in block.items() if key != "index"})
            elif PHASE in block:
                fields[PHASE] = block[PHASE]
        return fields | {REASONING_ITEMS: thoughts} if thoughts else fields


def _is_commentary(block: Json) -> bool:
    return block.get(PHASE) == "commentary"


def _block(text: str, phase: str | None) -> Json:
    return {"type": "text", "text": text} | ({PHASE: phase} if phase else {})
