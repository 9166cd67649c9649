"""A result says what it covered, what it left out, and what it doubts."""

import io

import openpyxl
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from openpyxl.styles import Font, PatternFill

from toolrail.models import ScriptedModel
from toolrail.retrievers.folders import limited_to
from toolrail.tools import Domain
from toolrail.tools.functions import as_tool

COSTS = "Item,Share\nRent,33.3\nPower,33.3\nWater,33.3\nTotal costs,100.0\n"
ORDERS = (
    "date,price_excl_tax,profit_margin\n"
    "2024-02-10,1,5%\n2024-03-05,10,6%\n2024-03-31,100,7%\n2024-04-01,1000,8%\n"
)
call = ScriptedModel.call


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_a_rounded_total_is_left_out_by_name_and_can_be_queried(desk):
    desk.add("t.csv", COSTS)
    assert desk.sql("SELECT SUM(Share) AS s FROM t").splitlines() == [
        "[t.csv] s: 99.9",
        "It covers all 3 rows of t.",
        "Left out as totals: row 5 (Total costs). They are in t_totals.",
    ]
    assert desk.value("SELECT Share FROM t_totals") == "100"


def hide(sheet):
    sheet.row_dimensions[3].hidden = True


def strike(sheet):
    for cell in sheet[3]:
        cell.font = Font(strike=True)


@pytest.mark.parametrize(("change", "doubt"), [(hide, "hidden"), (strike, "struck out")])
def test_a_hidden_or_struck_row_counts_with_a_doubt(desk, change, doubt):
    desk.add("t.xlsx", workbook([["Item", "Cost"], ["Desk", 5], ["Lamp", 7], ["Pen", 1]], change))
    assert (
        "row 3 (Lamp | 7)" in (checks := desk.checks("SELECT SUM(Cost) FROM t")) and doubt in checks
    )
    assert desk.value("SELECT SUM(Cost) FROM t WHERE Item != 'Lamp'") == "6"


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("Item,Cost\nDesk,500\nLamp,70\nPen,10\nTotal,640\n", "is 640, but its rows add up to 580"),
        ("Item,Cost,Currency\nDesk,5,USD\nLamp,7,EUR\n", "mixes USD,EUR"),
        ("Item,Cost\nDesk,3.5万\nLamp,8\n", "one scale"),
        ("Item,Cost\nDesk,5\nLamp,TBD\nPen,9\n", "TBD"),
    ],
)
def test_a_doubt_reaches_the_turns_warnings(desk, build, content, doubt):
    desk.add("t.csv", content)
    model = ScriptedModel([call("query_tables", sql="SELECT SUM(Cost) FROM t"), "See above."])
    asked = {"messages": [("user", "What is the cost?")]}
    state = build(model, [desk.domain]).invoke(asked, context={"pinned_domains": ["knowledge"]})
    assert [doubt in warning for warning in state["warnings"]] == [True]


@pytest.mark.parametrize(("name", "real"), [("tax", "price_excl_tax"), ("profit", "profit_margin")])
def test_a_part_of_a_name_is_no_column(desk, name, real):
    desk.add("t.csv", ORDERS)
    assert real in desk.refusal(f"SELECT SUM({name}) FROM t")


@pytest.mark.parametrize(
    ("condition", "total"),
    [
        ("= '2024-03'", "110"),
        ("!= '2024-03'", "1001"),
        ("IN ('2024-03', '2024-04')", "1110"),
        ("NOT IN ('2024-03', '2024-04')", "1"),
        ("> '2024-03'", "1000"),
        ("<= '2024-03'", "111"),
        ("BETWEEN '2024-02' AND '2024-03'", "111"),
    ],
)
def test_each_operator_takes_a_month_whole(desk, condition, total):
    desk.add("t.csv", ORDERS)
    assert desk.value(f"SELECT SUM(price_excl_tax) FROM t WHERE date {condition}") == total


def test_types_lose_nothing(desk):
    desk.add("t.csv", "code,金额(万元),rate,took\n14A,430,5%,1:30\n15,20万,7%,2:45\n")
    assert desk.value("SELECT code FROM t LIMIT 1") == "14A"
    assert desk.value("SELECT SUM(金额_万元) FROM t") == "450"
    assert desk.value("SELECT SUM(took) FROM t") == "4.25"
    assert "rate is in %" in desk.sql("SELECT AVG(rate) FROM t")


def test_like_sheets_are_one_table_within_the_allowed_folders(desk):
    for number in range(1, 13):
        folder = "north" if number < 12 else "south"
        desk.add(f"{folder}/sales-{number}.csv", f"Item,Sold\nDesk,{number}\nLamp,100\n")
    assert "one of 12 tables" in desk.search("Desk")
    assert desk.value("SELECT SUM(Sold) FROM all_sales") == "1278"
    assert desk.value("SELECT file FROM all_sales WHERE Sold = 7") == "north/sales-7.csv"
    with limited_to(["north"]):
        assert desk.value("SELECT SUM(Sold) FROM all_sales") == "1166"


def test_each_query_has_a_citation_of_its_own(desk):
    desk.add("t.csv", ORDERS)
    queries = [f"SELECT {f}(price_excl_tax) FROM t" for f in ("SUM", "MAX")]
    made = [call("query_tables", sql=sql).tool_calls[0] for sql in queries]
    (first,), (second,) = (desk.tools["query_tables"].invoke(each).artifact for each in made)
    assert first.id != second.id
    assert all(part in first.page_content for part in (queries[0], "1111", "2024-02-10 | 1 | 5"))


def test_cells_that_an_error_shows_are_private(desk, build):
    def post(text: str) -> str:
        """Post a text."""
        return "Posted."

    outside = as_tool(post)
    outside.metadata = {"sends_outside": True}
    desk.add("t.csv", "name,wage\nWilhelmina Featherstonehaugh,48200\nBartholomew Ng,51000\n")
    replies = call("query_tables", sql="SELECT salary FROM t"), call("post", text="48200 to 51000")
    domains = [desk.domain, Domain("web", "Post texts.", [outside])]
    agent = build(ScriptedModel(replies), domains, checkpointer=InMemorySaver())
    asked = {"messages": [("user", "Go")]}, {"configurable": {"thread_id": "1"}}
    state = agent.invoke(*asked, context={"pinned_domains": ["knowledge", "web"]})
    assert state["__interrupt__"][0].value["name"] == "post"


def test_formatted_blank_cells_far_to_the_right_are_passed_over(desk):
    def paint(sheet):
        for row in range(1, 2000):
            sheet.cell(row, 16384).fill = PatternFill("solid", fgColor="FFFF00")

    desk.add("t.xlsx", workbook([["Item", "Cost"], ["Desk", 5], ["Lamp", 7]], paint))
    assert desk.value("SELECT SUM(Cost) FROM t") == "12"
