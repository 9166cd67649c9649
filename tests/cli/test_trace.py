"""What the terminal shows of a turn's figures, and while it waits."""

import io

from chat_server import Reply, call
from processes import wait_for
from rich.console import Console

from toolrail.cli import trace
from toolrail.cli.main import main
from toolrail.graphs.reviewing.plan import Started


def test_a_figure_is_put_right_and_traced_on_request(serve, capsys):
    calculate = Reply(calls=[call("calculator", expression="37*48")])
    serve(["37 × 48 = 1,700.", calculate, "It is 1,776."])
    assert main(["ask", "What is 37 times 48?", "--offline", "--figures"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[-1] == "It is 1,776."
    assert "(unsupported) 1,700 is not the result of 37*48" in err
    assert "figure: 1,776 from calculator (37 from the question, 48 from the question)" in err
    assert "warning" not in err and "looked up" not in err


def test_a_figure_from_memory_gets_a_quiet_line_and_no_warning(serve, capsys):
    serve(["PostgreSQL listens on port 5432."])
    assert main(["ask", "Which port does PostgreSQL use?", "--offline"]) == 0
    err = capsys.readouterr().err
    assert "Nothing was looked up" in err and "warning" not in err


def test_a_terminal_shows_a_long_wait_until_the_answer_begins(monkeypatch, capsys):
    screen = io.StringIO()
    terminal = Console(file=screen, force_terminal=True, _environ={"TERM": "xterm"})
    monkeypatch.setattr(trace, "err", terminal)
    shown = trace.Trace(quiet=False)
    with shown.working():
        wait_for(lambda: "working, " in screen.getvalue())
        shown.token("Hello")
        assert screen.getvalue().endswith("\x1b[2K")  # the line is erased
    assert capsys.readouterr().out == "Hello"


def test_a_small_models_working_is_shown_beside_its_answer(serve, capsys):
    working = " A desk costs 385.\nStep: Desks: 14 * 385 = 5290\n"
    serve(['{"need": "a sum", "tool": "none"}', working, "Answer: 5390."])
    assert main(["ask", "What do 14 desks cost at 385 each?", "--offline", "--driver=guided"]) == 0
    out, err = capsys.readouterr()
    assert out.strip() == "5390."
    assert "fact: A desk costs 385.\nstep: Desks: 14 * 385 = 5390\n" in err


def test_a_review_says_how_many_files_it_will_read_before_it_starts(capsys):
    trace.Trace(quiet=False).progress(Started("review", ["Who signed?"], ["a.md", "b.md"]))
    assert "files to read: 2" in capsys.readouterr().err
