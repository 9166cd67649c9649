import contextlib
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from toolrail.graphs.runlog import Run, RunLog
from toolrail.graphs.runlog.schema import FORMAT
from toolrail.graphs.runlog.stats import summarise


@pytest.fixture
def log(tmp_path):
    return RunLog(tmp_path / "new folder #1" / "runs.db")


def step(tool="a", status="ok", seconds=0.1, result="fine", **args):
    return {"tool": tool, "args": args, "status": status, "result": result, "seconds": seconds}


def stored(log):
    return b"".join(file.read_bytes() for file in log.path.parent.iterdir())


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(statement)


def test_a_log_that_was_never_written_is_empty_and_stays_absent(log):
    assert (summarise(log)["runs"], log.recent(), log.clear()) == (0, [], 0)
    assert not log.path.parent.exists()


def test_a_run_comes_back_as_it_was(log):
    run = Run("年假?", "十天", ["hr"], ["web"], ["a"], [step(n=1)], "max_steps", 7, 3, 1.5)
    log.record(Run("first"))
    log.record(run)
    assert log.get(2).items() >= vars(run).items()
    assert [found["id"] for found in log.recent()] == [2, 1]
    assert log.path.stat().st_mode & 0o077 == 0
    for missing in (3, "abc", 10**30):
        with pytest.raises(ValueError, match="no run"):
            log.get(missing)


def test_the_figures(log):
    for n in range(1, 21):
        log.record(Run("q", offered=["a", "b", "idle"], steps=[step(seconds=n)], input_tokens=5))
    failures = [
        step("b", "error", 1, "Down"),
        step("b", "error", 1, "Down"),
        *(step("b", "error", 2, f"No city '{city}'") for city in "xyz"),
        step("b", "ok", 3),
        step("b", "rejected", 99),
        step("ghost", "not_allowed", 0),
    ]
    log.record(Run("q", offered=["b"], missed=["web"], steps=failures, stop_reason="max_steps"))
    summary = summarise(log)
    a, b, ghost, idle = summary["tools"]
    assert (a["call_rate"], a["success_rate"], a["p50_seconds"], a["p95_seconds"]) == (1, 1, 10, 19)
    assert b == {
        "name": "b",
        "offered": 21,
        "calls": 7,
        "call_rate": 1 / 21,
        "failures": 5,
        "success_rate": 1 / 6,
        "p50_seconds": 2,
        "p95_seconds": 3,
        "commonest_error": "No city 'x'",
    }
    assert (ghost["call_rate"], idle["call_rate"], idle["success_rate"]) == (None, 0, None)
    assert (summary["never_called"], summary["often_failing"]) == (["idle"], ["b"])
    assert summary["stop_reasons"] == {"answered": 20, "max_steps": 1}
    assert (summary["router_misses"], summary["missed_domains"]) == (1, {"web": 1})
    assert summary["input_tokens"] == 100


def test_threads_and_processes_lose_no_row(log):
    code = (
        "import sys; from toolrail.graphs.runlog import Run, RunLog; print(flush=True); input();"
        "[RunLog(sys.argv[1]).record(Run('p')) for _ in range(25)]"
    )
    command, pipe = [sys.executable, "-c", code, log.path], subprocess.PIPE
    others = [subprocess.Popen(command, stdin=pipe, stdout=pipe) for _ in range(4)]
    for other in others:
        other.stdout.readline()
    with ThreadPoolExecutor(20) as pool:
        pool.map(lambda other: other.communicate(b"\n"), others)
        pool.map(log.record, [Run("t", steps=[step()])] * 200)
    summary = summarise(log)
    assert (summary["runs"], summary["tools"][0]["calls"]) == (300, 200)


def test_a_log_that_cannot_be_written_warns_once(tmp_path, caplog):
    (tmp_path / "file").write_text("")
    log = RunLog(tmp_path / "file" / "runs.db")
    log.record(Run("q"))
    log.record(Run("q"))
    assert caplog.text.count("was not logged") == 1


def test_a_locked_log_gives_up_and_works_later(log, monkeypatch):
    monkeypatch.setattr("toolrail.graphs.runlog.schema.FORMAT", replace(FORMAT, wait=0.05))
    log.record(Run("before"))
    with contextlib.closing(sqlite3.connect(log.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        log.record(Run("during"))
        assert summarise(log)["runs"] == 1
    log.record(Run("after"))
    assert [run["question"] for run in log.recent()] == ["after", "before"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: execute(path, "PRAGMA user_version = 99"), "newer toolrail"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "another program"),
        (lambda path: path.write_text("not a database " * 100), "damaged"),
    ],
)
def test_a_file_that_is_not_ours_is_left_alone(log, spoil, message):
    log.record(Run("q"))
    spoil(log.path)
    before = log.path.read_bytes()
    log.record(Run("q"))
    for action in (log.clear, log.recent, lambda: summarise(log)):
        with pytest.raises(ValueError, match=message):
            action()
    assert log.path.read_bytes() == before


def test_clearing_leaves_no_text_behind(log):
    log.record(Run("a private matter", steps=[step(status="error", result="private too")]))
    assert log.clear() == 1
    assert b"private" not in stored(log)
    log.record(Run("q"))
    assert log.recent()[0]["id"] == 2


def test_odd_values_are_still_logged(log):
    loop = []
    loop += [loop, loop, loop]
    odd = step(loop=loop, raw=b"\xff", nan=float("nan"), keys={1: {2}}, result="x" * 10**6)
    log.record(Run("half \ud83d", steps=[odd, step(seconds=None, status="error", result=None)]))
    assert len(log.get(1)["steps"][0]["result"]) == 4001
    assert log.get(1)["steps"][0]["args"]["nan"] == "nan"
    assert summarise(log)["tools"][0]["calls"] == 2


def test_masking_leaves_names_countable(log):
    log.record(
        Run("q", offered=["set_password"], steps=[step("set_password", password="password")])
    )
    assert [(t["name"], t["call_rate"]) for t in summarise(log)["tools"]] == [("set_password", 1)]


def test_secrets_reach_no_row(log, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "LEAK/from+env")
    rng = random.Random(4)
    secrets = [
        "LEAK/from+env",
        "LEAK%2Ffrom%2Benv",
        "LEAK-in-argument",
        '{"password": "LEAK"',
        "{'api_key': 'LEAK'}",
        "https://example.org/?access_token=LEAK&x=1",
        "postgres://me:LEAK@db/x",
        "Bearer LEAK56789012345",
        "sk-LEAK567890123456789",
    ]
    for secret in secrets * 5:
        text = f"{'.' * rng.choice([0, 190, rng.randint(3950, 4000)])} {secret} end"
        call = step(status="error", result=text, login={"apiKey": "LEAK-in-argument"}, max_tokens=5)
        log.record(Run(text, text, steps=[call]))
    assert b"LEAK" not in stored(log)
    assert log.get(1)["steps"][0]["args"] == {"login": {"apiKey": "***"}, "max_tokens": 5}
