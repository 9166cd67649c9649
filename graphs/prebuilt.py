"""The agent from LangChain's `create_agent`."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from toolrail.graphs import prompts
from toolrail.graphs.agent_graph import with_input_checks
from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.fuses import FuseMiddleware
from toolrail.graphs.middleware.router import RouterMiddleware
from toolrail.graphs.router import Router
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Context, Graph
from toolrail.models import chat_model
from toolrail.tools.domain import Tools


def prebuilt_agent(
    model: BaseChatModel | str,
    domains: Tools,
    *,
    system_prompt: str | SystemMessage | None = None,
    limits: Limits | None = None,
    router: Router | None = None,
    checkpointer: Checkpointer = None,
    run_log: RunLog | None = None,
    correct_figures: bool = False,
    middleware: Sequence[AgentMiddleware[Any, Any, Any]] = (),
    response_format: Any = None,
    context_schema: type[Any] | None = None,
    state_schema: type[Any] | None = None,
    store: BaseStore | None = None,
    name: str | None = None,
) -> Graph:
    """Build the agent with `create_agent`, which also takes the arguments not listed here.

    Args:
        model: Any LangChain chat model, or a name for `chat_model`.
        domains: All the domains and tools that the agent may ever use. The router opens a few
            for each question.
        system_prompt: Replaces the default instructions.
        limits: The fuses and budgets.
        router: A `Router` over the same domains, to give it embeddings or a model.
        checkpointer: Keeps threads. Without one, a tool that needs approval does not run.
        run_log: Where to record each turn.
        correct_figures: Send an answer back once, if a figure in it is shown to be wrong.
        middleware: Runs inside ours, nearer to the model and the tools.
    """
    agent = create_agent(
        chat_model(model) if isinstance(model, str) else model,
        system_prompt=system_prompt or prompts.AGENT,
        middleware=[
            RouterMiddleware(domains, router=router),
            FuseMiddleware(limits, run_log=run_log, correct_figures=correct_figures),
            *middleware,
        ],
        response_format=response_format,
        context_schema=context_schema or Context,
        state_schema=state_schema,
        checkpointer=checkpointer,
        store=store,
        name=name,
    )
    return with_input_checks(agent, limits)
