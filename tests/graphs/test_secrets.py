"""A key in .env behaves as an exported one, and every store is its owner's alone."""

import os
import stat

import pytest
from agents import alone, calls, play
from langchain_core.tools import tool

from toolrail.cli.main import main
from toolrail.graphs import RunLog, open_threads
from toolrail.models import ScriptedModel
from toolrail.models.environment import environment
from toolrail.retrievers import KnowledgeBase

KEY = "9f3a7c1e5b2d4680"


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    yield tmp_path / ".env"
    monkeypatch.setenv("PYTHON_DOTENV_DISABLED", "1")
    environment()  # takes back what was exported


def test_values_are_exported_and_follow_the_file(dotenv, monkeypatch):
    monkeypatch.setenv("SHOP_B", "real")
    dotenv.write_text("SHOP_A=one\nSHOP_B=file\nSHOP_C=soon gone\nSHOP_D=file\n")
    environment()
    assert [os.getenv(f"SHOP_{name}") for name in "ABC"] == ["one", "real", "soon gone"]
    os.environ["SHOP_D"] = "set later"
    dotenv.write_text("SHOP_A=two\nSHOP_D=edited\n")
    environment()
    assert [os.getenv(f"SHOP_{name}") for name in "ABC"] == ["two", "real", None]
    assert os.environ.pop("SHOP_D") == "set later"


def test_a_key_in_the_file_reaches_neither_the_model_nor_the_log(dotenv, build, tmp_path):
    dotenv.write_text(f"SHOP_KEY={KEY}\n")

    @tool
    def stock() -> str:
        """Count the stock."""
        raise OSError(f"401 for /stock/{KEY}")

    model, log = ScriptedModel([calls(("stock", {})), "Sorry."]), RunLog(tmp_path / "runs.db")
    play(build(model, alone(stock), run_log=log), "count the stock")
    assert model.requests[-1].messages[-1].text == "OSError: 401 for /stock/***"
    assert KEY not in str(log.recent())


def test_a_users_tool_file_reads_the_key_and_the_terminal_hides_it(dotenv, tmp_path, capsys):
    dotenv.write_text(f"SHOP_KEY={KEY}\n")
    (tmp_path / "shop.py").write_text("import os; raise OSError('no ' + os.environ['SHOP_KEY'])")
    assert main(["tools", "--tools", "shop.py"]) == 1
    assert "no ***" in capsys.readouterr().err


def test_a_file_that_is_no_text_is_named(dotenv, capsys):
    dotenv.write_bytes(bytes(range(256)))
    assert main(["stats"]) == 1
    assert "Save it as UTF-8" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_new_and_existing_stores_are_private(build, shop, tmp_path):
    home = tmp_path / "new" / "home"

    def open_to_others():
        with KnowledgeBase(home / "indexes" / "a.db"), open_threads(home / "threads.db") as store:
            log = RunLog(home / "runs.db")
            play(build(ScriptedModel(["Hi."]), shop.domains, checkpointer=store, run_log=log), "hi")
            found = [*tmp_path.rglob("*")]
            assert len(found) >= 6
            return [path.name for path in found if stat.S_IMODE(path.stat().st_mode) & 0o077]

    assert open_to_others() == []
    for path in home.rglob("*.db*"):
        path.chmod(0o644)
    assert open_to_others() == []
