"""`FuseMiddleware`: a turn always ends, in an answer and a record of how it came about."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.messages import AIMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from toolrail.graphs.limits import Limits
from toolrail.graphs.outcomes import AsyncExecute, Execute, Result
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import State, Update, folders_of, merge_updates
from toolrail.graphs.turn import ModelCall, Options, ToolGuard, count_round, finish_turn, start_turn
from toolrail.graphs.turn.finish import goes_back_to_model
from toolrail.graphs.workers import in_thread

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Extended = ExtendedModelResponse[Any]


class FuseMiddleware(AgentMiddleware[Any, Any]):
    """Limits steps, time and size, asks for approval, and turns a tool's fault into a result.

    It guards all of an agent's tools, and adds `steps`, `sources`, `figures`, `warnings` and
    `stop_reason` to the agent's output.

    Args:
        limits: The fuses and budgets.
        run_log: Where to record each turn.
        correct_figures: Send an answer back once, if a figure in it is shown to be wrong.
    """

    state_schema = State
    name = "fuses"

    def __init__(
        self,
        limits: Limits | None = None,
        *,
        run_log: RunLog | None = None,
        correct_figures: bool = False,
    ) -> None:
        self._options = Options(limits or Limits(), run_log, correct_figures)
        self._guard = ToolGuard(self._options.limits, run_log)
        self.tools = [self._guard.read_result]

    def before_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        return start_turn(state, runtime.context, self._options.limits, self._options.run_log)

    async def abefore_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.before_agent, state, runtime)  # it may read checkpoints

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Extended:
        call = self._prepare(request)
        response = call.send(lambda: call.fit(lambda: handler(_edited(request, call))))
        return _read(call, _edited(request, call), response)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Extended:
        call = self._prepare(request)
        response = await call.asend(call.afit(lambda: handler(_edited(request, call))))
        return await in_thread(_read, call, _edited(request, call), response)  # may check figures

    def wrap_tool_call(self, request: ToolCallRequest, handler: Execute) -> Result:
        with folders_of(request.state, request.runtime.context):
            return self._guard.call(request, handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: AsyncExecute) -> Result:
        with folders_of(request.state, request.runtime.context):
            return await self._guard.acall(request, handler)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        if goes_back_to_model(state):
            return {"jump_to": "model", "turn": {"went_back": len(state["turn"]["rounds"])}}
        return finish_turn(state, self._options.run_log)

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.after_agent, state, runtime)

    def _prepare(self, request: Request) -> ModelCall:
        state, system = cast(State, request.state), request.system_message
        return ModelCall(
            state, request.model, system, request.messages, request.tools, self._options
        )


def _edited(request: Request, call: ModelCall) -> Request:
    return request.override(model=call.model, messages=call.messages, tools=call.tools)


def _read(call: ModelCall, request: Request, response: Response | None) -> Extended:
    """Turn the model's response into the messages to keep, and an update of the turn's record."""
    if response and response.structured_response is not None:
        turn = {"ending": call.fuse or "answered", "instructions": request.system_prompt or ""}
        return ExtendedModelResponse(response, Command(update={"turn": turn}))
    response = response or ModelResponse([])
    reply = next((m for m in response.result if isinstance(m, AIMessage)), None)
    update = call.read(reply)
    if not update["turn"]["ending"]:
        update["messages"] += [message for message in response.result if message is not reply]
        counted = count_round(cast(State, request.state)["turn"], update["messages"], request.tools)
        update = merge_updates(update, counted)
    response = replace(response, result=update.pop("messages"))
    return ExtendedModelResponse(response, Command(update=update))
