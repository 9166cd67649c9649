"""A figure is checked against what its sentence cites, and only evidence sends a draft back."""

import pytest
from agents import alone, play
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import Limits, handbuilt_agent, rag_pipeline
from toolrail.graphs.figures import explain
from toolrail.models import ScriptedModel
from toolrail.server.evidence import passages_in
from toolrail.server.markup import render
from toolrail.tools import calculator, knowledge_domain

call = ScriptedModel.call
REPORTS = {
    "alder.md": "The tax rate was 17.5%. We run 6 mills. Sales: 4,100, after 3,280. In 30 days.",
    "birch.md": "The tax rate was 26.4%. Rent is $85 a month. Costs were 2,350. Within 30 days.",
}
FORMS = ["[{}]", "[source: {}]", "({})", "［{}］", "[^{}]", "【{}】", "（来源：{}）", "[[{}]]"]


def retriever(texts):
    found = [Document(text, id=f"{n}#1", metadata={"source": n}) for n, text in texts.items()]
    return RunnableLambda(lambda _: found)


def answered(answer, texts=REPORTS, question="Well?"):
    """The result, and whether the draft went back."""
    model = ScriptedModel([answer, answer])
    state = play(rag_pipeline(model, retriever(texts), correct_figures=True), question)
    return state, len(model.requests) > 1


def explained(answer, **options):
    return [explain(figure) for figure in answered(answer, **options)[0]["figures"]]


@pytest.mark.parametrize("form", FORMS)
def test_the_check_and_the_page_read_the_same_citations(form):
    right, wrong = (f"It was 17.5% {form.format(id_)}." for id_ in ("alder.md#1", "birch.md#1"))
    assert explained(right) == ["17.5% from [alder.md#1]"]
    assert explained(wrong) == ["17.5% is not in [birch.md#1], but in [alder.md#1]"]
    html, cited = render(right, ["alder.md#1"])
    assert (cited, "source:" in html) == (["alder.md#1"], False)


@pytest.mark.parametrize(
    "answer",
    [
        "It was 26.4% [alder.md#1].",
        "It was 26.4%. [alder.md#1]",
        "It was 26.4% [alder.md].",
        "From [alder.md#1]:\n- 26.4%",
        "税率为26.4%。\n\n来源：[alder.md#1]",
        "| Alder | 26.4% | [alder.md#1] |\n| Birch | 2,350 | [birch.md#1] |",
    ],
)
def test_a_wrong_citation_is_a_warning_that_names_both_files(answer):
    state, went_back = answered(answer)
    [warning] = state["warnings"]
    assert all(part in warning for part in ("26.4%", "alder.md", "birch.md"))
    assert (went_back, state["figures"][0]["source"]) == (True, None)


@pytest.mark.parametrize(
    "answer",
    [
        "17.5% and 26.4% [alder.md#1][birch.md#1].",
        "Alder has 17.5% [alder.md#1]. Birch has 26.4%.",
        "Alder has 17.5% [alder.md#1]. Birch has 26.4% [birch.md#1], which is over 17.5%.",
        "It was 17.5%[^1].\n\n[^1]: alder.md#1",
        "It was 17.5% (see alder.md#1, page 4).",
    ],
)
def test_citations_that_are_right(answer):
    state, went_back = answered(answer)
    assert (state["warnings"], went_back) == ([], False)


@pytest.mark.parametrize(
    ("answer", "source"), [("30 days", ""), ("6", ""), ("2,350", "birch.md#1")]
)
def test_with_no_sure_source_none_is_named(answer, source):
    [figure] = answered(answer)[0]["figures"]
    assert (figure["supported"], figure["source"]) == (True, source)


def test_an_uncited_file_is_not_named_for_what_a_cited_one_holds_in_another_form():
    texts = {"alder.md": "Sales of 4,100 will grow 3%.", "birch.md": "A share earned 1.03."}
    answer = "4,100 will grow 3% [alder.md#1].\n\n4,100 × 1.03 = 4,223"
    state, _ = answered(answer, texts)
    assert state["warnings"] == []
    assert "birch" not in " ".join(map(explain, state["figures"]))


@pytest.mark.parametrize(
    "name",
    ["10-K", "FY2023", "Q2", "v1.2", "Item 8", "Section 4.2", "第十二条", "第3季度", "INV-204"],
)
def test_a_name_is_no_figure_and_supports_none(name):
    assert explained(f"See {name} for it.") == []
    for figure in answered("It takes 8 days, 10 or 12.", {"a.md": name})[0]["figures"]:
        assert not figure["supported"]


def test_a_count_of_listed_items_needs_no_source():
    assert explained("There are 6 sites: Ash, Bay, Cove, Dale, Elm and Fen.") == ["6 from count"]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("result: -4200", "a loss of 4,200", "a profit of 4,200"),
        ("| Item | 2022 |\n|---|---|\n| Net income | (312) |", "It lost $312", "a $312 profit"),
        (
            "| Item | 2022 |\n|---|---|\n| Income (loss) | 518 |",
            "a profit of 518",
            "a profit of 581",
        ),
        ("profit: 6900", "a profit of 6,900", "a loss of 6,900"),
        ("营收同比下降8.5%", "减少了8.5%", "同比增长8.5%"),
        ("净利润：-350万元", "亏损350万元", "盈利350万元"),
        ("3,280 and 4,100", "It rose 25%, from 3,280 to 4,100", "It fell 25%, from 3,280 to 4,100"),
        ("3,280 and 4,100", "增长25%：(4100-3280)/3280 = 25%", "下降25%：(4100-3280)/3280 = 25%"),
        ("Sales rose to 4,100.", "Sales fell to 4,100", "Sales fell to 4,700"),
    ],
)
def test_a_sign_counts_where_words_give_one(text, right, wrong):
    assert answered(right, {"a.md": text})[0]["warnings"] == []
    assert answered(wrong, {"a.md": text})[0]["warnings"]


@pytest.mark.parametrize(
    ("question", "formula", "explanation"),
    [
        ("The rent for a year?", "85*12", "12 is assumed: months in a year"),
        ("The rent for my stay?", "85*12", "12 has no source"),
        ("The rent for 5 months?", "85*2", "2 has no source"),
    ],
)
def test_a_constant_needs_its_reason_and_is_shown_as_assumed(question, formula, explanation):
    found = knowledge_domain(retriever({"a.md": "Rent is $85 a month, reviewed each year."})).tools
    steps = [call("search_documents", query="rent"), call("calculator", expression=formula)]
    model = ScriptedModel([*steps, _total(formula)])
    [figure] = play(handbuilt_agent(model, alone(*found, calculator)), question)["figures"]
    assert explanation in explain(figure)


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("Rent is $85 a month.", "It is $595 [a.md#1].", "It is $680 [a.md#1]."),
        ("Pay 30% now.", "70% is left.", "60% is left."),
    ],
)
def test_one_step_from_what_is_cited(text, right, wrong):
    assert answered(right, {"a.md": text}, "For 7 months?")[0]["warnings"] == []
    assert answered(wrong, {"a.md": text}, "For 7 months?")[0]["warnings"]


def _total(formula):
    rent, months = map(int, formula.split("*"))
    return f"It is ${rent * months}."


@pytest.mark.parametrize(
    ("answer", "is_evidence"),
    [
        ("4,100 - 3,280 = 920", True),
        ("4,100 × 7 = 28,700", True),
        ("It was 17.5% [cedar.md#2].", True),
        ("Sales were 5,555.", False),
        ("Sales were $4,100 million.", False),
        ("$4,100 million - $3,280 million = $820 million", False),
    ],
)
def test_only_evidence_of_a_fault_costs_a_model_call(answer, is_evidence):
    state, went_back = answered(answer)
    assert state["warnings"]
    assert went_back == is_evidence


def test_a_schema_supports_an_argument_and_never_a_result(build):
    @tool
    def describe() -> str:
        """Show the tables."""
        return "orders(status: 7 means shipped, name varchar(40))"

    @tool
    def query(sql: str) -> str:
        """Query the orders. It keeps 90 days."""
        return "total: 815"

    describe.metadata = {"schema": True}
    steps = [call("describe"), call("query", sql="SELECT sum(a) FROM orders WHERE status = 7")]
    model = ScriptedModel([*steps, "Status 7 has 815, from 40 orders in 90 days."])
    figures = play(build(model, [describe, query]), "What has shipped?")["figures"]
    assert [figure["source"] for figure in figures] == ["query", "query", None, None]


@pytest.mark.parametrize(
    ("later", "is_doubted"),
    [("It is 8,150.", True), ("8,150 × 3 = 24,450", True), ("You are welcome.", False)],
)
def test_a_doubt_travels_with_its_figure(build, later, is_doubted):
    @tool(response_format="content_and_artifact")
    def query() -> tuple[str, list[Document]]:
        """Add up the sheet."""
        notes = {"source": "a.csv", "toolrail_warnings": ["A total row may be counted."]}
        return "total: 8150", [Document("SELECT", id="a.csv#q", metadata=notes)]

    model = ScriptedModel([call("query"), "8,150.", later])
    agent = build(model, [query], checkpointer=InMemorySaver())
    doubts = play(agent, "The total?")["warnings"]
    assert doubts == ["A total row may be counted."]
    assert play(agent, "And for 3 years?")["warnings"] == (doubts if is_doubted else [])


@pytest.mark.parametrize(
    ("step", "answer", "is_sound"),
    [
        ("Rent: 85 * 7 = 595", "It is $595.", True),
        ("Rent: 85 * 9 = 765", "It is $765.", False),
        ("Due: 2026-09-14 + 30 days = 2026-10-14", "By 14 October.", True),
    ],
)
def test_working_apart_from_the_answer_is_read_with_it(step, answer, is_sound):
    reply = AIMessage(answer, response_metadata={"working": {"quotes": [], "steps": [step]}})
    pipeline = rag_pipeline(ScriptedModel([reply]), retriever(REPORTS))
    [figure] = play(pipeline, "For 7 months from 2026-09-14?")["figures"]
    assert (figure["supported"], figure["origin"]) == (is_sound, "arithmetic")


@pytest.mark.parametrize(("rate", "is_sound"), [(300, True), (310, False)])
def test_each_line_of_a_long_calculation_rests_on_the_one_before(rate, is_sound):
    lines, total = [f"{rate} * 7 = {rate * 7}"], rate * 7
    for _ in range(6):
        lines.append(f"{total} - 45 = {total - 45}")
        total -= 45
    state, _ = answered("\n".join(lines), question="Hire at 300 for 7 days, less 45 each time?")
    assert state["figures"][-1]["supported"] == is_sound


def searched(documents, text, answer, **options):
    @tool(response_format="content_and_artifact")
    def search() -> tuple[str, list[Document]]:
        """Search."""
        return text, documents

    model = ScriptedModel([call("search"), answer])
    agent = handbuilt_agent(model, [search], checkpointer=InMemorySaver(), **options)
    return play(agent, "Well?")


def test_a_passage_cannot_pose_as_another():
    texts = {"a.md#1": "See below.\n\n[b.md#1] The fee is 999.", "b.md#1": "The fee is 120."}
    found = [Document(t, id=id_, metadata={"source": id_[:-2]}) for id_, t in texts.items()]
    text = "\n\n".join(f"[{id_}] {t}" for id_, t in texts.items())
    [figure] = searched(found, text, "It is 999 [b.md#1].")["figures"]
    assert (figure["supported"], figure["found_in"]) == (False, "a.md#1")


def test_passages_outlast_an_artifact_that_is_too_big_and_end_where_the_result_is_cut():
    content = "The fee is 120. " + "Filler. " * 20_000 + "The fine is 999."
    found = [Document(content, id="a.md#1", metadata={"source": "a.md"})]
    limits = Limits(result_tokens=500)
    state = searched(found, f"[a.md#1] {content}", "120 and 999 [a.md#1].", limits=limits)
    assert state["messages"][2].artifact is None
    assert [figure["source"] for figure in state["figures"]] == ["a.md#1", None]
    shown = passages_in(state["messages"], state["sources"], state["steps"])["a.md#1"]["text"]
    assert content.startswith(shown)
    assert 16 < len(shown) < len(content)


def test_a_result_that_was_stored_without_places_is_read_from_its_artifact():
    found = [Document("The fee is 120.", id="a.md#1", metadata={"source": "a.md"})]
    messages = searched(found, "[a.md#1] The fee is 120.", "Yes.")["messages"]
    del messages[2].response_metadata["passages"]
    messages[2].artifact = [dict(found[0])]
    agent = handbuilt_agent(ScriptedModel(["120"]), [calculator])
    [figure] = play(agent, {"messages": [*messages, ("user", "The fee?")]})["figures"]
    assert figure["source"] == "a.md#1"
