"""`toolrail mcp`, as other agents use it."""

import asyncio
import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from chat_server import Reply, call
from processes import TOOLRAIL

from toolrail.cli.main import main
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import knowledge_domain

fastmcp = pytest.importorskip("fastmcp")

SHOP = Path(__file__).parents[2] / "examples" / "shop.db"
GROUPS = """
docs = ["docs"]
sql = ["sqlite:///shop.db"]
tools = ["never_loaded.py"]

[groups.everyone]
folders = ["open"]

[groups.hr]
members = ["ann"]
folders = ["hr"]
domains = ["shop"]
approves = ["read_document"]
"""


@pytest.fixture(autouse=True)
def office(tmp_path, monkeypatch):
    files = {
        "open/年假.md": "# 年假\n\n员工每年有十五天年假。",
        "open/orders.csv": "id,total\n1,100\n2,50",
        "open/lines.csv": "order_id,item\n1,pen\n1,ink\n1,pad\n2,pen",
        "hr/pay.csv": "name,salary\nAnn,98765\nBob,12345",
    }
    for name, text in files.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text, encoding="utf-8")
    shutil.copy(SHOP, tmp_path)
    monkeypatch.chdir(tmp_path)


def talk(flags, conversation):
    """Run `conversation(ask, tools)` against a real process."""
    from fastmcp.client.transports import StdioTransport

    arguments = [*TOOLRAIL[1:], "mcp", *flags]
    log = Path("stderr.txt")
    transport = StdioTransport(sys.executable, arguments, dict(os.environ), None, False, log)

    async def run():
        async with fastmcp.Client(transport) as client:

            async def ask(name, fails=False, **arguments):
                result = await client.call_tool(name, arguments, raise_on_error=False)
                assert result.is_error == fails, result.content
                return result.content[0].text

            await conversation(ask, {tool.name: tool for tool in await client.list_tools()})

    asyncio.run(run())


def test_the_documents_and_a_database_are_lent():
    async def conversation(ask, tools):
        assert set(tools) == {
            *("search_documents", "read_passage", "read_document", "list_documents"),
            *("query_tables", "query_shop_db", "describe_shop_db"),
        }
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert "[open/年假.md#1]" in await ask("search_documents", query="年假几天")
        sql = "SELECT SUM(total) FROM orders JOIN lines ON order_id = id"
        assert "\nCheck: The join repeats" in await ask("query_tables", sql=sql)
        assert "orders(id int PK" in await ask("describe_shop_db", query="orders")
        assert "n: 6" in await ask("query_shop_db", sql="SELECT count(*) AS n FROM orders")

        assert "read-only" in await ask("query_shop_db", True, sql="DELETE FROM orders")
        assert "query: Field required" in await ask("search_documents", True)
        assert "start:" in await ask("search_documents", True, query="a", start="next")
        assert "query, file" in await ask("search_documents", True, query="a", folder="hr")

        Path("docs/new.md").write_text("The zebra parks in bay 9.")
        Path("docs/open/年假.md").unlink()
        await asyncio.sleep(1)  # a folder that is slow to list is looked at once a second
        assert "bay 9" in await ask("search_documents", query="zebra")
        assert "年假" not in await ask("list_documents")

    talk(["--docs", "docs", "--sql", "sqlite:///shop.db"], conversation)


@pytest.mark.parametrize(("user", "is_hr"), [("ann", True), ("bob", False)])
def test_a_persons_rights_hold_also_beside_other_flags(user, is_hr):
    async def conversation(ask, tools):
        assert ("query_shop_db" in tools) == is_hr
        assert "read_document" not in tools  # it needs approval
        assert ("98765" in await ask("search_documents", query="Ann salary")) == is_hr
        assert ("pay" in await ask("list_documents")) == is_hr
        assert ("98765" in await ask("query_tables", not is_hr, sql="SELECT * FROM pay")) == is_hr

    Path("toolrail.toml").write_text(GROUPS)
    talk(["--user", user, "--docs", "docs"], conversation)


@pytest.mark.parametrize(
    ("config", "flags", "cure"),
    [
        ("", [], "--docs DIR"),
        ("", ["--docs", "missing"], "no folder"),
        ("", ["--docs", "docs", "--user", "ann"], "no groups"),
        ("", ["--docs", "docs", "--only", "calculator"], "--only"),
        (GROUPS, [], "--user NAME"),
        (GROUPS, ["--docs", "docs"], "--user NAME"),
        (GROUPS.replace('["shop"]', '["shpo"]'), ["--user", "bob"], "no group lists"),
    ],
)
def test_a_start_that_is_refused_names_the_cure(config, flags, cure, capsys):
    Path("toolrail.toml").write_text(config)
    assert main(["mcp", *flags]) == 1
    printed = capsys.readouterr()
    assert cure in printed.err
    assert not printed.out


def test_results_say_so_while_the_folder_is_being_indexed(monkeypatch):
    from toolrail.server.lending import FreshIndex, mcp_server

    may_go_on = threading.Event()

    class SlowIndex(KnowledgeBase):
        def refresh(self, progress=None):
            may_go_on.wait(60)
            return super().refresh(progress)

    async def run(kb):
        server = mcp_server([knowledge_domain(kb)], FreshIndex(kb, Path("docs")), {})
        async with fastmcp.Client(server) as client:

            async def search():
                return (
                    (await client.call_tool("search_documents", {"query": "年假"})).content[0].text
                )

            assert "still being indexed" in await search()
            may_go_on.set()
            for _ in range(600):
                if "still being indexed" not in await search():
                    break
                await asyncio.sleep(0.1)
            assert "十五天" in await search()

    with SlowIndex("index.db") as kb:
        asyncio.run(run(kb))


def test_toolrail_itself_uses_it_with_no_approval(serve):
    entry = {
        "command": sys.executable,
        "args": [*TOOLRAIL[1:], "mcp", "--docs", "docs"],
        "env": {"TOOLRAIL_HOME": os.environ["TOOLRAIL_HOME"]},
        "timeout": 120,
    }
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"office": entry}}))
    server = serve([Reply(calls=[call("search_documents", query="年假")]), "十五天。"])
    assert not main(["ask", "年假有几天？", "--mcp", "mcp.json"])
    assert "十五天年假" in server.requests[-1]["messages"][-1]["content"]
