"""What a model is shown of an MCP tool's result."""

import json
from typing import Any

from mcp import types


def result_text(result: types.CallToolResult) -> str:
    """Its text, a note for each block that is not text, and its data if the text lacks it."""
    texts = [_block_text(block) for block in result.content]
    data = result.structured_content
    if data is not None and not _repeats(texts, data):
        texts.append(json.dumps(data, ensure_ascii=False))
    return "\n".join(texts)


def _block_text(block: types.ContentBlock) -> str:
    inner = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(inner, types.TextContent | types.TextResourceContents):
        return inner.text
    if isinstance(inner, types.ResourceLink):
        link = f"[file {inner.name}: {inner.uri}]"
        return f"{link} {inner.description}" if inner.description else link
    return f"[{block.type} not shown]"


def _repeats(texts: list[str], data: Any) -> bool:
    """Whether the texts hold the data already, since servers often send it both ways.

    SDKs wrap a plain value or a list as {"result": ...}.
    """
    if not texts:
        return False
    forms = [data]
    if isinstance(data, dict) and list(data) == ["result"]:
        forms.append(data["result"])
    values = [_parsed(text) for text in texts]
    # A list may come as one block for each item.
    candidates = [texts, values, *texts, *values]
    return any(form in candidates for form in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
