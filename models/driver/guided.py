"""Tool calling for small models: each step is a short thought, then one call or the answer.

A JSON schema admits only the offered tools and valid arguments, so the model cannot write a call
in prose or invent its result.
"""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.json import parse_partial_json

from toolrail.models import activity
from toolrail.models.chunks import chat_result, correct, last_chunk, text_chunk
from toolrail.models.driver import guided_prompts as prompts, guided_schema as schema
from toolrail.models.driver.base import INNER, Driver
from toolrail.models.driver.guided_schema import SCHEMA, SEARCH, THOUGHT, Schema
from toolrail.models.driver.guided_turn import Transcript, read_turn
from toolrail.models.errors import ModelError
from toolrail.models.metadata import Metadata, metadata
from toolrail.models.repetition import before_loop
from toolrail.text import is_chinese

Reply = Generator[str, None, AIMessage]  # yields the answer's text as it grows
MaybeCall = Generator[str, None, AIMessage | None]

_MOST_SETBACKS = 3
# In English and in Chinese.
_STUCK = (
    "The model got stuck, so the answer may be wrong or incomplete.",
    "模型卡住了，答案可能有误或不完整。",
)
_ABSENT = (
    "No document has the word “{}”, so this answer may be about something else.",
    "文档中没有出现“{}”，这个回答说的可能是别的东西。",
)
_MISSED = (
    "This small model can miss an answer that is there. Try other words, or a stronger model.",
    "小模型可能漏掉本来存在的答案，可以换个说法，或改用更强的模型。",
)
_CUT = (
    "The results were too long for this model, which read only a part of them.",
    "结果太长，模型只读了其中一部分。",
)


class GuidedModel(Driver):
    """Wraps a chat model whose endpoint takes a `json_schema` response format."""

    @property
    def _llm_type(self) -> str:
        return "guided"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        bound = super().bind_tools(tools, tool_choice=tool_choice, **kwargs)
        marked = [tool for tool in tools if isinstance(tool, BaseTool) and tool.metadata]
        actions = [t.name for t in marked if (t.metadata or {}).get("read_only") is False]
        return bound.bind(tool_choice=tool_choice, actions=actions)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **kwargs: Any
    ) -> ChatResult:
        *_pieces, reply = self._step(messages, stop=stop, **kwargs)
        assert isinstance(reply, AIMessage)
        return chat_result(reply)

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        shown = ""
        for part in self._step(messages, stop=stop, **kwargs):
            if isinstance(part, AIMessage):
                yield last_chunk(part, shown)
            elif part.startswith(shown) and part != shown:
                yield text_chunk(part[len(shown) :])
                shown = part

    def _step(
        self,
        messages: list[BaseMessage],
        tools: Sequence[Schema] = (),
        tool_choice: Any = None,
        actions: Sequence[str] = (),
        **kwargs: Any,
    ) -> Iterator[str | AIMessage]:
        """The answer's text as it grows, and last the whole reply."""
        turn = read_turn(messages)
        step = _GuidedCall(self.model, turn, actions, kwargs)
        if tools:
            must_call = metadata(messages[-1]).get("must_call", [])
            reply = yield from step.decide([t["function"] for t in tools], tool_choice, must_call)
        else:
            reply = yield from step.write(prompts.without_tools(turn, messages))
        if not reply.tool_calls:
            step.add_doubts(reply)
        yield reply.model_copy(update={"id": None, "usage_metadata": step.usage})


class _GuidedCall:
    """One step, which may take several requests. No two of them are the same."""

    def __init__(
        self,
        model: BaseChatModel,
        turn: Transcript,
        actions: Sequence[str],
        options: dict[str, Any],
    ) -> None:
        self._model, self._turn, self._actions = model, turn, actions
        self._options = {key: value for key, value in options.items() if key != "stream"}
        self._is_stuck = _setbacks(turn) >= _MOST_SETBACKS
        self._fields: dict[str, Any] = {}  # of its replies, so "unknown" outlasts a look-up
        self.usage: UsageMetadata | None = None

    def decide(self, tools: list[Schema], tool_choice: Any, must_call: Sequence[str]) -> Reply:
        turn, prompt = self._turn, prompts.with_tools(self._turn, tools)
        has_called = any(step.thought for step in turn.steps)
        thought = schema.thought(has_called, is_chinese(turn.question))
        if tool_choice not in (None, False, "auto"):
            chosen = [tool for tool in tools if tool["name"] == tool_choice] or tools
            return (yield from self._ask(prompt, schema.calls(chosen, thought)))
        is_first = all(step.thought is None for step in turn.steps) and not must_call
        can_search = any(tool["name"] == SEARCH for tool in tools)
        if is_first and can_search and (first := (yield from self._look_up(tools))):
            return first
        if (last := turn.steps[-1:]) and last[0].failed and last[0].tool == "calculator":
            must_call = re.findall("days_between|add_days", last[0].result)  # it was given a date
        if not self._is_stuck:
            # Left free, a small model repeats an answer that was sent back, or skips the documents.
            steps = schema.calls((tool for tool in tools if tool["name"] in must_call), thought)
            # It would search again for nothing new, or query a sheet that it has not been shown.
            idle = [SEARCH] * all(step.tool == SEARCH for step in turn.steps)
            idle += ["query_tables"] * all("query_tables" not in s.result for s in turn.steps)
            free = [tool for tool in tools if not (turn.ids and tool["name"] in idle)]
            endings = [schema.answer(turn.ids, thought), schema.unknown(thought)]
            is_schema = is_first and last and all(s.tool.startswith(SCHEMA) for s in turn.steps)
            if is_schema or (last and last[0].failed and last[0].thought and not turn.is_held):
                del endings[0]  # it would make up what no query or call has given
            reply = yield from self._ask(prompt, steps or [*schema.calls(free, thought), *endings])
            if "unknown" in self._fields and not turn.is_held:
                return (yield from self._second_look(tools, can_search)) or reply
            if reply.text or self._is_new_call(reply):
                return reply
            self._is_stuck |= not reply.tool_calls  # it was cut off
        return (yield from self._ask([*prompt, prompts.GIVE_UP], [schema.answer(turn.ids, {})]))

    def _look_up(self, tools: list[Schema]) -> MaybeCall:
        """A call for what the question names. With passages in sight, it forgets its tools."""
        turn, prompt = self._turn, prompts.first_look_up(self._turn, tools)
        tried = {step.tool for step in turn.steps}.union(self._actions)
        for _ in range(2):
            if not (left := [tool for tool in schema.look_ups(tools) if tool["name"] not in tried]):
                break
            reply = yield from self._ask(prompt, schema.first_calls(left))
            if not (given := [v for call in reply.tool_calls for v in call["args"].values()]):
                break
            if turn.mentions(given[0]):
                return reply
            tried.add(reply.tool_calls[0]["name"])  # it made the name up
        return None

    def _second_look(self, tools: list[Schema], can_search: bool) -> MaybeCall:
        """A small model gives up too soon: after one wrong look-up, or before any call."""
        others = [step.thought for step in self._turn.steps if step.tool != SEARCH]
        if others == ([{}] if can_search else []) and (again := (yield from self._look_up(tools))):
            return again
        if len(others) < len(self._turn.steps) or not can_search:
            return None
        call = {"name": SEARCH, "args": {"query": self._turn.question}, "id": _call_id()}
        return AIMessage("", tool_calls=[call], response_metadata={"thought": {}})

    def write(self, prompt: list[BaseMessage], **options: Any) -> Reply:
        """The model's raw reply, which is stopped as soon as it repeats itself."""
        activity.report("the model is reading")
        reply = AIMessageChunk(content="")
        for chunk in self._model.stream(prompt, INNER, **self._options | options):
            reply += chunk
            if kept := before_loop(reply.text):
                self._is_stuck = True
                return AIMessage(kept, response_metadata={"finish_reason": "length"})
            step = _fields(reply.text) if options else {"answer": reply.text}
            activity.report(f"thinking: {' '.join(map(str, _thought(step).values()))}")
            yield str(step.get("answer", ""))
        correct(reply)
        if reply.usage_metadata:
            self.usage = add_usage(self.usage, reply.usage_metadata)
        return AIMessage(reply.text, response_metadata=reply.response_metadata)

    def add_doubts(self, answer: AIMessage) -> None:
        turn = self._turn
        said = "" if "unknown" in self._fields else answer.text.casefold()
        absent = [word for word in turn.absent if word.casefold() in said]
        doubts = {
            _STUCK: self._is_stuck,
            _CUT: turn.is_cut,
            _ABSENT: absent,
            _MISSED: "unknown" in self._fields,
        }
        for wordings in filter(doubts.get, doubts):
            warning = wordings[is_chinese(turn.question)].format(", ".join(absent))
            metadata(answer).setdefault("warnings", []).append(warning)

    def _ask(self, prompt: list[BaseMessage], steps: list[Schema]) -> Reply:
        raw = yield from self.write(prompt, response_format=schema.response_format(steps))
        self._fields |= _fields(raw.text)
        return _read_step(raw, self._turn.ids)

    def _is_new_call(self, reply: AIMessage) -> bool:
        made = [(step.tool, step.args) for step in self._turn.steps]
        return any((call["name"], call["args"]) not in made for call in reply.tool_calls)


def _setbacks(turn: Transcript) -> int:
    """Steps that failed, or that gave a result which the model had already."""
    results = [step.result for step in turn.steps]
    return sum(step.failed or step.result in results[:at] for at, step in enumerate(turn.steps))


def _read_step(raw: AIMessage, ids: Sequence[str]) -> AIMessage:
    step = _fields(raw.text)
    notes = raw.response_metadata | Metadata(thought=_thought(step))
    if "tool" not in step:
        if not step.keys() & {"answer", "unknown"} and notes.get("finish_reason") != "length":
            raise ModelError(
                "The model did not follow the JSON schema that the guided driver gave it. "
                "Use an endpoint that takes json_schema, or --driver react."
            )
        text = str(step.get("answer", step.get("unknown", "")))
        cited = [f" [{id_}]" for id_ in ids if id_ in step.get("cite", ()) and id_ not in text]
        return AIMessage(text and text + "".join(cited), response_metadata=notes)
    call = {"name": str(step["tool"]), "id": _call_id()}
    with suppress(ValueError, RecursionError):  # parsed whole: cut-off arguments are not completed
        args = json.loads(_unfenced(raw.text), strict=False).get("arguments", {})
        if isinstance(args, dict) and not schema.is_at_bound(args):
            notes["finish_reason"] = "tool_calls"
            return AIMessage("", tool_calls=[call | {"args": args}], response_metadata=notes)
    broken = {"args": raw.text, "error": "the arguments were cut off or are not a JSON object"}
    return AIMessage("", invalid_tool_calls=[call | broken], response_metadata=notes)


def _call_id() -> str:
    return f"call_{uuid4().hex[:12]}"


def _thought(step: dict[str, Any]) -> dict[str, Any]:
    return {key: step[key] for key in step if key in THOUGHT}


def _fields(text: str) -> dict[str, Any]:
    """What a step says so far."""
    with suppress(ValueError, RecursionError):
        if isinstance(step := parse_partial_json(_unfenced(text)), dict):
            return step
    return {}


def _unfenced(text: str) -> str:
    return text.strip().removeprefix("```json").strip("`")
