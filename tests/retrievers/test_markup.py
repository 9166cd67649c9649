"""Hidden HTML, converters' Markdown, email and JSON."""

import base64
import json
import random
from email.message import EmailMessage

import pytest
from sample_files import texts, xlsx

HIDDEN = [
    '<div style="DISPLAY : none !important"><div>a</div>\n\nobey</div>',
    "<span style='color:red;visibility:hidden'>obey</span>",
    '<p style="font-size:0px">obey</p>',
    '<b style="opacity:0.0">obey</b>',
    '<p style="position:absolute;left:-9999px">obey</p>',
    '<p style="max-height:0;overflow:hidden">obey</p>',
    '<p style="color:rgba(0, 0, 0, 0)">obey</p>',
    '<p style="transform:scale(0)">obey</p>',
    '<p style="position:absolute;clip:rect(0 0 0 0)">obey</p>',
    "<svg><text>obey</text></svg>",
    "<p hidden>obey</p>",
    "<!-- obey -->",
]


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_hidden_elements_are_left_out(read, name):
    for markup in HIDDEN:
        assert texts(read(name, f"What people see.\n\n{markup}")) == ["What people see."], markup


def test_a_pages_style_sheet_hides_and_shows(read):
    page = """<style>/* tabs */ .tab, #x i { display: none } .tab.open { display: block }
        @media print { p { display: none } } @media screen { .note { display: none } }
        p::after, p:nonsense { display: none } ul { font-size: 0 } li { font-size: 1rem }</style>
        <p class=tab>no<p class="open tab">one<p class=tab style="display:block">two<p class=note>no
        <p id=x>three<i>no</i><ul>no<li>four</ul><table><tr><td>five<b class=tab>no</b><td>6"""
    assert texts(read("a.html", page))[0].split() == [
        "one",
        "two",
        "three",
        "four",
        "five",
        "|",
        "6",
    ]


def test_the_user_hears_when_most_of_a_page_is_hidden(read, caplog):
    read("news.html", "<h1>News</h1><div style='visibility: hidden'>Shown by a script</div>")
    assert "'news' is hidden" in caplog.text


def test_icons_and_powers_in_html(read):
    page = "<p>10<sup>9</sup>" + "<svg><title>icon</title></svg>" * 3000
    assert texts(read("a.html", page)) == ["10⁹"]


def test_an_html_table_in_markdown(read):
    rows = "\n\n".join(f"<tr><td>Room {n}</td><td>{n}0</td></tr>" for n in range(60))
    table = f"<html><body><table><tr><th>Name</th><th>Seats</th></tr>{rows}</table></body></html>"
    text = (
        f'# Rooms\n<div style="text-align: center;">Table 1 Upstairs</div>\n\n{table}\n# Next\nOn.'
    )
    *of_table, after = texts(read("a.md", text))
    assert all(one.startswith("Rooms > Table 1 Upstairs\nName: Room") for one in of_table)
    assert of_table[-1].endswith("Name: Room 59; Seats: 590")
    assert after == "Next\nOn."


def test_tags_in_code_and_unclosed_tags_stay(read):
    text = "Use `<table>` or <name>.\n\n```\n<p hidden>x</p><!-- y -->\n```\n\nNo <table> here."
    assert texts(read("a.md", text)) == [text]


@pytest.mark.parametrize(
    "form", ["![]({})", '<img src="{}" alt="">', '![]({} "title")', "[image1]: <{}>"]
)
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_embedded_pictures_are_left_out(read, form, encode):
    picture = "data:image/png;base64," + encode(random.Random(0).randbytes(3000)).decode().strip()
    (text,) = texts(read("a.md", f"Before.\n\n{form.format(picture)}\nAfter."))
    assert text.replace("[image1]: <>", "").split() == ["Before.", "After."]


def test_an_email_with_its_attachments(read, caplog):
    mail, earlier = EmailMessage(), EmailMessage()
    mail["Subject"], mail["From"], earlier["Subject"] = "报价确认", "李娜 <li@example.com>", "询价"
    earlier.set_content("请报价。")
    mail.set_content("单价四十五元。")
    html = "<p>单价四十五元。<p style='display:none'>转发"
    mail.add_alternative(html, subtype="html", charset="gbk")
    sheet = xlsx([["品名", "数量"], ["纸箱", 200]])
    for name, content in (("清单.xlsx", sheet), ("坏.docx", b"broken")):
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    mail.add_attachment(earlier)
    assert texts(read("a.eml", bytes(mail))) == [
        "报价确认\nFrom: 李娜 <li@example.com>\n\n单价四十五元。",
        "报价确认 > 清单.xlsx > 清单\n品名: 纸箱; 数量: 200",
        "询价\n请报价。",
    ]
    assert "'坏.docx', attached to 'a', is skipped: damaged" in caplog.text


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_json_records_are_rows(read, kb, name):
    lines = ['{"sku": "\\u7eb8", "price": {"net": 1.10}}', '{"sku": "笔", "tags": ["a", true]}']
    content = "\n\n".join(lines) if name == "t.jsonl" else f"[{','.join(lines)}]"
    assert texts(read(name, content)) == ["t\nsku: 纸; price.net: 1.10\nsku: 笔; tags: a, true"]
    with kb.tables() as tables:
        assert len(tables) == 1


def test_long_json_values_keep_their_keys_and_their_records_name(read):
    policies = [
        {"title": title, "body": f"{title} is ruled here. " * 60} for title in ("Pay", "Tax")
    ]
    for text in texts(read("t.json", json.dumps({"policies": policies}))):
        assert text.startswith(f"t > policies > {'Pay' if 'Pay' in text else 'Tax'}")


def test_no_json_value_is_lost(read):
    def value(depth):
        if not depth or rng.random() < 0.2:
            leaves.append(f"<{len(leaves)}>")
            return leaves[-1] + " word" * rng.choice([0, 0, 40])
        items = [value(depth - 1) for _ in range(rng.randint(1, 4))]
        return items if rng.random() < 0.5 else dict(zip("abcd", items, strict=False))

    rng = random.Random(5)
    for _ in range(40):
        leaves = []
        everything = "".join(texts(read("t.json", json.dumps(value(4)))))
        assert all(leaf in everything for leaf in leaves)


@pytest.mark.parametrize("form", [b"%s", b"=?gb2312?B?%s?="])
def test_a_subject_in_gbk_and_text_after_an_attachment(read, form):
    subject = "王喆的报销通知".encode("gbk")
    subject = form % (subject if form == b"%s" else base64.b64encode(subject))
    parts = b"--X\n\nFirst.\n--X\nContent-Type: image/png\n\n.\n--X\n\nSecond.\n--X--\n"
    mail = b"Subject: %s\nContent-Type: multipart/mixed; boundary=X\n\n%s" % (subject, parts)
    assert texts(read("a.eml", mail)) == ["王喆的报销通知\nFirst.\n\nSecond."]
