"""`review_documents` in an agent: its result, its table, approval, rights and stopping."""

import asyncio
import re
import time

import pytest
from agents import THREAD, play, statuses
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from reviewing import LAW, TERM, contract, honestly, write

from toolrail.graphs import Limits, review_graph, review_tool
from toolrail.graphs.settings import Settings
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import limited_to
from toolrail.tools import knowledge_domain

FILES = {"a.md": contract("Ohio"), "b.md": contract("Ohio", None), "hr/c.md": contract("Utah")}
MANY = {f"{n:03}.md": contract() for n in range(60)}


def review():
    return ScriptedModel.call("review_documents", questions=[LAW, TERM])


class Office:
    def __init__(self, folder, files, seconds=0):
        def read(messages):
            time.sleep(seconds)
            return honestly(messages[-1].text)

        self.kb = KnowledgeBase(folder / "index.db")
        self.kb.sync(write(folder / "docs", files))
        self.reader = ScriptedModel(read)
        self.tool = review_tool(review_graph(self.reader, self.kb))
        self.domain = knowledge_domain(self.kb, tables=True)
        self.domain.tools.append(self.tool)
        self.domain.always_open = True

    def query(self, sql):
        return next(t for t in self.domain.tools if t.name == "query_tables").invoke({"sql": sql})


def table_in(text):
    return re.search(r"#(review_[a-z]+)", text)[1]


def test_the_answer_cites_a_cell_and_the_rows_can_be_had_again(build, mode, tmp_path):
    office = Office(tmp_path, FILES, seconds=0.2)
    model = ScriptedModel([review(), "It lasts two years [hr/c.md#1]."])
    agent = build(model, [office.domain], limits=Limits(tool_timeout=0.1))
    state = play(agent, "Make a table", mode)
    result = state["messages"][-2]
    assert statuses(state) == ["ok"] and not state["warnings"]
    assert "Ohio (2)" in result.text and "absent in 1: b.md" in result.text
    assert "hr/c.md#1" in [source["id"] for source in state["sources"]]
    assert result.response_metadata["files"] == list(FILES)
    rows = office.kb.reviews.get(result.artifact[0].metadata["review"]).rows
    assert [row["file"] for row in rows] == list(FILES)


def test_the_agent_is_then_offered_sql_and_counts_exactly(build, tmp_path):
    def reply(messages):
        if messages[-1].type == "human":
            return review()
        if messages[-1].name == "review_documents":
            sql = f"SELECT count(*) AS n FROM {table_in(messages[-1].text)} WHERE q1 = 'ohio'"
            return ScriptedModel.call("query_tables", sql=sql)
        return "Two."

    model = ScriptedModel(reply)
    state = play(build(model, [Office(tmp_path, FILES).domain]), "How many are under Ohio law?")
    assert "n: 2" in state["steps"][-1]["result"]
    assert ["query_tables" in request.tools for request in model.requests] == [False, True, True]


def test_the_table_shows_only_permitted_rows_and_is_in_no_listing(tmp_path):
    office = Office(tmp_path, FILES)
    table = table_in(office.tool.invoke({"questions": [LAW]}))
    with limited_to(["hr"]):
        result = office.query(f"SELECT file, q1, q1_quote FROM {table}")
        assert "Utah" in result and "Ohio" not in result and "a.md" not in result
    with limited_to(["elsewhere"]):
        assert office.kb.reviews.get(table) is None
    with office.kb.tables() as listed:
        assert listed == []


def test_a_count_over_cells_that_failed_says_so(tmp_path):
    office = Office(tmp_path, FILES | {"scan.pdf": b"%PDF-1.4 no"})
    table = table_in(office.tool.invoke({"questions": [LAW]}))
    assert re.search("Check: .*1 failed", office.query(f"SELECT count(q1) FROM {table}"))


def test_each_row_is_streamed_and_the_readers_json_is_not(build, tmp_path):
    agent = build(ScriptedModel([review(), "Done."]), [Office(tmp_path, FILES).domain])
    inputs = {"messages": [("user", "Make a table")]}
    events = list(agent.stream(inputs, stream_mode=["custom", "messages"]))
    started, *finished = [event for kind, event in events if kind == "custom"]
    assert started.files == sorted(event.row["file"] for event in finished) == list(FILES)
    assert not any('"answers"' in event[0].text for kind, event in events if kind == "messages")


def test_a_large_review_asks_first_and_its_result_stays_small(build, mode, tmp_path):
    office = Office(tmp_path, MANY)
    model = ScriptedModel([review(), "Done.", review(), "Done."])
    limits = Limits(result_tokens=600)
    agent = build(model, [office.domain], checkpointer=InMemorySaver(), limits=limits)
    play(agent, "Make a table", mode)
    [question] = agent.get_state(THREAD).interrupts
    assert re.search(r"60 files, about [\d,]+ tokens", question.value["reason"])
    assert not office.reader.requests

    state = play(agent, Command(resume={"type": "approve"}), mode)
    assert "of the 60 rows" in state["messages"][-2].text
    assert "stored" not in state["messages"][-2].response_metadata
    assert statuses(play(agent, "Once more", mode)) == ["ok"]
    assert len(office.reader.requests) == 60


@pytest.mark.parametrize(("files", "asks"), [(2, False), (20, True)])
def test_the_embedded_model_states_a_long_wait_first(tmp_path, files, asks):
    office = Office(tmp_path, dict(list(MANY.items())[:files]))
    office.reader.metadata = {"small_model": True}
    tool = review_tool(review_graph(office.reader, office.kb))
    reason = tool.metadata["needs_approval"]({"questions": [LAW, TERM]})
    assert bool(re.search(r"20 files.* \d+ minutes", reason or "")) == asks
    assert not office.tool.metadata["needs_approval"]({"questions": [LAW, TERM]})


@pytest.mark.parametrize(("question", "is_english"), [(LAW, True), ("适用哪里的法律？", False)])
def test_missing_answers_are_warned_of_in_the_questions_language(tmp_path, question, is_english):
    office = Office(tmp_path, FILES)
    tool = review_tool(review_graph(ScriptedModel(lambda _: "Nonsense."), office.kb))
    result = tool.invoke(ScriptedModel.call(tool.name, questions=[question]).tool_calls[0])
    [warning] = result.artifact[0].metadata["toolrail_warnings"]
    assert ("3" in warning, warning.isascii()) == (True, is_english)


def test_a_run_reviews_only_its_folders(build, mode, tmp_path):
    office = Office(tmp_path, FILES | MANY)
    model = ScriptedModel([review(), "Done."])
    agent = build(model, [office.domain], checkpointer=InMemorySaver())
    state = play(agent, "Make a table", mode, context={"allowed_folders": ["hr"]})
    assert statuses(state) == ["ok"] and "Ohio" not in state["steps"][0]["result"]
    assert len(office.reader.requests) == 1


def test_a_wrong_folder_is_an_error_that_names_the_right_ones(build, tmp_path):
    model = ScriptedModel([ScriptedModel.call("review_documents", questions=LAW, folder="x"), "."])
    state = play(build(model, [Office(tmp_path, FILES).domain]), "Make a table")
    assert statuses(state) == ["error"] and "Choose from: hr" in state["steps"][0]["result"]


def test_stopping_the_turn_ends_the_review(build, tmp_path):
    office = Office(tmp_path, dict(list(MANY.items())[:48]), seconds=0.3)
    agent = build(ScriptedModel([review(), "Done."]), [office.domain])

    async def stop_after_a_row():
        has_row = asyncio.Event()

        async def watch():
            async for event in agent.astream({"messages": [("user", "Go")]}, stream_mode="custom"):
                if event.type == "review_row":
                    has_row.set()

        turn = asyncio.create_task(watch())
        await asyncio.wait_for(has_row.wait(), 30)
        turn.cancel()
        await asyncio.wait([turn])
        await asyncio.sleep(2)

    asyncio.run(stop_after_a_row())
    assert len(office.reader.requests) <= 24


@pytest.mark.parametrize(
    ("only", "is_there"),
    [([], True), (["knowledge"], True), (["review_documents"], True), (["calculator"], False)],
)
def test_it_comes_with_the_documents(tmp_path, only, is_there):
    names = {}
    for domain in Settings.from_env(docs=[write(tmp_path, FILES)], only=only).domains():
        names |= {tool.name: domain.name for tool in domain.tools}
    assert (names.get("review_documents") == "knowledge") is is_there
