import json
import os
import threading
from pathlib import Path

import pytest
from chat_server import Reply, call
from processes import PATIENCE, Workshop

from toolrail.cli.main import main

HANDBOOK = str(Path(__file__).parents[2] / "examples" / "handbook")
POWER = [Reply(calls=[call("calculator", expression="2^10")]), "It is 1024."]


@pytest.mark.parametrize("graph", ["prebuilt", "handbuilt"])
def test_the_answer_goes_to_stdout_and_the_trace_to_stderr(serve, capsys, graph):
    serve(POWER)
    assert main(["ask", "Calculate 2^10", "--graph", graph]) == 0
    out, err = capsys.readouterr()
    assert out == "It is 1024.\n"
    assert err.splitlines() == [
        "route: calculation",
        '→ calculator(expression="2^10")',
        "  ← 2^10 = 1024",
    ]


def test_json(serve, capsys):
    serve(POWER)
    main(["ask", "Calculate 2^10", "--json"])
    step = {"tool": "calculator", "args": {"expression": "2^10"}, "status": "ok"}
    result = json.loads(capsys.readouterr().out)
    assert [figure["source"] for figure in result.pop("figures")] == ["calculator"]
    assert result == {
        "answer": "It is 1024.",
        "domains": ["calculation"],
        "steps": [step | {"result": "2^10 = 1024"}],
        "sources": [],
        "warnings": [],
        "stop_reason": "answered",
    }


def test_a_chinese_question_survives_an_ascii_locale(serve):
    server = serve(["好"])
    main(["ask", "你好".encode().decode("ascii", "surrogateescape")])
    assert server.requests[0]["messages"][-1]["content"] == "你好"


@pytest.mark.slow
def test_the_answer_streams(serve, tmp_path):
    seen = threading.Event()
    serve([Reply(deltas=[{"content": "First words, "}, seen, {"content": "last words."}])])
    process = Workshop(tmp_path).start("ask", "hello")
    assert process.stdout.read(5) == "First"
    seen.set()
    assert process.stdout.read() == " words, last words.\n"
    assert process.wait(PATIENCE) == 0


def test_rag_shows_sources_and_warnings(serve, capsys):
    serve(["It is 987 days."])
    main(["ask", "How many days of annual leave?", "--docs", HANDBOOK, "--graph", "rag"])
    err = capsys.readouterr().err
    assert "uncited sources: leave.md#1" in err
    assert "warning: No source was found for these figures: 987" in err


def test_a_models_text_cannot_steer_the_terminal(serve, capsys):
    serve([Reply(calls=[call("x\x1b[2J", a="\x1b]0;x\x07")]), "\x1b[2J[bold]hi[/bold]"])
    main(["ask", "hello"])
    out, err = capsys.readouterr()
    assert out == "[2J[bold]hi[/bold]\n"
    assert "\x1b" not in err


def test_without_a_terminal_a_call_that_needs_approval_does_not_run(workshop, capsys):
    main(["ask", '{"pay": {"amount": 5}, "book": {"city": "Oslo"}}', "--json", *workshop.flags])
    steps = json.loads(capsys.readouterr().out)["steps"]
    assert ([step["status"] for step in steps], workshop.ran) == (["rejected", "ok"], ["book Oslo"])


def test_a_users_tool_replaces_the_built_in_one_of_its_name(serve, capsys, tmp_path):
    serve(POWER)
    (tmp_path / "mine.py").write_text(
        'def calculator(expression: str) -> str:\n    "Calculate a sum."\n    return "mine"\n'
    )
    main(["ask", "Calculate 2^10", "--json", "--tools", str(tmp_path / "mine.py")])
    assert json.loads(capsys.readouterr().out)["steps"][0]["result"] == "mine"


def test_runs_are_logged_unless_switched_off(serve, monkeypatch):
    serve(["Hello."] * 2)
    log = Path(os.environ["TOOLRAIL_HOME"]) / "runs.db"
    for switch in ("off", "on"):
        monkeypatch.setenv("TOOLRAIL_RUN_LOG", switch)
        main(["ask", "hello"])
        assert log.exists() == (switch == "on")


@pytest.mark.parametrize(
    ("args", "environment", "cause"),
    [
        ([" "], {}, "question is empty"),
        (["hi", "--docs", "no/such"], {}, "no folder no/such"),
        (["hi", "--graph", "rag"], {}, "--docs"),
        (["hi", "--only", "calculater"], {}, "calculator"),
        (["hi"], {"TOOLRAIL_OFFLINE": "maybe"}, "on or off"),
        (
            ["hi", "--thread", "t"],
            {"TOOLRAIL_DATABASE_URL": "mysql://u:secret@h/d"},
            "postgresql://",
        ),
        (["hi"], {"OPENAI_BASE_URL": "http://127.0.0.1:{port}/v1"}, "127.0.0.1"),
    ],
)
def test_bad_input_gets_one_line(serve, capsys, monkeypatch, closed_port, args, environment, cause):
    serve([])
    for name, value in environment.items():
        monkeypatch.setenv(name, value.format(port=closed_port))
    assert main(["ask", *args]) == 1
    out, err = capsys.readouterr()
    [line] = [line for line in err.splitlines() if not line.startswith("route:")]
    assert (out, line[:7]) == ("", "error: ")
    assert cause in line
    assert "secret" not in line


def test_a_wrong_key_gets_one_line_and_the_thread_goes_on(serve, capsys):
    serve([Reply(status=401, body={"error": {"message": "Bad key key-for-tests"}}), "Hello."])
    assert main(["ask", "hi", "--thread", "t"]) == 1
    assert "key-for-tests" not in capsys.readouterr().err
    assert main(["ask", "hello", "--thread", "t"]) == 0
    stored = b"".join(p.read_bytes() for p in Path(os.environ["TOOLRAIL_HOME"]).glob("*.db*"))
    assert b"hello" in stored
    assert b"key-for-tests" not in stored


def test_a_question_without_quotes_gets_a_hint(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["ask", "What", "is", "the", "fee"])
    assert "is the fee. Put a text that has spaces in quotes." in capsys.readouterr().err
