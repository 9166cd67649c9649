"""OpenAI's Responses API in the terms of chat completions, so that one reader repairs both."""

from toolrail.models.wire.calls import Json

REASONING_ITEMS = "reasoning_items"  # in additional_kwargs; they go back with the calls
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def as_input(message: Json) -> Json:
    """A wire message, as `ChatOpenAI` takes it for this API."""
    if message["role"] != "assistant":
        return message
    text = [{"type": "text", "text": message["content"]}] if message["content"] else []
    calls = message.get("tool_calls", [])
    thoughts = message.get(REASONING_ITEMS, []) if calls else []
    return {"role": "assistant", "content": thoughts + text, "tool_calls": calls}


def as_completion(event: Json, has_text: bool) -> Json:
    """A response or one of its events, as a completion. `has_text`: the text came as deltas."""
    kind = event.get("type")
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        return {"choices": [{"delta": {"content": event["delta"]}}]}
    if kind and kind not in _LAST_EVENTS:
        return {"error": event} if kind == "error" else {}
    response = event["response"] if kind else event
    if response.get("error") or "output" not in response:
        return response
    items, usage = response["output"], response.get("usage") or {}
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    message: Json = {
        "content": "" if has_text else [p.get("text") or p.get("refusal") or "" for p in parts],
        "tool_calls": [i | {"id": i["call_id"]} for i in items if i["type"] == "function_call"],
        REASONING_ITEMS: [item for item in items if item.get("encrypted_content")] or None,
    }
    reason = (response.get("incomplete_details") or {}).get("reason") or "stop"
    return {
        "model": response.get("model"),
        "choices": [{"message": message, "finish_reason": reason}],
        "usage": {
            name.replace("input", "prompt").replace("output", "completion"): count
            for name, count in usage.items()
        },
    }
