"""A run's `allowed_folders` holds wherever documents are read."""

from dataclasses import dataclass

import pytest
from agents import calls, play, statuses
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from toolrail.graphs import Context, FuseMiddleware, RouterMiddleware, rag_pipeline
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain, knowledge_domain

PUBLIC = {"allowed_folders": ["public"]}
SEARCH = ("search_documents", {"query": "salary"})


@dataclass
class Visitor:
    allowed_folders: tuple[str, ...]


@pytest.fixture
def kb(tmp_path):
    for name, text in {"hr": "Quentin's salary is SECRET", "public": "Salary day is OPEN"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "pay.md").write_text(text)
    with KnowledgeBase(tmp_path / "index.db") as kb:
        kb.sync([tmp_path / "hr", tmp_path / "public"])
        yield kb


def scripted(*replies):
    return ScriptedModel([*replies, "Done."])


def seen(state):
    return {word for word in ("SECRET", "OPEN") if word in str(state)}


@pytest.mark.parametrize("context", [PUBLIC, Context(**PUBLIC), Visitor(("public",))])
def test_the_tools_keep_to_the_runs_folders(build, mode, kb, context):
    model = scripted(calls(SEARCH, ("read_passage", {"source_id": "hr/pay.md#1"})))
    state = play(build(model, [knowledge_domain(kb)]), "salary", mode, context=context)
    assert seen(state) == {"OPEN"}
    assert statuses(state)[-2:] == ["ok", "error"]


def test_hidden_documents_have_no_vote(build, kb, shop):
    def opened(**context):
        agent = build(scripted(), [knowledge_domain(kb), *shop.domains])
        return play(agent, "Quentin's order", context=context)["domains"]

    assert "knowledge" in opened()
    assert opened(**PUBLIC) == ["orders"]


def test_rag_keeps_to_them_with_any_retriever(kb, mode):
    everything = kb.search("salary")
    for retriever in (kb, RunnableLambda(lambda _: [*everything, Document("SECRET")])):
        state = play(rag_pipeline(scripted(), retriever), "salary", mode, context=PUBLIC)
        assert seen(state) == {"OPEN"}


def test_they_hold_in_an_agent_with_no_middleware(kb):
    agent = create_agent(scripted(calls(SEARCH)), knowledge_domain(kb).tools)
    assert seen(play(agent, "salary", context=PUBLIC)) == {"OPEN"}


@pytest.fixture(params=["graph", "router", "fuses"])
def agent_with(request, build):
    def agent_with(one_tool):
        model, saver = scripted(calls((one_tool.name, {}))), InMemorySaver()
        domains = [Domain("office", "Salaries.", [one_tool])]
        if request.param == "graph":
            return build(model, domains, checkpointer=saver)
        if request.param == "router":
            return create_agent(model, middleware=[RouterMiddleware(domains)], checkpointer=saver)
        return create_agent(model, [one_tool], middleware=[FuseMiddleware()], checkpointer=saver)

    return agent_with


@pytest.mark.parametrize(
    ("later", "expected"),
    [(None, {"OPEN"}), ({"allowed_folders": ["hr", "public"]}, {"OPEN"}), (Visitor(()), set())],
)
def test_a_resume_can_only_narrow_them(agent_with, kb, mode, later, expected):
    @tool
    def look() -> str:
        """Look up salaries."""
        interrupt("May I?")
        return str(kb.search("salary"))

    agent = agent_with(look)
    play(agent, "salary", mode, context=PUBLIC)
    assert seen(play(agent, Command(resume=True), mode, context=later)) == expected


def test_a_nested_graph_cannot_widen_them(agent_with, kb, mode):
    @tool
    def delegate() -> str:
        """Ask about salaries."""
        inner = rag_pipeline(scripted(), kb)
        return str(inner.invoke({"messages": [("user", "salary")]}, context={"max_steps": 1}))

    assert seen(play(agent_with(delegate), "salary", mode, context=PUBLIC)) == {"OPEN"}
