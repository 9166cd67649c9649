"""toolrail.toml: what it sets, what wins over it, and what it refuses."""

import json
import runpy

import pytest
from chat_server import Reply, call
from processes import TOOLS

from toolrail.cli.arguments import parser
from toolrail.cli.main import main, settings_of

GOOD = """
docs = ["公共", "hr"]
tools = "tools.py"
offline = true
system-prompt = "prompt.md"
[limits]
max_steps = 1
[sign_in]
user_header = "X-Forwarded-User"
[groups.hr]
members = ["hana"]
folders = ["hr"]
domains = ["trip"]
approves = ["book"]
"""


@pytest.fixture
def config(tmp_path):
    for name, text in {"公共/leave.md": "Twelve days.", "hr/pay.md": "Bands."}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    (tmp_path / "tools.py").write_text(TOOLS)
    (tmp_path / "prompt.md").write_text("Be brief.")
    (tmp_path / "toolrail.toml").write_text(GOOD, "utf-8")
    return tmp_path / "toolrail.toml"


def settings(*args):
    return settings_of(parser().parse_args(list(map(str, args))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_start_from_the_file_however_it_was_saved(config, capsys, encoding):
    config.write_text(GOOD, encoding, newline="\r\n")
    assert main(["search", "twelve", "--config", str(config), "--json"]) == 0
    assert "公共/leave.md#1" in capsys.readouterr().out


def test_a_flag_wins_and_then_the_environment(config, monkeypatch):
    config.write_text('model = "filed"\noffline = true\nport = 9\ngraph = "rag"\nrun_log = false')
    monkeypatch.chdir(config.parent)
    filed = settings("serve")
    assert (filed.model, filed.offline, filed.port, filed.graph) == ("filed", True, 9, "rag")
    assert filed.log() is None

    monkeypatch.setenv("TOOLRAIL_MODEL", "exported")
    monkeypatch.setenv("TOOLRAIL_OFFLINE", "off")
    assert (settings("serve").model, settings("serve").offline) == ("exported", False)
    flagged = settings("serve", "--model", "flag", "--offline", "--port", 0, "--graph", "prebuilt")
    assert (flagged.model, flagged.offline, flagged.port) == ("flag", True, 0)
    assert flagged.graph == "prebuilt"


def test_the_terminal_and_studio_read_it(config, serve, monkeypatch, capsys):
    model = serve([Reply(calls=[call("book", city="Oslo")]), "No.", "Fine."])
    monkeypatch.chdir(config.parent)
    assert main(["ask", "Book Oslo", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["steps"][-1]["status"], result["stop_reason"]) == ("rejected", "max_steps")
    runpy.run_module("toolrail.graphs.studio")["prebuilt"].invoke({"messages": [("user", "Hi")]})
    assert model.requests[-1]["messages"][0]["content"] == "Be brief."


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("offline", "ofline", "no key 'ofline'; did you mean 'offline'?"),
        ("[groups.hr]", "[group.hr]", "did you mean 'groups'?"),
        ("folders", "folder", "groups.hr: there is no key 'folder'"),
        ("max_steps = 1", "max_step = 1", "did you mean 'max_steps'?"),
        ("max_steps = 1", "max_steps = 0", "max_steps must be a whole number above 0"),
        ("true", '"no"', "offline: Input should be a valid boolean"),
        ("true", "yes", "is not valid TOML"),
        ('folders = ["hr"]', 'folders = ["HR2"]', "the folder 'HR2', and there is none"),
        ('folders = ["hr"]', 'folders = [".."]', "the folder '..', and there is none"),
        ('["trip"]', '["trips"]', "the domain 'trips', and there is none"),
        ('["book"]', '["books"]', "the tool 'books', and there is none"),
        ("[sign_in]", '[sign_in]\nproxies = ["nginx"]', "not a valid IPv4 or IPv6 network"),
        ("offline = true", 'serve_key = "hunter2"', "'serve_key' is a secret"),
        ("offline = true", 'sql = "postgresql://a:hunter2@db/x"', "holds a password"),
        ("offline = true", 'database_url = "postgresql://db/x?password=hunter2"', "a password"),
    ],
)
def test_a_mistake_stops_the_start(config, capsys, right, wrong, message):
    config.write_text(GOOD.replace(right, wrong), "utf-8")
    assert main(["tools", "--config", str(config)]) == 1
    error = capsys.readouterr().err
    assert message in error and "toolrail.toml" in error and "hunter2" not in error


def test_a_named_file_must_exist(capsys):
    assert main(["stats", "--config", "nowhere.toml"]) == 1
    assert "There is no file nowhere.toml" in capsys.readouterr().err


def test_the_terminal_may_load_less_than_the_groups_name_and_the_server_may_not(config):
    assert main(["tools", "--config", str(config), "--only", "calculator"]) == 0
    with pytest.raises(ValueError, match="the folder 'hr'"):
        settings("serve", "--config", config, "--docs", config.parent / "公共")


@pytest.mark.parametrize(
    ("docs", "folder", "allowed"),
    [
        ('"."', "hr", ["hr"]),
        ('"hr"', "hr", None),
        ('["hr", "公共"]', "./hr/", ["hr"]),
        ('["hr", "公共"]', ".", None),
    ],
)
def test_a_folder_is_named_as_in_citations_or_by_its_path(config, docs, folder, allowed):
    config.write_text(f'docs = {docs}\n[groups.everyone]\nfolders = ["{folder}"]', "utf-8")
    groups = settings("serve", "--config", config).checked_groups()
    assert groups.rights(groups.of("ann"), []).get("allowed_folders") == allowed


def test_every_command_takes_every_settings_flag():
    assert settings("index", "--offline").offline
