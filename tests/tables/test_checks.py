"""Doubts about odd rows and left-out files, a caption's scale, and a result as data."""

import json

import pytest
from workbooks import workbook

from toolrail.documents.tables.scale import stated_scale
from toolrail.models import ScriptedModel
from toolrail.retrievers.folders import limited_to

LIST = {1: ["Item", "Qty", "Cost"], 2: ["Desk", 2, 510], 3: ["Lamp", 1, 73], 4: ["Pen", 9, 12]}
STATEMENT = """\
"Statement of income (in millions, except per share data)"
Item,2025,2024
Products,4821,4410
Services,1207,1133
Net sales,6028,5543
Interest,31,29
"""


def data_of(desk, sql):
    call = ScriptedModel.call("query_tables", sql=sql).tool_calls[0]
    return desk.tools["query_tables"].invoke(call).artifact[0].metadata["result"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ([None, None, 2446], "only one cell"),
        ([None, ("B2*2", 4), ("C2*2", 1020)], "only formulas"),
        (["Spread", 3, ("MAX(C2:C4)-MIN(C2:C4)", 498)], "formula over other rows"),
    ],
)
def test_an_odd_row_is_shown_with_the_way_to_the_grid(desk, row, reason):
    desk.add("t.xlsx", workbook({"Costs": LIST | {5: row}}))
    check = desk.checks("SELECT SUM(Cost) FROM t")
    assert reason in check
    assert "row 5 (" in check
    assert 'read_document(file="t.xlsx", start="Costs, row 5")' in check
    assert desk.value("SELECT SUM(Cost) FROM t WHERE _rowid_ < 5") == "595"


def test_a_loose_number_is_shown_without_the_name_above_it(desk):
    desk.add("t.csv", "Item,Qty,Cost\nDesk,2,510\nLamp,1,73\n,,2446\n,,18\n")
    assert "row 4 (2446), row 5 (18)" in desk.checks("SELECT SUM(Cost) FROM t")


def test_amounts_under_a_group_that_is_named_once_are_not_odd(desk):
    desk.add("t.csv", "Region,Cost\nEast,510\n,73\nWest,12\n,40\n")
    assert desk.value("SELECT SUM(Cost) FROM t WHERE Region = 'East'") == "583"


def test_a_column_of_like_formulas_is_not_odd(desk):
    rows = {n: [*LIST[n], ("C2/SUM(C2:C4)", 0.3), (f"E{n - 1}+C{n}", n)] for n in (2, 3, 4)}
    desk.add("t.xlsx", workbook({"Costs": {1: [*LIST[1], "Share", "So far"], **rows}}))
    assert desk.value("SELECT SUM(Cost) FROM t") == "595"


def test_a_total_of_only_the_last_rows_is_doubted(desk):
    desk.add("t.csv", "Item,Cost\nGuests,40\nDays,3\n\nHall,6860\nFood,1215\nTotal,8075\n")
    assert "is 8075, but its rows add up to 8118" in desk.checks("SELECT SUM(Cost) FROM t")
    assert desk.value("SELECT SUM(Cost) FROM t WHERE Item IN ('Hall', 'Food')") == "8075"


@pytest.mark.parametrize(
    "rows",
    [
        "Visitors,40000\nDays,3\n\nHall,6860\nFood,1215\nTotal,8075",
        "Hall,6860\nFood,1215\nTotal,8075\nPaid so far,500\nLast year,7110",
        "a,6000\nb,860\nSubtotal,6860\nc,1000\nd,215\nSubtotal,1215\nTotal,8075\nPaid,500",
    ],
)
def test_rows_that_the_sheets_total_does_not_take_in_are_doubted(desk, rows):
    desk.add("t.csv", f"Item,Cost\n{rows}\n")
    assert "is 8075" in desk.checks("SELECT SUM(Cost) FROM t")


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("a,2,15\nb,4,35\nc,6,20\nTotal,12,23.3", "70"),
        ("a,2,101\nb,4,212\nSubtotal,6,313\nc,1,35", "348"),
        ("a,2,101.4\nb,4,212.3\nTotal,6,314", "313.7"),
    ],
)
def test_a_mean_a_subtotal_or_rounding_is_no_disagreement(desk, rows, total):
    desk.add("t.csv", f"Item,Qty,Price\n{rows}\n")
    assert desk.value("SELECT SUM(Price) FROM t") == total


def test_a_chinese_question_gets_its_warning_in_chinese(desk, build):
    desk.add("t.csv", "品名,金额\n桌子,5\n台灯,待定\n笔,9\n")
    asks = ScriptedModel.call("query_tables", sql="SELECT SUM(金额) FROM t")
    agent = build(ScriptedModel([asks, "见上。"]), [desk.domain])
    asked = {"messages": [("user", "金额一共多少？")]}
    (warning,) = agent.invoke(asked, context={"pinned_domains": ["knowledge"]})["warnings"]
    assert "没有计入" in warning
    assert "待定" in warning


def test_subtotals_with_no_grand_total_raise_no_doubt(desk):
    desk.add("t.csv", "Item,Cost\na,101\nb,212\nEast total,313\nc,35\nd,47\nWest total,82\n")
    assert desk.value("SELECT SUM(Cost) FROM t") == "395"


def test_a_cell_left_out_is_doubted_only_where_it_would_count(desk):
    desk.add("t.csv", "item,site,cost\nDesk,A,5\nLamp,B,TBD\nPen,A,9\n")
    assert desk.value("SELECT SUM(cost) FROM t WHERE site = 'A'") == "14"
    assert "TBD" in desk.checks("SELECT COUNT(*) FROM t WHERE cost > 1")
    (check,) = data_of(desk, "SELECT SUM(cost) FROM t")["checks"]
    assert (check["kind"], check["facts"]["count"]) == ("cells_left_out", 1)
    assert check["en"].startswith("1 row is left out: its cost is 'TBD'")
    assert "1 行没有计入" in check["zh"]


def test_a_result_is_also_plain_data(desk):
    desk.add("t.csv", "item,cost\n" + "".join(f"x{n},{n}.5\n" for n in range(9)))
    data = data_of(desk, "SELECT SUM(cost) AS s FROM t WHERE cost > 2")
    assert json.loads(json.dumps(data)) == data
    assert (data["columns"], data["rows"], data["is_cut"]) == (["s"], [[38.5]], False)
    assert (data["behind"]["rows"][0], data["behind"]["count"]) == (["x2", 2.5], 7)


def add_months(desk):
    desk.add("sales-jan.csv", "Item,Sold\nDesk,11\nLamp,100\n")
    desk.add("sales-feb.csv", "Item,Sold\nDesk,23\nLamp,100\n")


def test_a_total_over_like_files_names_them(desk):
    add_months(desk)
    desk.add("staff.csv", "Name,Age\nAnn,30\nBo,40\n")
    desk.add("sales-notes.md", "Sales were good.")
    assert desk.value("SELECT SUM(Sold) FROM all_sales") == "234"
    assert "sales-feb.csv, sales-jan.csv" in desk.sql("SELECT SUM(Sold) FROM all_sales")


@pytest.mark.parametrize(
    ("name", "content"),
    [("sales-mar.csv", "Item,Sold,Note\nDesk,5,x\nLamp,6,y\n"), ("sales-mar.xlsx", b"PK broken")],
)
def test_a_like_named_file_that_is_left_out_is_doubted(desk, name, content):
    add_months(desk)
    desk.add(name, content)
    assert name in desk.checks("SELECT SUM(Sold) FROM all_sales")
    assert desk.value("SELECT SUM(Sold) FROM all_sales WHERE file = 'sales-jan.csv'") == "111"


def test_a_left_out_file_of_a_hidden_folder_is_not_named(desk):
    for folder in ("a", "b"):
        desk.add(f"{folder}/sales.csv", f"Item,Sold\nDesk,{ord(folder)}\nLamp,100\n")
    desk.add("c/sales.xlsx", b"PK broken")
    assert "c/sales.xlsx" in desk.checks("SELECT SUM(Sold) FROM all_sales")
    with limited_to(["a", "b"]):
        assert desk.value("SELECT SUM(Sold) FROM all_sales") == "395"


def test_a_sheet_with_one_more_column_is_doubted(desk):
    more = {number: [*cells, "x" if number > 1 else "Note"] for number, cells in LIST.items()}
    desk.add("t.xlsx", workbook({"1月": LIST, "2月": LIST | {4: ["Pen", 1, 2]}, "3月": more}))
    assert "3月" in desk.checks("SELECT SUM(Cost) FROM all_files")


@pytest.mark.parametrize(
    ("first", "second", "are_versions"),
    [
        ("budget-v1", "budget-v2-final", True),
        ("budget", "budget (1)", True),
        ("budget初稿", "budget最终版", True),
        ("budget-2024", "budget-2025", False),
        ("budget-nov1", "budget-nov2", False),
    ],
)
def test_two_versions_of_one_file_are_doubted(desk, first, second, are_versions):
    desk.add(f"{first}.csv", "Item,Cost\nDesk,11\nLamp,100\n")
    desk.add(f"{second}.csv", "Item,Cost\nDesk,23\nLamp,100\n")
    whole = desk.search("Desk").partition("The table ")[2].split()[0]
    assert ("versions" in desk.checks(f"SELECT SUM(Cost) FROM {whole}")) == are_versions


def test_the_captions_scale_goes_with_every_description_and_result(desk):
    desk.add("t.csv", STATEMENT)
    scale = "in millions, except per share data"
    assert scale in desk.sql("SELECT c_2025 FROM t WHERE Item = 'Products'")
    assert scale in desk.sql("SELECT c_2025 FROM t_totals")
    assert scale in desk.refusal("SELECT nothing_like_it FROM t")


@pytest.mark.parametrize(
    ("caption", "scale"),
    [
        ("Income (Dollars in thousands)", "Dollars in thousands"),
        ("Balance sheet, $ in millions", "$ in millions"),
        ("Segments (Millions)", "Millions"),
        ("Revenue £'000", "£'000"),
        ("Revenue, €m", "€m"),
        ("合并利润表 单位：万元 币种：人民币", "单位：万元 币种：人民币"),
        ("Millions, except per share amounts", "Millions, except per share amounts"),
        ("Sold in thousands of stores (millions of users)", ""),
        ("填报单位：财务部", ""),
        ("Sales passed $5 million (a record)", ""),
    ],
)
def test_a_scale_is_kept_as_the_caption_words_it(caption, scale):
    assert stated_scale([caption]) == scale


def test_a_total_can_be_asked_for_by_name_and_stays_out_of_sums(desk):
    desk.add("t.csv", STATEMENT)
    assert desk.value("SELECT c_2024 FROM t WHERE Item = 'net sales'") == "5543"
    assert desk.value("SELECT SUM(c_2024) FROM t WHERE Item IN ('Net sales', 'Interest')") == "29"
    with_records = desk.sql("SELECT Item FROM t WHERE Item LIKE '%s'")
    assert "Net sales" not in with_records
    assert "t_totals" in with_records
