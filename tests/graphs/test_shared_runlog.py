"""The run log in PostgreSQL, which several machines share."""

import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pgbouncer import pgbouncer

from toolrail.graphs.runlog import Run, RunLog
from toolrail.graphs.runlog.stats import summarise
from toolrail.graphs.settings import Settings

DECIDED = {"tool": "refund", "decision": "approve", "asker": "ann", "caller": "bob"}


def fill(log):
    failed = {"tool": "a", "args": {}, "status": "error", "result": "no 工资 100%?", "seconds": 0.1}
    log.record(Run("工资\0?", run_id="one", thread="t", steps=[failed], offered=["a"], seconds=1.1))
    log.record(Run("other", run_id="two", thread="u", missed=["web"], input_tokens=7))
    log.rate("one", "up")
    log.rate("one", "down", "工资 is wrong")
    for _ in range(2):
        log.record_decision("call", DECIDED)


def contents(log):
    untimed = [row | {"time": None} for row in [*log.recent(), *log.decisions(-1)]]
    return summarise(log), untimed, log.feedback(["one", "two"]), log.get(2)["run_id"]


def test_it_acts_as_the_file_does(url, tmp_path):
    logs = [RunLog(tmp_path / "runs.db"), RunLog(url)]
    for log in logs:
        fill(log)
    assert contents(logs[0]) == contents(logs[1])
    for log in logs:
        log.forget("t")
    assert contents(logs[0]) == contents(logs[1])
    assert "工资" not in str(contents(logs[1]))
    with pytest.raises(ValueError, match="no run"):
        logs[1].get(10**30)
    assert [log.clear() for log in logs] == [2, 2]
    assert summarise(logs[0]) == summarise(logs[1])


def test_machines_share_it_behind_pgbouncer(postgres, url):
    def machine(name):
        log = RunLog(pooled)
        for number in range(110):
            log.record(Run("q", run_id=f"{name}{number}"))

    with pgbouncer(postgres, url, 2) as pooled, ThreadPoolExecutor(4) as pool:
        list(pool.map(machine, "abcd"))
        RunLog(pooled).rate("a7", "up")
        runs = RunLog(pooled).recent(-1)
    assert len(runs) == len({run["run_id"] for run in runs}) == 440
    assert [run["run_id"] for run in runs if run["rating"]] == ["a7"]


def test_the_setting_moves_this_machines_log(url, monkeypatch):
    local = Settings.from_env().log()
    fill(local)
    before, file = contents(local), local.path.read_bytes()
    monkeypatch.setenv("TOOLRAIL_DATABASE_URL", url)
    assert contents(Settings.from_env().log()) == before
    local.path.write_bytes(file)  # as a kill leaves it, between the copy and the erasing
    assert contents(Settings.from_env().log()) == before
    Settings.from_env().forget("t")
    assert RunLog(url).get("one")["question"] == ""
    assert not any("工资".encode() in file.read_bytes() for file in local.path.parent.iterdir())


def test_released_logs_are_merged_in_order_of_time(url, tmp_path):
    RunLog(url).record(Run("newest"))
    for release in ("0.3.0", "0.2.0", "0.1.0"):
        with zipfile.ZipFile(Path(__file__).parents[1] / f"released/{release}.zip") as archive:
            archive.extractall(tmp_path / release)
        runs = RunLog(url, move_from=tmp_path / release / "runs.db").recent(-1)
    assert len(runs) == len({run["run_id"] for run in runs}) == 19
    assert [run["time"] for run in runs] == sorted((run["time"] for run in runs), reverse=True)


def test_a_local_log_stays_while_the_database_is_out_of_reach(postgres, tmp_path, caplog):
    local = RunLog(tmp_path / "runs.db")
    fill(local)
    RunLog(postgres.url("missing"), move_from=local.path).record(Run("q"))
    assert "not logged" in caplog.text
    assert "hunter2" not in caplog.text
    assert len(local.recent()) == 2


def test_a_damaged_local_log_is_named_and_kept(url, tmp_path, caplog):
    file = tmp_path / "runs.db"
    file.write_text("not a database" * 100)
    log = RunLog(url, move_from=file)
    log.record(Run("q"))
    assert (len(log.recent()), file.read_text()) == (1, "not a database" * 100)
    assert str(file) in caplog.text
