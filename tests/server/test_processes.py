"""Two servers on one store, and what no page can show: races, timeouts and a slow index."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from browsing import held
from chat_server import Reply, call
from processes import wait_for
from web import Visitor, last_event, served

from toolrail.graphs import Limits, handbuilt_agent, open_threads
from toolrail.graphs.threads import lease
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.server import assistant
from toolrail.tools import calculator

REFUND = Reply(calls=[call("refund", order="A", amount=10)])


@pytest.fixture
def both(office):
    """One browser, as each of two servers sees it, and a thread for a request that takes long."""
    with served(**office.settings) as url, ThreadPoolExecutor() as pool:
        first, second = Visitor(office.url), Visitor(url)
        second.cookies = first.cookies
        yield first, second, pool


def test_another_server_follows_and_stops_a_run(office, both):
    first, second, pool = both
    question = office.question("Tell me", Reply("So far" + " " * 3000, gap=0.1, piece=6))
    asking = pool.submit(first.ask, question)
    wait_for(lambda: office.requests[question])
    assert second.read()[-1]["running"]
    assert second.post("conversations/a", json={"question": "Hi"}).status_code == 409
    following = pool.submit(second.get, "conversations/a/events")
    wait_for(lambda: "So far" in first.read()[-1]["html"])
    second.post("conversations/a/stop")
    for view in (asking.result(), last_event(following.result())):
        assert (view["error"]["code"], view["text"].strip()) == ("stopped", "So far")


def test_a_conversation_deleted_during_a_run_stays_deleted(office, both):
    first, second, pool = both
    reply, go_on = held("So far")
    asking = pool.submit(first.ask, question := office.question("Tell me", reply))
    wait_for(lambda: office.requests[question])
    second.delete("conversations/a").raise_for_status()
    go_on.set()
    asking.result()
    assert first.get("conversations").json() == []
    assert first.get("conversations/a").status_code == 404


def test_a_programs_run_does_not_bring_a_deleted_thread_back(build, tmp_path):
    with open_threads(tmp_path / "t.db") as store, open_threads(tmp_path / "t.db") as other:
        model = ScriptedModel(lambda messages: other.delete_thread("1") or "Secret.")
        asked = {"messages": [("user", "Hi")]}, {"configurable": {"thread_id": "1"}}
        with pytest.raises(ValueError, match="deleted"):
            build(model, [calculator], checkpointer=store).invoke(*asked)
        assert store.thread_ids() == store.execute("SELECT 1 FROM writes") == []
        handbuilt_agent(ScriptedModel(["Hello."]), [calculator], checkpointer=store).invoke(*asked)
        assert len(store.transcript("1")) == 2


def test_an_approval_and_a_question_at_once_have_one_winner(office, both):
    first, second, pool = both
    for name in "abcdef":
        office.reset()
        (card,) = first.ask(office.question("Refund", REFUND, "Done."), name)["approvals"]
        asking = pool.submit(second.post, f"conversations/{name}", json={"question": "Hi"})
        decided = first.decide(card, "approve", name)
        assert 200 in (asking.result().status_code, decided.status_code)
        outcome = first.read(name)[0]["cards"][0]["outcome"]
        result = decided.status_code, outcome, len(office.paid)
        assert result in [(200, "ran", 1), (409, "withdrawn", 0)]


@pytest.mark.parametrize("typed", ["NaN", "nan", "inf", "1e999"])
def test_an_edit_must_be_a_finite_number(office, typed):
    visitor = Visitor(office.url)
    (card,) = visitor.ask(office.question("Refund", REFUND))["approvals"]
    refused = last_event(visitor.decide(card, "edit", changes={"amount": typed}))
    assert (refused["error"]["code"], refused["approvals"]) == ("invalid_edit", [card])
    assert office.paid == []


def test_a_timed_out_turn_keeps_its_text_and_is_asked_again(office):
    question = office.question("Tell me", Reply("It is 77" + " " * 800, gap=0.1, piece=8), "Whole.")
    with served(limits=Limits(model_timeout=2)) as url:
        visitor = Visitor(url)
        visitor.ask(question)
        (turn,) = visitor.read()
        assert (turn["ending"], turn["unchecked"]) == ("model_timeout", True)
        assert turn["text"].strip() == "It is 77"
        assert last_event(visitor.post("conversations/a/retry"))["text"] == "Whole."
        assert visitor.post("conversations/a/retry").status_code == 409


def test_an_answer_says_that_the_index_is_behind(office, monkeypatch):
    visitor, read, sync = Visitor(office.url), threading.Event(), KnowledgeBase.refresh
    assert visitor.ask("Hi")["index"] == "current"
    monkeypatch.setattr(assistant, "_SECONDS_FOR_SYNC", 0.05)
    monkeypatch.setattr(KnowledgeBase, "refresh", lambda self: read.wait(60) and sync(self))
    try:
        visitor.ask("Hello")
        body = {"messages": [{"role": "user", "content": "Hi"}]}
        reply = visitor.post(f"{office.url}/v1/chat/completions", json=body).json()
    finally:
        read.set()
    assert [turn["index"] for turn in visitor.read()] == ["current", "behind"]
    assert "still being read" in reply["choices"][0]["message"]["content"]


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_lease_has_one_holder_until_it_runs_out(kind, request, tmp_path, monkeypatch):
    place = request.getfixturevalue("url") if kind == "postgres" else tmp_path / "t.db"
    with open_threads(place) as store:
        killed, later = lease.Lease(store, "1"), lease.Lease(store, "1")
        assert (killed.take(), later.take(), later.watch()) == (True, False, True)
        monkeypatch.setattr(lease, "LEASE_SECONDS", -1)
        assert killed.renew()
        assert (later.watch(), later.take(), killed.renew()) == (False, True, None)
