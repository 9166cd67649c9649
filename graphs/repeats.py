"""Noticing that a model goes round in circles."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any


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
