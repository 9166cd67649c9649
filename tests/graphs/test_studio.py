"""The graphs of langgraph.json, on a real `langgraph dev`, through the SDK that Studio uses."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from chat_server import ChatServer
from langgraph_sdk import get_sync_client
from processes import PATIENCE, Workshop, free_port, obey, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
AGENTS = ["prebuilt", "handbuilt"]
BOOK = {"book": {"city": "Oslo"}}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("studio"))
    folder, port = workshop.folder, free_port()
    shutil.copy(ROOT / "langgraph.json", folder)
    shutil.copytree(ROOT / "examples" / "handbook", folder / "handbook")
    with ChatServer(obey) as model, (folder / "server.log").open("w") as log:
        (folder / ".env").write_text(
            (ROOT / ".env.example").read_text("ascii")
            + f"OPENAI_BASE_URL={model.url}\nOPENAI_API_KEY=k\nTOOLRAIL_MODEL=scripted\n"
            "TOOLRAIL_DOCS=handbook\nTOOLRAIL_TOOLS=tools.py\nTOOLRAIL_ONLY=trip,knowledge\n"
            "TOOLRAIL_HOME=home\n"
        )
        ours = ("TOOLRAIL_", "OPENAI_", "PYTHON_DOTENV")
        server = subprocess.Popen(
            [
                Path(sys.executable).with_name("langgraph"),
                "dev",
                "--no-browser",
                "--no-reload",
                f"--port={port}",
            ],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if not name.startswith(ours)},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        workshop.client = get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)

        def is_up():
            assert server.poll() is None, (folder / "server.log").read_text()[-3000:]
            try:
                return len(workshop.client.assistants.search()) == 4
            except httpx.HTTPError:
                return False

        try:
            wait_for(is_up)
            yield workshop
            assert model.refusals == []
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait(PATIENCE)


@pytest.fixture
def thread(studio):
    (studio.folder / "ran.txt").write_text("")
    return studio.client.threads.create()["thread_id"]


def says(text):
    content = text if isinstance(text, str) else json.dumps(text)
    return {"input": {"messages": [{"role": "user", "content": content}]}}


def orders(made):
    return says(made) | {"context": {"pinned_domains": ["trip"]}}


@pytest.mark.parametrize("graph", [*AGENTS, "rag"])
def test_schemas(studio, graph):
    [assistant] = studio.client.assistants.search(graph_id=graph)
    schemas = studio.client.assistants.get_schemas(assistant["assistant_id"])
    assert list(schemas["input_schema"]["properties"]) == ["messages"]
    assert {"domains", "sources", "stop_reason"} <= set(schemas["output_schema"]["properties"])
    assert {"driver", "max_steps", "allowed_domains"} <= set(
        schemas["context_schema"]["properties"]
    )
    nodes = [node["id"] for node in studio.client.assistants.get_graph(graph)["nodes"]]
    assert any(node.startswith(("router", "retrieve")) for node in nodes)


@pytest.mark.parametrize("graph", AGENTS)
def test_streaming_and_a_second_turn(studio, thread, graph):
    events = studio.client.runs.stream(thread, graph, **orders(BOOK), stream_mode="messages-tuple")
    chunks = [event.data[0] for event in events if event.event == "messages"]
    tokens = [chunk["content"] for chunk in chunks if chunk["type"] == "AIMessageChunk"]
    assert "".join(tokens) == "Done | booked in Oslo"
    assert len(list(filter(None, tokens))) > 3
    state = studio.client.runs.wait(thread, graph, **says("How much annual leave do I get?"))
    assert (len(state["messages"]), state["stop_reason"]) == (8, "answered")  # with a search
    assert "knowledge" in state["domains"]


def test_both_agents_give_the_same_trace(studio):
    made = {
        "search_documents": {"query": "年假"},
        "open_domain": {"name": "trip"},
        **BOOK,
        "no": {},
    }
    traces = []
    for graph in AGENTS:
        state = studio.client.runs.wait(
            None, graph, **says(made), context={"pinned_domains": ["knowledge"]}
        )
        texts = [message["content"] for message in state["messages"]]
        traces.append(
            [texts, *(state[key] for key in ("domains", "steps", "sources", "stop_reason"))]
        )
    assert traces[0] == traces[1]
    assert [step["status"] for step in state["steps"][-4:]] == ["ok", "ok", "ok", "not_allowed"]
    assert state["sources"]


@pytest.mark.parametrize("graph", AGENTS)
def test_approval_and_resume(studio, thread, graph):
    paused = studio.client.runs.wait(thread, graph, **orders({"pay": {"amount": 5}}))
    assert (paused["__interrupt__"][0]["value"]["name"], studio.ran) == ("pay", [])
    state = studio.client.runs.wait(thread, graph, command={"resume": {"type": "approve"}})
    assert (state["messages"][-1]["content"], studio.ran) == ("Done | paid 5", ["pay 5"])


@pytest.mark.parametrize("graph", AGENTS)
def test_a_new_message_after_a_cancel_in_mid_tool(studio, thread, graph):
    run = studio.client.runs.create(thread, graph, **orders({**BOOK, "hang": {}}))
    wait_for(lambda: "booked in" in str(studio.client.threads.get_state(thread)["tasks"]))
    studio.client.runs.cancel(thread, run["run_id"], wait=True)
    answer = studio.client.runs.wait(thread, graph, **says("hello"))["messages"][-1]["content"]
    assert answer.startswith("Done | booked in Oslo | This call was interrupted")
    assert studio.ran == ["book Oslo", "hang"]


@pytest.mark.parametrize("graph", AGENTS)
def test_an_approved_call_does_not_run_again_after_a_cancel(studio, thread, graph):
    runs, approve = studio.client.runs, {"resume": {"decisions": [{"type": "approve"}]}}
    runs.wait(thread, graph, **orders({"pay": {"amount": 900}}))
    run = runs.create(thread, graph, command=approve)
    wait_for(lambda: studio.ran)
    runs.cancel(thread, run["run_id"], wait=True)
    [step] = runs.wait(thread, graph, command=approve)["steps"]
    assert (step["status"], studio.ran) == ("interrupted", ["pay 900"])
    with pytest.raises(Exception, match="No call is waiting"):
        runs.wait(thread, graph, command=approve)


def test_review(studio):
    inputs = {"questions": ["How long is the leave?"], "folder": "leave.md"}
    state = studio.client.runs.wait(None, "review", input=inputs)
    assert [row["file"] for row in state["rows"]] == ["leave.md"]
    assert "reply held no answer" in state["rows"][0]["cells"][0]["note"]
    [assistant] = studio.client.assistants.search(graph_id="review")
    schemas = studio.client.assistants.get_schemas(assistant["assistant_id"])
    assert schemas["input_schema"]["required"] == ["questions"]


def test_rag(studio):
    state = studio.client.runs.wait(None, "rag", **says("年假有几天？"))
    assert (state["stop_reason"], bool(state["sources"])) == ("answered", True)


@pytest.mark.parametrize("graph", AGENTS)
@pytest.mark.parametrize(
    "context", [{"allowed_domains": ["web"]}, {"driver": "x"}, {"max_steps": -1}]
)
def test_a_caller_cannot_widen_the_server(studio, graph, context):
    with pytest.raises(Exception, match=r"no domain 'web'|validation error"):
        studio.client.runs.wait(None, graph, **says("hello"), context=context)


def test_a_caller_cannot_set_a_url_a_path_or_a_tool_file(studio, closed_port):
    asked = {"base_url": f"http://127.0.0.1:{closed_port}", "docs": "none", "tools": "none.py"}
    for options in ({"context": asked}, {"config": {"configurable": asked}}):
        state = studio.client.runs.wait(None, "rag", **says("年假有几天？"), **options)
        assert (state["messages"][-1]["content"], bool(state["sources"])) == ("Done", True)
