import codecs
import datetime
import random
import re
import zipfile

import pytest
from sample_files import pdf, saved, texts, xlsx


@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        ("年假", "utf-8 utf-8-sig utf-16 utf-32 gbk"),
        ("年假十天", "gbk big5"),
        ("联通", "gbk"),
        ("员工每年有 12 天年假。", "utf-16-le utf-16-be gb18030"),
        ("報銷須附發票", "big5 gbk"),
        ("姓名：王𠮷，已报销", "gb18030"),
        ("請假流程：先填表，再由主管簽核", "big5"),
        ("café", "cp1252 utf-8 utf-16"),
        ("Meet at the café.", "utf-16-le utf-16-be"),
        ("Don’t pay €5 — it’s 25°C, Ärger, ação, Größe", "cp1252 utf-8"),
        ("Привет, это правила отпуска", "cp1251"),
        ("Привет 😀", "utf-8 utf-16"),
    ],
)
def test_short_files_in_every_encoding(read, text, encodings):
    for encoding in encodings.split():
        assert texts(read("a.txt", text.encode(encoding))) == [text], encoding


def test_a_file_cut_off_inside_a_character_keeps_its_text(read):
    text = "员工每年有十二天带薪年假，工作满五年后增至十八天"
    for encoding in ("utf-8", "gbk"):
        assert texts(read("a.txt", text.encode(encoding)[:-1]))[0].startswith(text[:-1])


def test_colour_codes_and_a_second_byte_order_mark_are_dropped(read):
    assert texts(read("a.txt", codecs.BOM_UTF8 * 2 + b"\x1b[32mgreen\x1b[0m")) == ["green"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_markdown_is_cut_at_headings(read, line_end):
    text = "# Leave\n## Annual\n12 days.\n```\n# no heading\n```\n\nSick\n---\nA note.\n## Empty\n"
    passages = read("A.MD", text.replace("\n", line_end))
    assert texts(passages) == [
        "Leave > Annual\n12 days.\n```\n# no heading\n```",
        "Leave > Sick\nA note.",
        "Leave > Empty",
    ]
    assert passages[1].metadata == {"source": "A.MD", "heading": "Leave > Sick"}


def test_front_matter_is_not_a_heading(read):
    assert texts(read("a.md", "---\ntitle: Leave\n---\nText.")) == ["title: Leave\n\nText."]


def test_a_long_table_keeps_its_column_names_in_every_passage(read):
    rows = "".join(f"| city{n} | {n} |\n" for n in range(100))
    passages = texts(read("a.md", f"| City | Limit |\n|---|---|\n{rows}"))
    assert len(passages) > 3
    assert "City: city99; Limit: 99" in passages[-1]


@pytest.mark.parametrize("sentence", ["第{}条规定了员工的假期{}。", "Rule {} sets the leave{}. "])
def test_passages_end_at_sentences_overlap_and_lose_nothing(read, sentence):
    rng = random.Random(1)
    sentences = [sentence.format(n, "啊" * rng.randrange(30)) for n in range(200)]
    passages = texts(read("a.txt", "".join(sentences)))
    assert all(400 < len(passage) <= 500 for passage in passages[:-1])
    assert all(passage.endswith(("。", ".")) for passage in passages)
    assert all(any(one.strip() in passage for passage in passages) for one in sentences)
    assert all(passages[n + 1][:9] in passages[n][-100:] for n in range(len(passages) - 1))


def test_any_text_is_covered_by_bounded_passages(read):
    rng = random.Random(2)
    for _ in range(30):
        gaps = rng.sample(["", " ", "。", "\n", "\n\n", ", ", " " * 700], 2)
        marks = [f"<{n}>" for n in range(rng.randrange(1, 300))]
        passages = texts(read("a.txt", "".join(mark + rng.choice(gaps) for mark in marks)))
        assert all(0 < len(passage) <= 500 for passage in passages)
        assert set(re.findall(r"<\d+>", "\n".join(passages))) == set(marks)


def test_html_keeps_what_a_reader_sees(read):
    page = """<html><head><meta charset=gbk><title>手册</title><style>p{}</style></head>
        <nav>首页</nav><h1>年假</h1><p>每年<b>十二</b>天 &amp; 带薪<p>第二段<br>换行<!-- 注释 -->
        <script>alert(1)</script><div hidden>隐藏</div>
        <h2>标准</h2><table><tr><td rowspan=2>北京<td>甲<tr><td>乙</table>"""
    assert texts(read("a.HTM", page.encode("gbk"))) == [
        "手册 > 年假\n每年十二天 & 带薪\n\n第二段\n换行",
        "手册 > 年假 > 标准\n北京 | 甲\n北京 | 乙",
    ]


def test_html_with_thousands_of_unclosed_tags(read):
    assert "deep" in texts(read("a.html", "<p>top</p>" + "<div><font>" * 3000 + "deep"))[0]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("above", ["", "Price list\n\n", "Exported{0}2024-02-11\n"])
def test_csv_rows_carry_their_column_names(read, separator, above):
    table = above + 'name{0}note{0}price\nInn{0}"quiet,\nsmall"{0}45.5\n\nHut{0}{0}9\n'
    (passage,) = read("hotels.csv", table.format(separator))
    assert passage.page_content.endswith(
        "\nname: Inn; note: quiet, small; price: 45.5\nname: Hut; price: 9"
    )
    first = 2 + above.count("\n")
    assert passage.metadata["rows"] == f"{first}-{first + 2}"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sep=;\na;b\n1,5;2,5\n", "a: 1,5; b: 2,5"),
        ("a;b\n1,5;2,5\n", "a: 1,5; b: 2,5"),
        ("Inn,45\nHut,9\n", "Inn | 45\nHut | 9"),
        ("city,2023,2024\nOslo,1,2\n", "city: Oslo; 2023: 1; 2024: 2"),
        ("Inn\nHut\n", "Inn\nHut"),
        ('a,b\n1,"open\n2,shut\n', "a: 1; b: open\na: 2; b: shut"),
        ("Who,,Pay\nname,team,net\nLi,IT,9\n", "Who name: Li; Who team: IT; Pay net: 9"),
    ],
)
def test_awkward_tables(read, content, expected):
    assert texts(read("t.csv", content)) == [f"t\n{expected}"]


def test_a_long_sheet_is_cut_between_rows(read):
    passages = read("t.csv", "id,name\n" + "".join(f"{n},item {n}\n" for n in range(2, 200)))
    assert len(passages) > 5
    for passage in passages:
        first, last = map(int, passage.metadata["rows"].split("-"))
        rows = [f"id: {n}; name: item {n}" for n in range(first, last + 1)]
        assert passage.page_content.splitlines() == ["t", *rows]


def test_xlsx_values_read_as_the_sheet_shows_them(read):
    def change(sheet):
        sheet.merge_cells("A3:A4")
        sheet["B3"].number_format, sheet["D3"].number_format = "0%", "00000"

    rows = [["二季度"], ["部门", "比例", "日期", "工号"]]
    rows += [["财务", 0.07, datetime.date(2024, 3, 5), 42], [None, 0.1 + 0.2]]
    (passage,) = read("奖金.xlsx", xlsx(rows, "华东", change))
    assert passage.page_content.splitlines() == [
        "奖金 > 华东 > 二季度",
        "部门: 财务; 比例: 7%; 日期: 2024-03-05; 工号: 00042",
        "部门: 财务; 比例: 0.3",
    ]
    assert (passage.metadata["sheet"], passage.metadata["rows"]) == ("华东", "3-4")


def zip_bomb(stream):
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as member,
    ):
        for _ in range(201):
            member.write(bytes(2**20))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", lambda: pdf("Secret", password="pw"), "encrypted"),
        ("a.pdf", lambda: pdf(""), "no text"),
        ("a.pdf", lambda: b"not a PDF", "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        ("a.docx", lambda: xlsx([["a"]]), "not a DOCX"),
        ("a.docx", lambda: saved(zip_bomb), "too large"),
        ("a.xlsx", lambda: b"a,b\n1,2", "damaged"),
        ("a.txt", lambda: random.Random(3).randbytes(2000), "not text"),
        ("a.txt", lambda: bytes(51 * 2**20), "too large"),
        ("a.txt", lambda: b"", "empty"),
        ("a.md", lambda: b" \n", "no text"),
        ("a.wps", lambda: b"old", "--convert-to docx"),
        ("a.doc", lambda: b"old", "damaged"),
        ("a.exe", lambda: b"code", "not a supported type"),
        ("a.pptx", lambda: xlsx([["a"]]), "not a PPTX"),
        ("a.eml", lambda: b"Just some words", "not an email"),
        ("a.jsonl", lambda: b'{"a": 1}\n{"a": }\n', "line 2"),
        ("a.json", lambda: b"[" * 200 + b"]" * 200, "too deep"),
        ("a.json", lambda: b"[" * 200_000, "too deep"),
    ],
)
def test_a_bad_file_is_skipped_with_its_reason(read, kb, folder, name, content, reason):
    (folder / "good.md").write_text("Annual leave")
    assert reason in read(name, content())
    assert reason in kb.sync(folder).skipped[name]
    assert [found.id for found in kb.search("leave")] == ["good.md#1"]


def test_damage_anywhere_gives_passages_or_a_reason(read, capfd):
    rng = random.Random(4)
    samples = {
        "a.pdf": pdf("One", "Two"),
        "a.xlsx": xlsx([["a", "b"], [1, 2]]),
        "a.csv": '名,"值"\n甲,1\n'.encode("gbk"),
        "a.html": b"<h1>T</h1><table><tr><td colspan=2>a<td rowspan=9>b</table>",
        "a.json": b'{"a": [{"b": 1}, {"b": 2}], "c": null}',
        "a.eml": b"Subject: Hi\nContent-Type: text/html\n\n<p style='color: red'>Hello",
        "a.md": b"# T\n|a|b|\n|-|-|\n|1|2|\n",
    }
    for name, sample in samples.items():
        for _ in range(25):
            damaged = bytearray(sample)
            start = rng.randrange(len(damaged))
            damaged[start : start + rng.randrange(9)] = rng.randbytes(rng.randrange(4))
            assert read(name, bytes(damaged))
    assert capfd.readouterr().err == ""


def test_a_long_markdown_file_is_read_as_a_short_one(read):
    code = "```\n" + "# code\n" * 6000 + "```\n"
    passages = read("a.md", "# Top\n" + "\n" * 4997 + "Setext\n===\n" + code + "# End\ntext")
    assert {passage.metadata["heading"] for passage in passages} == {"Top", "Setext", "End"}


def test_a_very_long_cell(read):
    assert texts(read("t.csv", "a,b\n1," + "word " * 30_000 + "end"))[-1].endswith("end")


def test_lines_in_an_html_cell_stay_apart(read):
    assert texts(read("a.html", "<table><tr><td>one<br>t<b>w</b>o<td>x")) == ["one two | x"]
