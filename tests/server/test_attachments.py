"""A file attached to a conversation: who finds it, how long it lasts, and what is refused."""

import base64
import io
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from company import obey, person
from processes import wait_for
from web import Visitor, served

from toolrail.cli.main import main
from toolrail.graphs import attachments
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import attached_folder
from toolrail.server import assistant
from toolrail.server.markup import render

SECRET = "wombatzq"
CONTRACT = f"# Contract\n\nThe {SECRET} hotel costs 900 a night. The law of Ruritania governs it."
SHEET = f"name,salary\n{SECRET},700\nBo,77\n"


def holding(word):
    """The stores in which a word can still be read."""
    files = [path for path in Path(os.environ["TOOLRAIL_HOME"]).rglob("*") if path.is_file()]
    return [path.name for path in files if word.encode() in path.read_bytes()]


def file_part(name, text):
    data = base64.b64encode(text.encode()).decode()
    return {
        "type": "file",
        "file": {"filename": name, "file_data": f"data:text/plain;base64,{data}"},
    }


def complete(url, *contents):
    roles = ["user", "assistant"] * len(contents)
    messages = [{"role": role, "content": said} for role, said in zip(roles, contents)]  # noqa: B905
    body = {"messages": messages}
    return httpx.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=60)


@pytest.mark.parametrize("graph", ["prebuilt", "handbuilt", "rag"])
def test_a_question_need_not_name_the_file(company, obedient_model, graph):
    with served("--graph", graph, docs=company.folder / "public") as url:
        visitor = Visitor(url)
        source = visitor.attach("deal.md", CONTRACT).json()["source"]
        for question in ("Summarise this", "总结一下", "Does it break our hotel limit?"):
            turn = visitor.ask(question)
            assert source in [found["source"] for found in turn["sources"]]
        assert "travel.md" in [found["source"] for found in turn["sources"]]
        assert SECRET in obedient_model.requests[0]["messages"][-1]["content"]
        assert visitor.get(f"files/{source}").text == CONTRACT


def test_with_no_documents_only_a_conversation_with_files_gets_their_tools(obedient_model):
    with served("--offline") as url:
        visitor = Visitor(url)
        visitor.attach("pay.csv", SHEET).raise_for_status()
        assert "salary" in visitor.ask("What is this?")["text"]
        summed = visitor.ask({"query_tables": {"sql": "SELECT SUM(salary) FROM pay"}})
        assert "777" in summed["steps"][-1]["result"]
        assert "knowledge" not in visitor.ask("Search the documents", "b")["domains"]


def test_a_long_file_is_named_with_its_start(obedient_model):
    clauses = "\n\n".join(
        f"## Clause {n}\n\n" + f"Term number {n} holds. " * 30 for n in range(300)
    )
    with served("--offline") as url:
        visitor = Visitor(url)
        visitor.attach("long.md", clauses).raise_for_status()
        shown = visitor.ask("Summarise this")["text"]
    assert "attached" in shown and "long.md#1]" in shown and "read_document" in shown


@pytest.mark.parametrize("with_groups", [True, False])
def test_nobody_else_and_no_other_conversation_finds_it(company, obedient_model, with_groups):
    everything = company.config.read_text().replace('folders = ["hr"]', 'folders = ["."]')
    company.config.write_text(everything if with_groups else everything.partition("[groups")[0])
    with served(config=company.config) as url:
        sam, hana = person(url, "sam"), person(url, "hana")
        source = sam.attach("deal.md", CONTRACT).json()["source"]
        sam.attach(f"{SECRET}.csv", SHEET).raise_for_status()
        assert SECRET in sam.ask("Summarise this")["text"]
        assert sam.ask("And the law?")["ending"] == "answered"  # no right counts as lost
        obedient_model.requests.clear()
        folder, near = source.partition("/")[0], SECRET[:-1]
        calls = [
            *({"search_documents": {"query": q, "per_file": True}} for q in ("hotel", near)),
            {"search_documents": {"query": "law", "file": folder}},
            *({"read_document": {"file": name}} for name in (source, "deal", near)),
            *({"list_documents": {"folder": name}} for name in ("", folder)),
            {"read_passage": {"source_id": f"{source}#1"}},
            *({"query_tables": {"sql": f"SELECT * FROM {t}"}} for t in (near, "staff_all")),
            {"review_documents": {"questions": ["Which law?"]}},
        ]
        seen = []
        for visitor, conversation in ((hana, "a"), (sam, "b")):
            for question in ["Which law governs the hotel contract?", *calls]:
                seen.append(visitor.ask(question, conversation))
                if conversation == "b" and len(seen) == len(calls) + 3:  # now with its own file
                    visitor.attach("other.md", "Nothing.", "b").raise_for_status()
            seen += [visitor.get(path).json() for path in ("files", "status")]
        assert hana.files() == [] and hana.get(f"files/{source}").status_code == 404
        assert hana.delete("conversations/a/files?name=deal.md").status_code == 404
    shown = json.dumps([seen, obedient_model.requests])
    assert "650" in shown and SECRET not in shown and "Ruritania" not in shown
    (index,) = Path(os.environ["TOOLRAIL_HOME"]).glob("indexes/*.db")
    with KnowledgeBase(index) as kb:
        assert kb.search(SECRET) == kb.get_by_ids([f"{source}#1"]) == kb.passages(source) == []
        assert kb.search(SECRET, folders=[folder]) == []


def test_it_is_reviewed_and_then_deleted_from_every_store(company, serve):
    def reply(request):
        if request.get("tools"):
            return obey(request)
        return json.dumps({"answers": [{"number": 1, "answer": SECRET, "quote": CONTRACT[12:]}]})

    model = serve(reply)
    with served(docs=company.folder / "public") as url:
        visitor = Visitor(url)
        visitor.attach("deal.md", CONTRACT).raise_for_status()
        visitor.attach("pay.csv", SHEET).raise_for_status()
        review = {"questions": ["Which hotel?"], "folder": "deal.md"}
        assert SECRET in visitor.ask({"review_documents": review})["steps"][-1]["result"]
        assert any(not r.get("tools") and "Ruritania" in str(r) for r in model.requests)
        assert holding(SECRET)
        visitor.delete("conversations/a").raise_for_status()
        assert holding(SECRET) == holding("ruritania") == holding("deal.md") == []
        assert holding("Which hotel?") == []
        assert "650" in visitor.ask("The hotel limit?", "b")["text"]


@pytest.mark.parametrize("store", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_another_server_reads_it_and_drops_its_copy(
    obedient_model, tmp_path, request, monkeypatch, store
):
    monkeypatch.setattr(assistant, "SECONDS_BETWEEN_TIDYING", 0.2)
    shared = {"database_url": request.getfixturevalue("url")} if store == "postgres" else {}
    with served("--offline", **shared) as url:
        first = Visitor(url)
        first.attach("deal.md", CONTRACT).raise_for_status()
    home = tmp_path / "second" if shared else Path(os.environ["TOOLRAIL_HOME"])
    (tmp_path / "docs").mkdir()  # so that it has an index of its own
    with served(home=home, docs=tmp_path / "docs", **shared) as url:
        second = Visitor(url)
        second.cookies = first.cookies
        assert SECRET in second.ask("Summarise this")["text"]
        with served("--offline", **shared) as other:
            third = Visitor(other)
            third.cookies = first.cookies
            third.delete("conversations/a/files?name=deal.md").raise_for_status()
        indexes = [path for path in home.glob("indexes/*") if not path.name.endswith("-shm")]
        wait_for(lambda: all(SECRET.encode() not in path.read_bytes() for path in indexes))


def test_a_file_that_nobody_asks_about_goes_after_a_day(obedient_model, monkeypatch):
    monkeypatch.setattr(assistant, "SECONDS_BETWEEN_TIDYING", 0.1)
    with served("--offline") as url:
        visitor = Visitor(url)
        visitor.attach("deal.md", CONTRACT, "a")
        visitor.attach("kept.md", "Kept.", "b")
        visitor.ask("Hello", "b")
        monkeypatch.setattr(attachments, "SECONDS_UNCLAIMED", 0)
        wait_for(lambda: not holding(SECRET))
        assert (visitor.files("a"), visitor.files("b")) == ([], ["kept.md"])


def test_limits_and_names(obedient_model, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(attachments, "MAX_CONVERSATION_FILES", 2)
    monkeypatch.setattr(attachments, "MAX_PERSON_BYTES", 110)
    with served("--offline") as url:
        visitor = Visitor(url)
        for content in ("One.", "One.", "Two."):
            visitor.attach("../C:\\x/[a]#\n1.md", content).raise_for_status()
        assert visitor.files() == ["(a)_ 1.md", "(a)_ 1 (2).md"]
        visitor.attach("b.md", "x" * 50, "b").raise_for_status()
        for name, content, conversation, code in [
            ("big.md", "x" * 101, "c", "file_too_large"),
            ("big.md", iter([b"x" * 60] * 2), "c", "file_too_large"),
            ("third.md", "x", "a", "conversation_full"),
            ("more.md", "x" * 60, "c", "person_full"),
            ("run.exe", "x", "c", "file_type"),
            ("", "x", "c", "file_type"),
            ("broken.pdf", "no PDF", "c", "file_unreadable"),
            ("empty.md", "", "c", "file_unreadable"),
        ]:
            assert visitor.attach(name, content, conversation).json()["error"]["code"] == code
        assert visitor.files("c") == []
        assert Visitor(url).attach("more.md", "x" * 60).is_success


@pytest.mark.skipif(os.name == "nt", reason="it has no signal 9")
@pytest.mark.parametrize(
    ("script", "code"),
    [("time.sleep(600)", "file_too_slow"), ("os.kill(os.getpid(), 9)", "file_unreadable")],
)
def test_a_reader_that_hangs_or_dies_costs_only_its_upload(
    obedient_model, tmp_path, monkeypatch, script, code
):
    (tmp_path / "sitecustomize.py").write_text(  # Python runs it as it starts
        "import os, time\nfrom toolrail.documents.readers import files\n"
        f"files.read_parts = lambda *_: {script}\n"
    )
    monkeypatch.setattr(attachments, "SECONDS_TO_READ", 3)
    with served("--offline") as url, ThreadPoolExecutor() as pool:
        visitor, other = Visitor(url), Visitor(url)
        other.ask("Hello")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        started = time.monotonic()
        upload = pool.submit(visitor.attach, "deal.md", CONTRACT)
        assert other.ask("Hello")["ending"] == "answered"
        assert upload.result().json()["error"]["code"] == code
        assert time.monotonic() - started < 30 and visitor.files() == []


def test_an_attached_file_is_private_text(obedient_model):
    with served(searxng_url=obedient_model.url) as url:
        visitor = Visitor(url)
        visitor.attach("deal.md", CONTRACT).raise_for_status()
        calls = {"open_domain": {"name": "web"}, "web_search": {"query": "QUERY"}}
        visitor.ask("Summarise this")
        # In escapes, so that the question itself does not hold the words.
        escaped = "".join(f"\\u{ord(letter):04x}" for letter in CONTRACT[12:])
        turn = visitor.ask(json.dumps(calls).replace("QUERY", escaped))
    assert [card["tool"] for card in turn["approvals"]] == ["web_search"]


def test_a_file_part_lasts_for_its_request(obedient_model):
    asked = [file_part("deal.md", CONTRACT), {"type": "text", "text": "Summarise this"}]
    broken = [file_part("old.pdf", "no PDF"), {"type": "text", "text": "And this?"}]
    with served("--offline") as url:
        reply = complete(url, asked).json()
        assert SECRET in reply["choices"][0]["message"]["content"]
        assert reply["sources"][0]["source"].endswith("/deal.md")
        assert SECRET in complete(url, asked, "A deal.", broken, "No.", "Which law?").text
        assert SECRET not in complete(url, "Summarise deal.md").text
        for file, cause in [
            (broken[0]["file"], "old.pdf"),
            ({"file_id": "file-1"}, "file_data"),
            ({"filename": "a.md", "file_data": "不"}, "base64"),
        ]:
            refused = complete(url, [asked[0], {"type": "file", "file": file}, asked[1]])
            assert refused.status_code == 400 and cause in refused.text
        wait_for(lambda: not [name for name in holding(SECRET) if "attachments" in name])


def test_the_terminal_attaches_for_one_question_or_for_a_thread(
    obedient_model, tmp_path, capsys, monkeypatch
):
    (deal := tmp_path / "deal.md").write_text(CONTRACT)

    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return "".join(capsys.readouterr())

    assert SECRET in run("ask", "--offline", "--attach", deal, "Summarise this")
    assert not [name for name in holding(SECRET) if "attachments" in name]
    monkeypatch.setattr(sys, "stdin", io.StringIO("What is this?\n"))
    assert SECRET in run("chat", "--offline", "--attach", deal, "--thread", "t")
    assert SECRET in run("ask", "--offline", "--thread", "t", "Summarise this")
    assert SECRET not in run("ask", "--offline", "--thread", "u", "Summarise deal.md")
    run("chat", "--delete", "t")
    assert not [name for name in holding(SECRET) if "attachments" in name or "threads" in name]
    assert "no file" in run("ask", "--attach", tmp_path / "none.md", "Hi", status=1)
    assert "--docs" in run("ask", "--attach", tmp_path, "Hi", status=1)


def test_a_citation_may_leave_out_the_folder_unless_that_names_another_file():
    attached = attached_folder("a") + "deal.md#1"
    assert render("So [deal.md#1].", [attached])[1] == [attached]
    assert render("So [deal.md#1].", ["deal.md#1", attached])[1] == ["deal.md#1"]
    assert render("So [deal.md#1].", ["old/deal.md#1"])[1] == []


def test_docs_may_be_one_file(company, obedient_model):
    with served(docs=company.folder / "public/travel.md") as url:
        visitor = Visitor(url)
        assert [file["name"] for file in visitor.get("files").json()["files"]] == ["travel.md"]
        assert "[travel.md#1]" in visitor.ask("What is the hotel limit?")["text"]
        assert "650" in visitor.get("files/travel.md").text
