"""One call to the model: what it is shown, and how long it may take."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp

from toolrail.graphs import prompts
from toolrail.graphs.deadline import awithin, in_thread, run_within
from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.grounding import is_complaint
from toolrail.graphs.middleware.history import trim_history
from toolrail.graphs.middleware.replies import blown_fuse
from toolrail.graphs.middleware.results import READ_RESULT
from toolrail.graphs.middleware.turn_end import log_model_error
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import State, limits_of
from toolrail.models import with_driver

_log = logging.getLogger(__name__)
T = TypeVar("T")


class ModelCall(NamedTuple):
    model: BaseChatModel
    messages: list[AnyMessage]
    tools: list[Any]
    seconds: float


def prepare_call(
    state: State,
    model: BaseChatModel,
    messages: Sequence[AnyMessage],
    tools: Sequence[Any],
    limits: Limits,
) -> ModelCall:
    """The history that fits, and the tools; once a fuse has blown, a request to answer now."""
    limits, tokens = limits_of(state["turn"], limits), limits.history_tokens
    if window := (model.profile or {}).get("max_input_tokens"):
        tokens = min(tokens, window * 2 // 3)  # the rest is for the tools and the reply
    history = trim_history(messages, tokens, limits.history_turns)
    if driver := state["turn"]["context"].get("driver"):
        model = with_driver(model, driver)
    if blown_fuse(state["turn"], limits):
        wrap_up = HumanMessage(prompts.WRAP_UP, name="toolrail")
        return ModelCall(model, [*history, wrap_up], [], limits.model_timeout)
    readers = [tool for tool in tools if getattr(tool, "name", None) == READ_RESULT]
    offered = [tool for tool in tools if getattr(tool, "name", None) != READ_RESULT]
    if any("stored" in message.response_metadata for message in history):
        offered += readers
    return ModelCall(model, history, offered, limits.model_timeout)


class ToolBinder:
    """`bind_tools` writes every schema anew, and a turn's calls mostly offer the same tools."""

    _last: tuple[list[int], ModelCall, Runnable[Any, AIMessage]] | None = None

    def bind(self, call: ModelCall) -> Runnable[Any, AIMessage]:
        if not call.tools:
            return call.model
        key, last = [id(call.model), *map(id, call.tools)], self._last
        if not last or last[0] != key:
            kept = call._replace(messages=[])  # so that the ids stay theirs
            last = self._last = key, kept, call.model.bind_tools(call.tools)
        return last[2]


def call_in_time(
    send: Callable[[], T], seconds: float, state: State, log: RunLog | None
) -> T | None:
    """The reply, or None if it came too late. Any other failure is logged and raised."""
    try:
        return run_within(seconds, send)
    except TimeoutError:
        return None
    except Exception as error:
        if _leaves_a_draft(state, error):
            return None
        log_model_error(state, log)
        raise


async def acall_in_time(
    sending: Awaitable[T], seconds: float, state: State, log: RunLog | None
) -> T | None:
    try:
        return await awithin(seconds, sending)
    except TimeoutError:
        return None
    except Exception as error:
        if _leaves_a_draft(state, error):
            return None
        await in_thread(log_model_error, state, log)
        raise


def _leaves_a_draft(state: State, error: Exception) -> bool:
    """A failure to correct an answer must not cost the answer."""
    if not is_complaint(state["messages"][-1]) or isinstance(error, GraphBubbleUp):
        return False
    _log.warning("The model could not be asked to correct its answer (%s).", type(error).__name__)
    return True
