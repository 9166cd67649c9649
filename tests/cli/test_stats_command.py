import json
import subprocess
import sys

import pytest

from toolrail.cli.main import main
from toolrail.graphs.runlog import Run
from toolrail.graphs.settings import Settings


@pytest.fixture
def logged():
    failed = {"tool": "get_weather", "args": {"city": "北京"}, "status": "error", "seconds": 0.25}
    for _ in range(2):
        run = Run(
            "[bold]天气\x1b[2J?",
            "It is down.",
            domains=["web"],
            missed=["travel"],
            offered=["get_weather", "web_search"],
            steps=[failed | {"result": "HTTP 503"}],
            input_tokens=600,
        )
        Settings.from_env().log().record(run)


def stats(capsys, *flags):
    assert main(["stats", *flags]) == 0
    return capsys.readouterr().out


def test_before_any_run(capsys):
    assert "No runs" in stats(capsys) and "No runs" in stats(capsys, "--runs")
    assert json.loads(stats(capsys, "--json"))["runs"] == 0


def test_the_summary(logged, capsys):
    lines = [" ".join(line.split()) for line in stats(capsys).splitlines()]
    assert set(lines) >= {
        "Tokens: 1,200 in, 0 out",
        "Stop reasons: answered 2",
        "Router misses: 2 (travel 2)",
        "get_weather 2 2 100.0% 0.0% 250 ms 250 ms HTTP 503",
        "Never called: web_search",
        "Often failing: get_weather",
    }


def test_a_past_run_is_listed_and_shown_as_text(logged, capsys):
    assert "[bold]天气[2J?" in stats(capsys, "--runs")
    shown = stats(capsys, "--run", "2")
    for part in ("[bold]天气[2J?", "missed: travel", "get_weather", "北京", "503", "It is down."):
        assert part in shown
    assert json.loads(stats(capsys, "--run", "2", "--json"))["steps"][0]["status"] == "error"
    assert main(["stats", "--run", "3"]) == 1
    assert "no run 3" in capsys.readouterr().err


def test_a_log_that_is_switched_off_can_still_be_cleared(logged, capsys, monkeypatch):
    monkeypatch.setenv("TOOLRAIL_RUN_LOG", "off")
    assert json.loads(stats(capsys, "--clear", "--json")) == {"cleared": 2}
    assert "No runs" in stats(capsys)


def test_stats_loads_no_model_library(logged):
    code = (
        "import sys; from toolrail.cli.main import main; main(['stats']);"
        "sys.exit(any(name.startswith(('lang', 'openai', 'numpy')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        (["--rating", "down"], ["b"]),
        (["--user", "ann"], ["c", "a"]),
        (["--user", "ann", "--count", "1"], ["c"]),
        (["--text", "HOTEL"], ["c", "a"]),
        (["--text", "过时"], ["b"]),
        (["--warned", "--user", "ann"], ["c"]),
        (["--since", "2020-01-01", "--until", "2999-01-01"], ["c", "b", "a"]),
        (["--since", "2999-01-01"], []),
        (["--until", "2020-01-01"], []),
    ],
)
def test_runs_are_filtered(capsys, flags, found):
    log = Settings.from_env().log()
    log.record(Run("Hotel cap?", run_id="a", user="ann"))
    log.record(Run("Leave?", run_id="b", user="bo", warnings=["12 has no source."]))
    log.record(Run("And?", "Hotels: 9.", run_id="c", caller="ann", warnings=["9 has no source."]))
    log.rate("a", "down")
    log.rate("a", None)
    log.rate("b", "down", "已经过时了")
    assert [run["run_id"] for run in json.loads(stats(capsys, "--runs", "--json", *flags))] == found


def test_a_rating_is_shown_and_is_erased_with_the_log(logged, capsys):
    log = Settings.from_env().log()
    log.rate(2, "down", "Wrong city; my token=abcdef123456")
    assert "Ratings: down 1" in stats(capsys)
    assert "Wrong city; my token=***" in stats(capsys, "--run", log.get(2)["run_id"])
    assert main(["stats", "--clear", "--user", "ann"]) == 1 and len(log.recent()) == 2
    stats(capsys, "--clear")
    assert b"Wrong city" not in log.path.read_bytes()


def test_a_decision_names_who_asked_and_who_decided(capsys):
    log = Settings.from_env().stored_runs()
    call = {"tool": "refund", "args": {}, "thread": "t"}
    log.record_decision("1", call | {"decision": "approve", "asker": "ann", "caller": "bob"})
    log.record_decision("2", call | {"decision": "withdrawn", "asker": "cy", "caller": "cy"})
    log.record_decision("3", call | {"decision": "void", "asker": "di", "caller": None})
    assert main(["stats", "--decisions"]) == 0
    rows = [line.split()[2:5] for line in capsys.readouterr().out.splitlines()[-3:]]
    assert rows == [["di", "-", "void"], ["cy", "cy", "withdrawn"], ["ann", "bob", "approve"]]
