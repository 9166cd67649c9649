"""What a model is shown of an MCP tool's result."""

import json
from typing import Any

from mcp import types


def result_text(result: types.CallToolResult) -> str:
    """Its text, a note for each block that is not text, and its data if the text lacks it."""
    texts = [_block_text(block) for block in result.content]
    if (data := result.structured_content) is not None and not _repeats(texts, data):
        texts.append(json.dumps(data, ensure_ascii=False))
    return "\n".join(texts)


def _block_text(block: types.ContentBlock) -> str:
    inner = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(inner, types.TextContent | types.TextResourceContents):
        return inner.text
    if isinstance(inner, types.ResourceLink):
        return f"[file {inner.uri}]"
    return f"[{block.type} not shown]"


def _repeats(texts: list[str], data: Any) -> bool:
    """Servers often send data both ways. SDKs wrap a plain value or a list as {"result": ...}."""
    forms = [data, *([data["result"]] if isinstance(data, dict) and [*data] == ["result"] else [])]
    values = [_parsed(text) for text in texts]
    return bool(texts) and any(f in (texts, values) or f in texts or f in values for f in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
