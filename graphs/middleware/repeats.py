"""Noticing that a model goes round in circles."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from langchain_core.tools import BaseTool

from toolrail.graphs.middleware.results import failure
from toolrail.graphs.state import Turn, Update

_REPEATED = "Not run: you have just made this call. Use its result, try something else, or answer."


def count_round(turn: Turn, reply: Sequence[Any], tools: Sequence[Any]) -> Update:
    """Add a reply's calls to the turn, and refuse those that repeat.

    `reply` is the model's message, then the results of any calls that are refused already.
    """
    if "prefetched" in reply[0].response_metadata:  # not the model's doing, so none of its steps
        return {"messages": [], "turn": {}}
    calls = reply[0].tool_calls
    refused = {m.tool_call_id: m.text for m in reply[1:] if m.type == "tool"}
    made = [fingerprint(call["name"], call["args"], refused.get(call["id"])) for call in calls]
    rounds = [*turn["rounds"], made]
    polling = {
        t.name for t in tools if isinstance(t, BaseTool) and (t.metadata or {}).get("polling")
    }
    again = zip(calls, repeated(rounds), strict=True)
    repeats = [call for call, repeat in again if repeat and call["name"] not in polling]
    return {
        "messages": [failure(c, "repeated", _REPEATED) for c in repeats if c["id"] not in refused],
        "turn": {"rounds": rounds, "repeats": turn["repeats"] + bool(repeats)},
    }


def fingerprint(*parts: Any) -> str:
    """Equal for equal calls, whatever the key order, and whether 60 is written 60 or 60.0."""
    plain = json.loads(json.dumps(parts, default=str), parse_float=_number)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def repeated(rounds: list[list[str]]) -> list[bool]:
    """Which calls of the last round are repeats. A, A is one, and A, B, A, B; not A, B, A."""
    *earlier, last = rounds
    if _closes_cycle([set(calls) for calls in rounds]):
        return [True] * len(last)
    before = [call for calls in earlier for call in calls]
    return [
        call in last[:position] or _closes_cycle(before + last[: position + 1])
        for position, call in enumerate(last)
    ]


def _closes_cycle(items: Sequence[object]) -> bool:
    return any(
        items[-1] == items[-1 - size] and items[-size:] == items[-2 * size : -size]
        for size in range(1, len(items) // 2 + 1)
    )


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value
