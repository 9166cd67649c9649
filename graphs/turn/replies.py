"""What a model's reply amounts to: an answer, or calls, of which some are broken or repeats."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from itertools import chain
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall
from langchain_core.tools import BaseTool

from toolrail.graphs.limits import Limits
from toolrail.graphs.outcomes import failure
from toolrail.graphs.state import Turn, Update
from toolrail.models.metadata import metadata

_QUOTED_CHARACTERS = 300
_NO_ANSWER = {
    "empty_reply": "The model sent an empty reply. Ask again, or try another model.",
    "cut_off": "The reply was cut off before any answer. Raise the model's output limit.",
    "model_timeout": "The model did not answer in time. Ask again, or try another model.",
    "max_steps": "The step limit was reached, and the model wrote no answer.",
    "repeated_calls": "The model kept repeating its calls, and wrote no answer.",
}
_REPEATED = "Not run: you have just made this call. Use its result, try something else, or answer."


def read_calls(reply: AIMessage, limit: int) -> list[AnyMessage]:
    """The reply, and a result for each call that arrived broken. Empty if it makes no call."""
    calls = _at_most(limit, _calls_of(reply))
    if not calls:
        return []
    messages: list[AnyMessage] = [_with_calls(reply, [call for call, _ in calls])]
    for call, fault in calls:
        if fault:
            messages.append(
                failure(call, "invalid", f"Not run. Send the whole call again. {fault}")
            )
    return messages


def blown_fuse(turn: Turn, limits: Limits) -> str | None:
    if turn["repeats"] >= limits.max_repeats:
        return "repeated_calls"
    return "max_steps" if len(turn["rounds"]) >= limits.max_steps else None


def _is_cut_off(reply: AIMessage) -> bool:
    metadata = reply.response_metadata
    return metadata.get("finish_reason", metadata.get("stop_reason")) in ("length", "max_tokens")


def _calls_of(reply: AIMessage) -> list[tuple[ToolCall, str]]:
    """Each call under an id of its own, with the reason if it arrived broken.

    A broken call loses its arguments, since providers refuse a history that holds invalid JSON.
    """
    found = [(call["id"], call["name"], call["args"], "") for call in reply.tool_calls]
    if found and _is_cut_off(reply) and not reply.invalid_tool_calls:
        # A stock model closes cut-off JSON, so `"days": 6` may be the start of 60.
        found[-1] = (*found[-1][:2], {}, "The reply was cut off.")
    for broken in reply.invalid_tool_calls:
        reason = (broken["error"] or "The arguments are not valid JSON.")[:_QUOTED_CHARACTERS]
        sent = str(broken["args"])[:_QUOTED_CHARACTERS]
        found.append((broken["id"], broken["name"] or "unknown", {}, f"{reason} You sent: {sent}"))

    calls: dict[str, tuple[ToolCall, str]] = {}
    for call_id, name, args, fault in found:
        if not call_id or call_id in calls:
            call_id = f"call_{uuid.uuid4().hex[:24]}"
        call = ToolCall(name=name, args=args, id=call_id, type="tool_call")
        calls[call_id] = (call, fault)
    return list(calls.values())


def _at_most(limit: int, calls: list[tuple[ToolCall, str]]) -> list[tuple[ToolCall, str]]:
    """One call past the limit stays, so that its result can tell the model of the rest."""
    if len(calls) <= limit:
        return calls
    fault = f"A reply may make {limit} calls, so the last {len(calls) - limit} were dropped."
    return [*calls[:limit], (calls[limit][0], fault)]


def _with_calls(reply: AIMessage, calls: list[ToolCall]) -> AIMessage:
    extras = {key: value for key, value in reply.additional_kwargs.items() if key != "tool_calls"}
    update = {"tool_calls": calls, "invalid_tool_calls": [], "additional_kwargs": extras}
    return reply.model_copy(update=update)


def as_answer(reply: AIMessage | None, fuse: str | None = None) -> tuple[AIMessage, str]:
    """The turn's last message and its stop reason."""
    if reply is None:
        reply, fuse = AIMessage(""), "model_timeout"
    answer = _with_calls(reply, [])
    reason = fuse or ("cut_off" if _is_cut_off(reply) else None)
    if not answer.text.strip():
        reason = reason or "empty_reply"
        answer.content = f"[{_NO_ANSWER[reason]}]"
    return answer, reason or "answered"


def count_round(turn: Turn, reply: Sequence[Any], tools: Sequence[Any]) -> Update:
    """Add a reply's calls to the turn, and refuse those that repeat.

    `reply` is the model's message, then the results of any calls that are refused already.
    """
    if "prefetched" in metadata(reply[0]):  # not the model's doing, so none of its steps
        return {"messages": [], "turn": {}}
    calls = reply[0].tool_calls
    refused = {m.tool_call_id: m.text for m in reply[1:] if m.type == "tool"}
    made = [fingerprint(call["name"], call["args"], refused.get(call["id"])) for call in calls]
    rounds = [*turn["rounds"], made]
    polling = {
        t.name for t in tools if isinstance(t, BaseTool) and (t.metadata or {}).get("polling")
    }
    repeats = []
    for call, is_repeat in zip(calls, repeated(rounds), strict=True):
        if is_repeat and call["name"] not in polling:
            repeats.append(call)
    refusals = [failure(c, "repeated", _REPEATED) for c in repeats if c["id"] not in refused]
    rounds_with_repeats = turn["repeats"] + 1 if repeats else turn["repeats"]
    return {"messages": refusals, "turn": {"rounds": rounds, "repeats": rounds_with_repeats}}


def fingerprint(*parts: Any) -> str:
    """Equal for equal calls, whatever the key order, and whether 60 is written 60 or 60.0."""
    plain = json.loads(json.dumps(parts, default=str), parse_float=_number)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def repeated(rounds: list[list[str]]) -> list[bool]:
    """Which calls of the last round are repeats. A, A is one, and A, B, A, B; not A, B, A."""
    *earlier, last = rounds
    if _closes_cycle([set(calls) for calls in rounds]):
        return [True] * len(last)
    before = list(chain.from_iterable(earlier))
    verdicts = []
    for position, call in enumerate(last):
        is_twice_in_reply = call in last[:position]
        verdicts.append(is_twice_in_reply or _closes_cycle(before + last[: position + 1]))
    return verdicts


def _closes_cycle(items: Sequence[object]) -> bool:
    """Whether the items end with the same run twice, as A, B, C, B, C does."""
    sizes = range(1, len(items) // 2 + 1)
    return any(items[-size:] == items[-2 * size : -size] for size in sizes)


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value
