"""The part of a conversation that the model sees."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from toolrail.graphs import prompts
from toolrail.models.metadata import metadata
from toolrail.retrievers.tokens import count_tokens

_FRAME_TOKENS = 4  # what a chat template puts around each message
_STUB_TOKENS = 100
_SHORTENED = "\n[The rest was removed to save space.]"


def first_tokens(text: str, tokens: int) -> str:
    """The start of a text, within a budget."""
    text = text[: tokens * 4]
    while len(text) > 1:
        size = count_tokens(text)
        if size <= tokens:
            break
        text = text[: max(1, len(text) * tokens // size)]
    return text


def split_turns(messages: Sequence[AnyMessage]) -> list[list[AnyMessage]]:
    """The messages in turns. Each starts with the user, so a call and its result share one."""
    turns: list[list[AnyMessage]] = []
    for message in messages:
        if not turns or (message.type == "human" and turns[-1][-1].type != "system"):
            turns.append([])
        turns[-1].append(message)
    return turns


def questions(messages: Sequence[AnyMessage], *, required: bool = False) -> list[str]:
    asked: list[str] = [message.text for message in messages if message.type == "human"]
    if required and not asked:
        raise ValueError('There is no question. Pass {"messages": [("user", "...")]}.')
    return asked


def last_results(messages: Sequence[AnyMessage]) -> list[ToolMessage]:
    """The tool results at the end of a conversation."""
    ending = takewhile(lambda message: message.type == "tool", reversed(messages))
    return [message for message in ending if isinstance(message, ToolMessage)][::-1]


def last_reply(messages: Sequence[AnyMessage]) -> list[Any]:
    """The model's last message, and what follows it."""
    start = max(i for i, message in enumerate(messages) if message.type == "ai")
    return list(messages[start:])


def trim_history(messages: Sequence[AnyMessage], tokens: int, turns: int) -> list[AnyMessage]:
    """The latest whole turns within both budgets. The current turn and system messages stay."""
    system: list[AnyMessage] = [message for message in messages if message.type == "system"]
    *earlier, kept = split_turns([m for m in messages if m.type != "system"])[-turns:]
    room = tokens - sum(map(_size, system + kept))
    if room < 0:
        return system + _shorten_results(kept, -room)
    for turn in reversed(earlier):
        if _stopped_in_silence(turn):
            turn = [*turn, AIMessage(prompts.STOPPED)]
        room -= sum(map(_size, turn))
        if room < 0:
            break
        kept = turn + kept
    return system + kept


def _stopped_in_silence(turn: list[AnyMessage]) -> bool:
    """Whether a turn was stopped before its answer, and no result in it says so."""
    told = any(metadata(m).get("status") in ("interrupted", "withdrawn") for m in turn)
    return "stopped" in metadata(turn[0]) and turn[-1].type != "ai" and not told


def _shorten_results(turn: list[AnyMessage], excess: int) -> list[AnyMessage]:
    """Make room within one turn, oldest results first."""
    shortened = []
    for message in turn:
        if excess > 0 and isinstance(message, ToolMessage) and _size(message) > 2 * _STUB_TOKENS:
            stub = first_tokens(
                message.text, max(_STUB_TOKENS, _size(message) - excess - _STUB_TOKENS)
            )
            excess -= _size(message)
            message = message.model_copy(update={"content": stub + _SHORTENED})
            excess += _size(message)
        shortened.append(message)
    return shortened


def _size(message: AnyMessage) -> int:
    """The tokens that a message takes in a request."""
    text = message.content if isinstance(message.content, str) else message.text
    if isinstance(message, AIMessage) and message.tool_calls:
        text += f"{message.tool_calls}{message.additional_kwargs}"  # reasoning goes back too
    return _FRAME_TOKENS + count_tokens(text)
