"""What goes to the provider, and what it will take back on the next call."""

import asyncio
import copy
import os
import pickle
import subprocess
import sys

import httpx
import httpx2
import pytest
from asking import TOOLS, ask, calls_of, play, weather
from chat_server import ChatServer, Reply, call
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from toolrail.models import chat_model


def converse(replies, turns, tools=TOOLS, mode="invoke"):
    history = [HumanMessage("hi")]
    with ChatServer(replies) as server:
        model = chat_model("m", base_url=server.url).bind_tools(tools)
        for _ in range(turns):
            history.append(reply := ask(model, mode, history)[0])
            made = [*reply.tool_calls, *reply.invalid_tool_calls]
            history += [ToolMessage("ok", tool_call_id=each["id"]) for each in made]
    assert not server.refusals
    return history, server.requests


@pytest.mark.parametrize("mode", ["invoke", "graph"])
def test_missing_repeated_and_reused_ids_are_replaced(mode):
    calls = [call("weather", call_id=given, city="北京") for given in ("a", "a", None, "")]
    history, _ = converse([Reply(calls=calls), Reply(calls=calls), "done"], 3, mode=mode)
    ids = [message.tool_call_id for message in history if message.type == "tool"]
    assert ids[0] == "a" and len(set(ids)) == 8


def test_broken_calls_do_not_spoil_the_next_request():
    calls = [call("weather", '{"city": "北'), call("", "{}"), call("no such tool!", "{}")]
    history, _ = converse([Reply(calls=calls), "done"], 2)
    assert len(history[1].invalid_tool_calls) == 2
    assert history[-1].text == "done"


@pytest.mark.parametrize("mode", ["invoke", "graph"])
@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "要查天气。"},
        {"reasoning_content": ""},
        {
            "reasoning": "Look it up.",
            "reasoning_details": [{"type": "reasoning.text", "text": "x"}],
        },
    ],
)
def test_reasoning_goes_back_under_its_own_field(fields, mode):
    first = Reply(calls=[call("weather", city="北京")], fields=fields)
    history, requests = converse(
        [first, "done"], 2, mode="invoke" if "" in fields.values() else mode
    )
    sent = requests[1]["messages"][1]
    assert {k: v for k, v in sent.items() if k.startswith("reasoning")} == fields
    assert history[1].additional_kwargs == fields


def test_thinking_from_tags_goes_back_in_no_field():
    _, requests = converse([Reply("<think>hm</think>", [call("clock")]), "done"], 2)
    assert set(requests[1]["messages"][1]) == {"role", "content", "tool_calls"}


def test_any_tool_name_works_through_an_alias():
    def named(*names):
        return [weather.model_copy(update={"name": name}) for name in names]

    def call_all(request):
        return Reply(calls=[call(t["function"]["name"], city="北京") for t in request["tools"]])

    _, (request,) = converse(call_all, 1, named("查天气"))
    offered = request["tools"][0]["function"]
    assert offered["description"].startswith("查天气")
    names = ["查天气", "查订单", "a.b", "a b", "a_b", "x" * 70, "x" * 71, offered["name"]]
    history, _ = converse(call_all, 2, named(*names))
    assert [name for name, _ in calls_of(history[1])] == names
    by_real_name = play([Reply(calls=[call("查天气", city="北京")])], "invoke", named("查天气"))[0]
    assert calls_of(by_real_name) == [("查天气", {"city": "北京"})]


def test_only_what_was_asked_for_is_sent():
    picture = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]
    history = [("system", "Be brief."), ("user", "Hello"), AIMessage(""), ("user", picture)]
    with ChatServer(["a", "b"]) as server:
        model = chat_model("gpt-6-sol", base_url=server.url)
        model.bind_tools([]).invoke(history)
        options = {"temperature": 0, "max_tokens": 9, "extra_body": {"enable_thinking": False}}
        chat_model("m", base_url=server.url, **options).invoke("hi", stop=["."])
    assert isinstance(model, ChatOpenAI) and not server.refusals
    bare, tuned = server.requests
    assert set(bare) == {"model", "messages", "stream"}
    assert [message["content"] for message in bare["messages"]] == ["Be brief.", "Hello", picture]
    asked = {"temperature": 0, "max_tokens": 9, "enable_thinking": False, "stop": ["."]}
    assert {key: tuned[key] for key in tuned.keys() - bare.keys()} == asked


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_the_sdk_takes_a_client_headers_and_a_query(library):
    seen = []

    async def see(request):
        seen.append(request)

    clients = {
        "http_client": library.Client(event_hooks={"request": [seen.append]}, trust_env=False),
        "http_async_client": library.AsyncClient(event_hooks={"request": [see]}, trust_env=False),
    }
    with ChatServer(lambda _: "ok") as server:
        model = chat_model(
            "m", base_url=f"{server.url}?v=1", default_headers={"X-Team": "a"}, **clients
        )
        assert [ask(model, mode)[0].text for mode in ("stream", "astream")] == ["ok", "ok"]
    sent = [(str(request.url), request.headers["X-Team"]) for request in seen]
    assert sent == [(f"{server.url}/chat/completions?v=1", "a")] * 2


def test_a_model_can_be_copied_and_pickled():
    with ChatServer(lambda request: str(request["seed"])) as server:
        model = chat_model("m", base_url=server.url, seed=7).bind_tools(TOOLS)
        for same in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
            assert same.invoke("hi").text == "7"


def test_a_proxy_of_ones_own_carries_the_request():
    with ChatServer(["proxied"]) as proxy:
        address = proxy.url.removesuffix("/v1")
        model = chat_model("m", base_url="http://models.invalid/v1", openai_proxy=address)
        assert model.invoke("hi").text == "proxied"


def test_one_model_serves_many_event_loops_and_callers():
    async def many(model):
        return [reply.text for reply in await model.abatch([str(n) for n in range(20)])]

    with ChatServer(lambda request: request["messages"][0]["content"]) as server:
        model = chat_model("m", base_url=server.url, max_retries=0)
        for _ in range(2):
            assert asyncio.run(many(model)) == [str(n) for n in range(20)]


def test_a_proxy_carries_remote_requests_but_not_local_ones():
    script = """import sys
from toolrail.models import chat_model
print(*(chat_model("m", base_url=url).invoke("hi").text for url in sys.argv[1:]))"""
    with ChatServer(["direct"]) as local, ChatServer(["proxied"]) as proxy:
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        env["HTTP_PROXY"] = proxy.url.removesuffix("/v1")
        command = [sys.executable, "-c", script, local.url, "http://models.invalid/v1"]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.stdout.split() == ["direct", "proxied"], result.stderr
