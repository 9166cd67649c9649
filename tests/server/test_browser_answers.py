"""An answer in a browser: it survives, stays with its conversation, and can be checked and used."""

import json
import re

import openpyxl
import pytest
from browsing import PHONE, ask, held, press
from chat_server import Reply, call
from playwright.sync_api import expect
from processes import wait_for
from web import served

from toolrail.server import conversations

pytestmark = pytest.mark.slow

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def answered(page, office, question, *replies):
    page.goto(office.url)
    ask(page, office.question(question, *replies))
    expect(page.locator(".turn-actions button").first).to_be_visible()
    return page.locator(".answer")


def test_a_reload_a_switch_and_a_second_tab_rejoin_the_answer(page, office):
    reply, go_on = held("So far.")
    page.goto(office.url)
    ask(page, question := office.question("Tell me", reply))
    expect(page.locator(".answer")).to_have_text("So far.")
    page.reload()
    expect(page.locator(".answer")).to_have_text("So far.")
    press(page, "New chat")
    page.get_by_role("link", name="Tell me").click()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#stop")).to_be_visible()
    go_on.set()
    for tab in (page, other):
        expect(tab.locator(".answer")).to_have_text("So far. The end.")
        expect(tab.locator("#stop")).to_be_hidden()
    assert len(office.requests[question]) == 1


@pytest.mark.parametrize("why", ["Stopped before", "no page was waiting"])
def test_a_stopped_turn_keeps_its_text_and_can_be_tried_again(page, office, monkeypatch, why):
    page.goto(office.url)
    endless = Reply("It is 77" + " " * 3000, gap=0.1, piece=8)
    ask(page, office.question("Tell me", endless, "Whole."))
    expect(page.locator(".answer")).to_have_text("It is 77")
    address = page.url
    if why == "Stopped before":
        press(page, "Stop")
        page.get_by_text(why).wait_for()
        page.reload()
    else:
        page.goto("about:blank")
        monkeypatch.setattr(conversations, "SECONDS_UNWATCHED", 0)
        stored = address.replace("#", "api/conversations/")
        wait_for(lambda: not page.request.get(stored).json()[0]["running"])
        monkeypatch.undo()
        page.goto(address)
    expect(page.locator(".notes")).to_contain_text(why)
    expect(page.locator(".notes")).to_contain_text("not checked")
    expect(page.locator(".answer")).to_have_text("It is 77")
    press(page, "Try again")
    expect(page.locator(".answer")).to_have_text("Whole.")
    expect(page.locator(".notes")).to_be_empty()


def test_a_hung_model_is_named_and_timed(page, office):
    page.goto(office.url)
    ask(page, office.question("Tell me", Reply("Late.", delay=60)))
    expect(page.locator(".working")).to_have_text(re.compile(r"Waiting for the model… [3-9] s"))
    page.reload()
    expect(page.locator(".working")).to_have_text(re.compile(r"Waiting for the model… \d+ s"))
    press(page, "Stop")
    expect(page.locator(".working")).to_be_hidden()


def test_drafts_and_questions_stay_with_their_conversations(page, office):
    answered(page, office, "First", "One.")
    page.locator("#question").fill("A draft")
    press(page, "New chat")
    expect(page.locator("#question")).to_have_value("")
    failing = Reply(status=402, body={"error": {"message": "No credit"}}, delay=1)
    ask(page, second := office.question("Second", failing))
    page.get_by_role("link", name="Second").wait_for()
    page.get_by_role("link", name="First").click()
    page.wait_for_timeout(1500)
    expect(page.locator("#question")).to_have_value("A draft")
    page.reload()
    expect(page.locator("#question")).to_have_value("A draft")

    loading = []
    page.route("**/conversations/*?last=*", lambda route: loading.append(route), times=1)
    page.get_by_role("link", name="Second").click()
    expect(page.locator("#question")).to_have_value(second)
    ask(page, "Meanwhile")
    loading[0].continue_()
    expect(page.locator(".question")).to_have_text([second, "Meanwhile"])
    expect(page.locator(".answer").last).to_have_text("Noted.")
    page.get_by_role("link", name="First").click()
    expect(page.locator(".answer")).to_have_text(["One."])


def test_a_refused_question_is_kept(page, office):
    page.goto(office.url)
    page.route("**/conversations/*", lambda route: route.abort(), times=1)
    ask(page, "Hello there")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "New chat")
    page.get_by_role("link", name="Hello there").click()
    press(page, "Try again")
    expect(page.locator(".answer")).to_have_text(["Noted."])
    expect(page.locator("#question")).to_have_value("")


def test_an_answer_says_that_the_index_could_not_be_updated(page, office):
    answered(page, office, "Hello", "Hi.")
    away = office.docs.rename(office.docs.with_name("away"))
    try:
        ask(page, office.question("What is the hotel limit?", "It is 650 [travel.md#1]."))
        expect(page.locator(".notes").last).to_contain_text("could not be updated")
    finally:
        away.rename(office.docs)
    page.reload()
    expect(page.locator(".notes").last).to_contain_text("could not be updated")


def test_a_figure_leads_to_its_formula_its_query_and_their_inputs(page, office):
    def cite(request):
        query = re.match(r"\[.*?\]", request["messages"][-2]["content"])[0]
        return f"Orders: 1545 {query}. Three nights: 1950 [calculator]."

    sql = "SELECT sum(amount) FROM orders"
    calls = [call("query_tables", sql=sql), call("calculator", expression="650*3")]
    question = "Calculate the hotel limit for 3 nights, and the sum of orders"
    answer = answered(page, office, question, Reply(calls=calls), cite)
    panel = page.get_by_role("dialog")
    press(answer, "1950")
    expect(panel.locator(".call")).to_contain_text("650*3 = 1950")
    press(panel, "from travel.md#1")
    expect(panel).to_contain_text("650 yuan a night")
    press(panel, "Close")
    press(answer, "1545")
    expect(panel.locator(".sql")).to_contain_text("(amount) FROM orders")
    expect(panel.locator("tr", has_text="Birch").locator("td")).to_have_text(["Birch", "345"])
    press(panel, "Close")
    answer.locator(".citation").last.click()
    expect(page.get_by_role("dialog", name="calculator")).to_contain_text("650*3 = 1950")


def test_a_citation_takes_a_slow_click_while_the_answer_streams(page, office):
    page.goto(office.url)
    endless = Reply("It is 650 [travel.md#1]." + " a" * 600, gap=0.1, piece=2)
    ask(page, office.question("What is the hotel limit?", endless))
    page.locator(".citation").click(delay=600)
    expect(page.get_by_role("dialog")).to_contain_text("650 yuan a night")
    press(page, "Close")
    press(page, "Stop")


def test_an_answer_from_memory_says_so_quietly(page, office):
    answer = answered(page, office, "Which port does PostgreSQL use?", "It uses 5432.")
    expect(page.locator(".notes")).to_have_text("Nothing was looked up for this answer.")
    expect(answer.locator(".unsupported")).to_have_count(0)


@pytest.mark.parametrize("page", [CLIPBOARD], indirect=True)
def test_copying(page, office):
    code = "rate = x[travel.md#1] * 650  # $a$ <br>"
    text = f"It is 650[travel.md#1].\n\n```\n{code}\n```"
    answer = answered(page, office, "What is the hotel limit?", text)
    page.evaluate("window.board = navigator.clipboard")

    def copied():
        return page.evaluate("board.readText()")

    press(page, "Copy")
    assert copied() == f"It is 650.\n\n{code}"
    answer.locator("p").select_text()
    page.keyboard.press("Control+C")
    assert copied().strip() == "It is 650[1]."
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {})")  # as on plain HTTP
    press(page, "Copy the code")
    assert copied() == code


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_phone_shows_what_models_write(page, office):
    table = "|" + "住宿费标准|" * 6 + "\n|" + "-|" * 6 + "\n|北京<br>上海|" + "每晚六百元整|" * 5
    text = f"**注意：**住宿 [travel.md#1] \\(a \\times b\\)\n\n{table}"
    answer = answered(page, office, "What is the hotel limit?", text)
    expect(answer.locator("strong")).to_have_text("注意：")
    expect(answer).to_contain_text("a × b")
    expect(answer.locator("td br")).to_have_count(1)
    assert answer.locator("th").first.bounding_box()["height"] < 45  # one line
    assert answer.locator(".table").evaluate("box => box.scrollWidth") > 360
    assert page.locator("#scroller").evaluate("box => box.scrollWidth") <= 360
    for target in page.locator("main :is(button:not(.citation, .figure), summary):visible").all():
        assert min(target.bounding_box()[side] for side in ("width", "height")) >= 44

    address = page.url
    for opener, opened in [(".citation", "#panel"), ("main > header button", "#sidebar")]:
        page.locator(opener).tap()
        expect(page.locator(opened)).to_be_visible()
        page.go_back()
        expect(page.locator(opened)).to_be_hidden()
        assert page.url == address


def test_the_documents_panel_follows_the_folder(page, office):
    page.goto(office.url)
    press(page, "Documents")
    expect(page.locator(".files")).to_contain_text("travel.md")
    sheet = openpyxl.Workbook()
    for row in [["item", "cost"], ["desk", 100], ["all", "=B2*2"]]:
        sheet.active.append(row)
    sheet.save(office.docs / "budget.xlsx")
    row = page.locator(".files li", has_text="budget.xlsx")
    expect(row.locator(".warning")).to_contain_text("formula")


def test_the_latest_turns_come_first(page, office):
    answered(page, office, "Note 0", "Noted.")
    path = page.url.replace("#", "api/conversations/")
    for number in range(1, 23):
        page.request.post(path, data=json.dumps({"question": f"Note {number}"}))
    page.reload()
    expect(page.locator(".question")).to_have_text([f"Note {n}" for n in range(3, 23)])
    expect(page.locator(".question").last).to_be_in_viewport()
    press(page, "Show earlier turns")
    expect(page.locator(".question")).to_contain_text([f"Note {n}" for n in range(23)])
    expect(page.locator(".earlier")).to_have_count(0)


def test_keys_of_two_servers_a_changed_key_and_signing_out(page, office):
    def sign_in(tab, key):
        tab.locator("#key").fill(key)
        tab.keyboard.press("Enter")
        expect(tab.locator("#sign-in")).to_be_hidden()

    other = page.context.new_page()
    with served(serve_key="other") as second:
        with served(serve_key="old") as first:
            for tab, url, key in [(page, first, "old"), (other, second, "other")]:
                tab.goto(url)
                sign_in(tab, key)
            ask(page, "Hello")
            expect(page.locator(".answer")).to_have_text("Noted.")
        with served(port=int(first.rpartition(":")[2]), serve_key="new"):
            ask(page, "Still there?")
            sign_in(page, "new")
            expect(page.locator(".answer")).to_have_text(["Noted.", "Noted."])
            press(page, "Sign out")
            expect(page.locator("#sign-in")).to_be_visible()
            expect(page.locator("article")).to_have_count(0)
            assert page.request.get(f"{first}/api/conversations").status == 401
        assert other.request.get(f"{second}/api/conversations").ok
