import json

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.cli.main import main
from toolrail.tools import calculator

TWINS = """
from toolrail.tools import Domain

def track():
    "Say where a parcel is now."

def locate():
    "Tell the place of a parcel."

examples = ["Where is my parcel?", "Has my parcel shipped?", "When does my parcel arrive?"]
post = Domain("post", "Parcel tracking.", [track], examples)
courier = Domain("courier", "Parcel tracking.", [locate], examples)
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "mine.py"


def test_the_list(capsys):
    assert main(["tools"]) == 0
    shown = capsys.readouterr().out
    assert "travel: " in shown and "  get_weather " in shown
    assert main(["tools", "--offline", "--json"]) == 0
    assert [d["name"] for d in json.loads(capsys.readouterr().out)] == ["calculation", "contracts"]


def test_a_domain_that_offline_left_out_is_explained(capsys):
    assert main(["tools", "--only", "travel", "--offline"]) == 1
    assert "offline leaves out" in capsys.readouterr().err


def test_a_name_shows_the_exact_schema(capsys):
    assert main(["tools", "calculator"]) == 0
    assert json.loads(capsys.readouterr().out) == [convert_to_openai_tool(calculator)]
    assert main(["tools", "calc"]) == 1
    assert "calculator" in capsys.readouterr().err


def test_the_built_in_tools_pass_the_check(capsys):
    assert main(["tools", "--check"]) == 0
    assert "Problems: none" in capsys.readouterr().out


def test_the_check_fails_on_a_clash_and_a_vague_description(file, capsys):
    file.write_text('print("hello")\ndef getWeather(x):\n    "A tool."\n')
    assert main(["tools", "--check", "--tools", str(file), "--json"]) == 1
    kinds = {finding["kind"] for finding in json.loads(capsys.readouterr().out)}
    assert kinds >= {"name_clash", "vague_description", "undescribed_argument", "no_example"}
    assert main(["tools", "web", "--check", "--tools", str(file)]) == 0


def test_the_check_finds_domains_that_the_router_confuses(file, capsys):
    file.write_text(TWINS)
    assert main(["tools", "--check", "--tools", str(file)]) == 1
    assert "The router takes" in capsys.readouterr().out


def test_a_description_stays_text(file, capsys):
    file.write_text('def odd():\n    "[red]Paint\\x1b[2J it[/nothing]"\n')
    assert main(["tools", "--tools", str(file)]) == 0
    assert "[red]Paint[2J it[/nothing]" in capsys.readouterr().out
