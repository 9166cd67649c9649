"""The agent as a hand-built `StateGraph`. One turn reads from top to bottom.

router -> model -> check_calls -> tools -> (model again) ... -> finish
"""

from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer, Send

from toolrail.graphs import prompts
from toolrail.graphs.agent_graph import with_input_checks
from toolrail.graphs.inline import Inline
from toolrail.graphs.limits import Limits
from toolrail.graphs.middleware.grounding import send_back
from toolrail.graphs.middleware.history import last_reply, last_results
from toolrail.graphs.middleware.model_call import (
    ToolBinder,
    acall_in_time,
    call_in_time,
    prepare_call,
)
from toolrail.graphs.middleware.prefetch import Prefetch, planned_reply
from toolrail.graphs.middleware.repeats import count_round
from toolrail.graphs.middleware.replies import read_reply
from toolrail.graphs.middleware.tool_call import ToolGuard
from toolrail.graphs.middleware.toolset import Toolset
from toolrail.graphs.middleware.turn_end import finish_turn
from toolrail.graphs.middleware.turn_start import start_turn
from toolrail.graphs.router import Router
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Context, Graph, State, Update, merge_updates, schemas_with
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
    fuses = limits or Limits()
    toolset, prefetch = Toolset(domains, router), Prefetch(domains)
    guard, binder = ToolGuard(fuses, run_log), ToolBinder()
    tools = [*toolset.tools.values(), guard.read_result]
    direct = {tool.name for tool in tools if tool.return_direct}

    def route(state: State, runtime: Runtime[Any]) -> Update:
        """Open the domains that the question needs, and begin a clean record of the turn."""
        routed = toolset.route(state, runtime.context)
        routed = prefetch.plan(state["messages"], routed)
        return merge_updates(start_turn(state, runtime.context, fuses), routed)

    def prepare(state: State) -> tuple[Runnable[Any, AIMessage], list[Any], float]:
        """The model sees the history that fits, and the tools of the open domains."""
        call = prepare_call(state, chat, state["messages"], toolset.offer(state, tools), fuses)
        return binder.bind(call), [system, *call.messages], call.seconds

    def call_model(state: State) -> Update:
        """Searches that the router planned take the place of the first reply."""
        if searches := planned_reply(state["turn"]):
            return {"messages": [searches], "turn": {"prefetch": []}}
        bound, messages, seconds = prepare(state)
        return read(state, call_in_time(lambda: bound.invoke(messages), seconds, state, run_log))

    async def acall_model(state: State) -> Update:
        if state["turn"].get("prefetch"):
            return call_model(state)
        bound, messages, seconds = prepare(state)
        return read(state, await acall_in_time(bound.ainvoke(messages), seconds, state, run_log))

    def read(state: State, reply: AIMessage | None) -> Update:
        if reply and name:
            reply.name = name
        update = read_reply(state, reply, system.text, fuses)
        return send_back(state, update, toolset.tools) if correct_figures else update

    def after_model(state: State) -> str:
        return "finish" if state["turn"]["ending"] else "check_calls"

    def check_calls(state: State) -> Update:
        """Count the step, refuse repeats, and open the domains that the model asks for."""
        reply = last_reply(state["messages"])
        opened = toolset.open_domains(state, reply)
        return merge_updates(count_round(state["turn"], reply, tools), opened)

    def after_check(state: State) -> str | list[Send]:
        """One task for each call: when one of them pauses or dies, the others' results are kept."""
        reply, *refusals = last_reply(state["messages"])
        refused = {refusal.tool_call_id for refusal in refusals}
        return [Send("tools", [c]) for c in reply.tool_calls if c["id"] not in refused] or "model"

    # The toolset refuses a closed tool. Then the guard asks, times the call, and caps its result.
    run_tools = ToolNode(
        tools,
        wrap_tool_call=lambda call, run: toolset.call(call, partial(guard.call, execute=run)),
        awrap_tool_call=lambda call, run: toolset.acall(call, partial(guard.acall, execute=run)),
    )

    def after_tools(state: State) -> str:
        """A `return_direct` tool ends the turn, unless it failed: then the model gets to react."""
        names = {call["name"] for call in last_reply(state["messages"])[0].tool_calls}
        failed = any(result.status == "error" for result in last_results(state["messages"]))
        return "finish" if names <= direct and not failed else "model"

    def finish(state: State) -> Update:
        """List the steps and sources, check the answer against them, and log the run."""
        return finish_turn(state, run_log, toolset.tools)

    whole, given, returned = schemas_with(state_schema)
    graph = StateGraph(whole, context_schema or Context, input_schema=given, output_schema=returned)
    graph.add_node("router", route)
    graph.add_node("model", Inline(call_model, acall_model))
    graph.add_node("check_calls", Inline(check_calls))
    graph.add_node("tools", run_tools)
    graph.add_node("finish", finish)

    graph.add_edge(START, "router")
    graph.add_edge("router", "model")
    graph.add_conditional_edges("model", Inline(after_model), ["check_calls", "finish"])
    graph.add_conditional_edges("check_calls", Inline(after_check), ["tools", "model"])
    graph.add_conditional_edges("tools", Inline(after_tools), ["model", "finish"])
    graph.add_edge("finish", END)
    return with_input_checks(graph.compile(checkpointer, store=store, name=name), limits)
