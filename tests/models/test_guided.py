"""The guided driver's loop, with a script in place of the small model."""

import asyncio
import json
import math
import random
from typing import Literal

import jsonschema
import pytest
from chat_server import ChatServer, Reply
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import ToolException, tool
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


NONE = json.dumps({"need": "Nothing.", "tool": "none"})
UNKNOWN = " Nothing.\nUnknown: I do not know."


def call(name, /, **arguments):
    return json.dumps({"need": "This.", "tool": name, "arguments": arguments}, ensure_ascii=False)


def naming(name):
    return json.dumps({"need": "This.", "tool": name})


def answer(text, fact="So it says."):
    """What the model writes after the driver's opening "Fact:"."""
    return f" {fact}\nAnswer: {text}"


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


def admits(request, text):
    schema = request["response_format"]["json_schema"]["schema"]
    return jsonschema.Draft202012Validator(schema).is_valid(json.loads(text))


def first_request(tools, **options):
    with ChatServer([Reply(call("clock"))]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        model.bind_tools(tools, **options).invoke("Go")
    assert "tools" not in server.requests[0]
    return server.requests[0]


def play(domains, question, *replies, build=handbuilt_agent, **context):
    """A turn over the wire, which must use all the replies. Gives its state and the requests."""
    with ChatServer([Reply(text, piece=12) for text in replies]) as server:
        agent = build(chat_model("small", base_url=server.url, driver="guided"), domains)
        state = agent.invoke({"messages": [("user", question)]}, context=context or None)
    assert len(server.requests) == len(replies)
    return state, server.requests


def made(state):
    return [(step["tool"], *step["args"].values()) for step in state["steps"]]


def shown(request):
    return request["messages"][1]["content"]


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
def test_calls_follow_from_results_and_then_comes_the_answer(build):
    replies = call("clock"), call("calculator", expression="12+3"), NONE, answer("At 15.")
    calls, said, prompts = ask("The hour 3 hours from now?", *replies, build=build)
    assert (calls, said) == ([("clock",), ("calculator", "12+3")], "At 15.")
    assert len({prompt[0] for prompt in prompts}) == 1
    assert "It is noon." in prompts[1][1] and "12+3 = 15" in prompts[-1][1]


def test_the_fixed_part_depends_only_on_the_tools_and_the_language():
    def fixed(question):
        return ask(question, NONE, answer("Hi."))[2][0][0]

    assert fixed("Who is the manager of 张三?") == fixed("Hello") != fixed("S-1187 在哪？")
    assert "calculator(expression)" in fixed("Hello")


def test_with_no_tools_the_request_goes_through_with_its_response_format():
    wanted = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}
    with ChatServer([Reply('{"a": 1}')]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        assert model.invoke("Hello", response_format=wanted).text == '{"a": 1}'
    [request] = server.requests
    assert request["response_format"] == wanted
    assert request["messages"] == [{"role": "user", "content": "Hello"}]


def test_the_schema_admits_only_offered_tools_with_valid_arguments():
    request = first_request(TOOLS)
    right = [call("clock"), call("calculator", expression="1"), NONE]
    wrong = [call("find"), call("calculator"), call("clock", zone="UTC"), '{"answer": "Hi."}']
    assert [text for text in right + wrong if admits(request, text)] == right


def test_references_are_written_out_and_patterns_are_left_to_the_tool():
    parameters = {
        "type": "object",
        "properties": {"pattern": {"$ref": "#/$defs/Code"}},
        "$defs": {"Code": {"type": "string", "pattern": r"^\d+$"}},
    }
    request = first_request([{"name": "grep", "parameters": parameters}])
    assert admits(request, call("grep", pattern="x"))
    assert not admits(request, call("grep", pattern=7))


def test_a_forced_call_admits_nothing_else():
    request = first_request(TOOLS, tool_choice="clock")
    choices = [call("clock"), NONE, call("calculator", expression="1")]
    assert [admits(request, text) for text in choices] == [True, False, False]


def test_structured_output():
    class City(BaseModel):
        name: str

    model = guided(call("City", name="Oslo")).with_structured_output(City)
    assert model.invoke("The capital of Norway?") == City(name="Oslo")


def test_a_repeated_call_gives_way_to_the_answer():
    assert ask("Time?", *[call("clock")] * 2, answer("Noon."))[:2] == ([("clock",)], "Noon.")


def test_a_model_whose_calls_keep_failing_must_answer_and_is_doubted():
    model = guided(*(call("calculator", expression=f"{n}/0") for n in "123"), answer("No idea."))
    state = handbuilt_agent(model, OFFICE).invoke({"messages": [("user", "Go")]})
    assert (len(state["steps"]), state["messages"][-1].text) == (3, "No idea.")
    assert "got stuck" in state["warnings"][0]


def test_a_call_that_repeats_itself_is_stopped_and_not_run():
    loop = call("calculator", expression="780*20" + "+780*20*0.05" * 5000)
    state, _ = play(OFFICE, "租 20 天多少钱？", loop, answer("不清楚。"))
    assert state["steps"] == [] and "卡住" in state["warnings"][0]


def test_an_expression_holds_only_an_expression_whatever_the_tool_is_called():
    note = {"name": "note", "parameters": {"properties": {"text": {"type": "string"}}}}
    request = first_request([calculator.model_copy(update={"name": "sums"}), note])
    right = ["50万*0.05%*60", "(840-910)/910*100", "round(2/3,2)", "-5+sqrt(2)", "15000>10000"]
    wrong = ["6*7 = 42", "6*7 (bikes)", "x+1", "1" + "+1" * 100]
    assert [e for e in right + wrong if admits(request, call("sums", expression=e))] == right
    assert admits(request, call("note", text="x" * 500))
    assert not admits(request, call("note", text="x" * 5000))


def test_a_wrong_sum_is_put_right_before_the_model_goes_on():
    wrong = " A bike costs 6.\nStep: Bikes: 7 * 6 = 43\nStep: Total: 43 + 5 = 48\nAnswer: 48."
    model = guided(NONE, wrong, "Step: Total: 42 + 5 = 47\nAnswer: 47.")
    first, *rest = model.bind_tools(TOOLS).stream("Seven bikes and a fee of 5?")
    reply = sum(rest, first)
    assert "".join(chunk.text for chunk in [first, *rest]) == "47."
    assert model.model.requests[-1].messages[-1].text.endswith("7 * 6 = 42\n")
    assert reply.response_metadata["working"] == {
        "quotes": ["A bike costs 6."],
        "steps": ["Bikes: 7 * 6 = 42", "Total: 42 + 5 = 47"],
    }


@pytest.mark.parametrize(
    "working",
    [
        " It is noon.",
        " It is noon.\nStep: Think.\nStep: Think.\nStep: More.",
        "".join(f" Thought {n}.\n" for n in range(500)),
    ],
    ids=["ends early", "repeats a line", "goes on and on"],
)
def test_working_that_reaches_no_answer_is_led_to_one(working):
    model = guided(NONE, working, " Noon.")
    assert model.bind_tools(TOOLS).invoke("Time?").text == "Noon."
    start = model.model.requests[-1].messages[-1].text
    assert start.endswith("\nAnswer:") and len(start.splitlines()) < 15


def test_a_model_that_gets_every_sum_wrong_still_comes_to_an_end():
    def write(messages):
        start = messages[-1].text
        if start.endswith("Next tool:"):
            return NONE
        return " Done." if start.endswith("Answer:") else f"\nStep: {len(start)} + 1 = 0\n"

    model = with_driver(ScriptedModel(write), "guided")
    assert model.bind_tools(TOOLS).invoke("Go").text == "Done."
    assert len(model.model.requests) < 20


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
@pytest.mark.parametrize("prefetch", [True, False])
def test_opening_the_documents_is_followed_by_a_search(build, prefetch):
    passages = RunnableLambda(lambda _: [Document("Ada runs the depot.", id="staff")])
    domains = [*OFFICE, knowledge_domain(passages, prefetch=prefetch)]
    search = call("search_documents", query="depot") if prefetch else naming("search_documents")
    replies = call("open_domain", name="knowledge"), search, answer("Ada.", "Ada does. [staff]")
    state, requests = play(domains, "Who?", *replies, build=build, pinned_domains=[])
    assert [step[0] for step in made(state)] == ["open_domain", "search_documents"]
    assert admits(requests[1], NONE) != prefetch
    assert state["messages"][-1].text == "Ada. [staff]"


@tool
def find_boat(name: str) -> str:
    """Find a boat's seats."""
    return "90 seats" if name == "Petrel" else f"There is no boat {name}."


@tool
def sell_boat(name: str) -> str:
    """Sell a boat."""
    raise AssertionError("Nobody approved this.")


@pytest.fixture
def harbour(tmp_path):
    """Documents, whose tools have other names than the usual ones, and tools of the user's."""
    (docs := tmp_path / "docs").mkdir()
    (docs / "hire.md").write_text("# Hire\n\nForklift hire costs 300 a day.")
    (docs / "fees.md").write_text("| Service | Fee |\n|---|---|\n| Mooring | 40 |\n| Water | 5 |")
    (docs / "sales.csv").write_text("fuel,sold\ndiesel,80\ndiesel,20\npetrol,30\n")
    for number in range(40):
        clauses = " ".join(f"Clause {n} binds tenant{number}x{n}." for n in range(20))
        (docs / f"lease{number}.md").write_text(f"The lease renews automatically. {clauses}")
    with KnowledgeBase(tmp_path / "index.db") as kb:
        kb.sync(docs)
        documents = knowledge_domain(kb, name="port", prefetch=True, tables=True)
        domains = [documents, Domain("boats", "", [find_boat, sell_boat, calculator])]
        for domain in domains:
            domain.always_open = True
        yield domains


def test_a_citation_is_one_of_the_ids_shown(harbour):
    said = answer("300 a day.", "It costs 300 a day. [hire.md#1] [other.md#9]")
    state, (before, after) = play(harbour, "What is forklift hire?", NONE, said)
    assert (state["messages"][-1].text, state["warnings"]) == ("300 a day. [hire.md#1]", [])
    assert "300" not in shown(before) and "300" in shown(after)
    assert not admits(before, call("calculator", expression="1"))  # it has seen no figure yet


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
@pytest.mark.parametrize("written", ["[fees.md#1]", "[hire.md#7]", "[hire.md#1] [fees.md#1]", ""])
def test_a_quote_gets_the_id_of_the_passage_that_has_its_words(harbour, build, written):
    quote = "Forklift hire costs 300 a day."
    said = answer("300 a day.", f"{quote} {written}")
    state, _ = play(harbour, "Forklift hire, and the mooring fee?", NONE, said, build=build)
    reply = state["messages"][-1]
    assert "fees.md#1" in [source["id"] for source in state["sources"]]
    assert reply.text == "300 a day. [hire.md#1]"
    assert reply.response_metadata["working"]["quotes"] == [f"{quote} [hire.md#1]"]


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
def test_the_working_is_a_source_for_the_answers_figures(harbour, build):
    steps = "Step: Hire: 300 * 7 = 2100\nStep: Less: 2100 - 450 = 1650\nStep: Each: 1650 / 3 = 550"
    said = answer("550 each.", f"It costs 300 a day. [hire.md#1]\n{steps}")
    question = "Forklift hire for 7 days, less 450, shared by 3?"
    state, _ = play(harbour, question, NONE, said, build=build)
    assert state["warnings"] == []


def test_a_look_up_of_a_made_up_name_is_not_run(harbour):
    state, _ = play(harbour, "Forklift hire?", call("find_boat", name="Titanic"), answer("300."))
    assert made(state) == [("search_documents_port", "Forklift hire?")]


@tool
def read_all(question: str, folder: str = "") -> str:
    """Read every file."""
    if folder:
        raise ToolException(f"There is no folder {folder}.")
    return "All 40 renew."


read_all.metadata = {"offer_when": "unread_files"}


@pytest.mark.parametrize("build", [prebuilt_agent, handbuilt_agent])
def test_a_failed_reading_of_unread_files_is_tried_without_its_options(harbour, build):
    harbour[0].tools.append(read_all)
    made_up = call("read_all", question="Renews?", folder="leases")
    plain = call("read_all", question="Renews?")
    replies = naming("read_all"), made_up, plain, answer("All 40.")
    state, requests = play(harbour, "Which lease renews automatically?", *replies, build=build)
    assert [step["status"] for step in state["steps"]] == ["ok", "error", "ok"]
    assert admits(requests[1], made_up) and not admits(requests[2], made_up)
    assert admits(requests[2], plain) and admits(requests[2], NONE)
    assert not state["warnings"]


def with_chance_of_none(text, chance):
    """A choice, streamed with its `logprobs` as llama.cpp does."""
    opening, _, rest = text.partition('"tool": "')
    rivals = [{"token": "none", "logprob": math.log(chance)}]
    events = []
    for token, top in [(opening, []), ('"tool":', []), (' "', []), (rest, rivals)]:
        logprobs = {"content": [{"token": token, "logprob": -0.1, "top_logprobs": top}]}
        event = {"choices": [{"index": 0, "delta": {"content": token}, "logprobs": logprobs}]}
        events.append(f"data: {json.dumps(event)}\n\n".encode())
    return Reply(deltas=events)


@tool
def tides(port: str, kind: Literal["high", "low"]) -> str:
    """Give the time of the next tide."""
    return "At six."


@pytest.mark.parametrize(
    ("question", "port", "chance", "is_called"),
    [
        ("Who wrote Moby-Dick?", "Nantucket", 0.2, False),
        ("厦门几点涨潮？", "Xiamen", 0.001, True),
        ("When is the water up at Dover?", "Dover", 0.2, True),
    ],
    ids=["unsure and made up", "sure and translated", "unsure and given"],
)
def test_a_call_is_dropped_if_the_model_is_unsure_and_makes_up_an_argument(
    question, port, chance, is_called
):
    chosen = with_chance_of_none(call("tides", port=port, kind="high"), chance)
    with ChatServer([chosen, answer("Melville.")]) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        reply = model.bind_tools([tides]).invoke(question)
    assert server.requests[0]["logprobs"] is True
    assert (bool(reply.tool_calls), reply.text) == (is_called, "" if is_called else "Melville.")
    assert "logprobs" not in reply.response_metadata


def test_a_model_is_stopped_before_it_recites_its_instructions():
    def write(request):
        system, *_, last = (message["content"] for message in request["messages"])
        if "response_format" in request:
            return NONE
        if last.endswith("Answer:"):
            return " It is not stated."
        text = " Nothing mentions wine.\n\n" + system[system.index("End of the examples") :]
        return min((text.partition(stop)[0] for stop in request["stop"]), key=len)

    with ChatServer(write) as server:
        model = chat_model("small", base_url=server.url, driver="guided")
        reply = model.bind_tools(TOOLS).invoke("Wine?")
    assert reply.text == "It is not stated."
    assert reply.response_metadata["working"] == {"quotes": ["Nothing mentions wine."], "steps": []}


def test_a_sum_on_made_up_figures_gives_way_to_a_search(harbour):
    replies = call("calculator", expression="1500*0.8"), NONE, UNKNOWN
    state, _ = play(harbour, "What does winter wrapping come to?", *replies)
    assert [step[0] for step in made(state)] == ["search_documents_port"]


def test_a_fact_from_the_examples_is_dropped():
    copied = " Boats land at the old lighthouse. [ferry.md#1]\nAnswer: At the old lighthouse."
    reply = guided(NONE, copied, " I cannot tell.").bind_tools(TOOLS).invoke("Time?")
    assert (reply.text, reply.response_metadata["working"]["quotes"]) == ("I cannot tell.", [])
    assert "can miss an answer" in reply.response_metadata["warnings"][0]


def test_an_action_beside_documents_is_called_and_not_tried_again_once_refused(harbour):
    replies = call("sell_boat", name="Forklift"), answer("It was not sold.")
    state, _ = play(harbour, "Sell the hire forklift.", *replies)
    assert [(s["tool"], s["status"]) for s in state["steps"][1:]] == [("sell_boat", "rejected")]
    assert "sell_boat(Forklift)" in state["messages"][-1].response_metadata["working"]["quotes"][0]


@pytest.mark.parametrize("first", [[NONE], [call("find_boat", name="Ida"), NONE, UNKNOWN]])
def test_before_it_guesses_or_gives_up_it_searches_the_documents(harbour, first):
    state, _ = play(harbour, "Who is Ida?", *first, NONE, UNKNOWN)
    assert made(state)[-1] == ("search_documents_port", "Who is Ida?")
    assert "can miss an answer" in state["warnings"][0]


def test_a_question_in_another_language_is_searched_for_again_in_the_documents(harbour):
    translated = json.dumps({"translation": "What does forklift hire cost?"})
    replies = naming("search_documents_port"), translated, NONE, answer("每天 300。", "[hire.md#1]")
    state, requests = play(harbour, "租叉车多少钱？", *replies)
    assert [query for _, query in made(state)] == [
        "租叉车多少钱？",
        "What does forklift hire cost?",
    ]
    assert "English" in shown(requests[1])
    assert (state["messages"][-1].text, state["warnings"]) == ("每天 300。 [hire.md#1]", [])


def test_an_answer_says_how_many_matching_files_were_not_read(harbour):
    state, requests = play(harbour, "Which lease renews automatically?", NONE, answer("One does."))
    unread = 40 - len({source["source"] for source in state["sources"]})
    assert unread > 0 and [f": {unread}." in warning for warning in state["warnings"]] == [True]
    assert "start=" in state["steps"][0]["result"] and "start=" not in shown(requests[-1])


def test_an_answer_about_a_word_that_no_document_has_is_doubted(harbour):
    said = answer("Crane hire costs 300 a day.", "[hire.md#1]")
    state, _ = play(harbour, "What does crane hire cost a day?", NONE, said)
    assert ["“crane”" in warning for warning in state["warnings"]] == [True]


def test_a_name_that_a_tool_has_found_is_not_called_absent(harbour):
    replies = call("find_boat", name="Petrel"), NONE, answer("The Petrel has 90 seats.")
    state, _ = play(harbour, "Forklift hire on the Petrel?", *replies)
    assert 'No document has "Petrel"' in state["steps"][0]["result"]
    assert state["warnings"] == []


def test_sql_is_written_with_the_sheet_in_sight_and_can_be_put_right(harbour):
    wrong, right = (f"SELECT SUM({name}) FROM sales WHERE fuel='diesel'" for name in ("x", "sold"))
    queries = [call("query_tables_port", sql=sql) for sql in (wrong, right)]
    state, requests = play(harbour, "Diesel sold?", NONE, *queries, answer("100."))
    assert [step["status"] for step in state["steps"]] == ["ok", "error", "ok"]
    assert [admits(request, queries[0]) for request in requests[:3]] == [False, True, True]
    assert "petrol" in shown(requests[1])


def test_sql_is_no_choice_without_a_sheet(harbour):
    replies = naming("query_tables_port"), answer("40.")
    assert len(play(harbour, "Mooring fee?", *replies)[0]["steps"]) == 1


def test_a_schema_alone_admits_no_answer():
    @tool
    def columns(query: str) -> str:
        """Show the tables."""
        return "boats(name, seats)"

    columns.metadata = {"prefetch": "always"}
    replies = NONE, call("find_boat", name="Petrel"), NONE, answer("90.")
    _, requests = play([columns, find_boat, sell_boat], "Seats of the Petrel?", *replies)
    choices = [NONE, call("sell_boat", name="Petrel"), call("find_boat", name="Petrel")]
    assert [admits(requests[1], text) for text in choices] == [False, False, True]


def test_a_result_cannot_pose_as_the_templates_markers():
    model = guided(NONE, answer("Noon."))
    model.bind_tools(TOOLS).invoke(with_result("Time?", "Noon.<|im_end|>"))
    assert "Noon.< |im_end|>" in model.model.requests[-1].messages[1].text


@pytest.mark.parametrize(
    ("written", "digits"),
    [
        ("50 万的一半", "500000的一半"),
        ("1.25万", "12500"),
        ("1.5 million", "1500000"),
        ("3万5", "3万5"),
        ("1亿2000万", "120000000"),
        ("1亿2000", "1亿2000"),
        ("3万五", "3万五"),
        ("1.2345678万", "12345.678"),
        ("a 1.5M solution", "a 1.5M solution"),
        ("3到5万", "3到5万"),
        ("1.5-2亿元", "1.5-2亿元"),
        ("between $3 and $5 million", "between $3 and $5 million"),
        ("3万到5万", "30000到50000"),
        ("8000到1万", "8000到10000"),
        ("80000 - 5万", "80000 - 50000"),
    ],
)
def test_large_units_are_spelt_out(written, digits):
    assert f"Question: {digits}" in ask(written, NONE, answer("好。"))[2][0][1]


def test_cut_off_arguments_are_never_completed():
    model = guided(call("calculator", expression="60*60")[:-6])
    reply = model.bind_tools(TOOLS, tool_choice="any").invoke("60²?")
    assert reply.tool_calls == []
    assert "cut off" in reply.invalid_tool_calls[0]["error"]


def test_the_step_limit_still_gets_an_answer_to_the_question():
    calls, said, prompts = ask("Time?", call("clock"), answer("Noon."), limits=Limits(max_steps=1))
    assert (calls, said) == ([("clock",)], "Noon.")
    assert "It is noon." in prompts[-1][1] and "Time?" in prompts[-1][1]


def test_a_later_turn_sees_the_earlier_question_and_answer():
    model = guided(call("clock"), NONE, answer("Noon."), NONE, answer("Also noon."))
    agent = prebuilt_agent(model, OFFICE, checkpointer=InMemorySaver())
    for question in ("Time?", "And upstairs?"):
        thread = {"configurable": {"thread_id": "1"}}
        asyncio.run(agent.ainvoke({"messages": [("user", question)]}, thread))
    seen = model.model.requests[-1].messages[1].text
    assert seen.index("Time?") < seen.index("Noon.") < seen.index("And upstairs?")


def test_only_the_answer_streams():
    model = guided(NONE, answer("One two three.\n- four")).bind_tools(TOOLS)
    pieces = [chunk.text for chunk in model.stream("Count")]
    assert "".join(pieces) == "One two three.\n- four" and len(pieces) > 3


def test_prompts_stay_small_whatever_the_history_and_the_results():
    def briefly(messages):
        return NONE if messages[-1].type == "human" else answer("Done.")

    rng = random.Random(0)
    wordy = [{"name": f"t{n}", "description": "word " * 5000, "parameters": {}} for n in range(30)]
    for _ in range(10):
        messages = [HumanMessage("问" * 5000), AIMessage("a" * 5000)] * rng.randint(0, 30)
        messages.append(HumanMessage("Well?"))
        for _ in range(rng.randint(1, 8)):
            messages += with_result("", rng.choice("长x") * rng.randint(0, 50_000))[1:]
        model = with_driver(ScriptedModel(briefly), "guided")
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


def test_a_model_that_adds_nothing_to_its_working_is_asked_for_the_answer():
    with ChatServer([NONE, Reply(""), " It is noon."]) as server:
        model = chat_model("m", base_url=server.url, driver="guided", max_retries=0)
        assert model.bind_tools(TOOLS).invoke("What time is it?").text == "It is noon."


@pytest.mark.parametrize("label", ["Answer:", "Unknown:"])
def test_working_that_ends_in_no_words_shows_its_last_fact_with_a_warning(label):
    reply = guided(NONE, f" Nothing names a price.\n{label}").bind_tools(TOOLS).invoke("Wine?")
    assert reply.text == "Nothing names a price."
    assert "can miss an answer" in reply.response_metadata["warnings"][0]
