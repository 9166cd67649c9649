import asyncio
import sys
from pathlib import Path

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.graphs import prebuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools import Domain, builtin_domains, calculator, load_tools, only
from toolrail.tools.check import check_domains

EVERY_KIND = '''"""Shop tools.

Not part of the description.
"""
from __future__ import annotations
from dataclasses import dataclass
from functools import cache
from os.path import join
from langchain_core.tools import BaseTool, StructuredTool, tool
from pydantic import BaseModel

print("loading")

@dataclass
class Row:
    n: int

class Arguments(BaseModel):
    n: int

def plain(n: int):
    "Plain."
    return n + 1

async def waiting(n: int):
    "Async."
    return n + 1

@cache
def cached(n: int):
    "Cached."
    return n + 1

@tool("renamed", args_schema=Arguments, return_direct=True)
def original(n):
    "Renamed."
    return n + 1

def wrapped(n: int):
    "Wrapped."
    return n + 1

structured = alias = StructuredTool.from_function(wrapped, name="structured")

class Base(BaseTool):
    description: str = "A class."
    def _run(self, n: int):
        return n + 1

class WithInstance(Base):
    name: str = "with_instance"

class Bare(Base):
    name: str = "bare"

instance = WithInstance()

def _private():
    "Hidden."

def undocumented():
    pass

def main():
    "Not a tool."

if __name__ == "__main__":
    raise SystemExit(1)
'''
ONE = 'def ping():\n    "测试 the line."\n    return "pong"\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source, name="tools.py"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return name

    return write


def names(domains):
    return {domain.name: [tool.name for tool in domain.tools] for domain in domains}


def test_loose_tools_of_every_kind_make_one_domain(write, capsys, caplog):
    (shop,) = load_tools(write(EVERY_KIND, "shop.py"))
    assert names([shop]) == {
        "shop": ["plain", "waiting", "cached", "renamed", "structured", "bare", "with_instance"]
    }
    assert shop.description == "Shop tools."
    assert [asyncio.run(tool.ainvoke({"n": 1})) for tool in shop.tools] == [2] * 7
    assert shop.tools[3].return_direct
    assert capsys.readouterr().out == ""
    assert "undocumented() is not a tool" in caplog.text


def test_domains_win_over_loose_tools_and_count_once(write, caplog):
    source = f"""from toolrail.tools import Domain, calculator\n{ONE}
def other():
    "Left out."
a = Domain("a", "A.", [ping])
DOMAINS = [a, Domain("b", "B.", [ping])]"""
    assert names(load_tools(write(source))) == {"a": ["ping"], "b": ["ping"]}
    assert "calculator is in no Domain" in caplog.text


@pytest.mark.parametrize("choice", ["tools = [ping]", "__all__ = ['ping']"])
def test_a_file_may_list_its_tools(write, choice):
    source = f'{ONE}def other():\n    "Left out."\n{choice}'
    assert names(load_tools(write(source))) == {"tools": ["ping"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_files_as_windows_saves_them(write, encoding):
    (domain,) = load_tools(write(ONE.replace("\n", "\r\n").encode(encoding), "我的 tools.py"))
    assert domain.tools[0].description == "测试 the line."


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_a_file_that_python_cannot_read_is_named_with_the_cure(write, encoding):
    with pytest.raises(ValueError, match="Save the file as UTF-8"):
        load_tools(write(ONE.encode(encoding)))


def test_each_file_imports_its_own_siblings(write):
    source = 'from shop_words import WORD\ndef say():\n    "Say."\n    return WORD\n'
    for word in ("first", "second"):
        write(f"WORD = {word!r}", f"{word}/shop_words.py")
        (domain,) = load_tools(write(source, f"{word}/tools.py"))
        assert domain.tools[0].invoke({}) == word


def test_a_file_replaces_no_library(write):
    load_tools(write(f"import json\nassert json.loads\n{ONE}", "json.py"))
    assert sys.modules["json"].loads("1") == 1


def test_a_module_name(write):
    write(ONE, "shop_package/net.py")
    assert names(load_tools("shop_package.net")) == {"net": ["ping"]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef f(:\n", "tools.py, line 2: SyntaxError"),
        ("\n\nimport not_installed", "tools.py, line 3: ModuleNotFoundError"),
        ("import json\njson.loads('{')", "tools.py, line 2: JSONDecodeError"),
        ("import shop_broken", "shop_broken.py, line 2: ZeroDivisionError"),
        ("import sys\nsys.exit(0)", "tools.py, line 2: SystemExit"),
        ("from langchain_core.tools import tool\n@tool\ndef f(): pass", "line 2.*docstring"),
        ("from toolrail.tools import Domain\nDomain('a', 'A.', [3])", "line 2.*3 is not a tool"),
        ("def f(c: 'Missing'):\n    'F.'", r"tools\.py.*f\(\).*Missing"),
        ("x = 1", r"tools\.py\. It has no tools"),
    ],
)
def test_an_error_names_its_line(write, source, message):
    write("\n1 / 0", "shop_broken.py")
    with pytest.raises(ValueError, match=message) as raised:
        load_tools(write(source))
    assert "\n" not in str(raised.value)


def test_a_missing_file_or_module(write):
    with pytest.raises(FileNotFoundError, match=r"nothing\.py does not exist"):
        load_tools("nothing.py")
    with pytest.raises(ValueError, match=r"from nothing\. No module named"):
        load_tools("nothing")


@pytest.mark.parametrize(
    "docstring",
    [
        "Find it.\n\nArgs:\n    order: The number\n        on the receipt.\n\nReturns:\n    Text.",
        "Find it.\nArgs:\n  order (str): The number on the receipt.\n  gone: Stale.",
        "Find it.\n参数：\n- order：The number on the receipt.",
    ],
)
def test_a_plain_functions_args_reach_the_schema(docstring):
    def find(order: str, untyped=1):
        return order

    find.__doc__ = docstring
    schema = convert_to_openai_tool(Domain("a", "A.", [find]).tools[0])["function"]
    assert schema["description"] == "Find it."
    assert (
        schema["parameters"]["properties"]["order"]["description"] == "The number on the receipt."
    )


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([], "no tools"),
        (calculator, "list"),
        ([lambda: 1], "named"),
        ([type(calculator)], "instance"),
    ],
)
def test_a_domain_refuses_what_is_no_tool(tools, message):
    with pytest.raises(ValueError, match=message):
        Domain("a", "A.", tools)


def test_allow_lists():
    domains = builtin_domains()
    assert names(only(domains, ["travel", " calculator"])) == {
        "calculation": ["calculator"],
        "travel": ["get_weather", "get_attraction"],
    }
    assert len(domains[0].tools) == 4
    with pytest.raises(ValueError, match=r"'calc'\. Domains: calculation.*Tools: calculator"):
        only(domains, ["calc"])
    with pytest.raises(ValueError, match="empty"):
        only(domains, [""])


def test_the_party_example(write):
    domains = load_tools(Path(__file__).parents[2] / "examples" / "party.py")
    assert check_domains(domains) == []
    calls = [
        ScriptedModel.call("party_theme", category="villains"),
        ScriptedModel.call("party_ideas", query="儿童游戏"),
    ]
    agent = prebuilt_agent(ScriptedModel([*calls, "Enjoy."]), [*domains, *builtin_domains()])
    state = agent.invoke({"messages": [("user", "Plan a villain party with games")]})
    assert "Masked Heist" in state["steps"][0]["result"]
    assert state["sources"][0]["id"] == "games"


def test_an_openapi_spec_is_not_run_as_python(tmp_path):
    (tmp_path / "openapi.json").write_text('{"openapi": "3.1.0", "x": true}')
    with pytest.raises(ValueError, match=r"not Python.*OpenAPI"):
        load_tools(tmp_path / "openapi.json")
