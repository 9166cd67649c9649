"""A model that plays a script, for tests and lessons."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, PrivateAttr

from toolrail.models.chunks import CorrectedModel, chat_result, last_chunk, text_chunk

Reply = str | AIMessage | BaseException
_TOKEN = re.compile(r"\s*(?:[!-~]+|\S)|\s+")  # a word, or one Chinese character
_recording = threading.Lock()


@dataclass(frozen=True)
class Request:
    """What the model was sent: the messages, and the names of the tools on offer."""

    messages: list[BaseMessage]
    tools: list[str]


class ScriptedModel(CorrectedModel):
    """Gives its replies in order, raising those that are exceptions, and records each request.

    In place of a list, pass one function from the messages to a reply.
    """

    requests: list[Request] = Field(default_factory=list, exclude=True, repr=False)
    _script: list[Reply] | Callable[[list[BaseMessage]], Reply] = PrivateAttr()

    def __init__(
        self, replies: Iterable[Reply] | Callable[[list[BaseMessage]], Reply], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if isinstance(replies, str | AIMessage):
            replies = [replies]
        self._script = replies if callable(replies) else list(replies)

    @staticmethod
    def call(tool: str, /, **args: Any) -> AIMessage:
        """A reply that calls one tool."""
        call = {"name": tool, "args": args, "id": f"call_{uuid4().hex[:12]}"}
        return AIMessage("", tool_calls=[call])

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *_: Any, **kwargs: Any) -> ChatResult:
        return chat_result(self._play(messages, kwargs.get("tools", ())))

    def _stream(
        self, messages: list[BaseMessage], *_: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._play(messages, kwargs.get("tools", ()))
        yield from map(text_chunk, _TOKEN.findall(reply.text))
        yield last_chunk(reply, shown=reply.text)

    def _play(self, messages: list[BaseMessage], tools: Sequence[dict[str, Any]]) -> AIMessage:
        with _recording:
            turn = len(self.requests)
            self.requests.append(Request(list(messages), [t["function"]["name"] for t in tools]))
        if callable(self._script):
            reply = self._script(messages)
        elif turn < len(self._script):
            reply = self._script[turn]
        else:
            raise AssertionError(
                f"ScriptedModel got call {turn + 1}, but its script ends after {len(self._script)}."
                f" The last message was {messages[-1].text[:200]!r}."
            )
        if isinstance(reply, BaseException):
            raise reply
        # LangChain writes an id on the message, so a reply used twice would replace itself.
        return AIMessage(reply) if isinstance(reply, str) else reply.model_copy(deep=True)
