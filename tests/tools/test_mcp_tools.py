"""Schemas, results and hints as MCP servers send them, from a real server reached by URL."""

import json

import pytest
from chat_server import ChatServer, Reply, call
from langchain_core.tools import ToolException
from mcp_by_url import mcp_app, serving
from starlette.responses import Response

from toolrail.graphs import handbuilt_agent
from toolrail.models import ScriptedModel, chat_model
from toolrail.tools import load_mcp

HARMLESS = {"destructiveHint": False}


def listed(name, annotations=HARMLESS, **schema):
    return {"name": name, "inputSchema": {"type": "object", **schema}, "annotations": annotations}


def text(words):
    return {"type": "text", "text": words}


TAGS = {"properties": {"tags": {"type": "array"}}}
TOOLS = [
    listed("bare"),
    listed("open", **TAGS),
    listed("closed", additionalProperties=False, **TAGS),
    listed("anything", properties={"x": {"anyOf": [True, {"type": "null"}]}, "y": True}),
    listed("dangling", properties={"x": {"$ref": "#/$defs/gone"}}),
    listed("returns", properties={"result": {"type": "object"}}),
    listed("titled", {"title": "Wipe"}),
    listed("silent", None),
    listed("reads", {"readOnlyHint": True, "openWorldHint": False}),
    listed("adds", {"destructiveHint": False, "idempotentHint": True}),
    listed("typed") | {"outputSchema": {"type": "object"}},
]


def answer(name, arguments):
    return arguments["result"] if name == "returns" else {"content": [text(json.dumps(arguments))]}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("mcp") / "mcp.json"

    def load(**entry):
        path.write_text(json.dumps({"servers": {"web": {"baseUrl": f"{url}/mcp", **entry}}}))
        [domain], problems = load_mcp(path)
        return domain, problems

    with serving(mcp_app(TOOLS, answer)) as url:
        yield load


@pytest.fixture(scope="module")
def domain(load):
    return load()[0]


def tool(domain, name):
    return next(tool for tool in domain.tools if tool.name == name)


def marked(domain, flag):
    return {tool.name for tool in domain.tools if tool.metadata.get(flag)}


def test_a_tool_with_a_broken_schema_is_left_out_with_a_warning(load):
    domain, [problem] = load()
    assert len(domain.tools) == len(TOOLS) - 1
    assert "'dangling' is left out" in problem and "#/$defs/gone" in problem


def test_arguments_are_checked_as_json_schema_says(domain, build):
    calls = [
        call("bare"),
        call("open", tags=[], more=1),
        call("closed", more=1),
        call("anything", x={"a": 1}, y=[2]),
    ]
    with ChatServer([Reply(calls=calls), "Done."]) as server:
        agent = build(chat_model("m", base_url=server.url), [domain])
        steps = agent.invoke({"messages": [("user", "Go")]})["steps"]
    assert [step["status"] for step in steps] == ["ok", "ok", "invalid", "ok"]
    assert json.loads(steps[1]["result"]) == {"tags": [], "more": 1}


def test_a_list_sent_as_a_string_is_repaired_for_any_model(domain):
    model = ScriptedModel([ScriptedModel.call("open", tags='["a"]'), "Done."])
    [step] = handbuilt_agent(model, [domain]).invoke({"messages": [("user", "Go")]})["steps"]
    assert json.loads(step["result"]) == {"tags": ["a"]}


@pytest.mark.parametrize(
    "content, data, shown",
    [
        ([text("Found 1.")], {"名": "甲"}, 'Found 1.\n{"名": "甲"}'),
        ([text('{\n"n": 1}')], {"n": 1}, '{\n"n": 1}'),
        ([text("1"), text("2")], {"result": [1, 2]}, "1\n2"),
        ([text("007")], {"result": "007"}, "007"),
        ([], {"result": []}, '{"result": []}'),
        (
            [text("Hi"), {"type": "audio", "data": "AA==", "mimeType": "audio/wav"}],
            None,
            "Hi\n[audio not shown]",
        ),
        (
            [{"type": "resource", "resource": {"uri": "file:///a", "text": "Inside"}}],
            None,
            "Inside",
        ),
        ([{"type": "resource_link", "name": "a", "uri": "file:///a"}], None, "[file a: file:///a]"),
    ],
)
def test_a_result_shows_its_text_and_its_data_once(domain, content, data, shown):
    result = {"content": content, "structuredContent": data}
    assert tool(domain, "returns").invoke({"result": result}) == shown


def test_a_result_against_its_own_schema_says_that_the_call_ran(domain):
    with pytest.raises(ToolException, match="typed ran, but"):
        tool(domain, "typed").invoke({})


def test_the_start_says_which_tools_wait_and_how_to_change_that(load, caplog):
    load()
    assert "titled, silent" in caplog.text and '"needs_approval": false' in caplog.text
    caplog.clear()
    load(needs_approval=False)
    assert "wait" not in caplog.text


def test_hints_are_read_as_the_specification_says(domain):
    assert marked(domain, "needs_approval") == {"titled", "silent"}
    assert marked(domain, "idempotent") == {"reads", "adds"}
    assert {tool.name for tool in domain.tools} - marked(domain, "sends_outside") == {"reads"}


@pytest.mark.parametrize(
    "entry, asked, warning",
    [
        ({"needs_approval": True}, "all", None),
        ({"needs_approval": False}, set(), None),
        ({"needs_approval": ["reads"], "autoApprove": []}, {"reads", "titled", "silent"}, None),
        ({"needs_approval": ["raeds"]}, "all", "has no tool 'raeds'"),
        ({"requireApproval": ["reads"]}, "all", 'Did you mean "needs_approval"?'),
        (
            {"header": {"a": "b"}},
            {"titled", "silent"},
            '"header" is not known. Did you mean "headers"?',
        ),
    ],
)
def test_an_entry_can_require_approval_and_a_slip_is_reported(load, entry, asked, warning):
    domain, problems = load(**entry)
    everything = {tool.name for tool in domain.tools}
    assert marked(domain, "needs_approval") == (everything if asked == "all" else asked)
    assert [warning in line for line in problems if "dangling' is" not in line] == [True][
        : bool(warning)
    ]


@pytest.mark.parametrize("key", ["disabledTools", "excludeTools", "includeTools"])
def test_a_tool_that_is_switched_off_is_not_offered(load, domain, key):
    narrowed, problems = load(**{key: ["titled", "raeds"]}, needs_approval=["titled", "bare"])
    others = {tool.name for tool in domain.tools} - {"titled"}
    offered = {"titled"} if key == "includeTools" else others
    assert {tool.name for tool in narrowed.tools} == offered
    assert marked(narrowed, "needs_approval") == offered & {"titled", "bare", "silent"}
    assert f"no tool 'raeds', which {key} names" in problems[0]


@pytest.mark.parametrize(
    "given, seconds", [(90, 90), ("45", 45), (3600, 3600), (2000, 2), (600_000, 600), ("1m", None)]
)
def test_a_timeout_is_read_in_its_editors_unit(load, given, seconds):
    domain, problems = load(timeout=given)
    assert domain.tools[0].metadata.get("timeout") == seconds
    assert ('"timeout" is ignored' in problems[0]) == (seconds is None)


def test_a_token_that_expires_is_named_and_the_tools_stay_those_of_the_start(tmp_path):
    tools, tokens = [listed("old")], {b"Bearer t0ken"}
    app = mcp_app(tools, answer)

    async def guarded(scope, receive, send):
        allowed = scope["type"] != "http" or dict(scope["headers"]).get(b"authorization") in tokens
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    with serving(guarded) as url:
        path = tmp_path / "mcp.json"
        path.write_text(json.dumps({"servers": {"web": {"url": f"{url}/mcp", "auth": "t0ken"}}}))
        [domain], _ = load_mcp(path)
        tools.append(listed("new"))
        token = tokens.pop()
        with pytest.raises(ToolException, match="needs a valid token"):
            domain.tools[0].invoke({})
        tokens.add(token)
        assert [tool.invoke({}) for tool in domain.tools] == ["{}"]
