"""A finished turn gives up its in-between checkpoints, and loses nothing that is read later."""

import operator
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, TypedDict

import pytest
from agents import THREAD, calls, play
from langchain.agents.middleware import before_model
from langchain_core.messages import RemoveMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from toolrail.graphs import open_threads, prebuilt_agent
from toolrail.graphs.turn.history import questions
from toolrail.models import ScriptedModel
from toolrail.server.stored import stored_turns, summary_of


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    is_file = request.param == "sqlite"
    with open_threads(tmp_path / "t.db" if is_file else request.getfixturevalue("url")) as threads:
        yield threads


def look_up(messages):
    return calls(("find_order", {"number": 7})) if messages[-1].type == "human" else "Shipped."


def test_each_turn_keeps_only_its_end(build, shop, store, mode):
    agent = build(ScriptedModel(look_up), shop.domains, checkpointer=store)
    asked = [f"where is my order, {name}?" for name in ("Ann", "Bob", "Cy")]
    ends = [play(agent, question, mode) for question in asked]
    kept = list(store.list(THREAD))
    assert len(kept) == 3
    assert all(later.parent_config == earlier.config for later, earlier in pairwise(kept))
    assert store.transcript("1") == ends[-1]["messages"]
    for turn, end in zip(stored_turns(store, "1"), reversed(ends), strict=True):
        assert {key: turn.state[key] for key in end} == end
    assert summary_of(store, "1").title == asked[0]
    written_at = f"SELECT checkpoint_id FROM {store._writes_table} WHERE checkpoint_ns = ''"
    assert set(store.execute(written_at)) <= {saved.checkpoint["id"] for saved in kept}


def test_turns_that_failed_or_left_the_state_are_still_found(build, shop, store):
    def reply(messages):
        if messages[-1].text in ("0", "7", "8"):
            raise ConnectionError
        return "Ok."

    agent = build(ScriptedModel(reply), shop.domains, checkpointer=store)
    asked = [str(number) for number in range(23)]
    for question in asked:
        with suppress(ConnectionError):
            play(agent, question)
    turns = list(stored_turns(store, "1"))
    assert [questions(turn.state["messages"])[-1] for turn in turns] == asked[::-1]
    older = stored_turns(store, "1", before=turns[14].checkpoint)
    assert [turn.checkpoint for turn in older] == [turn.checkpoint for turn in turns[15:]]
    assert questions(store.transcript("1")) == asked
    assert summary_of(store, "1").title == "0"


def test_a_call_that_waited_can_be_replayed_and_runs_once(build, shop, store):
    refund = calls(("refund", {"number": 7, "amount": 90}))
    agent = build(ScriptedModel([refund, "Done.", "Done."]), shop.domains, checkpointer=store)
    play(agent, "refund my order")
    waiting = agent.get_state(THREAD)
    play(agent, Command(resume={"type": "approve"}))
    assert agent.get_state(waiting.config).values == waiting.values
    assert len(list(store.list(THREAD))) == 2
    assert play(agent, None, config=waiting.config)["steps"][0]["result"] == "refunded 90.0"
    assert shop.ran == [("refund", 7, 90)]


def test_messages_that_left_the_state_in_mid_turn_stay_in_the_transcript(shop, store):
    @before_model
    def forget_the_call(state, runtime):
        if state["messages"][-1].type == "tool":
            return {"messages": [RemoveMessage(m.id) for m in state["messages"][-2:]]}
        return None

    model = ScriptedModel([calls(("find_order", {"number": 7})), "Shipped."])
    agent = prebuilt_agent(model, shop.domains, checkpointer=store, middleware=[forget_the_call])
    assert len(play(agent, "where is my order")["messages"]) == 2
    assert sorted(m.type for m in store.transcript("1")) == ["ai", "ai", "human", "tool"]


def test_a_run_goes_on_whole_when_another_has_finished_its_turn(build, shop, store):
    def reply(messages):
        if messages[-1].type == "tool" and not overtaken:
            overtaken.append(True)
            play(agent, None)
        return look_up(messages)

    overtaken = []
    agent = build(ScriptedModel(reply), shop.domains, checkpointer=store)
    end = play(agent, "where is my order")
    stored = agent.get_state(THREAD).values
    assert {key: stored[key] for key in end} == end
    assert (end["stop_reason"], len(shop.ran)) == ("answered", 1)


def test_a_users_own_graph_keeps_every_step(store):
    class Tally(TypedDict):
        marks: Annotated[list, operator.add]

    graph = StateGraph(Tally).add_sequence([(name, lambda _: {"marks": [1]}) for name in "abc"])
    play(graph.add_edge(START, "a").compile(store), {"marks": []})
    assert len(list(store.list(THREAD))) == 5
