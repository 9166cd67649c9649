"""Passages before the first model call, for first questions, follow-ups and several parts."""

from pathlib import Path

import pytest
from agents import play
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import FuseMiddleware, Limits, RouterMiddleware, rag_pipeline
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import builtin_domains, knowledge_domain

call = ScriptedModel.call
LEAVE = "How much annual leave do I get?"


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    with KnowledgeBase(tmp_path_factory.mktemp("index") / "index.db") as kb:
        kb.sync(Path(__file__).parents[2] / "examples" / "handbook")
        yield kb


@pytest.fixture(scope="module")
def domains(kb):
    return [knowledge_domain(kb, prefetch=True), *builtin_domains(offline=True)]


@pytest.fixture(params=["agent", "rag"])
def headings(request, kb, domains):
    """Ask questions in one thread, and get the headings that were found for the last."""
    from toolrail.graphs import prebuilt_agent

    build, source = (rag_pipeline, kb) if request.param == "rag" else (prebuilt_agent, domains)
    graph = build(ScriptedModel(lambda _: "See above."), source, checkpointer=InMemorySaver())

    def ask(*questions):
        states = [play(graph, question) for question in questions]
        return [source["heading"].split(" > ")[-1] for source in states[-1]["sources"]]

    return ask


def test_a_look_up_costs_one_model_call(build, domains, mode):
    model = ScriptedModel(["12 days [leave.md#1]."])
    state = play(build(model, domains), LEAVE, mode)
    [request] = model.requests
    *_, search, result = request.messages
    assert result.tool_call_id == search.tool_calls[0]["id"]
    assert "12 days of paid annual leave" in result.text
    assert "search_documents" in request.tools
    [step] = state["steps"]
    assert (step["tool"], step["args"], step["status"]) == (
        "search_documents",
        {"query": LEAVE},
        "ok",
    )
    assert (state["sources"][0]["id"], state["warnings"]) == ("leave.md#1", [])


def test_it_uses_no_step_and_the_model_can_search_again(build, domains):
    model = ScriptedModel([call("search_documents", query="hotel limit"), "650 yuan."])
    state = play(build(model, domains, limits=Limits(max_steps=1)), LEAVE)
    assert [step["status"] for step in state["steps"]] == ["ok", "ok"]
    assert "annual leave" not in state["steps"][1]["result"]


@pytest.mark.parametrize("others", [[], [FuseMiddleware(Limits(max_steps=1))]])
def test_the_router_middleware_does_it_alone_or_inside_the_fuses(domains, others, mode):
    model = ScriptedModel(["12 days."])
    play(create_agent(model, middleware=[*others, RouterMiddleware(domains)]), LEAVE, mode)
    [request] = model.requests
    assert "12 days of paid annual leave" in request.messages[-1].text
    assert "search_documents" in request.tools


@pytest.mark.parametrize(
    ("question", "context"),
    [
        ("What is 37 times 48?", {}),
        ("Thanks!", {"pinned_domains": ["knowledge"]}),
        ("Who painted the Sistine Chapel?", {"pinned_domains": ["knowledge"]}),
        (LEAVE, {"allowed_domains": ["calculation"]}),
    ],
)
def test_nothing_is_fetched_without_a_vote_or_leave(build, domains, question, context):
    assert play(build(ScriptedModel(["No."]), domains), question, context=context)["steps"] == []


def test_it_is_off_unless_asked_for(build, kb):
    assert play(build(ScriptedModel(["No."]), [knowledge_domain(kb)]), LEAVE)["steps"] == []


@pytest.mark.parametrize(
    ("questions", "heading"),
    [
        (["逾期付款的违约金怎么算？", "谢谢", "为什么？"], "逾期违约金"),
        (["What is the meal allowance on a trip?", "Do I need anything for that?"], "Meals"),
        (["客户逾期付款的话，每天要按本金的多少计收违约金？", "婚假几天？"], "婚假"),
        (["What is the daily penalty on an overdue payment?", "And sick leave?"], "Sick leave"),
    ],
)
def test_a_follow_up_keeps_its_subject_and_a_new_subject_wins(headings, questions, heading):
    assert headings(*questions)[0] == heading


def test_a_follow_up_with_words_of_its_own_keeps_its_subject(headings):
    assert set(headings("逾期付款的违约金怎么算？", "有上限吗？")[:2]) == {
        "逾期违约金",
        "违约金审批",
    }


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("出差结束后多少天内要提交报销单并附上发票？婚假呢？", {"报销时限", "婚假"}),
        ("年假、婚假、定金、住宿和餐补各是多少？", {"年假", "婚假", "定金", "住宿", "餐费"}),
        (
            "How many unused days of paid annual leave carry over to next year, and the deposit?",
            {"Annual leave", "Deposits"},
        ),
    ],
)
def test_each_part_gets_a_passage(headings, question, wanted):
    assert wanted <= set(headings(question))


def test_any_retriever_gets_follow_ups_and_parts(build):
    def search(query):
        return [Document(word, id=word) for word in ("hotel", "meal", "train") if word in query][:1]

    domain = knowledge_domain(RunnableLambda(search), prefetch=True)
    agent = build(ScriptedModel(lambda _: "Yes."), [domain], checkpointer=InMemorySaver())
    found = [
        [source["id"] for source in play(agent, question)["sources"]]
        for question in ("Which hotel? Which meal?", "Why?", "Which train?")
    ]
    assert found == [["hotel", "meal"], ["hotel"], ["train"]]
