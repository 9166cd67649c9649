"""The real runtime, on a model small enough for tests. It is downloaded on the first run."""

import asyncio

import httpx
import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_core.tools import tool

from toolrail.graphs import prebuilt_agent
from toolrail.models import ModelError, chat_model
from toolrail.models.driver.guided import GuidedModel

pytestmark = pytest.mark.slow

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@tool
def locker_code(locker: int) -> str:
    """Look up the code of a locker, as in "What is the code of locker 5?"."""
    return f"The code of locker {locker} is 4471."


def test_the_converted_model_still_knows_things_and_prints_nothing(capfd):
    model = chat_model(SMALL)
    assert isinstance(model, GuidedModel)
    capfd.readouterr()
    reply = model.invoke("What is the capital of France?", max_tokens=12)
    assert "Paris" in reply.text
    assert capfd.readouterr() == ("", "")


def test_an_agent_calls_the_tool_and_streams_only_its_answer():
    @wrap_model_call
    async def call_first(request, handler):  # this model is too small to see that it should
        first = request.messages[-1].type == "human"
        return await handler(request.override(tool_choice="any") if first else request)

    agent = prebuilt_agent(chat_model(SMALL), [locker_code], middleware=[call_first])
    question = {"messages": [("user", "What is the code of locker 28?")]}

    async def watch():
        return [e async for e in agent.astream(question, stream_mode=["messages", "values"])]

    events = asyncio.run(watch())
    state = events[-1][1]
    words = [e[0].text for mode, e in events if mode == "messages" and e[0].type != "tool"]
    assert state["steps"][0]["args"] == {"locker": 28}
    # This model is also too small to answer from its working, so only that is checked.
    assert "4471" in state["messages"][-1].response_metadata["working"]["quotes"][0]
    assert "".join(words).endswith(state["messages"][-1].text)  # a loop is followed by its cut form
    assert "{" not in "".join(words)
    assert len(words) > 5


def test_the_server_is_on_loopback_behind_a_key_with_no_web_page():
    url = chat_model(SMALL, driver="native").openai_api_base
    assert url.startswith("http://127.0.0.1:")
    assert httpx.post(f"{url}/chat/completions", json={}, trust_env=False).status_code == 401
    assert httpx.get(url.removesuffix("v1"), trust_env=False).status_code in (401, 404)


def test_a_prompt_past_the_context_is_refused_and_the_next_one_works():
    model = chat_model(SMALL)
    with pytest.raises(ModelError, match="context"):
        model.invoke("word " * 20_000)
    assert model.invoke("Hello", max_tokens=3).text
