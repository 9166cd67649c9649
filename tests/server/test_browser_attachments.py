"""Attaching files in a headless Chromium."""

import threading

import pytest
from browsing import PHONE, ask, press
from playwright.sync_api import expect

from toolrail.graphs import attachments

pytestmark = pytest.mark.slow

CONTRACT = "# Contract\n\nThe Ruritanian hotel costs 900 a night."
CARRYING = """([name, text, type, beside]) => {
    const data = new DataTransfer();
    data.items.add(new File([text], name, {type}));
    if (beside) data.setData("text/plain", beside);
    return data;
}"""
PASTE = """(box, clipboardData) =>
    box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}))"""


def choose(page, name, text, button="Attach a file"):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


@pytest.fixture
def slow_reader(monkeypatch):
    """Files are read once this event is set."""
    go_on, read = threading.Event(), attachments.read_in_process
    monkeypatch.setattr(attachments, "read_in_process", lambda *a: go_on.wait(60) and read(*a))
    yield go_on
    go_on.set()


def test_files_are_chosen_dropped_and_pasted_and_stay_with_their_conversation(page, office):
    page.goto(office.url)
    stored = page.locator("#attachments a[href]")
    choose(page, "deal.md", CONTRACT)
    dragged = {"dataTransfer": page.evaluate_handle(CARRYING, ["<b>.md", "Dropped.", "", ""])}
    page.dispatch_event("main", "dragenter", dragged)
    expect(page.get_by_text("Drop to attach")).to_be_visible()
    page.dispatch_event("main", "drop", dragged)
    expect(page.get_by_text("Drop to attach")).to_be_hidden()
    for pasted in (["cells.png", "", "image/png", "1\t2"], ["pasted.txt", "Pasted.", "", ""]):
        page.locator("#question").evaluate(PASTE, page.evaluate_handle(CARRYING, pasted))
    expect(stored).to_have_text(["deal.md", "<b>.md", "pasted.txt"])
    expect(page.locator("#attachments li")).to_have_count(3)

    page.reload()
    press(page, "Remove “pasted.txt”")
    expect(stored).to_have_text(["deal.md", "<b>.md"])
    source = stored.first.get_attribute("href").removeprefix("api/files/")
    ask(page, question := office.question("Summarise this", f"It costs 900 [{source}#1]."))
    page.locator(".citation").click()
    expect(page.get_by_role("dialog", name="deal.md")).to_contain_text("Ruritanian")
    assert "Pasted" not in str(office.requests[question])
    press(page, "Close")
    with page.expect_download() as download:
        stored.first.click()
    assert download.value.path().read_text() == CONTRACT

    press(page, "New chat")
    expect(stored).to_have_count(0)
    page.get_by_role("link", name="Summarise this").click()
    expect(stored).to_have_count(2)


def test_a_question_waits_for_its_file_and_never_goes_without_it(page, office, slow_reader):
    page.goto(office.url)
    question = office.question("Summarise this", "A hotel deal.")
    choose(page, "broken.pdf", "no PDF")
    expect(page.locator("#attachments")).to_contain_text("Reading…")
    ask(page, question)
    expect(page.locator("#held")).to_be_visible()
    slow_reader.set()
    expect(page.locator("#attachments .refused")).to_contain_text("damaged")
    expect(page.locator("#held")).to_be_hidden()
    expect(page.locator("#question")).to_have_value(question)
    assert office.requests[question] == []

    slow_reader.clear()
    choose(page, "deal.md", CONTRACT)
    ask(page, question)
    slow_reader.set()
    expect(page.locator(".answer")).to_have_text("A hotel deal.")
    expect(page.locator("#attachments a")).to_have_text(["deal.md"])
    assert "Ruritanian" in str(office.requests[question])


def test_a_cancelled_upload_is_not_kept(page, office, slow_reader):
    page.goto(office.url)
    choose(page, "wrong.md", "The wrong file.")
    expect(page.locator("#attachments")).to_contain_text("Reading…")
    press(page, "Remove “wrong.md”")
    slow_reader.set()
    for name in ("deal.md", "later.md"):  # by then the first has been read too
        choose(page, name, CONTRACT)
        expect(page.get_by_role("link", name=name)).to_be_visible()
    page.reload()
    expect(page.locator("#attachments a")).to_have_text(["deal.md", "later.md"])


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_chinese_phone_is_told_why_a_file_is_refused(page, office):
    page.goto(office.url)
    choose(page, "很长的文件名" * 12 + ".exe", "MZ", "添加附件")
    expect(page.locator("#attachments")).to_contain_text("无法读取这种文件")
    choose(page, "大.txt", "x" * (attachments.MAX_FILE_BYTES + 1), "添加附件")
    expect(page.locator("#attachments")).to_contain_text("超过 25 MB")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
