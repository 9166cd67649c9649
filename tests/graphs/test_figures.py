"""A source for every figure, and the one chance to put a figure right."""

import json
import random

import pytest
from agents import alone, play, statuses
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from toolrail.graphs import Limits, handbuilt_agent, rag_pipeline, rag_tool
from toolrail.graphs.figures import explain
from toolrail.models import ScriptedModel
from toolrail.tools import Domain, builtin_domains, knowledge_domain

call = ScriptedModel.call
LATE = "50万 was due on 2026-03-01 and paid on 10 April 2026. What is the penalty?"
DAYS = call("days_between", start="2026-03-01", end="2026-04-10")
PENALTY = call("overdue_penalty", amount="500000", days=40)
WRONG = "It is 50万 × 40 = 15万."


def passage(text):
    return RunnableLambda(lambda query: [Document(text, id="terms.md#1")])


@tool
def query(sql: str) -> str:
    """Query the sheet."""
    return "total\n31150000"


@tool
def find(words: str, max_results: int = 3) -> str:
    """Search the wiki."""
    return f"Results for {words}: the fee is 85 yuan."


def tools(text="Nothing."):
    found = [t for domain in builtin_domains(offline=True) for t in domain.tools]
    return alone(*found, *knowledge_domain(passage(text)).tools, query, find)


def run(question, *replies, text="Nothing."):
    script = [call("search_documents", query="terms"), *replies]
    return play(handbuilt_agent(ScriptedModel(script), tools(text)), question)


def flagged(state):
    found = [figure["text"] for figure in state["figures"] if not figure["supported"]]
    assert len(state["warnings"]) == bool(found)
    assert all(text in state["warnings"][0] for text in found)
    return found


def test_a_figure_is_traced_through_each_call_to_the_question(build, mode):
    answer = "🙂 It is **10,000** yuan, for 40 days."
    replies = [DAYS, PENALTY, answer]
    state = play(build(ScriptedModel(replies), tools()), LATE, mode)
    total, days = json.loads(json.dumps(state["figures"]))
    assert [answer[f["start"] : f["end"]] for f in (total, days)] == ["10,000", "40"]
    assert explain(total) == (
        "10,000 from overdue_penalty (500000 from the question, 40 from days_between"
        " (2026-03-01 from the question, 2026-04-10 from the question))"
    )
    assert [given["argument"] for given in total["inputs"]] == ["amount", "days"]
    assert (days["source"], state["warnings"]) == ("days_between", [])
    assert days["call"] == state["messages"][1].tool_calls[0]["id"]


def test_a_figure_names_its_passage_in_every_graph(build):
    agent = build(
        ScriptedModel([call("search_documents", query="x"), "650元"]), tools("六百五十元")
    )
    for graph in (agent, rag_pipeline(ScriptedModel(["650元"]), passage("六百五十元"))):
        assert list(map(explain, play(graph, "住宿？")["figures"])) == ["650 from [terms.md#1]"]


def test_a_figure_that_rests_on_an_invented_argument_is_unsupported(build):
    replies = [call("overdue_penalty", amount="50万", days=100), "25,000 for 100 days on 50万."]
    state = play(build(ScriptedModel(replies), tools()), LATE)
    assert flagged(state) == ["25,000", "100"]
    assert "25,000 (rests on 100)" in state["warnings"][0]


@pytest.mark.parametrize(
    ("question", "made", "answer"),
    [
        (LATE, PENALTY, "1万"),
        ("8万 is three weeks late", call("overdue_penalty", amount=80000.0, days=21), "840"),
        ("From 80 to 90?", call("calculator", expression="(90-80)/80*100"), "12.5%"),
        ("Mean of 82, 91, 77?", call("calculator", expression="round((82+91+77)/3, 4)"), "83.33"),
        ("85 a month for a year?", call("calculator", expression="85*12"), "85 × 12 = 1,020"),
        ("2450 a year, by month?", call("calculator", expression="2450/12"), "204.17"),
        ("50万和30万一共多少", call("calculator", expression="50+30"), "80万"),
        ("30% of 900?", call("calculator", expression="900*30/100"), "270"),
        ("45 days after 3 June 2026?", call("add_days", start="2026-06-03", days=45), "7月18日"),
        ("The fee?", call("find", words="what is the fee in 2031", max_results=7), "85 yuan"),
        (
            "Total above 40万 in March 2026?",
            call(
                "query",
                sql="SELECT round(sum(q3), 2) FROM t WHERE q3 > 400000"
                " AND day BETWEEN '2026-03-01' AND '2026-03-31' LIMIT 5",
            ),
            "3115万",
        ),
    ],
)
def test_arguments_that_a_person_would_accept(question, made, answer):
    state = run(question, made, answer)
    assert state["figures"]
    assert flagged(state) == []


@pytest.mark.parametrize(
    ("question", "made", "answer"),
    [
        (LATE, call("calculator", expression="500000*0.05%*100"), "25000"),
        ("8700 over 21.75 days?", call("calculator", expression="8700/22"), "395.45"),
        (LATE, call("overdue_penalty", amount=50, days=40), "1.00 yuan"),
        (LATE, call("overdue_penalty", amount="50万", days=30), "7500"),
        ("45 days after 3 June?", call("add_days", start="2026-06-13", days=45), "28 July"),
        ("Above 40万?", call("query", sql="SELECT sum(a) FROM t WHERE a > 40000"), "31150000"),
        ("The fee?", call("find", words="what is the fee in 2031"), "2031"),
    ],
)
def test_arguments_that_nobody_gave(question, made, answer):
    state = run(question, made, answer, text="The deposit is 30%. The rate is 0.05%.")
    assert flagged(state) == [answer.removesuffix(" yuan")]


@pytest.mark.parametrize(
    ("speed", "days", "wrong"), [(3, 45, []), (3, 90, ["86"]), (7, 45, ["86"])]
)
def test_a_tools_own_choices_and_defaults_are_no_invention(build, speed, days, wrong):
    @tool(parse_docstring=True)
    def quote(speed: int, days: int = 45) -> str:
        """Quote a price.

        Args:
            speed: 2 for standard, 3 for express.
            days: How long it is valid, such as 90.
        """
        return "86 yuan"

    model = ScriptedModel([call("quote", speed=speed, days=days), "86 yuan"])
    assert flagged(play(build(model, [quote]), "By express?")) == wrong


def test_an_invention_is_not_cleaned_by_a_long_chain_of_calls():
    chain = [call("calculator", expression=f"{n}+{n}-{n}+1") for n in range(500, 540)]
    agent = handbuilt_agent(ScriptedModel([*chain, "540"]), tools(), limits=Limits(max_steps=50))
    state = play(agent, "Count on.")
    assert "rests on 500" in state["warnings"][0]
    assert len(json.dumps(state["figures"])) < 20_000


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("15000", "一万五千元，即 fifteen thousand, 1.5万 or 1万5"),
        ("1,234,567", "1.2 million, or about 1,230,000"),
        ("每日万分之五", "0.05%，即 0.5‰"),
        ("(in thousands) Sales 1,234", "$1,234 thousand, or $1.2 million"),
        ("单位：万元 收入 320", "320万元"),
        ("5 to 10 million", "at least 5 million"),
        ("Preis;1.234,50", "1,234.50"),
        ("打八折，有效期半年", "80%, so 20% off, for 6 months"),
        ("$1.2m in 24 months", "1,200,000 in 2 years"),
        ("id,100,200", "200"),
        ("打七五折", "75%, so a factor of 0.75"),
        ("2847193 requests", "2.85M, and 0 of them failed"),
        ("from 1 to 5 March 2026", "2026年3月1日 until March 5"),
        ("December 31, | 2019 | 2018", "at December 31, 2018"),
        ("open at 14:00 on the third floor", "2 pm, floor 3"),
        ("650 yuan, 6 nights", "It is 3,900: 650 yuan/night × 6 nights = **3,900**"),
        ("nothing", "One of the two ways. 万一不行，周三十分重要，千万别忘了。"),
    ],
)
def test_figures_as_people_write_them(text, answer):
    assert flagged(run("Well?", answer, text=text)) == []


@pytest.mark.parametrize(
    ("text", "answer", "wrong"),
    [
        ("15,000", "2 万元", "2 万"),
        ("15,000", "八万元", "八万"),
        ("12 days", "twenty-five days", "twenty-five"),
        ("12 days", "丧假三天", "三"),
        ("30 yuan", "30 days", "30"),
        ("5 days", "5%", "5%"),
        ("5 days", "The rate is 0%.", "0%"),
        ("5 days", "The fine is 0 yuan.", "0"),
        ("15,234", "15,000", "15,000"),
        ("2026-03-15 and 2026-04-01", "on April 15, 2026", "April 15, 2026"),
        ("650 yuan, 6 nights", "650 × 6 = 3,600", "3,600"),
    ],
)
def test_figures_that_only_look_alike(text, answer, wrong):
    assert flagged(run("Well?", answer, text=text)) == [wrong]


def test_any_text_supports_itself_and_keeps_its_places():
    rng = random.Random(7)
    pieces = [
        *"0123456789012,.%-/=*+( )万亿十两三点年月日￥İ\n",
        "March ",
        "2026",
        "hundred ",
        "分之",
    ]
    for _ in range(60):
        text = "x " + "".join(rng.choices(pieces, k=rng.randrange(50)))
        state = play(rag_pipeline(ScriptedModel([text]), passage(text)), "Well?")
        assert flagged(state) == [], text
        assert all(text[f["start"] : f["end"]] == f["text"] for f in state["figures"])


def test_a_flagged_figure_stays_flagged_in_later_turns(build):
    agent = build(
        ScriptedModel([DAYS, "It is 77.", DAYS, "Yes, 77."]), tools(), checkpointer=InMemorySaver()
    )
    assert [flagged(play(agent, question)) for question in ("Well?", "Sure?")] == [["77"], ["77"]]
    history = {"messages": [("user", "Well?"), AIMessage("It is 77."), ("user", "Sure?")]}
    [figure] = play(build(ScriptedModel(["77."]), tools()), history)["figures"]
    assert explain(figure) == "77 from an earlier answer"


def test_a_figure_flagged_inside_a_tool_is_no_source():
    inner = rag_tool(rag_pipeline(ScriptedModel(["12 days, or 77."]), passage("12 days")))
    model = ScriptedModel([call("ask_documents", question="leave?"), "12 days, or 77."])
    assert flagged(play(handbuilt_agent(model, [Domain("hr", "HR.", [inner])]), "?")) == ["77"]


@pytest.mark.parametrize(
    ("formula", "answer", "doubted"),
    [
        ("8000 * 0.3 * 7", "16,800", True),
        ("8000 * 0.003 * 7", "168", False),
        ("8000 * 0.3% * 7", "168", False),
        ("8000 * 0.3 / 100 * 7", "168", False),
        ("0.3 + 7", "7.3", False),
    ],
)
def test_a_rate_that_lost_its_percent_sign_is_no_source(formula, answer, doubted):
    model = ScriptedModel([call("calculator", expression=formula), answer])
    state = play(handbuilt_agent(model, tools()), "8000 at 0.3% a day for 7 days?")
    assert bool(flagged(state)) == doubted


@pytest.mark.parametrize(
    ("factor", "total", "doubted"), [(0.85, 6800, False), (1.15, 9200, False), (0.7, 5600, True)]
)
def test_a_factor_comes_from_a_stated_percentage(factor, total, doubted):
    model = ScriptedModel([call("calculator", expression=f"8000*{factor}"), f"It is {total}."])
    state = play(handbuilt_agent(model, tools()), "8000 for 30 chairs, changed by 15%?")
    assert bool(flagged(state)) == doubted


@pytest.mark.parametrize(("formula", "total"), [("28*7", 196), ("28*12", 336), ("28*(19-7)", 336)])
def test_a_dates_day_is_no_count(formula, total):
    replies = call("calculator", expression=formula), f"It is {total}."
    state = run("Parking from 2026-09-07 to 2026-09-19?", *replies, text="A car costs 28.")
    assert bool(flagged(state)) == (total != 336)


def test_a_tool_that_was_not_called_cannot_be_cited():
    state = run("Whose is it?", "It is Ann's [search_documents] [find].")
    assert state["warnings"] == ["The answer cites [find], which was not called."]


def test_a_wrong_figure_is_put_right_with_a_tool(build, mode):
    model = ScriptedModel([DAYS, WRONG, PENALTY, "It is 10,000."])
    state = play(build(model, tools(), correct_figures=True), LATE, mode)
    assert (state["messages"][-1].text, state["warnings"]) == ("It is 10,000.", [])
    assert [(step["tool"], step["status"]) for step in state["steps"][1:]] == [
        ("check_figures", "unsupported"),
        ("overdue_penalty", "ok"),
    ]
    assert "15万" in model.requests[2].messages[-1].text
    assert "overdue_penalty" in model.requests[2].tools


def test_a_turn_with_an_approval_is_flagged_but_not_sent_back(build, shop):
    model = ScriptedModel([call("refund", number=7, amount=90), "I have refunded 900."])
    agent = build(model, [shop.orders], correct_figures=True, checkpointer=InMemorySaver())
    play(agent, "Refund 90 on order 7")
    state = play(agent, Command(resume={"type": "approve"}))
    assert (flagged(state), statuses(state)) == (["900"], ["ok"])


def test_there_is_one_chance_in_each_turn_and_then_a_warning(build):
    model = ScriptedModel([DAYS, WRONG, WRONG] * 2)
    agent = build(model, tools(), correct_figures=True, checkpointer=InMemorySaver())
    for turns in (1, 2):
        state = play(agent, LATE)
        assert (flagged(state), statuses(state)) == (["15万"], ["ok", "unsupported"])
        assert (len(model.requests), state["stop_reason"]) == (3 * turns, "answered")


@pytest.mark.parametrize(
    ("answer", "options"), [(WRONG, {}), ("It is 50万.", {"correct_figures": True})]
)
def test_no_call_is_added_unless_asked_for_and_needed(build, answer, options):
    assert play(build(ScriptedModel([answer]), tools(), **options), LATE)["steps"] == []


@pytest.mark.parametrize(
    ("then", "max_steps"),
    [
        ([ConnectionError("down")], 8),
        ([""], 8),
        ([PENALTY, ""], 8),
        (["It is 16万, or 17万."], 8),
        ([PENALTY], 2),
        (["I cannot call a tool any more."], 2),
    ],
)
def test_the_draft_stands_with_its_warning_if_the_correction_is_worse(build, mode, then, max_steps):
    model = ScriptedModel([DAYS, WRONG, *then])
    agent = build(model, tools(), correct_figures=True, limits=Limits(max_steps=max_steps))
    state = play(agent, LATE, mode)
    assert (state["messages"][-1].text, flagged(state)) == (WRONG, ["15万"])
    assert state["stop_reason"] == "answered"


def test_another_percentage_in_the_question_is_not_the_penaltys_rate(build):
    model = ScriptedModel([call("overdue_penalty", amount=80000, days=12), "按0.05%计，为480元。"])
    state = play(build(model, tools(), correct_figures=True), "含13%增值税的货款80000元逾期12天")
    assert (statuses(state), state["warnings"]) == (["ok"], [])


def test_rag_puts_a_figure_right_by_doing_its_sum_again(mode):
    model = ScriptedModel(["650 × 6 = 3,600 yuan.", "650 × 6 = 3,900 yuan."])
    pipeline = rag_pipeline(model, passage("650 yuan a night"), correct_figures=True)
    state = play(pipeline, "Six nights?", mode)
    assert (statuses(state), state["warnings"]) == (["ok", "unsupported"], [])
    _, asked, draft, note = model.requests[1].messages
    assert ("650 yuan" in asked.text, draft.tool_calls, note.type) == (True, [], "human")
