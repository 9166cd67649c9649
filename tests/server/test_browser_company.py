"""Signing in and out, and calls that wait for someone else, in a browser."""

import json

import pytest
from browsing import ask, press
from company import decide, person
from playwright.sync_api import expect
from web import served

pytestmark = pytest.mark.slow

REFUND = {"refund": {"amount": 700}}


def visit(page, url, name):
    page.set_extra_http_headers({"X-Forwarded-User": name})
    page.goto(url)
    expect(page.locator("#person")).to_have_text(name)


def test_signing_out_empties_the_other_tabs(page, obedient_model):
    with served(serve_key="a long key", only=["calculator"]) as url:
        page.goto(url)
        page.locator("#key").fill("a long key")
        press(page, "Continue")
        expect(page.locator("#sign-out")).to_be_visible()
        ask(page, "My own affair")
        expect(page.locator(".answer")).to_have_text("Done.")
        other = page.context.new_page()
        other.goto(page.url)
        expect(other.locator(".question")).to_have_text("My own affair")
        press(page, "Sign out")
        expect(other.locator("#key")).to_be_visible()
        expect(other.locator("body")).not_to_contain_text("My own affair")


def test_a_call_that_may_have_changed_something_is_shown_beside_the_answer(page, company):
    company.config.write_text(company.config.read_text().replace('approves = ["refund"]', ""))
    with served(config=company.config) as url:
        visit(page, url, "sam")
        ask(page, json.dumps({"calculator": {"expression": "1+1"}} | REFUND))
        for _ in range(2):
            expect(page.locator(".answer")).to_contain_text("Refunded 700.")
            expect(page.locator("p.ran")).to_have_text(["This answer ran refund(amount=700)."])
            page.reload()


def test_a_message_withdraws_a_waiting_call_only_after_a_warning(page, site):
    mia = person(site, "mia")
    visit(page, site, "sam")
    ask(page, json.dumps(REFUND))
    expect(page.locator(".mark")).to_have_text("Waiting")
    expect(page.locator("#stop")).to_be_hidden()
    ask(page, "Thanks")
    press(page, "Keep waiting")
    expect(page.locator("#question")).to_have_value("Thanks")
    assert len(mia.get("inbox").json()) == 1
    press(page, "Send")
    press(page, "Withdraw and send")
    expect(page.locator(".answer").last).to_contain_text("Done.")
    expect(page.locator(".approval h3")).to_contain_text("Withdrawn")
    expect(page.locator(".mark")).to_have_count(0)
    assert mia.get("inbox").json() == []


def test_a_decision_is_marked_until_it_has_been_seen(page, site):
    sam, mia = person(site, "sam"), person(site, "mia")
    sam.ask(REFUND)
    visit(page, site, "sam")
    expect(page.locator(".mark")).to_have_text("Waiting")
    decide(mia, *mia.get("inbox").json()).raise_for_status()
    expect(page.locator(".mark")).to_have_text("Decided")
    page.locator("#conversations a").click()
    expect(page.locator(".approval")).to_contain_text("Decided by mia.")
    expect(page.locator(".mark")).to_have_count(0)
    expect(page.locator("p.ran")).to_have_count(0)


def test_both_sides_see_that_a_call_is_void(page, site, company):
    person(site, "sam").ask({"read_document": {"file": "travel.md"}} | REFUND)
    visit(page, site, "mia")
    page.locator("#show-inbox").click()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    (company.folder / "public/travel.md").rename(company.folder / "hr/travel.md")
    expect(page.locator(".inbox")).to_contain_text("Void for good")
    visit(page, site, "sam")
    page.locator("#conversations a").click()
    expect(page.locator("article .approval")).to_contain_text("Void for good")


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 401, "json": {}},
        {"status": 403, "body": "<h1>Sign in</h1>"},
        {"status": 302, "headers": {"Location": "/login"}},
    ],
)
def test_an_expired_session_leads_to_sign_in(page, site, reply):
    visit(page, site, "sam")
    page.route("**/api/**", lambda route: route.fulfill(**reply))
    ask(page, "Hello")
    expect(page.locator("#expired")).to_contain_text("expired")
    expect(page.locator("#question")).to_have_value("Hello")
    page.unroute("**/api/**")
    with page.expect_navigation():
        press(page, "Sign in again")
    expect(page.locator("#question")).to_have_value("Hello")
