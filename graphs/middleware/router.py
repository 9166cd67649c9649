"""`RouterMiddleware`: the model sees only the tools that the question needs."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from toolrail.graphs.deadline import in_thread
from toolrail.graphs.middleware.prefetch import Prefetch, planned_reply
from toolrail.graphs.middleware.results import Result
from toolrail.graphs.middleware.toolset import Toolset
from toolrail.graphs.router import Router
from toolrail.graphs.state import RouterState, Update
from toolrail.tools.domain import Tools

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class RouterMiddleware(AgentMiddleware[Any, Any]):
    """Brings its tools to an agent, and offers a few of them for each question.

    Tools that the agent has from elsewhere stay on offer.

    Args:
        domains: Domains, tools or plain functions.
        router: A `Router` over the same domains, to give it embeddings or a model.
    """

    state_schema = RouterState
    name = "router"  # stored threads know its node as router.before_agent

    def __init__(self, domains: Tools, *, router: Router | None = None) -> None:
        self._toolset = Toolset(domains, router)
        self._prefetch = Prefetch(domains)
        self.tools = list(self._toolset.tools.values())

    def before_agent(self, state: RouterState, runtime: Runtime[Any]) -> Update:
        routed = self._toolset.route(state, runtime.context)
        return self._prefetch.plan(state["messages"], routed)

    async def abefore_agent(self, state: RouterState, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.before_agent, state, runtime)  # it may read the documents

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ExtendedModelResponse[Any]:
        if searches := _planned_searches(request.state):
            return searches
        return self._open_domains(request.state, handler(self._hide_closed(request)))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        if searches := _planned_searches(request.state):
            return searches
        response = await handler(self._hide_closed(request))
        if self._toolset.requests_in(response.result):  # a search may read the documents
            return await in_thread(self._open_domains, request.state, response)
        return ExtendedModelResponse(response)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return self._toolset.call(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return await self._toolset.acall(request, handler)

    def _hide_closed(self, request: Request) -> Request:
        state: Any = request.state
        return request.override(tools=self._toolset.offer(state, request.tools))

    def _open_domains(self, state: Any, response: Response) -> ExtendedModelResponse[Any]:
        update = self._toolset.open_domains(state, response.result)
        return ExtendedModelResponse(response, Command(update=update) if update else None)


def _planned_searches(state: Any) -> ExtendedModelResponse[Any] | None:
    """They take the place of the model's first reply."""
    if not (reply := planned_reply(state["turn"])):
        return None
    return ExtendedModelResponse(ModelResponse([reply]), Command(update={"turn": {"prefetch": []}}))
