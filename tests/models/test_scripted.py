import pytest
from asking import MODES, STREAMED, TOOLS, ask, calls_of
from langchain_core.messages import AIMessage

from toolrail.models import ScriptedModel


@pytest.mark.parametrize("mode", MODES)
def test_replies_are_played_and_requests_recorded(mode):
    broken = {
        "name": "note",
        "args": '{"text": "a',
        "id": "b",
        "error": "cut",
        "type": "invalid_tool_call",
    }
    model = ScriptedModel(
        [
            ScriptedModel.call("note", tool="x"),
            AIMessage("", invalid_tool_calls=[broken]),
            "It is 晴天。",
        ]
    )
    assert calls_of(ask(model.bind_tools(TOOLS[:2]), mode)[0]) == [("note", {"tool": "x"})]
    assert ask(model, mode)[0].invalid_tool_calls == [broken]
    answer, pieces = ask(model, mode)
    assert answer.text == "It is 晴天。"
    assert pieces == (["It", " is", " 晴", "天", "。"] if mode in STREAMED else [])
    assert [request.tools for request in model.requests] == [["weather", "penalty"], [], []]
    assert model.requests[0].messages[0].text == "hi"


def test_an_exception_is_raised_and_an_extra_call_fails():
    model = ScriptedModel([TimeoutError("slow")])
    with pytest.raises(TimeoutError):
        model.invoke("one")
    with pytest.raises(AssertionError, match=r"call 2.*'two'"):
        model.invoke("two")


def test_a_function_can_reply_and_each_message_is_new():
    same = AIMessage("again")
    model = ScriptedModel(lambda messages: same if messages[-1].text == "repeat" else "other")
    assert model.invoke("repeat").id != model.invoke("repeat").id
    assert model.invoke("hi").text == "other"
    assert (
        ScriptedModel.call("a").tool_calls[0]["id"] != ScriptedModel.call("a").tool_calls[0]["id"]
    )
