"""Random conversations give the same trace on both graphs, in every mode."""

import random

import pytest
from agents import MODES, THREAD, Shop, play
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from toolrail.graphs import Limits, handbuilt_agent, prebuilt_agent
from toolrail.models import ScriptedModel

QUESTIONS = ["where is my order", "weather tomorrow", "hello", "我的订单到哪了", "and then?"]
DECISIONS = [{"type": "approve"}, {"type": "reject"}, None]  # None abandons the approval


def random_reply(rng, number):
    if rng.random() < 0.25:
        return rng.choice([f"Answer {number}.", "", "答案"])
    options = [
        ("find_order", {"number": rng.randrange(3)}),
        ("find_order", {"number": "seven"}),
        ("find_order", {"number": 1, "colour": "red"}),
        ("refund", {"number": 1, "amount": rng.randrange(3)}),
        ("receipt", {"number": rng.choice([-1, 1])}),
        ("forecast", {"city": rng.choice(["Oslo", "北京" * 200])}),
        ("open_domain", {"name": rng.choice(["orders", "weather", "none"])}),
        ("teleport", {}),
    ]
    made = [
        {"name": name, "args": args, "id": f"c{number}-{i}"}
        for i, (name, args) in enumerate(rng.choices(options, k=rng.choice([1, 1, 2, 3])))
    ]
    broken = [{"name": "refund", "args": '{"a', "id": f"b{number}", "error": "cut"}]
    return AIMessage("", tool_calls=made, invalid_tool_calls=broken if rng.random() < 0.1 else [])


def comparable(messages):
    return [
        (m.type, m.text, getattr(m, "tool_calls", None), getattr(m, "tool_call_id", None))
        for m in messages
    ]


def converse(build, seed, mode):
    rng = random.Random(seed)
    model = ScriptedModel([random_reply(rng, number) for number in range(40)])
    limits = Limits(max_steps=rng.randint(1, 5), result_tokens=50, history_turns=rng.randint(1, 4))
    shop = Shop()
    agent = build(model, shop.domains, limits=limits, checkpointer=InMemorySaver())
    turns = []
    for _ in range(4):
        play(agent, rng.choice(QUESTIONS), mode)
        while (paused := agent.get_state(THREAD).interrupts) and (answer := rng.choice(DECISIONS)):
            play(agent, Command(resume={pause.id: answer for pause in paused}), mode)
        state = agent.get_state(THREAD).values
        turns.append([comparable(state["messages"]), *(state[k] for k in ("domains", "steps"))])
        turns[-1].append(state["stop_reason"])
    requests = [(comparable(request.messages), request.tools) for request in model.requests]
    return turns, requests, sorted(shop.ran, key=str)


@pytest.mark.parametrize("seed", range(40))
def test_both_graphs_behave_alike(seed):
    ours = converse(handbuilt_agent, seed, MODES[seed % 4])
    assert ours == converse(prebuilt_agent, seed, MODES[seed // 4 % 4])
    for messages, _ in ours[1]:
        asked = [call["id"] for _, _, made, _ in messages for call in made or []]
        assert sorted(asked) == sorted(answered for *_, answered in messages if answered)
