"""The check names no false source, and leaves right answers alone."""

import random
from datetime import date

import pytest
from agents import alone, play
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver

from toolrail.graphs import handbuilt_agent, rag_pipeline
from toolrail.graphs.figures import explain
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import calculator, knowledge_domain

call = ScriptedModel.call
RATES = "A room is ¥650 a night, and meals are ¥100 a day. Sales were 5,820万元, after 4,850万元."
SALES = "Region | total\nEast | 15400.5\nNorth | 9000\nWest | 5600\nSouth | 1000"


def passages(texts):
    return RunnableLambda(
        lambda _: [Document(t, id=f"{n}#1", metadata={"source": n}) for n, t in texts.items()]
    )


def answered(answer, text=RATES, question="What can I claim for 3 days?", name="rules.md"):
    return play(rag_pipeline(ScriptedModel([answer]), passages({name: text})), question)


def queried(sql, result, answer):
    @tool
    def query(sql: str) -> str:
        """Query the orders. Those with status = 3 are shipped."""
        return result

    model = ScriptedModel([call("query", sql=sql), answer])
    return play(handbuilt_agent(model, [query]), "Well?")


def flagged(state):
    return [figure["text"] for figure in state["figures"] if not figure["supported"]]


@pytest.mark.parametrize(
    ("question", "text", "answer", "explained"),
    [
        ("For five days?", "120 yuan", "120 yuan", "120 from [rules.md#1]"),
        ("For five days?", "120 yuan", "120", "120 from [rules.md#1]"),
        ("For five days?", "120 yuan", "120 hours", "120 from the question"),
        ("For 3 days?", "None.", "72", "72 has no source"),
        ("At 9:30?", "None.", "21 days", "21 has no source"),
        ("At 9:30?", "None.", "30 days", "30 has no source"),
        ("下午2点？", "None.", "14:00", "14:00 from the question"),
        ("Is it 33.3?", "33 days", "33 days", "33 from [rules.md#1]"),
        ("Well?", "up to 300 km", "¥300", "300 has no source"),
        ("Well?", "¥650", "$650", "650 has no source"),
        ("Well?", "USD 650", "650美元", "650 from [rules.md#1]"),
    ],
)
def test_the_source_that_is_named(question, text, answer, explained):
    assert [*map(explain, answered(answer, text, question)["figures"])] == [explained]


def test_of_two_passages_with_the_figure_the_cited_one_is_named():
    model = ScriptedModel(["30 days [b.md#1], and 30 days [a.md#1]."])
    state = play(rag_pipeline(model, passages({"a.md": "30 days", "b.md": "in 30 days"})), "Well?")
    assert [figure["source"] for figure in state["figures"]] == ["b.md#1", "a.md#1"]


@pytest.mark.parametrize(
    "text",
    [
        "客户: 甲; 金额(万元): 430",
        "| 客户 | 金额（万元） |\n|---|---|\n| 甲 | 430 |",
        "单位：万元\n甲 430",
        "SQL",
    ],
)
@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        ("430万元", True),
        ("¥4.3 million", True),
        ("430", True),
        ("430元", False),
        ("430亿元", False),
        ("430万美元", False),
    ],
)
def test_a_headers_scale_and_currency_count(text, answer, is_right):
    sql = "SELECT round(sum(金额_万元), 2) AS 合计 FROM 合同"
    state = queried(sql, "合计: 430", answer) if text == "SQL" else answered(answer, text)
    assert (not flagged(state)) == is_right


def test_a_passage_that_has_changed_supports_only_what_it_says_now(build):
    texts = {"rules.md": "¥650 a night, within 30 days."}
    search = call("search_documents", query="night")
    model = ScriptedModel([search, "¥650 [rules.md#1]", search, "¥650 in 30 days [rules.md#1]"])
    agent = build(model, [knowledge_domain(passages(texts))], checkpointer=InMemorySaver())
    assert flagged(play(agent, "The limit?")) == []
    texts["rules.md"] = "¥700 a night, within 30 days."
    assert flagged(play(agent, "And now?")) == ["650"]


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("**¥{}** = 3 × ¥650", "1,950", "1,850"),
        ("¥{} (650 × 3)", "1,950", "1,850"),
        ("650 × 3 + 100 × 3\n= 1,950 + 300\n= {}", "2,250", "2,350"),
        ("(650 + 100) × 3 = {} × 3", "750", "760"),
        (r"$650 \, \text{{yuan/night}} \times 3 = \boxed{{{}}}$", "1{,}950", "1{,}850"),
        (r"\[\frac{{5820 - 4850}}{{4850}} \times 100\% = {}\]", r"20\%", r"25\%"),
        ("从4,850万元到5,820万元，增长{}。", "20%", "18%"),
        ("增加{}元（5,820 − 4,850）", "970万", "870万"),
        ("It is ¥{}: ¥650 for each of the three nights.", "1,950", "1,590"),
        (
            "- Room: ¥1,950 (¥650 a night)\n- Meals: ¥300 (¥100 a day)\n\nIn all ¥{}",
            "2,250",
            "2,150",
        ),
        (
            "| # | Rate | Days | Sum |\n|---|---|---|---|\n| 1 | 650 | 3 | 1,950 |\n"
            "| 2 | 100 | 3 | 300 |\n| 3 | | | {} |",
            "2,250",
            "2,520",
        ),
        ("There are {} allowances:\n1. Rooms\n2. Meals", "2", "4"),
        ("The limit is `{}` yuan.", "650", "680"),
    ],
)
def test_working_is_done_again(answer, right, wrong):
    assert answered(answer.format(right))["warnings"] == []
    assert flagged(answered(answer.format(wrong))) == [wrong]


@pytest.mark.parametrize(
    ("period", "right", "wrong"),
    [("30 days", "14 February 2026", "16 February 2026"), ("6 months", "2026-07-15", "2026-06-15")],
)
def test_a_period_after_the_users_date(period, right, wrong):
    for end, faults in ((right, []), (wrong, [wrong])):
        state = answered(f"After {period}, on {end}.", period, "From 15 January 2026?")
        assert flagged(state) == faults


@pytest.mark.parametrize("answer", ["It is 650 × 6 = 4,321 yuan.", "Cost of 650 × 6 = 4,321 each"])
def test_the_words_around_a_wrong_sum_are_no_algebra(answer):
    assert "4,321 is not the result of 650*6" in map(explain, answered(answer)["figures"])


def test_a_wrong_result_is_flagged_though_a_passage_has_that_number():
    [*_, result] = answered("100 × 3 = 650")["figures"]
    assert explain(result) == "650 is not the result of 100*3"


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("There are {} regions.", "4", "6"),
        ("Together they sold {}.", "31,000.50", "32,000.50"),
        ("East sold 15,400.50, about {} of all.", "50%", "60%"),
    ],
)
def test_a_results_rows_can_be_counted_and_added(answer, right, wrong):
    sql = "SELECT Region, sum(a) AS total FROM orders WHERE status = 3 GROUP BY 1"
    assert flagged(queried(sql, SALES, answer.format(right))) == []
    assert flagged(queried(sql, SALES, answer.format(wrong))) == [wrong]
    assert flagged(queried(sql.replace("3", "7"), SALES, "East sold 15,400.50")) == ["15,400.50"]


def test_the_lists_in_an_error_are_not_counted():
    @tool
    def repairs(place: str) -> str:
        """Count the repairs in a place."""
        raise ToolException("No such place. There are: hall, yard, shed, roof.")

    model = ScriptedModel([call("repairs", place="cellar"), "There were 4 repairs."])
    assert flagged(play(handbuilt_agent(model, alone(repairs)), "How many in the cellar?")) == ["4"]


@pytest.mark.parametrize(
    "name", ["notice 2025-03-01.md", "20250301_通知.md", "2025年3月1日通知.md"]
)
def test_a_date_in_a_files_name_is_a_source(name):
    state = answered("The notice of 1 March 2025, not of 2 March 2025.", name=name)
    assert flagged(state) == ["2 March 2025"]


def test_what_the_documents_tools_list_and_count_is_a_source(tmp_path):
    (tmp_path / "docs").mkdir()
    for n in range(17):
        (tmp_path / "docs" / f"lease{n}.md").write_text(f"Lease {'abc'[n % 3] * n} renews.")
    with KnowledgeBase(tmp_path / "index.db") as kb:
        kb.sync(tmp_path / "docs")
        for made in (call("list_documents"), call("search_documents", query="renews")):
            model = ScriptedModel([made, "17 files, not 41."])
            state = play(handbuilt_agent(model, knowledge_domain(kb).tools), "How many?")
            assert [f["origin"] for f in state["figures"]] == ["tool", None]
        model = ScriptedModel([call("list_documents"), "See [lease3.md] and [rent.md]."])
        [warning] = play(handbuilt_agent(model, knowledge_domain(kb).tools), "Which?")["warnings"]
        assert ("lease3" in warning, "rent.md" in warning) == (False, True)


@pytest.mark.parametrize(
    ("question", "formula", "answer", "faults"),
    [
        ("650 and 100 for 3 days?", "650*3+100*3", "2,250: 1,950 and 300", []),
        ("650 for 3 days?", "650*3+100*3", "1,950 and 300", ["300"]),
        ("40 miles at 1.2 a km?", "40*1.609*1.2", "about 64 km, so 77.23", []),
        ("40 laps at 1.2 a km?", "40*1.609*1.2", "77.23", ["77.23"]),
    ],
)
def test_the_parts_of_a_calculation_and_the_sizes_of_units(question, formula, answer, faults):
    model = ScriptedModel([call("calculator", expression=formula), answer])
    assert flagged(play(handbuilt_agent(model, [calculator]), question)) == faults


def test_an_argument_may_be_worked_out_in_the_answer():
    found = knowledge_domain(passages({"a.md": "¥1.2 a km, after the first 30 km"})).tools
    steps = call("search_documents", query="km"), call("calculator", expression="22*1.2")
    model = ScriptedModel([*steps, "¥26.4, for 52 − 30 = 22 km."])
    assert play(handbuilt_agent(model, alone(*found, calculator)), "52 km?")["warnings"] == []


@pytest.mark.parametrize(
    "answer",
    [
        "It listens on port 5432: see https://example.com/docs and [setup.py].",
        "It ended on September 2, 1945.",
        "2x + 3 = 7, and sqrt(16) + 2 = 6.",
        "17 / 5 = 3 remainder 2, and 3 × 40 minutes = 2 hours.",
        "1/2 cup = 120 ml, and 37 × 48 = 1,776.",
    ],
)
def test_a_turn_that_looked_nothing_up_is_left_alone(build, answer):
    state = play(build(ScriptedModel([answer]), [calculator], correct_figures=True), "Tell me.")
    assert (state["warnings"], state["steps"]) == ([], [])
    assert flagged(state)


def test_but_not_if_its_arithmetic_is_wrong(build):
    model = ScriptedModel(["37 × 48 = 1,766, since 1945."] * 2)
    state = play(build(model, [calculator], correct_figures=True), "Tell me.")
    [warning] = state["warnings"]
    assert (len(model.requests), "1,766" in warning, "1945" in warning) == (2, True, False)


@pytest.mark.parametrize(
    ("question", "is_english"), [("What does 差旅 allow?", True), ("VPN多少钱", False)]
)
def test_one_warning_in_the_questions_language(question, is_english):
    [warning] = answered("¥681, ¥777 or ¥93.", question=question)["warnings"]
    assert (warning.isascii(), "681; 777; 93" in warning) == (is_english, True)


def test_past_the_limit_figures_are_left_unchecked_with_a_note():
    state = queried("SELECT 1", "5", "77 " * 200_000)
    assert (state["figures"], "too much text" in state["warnings"][0]) == ([], True)


def test_any_answer_is_checked_and_keeps_its_places():
    rng = random.Random(5)
    pieces = [
        *"0123650,.%-/=×+()|:{}$`^\n 万元点半至",
        r"\frac{",
        "March ",
        "(万元)",
        " days",
        "100",
        "3",
    ]
    for _ in range(150):
        answer, text = ("x" + "".join(rng.choices(pieces, k=rng.randrange(60))) for _ in "ab")
        figures = queried("SELECT a FROM t", text, answer)["figures"]
        assert all(answer[f["start"] : f["end"]] == f["text"] for f in figures)


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("Sales rose {} to 5,820万元.", "20%", "26%"),
        ("¥100 over 3 days is ¥33.3. A third of that is ¥{}.", "11.1", "14.2"),
    ],
)
def test_a_step_from_a_neighbour_in_the_source_or_from_the_last_result(answer, right, wrong):
    assert flagged(answered(answer.format(right))) == []
    assert flagged(answered(answer.format(wrong))) == [wrong]


@pytest.mark.parametrize(("extra", "unsupported"), [(6, False), (9, True)])
def test_an_operand_may_be_a_difference_of_the_question_and_another_operand(extra, unsupported):
    sum_ = call("calculator", expression=f"38*20 + {extra}*30")
    model = ScriptedModel([sum_, f"With {extra} extra hours, it is {760 + extra * 30}."])
    agent = handbuilt_agent(model, [calculator], system_prompt="38 hours pay 20, and others 30.")
    assert bool(flagged(play(agent, "What do 44 hours pay?"))) == unsupported


@pytest.mark.parametrize(
    ("text", "answer", "right", "wrong"),
    [
        ("Parts of $140 carry 12%.", "Parts: $140 + 12% = ${}", "156.80", "166.80"),
        ("收入1.86亿元，利润1,674万元。", "收入18,600万元。1,674 ÷ 18,600 = {}", "9%", "12%"),
        ("Rent is $1,875. The fee is 4%.", "Pay ${}. That is the fee of 4% on $1,875.", "75", "85"),
    ],
)
def test_working_as_people_shorten_it(text, answer, right, wrong):
    assert flagged(answered(answer.format(right), text)) == []
    assert flagged(answered(answer.format(wrong), text)) == [wrong]


@pytest.mark.parametrize(
    ("text", "answer", "right", "wrong"),
    [
        ("8640 GB", "It holds {} TB.", "8.64", "8.46"),
        ("minutes: 480", "480 minutes ({} hours)", "8", "6"),
        ("历时分钟: 225", "历时{}", "3小时45分", "3小时15分"),
        ("1,200 at 18.6 each", "1,200 ÷ 18.6 ≈ 64.5, so buy {}.", "65", "69"),
        ("41.9% and 40.2%", "Up {} basis points, from 40.2% to 41.9%.", "170", "190"),
        ("2025年9月26日前终验，10月10日完成", "从2025年9月26日到10月10日，延期{}天。", "14", "17"),
        ("2025-09-01 to 2028-08-31", "2025-09-01 to 2028-08-31 ({} years)", "3", "4"),
        ("2.25 days a month", "2.25 days a month, or {} days a year.", "27", "29"),
        ("Each pays 4,233.96.", "Each pays 4,233.96, in all {}.", "8,467.92", "8,476.92"),
        ("享八五折", "享{}折", "8.5", "7.5"),
        ("13.86、3.42、7.95", "（13.86－3.42）÷7.95≈{}", "1.31", "1.41"),
        ("£1.74 billion, 2.9x", "£1.74bn is 2.9x, so 1,740 ÷ 2.9 = {}", "600", "610"),
        ("9 months, 2031-01-31", "By {}, 9 months before 2031-01-31.", "2030-04-30", "2030-05-31"),
        ("3.00%加85个基点", "3.00% + 85BP = {}", "3.85%", "3.58%"),
        ("unrealised: -2052.75", "a {} of 2,052.75", "loss", "gain"),
        ("1,860 m² at ¥32", "1,860 m² × 32 = {}", "59,520", "58,520"),
        ("Rent is 32, and rises 5%.", "32 × (1 + 5%)² = {}", "35.28", "33.60"),
        ("(in millions)\n\nDebt | 4,215 | 3,940", "Debt rose by ${}M to $4,215M.", "275", "285"),
        (
            "15.5% of 900, and 1.4% of 700",
            "15.5% of 900; 1.4% of 700.\nThe gap is {}.",
            "14.1%",
            "13.6%",
        ),
        (
            "158,204,716.30元 and 900万元",
            "即15,820.47万元。15,820.47 − 900 = {}",
            "14,920.47",
            "14,820.47",
        ),
        ("Net increase (decrease) | (87)", "Cash {} by $87.", "fell", "rose"),
    ],
)
def test_working_in_reports(text, answer, right, wrong):
    assert answered(answer.format(right), text)["warnings"] == []
    assert answered(answer.format(wrong), text)["warnings"]


def test_a_column_of_cents_supports_its_dollars():
    sql = "SELECT amount_cents FROM invoices"
    assert flagged(queried(sql, "amount_cents\n612550", "$6,125.50")) == []
    assert flagged(queried("SELECT amount FROM invoices", "amount\n612550", "$6,125.50"))


def test_a_schema_that_is_always_fetched_is_no_look_up(build):
    @tool
    def describe(query: str) -> str:
        """Show the tables."""
        return "orders(id, status)"

    describe.metadata = {"schema": True, "prefetch": "always"}
    state = play(build(ScriptedModel(["It is port 5432."]), [describe]), "Which port?")
    assert (len(state["steps"]), flagged(state), state["warnings"]) == (1, ["5432"], [])


@pytest.mark.parametrize(("month", "faults"), [(8, []), (9, ["412"])])
def test_a_month_in_the_question_supports_that_month_of_this_year(month, faults):
    @tool
    def bill(month: str) -> str:
        """Show a month's bill."""
        return "412"

    model = ScriptedModel([call("bill", month=f"{date.today().year}-{month:02}"), "412元"])
    assert flagged(play(handbuilt_agent(model, alone(bill)), "8月电费？")) == faults
