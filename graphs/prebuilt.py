"""The agent from LangChain's `create_agent`, with the policy as its one middleware."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Checkpointer, Command

from toolrail.graphs.guard import Result
from toolrail.graphs.limits import Limits
from toolrail.graphs.policy import Policy
from toolrail.graphs.request import Request
from toolrail.graphs.router import Router
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Context, Graph, State, Update
from toolrail.tools.domain import Domain


def prebuilt_agent(
    model: BaseChatModel,
    domains: Sequence[Domain],
    *,
    system_prompt: str | None = None,
    limits: Limits | None = None,
    router: Router | None = None,
    checkpointer: Checkpointer = None,
    run_log: RunLog | None = None,
) -> Graph:
    """Build the agent with `create_agent`.

    Args:
        model: Any LangChain chat model.
        domains: All that the agent may ever use. The router opens a few for each question.
        system_prompt: Replaces the default instructions.
        limits: The fuses and budgets.
        router: A `Router` over the same domains, to give it embeddings or a model.
        checkpointer: Keeps threads. Without one, a tool that needs approval does not run.
        run_log: Where to record each turn.
    """
    policy = Policy(model, domains, system_prompt, limits, router, run_log)
    # create_agent would end the turn on a return_direct tool that failed, so the policy decides.
    tools = [t.model_copy(update={"return_direct": False}) for t in policy.toolset.tools.values()]
    return create_agent(
        model,
        tools,
        middleware=[PolicyMiddleware(policy)],
        context_schema=Context,
        checkpointer=checkpointer,
    )


class PolicyMiddleware(AgentMiddleware[Any, Context]):
    state_schema = State
    name = "router"  # its one node is drawn as router.before_agent

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def before_agent(self, state: State, runtime: object) -> Update:
        return self.policy.route(state)

    async def abefore_agent(self, state: State, runtime: object) -> Update:
        return await self.policy.aroute(state)

    def wrap_model_call(
        self,
        request: ModelRequest[Context],
        handler: Callable[[ModelRequest[Context]], ModelResponse[Any]],
    ) -> ExtendedModelResponse[Any]:
        def send(ours: Request) -> AIMessage:
            return cast(AIMessage, handler(_override(request, ours)).result[0])

        return _respond(self.policy.think(cast(State, request.state), send))

    async def awrap_model_call(
        self,
        request: ModelRequest[Context],
        handler: Callable[[ModelRequest[Context]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        async def send(ours: Request) -> AIMessage:
            return cast(AIMessage, (await handler(_override(request, ours))).result[0])

        return _respond(await self.policy.athink(cast(State, request.state), send))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return self.policy.guard.call(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return await self.policy.guard.acall(request, handler)


def _override(request: ModelRequest[Context], ours: Request) -> ModelRequest[Context]:
    # Our model has its tools bound already; create_agent would rebuild their schemas each time.
    return request.override(model=cast(BaseChatModel, ours.model), tools=[], messages=ours.messages)


def _respond(update: Update) -> ExtendedModelResponse[Any]:
    response = ModelResponse[Any](update.pop("messages"))
    if "stop_reason" in update:
        update["jump_to"] = "end"
    return ExtendedModelResponse(response, Command(update=update))
