"""The commands `teach` and `learn`, and the file that they write."""

import json
import random
from pathlib import Path

import pytest
from agents import play
from chat_server import Reply

from toolrail.cli.main import main
from toolrail.graphs import Router
from toolrail.graphs.settings import Settings
from toolrail.models import ScriptedModel
from toolrail.tools import load_tools, with_examples

call = ScriptedModel.call
FILE = Path("toolrail-examples.json")
TOOLS = {"water_plants": "Irrigate the garden.", "feed_cat": "Dispense kibble."}
REQUESTS = {
    ("water_plants", "English"): ["my roses look thirsty", "the lawn is dry"],
    ("water_plants", "Chinese"): ["给玫瑰浇水", "草坪太干了"],
    ("feed_cat", "English"): ["Whiskers is hungry", "the kitten keeps meowing"],
    ("feed_cat", "Chinese"): ["小猫饿了", "添点猫粮"],
}


def write_tools(tools):
    source = "".join(
        f'def {n}() -> str:\n    """{d}"""\n    return "ok"\n' for n, d in tools.items()
    )
    Path("home.py").write_text(source)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOOLRAIL_TOOLS", "home.py")
    monkeypatch.setenv("TOOLRAIL_OFFLINE", "on")
    write_tools(TOOLS)


def lesson(body):
    first, *_, last = (message["content"] for message in body["messages"])
    return last.partition(":")[0], "Chinese" if "Chinese" in first else "English"


def teacher(body):
    return "\n".join(REQUESTS.get(lesson(body), ["household chores", "errands at home"]))


def run(capsys, *argv, status=0):
    assert main([*argv, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def examples(tool):
    return json.loads(FILE.read_text(encoding="utf-8"))["tools"][tool]["examples"]


def edit(change):
    content = json.loads(FILE.read_text(encoding="utf-8"))
    change(content["tools"])
    FILE.write_text(json.dumps(content))


def test_teaching_fills_only_the_gaps_and_the_router_loads_it(serve, capsys):
    server = serve(teacher)
    assert run(capsys, "route", "小猫饿了")["scores"]["home"] == 0
    assert set(run(capsys, "teach")["taught"]) == set(TOOLS)
    assert sorted(map(lesson, server.requests)) == sorted(REQUESTS)  # no built-in tool among them
    assert "小猫饿了" in FILE.read_text(encoding="utf-8")
    assert run(capsys, "route", "小猫饿了")["domains"][0] == "home"
    assert run(capsys, "teach")["taught"] == [] and len(server.requests) == 4


def test_a_domain_is_taught_too(serve, capsys):
    serve(teacher)
    with Path("home.py").open("a") as file:
        file.write("from toolrail.tools import Domain\n")
        file.write("house = Domain('house', 'Chores.', [water_plants, feed_cat])\n")
    assert set(run(capsys, "teach", "--languages", "en")["taught"]) == {"house", *TOOLS}
    [house] = with_examples(load_tools("home.py"), FILE)
    assert house.examples == ["household chores", "errands at home"]


def test_another_language_is_added(serve, capsys):
    server = serve(teacher)
    run(capsys, "teach", "--languages", "en")
    run(capsys, "teach", "--languages", "English,中文")
    assert len(server.requests) == 4
    assert examples("feed_cat") == REQUESTS["feed_cat", "English"] + REQUESTS["feed_cat", "Chinese"]


def test_only_a_changed_tool_is_redone_and_the_users_lines_stay(serve, capsys):
    serve(teacher)
    run(capsys, "teach", "--languages", "en")
    edit(lambda tools: tools["feed_cat"]["examples"].append("Tom wants dinner"))
    write_tools(TOOLS | {"feed_cat": "Dispense wet food."})
    server = serve(["open a tin\nserve the tuna"])
    assert run(capsys, "teach", "--languages", "en")["taught"] == ["feed_cat"]
    assert len(server.requests) == 1
    assert examples("feed_cat") == ["Tom wants dinner", "open a tin", "serve the tuna"]


@pytest.mark.parametrize("fault", ["I cannot help with that.", Reply(status=400, body="no")])
def test_teaching_resumes_after_a_failure(serve, capsys, fault):
    serve(lambda body: fault if lesson(body)[0] == "feed_cat" else teacher(body))
    assert main(["teach", "--languages", "en"]) == 1
    assert "Traceback" not in "".join(capsys.readouterr())
    assert examples("water_plants") == REQUESTS["water_plants", "English"]
    server = serve(teacher)
    assert run(capsys, "teach", "--languages", "en")["taught"] == ["feed_cat"]
    assert len(server.requests) == 1


def test_a_list_is_read_however_the_model_dresses_it(serve, capsys):
    rng, wanted = random.Random(0), ["3 roses look thirsty", "草坪太干了", "water 2.5 litres"]
    names = [f"tool_{number}" for number in range(30)]
    write_tools(dict.fromkeys(names, "Irrigate."))

    def dressed():
        mark = rng.choice(["", "- ", "* ", "{}. ", "{}) ", "{}、"])
        quote = rng.choice(["{}", '"{}"', "“{}”", "**{}**", '"{}",'])
        lines = [mark.format(n) + quote.format(line) for n, line in enumerate(wanted, 1)]
        before = rng.choice(["", "Here they are:\n", "<think>a\nb</think>", "```\n", "# List\n"])
        after = rng.choice(["", "\n```", "\nHope this helps!" if mark else ""])
        return before + rng.choice(["\n", "\r\n", "\n\n"]).join(lines) + after

    serve([dressed() for _ in names])
    run(capsys, "teach", "--languages", "en")
    assert [examples(name) for name in names] == [wanted] * len(names)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_file_that_the_user_wrote(encoding):
    text = '{"tools": {"feed_cat": {"examples": ["小猫饿了，添点猫粮"]}, "gone": {}}}'
    FILE.write_text(text, encoding=encoding)
    plain = load_tools("home.py")
    assert Router(with_examples(plain, FILE)).route("猫粮").words["home"]
    assert not Router(plain).route("猫粮").words["home"]


@pytest.mark.parametrize("command", [["teach"], ["learn"], ["route", "cat"]])
@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "JSON"), ('{"tools": {"feed_cat": {"example": []}}}', "tools.feed_cat.example")],
)
def test_a_broken_file_is_named_and_left_alone(capsys, command, text, cause):
    FILE.write_text(text)
    assert main(command) == 1
    said = capsys.readouterr().err
    assert FILE.name in said and cause in said and FILE.read_text() == text


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["route", "cat", "--examples", "absent.json"], "There is no file"),
        (["teach", "--examples", "absent/file.json"], "Cannot write"),
        (["teach", "--languages", ","], "--languages is empty"),
    ],
)
def test_bad_flags_cost_no_model_call(serve, capsys, argv, cause):
    server = serve(teacher)
    assert main(argv) == 1
    assert cause in capsys.readouterr().err and server.requests == []


@pytest.fixture
def ask(build):
    """Log a turn of an agent with too many tools to offer them all."""
    write_tools(TOOLS | {f"report_{n}": "Print the quarterly report." for n in range(40)})

    def turn(question, *replies):
        settings = Settings.from_env()
        model = ScriptedModel([*replies, "Done."])
        play(build(model, settings.domains(), run_log=settings.log()), question)
        return model.requests[0].tools

    return turn


FOUND = [call("find_tools", query="kibble"), call("feed_cat")]


def test_a_miss_is_learnt_once_and_only_when_asked(ask, capsys):
    question = "Whiskers looks hungry"
    assert "feed_cat" not in ask(question, *FOUND)
    assert "feed_cat" not in ask(question) and not FILE.exists()
    assert run(capsys, "learn")["learnt"] == [{"tool": "feed_cat", "question": question}]
    assert "feed_cat" in ask("is Whiskers hungry again?")
    edit(lambda tools: tools["feed_cat"]["examples"].clear())
    assert run(capsys, "learn")["learnt"] == []


def test_a_domain_that_the_agent_opened_is_learnt(build, capsys):
    settings, question = Settings.from_env(), "Work out these numbers for the tardy tenant"
    opened = [call("open_domain", name="contracts"), call("overdue_penalty", amount=9, days=2)]
    model = ScriptedModel([*opened, "Done."])
    play(build(model, settings.domains(), run_log=settings.log()), question)
    assert run(capsys, "learn")["learnt"] == [{"tool": "overdue_penalty", "question": question}]


def test_what_teaches_nothing(ask, capsys):
    ask("Whiskers looks hungry", FOUND[0])  # found, and not used
    ask("Dispense some kibble", FOUND[1])  # no miss
    ask("and Tom?", *FOUND)
    ask("Whiskers has the key sk-0123456789abcdefghijklmnopqrstuv", *FOUND)
    ask("The tardy tenant", call("find_tools", query="overdue_penalty"), call("overdue_penalty"))
    assert run(capsys, "learn")["learnt"] == [] and not FILE.exists()


def test_learning_needs_the_log(monkeypatch, capsys):
    monkeypatch.setenv("TOOLRAIL_RUN_LOG", "off")
    assert main(["learn"]) == 1
    assert "TOOLRAIL_RUN_LOG=on" in capsys.readouterr().err
