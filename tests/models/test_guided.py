"""The guided driver's loop, with a script in place of the small model."""

import asyncio
import json
import random
from itertools import pairwise

import jsonschema
import pytest
from chat_server import ChatServer, Reply
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from toolrail.graphs import Limits, handbuilt_agent, prebuilt_agent
from toolrail.models import ModelError, ScriptedModel, chat_model, with_driver
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain, calculator, knowledge_domain


@tool
def clock() -> str:
    """Tell the time."""
    return "It is noon."


TOOLS = [calculator, clock]
OFFICE = [Domain("office", "The office.", TOOLS)]


def step(**fields):
    return json.dumps({"thought": "Hm.", "missing": "Something.", **fields}, ensure_ascii=False)


def call(name, /, **arguments):
    return step(tool=name, arguments=arguments)


def answer(text, **more):
    return step(answer=text, **more)


def guided(*replies):
    return with_driver(ScriptedModel(replies), "guided")


def ask(question, *replies, build=handbuilt_agent, **options):
    """The calls that were made, the answer, and each prompt that the small model was sent."""
    model = guided(*replies)
    state = build(model, OFFICE, **options).invoke({"messages": [("user", question)]})
    calls = [(step["tool"], *step["args"].values()) for step in state["steps"]]
    prompts = [[m.text for m in request.messages] for request in model.model.requests]
    return calls, state["messages"][-1].text, prompts


def with_result(question, text, name="clock"):
    made = ScriptedModel.call(name)
    return [HumanMessage(question), made, ToolMessage(text, tool_call_id=made.tool_calls[0]["id"])]


def schemas_sent(replies, tools, question="Go", **options):
    with ChatServer([Reply(text) for text in replies]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        model.bind_tools(tools, **options).invoke(question)
    assert not any("tools" in request for request in server.requests)
    schemas = [request["response_format"]["json_schema"]["schema"] for request in server.requests]
    validators = map(jsonschema.Draft202012Validator, schemas)
    return [lambda text, v=v: any(map(v.is_valid, at_any_step(text))) for v in validators]


def at_any_step(text):
    """After a result, the thought has other keys."""
    return map(json.loads, [text, text.replace('"thought"', '"learned"')])


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
def test_each_step_follows_from_the_results_and_only_adds_to_the_prompt(build):
    sums = call("calculator", expression="12+3"), call("calculator", expression="15*2")
    replies = call("clock"), *sums, answer("30.")
    calls, said, prompts = ask("Double the hour 3 hours from now", *replies, build=build)
    assert calls == [("clock",), ("calculator", "12+3"), ("calculator", "15*2")]
    assert said == "30."
    for before, after in pairwise(prompts):
        assert after[0] == before[0] and after[1].startswith(before[1].rpartition("\n")[0])
    assert "15*2 = 30" in prompts[-1][-1]


def test_the_fixed_part_holds_nothing_of_the_conversation():
    first, second = (ask(q, answer("Hi."))[2][0][0] for q in ("Hello", "What is 7 times 6?"))
    assert first == second
    assert "calculator(expression)" in first


def test_the_examples_are_in_the_language_of_the_question():
    def fixed(question):
        return ask(question, answer("Hi."))[2][0][0]

    assert fixed("Who is the manager of 张三?") == fixed("Hello") != fixed("S-1187 在哪？")


def test_with_no_tools_it_only_answers():
    model = guided("Hi.")
    assert model.invoke("Hello").text == "Hi."
    assert [m.text for m in model.model.requests[0].messages] == ["Hello"]


def test_the_schema_admits_only_offered_tools_with_valid_arguments():
    (admits,) = schemas_sent([answer("Hi.")], TOOLS)
    assert all(map(admits, [call("clock"), call("calculator", expression="1"), answer("Hi.")]))
    wrong = [call("find"), call("calculator"), call("clock", zone="UTC"), '{"answer": "Hi."}']
    assert not any(map(admits, wrong))


def test_references_are_written_out_and_patterns_are_left_to_the_tool():
    parameters = {
        "type": "object",
        "properties": {"pattern": {"$ref": "#/$defs/Code"}},
        "$defs": {"Code": {"type": "string", "pattern": r"^\d+$"}},
    }
    (admits,) = schemas_sent([answer("Hi.")], [{"name": "grep", "parameters": parameters}])
    assert admits(call("grep", pattern="x")) and not admits(call("grep", pattern=7))


def test_a_forced_call_admits_no_answer():
    (admits,) = schemas_sent([call("clock")], TOOLS, tool_choice="clock")
    assert admits(call("clock"))
    assert not admits(answer("Hi.")) and not admits(call("calculator", expression="1"))


def test_structured_output():
    class City(BaseModel):
        name: str

    model = guided(call("City", name="Oslo")).with_structured_output(City)
    assert model.invoke("The capital of Norway?") == City(name="Oslo")


def test_a_repeated_call_gives_way_to_the_answer():
    asked = with_result("Time?", "It is noon.")
    first, second = schemas_sent([call("clock"), answer("Noon.")], TOOLS, asked)
    assert first(call("clock")) and not second('{"tool": "clock", "arguments": {}}')
    assert second('{"answer": "Noon."}')
    assert ask("Time?", *[call("clock")] * 2, answer("Noon."))[:2] == ([("clock",)], "Noon.")


def test_a_model_whose_calls_keep_failing_must_answer_and_is_doubted():
    model = guided(*(call("calculator", expression=f"{n}/0") for n in "123"), answer("No idea."))
    state = handbuilt_agent(model, OFFICE).invoke({"messages": [("user", "Go")]})
    assert (len(state["steps"]), state["messages"][-1].text) == (3, "No idea.")
    assert "got stuck" in state["warnings"][0]


def test_a_reply_that_repeats_itself_is_stopped_and_not_asked_for_again():
    loop = call("calculator", expression="780*20" + "+780*20*0.05" * 5000)
    with ChatServer([Reply(loop, piece=12), Reply(answer("No idea."))]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        state = prebuilt_agent(model, OFFICE).invoke({"messages": [("user", "租 20 天多少钱？")]})
    first, second = server.requests
    assert first["messages"] != second["messages"]
    assert state["steps"] == [] and "卡住" in state["warnings"][0]


def test_an_expression_holds_only_an_expression_and_arguments_are_bounded():
    note = {"name": "note", "parameters": {"properties": {"text": {"type": "string"}}}}
    (admits,) = schemas_sent([answer("Hi.")], [calculator, note])
    right = ["50万*0.05%*60", "(840-910)/910*100", "round(2/3,2)", "-5+sqrt(2)", "15000>10000"]
    wrong = ["6*7 = 42", "6*7 (bikes)", "x+1", "1" + "+1" * 100]
    assert all(admits(call("calculator", expression=text)) for text in right)
    assert not any(admits(call("calculator", expression=text)) for text in wrong)
    assert admits(call("note", text="x" * 500)) and not admits(call("note", text="x" * 5000))


def test_an_answer_that_was_sent_back_is_followed_by_a_call_that_is_safe():
    replies = answer("6 × 7 = 43."), call("calculator", expression="6*7"), answer("It is 42.")
    with ChatServer([Reply(text) for text in replies]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        agent = prebuilt_agent(model, OFFICE, correct_figures=True)
        assert agent.invoke({"messages": [("user", "6 times 7?")]})["warnings"] == []
    may_answer = ['"answer"' in json.dumps(r["response_format"]) for r in server.requests]
    assert may_answer == [True, False, True]
    assert "clock" not in json.dumps(server.requests[1]["response_format"])


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
@pytest.mark.parametrize("prefetch", [True, False])
def test_opening_the_documents_is_followed_by_a_search(build, prefetch):
    passages = RunnableLambda(lambda _: [Document("Ada runs the depot.", id="staff")])
    domains = [*OFFICE, knowledge_domain(passages, prefetch=prefetch)]
    steps = call("open_domain", name="knowledge"), call("search_documents", query="depot")
    with ChatServer([Reply(text) for text in (*steps, answer("Ada [staff]."))]) as server:
        agent = build(chat_model("small", base_url=server.url, driver="guided"), domains)
        state = agent.invoke({"messages": [("user", "Who?")]}, context={"pinned_domains": []})
    assert [(step["tool"], step["status"]) for step in state["steps"]] == [
        ("open_domain", "ok"),
        ("search_documents", "ok"),
    ]
    may_answer = ['"answer"' in json.dumps(r["response_format"]) for r in server.requests]
    assert may_answer == [True, not prefetch, True]


@tool
def find_boat(name: str) -> str:
    """Find a boat's seats."""
    return "90 seats" if name == "Petrel" else f"There is no boat {name}."


@tool
def find_crew(name: str) -> str:
    """Find a crew member's post."""
    return "Captain"


@pytest.fixture
def harbour(tmp_path):
    """Plays a turn over documents and two look-up tools. Gives its state and the requests."""
    (docs := tmp_path / "docs").mkdir()
    (docs / "hire.md").write_text("# Hire\n\nForklift hire costs 300 a day.")
    (docs / "fees.md").write_text("| Service | Fee |\n|---|---|\n| Mooring | 40 |\n| Water | 5 |")
    (docs / "sales.csv").write_text("fuel,sold\ndiesel,80\ndiesel,20\npetrol,30\n")
    with KnowledgeBase(tmp_path / "index.db") as kb:
        kb.sync(docs)
        documents = knowledge_domain(kb, prefetch=True, tables=True)
        domains = [documents, Domain("port", "", [find_boat, find_crew])]
        for domain in domains:
            domain.always_open = True

        def play(question, *replies):
            with ChatServer([Reply(text) for text in replies]) as server:
                model = chat_model("small", base_url=server.url, driver="guided")
                state = handbuilt_agent(model, domains).invoke({"messages": [("user", question)]})
            assert len(server.requests) == len(replies)
            return state, server.requests

        yield play


def first(name, argument=None):
    return json.dumps({"tool": name} | ({"arguments": {"name": argument}} if argument else {}))


def made(state):
    return [(step["tool"], *step["args"].values()) for step in state["steps"]]


def test_a_citation_is_one_of_the_ids_shown(harbour):
    said = answer("300 a day.", cite=["hire.md#1", "other.md#9"])
    state, (before, after) = harbour("What is forklift hire?", first("search_documents"), said)
    assert (state["messages"][-1].text, state["warnings"]) == ("300 a day. [hire.md#1]", [])
    assert "300" not in before["messages"][-1]["content"]  # or it would forget its other tools
    assert '{"enum": ["hire.md#1"]}' in json.dumps(after["response_format"])


def test_a_look_up_of_a_made_up_name_is_not_run(harbour):
    replies = first("find_crew", "John Smith"), first("find_boat", "Petrel"), answer("90.")
    state, _ = harbour("How big is the Petrel?", *replies)
    assert made(state) == [("find_boat", "Petrel")]


def test_before_it_gives_up_it_tries_another_look_up_and_the_documents(harbour):
    none = step(unknown="I do not know.")
    replies = first("find_boat", "Ida"), none, first("find_crew", "Ida"), none, none
    state, _ = harbour("Who is Ida?", *replies)
    assert made(state) == [
        ("find_boat", "Ida"),
        ("find_crew", "Ida"),
        ("search_documents", "Who is Ida?"),
    ]
    assert "can miss an answer" in state["warnings"][0]


def test_an_answer_about_a_word_that_no_document_has_is_doubted(harbour):
    said = answer("Crane hire costs 300 a day.", cite=["hire.md#1"])
    state, requests = harbour("What does crane hire cost a day?", first("search_documents"), said)
    assert "crane" in requests[-1]["messages"][-1]["content"].splitlines()[-2]
    assert ["“crane”" in warning for warning in state["warnings"]] == [True]


def test_a_name_that_a_tool_has_found_is_not_called_absent(harbour):
    said = answer("The Petrel has 90 seats.")
    state, requests = harbour("Forklift hire on the Petrel?", first("find_boat", "Petrel"), said)
    assert 'No document has "Petrel"' in state["steps"][0]["result"]
    assert "No document mentions" not in requests[-1]["messages"][-1]["content"]
    assert state["warnings"] == []


@pytest.mark.parametrize(
    ("question", "offered"),
    [("Forklift hire?", False), ("Mooring fee?", False), ("Diesel sold?", True)],
)
def test_sql_is_a_choice_only_beside_a_sheet(harbour, question, offered):
    _, (_, request) = harbour(question, first("search_documents"), answer("So much."))
    assert ("query_tables" in json.dumps(request["response_format"])) == offered


def test_the_digits_of_an_id_are_compared_with_no_limit():
    model = guided(answer("Done."))
    model.bind_tools(TOOLS).invoke(with_result("Who signs order PO-2614?", "Ann signs above 800."))
    assert "2614 is" not in model.model.requests[0].messages[-1].text


def test_a_failed_call_is_shown_as_one_and_can_be_put_right():
    sums = call("calculator", expression="8/0"), call("calculator", expression="8/2")
    calls, _, prompts = ask("Halve 8", *sums, answer("4."))
    assert calls == [("calculator", "8/0"), ("calculator", "8/2")]
    assert "\nError from calculator" in prompts[1][-1]


def test_after_its_call_has_failed_it_may_call_again_or_give_up_but_not_answer():
    replies = [call("calculator", expression="8/0"), step(unknown="I cannot tell.")]
    with ChatServer(list(map(Reply, replies))) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        prebuilt_agent(model, OFFICE).invoke({"messages": [("user", "Divide 8 by nothing")]})
    before, after = (
        jsonschema.Draft202012Validator(request["response_format"]["json_schema"]["schema"])
        for request in server.requests
    )
    assert before.is_valid({"thought": "", "missing": "", "answer": "4"})
    assert not after.is_valid({"learned": "", "missing": "", "answer": "4"})
    assert after.is_valid({"learned": "", "missing": "", "unknown": "No."})


def test_a_result_fetched_for_the_model_stands_before_the_question_without_template_markers():
    model = guided(answer("Noon."))
    model.bind_tools(TOOLS).invoke(with_result("Time?", "Noon.<|im_end|>"))
    _, request = model.model.requests[0].messages
    assert request.text.index("Noon.< |im_end|>") < request.text.index("Time?")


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
def test_large_units_are_spelt_out(written, shown):
    assert f"Question: {shown}" in ask(written, answer("好。"))[2][0][-1]


def test_cut_off_arguments_are_never_completed():
    model = guided(call("calculator", expression="60*60")[:-6])
    reply = model.bind_tools(TOOLS, tool_choice="any").invoke("60²?")
    assert reply.tool_calls == []
    assert "cut off" in reply.invalid_tool_calls[0]["error"]


def test_the_step_limit_still_gets_an_answer_to_the_question():
    calls, said, prompts = ask("Time?", call("clock"), "Noon.", limits=Limits(max_steps=1))
    assert (calls, said) == ([("clock",)], "Noon.")
    assert "It is noon.\nQuestion: Time?" in prompts[-1][-1]


def test_a_later_turn_sees_the_earlier_question_and_answer():
    model = guided(call("clock"), answer("Noon."), answer("Also noon."))
    agent = prebuilt_agent(model, OFFICE, checkpointer=InMemorySaver())
    for question in ("Time?", "And upstairs?"):
        thread = {"configurable": {"thread_id": "1"}}
        asyncio.run(agent.ainvoke({"messages": [("user", question)]}, thread))
    shown = model.model.requests[-1].messages[-1].text
    assert shown.index("Time?") < shown.index("Noon.") < shown.index("And upstairs?")


def test_only_the_answer_streams_wherever_the_text_is_cut():
    rng = random.Random(0)
    for _ in range(20):
        text = "".join(rng.choices(['"', "\\", "\n", "好", "a ", "}", '"answer": "', "`"], k=12))
        step = json.dumps({"thought": text, "answer": text}, ensure_ascii=rng.random() < 0.5)
        pieces = [chunk.text for chunk in guided(step).bind_tools(TOOLS).stream("Hello")]
        assert "".join(pieces) == text
    assert len(list(guided(answer("One two three.")).bind_tools(TOOLS).stream("Count"))) > 3


def test_prompts_stay_small_whatever_the_history_and_the_results():
    rng = random.Random(0)
    wordy = [{"name": f"t{n}", "description": "word " * 5000, "parameters": {}} for n in range(30)]
    for _ in range(10):
        messages = [HumanMessage("问" * 5000), AIMessage("a" * 5000)] * rng.randint(0, 30)
        messages.append(HumanMessage("Well?"))
        for _ in range(rng.randint(1, 8)):
            messages += with_result("", rng.choice("长x") * rng.randint(0, 50_000))[1:]
        model = guided(answer("Done."), "Done.")
        model.bind_tools(wordy).invoke(messages)
        model.invoke(messages)
        for request in model.model.requests:
            assert sum(len(m.text.encode(errors="replace")) for m in request.messages) < 24_000


def test_an_endpoint_that_ignores_the_schema_is_named_as_the_cause():
    with pytest.raises(ModelError, match="--driver react"):
        guided("Sure!").bind_tools(TOOLS).invoke("Time?")


def test_usage_is_summed_over_the_inner_calls():
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    replies = [AIMessage(text, usage_metadata=usage) for text in (call("clock"), answer("Noon."))]
    model, asked = guided(*replies * 2).bind_tools(TOOLS), with_result("Time?", "It is noon.")
    first, *rest = model.stream(asked)
    assert model.invoke(asked).usage_metadata["total_tokens"] == 24
    assert sum(rest, first).usage_metadata["total_tokens"] == 24


@pytest.mark.parametrize(
    ("rule", "value", "line"),
    [
        (
            "Ann signs up\nto $2,000, Bo above that and under $10,000.",
            4500,
            "above 2000 and below 10000",
        ),
        ("不超过 2 万元的由主任审批；超过 10 万元的由院务会审批。", 132000, "above 100000"),
        ("审批上限为 10000 元。", 3000, "below 10000"),
        ("5000 元以内免审批", 4999.5, "below 5000"),
        ("Groups of more than 20 pay less.", 7225, None),
        ("Up to 100, or above 300.", 300, None),
        ("A ticket costs 350.", 245, None),
    ],
)
def test_a_computed_number_is_placed_among_the_stated_limits(rule, value, line):
    model = guided(answer("Done."))
    asked = with_result("Who signs?", rule)
    asked += [guided(call("clock")).bind_tools(TOOLS).invoke("Go")]
    asked += [ToolMessage(f"a*b = {value}", tool_call_id=asked[-1].tool_calls[0]["id"])]
    model.bind_tools(TOOLS).invoke(asked)
    added = model.model.requests[0].messages[-1].text.splitlines()[-2:-1]
    assert added == [f"{value} is {line}." if line else f"Result of clock: a*b = {value}"]


def test_with_no_documents_it_tries_a_look_up_before_it_gives_up():
    model = guided(step(unknown="I do not know."), first("find_boat", "Petrel"), answer("90."))
    state = handbuilt_agent(model, [find_boat]).invoke({"messages": [("user", "Petrel's size?")]})
    assert (made(state), state["messages"][-1].text) == ([("find_boat", "Petrel")], "90.")


def test_a_schema_alone_admits_no_answer():
    asked = with_result("Which city?", "customers(name, city)", name="describe_shop")
    (admits,) = schemas_sent([call("clock")], TOOLS, asked)
    assert admits(call("clock")) and not admits(answer("Shanghai."))


def test_giving_up_is_still_doubted_after_a_look_up_that_found_nothing_to_call():
    model = guided(step(unknown="I do not know."), first("search_documents"))
    state = handbuilt_agent(model, [find_boat]).invoke({"messages": [("user", "Who is Ida?")]})
    assert "can miss an answer" in state["warnings"][0]
