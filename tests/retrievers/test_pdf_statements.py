"""Financial statements in PDFs: each amount under its year, and with its scale."""

import random

import pytest
from sample_files import drawn, put, texts

from toolrail.documents.readers.files import read_file
from toolrail.tools import knowledge_domain

pytestmark = pytest.mark.usefixtures("without_ocr")

ENDS = (380, 440, 500)  # where the columns' amounts end
LABELS = ["Product sales", "Service sales", "Freight", "Wages", "Rent", "Interest"]


def width(text):
    """In Helvetica at 10 points, for digits and their signs."""
    return sum({",": 2.78, " ": 2.78, "(": 3.33, ")": 3.33}.get(one, 5.56) for one in text)


def line(label, cells, y, x=50, dollars=False, ends=ENDS):
    operators = put(label, x, y, font="H") if label else ""
    for cell, end in zip(cells, ends, strict=False):
        if dollars:
            operators += put("$", end - 59, y, font="H")
        operators += put(cell, end - width(cell), y, font="H") if cell else ""
    return operators


def head(scale="(in millions)", labels=("2025", "2024", "2023")):
    return put(scale, 250, 720, font="H") + line("", labels, 700)


@pytest.fixture
def tables(read, kb):
    """Of a PDF with these pages: each table's rows, as cells under their columns' labels."""

    def tables(*pages):
        read("a.pdf", drawn(*pages))
        with kb.tables() as found:
            names = [one.name for one in found]
        sql = knowledge_domain(kb, tables=True).tools[-1]
        return [sql.invoke(f"SELECT * FROM {name}") for name in names]

    return tables


def cells_of(page):
    (section, *_) = read_file("a.pdf", drawn(page)).sections[-1:]
    rows = [row.split(" | ") for row in section.section.text.splitlines() if " | " in row]
    return [[cell.strip(" |") for cell in row] for row in rows]


@pytest.mark.parametrize("seed", range(25))
def test_each_amount_is_in_its_column_whatever_stands_around_it(seed):
    rng = random.Random(seed)
    page, y, expected = head(), 686, []
    for label in LABELS:
        if rng.random() < 0.3:
            page += put("Of the segments:", rng.choice([50, 90, 280]), y, font="H")
            expected.append(["Of the segments:", "", "", ""])
            y -= rng.choice([14, 40])
        if rng.random() < 0.5:  # shading, with a narrow cell between the columns
            boxes = [(45, 335), (380, 2), (382, 58), (440, 2), (442, 60)]
            page += "0.8 g " + "".join(f"{x} {y - 4} {w} 14 re f " for x, w in boxes) + "0 g "
        if rng.random() < 0.5:
            page += f"320 {y - 4} 182 0.5 re f "
        amounts = [rng.choice(["{:,}", "({:,})"]).format(rng.randint(1, 99_999)) for _ in ENDS]
        dollars = rng.random() < 0.5
        page += line(label, amounts, y, rng.choice([50, 70]), dollars)
        expected.append([label, *(f"$ {one}" if dollars else one for one in amounts)])
        y -= 14
    assert cells_of(page) == [["", "2025", "2024", "2023"], *expected]


def test_a_period_over_two_columns_is_in_the_label_of_both():
    ends = (320, 380, 440, 500)
    page = put("Three Months", 305, 714, font="H") + put("Six Months", 430, 714, font="H")
    page += line("", ["2025", "2024"] * 2, 700, ends=ends)
    for at, label in enumerate(LABELS[:3]):
        page += line(label, ["11", "12", "13", "14"], 686 - 14 * at, ends=ends)
    assert cells_of(page)[0][-4:] == [
        f"{period} Months {year}" for period in ("Three", "Six") for year in (2025, 2024)
    ]


@pytest.mark.parametrize("breaks_page", [False, True])
def test_a_table_of_other_years_is_another_table(tables, breaks_page):
    def table(years, y):
        rows = [line(n, ["1,100", "1,200"], y - 14 * at) for at, n in enumerate(LABELS, 1)]
        return line("", years, y) + "".join(rows)

    first, second = table(["2025", "2024"], 300), table(["2023", "2022"], 202)
    found = tables(first, table(["2023", "2022"], 700)) if breaks_page else tables(first + second)
    assert [("2025" in text, "2023" in text) for text in found] == [(True, False), (False, True)]


def test_dates_over_amounts_name_the_columns(tables):
    page = put("May 31, 2025", 320, 700, font="H") + put("May 31, 2024", 384, 700, font="H")
    page += "".join(line(n, ["1,100", "12"], 686 - 14 * at) for at, n in enumerate(LABELS))
    (text,) = tables(page)
    assert "2025" in text and "2024" in text and "column_2" not in text


def test_the_scale_is_in_each_passage_and_result_though_every_page_repeats_it(read, tables):
    def page(name):
        rows = [line(f"{name} {n}", ["1,100", "(7)", "9"], 686 - 14 * n) for n in range(30)]
        return put(name, 250, 740, 12, "B") + head() + "".join(rows)

    pages = [page(name) for name in ("Income", "Assets", "Cash flows")]
    assert ["in millions" in text for text in tables(*pages)] == [True] * 3
    figures = [text for text in texts(read("a.pdf", drawn(*pages))) if "1,100" in text]
    assert len(figures) > 6
    assert all("in millions" in text for text in figures)


def test_the_scale_of_one_table_is_not_given_to_the_next(tables):
    rows = "".join(line(n, ["11", "12", "13"], 686 - 14 * at) for at, n in enumerate(LABELS))
    staff = put("We employed these people.", 50, 560, font="H") + line("", ["2025", "2024"], 540)
    staff += "".join(line(n, ["5", "6"], 526 - 14 * at) for at, n in enumerate(LABELS))
    assert ["in millions" in text for text in tables(head() + rows + staff)] == [True, False]


def test_amounts_that_keep_to_no_columns_stay_as_lines_under_their_header(read, kb):
    page = head()
    for at in range(30):
        ends = [end - at % 4 * 17 for end in ENDS]
        page += line(f"Item {at}", ["11,100", "22,200", "33,300"], 686 - 14 * at, ends=ends)
    passages = [text for text in texts(read("a.pdf", drawn(page))) if "Item" in text]
    assert all("in millions" in text and "2025 | 2024 | 2023\n" in text for text in passages)
    assert "\n".join(passages).count("11,100 | 22,200 | 33,300") == 30
    with kb.tables() as found:
        assert not found


def test_a_long_label_one_space_before_its_next_cell():
    rows = [("Task", "Start"), *((name, "2025-03-13") for name in LABELS), ("0" * 26, "2025-03-15")]
    page = ""
    for at, (task, start) in enumerate(rows):
        y = 700 - 14 * at
        page += put(task, 50, y, font="H") + put(start, 198, y, font="H") + line("", ["7"], y)
    assert cells_of(page)[-1] == ["0" * 26, "2025-03-15", "7"]


def test_words_that_touch_keep_the_space_between_them(read):
    page = "BT -2.3 Tw ET " + put("cash and cash equivalents", 50, 700, font="H")
    assert texts(read("a.pdf", drawn(page))) == ["cash and cash equivalents"]


@pytest.mark.parametrize(
    ("font", "ticked", "empty"), [("Wingdings", "þ", "¨"), ("ABCDEF+Wingdings2", "R", "£")]
)
def test_a_symbol_fonts_boxes_are_read(read, font, ticked, empty):
    from pypdf.generic import NameObject

    def rename(writer):
        bold = writer.pages[0]["/Resources"]["/Font"]["/B"]
        bold[NameObject("/BaseFont")] = NameObject(f"/{font}")
        bold[NameObject("/Encoding")] = NameObject("/WinAnsiEncoding")

    page = put(ticked, 50, 700, font="B") + put("不接受", 60, 700)
    page += put(empty, 100, 700, font="B") + put("接受", 110, 700)
    (text,) = texts(read("a.pdf", drawn(page, change=rename)))
    assert text.replace(" ", "") == "☑不接受☐接受"
