"""The server behind other programs, with a store that fails, and during a long sync."""

import threading
import time
from urllib.parse import quote

import httpx
import pytest
from company import person
from web import served

from toolrail.graphs.threads.sqlite import SqliteThreads
from toolrail.retrievers import KnowledgeBase

SEARCH = {"search_documents": {"query": "salary limit"}}


def test_percent_encoded_names_and_groups_count(company):
    added = '[groups."人事"]\nmembers = ["张 三"]\nfolders = ["hr"]\n'
    company.config.write_text(company.config.read_text() + added, "utf-8")
    with served(config=company.config) as url:
        for name, groups, status in [
            (quote("张 三", safe=" "), "", 200),
            (quote("张 三"), "", 200),
            ("sam", f"sales,{quote('人事')}", 200),
            (quote("李四"), "", 404),
            ("h%61na", "", 404),  # an account of that very name
            ("100%", "%FF", 404),
        ]:
            assert person(url, name, groups).get("files/hr/pay.md").status_code == status, name
        assert person(url, quote("李四")).get("status").json()["person"] == "李四"


def test_a_store_that_cannot_be_written_fails_health_and_shows_no_path(
    company, monkeypatch, caplog
):
    stores, open_store = [], SqliteThreads.__init__

    def noting(store, path):
        open_store(store, path)
        stores.append((store, path))

    monkeypatch.setattr(SqliteThreads, "__init__", noting)
    with served(config=company.config) as url:
        sam, [(store, path)] = person(url, "sam"), stores
        store.execute("PRAGMA query_only = ON")
        refused = sam.post("conversations/a", json={"question": "Hello"})
        assert httpx.get(f"{url}/healthz", trust_env=False).status_code == 503
        store.execute("PRAGMA query_only = OFF")
        assert httpx.get(f"{url}/healthz", trust_env=False).status_code == 200
    assert refused.status_code == 503
    assert path.name not in refused.text and str(path) in caplog.text


@pytest.fixture
def syncs(monkeypatch):
    """The syncs that have begun, and an event without which none ends."""
    begun, may_end, refresh = [], threading.Event(), KnowledgeBase.refresh

    def held(documents, progress=None):
        begun.append(documents)
        may_end.wait()
        return refresh(documents, progress)

    monkeypatch.setattr(KnowledgeBase, "refresh", held)
    may_end.set()
    yield begun, may_end
    may_end.set()


def test_a_question_looks_at_the_folder_once(syncs, site):
    sam, (begun, _) = person(site, "sam"), syncs
    sam.ask(SEARCH)
    begun.clear()
    sam.ask("And?")
    assert len(begun) == 1


def test_a_long_sync_is_waited_for_once(syncs, site, monkeypatch):
    sam, (_, may_end) = person(site, "sam"), syncs
    sam.ask("Hello")
    monkeypatch.setattr("toolrail.server.assistant._SECONDS_FOR_SYNC", 2)
    may_end.clear()
    assert sam.get("files").json()["indexing"]
    started = time.monotonic()
    assert sam.get("files").json()["indexing"]
    assert time.monotonic() - started < 2
    assert sam.ask("Hello")["index"] == "behind"
    may_end.set()
