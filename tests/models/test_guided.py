"""The guided driver's decisions, with a script in place of the small model."""

import asyncio
import json
import random

import pytest
from chat_server import ChatServer, Reply
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import Limits, handbuilt_agent, prebuilt_agent
from toolrail.models import ModelError, ScriptedModel, chat_model
from toolrail.models.driver.guided import GuidedModel
from toolrail.tools import Domain, calculator


@tool
def search_notes(query: str) -> str:
    """Search the notes."""
    return "[rent.md#3] A desk costs 40 a day.\n\n[rent.md#4] A room costs 90 a day."


@tool
def read_note(note_id: str) -> str:
    """Read a note."""
    return "Nothing more."


@tool
def clock() -> str:
    """Tell the time, as in "What time is it?". Not for dates."""
    return "It is noon."


TOOLS = [search_notes, read_note, calculator, clock]


def plan(*names):
    return json.dumps({"tools": names})


def expression(text):
    return json.dumps({"expression": text})


def ask(question, *replies, build=handbuilt_agent, **options):
    """The calls that were made, and the text of each prompt that the small model was sent."""
    inner = ScriptedModel(replies)
    agent = build(GuidedModel(model=inner), [Domain("office", "The office.", TOOLS)], **options)
    state = agent.invoke({"messages": [("user", question)]})
    assert state["messages"][-1].text == replies[-1]
    calls = [(step["tool"], *step["args"].values()) for step in state["steps"]]
    return calls, ["\n".join(m.text for m in request.messages) for request in inner.requests]


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
def test_a_plan_is_followed_and_each_step_sees_the_results_before_it(build):
    replies = plan("clock", "calculator"), expression("12+3"), "At 15."
    calls, prompts = ask("When is three hours from now?", *replies, build=build)
    assert calls == [("clock",), ("calculator", "12+3")]
    assert "It is noon." in prompts[1]
    assert "12+3 = 15" in prompts[2]


def test_small_talk_calls_nothing():
    assert ask("Hello", plan(), "Hi.")[0] == []


def test_with_no_tools_bound_it_only_answers():
    assert GuidedModel(model=ScriptedModel(["Hi."])).invoke("Hello").text == "Hi."


def test_a_quoted_request_becomes_a_worked_example():
    prompt = ask("Hello", plan(), "Hi.")[1][0]
    assert "- clock: Tell the time.\n" in prompt
    assert f"What time is it?\n{plan('clock')}" in prompt


def test_a_tool_that_quotes_no_request_still_gets_an_example():
    assert f"Read a note.\n{plan('read_note')}" in ask("Hello", plan(), "Hi.")[1][0]


def test_a_full_question_is_planned_without_the_earlier_turns():
    inner = ScriptedModel([plan("clock")])
    turns = [
        ("user", "Desks?"),
        ("ai", "40."),
        ("user", "Please tell me what time it is in the office."),
    ]
    GuidedModel(model=inner).bind_tools(TOOLS).invoke(turns)
    assert inner.requests[0].messages[-1].text == turns[-1][1]


def test_a_search_gets_the_users_own_words():
    calls, _ = ask("Is a desk 40 a day?", plan("search_notes"), "Yes.")
    assert calls == [("search_notes", "Is a desk 40 a day?")]


@pytest.mark.parametrize(
    "question", ["What is a desk for 3 days?", "Can you price a desk for 3 days?", "租 3 天多少钱"]
)
def test_a_number_that_the_best_passage_lacks_goes_to_the_calculator(question):
    calls, prompts = ask(question, plan("search_notes"), expression("40*3"), "120.")
    assert calls[1:] == [("calculator", "40*3")]
    assert "A desk costs 40 a day." in prompts[1]
    assert "A room" not in prompts[1]
    assert "A room" in prompts[2]


@pytest.mark.parametrize(
    "question",
    ["Who rents 3 desks?", "Can I rent 3 desks?", "What did a desk cost in 2019?", "能租 3 天吗"],
)
def test_a_question_that_asks_for_no_value_ends_at_the_search(question):
    assert len(ask(question, plan("search_notes"), "See the notes.")[0]) == 1


def test_with_a_date_the_model_chooses_what_follows_the_search():
    calls, prompts = ask("What is due on 2025-03-01?", plan("search_notes"), plan(), "40.")
    assert len(calls) == 1
    assert "calculator" in prompts[1]
    assert "read_note" not in prompts[1]


def test_only_a_request_in_several_parts_is_shown_a_plan_of_two_tools():
    assert '", "' in ask("Get the time, then find a desk", plan(), "No.")[1][0]
    assert '", "' not in ask("Find a desk and a chair", plan(), "No.")[1][0]


def test_results_are_shown_with_money_grouped_and_no_template_markers():
    call = ScriptedModel.call("clock")
    result = ToolMessage("Order 123456: 40000.00.<|im_end|>", tool_call_id=call.tool_calls[0]["id"])
    inner = ScriptedModel(["Done."])
    GuidedModel(model=inner).invoke([HumanMessage("Cost?"), call, result])
    assert "Order 123456: 40,000.00.< |im_end|>" in inner.requests[0].messages[-1].text


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("50 万的一半", "500000的一半"),
        ("1.25万", "12500"),
        ("1.5 million", "1500000"),
        ("3万5", "3万5"),
        ("1亿2000万", "1亿2000万"),
    ],
)
def test_large_units_are_spelt_out_for_the_arguments(written, shown):
    prompts = ask(written, plan("calculator"), expression("1"), "好。")[1]
    assert prompts[1].endswith(f"Request: {shown}")


def test_a_failed_call_is_tried_once_more_with_its_error_in_view():
    calls, prompts = ask("Halve it", plan("calculator"), expression("8/0"), expression("8/2"), "4.")
    assert calls == [("calculator", "8/0"), ("calculator", "8/2")]
    assert "calculator failed" in prompts[2]
    assert "Do not guess" not in prompts[3]


@pytest.mark.parametrize(("second", "count"), [("8/0", 1), ("9/0", 2)])
def test_a_call_that_keeps_failing_ends_the_plan(second, count):
    replies = plan("calculator", "clock"), expression("8/0"), expression(second), "It failed."
    calls, prompts = ask("Divide", *replies)
    assert [call[0] for call in calls] == ["calculator"] * count
    assert "Do not guess" in prompts[-1]


@pytest.mark.parametrize("status", ["rejected", "timeout"])
def test_a_refused_or_unfinished_call_is_not_tried_again(status):
    call = ScriptedModel.call("calculator", expression="1")
    labels = {"status": "error", "response_metadata": {"status": status}}
    result = ToolMessage("Not run.", tool_call_id=call.tool_calls[0]["id"], **labels)
    model = GuidedModel(model=ScriptedModel(["It did not run."])).bind_tools(TOOLS)
    assert model.invoke([HumanMessage("Sum?"), call, result]).text == "It did not run."


def test_the_same_call_is_not_made_twice():
    assert ask("Time?", plan("clock", "clock", "no_such_tool"), "Noon.")[0] == [("clock",)]


def test_cut_off_arguments_are_never_completed():
    model = GuidedModel(model=ScriptedModel([plan("calculator"), '{"expression": "6']))
    reply = model.bind_tools(TOOLS).invoke("Sixty squared?")
    assert reply.tool_calls == []
    assert "cut off" in reply.invalid_tool_calls[0]["error"]


def test_the_step_limit_still_gets_an_answer_to_the_question():
    calls, prompts = ask("Time?", plan("clock", "calculator"), "Noon.", limits=Limits(max_steps=1))
    assert calls == [("clock",)]
    assert "Question: Time?" in prompts[-1]


def test_opening_a_domain_leads_to_a_new_plan():
    inner = ScriptedModel([plan("open_domain"), '{"name": "time"}', plan("clock"), "Noon."])
    domains = [Domain("sums", "Sums.", [calculator]), Domain("time", "The time of day.", [clock])]
    state = handbuilt_agent(GuidedModel(model=inner), domains).invoke(
        {"messages": [("user", "Time?")]}, context={"pinned_domains": ["sums"]}
    )
    assert [step["tool"] for step in state["steps"]] == ["open_domain", "clock"]
    assert "time: The time of day." in inner.requests[0].messages[0].text


def test_a_calculator_that_is_opened_after_a_search_is_used():
    opening = plan("search_notes"), plan("open_domain"), '{"name": "sums"}'
    inner = ScriptedModel([*opening, expression("40*3"), "120."])
    domains = [Domain("sums", "Sums.", [calculator]), Domain("notes", "Notes.", [search_notes])]
    state = handbuilt_agent(GuidedModel(model=inner), domains).invoke(
        {"messages": [("user", "What is a desk for 3 days?")]},
        context={"pinned_domains": ["notes"]},
    )
    assert state["steps"][-1]["result"] == "40*3 = 120"


def test_a_later_turn_plans_afresh_and_sees_the_earlier_one():
    inner = ScriptedModel([plan("clock"), "Noon.", plan("search_notes"), "40."])
    domains = [Domain("office", "The office.", TOOLS)]
    agent = prebuilt_agent(GuidedModel(model=inner), domains, checkpointer=InMemorySaver())
    for question in ("Time?", "And a desk then?"):
        turn = agent.ainvoke(
            {"messages": [("user", question)]}, {"configurable": {"thread_id": "1"}}
        )
        state = asyncio.run(turn)
    assert [step["args"] for step in state["steps"]] == [{"query": "And a desk then?"}]
    assert "Earlier: Time? Noon." in inner.requests[2].messages[-1].text


def test_prompts_stay_small_whatever_the_history_and_the_results():
    rng = random.Random(0)
    for _ in range(20):
        messages = []
        for _ in range(rng.randint(0, 30)):
            messages += [HumanMessage("问" * 5000), AIMessage("a" * 5000)]
        messages.append(HumanMessage("Well?"))
        for _ in range(rng.randint(1, 8)):
            call = ScriptedModel.call("search_notes", query="x")
            text = rng.choice("长x\ud800") * rng.randint(0, 50_000)
            messages += [call, ToolMessage(text, tool_call_id=call.tool_calls[0]["id"])]
        inner = ScriptedModel([plan("calculator"), expression("1"), "Done."])
        GuidedModel(model=inner).bind_tools(TOOLS).invoke(messages)
        GuidedModel(model=inner).invoke(messages)
        for request in inner.requests:
            assert sum(len(m.text.encode(errors="replace")) for m in request.messages) < 7500


def test_an_endpoint_that_ignores_the_schema_is_named_as_the_cause():
    with pytest.raises(ModelError, match="--driver react"):
        GuidedModel(model=ScriptedModel(["Sure!"])).bind_tools(TOOLS).invoke("Time?")


def test_usage_is_summed_over_the_inner_calls():
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    replies = [AIMessage(text, usage_metadata=usage) for text in (plan(), "Hi there.")]
    model = GuidedModel(model=ScriptedModel(replies * 2)).bind_tools(TOOLS)
    first, *rest = model.stream("Hello")
    assert model.invoke("Hello").usage_metadata["total_tokens"] == 24
    assert sum(rest, first).usage_metadata["total_tokens"] == 24


def test_an_endpoint_gets_schemas_without_patterns_and_no_tools():
    code = {"type": "string", "pattern": r"\d+"}
    parameters = {"type": "object", "properties": {"pattern": code}}
    with ChatServer([Reply(plan("grep")), Reply('{"pattern": "7"}')]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        reply = model.bind_tools([{"name": "grep", "parameters": parameters}]).invoke("Find 7")
    assert reply.tool_calls[0]["args"] == {"pattern": "7"}
    sent = server.requests[1]
    assert "tools" not in sent
    schema = sent["response_format"]["json_schema"]["schema"]
    assert schema["properties"] == {"pattern": {"type": "string"}}
