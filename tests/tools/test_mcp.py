import asyncio
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langchain_core.tools import ToolException

from toolrail.graphs import handbuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools import Domain, load_mcp
from toolrail.tools.mcp.config import read_servers

COUNTER = {
    "command": sys.executable,
    "args": [str(Path(__file__).parents[1] / "helpers/mcp_counter.py")],
}


def python(code, **more):
    return {"command": sys.executable, "args": ["-c", code], **more}


def config(folder, **servers):
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    path = config(
        tmp_path_factory.mktemp("mcp"),
        one=COUNTER | {"env": {"GREETING": "${WORD}-${UNSET:-there}"}, "examples": ["Count up"]},
        absent={"command": "no-such-command"},
        dies=python("import os; exit('Bad token ' + os.environ['T'])", env={"T": "s3cr3t-value"}),
        unset={"command": "${UNSET}"},
        empty={},
        off={"command": "no-such-command", "disabled": True},
        two=COUNTER | {"description": "A second counter."},
    )

    async def inside_a_loop():
        return load_mcp(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORD", "hello")
        patch.setenv("OTHER_KEY", "not-for-servers")
        domains, problems = asyncio.run(inside_a_loop())
    return domains, problems, {tool.name: tool for domain in domains for tool in domain.tools}


def test_each_server_is_a_domain_with_valid_distinct_names(loaded):
    (one, two), _, tools = loaded
    assert (one.name, one.description, one.examples) == ("one", "Counts things.", ["Count up"])
    assert two.description == "A second counter."
    assert [t.name for t in one.tools] == ["one_add", "one_about_me", "one_fail", "one_crash"]
    assert tools["one_crash"].metadata["needs_approval"]
    assert tools["one_add"].metadata["needs_approval"]  # the server says nothing of it


def test_each_failed_server_gets_one_line(loaded):
    causes = {
        "absent": "no-such-command",
        "dies": "Bad token ***",
        "empty": '"command"',
        "unset": "UNSET",
    }
    for line, (server, cause) in zip(sorted(loaded[1]), causes.items(), strict=True):
        assert f"'{server}' did not start" in line
        assert cause in line
        assert "\n" not in line


def test_state_lasts_across_threads_and_loops(loaded):
    add = loaded[2]["one_add"]
    start = int(add.invoke({"n": 0}))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: asyncio.run(add.ainvoke({"n": 1})), range(8)))
    assert add.invoke({"n": 2}) == str(start + 10)


def test_a_server_gets_its_own_variables_and_any_argument_name(loaded):
    assert loaded[2]["one_about_me"].invoke({"config": "x"}).endswith(" hello-there None x")


def test_an_agent_sees_results_and_errors(loaded):
    calls = [ScriptedModel.call("one_about_me"), ScriptedModel.call("one_fail")]
    tools = [tool.model_copy(update={"metadata": {}}) for tool in loaded[0][0].tools]
    agent = handbuilt_agent(ScriptedModel([*calls, "Done."]), [Domain("one", "", tools)])
    worked, failed = agent.invoke({"messages": [("user", "Go")]})["steps"]
    assert worked["status"] == "ok" and "hello-there" in worked["result"]
    assert failed["status"] == "error" and "Out of paper" in failed["result"]


def test_a_protocol_error_keeps_its_message(loaded):
    with pytest.raises(ToolException, match="Log in first"):
        loaded[2]["one_fail"].invoke({"protocol": True})


def test_a_crash_is_an_error_and_the_next_call_works(loaded):
    with pytest.raises(ToolException, match="stopped answering"):
        loaded[2]["two_crash"].invoke({})
    assert loaded[2]["two_add"].invoke({"n": 5}) == "5"


def test_a_hung_server_is_reported_and_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("toolrail.tools.mcp.loading.START_TIMEOUT", 1)
    pid = tmp_path / "pid"
    code = f"import os, time; open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    assert load_mcp(config(tmp_path, slow=python(code))) == (
        [],
        ["MCP server 'slow' did not start: it did not answer within 1 s."],
    )
    assert not is_running(int(pid.read_text()))


@pytest.mark.slow
def test_no_process_outlives_the_program(tmp_path):
    code = (
        "import sys; from toolrail.tools import load_mcp;"
        "print(load_mcp(sys.argv[1])[0][0].tools[1].invoke({}))"
    )
    command = [
        sys.executable,
        "-c",
        code,
        config(tmp_path, counter=COUNTER | {"needs_approval": False}),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=90)
    assert done.stderr == ""
    assert not is_running(int(done.stdout.split()[0]))


@pytest.mark.parametrize("kind", ["http", "sse"])
@pytest.mark.parametrize(("status", "cause"), [(401, "needs a valid token"), (404, "HTTP 404")])
def test_a_server_by_url_that_refuses(tmp_path, service, kind, status, cause):
    service.reply = (status, b"")
    remote = {"url": f"{service.url}/mcp?key=hidden", "headers": {"X-Team": "a"}, "type": kind}
    (problem,) = load_mcp(config(tmp_path, remote=remote))[1]
    assert cause in problem and "hidden" not in problem
    assert service.requests[0].headers["X-Team"] == "a"


def test_offline_keeps_this_machine_and_the_intranet(tmp_path, service, monkeypatch):
    """The service stands in for the proxy too, so no request leaves this machine."""
    service.reply = (404, b"")
    monkeypatch.setenv("http_proxy", service.url)
    monkeypatch.setenv("no_proxy", "elsewhere.invalid")
    path = config(
        tmp_path,
        public={"url": "http://public.invalid/public"},
        spec={"url": service.url, "openapi": "http://public.invalid/spec"},
        own={"url": f"{service.url}/own"},
        office={"url": "http://office.invalid/office", "intranet": True},
    )
    public, spec, *_ = load_mcp(path, offline=True)[1]
    assert '"intranet": true' in public and '"intranet": true' in spec
    assert {request.path for request in service.requests} == {"/own", "/office"}


def test_the_servers_of_several_files_are_all_used(tmp_path):
    def file(name, **servers):
        (tmp_path / name).mkdir()
        return config(tmp_path / name, **servers)

    first = file("first", a={"command": "no-a"})
    second = file("second", a={"command": "no-a"}, b={"command": "no-b"}, c={"isActive": False})
    assert [line.split("'")[1] for line in load_mcp(first, second)[1]] == ["a", "b"]
    with pytest.raises(ValueError, match="different MCP servers named 'a'"):
        load_mcp(first, file("third", a={"command": "other"}))


def test_an_editors_file_loads(tmp_path, monkeypatch):
    (tmp_path / ".vscode").mkdir()
    (tmp_path / "server.env").write_text("A=from-file\nB=from-file\n", encoding="utf-16")
    (tmp_path / ".env").write_text("TOOLRAIL_WORD=from-dotenv\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    monkeypatch.setenv("TOOLRAIL_WORD", "")
    code = (
        "import os, sys; print(*sys.argv[2:], *map(os.getenv, 'AB'), file=open(sys.argv[1], 'w'))"
    )
    entry = python(code, type="stdio", envFile="server.env", env={"B": "${env:TOOLRAIL_WORD}"})
    entry["args"] += ["${workspaceFolder}${/}seen", "${userHome}", "${workspaceFolderBasename}"]
    others = {
        "asks": {"httpUrl": "${input:api-key}"},
        "lost": python("", envFile="gone.env"),
        "odd": python("", needs_approval="yes"),
    }
    path = tmp_path / ".vscode/mcp.json"
    path.write_text(json.dumps({"inputs": [], "servers": {"echo": entry, **others}}))
    asks, lost, odd, _ = load_mcp(path)[1]
    seen = f"{Path.home()} {tmp_path.name} from-file from-dotenv\n"
    assert (tmp_path / "seen").read_text() == seen
    assert "${input:api-key}. Write ${API_KEY} there" in asks
    assert "gone.env cannot be read" in lost and "true, false or a list" in odd


@pytest.mark.parametrize(
    "args",
    [
        ["--api-key", "/s3cr3t"],
        ["--token=s3cr3t"],
        ["s3cr3t"],
        ["--header", "Authorization: Bearer s3cr3t"],
        ["postgres://me:s3cr3t@db.invalid/shop"],
    ],
)
def test_a_key_in_a_servers_arguments_is_not_printed(tmp_path, args, capfd):
    script = tmp_path / "server.py"
    script.write_text(
        "import re, sys; sys.exit(f'{__file__}: bad ' + re.search('/?s3cr3t', str(sys.argv))[0])"
    )
    dies = {"command": sys.executable, "args": ["-S", str(script), *args]}
    one_line = {"command": f"no-such-command {' '.join(args)}"}
    problems = load_mcp(config(tmp_path, dies=dies, one_line=one_line))[1]
    assert problems[0].endswith(f"{script}: bad ***.")
    assert "s3cr3t" not in f"{problems} {capfd.readouterr()}"


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "toolrail.tools.mcp.server", None)
    with pytest.raises(ValueError, match="uv tool install"):
        load_mcp(config(tmp_path, counter=COUNTER))


def test_comments_commas_and_encodings_change_no_value(tmp_path):
    rng = random.Random(3)
    path = tmp_path / "mcp.json"
    for _ in range(200):
        word = "".join(rng.choices(["//", "/*", "*/", ",]", ",}", '"', "\\", "中文", " "], k=6))
        gap = rng.choice(["", ' // a "note\r\n', "/* a,\n} */"])
        value, key = json.dumps(word, ensure_ascii=False), rng.choice(["mcpServers", "servers"])
        text = f'{gap}{{"{key}": {{"a": {{"args": [{value},{gap}],{gap}}}}}}}'
        path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "gbk"])))
        assert read_servers(path) == {"a": {"args": [word]}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{\n// note\n"mcpServers" {}}', "line 3"),
        (b"", "as JSON"),
        (b"[]", "mcpServers"),
        (b'{"mcpServers": {"a": {}, "a": {}}}', "'a' appears 2 times"),
        (b"[" * 100_000, "nested"),
        (b" " * 2_000_000, "over 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(tmp_path, data, message):
    (tmp_path / "mcp.json").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        load_mcp(tmp_path / "mcp.json")
