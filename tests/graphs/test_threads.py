import sqlite3
from contextlib import closing

import pytest
from agents import THREAD, play

from toolrail.graphs import Limits, handbuilt_agent, open_threads, prebuilt_agent, prompts
from toolrail.models import ScriptedModel


def echo(messages):
    return f"You said: {messages[-1].text}"


def test_a_long_thread_keeps_every_turn_and_grows_linearly(shop, tmp_path):
    sizes = []
    with open_threads(tmp_path / "threads.db") as store:
        limits = Limits(history_turns=3)
        agent = handbuilt_agent(
            ScriptedModel(echo), shop.domains, limits=limits, checkpointer=store
        )
        asked = [f"第{number}问 " * 300 for number in range(10, 40)]
        for question in asked:
            state = play(agent, question)
            sizes.append(
                store.conn.execute("SELECT sum(length(checkpoint)) FROM checkpoints").fetchone()[0]
            )
        assert len(state["messages"]) == 6
        assert [message.text for message in store.transcript("1")[::2]] == asked
    assert sizes[29] - sizes[19] < 1.1 * (sizes[19] - sizes[9])


def test_a_history_that_is_passed_in_at_once_is_kept_whole(shop, tmp_path):
    history = [message for n in range(5) for message in [("user", f"q{n}"), ("ai", f"a{n}")]]
    with open_threads(tmp_path / "threads.db") as store:
        limits = Limits(history_turns=2)
        agent = prebuilt_agent(
            ScriptedModel(["a4"]), shop.domains, limits=limits, checkpointer=store
        )
        play(agent, {"messages": history[:-1]})
        assert [message.text for message in store.transcript("1")] == [text for _, text in history]


def test_either_graph_goes_on_with_the_others_thread(shop, tmp_path, mode):
    for build in (prebuilt_agent, handbuilt_agent, prebuilt_agent):
        with open_threads(tmp_path / "threads.db") as store:
            state = play(build(ScriptedModel(echo), shop.domains, checkpointer=store), "hi", mode)
    assert len(state["messages"]) == 6


def test_the_model_is_told_that_an_unfinished_request_was_stopped(build, shop, tmp_path, mode):
    def reply(messages):
        if messages[-1].text == "refund order 7":
            raise ConnectionError
        return "Ok."

    model = ScriptedModel(reply)
    with open_threads(tmp_path / "threads.db") as store:
        agent = build(model, shop.domains, checkpointer=store)
        with pytest.raises(ConnectionError):
            play(agent, "refund order 7", mode)
        play(agent, {"messages": [("user", "I am Ann."), ("user", "hi")]}, mode)
        state = play(agent, "bye", mode)
    stored = ["refund order 7", "I am Ann.", "hi", "Ok.", "bye"]
    note = prompts.STOPPED
    assert [m.text for m in model.requests[-1].messages[1:]] == [stored[0], note, *stored[1:]]
    assert [m.text for m in state["messages"]] == [*stored, "Ok."]


def test_a_thread_whose_turns_all_fail_is_still_trimmed(build, shop, tmp_path):
    def refuse(messages):
        raise ConnectionError

    asked = [f"question {number}" for number in range(5)]
    with open_threads(tmp_path / "threads.db") as store:
        limits = Limits(history_turns=2)
        agent = build(ScriptedModel(refuse), shop.domains, limits=limits, checkpointer=store)
        for question in asked:
            with pytest.raises(ConnectionError):
                play(agent, question)
        assert [m.text for m in agent.get_state(THREAD).values["messages"]] == asked[-2:]
        assert [m.text for m in store.transcript("1")] == asked


def test_a_newer_format_is_refused_and_left_alone(shop, tmp_path):
    path = tmp_path / "threads.db"
    with open_threads(path) as store:
        play(handbuilt_agent(ScriptedModel(echo), shop.domains, checkpointer=store), "hi")
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE toolrail_format SET version = version + 1")
        with pytest.raises(ValueError, match="newer toolrail"):
            open_threads(path)
        db.execute("UPDATE toolrail_format SET version = version - 1")
    with open_threads(path) as store:
        assert len(store.get(THREAD)["channel_values"]["messages"]) == 2


def test_a_damaged_file_is_named_and_kept(tmp_path):
    path = tmp_path / "threads.db"
    path.write_text("not a database" * 100)
    with pytest.raises(OSError, match=r"threads\.db.*move the file"):
        open_threads(path)
    assert path.read_text() == "not a database" * 100
