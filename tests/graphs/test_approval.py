import asyncio

import pytest
from agents import THREAD, calls, play, statuses
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import ValidationError

from toolrail.graphs import Limits, open_threads
from toolrail.models import ScriptedModel

REFUND = ("refund", {"number": 7, "amount": 90})
APPROVE = Command(resume={"type": "approve"})


def edit(**args):
    return {"type": "edit", "edited_action": {"name": "refund", "args": args}}


@pytest.mark.parametrize(
    ("decision", "status", "amounts"),
    [
        ({"type": "approve"}, "ok", [90]),
        (edit(number=7, amount=10), "ok", [10]),
        ({"type": "reject", "message": "Too much."}, "rejected", []),
    ],
)
def test_a_decision_is_carried_out_after_a_restart(
    build, shop, mode, tmp_path, decision, status, amounts
):
    model = ScriptedModel([calls(REFUND, ("find_order", {"number": 7})), "Done."])
    with open_threads(tmp_path / "threads.db") as store:
        agent = build(model, [shop.orders], checkpointer=store)
        play(agent, "refund order 7", mode)
        [pause] = agent.get_state(THREAD).interrupts
    assert (pause.value["name"], pause.value["args"]) == REFUND
    assert shop.ran == [("find_order", 7)]
    with open_threads(tmp_path / "threads.db") as store:
        state = play(
            build(model, [shop.orders], checkpointer=store), Command(resume=decision), mode
        )
    assert statuses(state) == [status, "ok"]
    assert shop.ran == [("find_order", 7), *(("refund", 7, amount) for amount in amounts)]
    assert state["steps"][0]["args"]["amount"] == [*amounts, 90][0]


def test_with_nobody_to_ask_it_does_not_run(build, shop, mode):
    state = play(build(ScriptedModel([calls(REFUND), "I cannot."]), [shop.orders]), "refund", mode)
    assert (statuses(state), shop.ran) == (["rejected"], [])


def test_an_abandoned_approval_keeps_the_finished_call(build, shop, mode):
    model = ScriptedModel([calls(REFUND, ("find_order", {"number": 7})), "Hello."])
    agent = build(model, [shop.orders], checkpointer=InMemorySaver())
    play(agent, "refund order 7", mode)
    assert play(agent, "never mind", mode)["stop_reason"] == "answered"
    *_, refund, found, question = model.requests[-1].messages
    assert refund.response_metadata["status"] == "withdrawn"
    assert (found.text, question.text) == ("order 7 has shipped", "never mind")
    assert shop.ran == [("find_order", 7)]


def test_the_step_limit_survives_approvals(build, shop):
    refunds = [calls(("refund", {"number": n, "amount": 1})) for n in range(2)]
    model = ScriptedModel([*refunds, "Two refunds made."])
    agent = build(model, [shop.orders], limits=Limits(max_steps=2), checkpointer=InMemorySaver())
    play(agent, "refund everything")
    play(agent, APPROVE)
    assert play(agent, APPROVE)["stop_reason"] == "max_steps"


def test_a_resume_without_the_context_does_not_widen_the_run(build, shop):
    model = ScriptedModel([calls(REFUND), calls(("open_domain", {"name": "weather"})), "Done."])
    agent = build(model, shop.domains, checkpointer=InMemorySaver())
    play(agent, "refund", context={"allowed_domains": ["orders"]})
    assert statuses(play(agent, APPROVE)) == ["ok", "not_allowed"]


def test_a_tool_that_is_gone_after_a_restart_does_not_run(build, shop):
    model, saver = ScriptedModel([calls(REFUND), "Sorry."]), InMemorySaver()
    play(build(model, [shop.orders], checkpointer=saver), "refund")
    state = play(build(model, [shop.weather], checkpointer=saver), APPROVE)
    assert (statuses(state), shop.ran) == (["not_allowed"], [])


def test_an_abandoned_approval_on_langgraphs_async_store(build, shop):
    model = ScriptedModel([calls(REFUND, ("find_order", {"number": 7})), "Hello."])

    async def converse():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            agent = build(model, [shop.orders], checkpointer=saver)
            for question in ("refund order 7", "never mind"):
                await agent.ainvoke({"messages": [("user", question)]}, THREAD)

    asyncio.run(converse())
    assert model.requests[-1].messages[-2].text == "order 7 has shipped"


def test_langchains_batched_shapes(build, shop, mode):
    agent = build(
        ScriptedModel([calls(REFUND), "Ok."]), [shop.orders], checkpointer=InMemorySaver()
    )
    play(agent, "refund", mode)
    [pause] = agent.get_state(THREAD).interrupts
    [action], [review] = pause.value["action_requests"], pause.value["review_configs"]
    assert (action["name"], action["args"]) == REFUND
    assert review == {"action_name": "refund", "allowed_decisions": ["approve", "edit", "reject"]}
    other_tool = {"type": "edit", "edited_action": {"name": "receipt", "args": {"number": 7}}}
    for bad in ([], [APPROVE.resume] * 2, "yes", [{"type": "maybe"}], [other_tool]):
        with pytest.raises(ValidationError):
            play(agent, Command(resume={"decisions": bad}), mode)
    state = play(agent, Command(resume={"decisions": [edit(number=7, amount=10)]}), mode)
    assert shop.ran == [("refund", 7, 10)]
    assert "Do not repeat the original" in state["steps"][0]["result"]


def test_different_decisions_for_several_calls_need_their_ids(build, shop):
    model = ScriptedModel([calls(REFUND, ("refund", {"number": 8, "amount": 1})), "Ok."])
    agent = build(model, [shop.orders], checkpointer=InMemorySaver())
    play(agent, "refund")
    with pytest.raises(ValueError, match=r"interrupt\.id"):
        play(agent, Command(resume={"decisions": [{"type": "approve"}, {"type": "reject"}]}))
    state = play(agent, Command(resume={"decisions": [{"type": "reject"}] * 2}))
    assert (statuses(state), shop.ran) == (["rejected"] * 2, [])


@pytest.mark.parametrize(
    ("rule", "amount", "asks"),
    [
        (lambda args: args["amount"] > 100, 90, False),
        (lambda args: args["amount"] > 100, "90", False),
        (lambda args: args["amount"] > 100, "900", True),
        (lambda args: args["misspelt"], 90, True),
    ],
)
def test_a_function_of_the_arguments_says_when_to_ask(build, shop, mode, rule, amount, asks):
    shop.orders.tools[1].metadata = {"needs_approval": rule}
    model = ScriptedModel([calls(("refund", {"number": 7, "amount": amount})), "Ok."])
    agent = build(model, [shop.orders], checkpointer=InMemorySaver())
    play(agent, "refund", mode)
    assert (bool(agent.get_state(THREAD).interrupts), bool(shop.ran)) == (asks, not asks)


def test_a_rejection_counts_though_the_function_has_changed_its_mind(build, shop, mode):
    verdicts = [False, True]
    shop.orders.tools[1].metadata = {"needs_approval": lambda args: verdicts.pop()}
    agent = build(
        ScriptedModel([calls(REFUND), "Ok."]), [shop.orders], checkpointer=InMemorySaver()
    )
    play(agent, "refund", mode)
    state = play(agent, Command(resume={"type": "reject"}), mode)
    assert (statuses(state), shop.ran) == (["rejected"], [])


def test_an_approval_on_langgraphs_async_store_inside_another_graph(build, shop):
    async def converse():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            inner = build(ScriptedModel([calls(REFUND), "Ok."]), [shop.orders])
            outer = StateGraph(MessagesState).add_node("agent", inner).add_edge(START, "agent")
            graph = outer.compile(saver)
            await graph.ainvoke({"messages": [("user", "refund")]}, THREAD)
            return await graph.ainvoke(APPROVE, THREAD)

    assert (asyncio.run(converse())["messages"][-1].text, len(shop.ran)) == ("Ok.", 1)


def test_a_rules_text_is_the_reason(build, shop):
    refund = next(tool for tool in shop.orders.tools if tool.name == "refund")
    refund.metadata = {"needs_approval": lambda args: f"It pays {args['amount']:g}."}
    agent = build(ScriptedModel([calls(REFUND)]), [shop.orders], checkpointer=InMemorySaver())
    play(agent, "refund order 7")
    assert agent.get_state(THREAD).interrupts[0].value["reason"] == "It pays 90."
