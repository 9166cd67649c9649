"""PDF tables that have few rules, or none."""

import pytest
from sample_files import drawn, paragraph, put, texts

pytestmark = pytest.mark.usefixtures("without_ocr")

NAMES = ["北河泵站", "东湖水闸", "南溪堤防", "西塘管网", "中心水厂", "城郊水库"]


def row(cells, y, xs=(50, 200, 350)):
    return "".join(put(cell, x, y) for cell, x in zip(cells, xs, strict=True) if cell)


def across(y):
    return f"45 {y} m 450 {y} l S "


def down(x, top, bottom):
    return f"{x} {top} m {x} {bottom} l S "


@pytest.fixture
def tables(read, kb):
    """Of a PDF with these pages: each table's column names, then its rows."""

    def tables(*pages):
        read("a.pdf", drawn(*pages))
        with kb.tables() as found:
            names = [" | ".join(column.name for column in one.about.columns) for one in found]
            return [[n, *one.about.whole.split("\n")] for n, one in zip(names, found, strict=True)]

    return tables


def test_labels_to_the_left_of_their_figures_and_a_column_that_the_next_page_leaves_empty(tables):
    xs = (50, 250, 400)
    first = row(["项目", "附注", "金额"], 140, (50, 200, 350))
    first += "".join(row([n, "5", "7.50"], 120 - 20 * at, xs) for at, n in enumerate(NAMES[:3]))
    second = "".join(row([n, "", "8.00"], 700 - 20 * at, xs) for at, n in enumerate(NAMES[3:]))
    (table,) = tables(first, second)
    assert table[::3] == ["项目 | 附注 | 金额", "南溪堤防 | 5 | 7.50", "城郊水库 |  | 8.00"]


def test_a_centred_label_over_short_text(tables):
    page = row(["项目", "状态", "金额"], 700, (50, 250, 350))
    page += "".join(row([n, "在建", "7.50"], 680 - 20 * at) for at, n in enumerate(NAMES))
    assert tables(page)[0][:2] == ["项目 | 状态 | 金额", "北河泵站 | 在建 | 7.50"]


def test_a_running_header_is_no_row(tables):
    page = row(["22", "", "年度报告"], 730, (20, 0, 300)) + row(["项目", "状态", "金额"], 700)
    page += "".join(row([n, "在建", "7.50"], 686 - 14 * at) for at, n in enumerate(NAMES))
    (table,) = tables(page)
    assert (table[0], len(table)) == ("项目 | 状态 | 金额", 7)


def test_the_last_row_may_wrap(tables):
    page = row(["项目", "状态", "金额"], 700)
    page += "".join(row([n, "等待", "7.50"], 680 - 20 * at) for at, n in enumerate(NAMES))
    assert tables(page + put("验收", 200, 567))[0][-1] == "城郊水库 | 等待验收 | 7.50"


def test_a_line_under_each_row_holds_wrapped_and_centred_cells(tables):
    page = row(["项目", "职责", "地点"], 705) + across(700)
    for at, name in enumerate(NAMES):
        y = 700 - 34 * at
        page += paragraph("负责日常巡检和\n汛期值守", y - 13, 200) + row([name, "", "东站"], y - 20)
        page += across(y - 34)
    assert tables(page) == [
        ["项目 | 职责 | 地点", *(f"{name} | 负责日常巡检和汛期值守 | 东站" for name in NAMES)]
    ]


def test_upright_rules_in_every_other_row(tables):
    page = down(45, 715, 575) + down(450, 715, 575) + across(715)
    for at, cells in enumerate([["项目", "状态", "金额"], *([n, "在建", "7.50"] for n in NAMES)]):
        y = 700 - 20 * at
        page += row(cells, y) + across(y - 5)
        page += (down(195, y + 15, y - 5) + down(345, y + 15, y - 5)) * (at % 2)
    assert tables(page) == [["项目 | 状态 | 金额", *(f"{name} | 在建 | 7.50" for name in NAMES)]]


def test_records_of_words_with_no_rule_between_them(tables):
    page = "".join(down(x, 715, 570) for x in (45, 195, 345, 450))
    page += across(715) + across(695) + across(570) + row(["项目", "状态", "地点"], 700)
    page += "".join(row([n, "在建", "东站"], 680 - 20 * at) for at, n in enumerate(NAMES))
    assert tables(page)[0][1:] == [f"{name} | 在建 | 东站" for name in NAMES]


def test_a_printed_sheet_whose_numbers_touch_its_text_and_are_drawn_first(read):
    numbers = "".join(put(str(at + 1), 80, 680 - 14 * at, font="H") for at in range(6))
    numbers += "".join(put("7.50", 250, 680 - 14 * at, font="H") for at in range(6))
    words = put("采购台账", 50, 708) + row(["序号", "项目", "金额"], 694, (50, 89, 250))
    words += "".join(put(name, 89, 680 - 14 * at) for at, name in enumerate(NAMES))
    (text,) = texts(read("a.pdf", drawn(numbers + words)))
    assert text.startswith("采购台账\n\n序号 | 项目 | 金额\n1 | 北河泵站 | 7.50")


def test_an_address_keeps_its_hyphen_at_a_line_end(read):
    page = paragraph("Write to office@river-\nworks.example today", 700, font="H")
    assert texts(read("a.pdf", drawn(page))) == ["Write to office@river-works.example today"]
