"""One model call, asked again when a reply is unusable or a refusal teaches a quirk.

The SDK retries what HTTP reports. It cannot know that a reply is empty or has broken off.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from langchain_core.messages import AIMessage, BaseMessage
from langchain_openai import ChatOpenAI

from toolrail.models import activity
from toolrail.models.errors import ModelError, ModelTimeoutError
from toolrail.models.repair.calls import Json
from toolrail.models.wire.faults import (
    SDK_ERRORS,
    Empty,
    Fault,
    Stalled,
    Throttled,
    TooLong,
    UnknownModel,
    WrongKey,
    fault_of,
    quoted,
)
from toolrail.models.wire.quirks import Quirk, quirks_asked_for
from toolrail.models.wire.reply import Reply
from toolrail.models.wire.request import ToolNames

_PAUSE = 0.25  # seconds, for each request that has failed


@dataclass
class Endpoint:
    """What a model knows of its endpoint, and learns of it from one call to the next."""

    key: str = field(repr=False)
    key_advice: str  # what to say if the key is rejected
    model_advice: str  # and if the model is not known
    quirks: set[Quirk]
    ruled_out: set[Quirk]
    starts_thinking: bool = False  # the last reply began inside thinking, with no opening tag


class Exchange:
    """Make each request inside `attempt()` and `feed` it what comes, until `message` is set."""

    def __init__(
        self, model: ChatOpenAI, endpoint: Endpoint, history: Sequence[BaseMessage], options: Json
    ) -> None:
        self.message: AIMessage | None = None
        self.shown = ""
        self._model, self._endpoint, self._history = model, endpoint, history
        given = model.model_kwargs | options
        self.names = ToolNames(given.get("tools") or [], given.get("tool_choice"))
        self._wants_object = isinstance(options.get("response_format"), type)
        self._failed = 0

    @property
    def pause(self) -> float:
        return _PAUSE * self._failed

    def streams(self, is_wanted: bool) -> bool:
        """Whether to stream this attempt. After a bad stream, the whole reply is asked for."""
        return Quirk.STREAM_ONLY in self._quirks or (is_wanted and not self._failed)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        self._quirks = set(self._endpoint.quirks)
        self._reply = Reply(self.names, self._history, self._endpoint.starts_thinking)
        try:
            try:
                yield
            except SDK_ERRORS as error:
                if not self._reply.is_finished:  # a later fault does not spoil it
                    raise fault_of(error) from None
            self._accept(self._reply.message(self._wants_object))
        except Fault as fault:
            if not fault.retry and self._learn(quirks_asked_for(fault.said)):
                return
            if isinstance(fault, TooLong):
                self._learn_context(fault.context_size)
            self._failed += fault.requests
            if not fault.retry or self._failed > self._retries:
                raise self._error(fault) from None
            if isinstance(fault, Stalled):
                activity.report(activity.TRYING_AGAIN)

    def feed(self, part: BaseMessage) -> list[str]:
        """Take a reply or a chunk, and return the answer's text that can be shown by now."""
        pieces = self._reply.feed(part)
        if self._failed:  # or the same words would be shown again
            return []
        self.shown += "".join(pieces)
        return pieces

    @property
    def _retries(self) -> int:
        return self._model.max_retries or 0

    def _accept(self, message: AIMessage) -> None:
        has_calls = message.tool_calls or message.invalid_tool_calls
        if not has_calls and self._failed < self._retries:
            if not self._reply.finish_reason:
                raise Fault("dropped the connection")
            if self.names.required and self._learn({Quirk.NO_FORCED_CALL}):
                return
        self.message = message
        self._endpoint.starts_thinking = self._reply.thinks_untagged

    def _learn(self, quirks: set[Quirk]) -> bool:
        """Whether one is new. That can happen once for each, so it is outside the budget."""
        new = quirks - self._quirks - self._endpoint.ruled_out
        self._endpoint.quirks |= new
        return bool(new)

    def _learn_context(self, tokens: int | None) -> None:
        """Put the context's size into the model's profile, by which a graph sizes its requests."""
        if not tokens:
            return
        reply_tokens = self._model.max_tokens or 0  # a server keeps room for all of them
        room = tokens - reply_tokens if reply_tokens < tokens else tokens
        self._model.profile = (self._model.profile or {}) | {"max_input_tokens": room}

    def _error(self, fault: Fault) -> ModelError:
        host = urlsplit(str(self._model.openai_api_base)).netloc.rpartition("@")[2]
        line = f"The endpoint of {self._model.model_name} at {host} {fault.what}."
        if self._failed > 1:
            line += f" Tried {self._failed} times."
        if isinstance(fault, WrongKey) and self._endpoint.key_advice:
            line += f" {self._endpoint.key_advice}"
        if isinstance(fault, UnknownModel) and self._endpoint.model_advice:
            line += f" {self._endpoint.model_advice}"
        if fault.said:
            line += f" Detail: {quoted(fault.said, self._endpoint.key)}"
        error = ModelTimeoutError(line) if isinstance(fault, Stalled) else ModelError(line)
        error.status_code = 429 if isinstance(fault, Throttled) else None
        error.too_long = isinstance(fault, TooLong)
        error.is_empty = isinstance(fault, Empty)
        return error
