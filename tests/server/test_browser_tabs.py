"""Impatient clicks, reloads and other tabs, in a headless Chromium."""

import pytest
from browsing import ask, held, press
from chat_server import Reply
from playwright.sync_api import expect
from processes import wait_for
from web import served

from toolrail.cli import agent

pytestmark = pytest.mark.slow


def click_on_and_on(page, button):
    """Twice a second, as a run of clicks that the browser counts, until the button has gone."""
    box = button.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in range(2, 8):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(500)
        if not button.is_visible():
            break
    expect(button).to_be_hidden()


def test_stop_and_delete_work_for_someone_who_clicks_twice_a_second(page, office):
    reply, go_on = held("So far")
    page.goto(office.url)
    ask(page, office.question("Tell me", reply))
    expect(page.locator(".answer")).to_have_text("So far")
    click_on_and_on(page, page.locator("#stop"))
    go_on.set()
    page.get_by_role("button", name="Delete “Tell me").click()
    click_on_and_on(page, page.get_by_role("button", name="Delete", exact=True))
    expect(page.locator("#conversations li")).to_have_count(0)


@pytest.mark.parametrize("in_tabs", [True, False])
def test_stop_works_while_seven_answers_wait(page, office, in_tabs):
    reply = Reply("So far" + " " * 600, gap=1, piece=6)
    tabs = [page.context.new_page() if in_tabs else page for _ in range(7)]
    for number, tab in enumerate(tabs):
        if tab.url == "about:blank":
            tab.goto(office.url)
        press(tab, "New chat")
        ask(tab, office.question(f"Question {number}", reply))
        expect(tab.locator(".answer")).to_have_text("So far")
    press(tabs[-1], "Stop")
    expect(tabs[-1].get_by_text("Stopped before")).to_be_visible()
    tabs[0].get_by_role("link", name="Question 0").click()
    press(tabs[0], "Stop")  # it has given up its stream, and still learns how its run ends
    expect(tabs[0].get_by_text("Stopped before")).to_be_visible()
    for stored in page.request.get(f"{office.url}/api/conversations").json():
        page.request.delete(f"{office.url}/api/conversations/{stored['id']}")


def test_a_reload_in_mid_answer_leaves_the_box_empty(page, office):
    reply, go_on = held("So far")
    page.goto(office.url)
    ask(page, office.question("Tell me", reply))
    expect(page.locator(".answer")).to_have_text("So far")
    page.evaluate("window.stop()")  # as a browser ends a page's requests before it reloads
    page.reload()
    go_on.set()
    expect(page.locator(".answer")).to_have_text("So far The end.")
    expect(page.locator("#question")).to_have_value("")


@pytest.mark.parametrize("move", ["ask", "come back"])
def test_a_conversation_deleted_in_another_tab_says_so(page, office, move):
    page.goto(office.url)
    ask(page, office.question("Tell me", "Told."))
    expect(page.get_by_role("button", name="Copy")).to_be_visible()
    page.request.delete(page.url.replace("#", "api/conversations/"))
    follow_up = office.question("And then", "More.")
    page.locator("#question").fill(follow_up)
    if move == "ask":
        page.keyboard.press("Enter")
    else:
        page.evaluate("window.dispatchEvent(new Event('focus'))")
    expect(page.locator("#notice")).to_contain_text("deleted")
    expect(page.locator("article")).to_have_count(0)
    expect(page.locator("#question")).to_have_value(follow_up)
    assert office.requests[follow_up] == []
    page.locator("#question").press("Enter")
    expect(page.locator(".answer")).to_have_text("More.")


def test_an_attempt_that_has_timed_out_is_reported(page, serve, monkeypatch):
    reply, go_on = held("")
    model = serve([Reply("Late.", delay=30), reply])
    build = agent.chat_model
    monkeypatch.setattr(agent, "chat_model", lambda name, **more: build(name, timeout=3, **more))
    with served("--offline") as url:
        page.goto(url)
        ask(page, "Hello")
        wait_for(lambda: len(model.requests) == 2)
        expect(page.locator(".working")).to_contain_text("timed out")
        go_on.set()
        expect(page.locator(".answer")).to_have_text("The end.")
