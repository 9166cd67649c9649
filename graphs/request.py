"""One call to the model, within its deadline, for sync and async graphs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import Runnable

from toolrail.graphs.account import as_run, close_turn
from toolrail.graphs.deadline import awithin, in_thread, spawn, within
from toolrail.graphs.replies import as_answer
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import State, Update

Model = Runnable[Any, AIMessage]


@dataclass
class Request:
    model: Model
    messages: list[AnyMessage]
    seconds: float
    review: Callable[[AIMessage], Update]

    def send(self) -> AIMessage:
        return self.model.invoke(self.messages)

    async def asend(self) -> AIMessage:
        return await self.model.ainvoke(self.messages)


Sender = Callable[[Request], AIMessage]
AsyncSender = Callable[[Request], Awaitable[AIMessage]]


def consult(
    state: State, step: Request | Update, log: RunLog | None, send: Sender = Request.send
) -> Update:
    """Send a request and review the reply. An `Update` is a turn that ends without the model."""
    if isinstance(step, Request):
        try:
            step = step.review(within(step.seconds, spawn(send, step)))
        except TimeoutError:
            step = close_turn(state, *as_answer(AIMessage(""), "model_timeout"))
        except Exception:
            if log:
                log.record(as_run(state, close_turn(state, None, "model_error")))
            raise
    if log and "stop_reason" in step:
        log.record(as_run(state, step))
    return step


async def aconsult(
    state: State, step: Request | Update, log: RunLog | None, send: AsyncSender = Request.asend
) -> Update:
    if isinstance(step, Request):
        try:
            step = step.review(await awithin(step.seconds, send(step)))
        except TimeoutError:
            step = close_turn(state, *as_answer(AIMessage(""), "model_timeout"))
        except Exception:
            if log:
                await in_thread(log.record, as_run(state, close_turn(state, None, "model_error")))
            raise
    if log and "stop_reason" in step:
        await in_thread(log.record, as_run(state, step))
    return step
