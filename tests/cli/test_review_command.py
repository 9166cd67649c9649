import csv
import io
import json
import signal
import subprocess
import sys

import openpyxl
import pytest
from chat_server import Reply, call
from processes import PATIENCE, wait_for
from reviewing import LAW, TERM, contract, of_cells, over_http, write

from toolrail.cli.main import main

FILES = {"a.md": contract("Ohio"), "=b.md": contract("北京", None), "scan.pdf": b"%PDF-1.4 no"}


@pytest.fixture
def review(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "docs", FILES)
    return lambda *flags: main(["review", "--docs", "docs", *flags])


def test_it_prints_the_table_and_a_second_run_is_free(review, serve, capsys):
    server = serve(over_http)
    assert review("--ask", LAW, "--ask", TERM) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[1].split() == ["=b.md", "北京", "(absent)"]
    assert "scan.pdf" in out and "scan.pdf" in err
    review("--ask", LAW, "--json")
    assert of_cells(json.loads(capsys.readouterr().out)["rows"], "answer")["a.md"] == ["Ohio"]
    assert len(server.requests) == 2


def test_one_file_against_a_checklist_is_on_its_side(review, serve, capsys, tmp_path):
    serve(over_http)
    (tmp_path / "list.txt").write_text(f"{LAW}\r\n\r\n{TERM}\r\n", "utf-16")
    review("--questions", "list.txt", "--folder", "a.md")
    assert "“The term is two years.” [a.md#1]" in capsys.readouterr().out
    review("--questions", "list.txt", "--folder", "a.md", "--out", "a.csv")
    lines = list(csv.reader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig"))))
    assert [line[1:3] for line in lines[1:]] == [[LAW, "Ohio"], [TERM, "two years"]]


def test_the_workbook_has_quotes_beside_answers_and_marks_doubts(review, serve, tmp_path):
    serve(over_http)
    review("--ask", LAW, "--out", "table.xlsx")
    _, first, second, skipped = openpyxl.load_workbook(tmp_path / "table.xlsx").active.iter_rows()
    assert (first[0].value, first[0].data_type) == ("=b.md", "s")
    assert [cell.value for cell in second[1:3]] == ["Ohio", contract().splitlines()[-1]]
    assert skipped[1].fill.fill_type and not second[1].fill.fill_type


def test_a_failed_request_has_its_row_and_fails_the_command(review, serve, capsys):
    serve(lambda body: Reply(status=400, body={}) if "Ohio" in str(body) else over_http(body))
    assert review("--ask", LAW) == 1
    out, err = capsys.readouterr()
    assert "北京" in out and "HTTP 400" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--ask"),
        (["--questions", "none.txt"], "no file"),
        (["--ask", LAW, "--out", "table.pdf"], ".xlsx"),
        (["--ask", LAW, "--out", "none/table.csv"], "no folder"),
        (["--ask", LAW, "--folder", "leases"], "leases"),
        (["--ask", LAW, "--at-once", "0"], "1 or more"),
    ],
)
def test_bad_input_costs_no_request(review, serve, capsys, flags, cause):
    server = serve(over_http)
    assert review(*flags) == 1
    assert cause in capsys.readouterr().err and not server.requests


@pytest.mark.parametrize(("typed", "requests"), [("\n", 0), ("y\n", 52)])
def test_a_large_review_asks_at_a_terminal(
    review, serve, capsys, monkeypatch, tmp_path, typed, requests
):
    server = serve(over_http)
    write(tmp_path / "docs", {f"{n}.md": contract() for n in range(50)})
    keyboard = io.StringIO(typed)
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    review("--ask", LAW)
    assert "52 files" in capsys.readouterr().err and len(server.requests) == requests


def test_ask_reviews_with_the_same_model(review, serve, capsys):
    def reply(body):
        last = body["messages"][-1]["content"]
        if "<document>" in last:
            return over_http(body)
        if "Reviewed" in last:
            return "Done."
        return Reply(calls=[call("review_documents", questions=[LAW])])

    serve(reply)
    assert main(["ask", "Make a table", "--docs", "docs", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert "Ohio" in result["steps"][-1]["result"] and "scan.pdf" in result["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_review_that_is_ended_resumes(review, serve, tmp_path, ending):
    write(tmp_path / "docs", {f"{n}.md": contract() for n in range(28)})
    first = serve(lambda body: Reply(over_http(body), delay=600 if first.requests[10:] else 0))
    command = [sys.executable, "-m", "toolrail", "review", "--docs", "docs", "--ask", LAW, "--yes"]
    with subprocess.Popen([*command, "--at-once", "1"], stderr=subprocess.PIPE) as process:
        wait_for(lambda: len(first.requests) == 11)
        process.send_signal(ending)
        assert b"Warning" not in process.communicate(timeout=PATIENCE)[1]
    second = serve(over_http)
    assert review("--ask", LAW) == 0
    assert len(second.requests) == 20
