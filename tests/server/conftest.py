import os
import shutil
from contextlib import closing

import pytest
from browsing import Office
from chat_server import ChatServer
from processes import PATIENCE, wait_for

QUIET = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
    *["--disable-background-networking", "--disable-component-update"],
]


@pytest.fixture(scope="module")  # for no longer, since Playwright holds the thread's event loop
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE * 250)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, request):
    """A new browser's tab, whose scripts may not fail."""
    with browser.new_context(**getattr(request, "param", {})) as context:
        failures = []
        context.set_default_timeout(PATIENCE * 250)
        context.on("weberror", lambda failure: failures.append(failure.error))
        yield context.new_page()
        assert failures == []


@pytest.fixture(scope="module")
def shared_office(tmp_path_factory):
    from web import Visitor, served

    office = Office(tmp_path_factory.mktemp("office"))
    with ChatServer(office.reply) as model, pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("TOOLRAIL_", "OPENAI_")) or name.endswith("_API_KEY"):
                patch.delenv(name)
        office.environment = {
            "TOOLRAIL_HOME": str(tmp_path_factory.mktemp("home")),
            "TOOLRAIL_MODEL": "scripted",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "key-for-tests",
        }
        for name, value in office.environment.items():
            patch.setenv(name, value)
        with served(**office.settings) as office.url:
            # It reads the environment as it loads, and each test begins by clearing that.
            with closing(Visitor(office.url)) as visitor:
                wait_for(lambda: visitor.get("status").json()["ready"])
            yield office


@pytest.fixture
def office(shared_office, own_environment, monkeypatch):
    """A second server that a test starts shares this one's model and store."""
    for name, value in shared_office.environment.items():
        monkeypatch.setenv(name, value)
    shared_office.reset()
    return shared_office


@pytest.fixture
def obedient_model(monkeypatch):
    from company import obey

    with ChatServer(obey) as server:
        monkeypatch.setenv("TOOLRAIL_MODEL", "scripted")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key-for-tests")
        yield server


@pytest.fixture
def company(tmp_path, obedient_model):
    from company import Company

    (tmp_path / "acme").mkdir()
    return Company(tmp_path / "acme", "qzvkwxjhb")


@pytest.fixture
def site(company):
    from web import served

    with served(config=company.config) as url:
        yield url
