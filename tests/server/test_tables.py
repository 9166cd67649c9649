"""Downloads, reviews and pictures of pages, through the page's routes."""

import csv
import io
import random
import sqlite3
from contextlib import closing

import openpyxl
import pytest
import reviewing
from chat_server import Reply, call
from company import obey, person
from PIL import Image
from reviewing import LAW, contract
from sample_files import drawn, paragraph, pdf, table
from web import Visitor, served

from toolrail.documents.page_picture import page_picture
from toolrail.graphs import tables

YELLOW = (255, 232, 120)


@pytest.fixture
def reviewer(obedient_model):
    """It also reads files for a review."""

    def reply(request):
        is_review = "Questions:" in request["messages"][-1]["content"] and not request.get("tools")
        return reviewing.over_http(request) if is_review else obey(request)

    obedient_model.replies = reply
    return obedient_model


def queried(visitor, sql, tool="query_tables", conversation="a"):
    """The source that a query's result is cited by."""
    turn = visitor.ask({tool: {"sql": sql}}, conversation)
    return next(source for source in turn["sources"] if "query" in source)


def rows_of(visitor, source, conversation="a", **more):
    return visitor.get(
        f"conversations/{conversation}/query", params={"source": source["id"]} | more
    )


def in_csv(response):
    return list(csv.reader(io.StringIO(response.raise_for_status().content.decode("utf-8-sig"))))


def in_workbook(response):
    return openpyxl.load_workbook(io.BytesIO(response.raise_for_status().content)).active


def marked(png):
    """The top and bottom of the marks, in the points of a page that is 800 high."""
    picture = Image.open(io.BytesIO(png))
    width, pixels = picture.width * 3, picture.tobytes()
    lines = [y for y in range(picture.height) if bytes(YELLOW) in pixels[y * width :][:width]]
    return [800 - y * 800 / picture.height for y in (lines[0], lines[-1])] if lines else None


@pytest.fixture
def shop(tmp_path, obedient_model):
    """120 orders, in a sheet and in a database."""
    orders = [(n, "=1+1" if n == 1 else f"客户 {n % 3}", n + 0.1) for n in range(1, 121)]
    lines = ["id,customer,amount", *(",".join(map(str, order)) for order in orders)]
    docs = reviewing.write(tmp_path / "docs", {"orders.csv": "\n".join(lines)})
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db, db:
        db.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, amount REAL)")
        db.executemany("INSERT INTO orders VALUES (?, ?, ?)", orders)
    flags = ["--sql", f"sqlite:///{tmp_path / 'shop.db'}", "--only", "knowledge,shop"]
    with served(*flags, docs=docs) as url:
        yield url


@pytest.mark.parametrize("tool", ["query_tables", "query_shop_db"])
def test_a_download_is_the_whole_result(shop, tool, monkeypatch):
    visitor = Visitor(shop)
    source = queried(visitor, "SELECT customer, amount * 3 AS tripled FROM orders", tool)
    assert (len(source["query"]["rows"]), source["query"]["is_cut"]) == (50, True)
    visitor.ask("Thanks")  # the query is no longer of the last turn

    lines = in_csv(rows_of(visitor, source, format="csv"))
    assert len(lines) == 121
    assert lines[:3] == [["customer", "tripled"], ["'=1+1", "3.3"], ["客户 2", "6.3"]]
    sheet = in_workbook(rows_of(visitor, source, format="xlsx"))
    assert (sheet["A2"].data_type, sheet["A2"].value, sheet["B121"].value) == ("s", "=1+1", 360.3)

    total = queried(visitor, "SELECT sum(amount) FROM orders WHERE id > 100", tool)
    assert total["query"]["behind"]["count"] == 20
    assert len(rows_of(visitor, total, behind="").json()["rows"]) == 20
    assert len(in_csv(rows_of(visitor, total, behind="", format="csv"))) == 21

    monkeypatch.setattr(tables, "MAX_ROWS", 119)
    assert rows_of(visitor, source, format="csv").json()["error"]["code"] == "too_many_rows"


def test_only_the_owner_can_name_a_query_and_nobody_can_send_one(shop):
    owner, other = Visitor(shop), Visitor(shop)
    source = queried(owner, "SELECT count(*) FROM orders")
    other.ask("Hello")
    assert rows_of(other, source).status_code == 404
    assert rows_of(owner, {"id": "SELECT * FROM orders"}).status_code == 404
    assert rows_of(owner, source, sql="SELECT * FROM orders").json()["rows"] == [[120]]
    assert rows_of(owner, source, format="exe").status_code == 400


def test_a_querys_doubt_goes_with_its_download(shop):
    visitor = Visitor(shop)
    source = queried(visitor, "SELECT sum(id) / 7 FROM orders", "query_shop_db")
    [check] = source["query"]["checks"]
    assert in_csv(rows_of(visitor, source, format="csv"))[1] == ["1037", check["en"]]


def test_an_answers_table_keeps_its_numbers_its_codes_and_its_doubts(tmp_path, serve):
    docs = reviewing.write(tmp_path / "docs", {"hotels.md": "Hotel limits: ¥1,650 and ¥400."})
    lines = ["|City|Limit|Code|", "|-|-|-|", "|**Paris**|¥1,650 [hotels.md#1]|007|", "|=A1|¥987||"]
    serve(lambda request: "\n".join(lines))
    with served(docs=docs) as url:
        visitor = Visitor(url)
        route = f"conversations/a/answers/{visitor.ask('The hotel limits?')['id']}/tables"
        sheet = in_workbook(visitor.get(f"{route}/0?format=xlsx"))
        assert visitor.get(f"{route}/1?format=csv").status_code == 404
    header, first, second = sheet.values
    assert header[:3] == ("City", "Limit (¥)", "Code")
    assert (first[:3], second[:3]) == (("Paris", 1650, "007"), ("=A1", 987, None))
    assert "987" in first[3]
    assert sheet["A3"].data_type == "s"
    assert sheet["B3"].fill.fgColor != sheet["B2"].fill.fgColor


def test_a_result_too_large_to_keep_can_still_be_shown(tmp_path, obedient_model):
    lines = [",".join(f"c{n}" for n in range(12))]
    rng = random.Random(0)
    for _ in range(60):
        lines.append(",".join(rng.randbytes(240).hex() for _ in range(12)))
    with served(docs=reviewing.write(tmp_path / "docs", {"wide.csv": "\n".join(lines)})) as url:
        visitor = Visitor(url)
        source = queried(visitor, "SELECT * FROM wide")
        assert source["query"] == {"sql": "SELECT * FROM wide"}
        assert len(rows_of(visitor, source).json()["rows"]) == 60


@pytest.mark.parametrize(
    ("passage", "lines"),
    [
        ("Terms\nThe supplier shall deliver the goods within ten days of an order.", (700, 686)),
        ("供应商应当在十日内交货。", (500, 500)),
        ("| Item | Price |\n| Desk | 120 |\n| Lamp | 45 |", (289, 229)),
        ('q1: "供应商应当在十日内交货。"\nq2: "within ten days of an order"', (686, 500)),
        ("Item: Lamp; Price: 45", (289, 229)),
        ("Name: Desk; Cost: 120", (259, 259)),
        ("Nothing of this is on the page at all.", None),
    ],
)
def test_a_picture_marks_the_passage_and_nothing_else(passage, lines):
    text = paragraph(
        "The supplier shall deliver the goods\nwithin ten days of an order.", 700, font="H"
    )
    text += paragraph(
        "The buyer shall pay for all that it has ordered in full.\n" * 3, 650, font="H"
    )
    text += paragraph("The supplier shall deliver an invoice.", 590, font="H")
    text += paragraph("供应商应当在十日内交货。", 500)
    text += table([["Item", "Price"], ["Desk", "120"], ["Lamp", "45"]], 300, font="H")
    picture = page_picture(drawn(paragraph("Cover", 700), text), 2, passage)
    assert (picture.marked_at is None) == (lines is None)
    assert marked(picture.png) == (lines and pytest.approx([lines[0] + 9, lines[1] - 2], abs=4))


@pytest.mark.parametrize(("file", "page"), [(b"no PDF", 1), (pdf("One page"), 2)], ids=str)
def test_a_page_that_is_not_there_is_refused(file, page):
    with pytest.raises(ValueError, match="cannot be drawn"):
        page_picture(file, page, "")


def everything(visitor, source, review, file, conversation="a"):
    """The responses to each way of asking for a query's rows, a review and a page."""
    route = f"conversations/{conversation}/reviews/{review}"
    responses = [
        visitor.post("picture", json={"file": file, "page": 1}),
        visitor.get(route),
        visitor.get(f"{route}/cell", params={"file": file, "column": 0}),
        rows_of(visitor, source, conversation),
        rows_of(visitor, source, conversation, behind=""),
    ]
    for kind in ("csv", "xlsx"):
        responses.append(visitor.get(route, params={"format": kind}))
        responses.append(rows_of(visitor, source, conversation, format=kind))
        responses.append(rows_of(visitor, source, conversation, format=kind, behind=""))
    return responses


def text_of(responses):
    texts = []
    for response in responses:
        is_workbook = "spreadsheetml" in response.headers["content-type"]
        texts.append(str(list(in_workbook(response).values)) if is_workbook else response.text)
    return "\n".join(texts)


def statuses(responses):
    return {response.status_code for response in responses}


def reviewed(visitor, conversation="a"):
    [name] = visitor.ask({"review_documents": {"questions": [LAW]}}, conversation)["reviews"]
    return name


def test_forbidden_text_shows_in_no_picture_review_or_download(company, reviewer):
    marker, secret = "qzvkwxjhb", "hr/deal.pdf"
    files = {secret: pdf(contract(marker)), "public/nda.pdf": pdf(contract("Ohio"))}
    reviewing.write(company.folder, files)
    with served(config=company.config) as url:
        ann, sam = person(url, "ann", "hr"), person(url, "sam")
        hers = queried(ann, "SELECT max(name), count(*) FROM hr_staff"), reviewed(ann)
        for response in everything(ann, *hers, secret)[1:]:
            assert marker in text_of([response.raise_for_status()])
        assert everything(ann, *hers, secret)[0].headers["content-type"] == "image/png"

        his = queried(sam, "SELECT max(name), count(*) FROM staff"), reviewed(sam)
        allowed = everything(sam, *his, "public/nda.pdf")
        assert statuses(allowed) == {200}
        assert "Ohio" in text_of(allowed)
        refused = everything(sam, *hers, secret)
        assert statuses(refused) == {404}
        refused += everything(sam, *his, "public/../hr/deal.pdf")[:3:2]
        assert statuses(refused) == {404}

        ann = person(url, "ann")  # she has left HR
        lost = everything(ann, *hers, secret)
        assert statuses(lost) == {403, 404}
        assert marker not in text_of([*allowed, *refused, *lost])
        for turn in ann.read():
            assert not turn["reviews"] and not any("query" in each for each in turn["sources"])

        (company.folder / "public/nda.pdf").rename(company.folder / "hr/nda.pdf")
        assert statuses(everything(sam, *his, "public/nda.pdf")) == {403, 404}


def test_attached_files_have_pictures_reviews_and_downloads_for_their_owner_alone(reviewer):
    with served() as url:
        owner, other = Visitor(url), Visitor(url)
        for name, data in [
            ("sales.csv", b"item,n\nUtah,3\nUtah,4\n"),
            ("a.pdf", pdf(contract("Utah"))),
        ]:
            added = owner.post("conversations/a/files", params={"name": name}, content=data)
        file = added.json()["source"]
        named = queried(owner, "SELECT item, sum(n) FROM sales GROUP BY 1"), reviewed(owner)
        responses = everything(owner, *named, file)
        assert statuses(responses) == {200}
        assert all("Utah" in text_of([response]) for response in responses[1:])

        other.ask("Hello")
        owner.ask("Hello", "b")
        assert statuses(everything(other, *named, file)) == {404}
        assert statuses(everything(owner, *named, file, "b")[1:]) == {404}
        owner.delete("conversations/a")
        assert statuses(everything(owner, *named, file)) == {404}


def test_a_models_true_is_no_amount(company, site, obedient_model):
    obedient_model.replies = lambda request: (
        "No."
        if request["messages"][-1]["role"] == "tool"
        else Reply(calls=[call("refund", amount=True)])
    )
    turn = person(site, "sam").ask("Refund the order")
    assert (turn["cards"], turn["steps"][-1]["status"]) == ([], "invalid")
    assert "must be a number" in turn["steps"][-1]["result"]


def test_a_letterhead_is_not_suggested_as_a_topic(tmp_path, serve):
    serve([])
    head = "UNITED STATES SECURITIES AND EXCHANGE COMMISSION"
    files = {
        "acme-10k.pdf": drawn(
            paragraph(head, 750, size=16, font="B") + paragraph("Sales rose.", 700)
        ),
        "birch-10k.html": f"<h1>{head}</h1><p>Sales fell.</p>",
        "leave.md": "# Annual leave\n\nTwelve days.",
        "orders.csv": "customer,amount\nAcme,1\nBirch,2\n",
    }
    with served(docs=reviewing.write(tmp_path / "docs", files)) as url:
        visitor = Visitor(url)
        visitor.get("files")  # waits for the loading
        offered = visitor.get("status").json()["suggestions"]
    topics = [question.split("“")[1].split("”")[0] for question in offered]
    assert topics == ["acme-10k.pdf", "birch-10k.html", "Annual leave", "orders.csv"]
