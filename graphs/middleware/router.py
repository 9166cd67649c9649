"""`RouterMiddleware`: the model sees only the tools that the question needs."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from toolrail.graphs.limits import context_of
from toolrail.graphs.outcomes import AsyncExecute, Execute, Result
from toolrail.graphs.router import Router
from toolrail.graphs.state import RouterState, Update
from toolrail.graphs.turn import Toolset, planned_searches
from toolrail.graphs.workers import in_thread
from toolrail.tools.domain import Tools

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Extended = ExtendedModelResponse[Any]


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
        self.tools = list(self._toolset.tools.values())

    def before_agent(self, state: RouterState, runtime: Runtime[Any]) -> Update:
        return self._toolset.route(state, runtime.context)

    async def abefore_agent(self, state: RouterState, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.before_agent, state, runtime)  # it may read the documents

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Extended:
        searches = _planned_searches(request)
        if searches:
            return searches
        return self._open_domains(request.state, handler(self._hide_closed(request)))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Extended:
        searches = _planned_searches(request)
        if searches:
            return searches
        response = await handler(self._hide_closed(request))
        if self._toolset.requests_in(response.result):  # a search may read the documents
            return await in_thread(self._open_domains, request.state, response)
        return ExtendedModelResponse(response)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Execute) -> Result:
        return self._toolset.call(request, handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: AsyncExecute) -> Result:
        return await self._toolset.acall(request, handler)

    def _hide_closed(self, request: Request) -> Request:
        state: Any = request.state
        return request.override(tools=self._toolset.offer(state, request.tools))

    def _open_domains(self, state: Any, response: Response) -> Extended:
        update = self._toolset.open_domains(state, response.result)
        return ExtendedModelResponse(response, Command(update=update) if update else None)


def _planned_searches(request: Request) -> Extended | None:
    """A response that makes the searches that are due before the model's first call, if any are."""
    state: Any = request.state
    update = planned_searches(state)
    if not update:
        return None
    update["turn"]["model_context"] = context_of(request.model)  # the tools see no model
    return ExtendedModelResponse(ModelResponse(update.pop("messages")), Command(update=update))
