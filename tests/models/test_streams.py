"""Streams as providers really send them."""

import threading

import pytest
from asking import MODES, STREAMED, TOOLS, calls_of, play
from chat_server import ChatServer, Reply, call

from toolrail.models import chat_model

ONE = [("weather", {"city": "北京"})]
TWO = [*ONE, ("weather", {"city": "上海"})]
HEAD, TAIL, WHOLE, OTHER = '{"city"', ':"北京"}', '{"city":"北京"}', '{"city":"上海"}'


def delta(index, call_id, name, arguments):
    sent = {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}
    return {"tool_calls": [{key: value for key, value in sent.items() if value is not None}]}


SHAPES = {
    "the name every time": ([(0, "a", "weather", HEAD), (0, None, "weather", TAIL)], ONE),
    "a new id every time": ([(0, "a", "weather", HEAD), (0, "b", None, TAIL)], ONE),
    "a new id and the name": ([(0, "a", "weather", HEAD), (0, "b", "weather", TAIL)], ONE),
    "empty id and name": ([(0, "a", "weather", HEAD), (0, "", "", TAIL), (1, "", "", "")], ONE),
    "the name in pieces": ([(0, "a", "wea", ""), (0, None, "ther", WHOLE)], ONE),
    "the name last": ([(0, "a", None, WHOLE), (0, None, "weather", None)], ONE),
    "cumulative": ([(0, "a", "weather", HEAD), (0, "a", "weather", WHOLE)], ONE),
    "all again at the end": (
        [(0, "a", "weather", HEAD), (0, None, None, TAIL), (0, "a", "weather", WHOLE)],
        ONE,
    ),
    "an index for each fragment": ([(0, "a", "weather", HEAD), (1, None, None, TAIL)], ONE),
    "no index": (
        [(None, "a", "weather", HEAD), (None, None, None, TAIL), (None, "b", "weather", OTHER)],
        TWO,
    ),
    "all on index 0": (
        [(0, "a", "weather", WHOLE), (0, "b", "weather", ""), (0, None, None, OTHER)],
        TWO,
    ),
    "index 0 and no ids": ([(0, None, "weather", WHOLE), (0, None, "weather", OTHER)], TWO),
    "interleaved": (
        [(1, "a", "weather", HEAD), (2, "a", "weather", OTHER), (1, None, None, TAIL)],
        TWO,
    ),
    "two tools on one index": (
        [(0, None, "clock", ""), (0, None, "weather", WHOLE)],
        [("clock", {}), *ONE],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_call_deltas_are_reassembled(shape):
    parts, meant = SHAPES[shape]
    message, _, _ = play([Reply(deltas=[delta(*part) for part in parts])], "stream")
    assert calls_of(message) == meant
    assert not message.invalid_tool_calls
    assert len({made["id"] for made in message.tool_calls} - {None, ""}) == len(meant)


@pytest.mark.parametrize("mode", STREAMED)
def test_a_stream_that_ends_inside_arguments_runs_nothing(mode):
    message, _, _ = play(
        [Reply(calls=[call("penalty", '{"amount":5,"days":6')], finish=None)], mode
    )
    assert not message.tool_calls
    assert "cut off" in message.invalid_tool_calls[0]["error"]


def test_cut_nesting_is_not_taken_for_cumulative_arguments():
    deltas = [delta(0, "a", "note", '{"text":'), delta(0, None, None, '{"text":"x"}')]
    assert not play([Reply(deltas=deltas, finish="length")], "stream")[0].tool_calls


@pytest.mark.parametrize(
    "driver, label", [("native", "<think>hm</think>"), ("react", "Final Answer: ")]
)
def test_tokens_arrive_before_the_reply_ends(driver, label):
    seen = threading.Event()
    with ChatServer(
        [Reply(deltas=[{"content": f"{label}One"}, seen, {"content": " two"}])]
    ) as server:
        stream = chat_model("m", base_url=server.url, driver=driver).bind_tools(TOOLS).stream("hi")
        assert next(stream).text == "One"
        seen.set()
        assert "".join(chunk.text for chunk in stream) == " two"


@pytest.mark.parametrize("mode", MODES)
def test_text_usage_and_finish_reason_are_reported(mode):
    text = "  If a < b, then [1] and\n\n{this} stay. "
    message, pieces, _ = play([Reply(text, finish="length")], mode)
    assert message.text == text
    assert "".join(pieces) == (text if mode in STREAMED else "")
    assert message.response_metadata["finish_reason"] == "length"
    assert message.usage_metadata.items() >= {"input_tokens": 11, "output_tokens": 7}.items()


def test_half_characters_are_joined_or_replaced():
    deltas = [{"content": part} for part in ("a\ud83d", "\ude00b", "\ud800c")]
    for gap in (0, 0.005):
        message, pieces, _ = play([Reply(deltas=deltas, gap=gap)], "stream")
        assert message.text == "".join(pieces) == "a😀b\ufffdc"


@pytest.mark.parametrize(
    "stream",
    [
        Reply(body={"choices": [{"message": {"content": "whole"}}]}),
        Reply(deltas=[b'data: {"choices": [{"delta": {"content": "a\tb\xff"}}]}\n\n']),
        Reply("whole", finish=None),
    ],
)
def test_after_a_stream_that_cannot_be_read_the_whole_reply_is_asked_for(stream):
    message, pieces, server = play([stream, "whole"], "stream")
    assert message.text == "".join(pieces) == "whole"
    assert [request["stream"] for request in server.requests] == [True, False]
