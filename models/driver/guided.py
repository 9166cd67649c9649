"""Tool calling for small models, as three easy jobs in place of one hard one.

The model first names the tools to use, then fills in each tool's arguments, both under a JSON
schema, and at last answers in free text from the results. It never has to decide when to stop.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from toolrail.models.chunks import chat_result, correct, last_chunk, text_chunk
from toolrail.models.driver import guided_prompts as prompts
from toolrail.models.driver.base import INNER, Driver
from toolrail.models.driver.guided_turn import (
    PLAN,
    Schema,
    is_calculator,
    is_search,
    read_turn,
    takes_values,
)
from toolrail.models.errors import ModelError

MAX_PLAN = 3
PLAN_TOKENS = 100
ARGUMENT_TOKENS = 400


class GuidedModel(Driver):
    """Wraps a chat model whose endpoint takes a `json_schema` response format."""

    @property
    def _llm_type(self) -> str:
        return "guided"

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **kwargs: Any
    ) -> ChatResult:
        guide = Guide(self, messages, kwargs.pop("tools", ()))
        reply = guide.next_call() or self.model.invoke(
            guide.last_prompt, INNER, stop=stop, **kwargs
        )
        return chat_result(guide.account(reply))

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        guide = Guide(self, messages, kwargs.pop("tools", ()))
        if call := guide.next_call():
            yield last_chunk(guide.account(call))
            return
        answer = AIMessageChunk(content="")
        for chunk in self.model.stream(guide.last_prompt, INNER, stop=stop, **kwargs):
            answer += chunk
            if chunk.text:
                yield text_chunk(chunk.text)
        correct(answer)
        yield last_chunk(guide.account(answer), shown=answer.text)


class Guide:
    """The inner calls behind one reply. What must outlast it travels on that reply."""

    def __init__(
        self, driver: Driver, messages: list[BaseMessage], tools: Sequence[Schema]
    ) -> None:
        self.model = driver.model
        self.turn = read_turn(messages)
        self.tools = {tool["function"]["name"]: tool["function"] for tool in tools}
        self.usage: UsageMetadata | None = None

    @property
    def last_prompt(self) -> list[BaseMessage]:
        return prompts.answer(self.turn)

    def next_call(self) -> AIMessage | None:
        """The next call of the plan, or None when it is time to answer."""
        plan = self._remaining()
        while plan:
            name, *plan = plan
            call = self._call(name)
            if not self.turn.has_made(call):
                call.response_metadata[PLAN] = {"next": plan, "offered": list(self.tools)}
                return call
            if self.turn.failed:  # the later steps would rest on nothing
                break
        return None

    def account(self, reply: AIMessage) -> AIMessage:
        reply.usage_metadata = self._spend(reply)
        reply.id = None  # the id of the inner run
        return reply

    def _remaining(self) -> list[str]:
        steps, names = self.turn.steps, self.turn.plan["next"]
        if self.turn.failed:
            names = [steps[-1].tool, *names] if self.turn.may_retry else []
        elif not names and self._must_work_out():
            names = self._after_search()
        elif self._has_new_tools():
            names = self._plan(self._unused())
        return [name for name in names if name in self.tools]

    def _has_new_tools(self) -> bool:
        """True at the start of a turn, and after a call that brought more tools."""
        return bool(set(self.tools) - set(self.turn.plan["offered"]))

    def _must_work_out(self) -> bool:
        """A small model never sees that a fact it looked up needs arithmetic, so a rule does."""
        # A call that only brought more tools leaves the question where it was.
        steps = self.turn.steps[:-1] if self._has_new_tools() else self.turn.steps
        tool = self.tools.get(steps[-1].tool) if steps else None
        return bool(tool and is_search(tool) and self.turn.needs_more_than(steps[-1]))

    def _after_search(self) -> list[str]:
        tools = [tool for tool in self._unused() if takes_values(tool)]
        calculators = [tool["name"] for tool in tools if is_calculator(tool)]
        return (calculators if calculators and not self.turn.has_date else self._plan(tools))[:1]

    def _unused(self) -> list[Schema]:
        used = {step.tool for step in self.turn.steps}
        return [tool for name, tool in self.tools.items() if name not in used]

    def _plan(self, tools: list[Schema]) -> list[str]:
        early = () if self.turn.steps else prompts.READERS  # there is nothing to read on in yet
        choices = [tool["name"] for tool in tools if not tool["name"].startswith(early)]
        if not choices:
            return []
        names = {"type": "string", "enum": choices}
        schema = {
            "type": "object",
            "properties": {"tools": {"type": "array", "items": names, "maxItems": MAX_PLAN}},
            "required": ["tools"],
        }
        reply = self._ask(prompts.plan(self.turn, tools), schema, PLAN_TOKENS)
        chosen = (_object(reply.text) or {}).get("tools")
        if not isinstance(chosen, list):
            raise ModelError(
                "The model did not follow the JSON schema that the guided driver gave it. "
                "Use an endpoint that takes json_schema, or --driver react."
            )
        return [str(name) for name in chosen[:MAX_PLAN]]

    def _call(self, name: str) -> AIMessage:
        tool, call_id = self.tools[name], f"call_{uuid4().hex[:12]}"
        if not tool.get("parameters", {}).get("properties"):
            return AIMessage("", tool_calls=[{"name": name, "args": {}, "id": call_id}])
        if is_search(tool) and not self.turn.steps:
            # The user's own words find more than the few that a small model would pick.
            query = {"query": self.turn.question}
            return AIMessage("", tool_calls=[{"name": name, "args": query, "id": call_id}])
        reply = self._ask(prompts.arguments(self.turn, tool), tool["parameters"], ARGUMENT_TOKENS)
        if (args := _object(reply.text)) is not None:
            return AIMessage("", tool_calls=[{"name": name, "args": args, "id": call_id}])
        error = "the arguments were cut off or are not a JSON object"
        broken = {"name": name, "args": reply.text, "id": call_id, "error": error}
        return AIMessage("", invalid_tool_calls=[broken])

    def _ask(self, prompt: list[BaseMessage], schema: Schema, tokens: int) -> AIMessage:
        closed = {**_without_patterns(schema), "additionalProperties": False}
        shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": closed}}
        reply = self.model.invoke(prompt, INNER, response_format=shape, max_tokens=tokens)
        self._spend(reply)
        return reply

    def _spend(self, reply: AIMessage) -> UsageMetadata | None:
        if reply.usage_metadata:
            self.usage = add_usage(self.usage, reply.usage_metadata)
        return self.usage


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(re.sub(r"^```(json)?|```$", "", text.strip()))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _without_patterns(schema: Any) -> Any:
    """llama.cpp refuses a schema over most regular expressions. The tool checks them anyway."""
    if isinstance(schema, list):
        return [_without_patterns(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_patterns(value)
        for key, value in schema.items()
        if not (key == "pattern" and isinstance(value, str))
    }
