"""The calls of a turn that needed a person, each with what was decided and what came of it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from toolrail.graphs.approval import PausedCall
from toolrail.graphs.outcomes import status_of
from toolrail.models.metadata import metadata

Card = dict[str, Any]
# A call that timed out may still take effect.
_OUTCOMES = {"ok": "ran", "interrupted": "unknown", "timeout": "unknown"}
_NOT_RUN = {"reject": "rejected", "withdrawn": "withdrawn", "void": "void"}  # by decision


def cards_of(
    turn: Sequence[AnyMessage], paused: Sequence[PausedCall], *, latest: bool, running: bool
) -> list[Card]:
    """In the order of the calls. A card keeps its `key` for good, and has an `id` while it waits.

    Its `outcome` is waiting, withdrawn, void, running, ran, failed, rejected or unknown.
    """
    asked = {call.question["tool_call_id"]: call for call in paused if call.needs_approval}
    cards = []
    for place, call, result in calls_in(turn):
        key = {"key": f"{place}:{call['id']}", "tool": call["name"]}
        if result and "decided" in metadata(result):
            cards.append(key | _finished(result))
        elif not result and call["id"] in asked:
            cards.append(key | _unfinished(asked[call["id"]], latest, running))
    outcome = "waiting" if latest else "withdrawn"
    own = [call for call in paused if not call.needs_approval]
    return cards + [
        {"key": call.id, "id": call.id, "prompt": _spelt(call.question), "outcome": outcome}
        for call in own
    ]


def calls_in(messages: Sequence[AnyMessage]) -> Iterator[tuple[int, ToolCall, ToolMessage | None]]:
    """Each call with its reply's place and its result. Models use an id again in a later reply."""
    for place, message in enumerate(messages):
        for call in message.tool_calls if isinstance(message, AIMessage) else []:
            results = (m for m in messages[place:] if isinstance(m, ToolMessage))
            yield place, call, next((r for r in results if r.tool_call_id == call["id"]), None)


def fields(args: dict[str, Any]) -> dict[str, str]:
    """Each value as text, since JavaScript would round an 18-digit number."""
    return {name: _spelt(value) for name, value in args.items()}


def edited_args(question: dict[str, Any], changes: dict[str, str]) -> dict[str, Any]:
    """A call's arguments with what a person typed over them: the reverse of `fields`."""
    args, shown = dict(question["args"]), question.get("defaults", {}) | question["args"]
    for name, text in changes.items():
        try:
            args[name] = text if isinstance(shown.get(name), str) else json.loads(text)
        except (ValueError, RecursionError):  # the tool's schema says whether a text will do
            args[name] = text
    return args


def _finished(result: ToolMessage) -> Card:
    decided = metadata(result)["decided"]
    outcome = _NOT_RUN.get(decided["decision"]) or _OUTCOMES.get(status_of(result), "failed")
    text = result.text[decided.get("notice_length", 0) :]  # the notice of an edit is for the model
    return _arguments(decided["args"], decided.get("defaults", {})) | {
        "decision": decided["decision"],
        "message": decided.get("message"),
        "by": decided.get("caller"),
        "outcome": outcome,
        "result": text if outcome in ("ran", "failed") else "",
    }


def _unfinished(call: PausedCall, latest: bool, running: bool) -> Card:
    question, attempt = call.question, call.attempt or {}
    card = _arguments(question["args"], question.get("defaults", {}))
    card["reason"] = question.get("reason")
    if not (decision := attempt.get("decision")):
        return card | {"id": call.id, "outcome": "waiting" if latest else "withdrawn"}
    if decision["type"] in _NOT_RUN:
        outcome = _NOT_RUN[decision["type"]]
    elif "result" in attempt:  # one that was too large to keep
        outcome = "ran"
    elif running:
        outcome = "running"
    elif latest and attempt.get("idempotent"):  # safe to repeat, so the graph asks again
        return card | {"id": call.id, "outcome": "waiting", "again": True}
    else:
        outcome = "unknown"
    if edited := decision.get("edited_action"):
        card |= _arguments(edited["args"], question.get("defaults", {}))
    return card | {
        "decision": decision["type"],
        "message": decision.get("message"),
        "by": attempt.get("caller"),
        "outcome": outcome,
    }


def _arguments(args: dict[str, Any], defaults: dict[str, Any]) -> Card:
    left_out = {name: value for name, value in defaults.items() if name not in args}
    return {"args": fields(args | left_out), "defaulted": list(left_out)}


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
