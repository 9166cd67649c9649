"""Word and PowerPoint files."""

import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from sample_files import saved, texts

from toolrail.text.numerals import from_chinese, to_chinese

NS = nsdecls("w", "m")


def add(parent, xml):
    for at, element in enumerate(parse_xml(f"<w:body {NS}>{xml}</w:body>")):
        parent.insert(at, element)


def word(body, numbering="", styles=""):
    document = docx.Document()
    add(document.element.body, body)
    add(document.part.numbering_part.element, numbering)
    add(document.styles.element, styles)
    return saved(document.save)


def run(text, setting=""):
    return f"<w:r><w:rPr>{setting}</w:rPr><w:t>{text}</w:t></w:r>"


def item(text, level=0, list_id=90):
    numbered = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    return f"<w:p><w:pPr>{numbered}</w:pPr>{run(text)}</w:p>"


def levels(*formats, start=1):
    """List 90, and list 91, which starts it afresh."""
    defined = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (kind, text) in enumerate(formats)
    )
    kind = '<w:abstractNumId w:val="90"/>'
    afresh = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    return (
        f'<w:abstractNum w:abstractNumId="90">{defined}</w:abstractNum>'
        f'<w:num w:numId="90">{kind}</w:num><w:num w:numId="91">{kind}{afresh}</w:num>'
    )


def edited(package, old, new):
    def save(stream):
        with zipfile.ZipFile(io.BytesIO(package)) as source, zipfile.ZipFile(stream, "w") as copy:
            for name in source.namelist():
                copy.writestr(name, source.read(name).replace(old, new))

    return saved(save)


def test_headings_tables_and_tracked_changes(read):
    document = docx.Document()
    document.add_heading("差旅", 1)
    document.add_heading("住宿", 2)
    changes = f"<w:del>{run('500')}</w:del><w:ins>{run('650')}</w:ins>{run('密', '<w:vanish/>')}"
    add(document.add_paragraph()._p, run("每晚") + changes)
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "北京"
    table.cell(0, 1).text, table.cell(1, 1).text = "甲", "乙"
    assert texts(read("a.docx", saved(document.save))) == [
        "差旅 > 住宿\n每晚650\n\n北京 | 甲\n北京 | 乙"
    ]


def test_automatic_numbers_count_nest_and_restart(read):
    lists = levels(("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"))
    items = [item("a"), item("b", 1), item("c", 2), item("d", 1), item("e"), item("f", 1)]
    items += [item("g", list_id=0), item("h", list_id=91), item("i", list_id=91)]
    (text,) = texts(read("a.docx", word("".join(items), lists)))
    assert text.split("\n\n") == [
        "1. a",
        "1.1 b",
        "(a) c",
        "1.2 d",
        "2. e",
        "2.1 f",
        "g",
        "1. h",
        "2. i",
    ]


@pytest.mark.parametrize(
    ("kind", "pattern", "start", "label"),
    [
        ("chineseCountingThousand", "第%1条", 105, "第一百零五条 "),
        ("japaneseCounting", "%1、", 13, "十三、"),
        ("upperRoman", "%1.", 49, "XLIX. "),
        ("decimalEnclosedCircleChinese", "%1", 3, "③ "),
        ("bullet", "\uf0b7", 1, "- "),
    ],
)
def test_number_formats(read, kind, pattern, start, label):
    lists = levels((kind, pattern), start=start)
    assert texts(read("a.docx", word(item("正文。"), lists))) == [f"{label}正文。"]


def test_chinese_numerals_read_back():
    assert all(from_chinese(to_chinese(number)) == number for number in range(10_000))


def test_a_heading_is_numbered_by_the_style_that_its_own_is_based_on(read):
    styles = (
        '<w:style w:styleId="a"><w:pPr><w:numPr><w:numId w:val="90"/></w:numPr>'
        '<w:outlineLvl w:val="0"/></w:pPr></w:style>'
        '<w:style w:styleId="b"><w:basedOn w:val="a"/></w:style>'
    )
    heading = f'<w:p><w:pPr><w:pStyle w:val="b"/></w:pPr>{run("附则")}</w:p>'
    body = f"{heading}<w:p>{run('即日施行。')}</w:p>"
    data = word(body, levels(("chineseCounting", "第%1章"), start=4), styles)
    assert texts(read("a.docx", data)) == ["第四章 附则\n即日施行。"]


def test_headings_with_no_style_and_paragraphs_with_a_headings(read):
    document = docx.Document()
    document.add_paragraph("第二章 用车")
    document.add_paragraph().add_run("加油").bold = True
    document.add_paragraph("使用油卡。")
    document.add_heading("开头" + "很长的一段话，" * 30, 1)
    document.add_paragraph("下一段。")
    first, second = texts(read("a.docx", saved(document.save)))
    assert first == "第二章 用车 > 加油\n使用油卡。"
    assert "开头" + "很长的一段话，" * 30 in second


def test_equations_and_powers(read):
    def m(tag, *inner):
        parts = (one if one[0] == "<" else f"<m:r><m:t>{one}</m:t></m:r>" for one in inner)
        return f"<m:{tag}>{''.join(parts)}</m:{tag}>"

    power = m("sSup", m("e", m("d", m("e", "1+r"))), m("sup", "n"))
    formula = m(
        "oMath", "y=3", m("f", m("num", "a+b"), m("den", power)), "-", m("rad", m("e", "2"))
    )
    raised = '<w:vertAlign w:val="superscript"/>'
    powers = run("10") + run("-", raised) + run("6", raised) + run(" on the 4") + run("th", raised)
    assert texts(read("a.docx", word(f"<w:p>{formula}</w:p><w:p>{powers}</w:p>"))) == [
        "y=3((a+b)/((1+r)^n))-√(2)\n\n10⁻⁶ on the 4th"
    ]


def test_every_passage_of_a_long_table_has_its_caption(read, kb):
    document = docx.Document()
    for caption, base in (("夏季电价", 100), ("表2 冬季电价", 200)):
        document.add_paragraph(caption)
        document.add_paragraph("单位：分")
        table = document.add_table(0, 2)
        for row in [("片区", "电价"), *((f"第{n}片区", str(base + n)) for n in range(60))]:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    for text in texts(read("a.docx", saved(document.save))):
        assert text.startswith(
            "夏季电价 单位：分\n片区" if "电价: 1" in text else "表2 冬季电价 单位：分"
        )
    with kb.tables() as tables:
        assert len(tables) == 2


@pytest.mark.parametrize(
    "edits",
    [
        [
            (f"schemas.openxmlformats.org/{kind}/2006/", f"purl.oclc.org/ooxml/{kind}/")
            for kind in ("wordprocessingml", "officeDocument")
        ],
        [
            (
                "</Relationships>",
                '<Relationship Id="x" Type="image" Target="../NULL"/></Relationships>',
            )
        ],
    ],
    ids=["strict", "dangling link"],
)
def test_what_word_opens_is_read(read, edits):
    data = word(f"<w:p>{run('Gate code')}</w:p>")
    for old, new in edits:
        data = edited(data, old.encode(), new.encode())
    assert texts(read("a.docx", data)) == ["Gate code"]


def test_slides_with_tables_charts_and_notes(read):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (5, 5, 6))
    first.shapes.title.text, hidden.shapes.title.text = "销量", "草稿"
    hidden.element.set("show", "0")
    table = first.shapes.add_table(1, 2, 0, 3_000_000, 100, 100).table
    table.cell(0, 0).text, table.cell(0, 1).text = "华东", "320"
    first.shapes.add_group_shape().shapes.add_textbox(0, 2_000_000, 9, 9).text = "先看总数。"
    first.notes_slide.notes_text_frame.text = "提醒退货。"
    figures = CategoryChartData()
    figures.categories = ["Q1", "Q2"]
    figures.add_series("Units", [7, 9])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 100, 100, figures)
    passages = read("a.pptx", saved(deck.save))
    assert texts(passages) == [
        "销量\n先看总数。\n\n华东 | 320\n\nNotes: 提醒退货。",
        "| Units\nQ1 | 7\nQ2 | 9",
    ]
    assert [passage.metadata["slide"] for passage in passages] == [1, 3]


def test_a_hidden_column_is_left_out_and_named(kb, folder):
    book = openpyxl.Workbook()
    for row in (["Name", "Bonus", "Days"], ["Ann", 7319, 12], ["Bo", 8423, 14]):
        book.active.append(row)
    book.active.column_dimensions["B"].hidden = True
    book.save(folder / "staff.xlsx")
    kb.sync(folder)
    [passage] = kb.passages("staff.xlsx")
    assert passage.page_content.splitlines()[1:] == ["Name: Ann; Days: 12", "Name: Bo; Days: 14"]
    assert "left out: B." in kb.warnings()["staff.xlsx"][0]
