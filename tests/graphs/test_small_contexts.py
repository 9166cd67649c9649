"""A server whose context is smaller than assumed: its refusal teaches the size, and turns go on."""

import json

import pytest
from agents import alone, calls, play
from chat_server import ChatServer, Reply, call
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import Limits
from toolrail.graphs.limits import context_of
from toolrail.models import ModelError, chat_model

VLLM = "This model's maximum context length is 8192 tokens. However, your request has 9000 tokens."


@tool
def report() -> str:
    """Fetch the report."""
    return "sales rose in the north " * 3000


class SmallServer:
    """Refuses more than so many tokens, at four characters each."""

    def __init__(self, answer, words=VLLM, tokens=8192):
        self.answer, self.tokens, self.refused = answer, tokens, 0
        self.words = words.replace("8192", str(tokens))

    def __call__(self, request):
        if len(json.dumps([request["messages"], request.get("tools")])) > 4 * self.tokens:
            self.refused += 1
            return Reply(status=400, body={"error": {"message": self.words}})
        return self.answer(request)


def plain_answer(request):
    return '{"answer": "Noted."}' if "response_format" in request else "Noted."


def use_the_report(request):
    is_asked = request["messages"][-1]["content"] == "report"
    return Reply(calls=[call("report")]) if is_asked else "Noted."


@pytest.mark.parametrize("driver", ["native", "react"])
def test_a_long_conversation_goes_on_after_one_refusal(build, mode, driver):
    history = [("user", "word " * 1000), ("ai", "Noted.")] * 8
    small = SmallServer(plain_answer)
    with ChatServer(small) as server:
        model = chat_model("m", base_url=server.url, driver=driver)
        agent = build(model, alone(report), checkpointer=InMemorySaver())
        first = play(agent, {"messages": [*history, ("user", "word " * 1000)]}, mode)
        second = play(agent, "more " * 1000, mode)
    assert (first["stop_reason"], second["stop_reason"]) == ("answered", "answered")
    assert (small.refused, context_of(model), server.refusals) == (1, 8192, [])
    assert len(second["messages"]) == 20


@pytest.mark.parametrize("max_steps", [1, 8])
def test_a_large_result_is_shortened_and_later_ones_fit(build, mode, max_steps):
    small = SmallServer(use_the_report)
    with ChatServer(small) as server:
        model = chat_model("m", base_url=server.url, profile={"max_input_tokens": 100_000})
        agent = build(model, alone(report), limits=Limits(max_steps=max_steps))
        first, second = (play(agent, "report", mode) for _ in range(2))
    assert first["messages"][-1].text == second["messages"][-1].text == "Noted."
    assert "sales rose" in str(server.requests[2])
    assert small.refused == 1
    assert len(second["steps"][0]["result"]) < 8192 * 4 / 3


@pytest.mark.parametrize("driver", ["react", "guided"])
def test_a_driver_goes_on_with_a_shorter_result(build, mode, driver):
    """The guided driver shortens the history itself, so only a tiny context refuses it."""
    asked = calls(("report", {}))
    result = ToolMessage(report.invoke({}), tool_call_id=asked.tool_calls[0]["id"])
    small = SmallServer(plain_answer, tokens=1536)
    with ChatServer(small) as server:
        model = chat_model("m", base_url=server.url, driver=driver)
        state = play(
            build(model, alone(report)), {"messages": [("user", "?"), asked, result]}, mode
        )
    assert (state["stop_reason"], context_of(model)) == ("answered", 1536)
    assert "sales rose" in str(server.requests[-1])


def test_a_refusal_that_states_no_size_still_shortens(build):
    history = [("user", "word " * 1000), ("ai", "Noted.")] * 12
    with ChatServer(SmallServer(plain_answer, "Prompt exceeds max length")) as server:
        agent = build(chat_model("m", base_url=server.url), alone(report))
        assert play(agent, {"messages": [*history, ("user", "hi")]})["stop_reason"] == "answered"


def test_a_question_that_cannot_fit_is_refused_at_once(build, mode):
    with ChatServer(SmallServer(plain_answer)) as server:
        agent = build(chat_model("m", base_url=server.url), alone(report))
        with pytest.raises(ModelError, match="too small a context"):
            play(agent, "word " * 9000, mode)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "words",
    [
        VLLM,
        "Input length (9000) exceeds model's maximum context length (8192).",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
        "Range of input length should be [1, 8192]",
        "Your request exceeded model token limit: 8192",
    ],
)
def test_the_size_is_read_from_a_refusal_less_the_room_for_the_reply(words):
    with ChatServer(SmallServer(plain_answer, words)) as server:
        model = chat_model("m", base_url=server.url, max_tokens=1000)
        with pytest.raises(ModelError) as refusal:
            model.invoke("word " * 9000)
    assert (refusal.value.too_long, context_of(model)) == (True, 7192)


@pytest.mark.parametrize("name", ["deepseek", "glm", "qwen-intl", "kimi"])
def test_a_providers_size_holds_only_at_its_own_address(name):
    assert context_of(chat_model(name, api_key="k")) == 1_000_000
    assert context_of(chat_model(name, api_key="k", base_url="http://127.0.0.1:1/v1")) is None
