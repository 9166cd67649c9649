"""A small model runs unasked only what is known to read, and any action shows."""

import pytest
from agents import THREAD, calls, play, statuses
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from toolrail.graphs import handbuilt_agent
from toolrail.models import ScriptedModel


def order_tool(name, description, ran, **marks):
    def run(number: int) -> str:
        ran.append(number)
        return "Done."

    return StructuredTool.from_function(run, name=name, description=description, metadata=marks)


def calling(name, small=True):
    replies = [calls((name, {"number": 7})), "Answered."]
    return ScriptedModel(replies, metadata={"small_model": small})


@pytest.mark.parametrize(
    ("name", "description", "runs"),
    [
        ("find_order", "Find an order's status.", True),
        ("loyalty_account", "Find a guest's tier and points balance.", True),
        ("refund_status", "Get the state of a refund.", True),
        ("dingdan", "按订单号查询订单的客户、金额和进度。", True),
        ("cancel_order", "Cancel an order.", False),
        ("cancel_order", "Look up an order's cancellation.", False),
        ("order", "Find the order and cancel it.", False),
        ("order", "Find the order. Sends the customer a reminder.", False),
        ("get_or_create_order", "Get an order.", False),
        ("get_refund", "Get a refund for an order.", False),
        ("check_in", "Check a guest in.", False),
        ("dingdan", "查询订单并取消。", False),
        ("find_order", "", False),
    ],
)
def test_a_small_model_runs_unasked_only_what_plainly_reads(name, description, runs):
    ran = []
    state = play(handbuilt_agent(calling(name), [order_tool(name, description, ran)]), "Order 7?")
    assert (statuses(state), bool(ran)) == (["ok" if runs else "rejected"], runs)


@pytest.mark.parametrize("marked", [True, False])
def test_metadata_outranks_the_words(marked):
    ran = []
    tool = order_tool("order", "Cancel it." if marked else "Find it.", ran, read_only=marked)
    play(handbuilt_agent(calling("order"), [tool]), "Order 7?")
    assert bool(ran) == marked


def test_a_small_models_action_runs_once_it_is_approved(build, mode):
    ran = []
    tools = [order_tool("cancel_order", "Cancel an order.", ran)]
    agent = build(calling("cancel_order"), tools, checkpointer=InMemorySaver())
    play(agent, "Cancel order 7", mode)
    [pause] = agent.get_state(THREAD).interrupts
    assert (ran, "small model" in pause.value["reason"]) == ([], True)
    state = play(agent, Command(resume={pause.id: {"type": "approve"}}), mode)
    assert (ran, state["steps"][0]["action"]) == ([7], True)


@pytest.mark.parametrize(("description", "shown"), [("Cancel it.", True), ("Find it.", False)])
def test_any_models_action_is_marked_among_the_steps(build, description, shown):
    agent = build(calling("parcel", small=False), [order_tool("parcel", description, [])])
    [step] = play(agent, "Order 7?")["steps"]
    assert (step["status"], step.get("action", False)) == ("ok", shown)
