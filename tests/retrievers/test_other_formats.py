"""Older formats, OpenDocument, and what a Word file embeds. LibreOffice saved the samples."""

import gzip
import io
import random
import zipfile
from pathlib import Path

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from sample_files import saved, texts, xlsx

from toolrail.tools import knowledge_domain

SAMPLES = Path(__file__).with_name("samples")
RTF = rb"{\rtf1\ansi\ansicpg936{\b Fees}\par \'b7\'b9\'bf\'a8 {\strike 30}45\par}"
EXCEL_XML = """<?xml version="1.0"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
 xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles><Style ss:ID="p"><NumberFormat ss:Format="Percent"/></Style></Styles>
<Worksheet ss:Name="采购"><Table><Column ss:Index="5" ss:Hidden="1"/>
<Row><Cell ss:MergeAcross="3"><Data ss:Type="String">采购表</Data></Cell></Row>
<Row ss:Index="3">{}</Row>
<Row><Cell><Data ss:Type="String">桌子</Data></Cell>
<Cell><Data ss:Type="DateTime">2025-03-04T00:00:00.000</Data></Cell>
<Cell><Data ss:Type="Number">1200.567</Data></Cell>
<Cell ss:StyleID="p"><Data ss:Type="Number">0.125</Data></Cell></Row>
<Row><Cell><Data ss:Type="String">椅子</Data></Cell>
<Cell ss:Index="3"><Data ss:Type="Number">80</Data></Cell></Row>
<Row><Cell><Data ss:Type="String">合计</Data></Cell>
<Cell ss:Index="3" ss:Formula="=SUM(R[-2]C:R[-1]C)"><Data ss:Type="Number">1280.567</Data></Cell>
</Row></Table></Worksheet>
<Worksheet ss:Name="hid"><Table><Row><Cell><Data ss:Type="String">SECRET</Data></Cell></Row></Table>
<WorksheetOptions xmlns="urn:schemas-microsoft-com:office:excel"><Visible>SheetHidden</Visible>
</WorksheetOptions></Worksheet></Workbook>""".format(
    "".join(
        f'<Cell><Data ss:Type="String">{label}</Data></Cell>'
        for label in ("品名", "日期", "金额", "比例", "底价")
    )
)
CHART = """<chartSpace xmlns="http://schemas.openxmlformats.org/drawingml/2006/chart"><chart>
<plotArea><barChart><ser><tx><v>销量</v></tx>
<cat><pt idx="0"><v>华东</v></pt><pt idx="1"><v>华南</v></pt></cat>
<val><pt idx="0"><v>410</v></pt><pt idx="1"><v>575</v></pt></val>
</ser></barChart></plotArea></chart></chartSpace>"""


def sample(name):
    return (SAMPLES / name).read_bytes()


@pytest.mark.parametrize("name", ["rules.doc", "rules.odt"])
def test_a_text_keeps_its_headings_numbers_and_merged_cells(read, name):
    first, table = texts(read(name, sample(name)))
    assert first.startswith("饭卡办法\n补办费 ~~30~~45 元")
    assert "2. second" in first
    assert table.startswith("饭卡办法 > 二、费用\n")
    assert table.endswith("行政 | 椅子 | 80")


def test_old_slides_stand_under_their_titles(read):
    passages = texts(read("a.ppt", gzip.decompress(sample("safety.ppt.gz"))))
    assert passages[0].startswith("Safety\nAbout Safety 12")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.rtf", RTF),
        ("a.doc", RTF),
        ("a.doc", "<html><h1>Fees</h1>饭卡 <s>30</s>45</html>"),
    ],
)
def test_a_doc_is_read_as_what_it_is(read, name, content):
    assert texts(read(name, content)) == ["Fees\n饭卡 ~~30~~45"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.ods", sample("orders.ods")), ("t.xls", EXCEL_XML), ("t.xml", EXCEL_XML)],
    ids=["ods", "xls", "xml"],
)
def test_a_sheet_gives_unrounded_values_and_nothing_hidden(read, kb, name, content):
    text = "\n".join(texts(read(name, content)))
    assert "日期: 2025-03-04; 金额: 1200.567; 比例: 12.5%" in text
    assert "SECRET" not in text
    assert "底价" not in text
    _, _, reader, _, sql = knowledge_domain(kb, tables=True).tools
    with kb.tables() as found:
        table = found[0].name
    assert "v: 1280.567" in sql.invoke(f"SELECT SUM(金额) v FROM {table}")
    assert "=SUM(C4:C5)" in reader.invoke({"file": name})


def test_a_cell_that_is_repeated_without_end_is_refused(read):
    content = zipfile.ZipFile(io.BytesIO(sample("orders.ods"))).read("content.xml")
    content = content.replace(
        b"<table:table-row ", b'<table:table-row table:number-rows-repeated="999999999" ', 1
    )

    def write(stream):
        with zipfile.ZipFile(stream, "w") as package:
            package.writestr("content.xml", content)

    assert "too large" in read("a.ods", saved(write))


def with_object(tag, blob):
    document = docx.Document()
    run = document.add_paragraph("见下。").add_run()
    part = Part(
        PackURI("/word/object.bin"), "application/octet-stream", blob, document.part.package
    )
    id_ = document.part.relate_to(part, "urn:object")
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    run.element.append(parse_xml(f'<{tag} xmlns="urn:any" xmlns:r="{links}" r:id="{id_}"/>'))
    return saved(document.save)


def test_a_word_files_chart_and_sheet_are_tables(read):
    assert "华南 | 575" in texts(read("a.docx", with_object("chart", CHART.encode())))[0]
    sheet = xlsx([["品名", "价格"], ["台灯", 2490], ["书柜", 800]])
    embedded = with_object('OLEObject ProgID="Excel.Sheet.12"', sheet)
    assert "台灯 | 2490" in texts(read("a.docx", embedded))[0]


@pytest.mark.parametrize("program", ["Visio.Drawing.15", "Excel.Sheet.12"])
def test_an_object_that_cannot_be_read_is_said_to_be_left_out(read, kb, program):
    (text,) = texts(read("a.docx", with_object(f'OLEObject ProgID="{program}"', b"?")))
    assert f"{program} is left out" in text
    assert program in kb.file_list().warnings["a.docx"][0]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx", "a.ods", "a.odt", "a.xml"])
def test_a_reason_shows_no_python_object(read, name):
    other = saved(docx.Document().save) if name == "a.pptx" else xlsx([])
    reason = read(name, other)
    assert " at 0x" not in reason
    assert "<_io" not in reason


def test_damage_gives_passages_or_a_reason(read):
    rng = random.Random(5)
    files = {name: sample(name) for name in ("rules.doc", "rules.odt", "orders.ods")}
    for name, content in (files | {"a.rtf": RTF, "a.xml": EXCEL_XML.encode()}).items():
        for _ in range(8):
            damaged = bytearray(content)
            for _ in range(5):
                damaged[rng.randrange(len(damaged))] = rng.randrange(256)
            outcome = read(name, bytes(damaged))
            assert outcome and " at 0x" not in str(outcome)
