"""What the run log keeps of who asked, who decided, and what it cost."""

import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from agents import alone, calls, play
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from toolrail.cli.main import main
from toolrail.graphs import Router, RunLog, rag_pipeline, rag_tool
from toolrail.graphs.runlog import Run
from toolrail.graphs.runlog.stats import summarise
from toolrail.models import ScriptedModel


def by(caller):
    return {"configurable": {"thread_id": "order-7", "caller": caller}}


def costing(reply, read, written, cached=0):
    reply.usage_metadata = {
        "input_tokens": read,
        "output_tokens": written,
        "total_tokens": read + written,
        "input_token_details": {"cache_read": cached},
    }
    return reply


def test_a_decision_is_logged_before_its_call_starts(build, mode, capsys):
    log, seen = RunLog(Path(os.environ["TOOLRAIL_HOME"]) / "runs.db"), []

    @tool
    def refund(amount: int, password: str) -> str:
        """Refund an amount."""
        seen.extend(log.decisions())
        return "refunded"

    refund.metadata = {"needs_approval": True}
    made = [calls(("refund", {"amount": amount, "password": "hunter22"})) for amount in (900, 800)]
    model = ScriptedModel([*made, AIMessage("Ok.", response_metadata={"model_name": "glm"})])
    agent = build(model, alone(refund), checkpointer=InMemorySaver(), run_log=log)
    play(agent, "refund", mode, by("ann"))
    action = {"name": "refund", "args": {"amount": 90, "password": "hunter22"}}
    play(agent, Command(resume={"type": "edit", "edited_action": action}), mode, by("bob"))
    play(agent, Command(resume={"type": "reject", "message": "no"}), mode, by("cy"))

    assert [(d["caller"], d["thread"], d["args"]["amount"]) for d in seen] == [
        ("bob", "order-7", 90)
    ]
    [run] = log.recent()
    assert (run["thread"], run["model"], run["caller"]) == ("order-7", "glm", "ann")
    decided = [(d["decision"], d["caller"], d["message"]) for d in run["decisions"]]
    assert decided == [("edit", "bob", None), ("reject", "cy", "no")]
    assert summarise(log)["decisions"] == {"edit": 1, "reject": 1}
    for view in (["--decisions"], ["--run", "1"]):
        assert main(["stats", *view]) == 0
        assert "bob" in capsys.readouterr().out
    assert "hunter22" not in json.dumps([run, log.decisions()])
    log.clear()
    assert log.decisions() == []


def test_nested_and_cached_tokens_are_counted(build, mode, tmp_path):
    inner = ScriptedModel([costing(AIMessage("Ten days."), 100, 7, cached=60)])
    pipeline = rag_pipeline(inner, RunnableLambda(lambda _: [Document("Ten days.", id="a")]))
    asks = costing(calls(("ask_documents", {"question": "leave?"})), 20, 2)
    model = ScriptedModel([asks, costing(AIMessage("Ten days."), 30, 3, cached=20)])
    log = RunLog(tmp_path / "runs.db")
    play(build(model, alone(rag_tool(pipeline)), run_log=log), "leave?", mode)
    summary = summarise(log)
    assert [summary[f"{kind}_tokens"] for kind in ("input", "output", "cached")] == [150, 12, 80]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_log_is_migrated_whole(tmp_path, release):
    with zipfile.ZipFile(Path(__file__).parents[1] / "released" / f"{release}.zip") as archive:
        path = archive.extract("runs.db", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        before = [json.loads(trace) for (trace,) in db.execute("SELECT trace FROM traces")]
    log = RunLog(path)
    log.record(Run("new", cached_tokens=5))
    new, *old = log.recent()
    assert all(was.items() <= run.items() for was, run in zip(before, old[::-1], strict=True))
    assert (old[0].keys(), old[0]["user"], old[0]["run_id"]) == (new.keys(), None, str(len(old)))
    log.rate(old[0]["run_id"], "down")
    assert [run["rating"] for run in log.recent(3)] == [None, "down", None]
    assert (summarise(log)["runs"], summarise(log)["cached_tokens"]) == (len(before) + 1, 5)


def test_the_tokens_of_the_routers_model_are_counted(build, shop, mode, tmp_path):
    router = Router(shop.domains, model=ScriptedModel([costing(AIMessage("weather"), 40, 1)]))
    model, log = ScriptedModel([costing(AIMessage("Ok."), 5, 2)]), RunLog(tmp_path / "runs.db")
    play(build(model, shop.domains, router=router, run_log=log), "brolly or parasol?", mode)
    assert (log.get(1)["input_tokens"], log.get(1)["output_tokens"]) == (45, 3)
