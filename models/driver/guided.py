"""Tool calling for small models: calls under a grammar, then working, then the answer.

A JSON schema admits only the offered tools and valid arguments, so the model cannot write a call
in prose or invent its result. The working is free text, whose sums code puts right as they come.
"""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from toolrail.models.chunks import chat_result, last_chunk, text_chunk
from toolrail.models.driver.base import Driver
from toolrail.models.driver.guided_calls import Caller
from toolrail.models.driver.guided_prompts import first_facts, for_working
from toolrail.models.driver.guided_schema import MARKS, Offer, Schema, read_offer
from toolrail.models.driver.guided_turn import Transcript, read_turn
from toolrail.models.driver.guided_warnings import warnings_for
from toolrail.models.driver.guided_working import write_working
from toolrail.models.driver.guided_writer import Writer
from toolrail.models.metadata import metadata


class GuidedModel(Driver):
    """Wraps a chat model whose endpoint takes a `json_schema` response format."""

    @property
    def _llm_type(self) -> str:
        return "guided"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        marks = {}
        for tool in tools:
            if isinstance(tool, BaseTool) and tool.metadata:
                marks[tool.name] = {k: v for k, v in tool.metadata.items() if k in MARKS}
        bound = super().bind_tools(tools, tool_choice=tool_choice, **kwargs)
        return bound.bind(tool_choice=tool_choice, marks=marks)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **kwargs: Any
    ) -> ChatResult:
        *_pieces, reply = self._reply(messages, stop=stop, **kwargs)
        assert isinstance(reply, AIMessage)
        return chat_result(reply)

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        shown = ""
        for part in self._reply(messages, stop=stop, **kwargs):
            if isinstance(part, AIMessage):
                yield last_chunk(part, shown)
            elif part.startswith(shown) and part != shown:
                yield text_chunk(part[len(shown) :])
                shown = part

    def _reply(
        self,
        messages: list[BaseMessage],
        tools: Sequence[Schema] = (),
        tool_choice: Any = None,
        marks: dict[str, dict[str, Any]] | None = None,
        **options: Any,
    ) -> Iterator[str | AIMessage]:
        """The answer's text as it grows, and last the whole reply."""
        functions = [tool["function"] for tool in tools]
        offers = [read_offer(f, (marks or {}).get(f["name"], {})) for f in functions]
        writer, turn = Writer(self.model, options), read_turn(messages)
        has_results = any(message.type == "tool" for message in messages)
        if not offers and (not has_results or "response_format" in options):
            yield from writer.stream(messages)
            reply = AIMessage(writer.text)
        elif offers and tool_choice not in (None, False, "auto"):
            reply = Caller(writer, turn, offers).forced_call([tool_choice])
        else:
            reply = yield from _call_or_answer(writer, turn, offers)
        reply.response_metadata = writer.notes | reply.response_metadata
        reply.usage_metadata = writer.usage
        yield reply


def _call_or_answer(
    writer: Writer, turn: Transcript, tools: list[Offer]
) -> Generator[str, None, AIMessage]:
    """The next call, or else the answer. It searches before it guesses or gives up."""
    caller = Caller(writer, turn, tools)
    call = caller.next_call()
    if call:
        return call
    search = caller.first_search()
    if search and all(step.failed for step in turn.steps):
        return search  # with nothing in sight, it would answer from the examples
    prompt, facts = for_working(turn, tools), first_facts(turn)
    draft = yield from write_working(writer, prompt, facts, show_unknown=search is None)
    if draft.is_unknown and search:
        return search
    draft.correct_ids(turn.passages)
    answer = AIMessage(draft.cited_answer(turn.ids()))
    metadata(answer)["working"] = draft.working()
    is_stuck = turn.is_stuck() or writer.has_run_away
    metadata(answer)["warnings"] = warnings_for(turn, answer.text, draft.is_unknown, is_stuck)
    return answer
