"""What each release stored opens whole, and its paused turns go on."""

import zipfile
from pathlib import Path

import pytest
from agents import play, statuses
from langgraph.types import Command

from toolrail.graphs import RunLog, open_threads
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import knowledge_domain, with_examples


@pytest.fixture(params=["0.1.0", "0.2.0", "0.3.0"])
def stores(request, tmp_path):
    with zipfile.ZipFile(Path(__file__).parent / "released" / f"{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def threads(request, stores):
    location = stores / "threads.db"
    if request.param == "postgresql":
        location = request.getfixturevalue("url")
        with pytest.importorskip("psycopg").connect(location) as database:
            database.execute((stores / "threads.sql").read_bytes())
    with open_threads(location) as store:
        yield store


def test_a_paused_turn_goes_on_under_its_own_limits(build, shop, threads):
    model = ScriptedModel(["Refunded 90."])
    agent = build(model, shop.domains, checkpointer=threads)
    thread = {"configurable": {"thread_id": f"{build.__name__}-paused"}}
    state = play(agent, Command(resume={"type": "approve"}), config=thread)
    assert shop.ran == [("refund", 7, 90)]
    assert (statuses(state), state["stop_reason"]) == (["ok", "ok"], "answered")
    assert model.requests[0].tools == ["find_order", "refund", "receipt"]


def test_a_resumed_thread_takes_a_new_turn(build, shop, threads):
    name = f"{build.__name__}-resumed"
    agent = build(ScriptedModel(["不客气。"]), shop.domains, checkpointer=threads)
    play(agent, "谢谢", config={"configurable": {"thread_id": name}})
    said = [message.text for message in threads.transcript(name) if message.type != "tool"]
    assert said == ["你好", "你好！", "refund my order", "", "Refunded 90.", "谢谢", "不客气。"]
    assert (shop.ran, len(threads.threads())) == ([], 4)


def test_the_run_log(stores):
    runs = RunLog(stores / "runs.db").recent()
    assert (len(runs), runs[0]["answer"], statuses(runs[0])) == (6, "Refunded 90.", ["ok", "ok"])


def test_the_index(stores):
    with KnowledgeBase(stores / "index.db") as kb:
        assert [(d.id, d.page_content) for d in kb.search("年假")] == [
            ("leave.md#1", "年假\n每年十二天。")
        ]
        read_document = knowledge_domain(kb).tools[2]
        assert "每年十二天。" in read_document.invoke({"file": "leave.md"})


@pytest.mark.parametrize("stores", ["0.2.0", "0.3.0"], indirect=True)
def test_the_examples_file(stores, shop):
    orders = with_examples(shop.domains, stores / "examples.json")[0]
    assert orders.tools[1].metadata["examples"] == ["把钱退给我"]
