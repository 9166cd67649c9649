"""The folders' import directions, what light commands load, and the installed package."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from chat_server import Reply, call

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "documents": set(),
    "models": set(),
    "retrievers": {"documents"},
    "tools": {"documents", "retrievers", "models"},
    "graphs": {"documents", "retrievers", "models", "tools"},
    "server": {"documents", "retrievers", "models", "tools", "graphs"},
    "cli": {"documents", "retrievers", "models", "tools", "graphs", "server"},
}
MODEL_STACK = {"langchain", "langgraph", "langchain_openai", "openai", "xllamacpp"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_import_directions(folder):
    names = [name for path in (ROOT / folder).rglob("*.py") for name in imports_of(path)]
    used = {name.split(".")[1] for name in names if name.startswith("toolrail.")}
    assert used - {folder, "text"} <= MAY_IMPORT[folder]


def test_no_modules_import_each_other_in_a_circle():
    paths = [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")]
    modules = {
        ".".join(["toolrail", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(
            ".__init__"
        ): path
        for path in paths
    }
    needs = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports_of(path)}
        for module, path in modules.items()
    }
    assert set(TopologicalSorter(needs).static_order()) > set(modules)


@pytest.mark.parametrize(
    "args", [["--help"], ["stats"], ["search", "leave", "--docs", str(ROOT / "examples/handbook")]]
)
def test_light_commands_do_not_load_the_model_stack(args):
    program = (
        "import atexit, sys; from toolrail.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); sys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", program, *args], capture_output=True, check=True)
    assert not MODEL_STACK & set(done.stderr.decode().split())


def test_the_package_runs_as_a_module_and_tells_its_version(tmp_path):
    command = [sys.executable, "-m", "toolrail", "--version"]
    expected = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert subprocess.check_output(command, cwd=tmp_path).split() == [
        b"toolrail",
        expected.encode(),
    ]


@pytest.mark.skipif(not shutil.which("uv"), reason="uv builds the wheel")
@pytest.mark.slow
def test_the_wheel_runs_beside_a_users_own_tools_py(tmp_path, serve):
    source, site, home = tmp_path / "source", tmp_path / "site", tmp_path / "home"
    for folder in (*MAY_IMPORT, "toolrail"):
        shutil.copytree(ROOT / folder, source / folder)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    install = ["uv", "pip", "install", "--no-deps", "--python", sys.executable, "--target", site]
    subprocess.run([*install, source], check=True, capture_output=True)
    assert {path.name for path in (site / "toolrail").iterdir()} >= {*MAY_IMPORT, "__main__.py"}

    home.mkdir()
    (home / "tools.py").write_text('def greet() -> str:\n    "Say hello."\n    return "hello"\n')
    serve([Reply(calls=[call("greet")]), "Done."])
    done = subprocess.run(
        [site / "bin/toolrail", "ask", "greet", "--tools", "tools.py", "--only", "greet", "--json"],
        cwd=home,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(home), str(site)])},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["steps"][0]["result"] == "hello"
