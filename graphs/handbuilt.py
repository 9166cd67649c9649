"""The agent as a hand-built `StateGraph`. One turn reads from top to bottom.

router -> model -> check_calls -> tools -> (model again) ... -> finish

To change a node, copy this file: it runs from anywhere.
"""

from functools import partial
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer, Send

from toolrail.graphs import prompts, turn
from toolrail.graphs.agent_graph import with_input_checks
from toolrail.graphs.limits import Limits, context_of
from toolrail.graphs.router import Router
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Graph, State, Update, merge_updates, state_graph
from toolrail.models import chat_model
from toolrail.tools.domain import Tools


def handbuilt_agent(
    model: BaseChatModel | str,
    domains: Tools,
    *,
    system_prompt: str | SystemMessage | None = None,
    limits: Limits | None = None,
    router: Router | None = None,
    checkpointer: Checkpointer = None,
    run_log: RunLog | None = None,
    correct_figures: bool = False,
    context_schema: type[Any] | None = None,
    state_schema: type[Any] | None = None,
    store: BaseStore | None = None,
    name: str | None = None,
) -> Graph:
    """Build the agent node by node. Its arguments are `prebuilt_agent`'s, and it acts alike."""
    chat = chat_model(model) if isinstance(model, str) else model
    prompt = system_prompt or prompts.AGENT
    system = SystemMessage(prompt) if isinstance(prompt, str) else prompt
    options = turn.Options(limits or Limits(), run_log, correct_figures, name)
    toolset, guard = turn.Toolset(domains, router), turn.ToolGuard(options.limits, run_log)
    tools = [*toolset.tools.values(), guard.read_result]

    def route(state: State, runtime: Runtime[Any]) -> Update:
        """Begin a clean record of the turn, and open the domains that the question needs."""
        started = turn.start_turn(state, runtime.context, options.limits, options.run_log)
        started["turn"]["model_context"] = context_of(chat)  # results are sized by it
        return merge_updates(started, toolset.route(state, runtime.context))

    def prepare(state: State) -> turn.ModelCall:
        """The model sees the history that fits, and the tools on offer."""
        offered = toolset.offer(state, tools)
        return turn.ModelCall(state, chat, system, state["messages"], offered, options)

    def call_model(state: State) -> Update:
        """Searches that the router planned take the place of the first reply."""
        return turn.planned_searches(state) or prepare(state).invoke()

    async def acall_model(state: State) -> Update:
        return turn.planned_searches(state) or await prepare(state).ainvoke()

    def check_calls(state: State) -> Update:
        """Count the step, refuse repeats, and open the domains that the model asks for."""
        reply = turn.last_reply(state["messages"])
        counted = turn.count_round(state["turn"], reply, tools)
        return merge_updates(counted, toolset.open_domains(state, reply))

    def finish(state: State) -> Update:
        """List the steps and sources, check the answer against them, and log the run."""
        return turn.finish_turn(state, run_log)

    def after_tools(state: State) -> Literal["model", "finish"]:
        return "finish" if turn.ends_at_tools(state, tools) else "model"

    # The toolset refuses a closed tool. Then the guard asks, times the call, and caps its result.
    run_tools = ToolNode(
        tools,
        wrap_tool_call=lambda call, run: toolset.call(call, partial(guard.call, execute=run)),
        awrap_tool_call=lambda call, run: toolset.acall(call, partial(guard.acall, execute=run)),
    )

    graph = state_graph(state_schema, context_schema)
    graph.add_node("router", route)
    graph.add_node("model", RunnableLambda(call_model, acall_model))
    graph.add_node("check_calls", check_calls)
    graph.add_node("tools", run_tools)
    graph.add_node("finish", finish)

    graph.add_edge(START, "router")
    graph.add_edge("router", "model")
    graph.add_conditional_edges("model", after_model)
    graph.add_conditional_edges("check_calls", after_check, ["tools", "model"])
    graph.add_conditional_edges("tools", after_tools)
    graph.add_edge("finish", END)
    return with_input_checks(graph.compile(checkpointer, store=store, name=name), limits)


def after_model(state: State) -> Literal["check_calls", "finish"]:
    return "finish" if state["turn"]["ending"] else "check_calls"


def after_check(state: State) -> list[Send] | Literal["model"]:
    """One task for each call: when one of them pauses or dies, the others' results are kept."""
    reply, *refusals = turn.last_reply(state["messages"])
    refused = {refusal.tool_call_id for refusal in refusals}
    return [Send("tools", [c]) for c in reply.tool_calls if c["id"] not in refused] or "model"
