"""A sheet is read as the grid that it is, and SQL names its rows by the same numbers."""

import random
import re

import pytest
from langchain_core.tools import ToolException
from workbooks import workbook

from toolrail.retrievers.index.stretches import laid_out


def read(desk, file, start=""):
    return desk.tools["read_document"].invoke({"file": file, "start": start})


def test_the_grid_has_numbers_letters_formulas_blanks_and_merges(desk):
    rows = {
        1: ["Costs"],
        2: ["Room", "Item", "Cost"],
        3: ["Hall", "Desk", 500],
        4: [None, "Lamp", 70],
        5: ["Total", None, ("SUM(C3:C4)", 570)],
        9: [None, None, 2446],
    }
    desk.add("t.xlsx", workbook({"Sheet1": rows}, merged=["A1:C1", "A3:A4"]))
    assert read(desk, "t.xlsx").splitlines()[1:9] == [
        "row | A | B | C",
        "1 | Costs {merged A1:C1}",
        "2 | Room | Item | Cost",
        "3 | Hall {merged A3:A4} | Desk | 500",
        "4 |  | Lamp | 70",
        "5 | Total |  | 570 {=SUM(C3:C4)}",
        "6-8 (blank)",
        "9 |  |  | 2446",
    ]
    assert "_rowid_" in read(desk, "t.xlsx")
    assert desk.value("SELECT SUM(Cost) FROM t WHERE _rowid_ BETWEEN 3 AND 4") == "570"


def test_a_formula_that_was_filled_down_shows_each_rows_own_cells(desk):
    rows = {1: ["Item", "Qty", "Cost"], 2: ["Desk", 2, ("B2*5", 10, 0)], 3: ["Pen", 3, ("", 15, 0)]}
    desk.add("t.xlsx", workbook({"Sheet1": rows}))
    assert "3 | Pen | 3 | 15 {=B3*5}" in read(desk, "t.xlsx")


def long_list():
    rows = [f"item{n},north,{n * 7}" for n in range(1, 2001)]
    rows[899] = "carried over,,"
    return "\n".join(["name,site,count", *rows, "", "Total,,1"])


def test_a_long_sheet_shows_its_odd_rows_and_ends_and_says_where_the_rest_is(desk):
    desk.add("t.csv", long_list())
    shown = read(desk, "t.csv")
    for line in (
        "2 | item1 |",
        "901 | carried over",
        "2001 | item2000",
        "2002 (blank)",
        "2003 | T",
    ):
        assert line in shown
    assert "item500 " not in shown
    assert "whole file." not in shown
    first, start = re.search(r'(\d+)-\d+ \(not shown.*start="(#\d+)"', shown).groups()
    rest = read(desk, "t.csv", start)
    assert "1 | name | site | count" in rest
    assert all(f"\n{row} | " in rest or f"] {row} | " in rest for row in range(int(first), 60))


def test_a_wide_sheet_is_capped_until_a_row_is_asked_for(desk):
    header = ",".join(f"h{column}" for column in range(60))
    rows = [",".join(str(row * 100 + column) for column in range(60)) for row in range(1, 50)]
    desk.add("t.csv", "\n".join([header, *rows]))
    shown = read(desk, "t.csv")
    assert "U to BD are not shown" in shown
    assert "| 119 | … | 156 |" in shown
    assert "| 130 |" in read(desk, "t.csv", "row 2")


def test_a_row_is_found_on_a_named_sheet(desk):
    sheets = {
        name: {1: ["Item", name], **{n: [f"{name}{n}", n] for n in range(2, 400)}}
        for name in ("In", "Out")
    }
    desk.add("t.xlsx", workbook(sheets))
    assert "300 | Out300 | 300" in read(desk, "t.xlsx", "Out, row 300")
    with pytest.raises(ToolException, match="In, Out"):
        read(desk, "t.xlsx", "Gone, row 3")


@pytest.mark.parametrize("seed", range(15))
def test_the_stretches_have_every_cell_once_and_in_its_row(desk, seed):
    rng = random.Random(seed)
    rows = []
    for row in range(1, rng.randint(3, 90)):
        width = rng.choice([0, 1, 3, 3, 3, 6])
        padding = " long" * rng.choice([0, 0, 0, 0, 40])
        rows.append([f"r{row}c{at}x{padding}" if at != 3 else "" for at in range(width)])
    desk.add("t.csv", "a,b,c\n" + "\n".join(map(",".join, rows)))
    text = "\n".join(one.document.page_content for one in desk.kb.file_list().stretches("t.csv"))
    found = []
    for line in text.splitlines():
        for name, row in re.findall(r"(r(\d+)c\dx)", line):
            assert line.startswith(f"{int(row) + 1} | ")
            found.append(name)
    assert sorted(found) == sorted(re.findall(r"r\d+c\dx", str(rows)))


def test_a_whole_reading_leaves_out_no_row(desk):
    desk.add("t.csv", long_list())
    text = "\n".join(one.page_content for one in laid_out(desk.kb.file_list().stretches("t.csv")))
    assert text.count("| north |") == 1999
    assert text.count("name | site") == 1
