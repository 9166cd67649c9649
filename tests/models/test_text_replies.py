"""Thinking and calls that arrive inside the text."""

import random

import pytest
from asking import MODES, TOOLS, ask, calls_of, play
from chat_server import ChatServer, Reply

from toolrail.models import chat_model
from toolrail.models.repair.calls import check_calls
from toolrail.models.repair.stream_filter import StreamFilter
from toolrail.models.repair.text_calls import split_calls
from toolrail.models.repair.thinking import split_thinking

ARGS = '{"amount": 500, "days": 60}'
JSON = f'{{"name": "penalty", "arguments": {ARGS}}}'
MEANT = [("penalty", {"amount": 500, "days": 60})]
SCHEMAS = {"penalty": {"properties": {"amount": {}, "days": {}}, "required": ["amount", "days"]}}
CALLS = {
    "Hermes": f"<tool_call>\n{JSON}\n</tool_call>",
    "Hermes, unclosed": f"<tool_call>{JSON}",
    "Hermes, fenced inside": f"<tool_call>\n```json\n{JSON}\n```\n</tool_call>",
    "Hermes, fenced outside": f"```xml\n<tool_call>{JSON}</tool_call>\n```",
    "call style": "<tool_call>penalty(amount=500, days=60)</tool_call>",
    "Qwen": "<tool_call>\n<function=penalty>\n<parameter=amount>\n500\n</parameter>\n"
    "<parameter=days>\n60\n</parameter>\n</function>\n</tool_call>",
    "GLM": "<tool_call>penalty\n<arg_key>amount</arg_key>\n<arg_value>500</arg_value>\n"
    "<arg_key>days</arg_key><arg_value>60</arg_value>\n</tool_call>",
    "DeepSeek V3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>penalty\n"
    f"```json\n{ARGS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "DeepSeek V3.1": f"<｜tool▁call▁begin｜>penalty<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜>",
    "DeepSeek DSML": '<｜DSML｜function_calls>\n<｜DSML｜invoke name="penalty">\n'
    '<｜DSML｜parameter name="amount" string="false">500</｜DSML｜parameter>\n'
    '<｜DSML｜parameter name="days" string="false">60</｜DSML｜parameter>\n'
    "</｜DSML｜invoke>\n</｜DSML｜function_calls>",
    "Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.penalty:0"
    f"<|tool_call_argument_begin|>{ARGS}<|tool_call_end|><|tool_calls_section_end|>",
    "Mistral list": f"[TOOL_CALLS] [{JSON}]",
    "Mistral": f"[TOOL_CALLS]penalty[ARGS]{ARGS}",
    "Llama": f'<|python_tag|>{{"name": "penalty", "parameters": {ARGS}}}',
    "Llama function": f"<function=penalty>{ARGS}</function>",
    "bare": JSON,
    "bare list": f"[{JSON}]",
    "fenced": f"```json\n{JSON}\n```",
    "OpenAI's shape": f'{{"tool_calls": [{{"type": "function", "function": {JSON}}}]}}',
    "after thinking": f"<think>I could write <tool_call>.</think>\n{JSON}",
}


@pytest.mark.parametrize("form", CALLS)
def test_a_call_written_as_text_runs_and_is_never_shown(form):
    message, pieces, _ = play([Reply(CALLS[form])], "stream")
    assert (calls_of(message), message.text, pieces) == (MEANT, "", [])
    shown_text = StreamFilter(calls=True)
    assert not any(shown_text.feed([character]) for character in CALLS[form])


@pytest.mark.parametrize("form", CALLS)
def test_no_prefix_of_a_written_call_runs_with_other_arguments(form):
    for end in range(len(CALLS[form])):
        _, drafts = split_calls(split_thinking(CALLS[form][:end])[1], SCHEMAS)
        valid, _ = check_calls(drafts, SCHEMAS, [], cut=False)
        assert [(made["name"], made["args"]) for made in valid] in ([], MEANT), CALLS[form][:end]


@pytest.mark.parametrize("mode", MODES)
def test_prose_stays_beside_good_and_cut_written_calls(mode):
    text = f"One moment.\n<tool_call>{JSON}</tool_call>\n<tool_call>{JSON[:-3]}"
    message, pieces, _ = play([text], mode)
    assert (message.text, calls_of(message)) == ("One moment.", MEANT)
    assert [broken["name"] for broken in message.invalid_tool_calls] == ["penalty"]
    assert "<" not in "".join(pieces)


@pytest.mark.parametrize(
    "text", [JSON[:-3], "<tool_call>", "<tool_call>\nthe fee, please", "<tool_call>a b</tool_call>"]
)
def test_an_unreadable_call_is_an_error_and_not_an_answer(text):
    message, _, _ = play([text], "invoke")
    assert (message.text, len(message.invalid_tool_calls)) == ("", 1)


def test_a_call_between_sentences_runs():
    message, _, _ = play([f"好的。<tool_call>{JSON}</tool_call>请稍等。"], "invoke")
    assert (message.text, calls_of(message)) == ("好的。", MEANT)


@pytest.mark.parametrize(
    "thought, answer",
    [("easy ", " Yes."), ("想一下。", "是的。"), ("想一下", "好。"), ("use ``` here\n", '"Yes."')],
)
def test_a_lone_closing_tag_ends_thinking(thought, answer):
    assert split_thinking(f"{thought}</think>{answer}") == (thought.strip(), answer.strip())


def test_an_unquoted_value_keeps_its_parameters_type():
    text = "<function=note><parameter=text>\n007\n</parameter></function>"
    assert calls_of(play([text], "invoke")[0]) == [("note", {"text": "007"})]


@pytest.mark.parametrize(
    "answer",
    [
        '{"name": "Ada", "arguments": {"age": 36}}',
        '{"name": "weather", "description": "Reports the weather."}',
        '{"name": "weather", "description": "Reports the wea',
        '{"city": "北京"}',
        "[1] is the source.",
        f"A call looks like this:\n```json\n{JSON}\n```",
        f"{JSON} is how a call looks.",
        f"Write it so:\n```\n<tool_call>{JSON}</tool_call>\n```",
        f"Hermes writes <tool_call>{JSON}</tool_call> to call a tool.",
        "Calls go between <tool_call> and </tool_call> tags.",
        "The tag is <tool_call>",
        "<tool_call> is the tag that Hermes uses.",
        "Qwen wraps thinking in <think> and </think> tags.",
        "Use `<think>...</think>` for that.",
        "It ends at the </think> marker.",
        "思考过程以</think>标签结束。",
        "模型把思考放在<think>和</think>之间。",
        "<reply>\n<reasoning>shown XML</reasoning>\n</reply>",
        "```python\nprint(1)\n```",
    ],
)
def test_an_answer_that_shows_markup_stays_an_answer(answer):
    message, pieces, _ = play([Reply(answer, gap=0.0005)], "stream")
    assert message.text == "".join(pieces) == answer
    assert not (message.tool_calls or message.invalid_tool_calls or message.additional_kwargs)


@pytest.mark.parametrize(
    "text",
    [
        "<think>想一想。</think>Done.",
        "\n<thinking>\n想一想。\n</thinking>\n\nDone.",
        "<THINK>想一想。</THINK> Done.",
        "◁think▷想一想。◁/think▷Done.",
        "[THINK]想一想。[/THINK]Done.",
        "<think></think><think>想一想。</think>Done.",
        "Done.<think>想一想。</think>",
        "Do<think>想一想。</think>ne.",
        "<think>想一想。</think></think>\nDone.",
        "Done.\n<think>想一想。",
    ],
)
def test_thinking_leaves_the_answer_and_stays_readable(text):
    for mode in ("invoke", "stream"):
        message, pieces, _ = play([Reply(text, gap=0.0005 * (mode == "stream"), piece=1)], mode)
        assert message.text == "Done."
        assert "".join(pieces) in ("", "Done.")
        assert message.additional_kwargs == {"reasoning_content": "想一想。"}


@pytest.mark.parametrize("mode", MODES)
def test_thinking_with_no_opening_tag_is_removed_and_then_expected(mode):
    reply = Reply("先想一想。</think>\n\nDone now.", gap=0.002)
    with ChatServer([reply, reply]) as server:
        model = chat_model("m", base_url=server.url).bind_tools(TOOLS)
        first, _ = ask(model, mode)
        second, pieces = ask(model, mode)
    assert first.text == second.text == "Done now."
    assert "想" not in "".join(pieces)


def test_any_mix_of_markup_is_read_without_a_crash():
    rng = random.Random(4)
    parts = [*CALLS.values(), "<think>", "</think>", "text ", "\n", "```", "`", "{", "[", "<"]
    for _ in range(1500):
        picked = rng.choices(parts, k=rng.randint(1, 4))
        text = "".join(
            part[rng.choice([0, 0, 3]) : rng.choice([None, rng.randrange(90)])] for part in picked
        )
        shown_text = StreamFilter(calls=True)
        shown = "".join(
            p for i in range(0, len(text), 7) for p in shown_text.feed([text[i : i + 7]])
        )
        assert shown in text
        check_calls(split_calls(split_thinking(text)[1], SCHEMAS)[1], SCHEMAS, [], cut=False)
