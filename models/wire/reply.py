"""One attempt's reply: a message or its chunks in, a repaired message out."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, UsageMetadata

from toolrail.models.repair.calls import (
    Draft,
    Json,
    check_calls,
    offered_name,
    read_arguments,
)
from toolrail.models.repair.stream_filter import StreamFilter
from toolrail.models.repair.text_calls import split_calls
from toolrail.models.repair.thinking import CLOSER, OPENER, split_thinking
from toolrail.models.wire.deltas import CallDeltas, join_reasoning
from toolrail.models.wire.faults import Empty, Fault, refusal
from toolrail.models.wire.request import CALL_EXTRAS, IN_TEXT, REASONING_FIELDS, ToolNames
from toolrail.models.wire.responses import Blocks
from toolrail.text import whole_characters

_TOO_LONG = (
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
)
_BROKE_OFF = ("error", "abort", "network_error", "insufficient_system_resource")
_FILTERED = ("content_filter", "sensitive")


CHOICE = "choice"  # response metadata: a completion's choice, as the provider sent it


class Reply:
    def __init__(
        self, names: ToolNames, history: Sequence[BaseMessage], starts_thinking: bool
    ) -> None:
        self.finish_reason: str | None = None
        self._names, self._history = names, history
        self._filter = StreamFilter(calls=bool(names.schemas), starts_thinking=starts_thinking)
        self._calls = CallDeltas(names.schemas)
        self._blocks = Blocks()
        self._reasoning: dict[str, list[Any]] = {}
        self._logprobs: list[Json] = []
        self._usage: UsageMetadata | None = None
        self._model: Any = None

    @property
    def is_finished(self) -> bool:
        return self.finish_reason in ("stop", "tool_calls")

    def feed(self, part: BaseMessage) -> list[str]:
        """Take a reply or a chunk, and return the text that can be shown by now."""
        noted = part.response_metadata
        self._usage = getattr(part, "usage_metadata", None) or self._usage
        self._model = noted.get("model_name") or self._model
        if isinstance(part.content, list):  # from /responses
            text = self._blocks.add(part.content)
            if noted.get("status"):
                self.finish_reason = (noted.get("incomplete_details") or {}).get("reason") or "stop"
        else:
            try:
                text = self._read_choice(noted.get(CHOICE) or {})
            except (AttributeError, TypeError):
                raise Fault("sent something that is not a chat completion") from None
        return self._filter.feed([text]) if text else []

    def _read_choice(self, choice: Json) -> str:
        """Note a choice's calls, reasoning and finish, and return its text."""
        is_whole = bool(choice.get("message"))
        reason = choice.get("finish_reason") or ("stop" if is_whole else None)
        self.finish_reason = reason or self.finish_reason
        if choice.get("error"):
            raise refusal(200, choice)
        if reason in _BROKE_OFF:
            raise Fault(f"broke off its reply ({reason})")

        self._logprobs += (choice.get("logprobs") or {}).get("content") or []
        part = choice.get("message") or choice.get("delta") or {}
        for field in REASONING_FIELDS:
            if isinstance(part.get(field), str | list):
                self._reasoning.setdefault(field, []).append(part[field])
        calls = part.get("tool_calls") or part.get("function_call") or []
        for index, call in enumerate([calls] if isinstance(calls, dict) else calls):
            self._calls.add(call | {"index": index} if is_whole else call)
        content = part.get("content") or part.get("refusal") or ""
        if isinstance(content, list):
            return "".join(p if isinstance(p, str) else p.get("text") or "" for p in content)
        return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)

    @property
    def thinks_untagged(self) -> bool:
        """Whether the reply closed thinking that it never opened, as some templates make it."""
        text = self._filter.text
        return bool(CLOSER.search(text) and not OPENER.search(text) and split_thinking(text)[0])

    def message(self, wants_object: bool) -> AIMessage:
        """The repaired reply. `wants_object`: a schema was asked for, so the text is parsed too."""
        is_cut = self.finish_reason in (None, *_TOO_LONG, *_FILTERED)
        thinking, text = split_thinking(whole_characters(self._filter.text))
        text, drafts = self._text_and_calls(text, is_cut)
        if not drafts and not text.strip():
            raise self._why_empty()
        valid, invalid = check_calls(drafts, self._names.schemas, self._history, is_cut)

        metadata: Json = {"finish_reason": "tool_calls" if drafts else "stop"}
        if is_cut:
            metadata["finish_reason"] = "length"
        if self._model:
            metadata["model_name"] = whole_characters(str(self._model))
        if self._logprobs:
            metadata["logprobs"] = {"content": self._logprobs}
        extra = self._to_send_back(drafts)
        if wants_object and not drafts and _as_object(text) is not None:
            extra["parsed"] = _as_object(text)
        if thinking and extra.get("reasoning_content"):
            extra["thinking"] = thinking
        elif thinking:
            extra["reasoning_content"], metadata[IN_TEXT] = thinking, True
        return AIMessage(
            text,
            tool_calls=valid,
            invalid_tool_calls=invalid,
            additional_kwargs=extra,
            response_metadata=metadata,
            usage_metadata=self._usage,
        )

    def _text_and_calls(self, text: str, is_cut: bool) -> tuple[str, list[Draft]]:
        """The text without the calls that are written in it, and all calls under real names."""
        names = self._names
        drafts = self._calls.drafts(is_cut) + self._blocks.calls()
        if names.in_use:
            text, written = split_calls(text, names.schemas)
            drafts = drafts or written  # a server may parse a call and leave its text as well
        if not drafts and len(names.required) == 1:
            arguments = _as_object(text)
            if arguments is not None:  # the required call's arguments, without the call
                text, drafts = "", [Draft(names.required[0], arguments)]
        for draft in drafts:
            draft.name = names.real(offered_name(draft.name, names.schemas))
        return text, drafts

    def _to_send_back(self, drafts: list[Draft]) -> Json:
        """The reasoning and signatures that providers want to see again."""
        extra = {field: join_reasoning(parts) for field, parts in self._reasoning.items()}
        signatures = {draft.id: draft.extra for draft in drafts if draft.extra}
        if signatures:
            extra[CALL_EXTRAS] = signatures
        return extra | self._blocks.to_send_back()

    def _why_empty(self) -> Fault:
        if self.finish_reason in _FILTERED:
            return Fault("withheld its reply (content filter)", retry=False)
        if self.finish_reason in _TOO_LONG:
            return Fault("ran out of tokens before answering")
        return Empty("sent an empty reply")


def _as_object(text: str) -> Json | None:
    try:
        [found] = read_arguments(text)
    except ValueError:
        return None
    return found
