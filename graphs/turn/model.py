"""One call to the model: what it is shown, and how long it may take."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from toolrail.graphs import prompts
from toolrail.graphs.limits import Limits, context_of
from toolrail.graphs.outcomes import READ_RESULT
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import State, Turn, Update, limits_of
from toolrail.graphs.turn.correction import asks_for_correction, describe_tools, send_back
from toolrail.graphs.turn.deadline import awithin, run_within
from toolrail.graphs.turn.history import split_turns, trim_history
from toolrail.graphs.turn.record import log_turn
from toolrail.graphs.turn.replies import as_answer, blown_fuse, read_calls
from toolrail.graphs.turn.thinking import drop_stale_thinking, note_request
from toolrail.graphs.workers import in_thread
from toolrail.models.driver import is_small, with_driver
from toolrail.models.errors import ModelError
from toolrail.models.metadata import metadata
from toolrail.retrievers.folders import is_visible, limited_by
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools.effects import only_reads

_log = logging.getLogger(__name__)
T = TypeVar("T")


class Options(NamedTuple):
    """What an agent was built with."""

    limits: Limits
    run_log: RunLog | None
    correct_figures: bool
    name: str | None = None  # for its replies


class ModelCall:
    """What the model is shown: the history that fits, and the tools.

    Once a fuse has blown, it gets no tools and is asked to answer now. `invoke` makes the call and
    reads the reply; a caller that sends the request itself uses `send` and `read`.
    """

    def __init__(
        self,
        state: State,
        model: BaseChatModel,
        system: SystemMessage | None,
        messages: Sequence[AnyMessage],
        tools: Sequence[Any],
        options: Options,
    ) -> None:
        self._state, self._system, self._tools, self._options = state, system, tools, options
        self._limits = limits_of(state["turn"], options.limits.for_context(context_of(model)))
        self.fuse = blown_fuse(state["turn"], self._limits)
        driver = state["turn"]["context"].get("driver")
        self.model = with_driver(model, driver) if driver else model
        history = self._trimmed(
            _still_visible(messages, state["turn"]), self._limits.history_tokens
        )
        self.tools = [] if self.fuse else self._usable(tools, history)
        self._show(history)

    def invoke(self) -> Update:
        model = self.model.bind_tools(self.tools) if self.tools else self.model
        return self.read(self.send(lambda: self.fit(lambda: model.invoke(self._prompt()))))

    async def ainvoke(self) -> Update:
        model = self.model.bind_tools(self.tools) if self.tools else self.model
        reply = await self.asend(self.afit(lambda: model.ainvoke(self._prompt())))
        return await in_thread(self.read, reply)

    def fit(self, request: Callable[[], T]) -> T:
        """Make a request from `messages`. While it is too long, shorten them and make it again."""
        while True:
            try:
                return request()
            except Exception as error:
                if not (_is_too_long(error) and self._shorten()):
                    raise

    async def afit(self, request: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await request()
            except Exception as error:
                if not (_is_too_long(error) and self._shorten()):
                    raise

    def send(self, request: Callable[[], T]) -> T | None:
        """The reply, or None if it came too late. Any other failure is logged and raised."""
        try:
            return run_within(self._limits.model_timeout, request)
        except Exception as error:
            if self._is_no_reply(error):
                return None
            log_turn(self._state, self._options.run_log, "", "model_error")
            raise

    async def asend(self, request: Awaitable[T]) -> T | None:
        try:
            return await awithin(self._limits.model_timeout, request)
        except Exception as error:
            if self._is_no_reply(error):
                return None
            await in_thread(log_turn, self._state, self._options.run_log, "", "model_error")
            raise

    def read(self, reply: AIMessage | None) -> Update:
        """Pass the reply's calls on, or take it as the answer."""
        if reply:
            note_request(reply, self._system, self.tools, self.messages)
        if reply and is_small(self.model):
            metadata(reply)["small_model"] = True
        if reply and self._options.name:
            reply.name = self._options.name
        calls = read_calls(reply, self._limits.max_calls) if reply and not self.fuse else []
        if calls:  # the tools see no model, and size their results by `model_context`
            turn = Turn(ending=None, model_context=context_of(self.model))
            return {"messages": calls, "turn": turn}
        return self.answer(*as_answer(reply, self.fuse))

    def answer(self, message: AIMessage, stop_reason: str) -> Update:
        """End the turn, with what the answer is to be checked against."""
        turn = Turn(
            ending=stop_reason,
            instructions=self._system.text if self._system else "",
            tools=describe_tools(self._tools, self._state["messages"]),
        )
        update = {"messages": [message], "turn": turn}
        return send_back(self._state, update) if self._options.correct_figures else update

    def _trimmed(self, history: Sequence[AnyMessage], tokens: int) -> list[AnyMessage]:
        window = context_of(self.model)
        if window:
            tokens = min(tokens, window * 2 // 3)  # the rest is for the tools and the reply
        return trim_history(history, tokens, self._limits.history_turns)

    def _usable(self, tools: Sequence[Any], history: Sequence[AnyMessage]) -> list[Any]:
        """The tools to offer. The one that reads on comes last, and only after a cut result."""
        usable = [tool for tool in tools if getattr(tool, "name", None) != READ_RESULT]
        if any("stored" in metadata(message) for message in history):
            usable += [tool for tool in tools if getattr(tool, "name", None) == READ_RESULT]
        if is_small(self.model):
            return [_with_effect(tool) for tool in usable]
        return usable

    def _show(self, history: list[AnyMessage]) -> None:
        if self.fuse:
            history = [*history, HumanMessage(prompts.WRAP_UP, name="toolrail")]
        self.messages = drop_stale_thinking(self._system, self.tools, history)

    def _shorten(self) -> bool:
        """Take at least a third off the history, and return whether there was any to spare.

        The context's size is not enough to go by: a server counts tokens its own way.
        """
        history = self.messages[:-1] if self.fuse else self.messages
        size = _tokens_in(history)
        shorter = self._trimmed(history, size * 2 // 3)
        if _tokens_in(shorter) >= size:
            return False
        self._show(shorter)
        return True

    def _prompt(self) -> list[AnyMessage]:
        return [self._system, *self.messages] if self._system else self.messages

    def _is_no_reply(self, error: Exception) -> bool:
        """A failure to correct an answer must not cost the answer."""
        if isinstance(error, TimeoutError):
            return True
        if isinstance(error, GraphBubbleUp) or not asks_for_correction(self._state["messages"][-1]):
            return False
        _log.warning("The model could not correct its answer (%s).", type(error).__name__)
        return True


def _is_too_long(error: Exception) -> bool:
    if isinstance(error, ModelError):
        return error.too_long
    return isinstance(error, ContextOverflowError)  # as LangChain's own models report it


def _tokens_in(messages: Sequence[AnyMessage]) -> int:
    return sum(count_tokens(message.text) for message in messages)


def _files_read(turn: Sequence[AnyMessage]) -> list[str]:
    names = []
    for message in turn:
        names += metadata(message).get("files", [])
    return names


def _still_visible(messages: Sequence[AnyMessage], turn: Turn) -> list[AnyMessage]:
    """The conversation without the earlier turns that read a file which this one may not see."""
    *earlier, current = split_turns(messages)
    kept = []
    with limited_by(turn["context"]):
        for old in earlier:
            if all(map(is_visible, _files_read(old))):
                kept += old
            else:
                kept += [message for message in old if message.type == "system"]
    return kept + current


def _with_effect(tool: Any) -> Any:
    """The tool with `read_only` in its metadata, which is all that a driver can go by."""
    if not isinstance(tool, BaseTool) or "read_only" in (tool.metadata or {}):
        return tool
    marks = (tool.metadata or {}) | {"read_only": only_reads(tool)}
    return tool.model_copy(update={"metadata": marks})
