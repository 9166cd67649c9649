"""What a model's reply amounts to, whichever model it came from."""

import uuid

from langchain_core.messages import AIMessage, ToolCall

from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.results import failure
from toolrail.graphs.state import State, Turn, Update, limits_of

_QUOTED_CHARACTERS = 300
_NO_ANSWER = {
    "empty_reply": "The model sent an empty reply. Ask again, or try another model.",
    "cut_off": "The reply was cut off before any answer. Raise the model's output limit.",
    "model_timeout": "The model did not answer in time. Ask again, or try another model.",
    "max_steps": "The step limit was reached, and the model wrote no answer.",
    "repeated_calls": "The model kept repeating its calls, and wrote no answer.",
}


def read_reply(state: State, reply: AIMessage | None, instructions: str, limits: Limits) -> Update:
    """Take a reply as the answer, or pass its calls on. None is a reply that came too late."""
    fuse = blown_fuse(state["turn"], limits_of(state["turn"], limits))
    if reply and not fuse and (calls := _at_most(limits.max_calls, _calls_of(reply))):
        broken = [
            failure(call, "invalid", f"Not run. Send the whole call again. {fault}")
            for call, fault in calls
            if fault
        ]
        messages = [_with_calls(reply, [call for call, _ in calls]), *broken]
        return {"messages": messages, "turn": {"ending": None}}
    answer, reason = as_answer(reply, fuse)
    return {"messages": [answer], "turn": {"ending": reason, "instructions": instructions}}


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
