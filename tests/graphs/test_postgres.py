"""Threads on a real PostgreSQL server, which these tests start, restart and stop."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from agents import play
from pgbouncer import pgbouncer
from processes import PATIENCE, wait_for

from toolrail.cli.main import main
from toolrail.graphs import open_threads, prebuilt_agent
from toolrail.models import ScriptedModel

pytestmark = pytest.mark.slow

psycopg = pytest.importorskip("psycopg", reason="the postgres extra is not installed")


@pytest.fixture(autouse=True)
def less_patience(monkeypatch):
    monkeypatch.setattr("toolrail.graphs.postgres._RECONNECT_SECONDS", 4)


def test_a_thread_killed_in_one_process_goes_on_in_another(url, workshop, monkeypatch, capsys):
    monkeypatch.setenv("TOOLRAIL_DATABASE_URL", url)
    with open_threads(url) as store:
        process = workshop.hang_in_a_turn(store, "t")
        process.kill()
        process.communicate(timeout=PATIENCE)
        assert main(["ask", "what happened?", "--thread", "t", *workshop.flags]) == 0
        assert capsys.readouterr().out.startswith(
            "Done | booked in Oslo | This call was interrupted"
        )
        assert workshop.ran == ["book Oslo", "hang"]
        assert [thread["question"] for thread in store.threads()] == ["what happened?"]
        assert len(store.transcript("t")) == 6
        assert main(["chat", "--delete", "t"]) == 0
        assert store.threads() == []


def test_a_restart_loses_no_finished_turn(postgres, url, build, shop, mode):
    with open_threads(url) as store:
        agent = build(ScriptedModel(["One.", "Two."]), shop.domains, checkpointer=store)
        play(agent, "第一\0问", mode)
        postgres.crash()
        postgres.start()
        texts = [message.text for message in play(agent, "again", mode)["messages"]]
    assert texts == ["第一\0问", "One.", "again", "Two."]


def test_a_store_that_has_been_busy_outlasts_a_restart(postgres, url):
    with open_threads(url) as store, ThreadPoolExecutor(8) as pool, psycopg.connect(url) as other:
        other.execute("LOCK TABLE checkpoints")  # so that each reader holds a connection
        reads = [pool.submit(store.threads) for _ in range(8)]
        blocked = "SELECT FROM pg_locks WHERE NOT granted"
        wait_for(lambda: other.execute(blocked).rowcount == 4)
        other.commit()
        other.close()
        assert [read.result() for read in reads] == [[]] * 8
        postgres.crash()
        postgres.start()
        assert store.threads() == []


def test_an_outage_in_mid_turn_is_a_clear_error(postgres, url, shop):
    def script(messages):
        if messages[-1].text == "crash":
            postgres.crash()
        return "Ok."

    with open_threads(url) as store:
        agent = prebuilt_agent(ScriptedModel(script), shop.domains, checkpointer=store)
        play(agent, "first")
        try:
            with pytest.raises(ConnectionError, match="Check that it is running"):
                play(agent, "crash", durability="sync")
            with pytest.raises(ConnectionError, match="Check that it is running") as refused:
                open_threads(url)
        finally:
            postgres.start()
        assert "hunter2" not in str(refused.value)
        texts = [message.text for message in play(agent, "last")["messages"]]
    assert texts[:2] + texts[-2:] == ["first", "Ok.", "last", "Ok."]


def test_processes_may_set_up_a_new_database_at_once(url):
    def count_threads(_):
        with open_threads(url) as store:
            return len(store.threads())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_threads, range(4))) == [0] * 4


@pytest.mark.parametrize("connections", [1, 3])
def test_starts_behind_pgbouncer_leave_no_lock(postgres, url, shop, connections):
    def start_and_ask(number):
        with open_threads(pooled) as store:
            agent = prebuilt_agent(ScriptedModel(["Hello."]), shop.domains, checkpointer=store)
            play(agent, "hi", config={"configurable": {"thread_id": str(number)}})

    with pgbouncer(postgres, url, connections) as pooled, ThreadPoolExecutor(4) as pool:
        list(pool.map(start_and_ask, range(6)))
        with open_threads(pooled) as store:
            assert store.execute("SELECT pid FROM pg_locks WHERE locktype = 'advisory'") == []
            assert [len(store.transcript(thread)) for thread in store.thread_ids()] == [2] * 6


def test_a_start_that_waits_for_a_lock_says_so(url, monkeypatch):
    monkeypatch.setattr("toolrail.graphs.postgres._SETUP_SECONDS", 0.2)
    open_threads(url).close()
    with psycopg.connect(url) as other:
        other.execute("LOCK TABLE toolrail_format")
        with pytest.raises(ConnectionError, match="pg_stat_activity"):
            open_threads(url)
