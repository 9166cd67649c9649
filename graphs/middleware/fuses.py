"""`FuseMiddleware`: a turn always ends, in an answer and a record of how it came about."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from toolrail.graphs.deadline import in_thread
from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.grounding import send_back
from toolrail.graphs.middleware.model_call import acall_in_time, call_in_time, prepare_call
from toolrail.graphs.middleware.repeats import count_round
from toolrail.graphs.middleware.replies import blown_fuse, read_reply
from toolrail.graphs.middleware.results import Result
from toolrail.graphs.middleware.tool_call import ToolGuard
from toolrail.graphs.middleware.turn_end import finish_turn, goes_back_to_model
from toolrail.graphs.middleware.turn_start import start_turn
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import State, Update, folders_of, limits_of

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class FuseMiddleware(AgentMiddleware[Any, Any]):
    """Limits steps, time and size, asks for approval, and turns a tool's fault into a result.

    It guards all of an agent's tools, and adds `steps`, `sources`, `figures`, `warnings` and
    `stop_reason` to the agent's output.

    Args:
        limits: The fuses and budgets.
        run_log: Where to record each turn.
        correct_figures: Send an answer with an unsupported figure back to the model, once.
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
        self._correct_figures = correct_figures
        self._limits, self._run_log = limits or Limits(), run_log
        self._guard = ToolGuard(self._limits, run_log)
        self.tools = [self._guard.read_result]
        self._offered: dict[str, BaseTool] = {}  # their schemas are a source of arguments

    def before_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        return start_turn(state, runtime.context, self._limits)

    async def abefore_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.before_agent, state, runtime)  # it may read checkpoints

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ExtendedModelResponse[Any]:
        request, seconds = self._prepare(request)
        state = cast(State, request.state)
        response = call_in_time(lambda: handler(request), seconds, state, self._run_log)
        return self._read(request, response)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        request, seconds = self._prepare(request)
        state = cast(State, request.state)
        response = await acall_in_time(handler(request), seconds, state, self._run_log)
        return self._read(request, response)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        with folders_of(request.state, request.runtime.context):
            return self._guard.call(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        with folders_of(request.state, request.runtime.context):
            return await self._guard.acall(request, handler)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        if goes_back_to_model(state):
            return {"jump_to": "model", "turn": {"went_back": len(state["turn"]["rounds"])}}
        return finish_turn(state, self._run_log, self._offered)

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: State, runtime: Runtime[Any]) -> Update:
        if self._run_log:
            return await in_thread(self.after_agent, state, runtime)
        return self.after_agent(state, runtime)

    def _prepare(self, request: Request) -> tuple[Request, float]:
        state = cast(State, request.state)
        self._offered.update((t.name, t) for t in request.tools if isinstance(t, BaseTool))
        call = prepare_call(state, request.model, request.messages, request.tools, self._limits)
        edited = request.override(model=call.model, messages=call.messages, tools=call.tools)
        return edited, call.seconds

    def _read(self, request: Request, response: Response | None) -> ExtendedModelResponse[Any]:
        state, instructions = cast(State, request.state), request.system_prompt or ""
        if response and response.structured_response is not None:
            fuse = blown_fuse(state["turn"], limits_of(state["turn"], self._limits))
            turn = {"ending": fuse or "answered", "instructions": instructions}
            return ExtendedModelResponse(response, Command(update={"turn": turn}))
        response = response or ModelResponse([])
        reply = next((m for m in response.result if isinstance(m, AIMessage)), None)
        update = read_reply(state, reply, instructions, self._limits)
        if self._correct_figures:
            update = send_back(state, update, self._offered)
        messages = update.pop("messages")
        if not update["turn"]["ending"]:
            messages += [message for message in response.result if message is not reply]
            counted = count_round(state["turn"], messages, request.tools)
            messages += counted["messages"]
            update["turn"] |= counted["turn"]
        return ExtendedModelResponse(replace(response, result=messages), Command(update=update))
