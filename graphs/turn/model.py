"""One call to the model: what it is shown, and how long it may take."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from toolrail.graphs import prompts
from toolrail.graphs.limits import Limits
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
from toolrail.models.metadata import metadata
from toolrail.retrievers.folders import is_visible, limited_by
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
        self._limits = limits = limits_of(state["turn"], options.limits)
        self.fuse = blown_fuse(state["turn"], limits)
        driver, tokens = state["turn"]["context"].get("driver"), limits.history_tokens
        self.model = with_driver(model, driver) if driver else model
        if window := (model.profile or {}).get("max_input_tokens"):
            tokens = min(tokens, window * 2 // 3)  # the rest is for the tools and the reply
        self.messages = trim_history(
            _still_visible(messages, state["turn"]), tokens, limits.history_turns
        )
        self.tools = [tool for tool in tools if getattr(tool, "name", None) != READ_RESULT]
        if any("stored" in metadata(message) for message in self.messages):
            self.tools += [tool for tool in tools if getattr(tool, "name", None) == READ_RESULT]
        if is_small(self.model):
            self.tools = [_with_effect(tool) for tool in self.tools]
        if self.fuse:
            self.messages.append(HumanMessage(prompts.WRAP_UP, name="toolrail"))
            self.tools = []
        self.messages = drop_stale_thinking(system, self.tools, self.messages)

    def invoke(self) -> Update:
        model = self.model.bind_tools(self.tools) if self.tools else self.model
        return self.read(self.send(lambda: model.invoke(self._prompt())))

    async def ainvoke(self) -> Update:
        model = self.model.bind_tools(self.tools) if self.tools else self.model
        return await in_thread(self.read, await self.asend(model.ainvoke(self._prompt())))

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
        if reply and not self.fuse and (calls := read_calls(reply, self._limits.max_calls)):
            return {"messages": calls, "turn": {"ending": None}}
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


def _still_visible(messages: Sequence[AnyMessage], turn: Turn) -> list[AnyMessage]:
    """The conversation without the earlier turns that read a file which this one may not see."""
    *earlier, current = split_turns(messages)
    kept = []
    with limited_by(turn["context"]):
        for old in earlier:
            if all(is_visible(name) for m in old for name in metadata(m).get("files", [])):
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
