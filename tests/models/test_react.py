import json
import random

import pytest
from asking import MODES, STREAMED, TOOLS, ask, calls_of, play
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.models import ScriptedModel, with_driver
from toolrail.models.driver.react_format import read_step
from toolrail.models.repair.calls import check_calls, schemas_of

SCHEMAS = schemas_of(map(convert_to_openai_tool, TOOLS))
WEATHER = [("weather", {"city": "北京"})]
PENALTY = [("penalty", {"amount": 500, "days": 60})]


def react(reply, mode="invoke", tools=TOOLS):
    return ask(with_driver(ScriptedModel([reply]), "react").bind_tools(tools), mode)


def runs(text, cut=False):
    valid, _ = check_calls(read_step(text, SCHEMAS, cut).drafts, SCHEMAS, [], cut)
    return [(made["name"], made["args"]) for made in valid]


@pytest.mark.parametrize(
    "text, meant",
    [
        ('Thought: look\nAction: weather(city="北京")', WEATHER),
        ("Action: penalty(500, days=60)", PENALTY),
        ("Action: penalty(\n  amount=500,\n  days=60,\n)", PENALTY),
        ('Action: penalty({"amount": 500, "days": 60})', PENALTY),
        ("思考：查一下。\n行动：penalty（amount＝500，days＝60）。", PENALTY),
        ("【思考】查一下\n【行动】weather(city=“北京”)", WEATHER),
        ("思考：查\r\n动作：weather\r\n动作输入：{“city”：“北京”}\r\n", WEATHER),
        ("**Thought:** look\n**Action:** `weather(city='北京')`", WEATHER),
        ("**Action**: **weather**\n**Action Input**: 北京", WEATHER),
        ("### action 1: weather[北京]", WEATHER),
        ('Thought: look it up. Action: weather(city="北京")', WEATHER),
        ('Action: weather Action Input: {"city": "北京"}', WEATHER),
        ('I will look.\nAction: weather\nAction Input: "北京"', WEATHER),
        ("Action: weather()\nAction Input: 北京\nObservation: snow", WEATHER),
        ('Action: weather\nAction Input:\n```json\n{\n "city": "北京"\n}\n```', WEATHER),
        ("Action: penalty\nAction Input: amount=500, days=60", PENALTY),
        ('Action:\n```json\n{"action": "weather", "action_input": {"city": "北京"}}\n```', WEATHER),
        ('```\nThought: look\nAction: weather(city="北京")\n```', WEATHER),
        ('Action: functions.weather("北京")', WEATHER),
        ('<think>\nAction: clock()\n</think>Action: weather(city="北京")', WEATHER),
        ('<tool_call>{"name": "weather", "arguments": {"city": "北京"}}</tool_call>', WEATHER),
        (
            'Action: weather("北京")\nObservation: snow\nAction: clock()\nFinal Answer: snow',
            WEATHER,
        ),
        ('Action: weather("北京") Observation: snow', WEATHER),
        ('Action: weather("北京")\nAction: penalty(500, 60)', WEATHER + PENALTY),
        ("Action: clock", [("clock", {})]),
        ("Action: clock\nAction Input: None", [("clock", {})]),
        ("Action: note\nAction Input: 007", [("note", {"text": "007"})]),
        ("Action: note\nAction Input: x=1 (roughly)", [("note", {"text": "x=1 (roughly)"})]),
        (
            'Action: note("a\nAction Input: b\nFinal Answer: c")',
            [("note", {"text": "a\nAction Input: b\nFinal Answer: c"})],
        ),
        ('Action: forecast(city="北京")', [("forecast", {"city": "北京"})]),
    ],
)
def test_actions_are_read(text, meant):
    for mode in ("invoke", "stream"):
        message, pieces = react(text, mode)
        assert (calls_of(message), message.invalid_tool_calls) == (meant, [])
        assert (message.text, pieces) == ("", [])


@pytest.mark.parametrize(
    "text",
    [
        "Action: note(text=str(1+1))",
        "Action: note(text=__import__('os').getcwd())",
        'Action: note(text="a" + "b")',
        'Action: note(text=f"{x}")',
        'Action: note(text="a")b")',
        "Action: penalty(amount=500, days=6",
        "Action: penalty(500,000, 60)",
        "Action: penalty(1, 2, 3)",
        "Action: penalty(1, amount=2)",
        'Action: penalty\nAction Input: {"amount": 500, "days": 6',
        'Action: weather\nAction Input: "北',
        "Action: weather\nAction Input:",
        "Action: weather",
        "Action: weather\nAction Input: city: 北京",
        "Action: weather\nAction Input: 北京\n\nI will wait for the result.",
        "Thought: hm\nAction: look the weather up",
        "Thought: I should look it up.",
        "Thought: done\nFinal Answer:",
    ],
)
def test_anything_else_goes_back_as_an_error(text):
    message, _ = react(text, "graph")
    assert not message.tool_calls and not message.text
    assert "not run" in message.invalid_tool_calls[0]["error"]


def test_a_bare_input_does_not_run_when_the_reply_was_cut():
    cut = AIMessage(
        "Action: weather\nAction Input: San", response_metadata={"finish_reason": "length"}
    )
    assert not react(cut)[0].tool_calls


@pytest.mark.parametrize(
    "text, answer",
    [
        ("Thought: easy\nFinal Answer: It is 60.", "It is 60."),
        ("**最终答案：** **六十**天", "**六十**天"),
        ("思考：简单。\n答案：六十", "六十"),
        ("Thought: easy\n\n## Final Answer\n60", "60"),
        ("Thought: easy. Final Answer: 60", "60"),
        ("Thought: hello\nAction: None\nFinal Answer: Hi", "Hi"),
        ("Thought: done\nAction: Finish[60]", "60"),
        ("Action: Final Answer\nAction Input: 60", "60"),
        ("```\nThought: easy\nFinal Answer: 60\n```", "60"),
        ("Final Answer: Next:\nAction: clock()", "Next:\nAction: clock()"),
        ("Next steps\nAction: call the supplier (today)",) * 2,
        ("Question: why?\nAnswer: because.",) * 2,
        ("你好！",) * 2,
    ],
)
def test_answers_are_read(text, answer):
    for mode in ("invoke", "stream"):
        message, pieces = react(text, mode)
        assert message.text == answer and "".join(pieces) in ("", answer)
        assert not message.tool_calls and not message.invalid_tool_calls


@pytest.mark.parametrize("mode", MODES)
def test_only_the_answer_streams_and_the_thought_is_kept(mode):
    message, pieces, server = play(
        ["Thought: easy\nFinal Answer: It is sixty."], mode, driver="react"
    )
    assert message.text == "It is sixty."
    assert message.additional_kwargs["reasoning_content"] == "easy"
    assert message.usage_metadata["total_tokens"] == 18
    assert "tools" not in server.requests[0]
    if mode in STREAMED:
        assert len(pieces) > 1 and "".join(pieces) == message.text


@pytest.mark.parametrize("tools", [TOOLS, []])
def test_history_reaches_the_model_as_text(tools):
    inner = ScriptedModel(['Thought: look\nAction: weather("北京")', "Final Answer: Sunny."])
    model = with_driver(inner, "react")
    history = [SystemMessage("Be brief."), HumanMessage("Weather?")]
    history.append(model.bind_tools(TOOLS).invoke(history))
    history += [
        ToolMessage("晴", tool_call_id=history[-1].tool_calls[0]["id"]),
        HumanMessage("Go on."),
    ]
    assert model.bind_tools(tools).invoke(history).text == "Sunny."
    system, *turns = inner.requests[1].messages
    assert system.text.startswith("Be brief.") and ("penalty(amount, days)" in system.text) == bool(
        tools
    )
    assert [(turn.type, turn.text) for turn in turns] == [
        ("human", "Weather?"),
        ("ai", 'Thought: look\nAction: weather(city="北京")'),
        ("human", "Observation: 晴\nGo on."),
    ]


def test_with_no_tools_an_unlabelled_answer_streams():
    message, pieces = react("There is no label in this long answer at all.", "stream", tools=[])
    assert len(pieces) > 1 and "".join(pieces) == message.text


def test_a_driver_replaces_another_and_keeps_the_profile():
    inner = ScriptedModel([], profile={"max_input_tokens": 99})
    wrapped = with_driver(with_driver(inner, "react"), "react")
    assert wrapped.profile["max_input_tokens"] == 99
    assert with_driver(wrapped, "native") is inner
    with pytest.raises(ValueError, match="native, react, guided"):
        with_driver(inner, "ReAct!")


def actions(seed):
    rng = random.Random(seed)
    parts = [
        *"a北 \"'\\(),，=“”{}`\n",
        "\nAction: ",
        "\nObservation: ",
        "Action Input: ",
        "\nFinal Answer: ",
    ]
    for _ in range(200):
        value = "".join(rng.choices(parts, k=rng.randrange(8)))
        literal = rng.choice(
            [json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value)]
        )
        forms = [
            f"note(text={literal})",
            f"note({literal})",
            f'note\nAction Input: {{"text": {literal}}}',
        ]
        yield value, f"Thought: save it\nAction: {rng.choice(forms)}"


def test_valid_actions_pass_unchanged():
    for value, text in actions(1):
        assert runs(text) == [("note", {"text": value})], text


def test_no_proper_prefix_of_an_action_runs():
    for _, text in actions(2):
        assert not any(runs(text[:end]) for end in range(len(text))), text


def test_damaged_actions_never_crash():
    rng = random.Random(3)
    for _, text in actions(3):
        for _ in range(10):
            start, end = sorted(rng.choices(range(len(text)), k=2))
            for _, args in runs(text[:start] + rng.choice(["", *"`[{(\n"]) + text[end:]):
                assert isinstance(args, dict)
