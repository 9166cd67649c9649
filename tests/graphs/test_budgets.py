import re
import threading

import pytest
from agents import THREAD, alone, calls, play, statuses
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import Limits
from toolrail.models import ScriptedModel

call = ScriptedModel.call
REPORT = "".join(f"第{n}条 clause {n}. " for n in range(60))


@tool
def report(part: int = 0) -> str:
    """Fetch a report."""
    return REPORT


def test_a_long_result_can_be_paged_to_its_end(build, mode):
    def read_on(messages):
        if messages[-1].type == "human":
            return call("report")
        if more := re.search(r'read_result\(call_id="(.+)", offset=(\d+)\)', messages[-1].text):
            return call("read_result", call_id=more[1], offset=int(more[2]))
        return "Read."

    model = ScriptedModel(read_on)
    state = play(build(model, alone(report), limits=Limits(result_tokens=100)), "read", mode)
    assert "".join(step["result"].partition("\n[Cut")[0] for step in state["steps"]) == REPORT
    assert [request.tools for request in model.requests[:2]] == [
        ["report"],
        ["report", "read_result"],
    ]


def test_another_conversation_cannot_page_a_result(build):
    first = call("report")
    steal = call("read_result", call_id=first.tool_calls[0]["id"], offset=0)
    model = ScriptedModel([first, "Read.", steal, "Nothing."])
    agent = build(model, alone(report), limits=Limits(result_tokens=100))
    play(agent, "read")
    assert statuses(play(agent, "read")) == ["error"]


@pytest.mark.parametrize(
    ("content", "artifact", "shown"),
    [
        ("报告" * 1_000_000, "报告" * 1_000_000, "报告"),
        ("locked", threading.Lock(), "locked"),
        ("half \ud83d a pair", None, "half \ufffd a pair"),
        ("", None, "(no output)"),
        (
            [{"type": "text", "text": "a"}, {"type": "image", "base64": "A" * 10**6}],
            None,
            "a\n[image",
        ),
    ],
    ids=["huge", "unserialisable", "surrogate", "empty", "image"],
)
def test_any_result_fits_a_checkpoint(build, content, artifact, shown):
    @tool(response_format="content_and_artifact")
    def odd():
        """Return something odd."""
        return content, artifact

    saver = InMemorySaver()
    state = play(build(ScriptedModel([call("odd"), "Ok."]), alone(odd), checkpointer=saver), "go")
    assert state["steps"][0]["result"].startswith(shown)
    assert max(len(repr(saved)) for saved in saver.list(THREAD)) < 50_000


@pytest.mark.parametrize(("question", "kept"), [("字" * 300, 2), ("word " * 60, 4)])
def test_history_is_trimmed_by_whole_turns_and_counts_chinese(build, shop, question, kept):
    model = ScriptedModel([call("find_order", number=1), "Ok."] * 4)
    limits = Limits(history_tokens=800)
    agent = build(model, [shop.orders], limits=limits, checkpointer=InMemorySaver())
    for _ in range(4):
        state = play(agent, question)
    seen = [message.type for message in model.requests[-1].messages]
    assert seen == ["system", *(["human", "ai", "tool", "ai"] * kept)[:-1]]
    assert len(state["messages"]) == 16


def test_one_large_turn_is_shortened_and_keeps_its_pairs(build):
    model = ScriptedModel([calls(*(("report", {"part": n}) for n in range(6))), "Ok."])
    play(
        build(model, alone(report), limits=Limits(history_tokens=1600, result_tokens=1000)), "read"
    )
    results = [m.text for m in model.requests[-1].messages if m.type == "tool"]
    assert len(results) == 6
    assert results[0].endswith("removed to save space.]")
    assert results[-1] == REPORT


def test_a_small_context_lowers_the_history_budget(build, shop):
    model = ScriptedModel(["Ok."], profile={"max_input_tokens": 600})
    history = [("user", "字" * 500), ("ai", "Ok."), ("user", "hello")]
    play(build(model, shop.domains), {"messages": history})
    assert [message.type for message in model.requests[0].messages] == ["system", "human"]


def test_old_turns_leave_the_state_only_when_checkpoints_hold_them(build, shop):
    history = [("system", "Be kind."), *[("user", "hi"), ("ai", "Hi.")] * 5, ("user", "hello")]
    for saver, left in [(None, 13), (InMemorySaver(), 5)]:
        model = ScriptedModel(["Hi."])
        agent = build(model, shop.domains, limits=Limits(history_turns=2), checkpointer=saver)
        assert len(play(agent, {"messages": history})["messages"]) == left
        seen = [message.text for message in model.requests[0].messages[1:]]
        assert seen == ["Be kind.", "hi", "Hi.", "hello"]
