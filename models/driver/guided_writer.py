"""The guided driver's requests to the model that it wraps."""

import json
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata, add_usage

from toolrail.models import activity
from toolrail.models.chunks import correct
from toolrail.models.driver.base import INNER
from toolrail.models.driver.guided_schema import Schema, is_at_bound
from toolrail.models.errors import ModelError
from toolrail.models.repetition import before_loop

_RIVALS = 5  # the likeliest tokens that the endpoint is to list in each place
_NO_SCHEMA = (
    "The model did not follow the JSON schema that the guided driver gave it. "
    "Use an endpoint that takes json_schema, or --driver react."
)


class Writer:
    """Sends requests to the wrapped model, and stops a reply that repeats itself."""

    def __init__(self, model: BaseChatModel, options: dict[str, Any]) -> None:
        self._model = model
        self._options = {key: value for key, value in options.items() if key != "stream"}
        self.text = ""  # of the last reply
        self.notes: dict[str, Any] = {}  # its `response_metadata`
        self.tokens: list[dict[str, Any]] = []  # its `logprobs`, if the endpoint gave them
        self.has_run_away = False  # some reply repeated itself, or reached a bound
        self.usage: UsageMetadata | None = None  # of all replies

    def stream(self, messages: list[BaseMessage], **options: Any) -> Generator[str, None, None]:
        """The reply's text as it grows."""
        activity.report("the model is reading")
        reply, self.tokens = AIMessageChunk(content=""), []
        for chunk in self._chunks(messages, options):
            reply += chunk
            kept = before_loop(reply.text)
            if kept:
                self.text, self.notes = kept, {"finish_reason": "length"}
                self.has_run_away = True
                return
            yield reply.text
        correct(reply)
        self.text, self.notes = reply.text, reply.response_metadata
        self.tokens = self.notes.pop("logprobs", {}).get("content", [])
        self.has_run_away |= self.notes.get("finish_reason") == "length"
        if reply.usage_metadata:
            self.usage = add_usage(self.usage, reply.usage_metadata)

    def _chunks(
        self, messages: list[BaseMessage], options: dict[str, Any]
    ) -> Iterator[AIMessageChunk]:
        """The model's chunks. To a reply that was begun for it, it may well add nothing."""
        try:
            yield from self._model.stream(messages, INNER, **self._options | options)
        except ModelError as error:
            if not (error.is_empty and messages[-1].type == "ai"):
                raise

    def fields(self, messages: list[BaseMessage], response_format: Schema) -> dict[str, Any]:
        """A reply in JSON. Empty if it was cut off: half an argument is never completed."""
        options = {"response_format": response_format, "logprobs": True, "top_logprobs": _RIVALS}
        for _ in self.stream(messages, **options):
            activity.report("the model is choosing a tool")
        text = self.text.strip().removeprefix("```json").strip("`\n")
        if not text.startswith("{"):
            raise ModelError(_NO_SCHEMA)
        with suppress(ValueError, RecursionError):
            fields: dict[str, Any] = json.loads(text, strict=False)
            if not is_at_bound(fields):
                return fields
        self.has_run_away = True
        return {}
