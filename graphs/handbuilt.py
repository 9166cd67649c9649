"""The agent as a hand-built `StateGraph`."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Checkpointer, Send

from toolrail.graphs.account import last_round
from toolrail.graphs.limits import Limits
from toolrail.graphs.node import Node
from toolrail.graphs.policy import Policy
from toolrail.graphs.router import Router
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.state import Context, Graph, Input, Output, State
from toolrail.tools.domain import Domain


def handbuilt_agent(
    model: BaseChatModel,
    domains: Sequence[Domain],
    *,
    system_prompt: str | None = None,
    limits: Limits | None = None,
    router: Router | None = None,
    checkpointer: Checkpointer = None,
    run_log: RunLog | None = None,
) -> Graph:
    """Build the agent node by node. It takes the arguments of `prebuilt_agent` and acts alike."""
    policy = Policy(model, domains, system_prompt, limits, router, run_log)
    tools = ToolNode(
        list(policy.toolset.tools.values()),
        wrap_tool_call=policy.guard.call,
        awrap_tool_call=policy.guard.acall,
    )

    graph = StateGraph(State, Context, input_schema=Input, output_schema=Output)
    graph.add_node("router", Node(policy.route, policy.aroute))
    graph.add_node("model", Node(policy.think, policy.athink))
    graph.add_node("tools", tools)

    graph.add_edge(START, "router")
    graph.add_edge("router", "model")
    graph.add_conditional_edges("model", _after_model, ["tools", "model", END])
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer)


def _after_model(state: State) -> str | list[Send]:
    if state["stop_reason"]:
        return END
    messages = state["messages"]
    reply = next(message for message in reversed(messages) if isinstance(message, AIMessage))
    refused = {result.tool_call_id for result in last_round(messages)}
    # One task for each call: when one of them pauses or dies, the others' results are kept.
    tasks = [Send("tools", [call]) for call in reply.tool_calls if call["id"] not in refused]
    return tasks or "model"
