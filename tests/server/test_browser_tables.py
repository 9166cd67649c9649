"""In a browser: a query's rows, a review's table, a PDF's page, and taking each away."""

import re
import threading

import openpyxl
import pytest
import reviewing
from browsing import PHONE, ask, press
from chat_server import Reply, call
from langchain_core.messages import AIMessage
from playwright.sync_api import expect
from reviewing import LAW, TERM, contract
from sample_files import pdf
from web import served

from toolrail.cli import agent
from toolrail.models import ScriptedModel

pytestmark = pytest.mark.slow

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def cites_query(words):
    return lambda request: f"{words} {re.match(r'[^ ]+', request['messages'][-1]['content'])[0]}"


def querying(page, office, sql, words="Here.", question="Add up the orders"):
    page.goto(office.url)
    reply = Reply(calls=[call("query_tables", sql=sql)])
    ask(page, office.question(question, reply, cites_query(words)))
    expect(page.locator(".turn-actions button").first).to_be_visible()


def downloaded(page, place, kind, tmp_path):
    with page.expect_download() as download:
        press(place, f"Download {kind.upper()}")
    assert download.value.suggested_filename.endswith(f".{kind}")
    download.value.save_as(tmp_path / f"saved.{kind}")
    return tmp_path / f"saved.{kind}"


def test_a_query_shows_its_sql_its_rows_and_a_chart(page, office, tmp_path):
    lines = [f"{n},{['back orders', 'new orders', '<b>x</b>'][n % 3]},{n}" for n in range(1, 301)]
    (office.docs / "sales.csv").write_text("\n".join(["id,kind,amount", *lines]))
    sql = "SELECT kind, COUNT(*) AS n, MAX(amount) AS most FROM sales GROUP BY kind ORDER BY most"
    refused = []
    page.on("console", lambda line: "Content Security" in line.text and refused.append(line.text))
    querying(page, office, sql)
    page.locator(".citation").click()
    result, behind = page.locator(".rows").all()
    expect(page.locator(".sql")).to_have_text(sql)
    kinds = ["new orders", "<b>x</b>", "back orders"]
    expect(result.locator("td:first-child")).to_have_text(kinds)

    press(result, "Bar chart")
    page.wait_for_function("() => globalThis.Chart?.getChart(document.querySelector('canvas'))")
    data = page.locator("canvas").evaluate("canvas => Chart.getChart(canvas).config.data")
    assert (data["labels"], data["datasets"][1]["data"]) == (kinds, [298, 299, 300])
    press(result, "Line chart")
    expect(page.get_by_role("img", name="Line chart")).to_be_visible()
    assert refused == []

    expect(page.get_by_role("heading", name="The rows behind it: 300")).to_be_visible()
    press(behind, "Show more rows")
    press(behind, "Show more (100 left)")
    press(behind, "amount")
    press(behind, "amount")
    expect(behind.locator("tbody tr")).to_have_count(300)
    expect(behind.locator("td").first).to_have_text("300")
    assert openpyxl.load_workbook(downloaded(page, behind, "xlsx", tmp_path)).active.max_row == 301
    assert "new orders,100,298" in downloaded(page, result, "csv", tmp_path).read_text("utf-8")


@pytest.mark.parametrize("page", [CLIPBOARD], indirect=True)
def test_a_check_is_in_the_questions_language_and_is_copied(page, office):
    (office.docs / "lines.csv").write_text("customer,item\nAcme,desk\nAcme,lamp\nBirch,pen\n")
    sql = "SELECT sum(amount) FROM orders JOIN lines USING (customer)"
    querying(page, office, sql, "合计 **2745** 元。", "请把 orders 表里所有订单的金额加起来")
    check = page.locator(".notes .warning").inner_text()
    assert re.search("[一-龥]", check)
    press(page, "Copy")
    assert page.evaluate("navigator.clipboard.readText()") == f"合计 2745 元。\n\n{check}"
    expect(page.locator(".figure.doubted")).to_have_attribute("title", re.compile(re.escape(check)))


@pytest.mark.parametrize("page", [CLIPBOARD], indirect=True)
def test_an_answers_table_is_copied_and_downloaded(page, office, tmp_path):
    text = "1. Book\n2. Claim\n\n|City|Limit|\n|-|-|\n|Paris|650 [travel.md#1]|"
    page.goto(office.url)
    ask(page, office.question("What is the hotel limit?", text))
    press(page, "Copy")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.split("\n") == ["1. Book", "2. Claim", "City\tLimit", "Paris\t650"]
    saved = openpyxl.load_workbook(downloaded(page, page, "xlsx", tmp_path))
    assert list(saved.active.values) == [("City", "Limit"), ("Paris", 650)]


def yellow_pixels(page):
    return page.locator(".picture canvas").evaluate(
        """canvas => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          return data.filter((blue, at) => blue === 120 && data[at - 1] === 232).length;
        }"""
    )


def test_a_cited_page_is_a_picture_until_its_file_is_removed(page, office):
    (office.docs / "lease.pdf").write_bytes(pdf("The deposit for the lease is 4100 yuan."))
    page.goto(office.url)
    ask(page, office.question("What is the lease's deposit?", "It is 4100 [lease.pdf#1]."))
    page.locator(".citation").click()
    assert yellow_pixels(page) > 1000
    press(page, "Close")

    (office.docs / "lease.pdf").unlink()
    page.locator(".citation").click()
    expect(page.locator(".picture")).to_contain_text("has been removed")
    expect(page.locator(".passage")).to_contain_text("4100 yuan")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the original").click()
    expect(opened.value.locator("body")).to_have_text(re.compile("^This file has been removed"))


@pytest.fixture
def review(tmp_path, serve):
    """A server whose model reviews three contracts, and holds the last back until `go_on`."""
    go_on = threading.Event()
    files = {
        "a.pdf": pdf(contract("Utah")),
        "b.md": contract("Iowa", None),
        "c.md": contract("Ohio"),
    }

    def reply(request):
        last = request["messages"][-1]
        if not request.get("tools"):
            if "Ohio" in last["content"]:
                go_on.wait(60)
            return reviewing.over_http(request)
        if last["content"].startswith("[a.pdf#review"):
            return "Done."
        return Reply(calls=[call("review_documents", questions=[LAW, TERM])])

    serve(reply)
    with served("--only", "knowledge", docs=reviewing.write(tmp_path / "ndas", files)) as url:
        yield url, go_on
        go_on.set()


def test_a_review_fills_in_sorts_opens_its_quotes_and_downloads(page, review, tmp_path):
    url, go_on = review
    page.goto(url)
    ask(page, "Make a table of the laws and terms")
    laws = page.locator(".review td:nth-child(2)")
    expect(laws).to_have_text(["Utah", "Iowa", "…"])
    page.reload()
    expect(page.locator(".review")).to_contain_text("2 / 3")
    press(page, LAW)
    expect(laws).to_have_text(["Iowa", "Utah", "…"])
    go_on.set()
    expect(laws).to_have_text(["Iowa", "Ohio", "Utah"])
    expect(page.locator(".answer")).to_have_text("Done.")

    page.reload()
    expect(page.locator(".review .absent")).to_have_text("not stated")
    press(page, "Utah")
    expect(page.locator(".passage mark")).to_have_text("The law of Utah governs this agreement.")
    expect(page.locator(".passage")).to_contain_text("The term is two years.")
    assert yellow_pixels(page) > 1000
    press(page, "Close")
    sheet = openpyxl.load_workbook(downloaded(page, page, "xlsx", tmp_path)).active
    assert [cell.value for cell in sheet["B"]] == [LAW, "Utah", "Iowa", "Ohio"]


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_stopped_review_keeps_its_rows_and_fits_a_phone(page, review):
    page.goto(review[0])
    ask(page, "Make a table of the laws and terms")
    laws = page.locator(".review td:nth-child(2)")
    expect(laws).to_have_text(["Utah", "Iowa", "…"])
    press(page, "停止")
    expect(laws).to_have_text(["Utah", "Iowa", "未读取"])
    page.reload()
    expect(laws).to_have_text(["Utah", "Iowa", "未读取"])
    assert page.locator("#scroller").evaluate("box => box.scrollWidth") <= 360


def test_a_review_of_one_attached_file_lies_on_its_side(page, serve, tmp_path):
    replies = iter([Reply(calls=[call("review_documents", questions=[LAW, TERM])]), "Done."])
    serve(lambda request: next(replies) if request.get("tools") else reviewing.over_http(request))
    reviewing.write(tmp_path, {"deal.pdf": pdf(contract("Utah"))})
    with served() as url:
        page.goto(url)
        page.locator("input[type=file]").set_input_files(tmp_path / "deal.pdf")
        ask(page, "Check it")
        expect(page.locator(".review th")).to_have_text(["Question", "deal.pdf"])
        expect(page.locator(".review td")).to_have_text([LAW, "Utah", TERM, "two years"])
        press(page, "Utah")
        expect(page.locator("#panel-title")).to_have_text("deal.pdf")
        assert yellow_pixels(page) > 1000


def test_a_figure_says_what_was_assumed_and_where_it_really_stands(page, office):
    (office.docs / "parking.md").write_text("# Parking\n\nHotel parking is 85 a month.")
    (office.docs / "result.md").write_text("# Hotel result\n\nHotel parking made a loss of 4200.")
    text = (
        "It is 85 * 12 = 1020 a year [parking.md#1].\n\nThe limit is 650 [parking.md#1].\n\n"
        "It made a profit of 4200 [result.md#1]."
    )
    page.goto(office.url)
    ask(page, office.question("What are the hotel limit, its result and a year of parking?", text))
    expect(page.locator(".turn-actions button").first).to_be_visible()
    for figure, said in [
        ("1020", "is assumed: months in a year"),
        ("650", "is not in parking.md#1, but in travel.md#1"),
        ("4200", "opposite sign"),
    ]:
        page.locator(".figure", has_text=figure).click()
        expect(page.get_by_role("dialog")).to_contain_text(said)
        press(page, "Close")


def test_a_small_models_working_is_in_the_trace(page, serve, monkeypatch):
    working = {"quotes": ["A night is 650."], "steps": ["Total: 650 * 3 = 1950"]}
    model = ScriptedModel([AIMessage("It is 1950.", response_metadata={"working": working})])
    serve([])
    monkeypatch.setattr(agent, "chat_model", lambda *_, **__: model)
    with served() as url:
        page.goto(url)
        ask(page, "What are 3 nights at 650?")
        page.get_by_text("· working").click()
        expect(page.locator(".worked pre")).to_have_text("A night is 650.\nTotal: 650 * 3 = 1950")


def test_a_cut_off_answer_can_be_tried_again(page, office):
    page.goto(office.url)
    ask(page, office.question("Tell me", Reply("It began", finish="length"), "Whole."))
    expect(page.locator(".notes")).to_contain_text("cut off")
    press(page, "Try again")
    expect(page.locator(".answer").last).to_have_text("Whole.")


def test_a_saved_comment_is_shown_and_no_thumb_erases_it(page, office):
    page.goto(office.url)
    ask(page, "Hello")
    thumb, comment = page.get_by_label("A poor answer"), page.get_by_label("Comment (optional)")
    thumb.click()
    comment.fill("Too short")
    press(page, "Send comment")
    page.get_by_text("Thank you").wait_for()
    press(page, "中文")
    press(page, "English")
    for _ in range(2):
        expect(comment).to_be_visible()
        thumb.click()
        page.get_by_text("clear your comment first").wait_for()
        expect(thumb).to_have_attribute("aria-pressed", "true")
        page.reload()
        expect(comment).to_have_value("Too short")
    comment.fill("")
    with page.expect_response("**/feedback"):
        thumb.click()
    page.reload()
    expect(thumb).to_have_attribute("aria-pressed", "false")


def test_true_is_refused_as_an_amount(page, office):
    page.goto(office.url)
    refund = Reply(calls=[call("refund", order="A1", amount=30)])
    ask(page, office.question("Refund order A1", refund, "Done."))
    press(page, "Edit")
    page.get_by_label("amount").fill("true")
    press(page, "Approve with changes")
    expect(page.get_by_role("alert")).to_contain_text("amount must be a number")
    assert office.paid == []
    page.get_by_label("amount").fill("25")
    press(page, "Approve with changes")
    expect(page.locator(".answer")).to_have_text("Done.")
    assert office.paid == ["'A1' 25 CNY"]
