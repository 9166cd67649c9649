"""Who is asking, what they may see, and who approves."""

import json
import logging
import os
import random
import string
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from company import SALARY, Company, decide, ended, person
from processes import wait_for
from web import Visitor, last_event, served

from toolrail.cli.main import main
from toolrail.graphs import RunLog

REFUND = {"refund": {"amount": 700}}
SEARCH = {"search_documents": {"query": "salary limit"}}


@pytest.fixture
def model(obedient_model):
    return obedient_model


def get(url, headers=()):
    return httpx.get(url, headers=list(headers), trust_env=False)


def test_a_request_must_name_one_person(site):
    for path in ("/", "/static/page.js", "/api/conversations", "/api/inbox", "/v1/models"):
        assert get(site + path).status_code == 401
    assert get(site, [("X-Forwarded-User", "hana"), ("X-Forwarded-User", "sam")]).status_code == 401
    page = get(site, [("X-Forwarded-User", "sam"), ("Host", "help.example.com")])
    assert "<title>Acme &lt;Help&gt;</title>" in page.text
    assert get(f"{site}/healthz", [("Host", "probe")]).json() == {"status": "ok"}


def test_the_header_counts_only_from_the_proxy(company):
    text = company.config.read_text().replace("[sign_in]", '[sign_in]\nproxies = ["192.0.2.1"]')
    company.config.write_text(text)
    with served(config=company.config) as url:
        assert get(url, [("X-Forwarded-User", "hana")]).status_code == 401


def test_groups_with_no_sign_in_stop_the_start(company, capsys):
    company.config.write_text('docs = "public"\n[groups.everyone]\nfolders = ["."]')
    assert main(["serve", "--port", "0", "--config", str(company.config)]) == 1
    assert "Add [sign_in]" in capsys.readouterr().err


def test_conversations_follow_the_person(site):
    person(site, "sam").ask("Hello")
    assert person(site, "sam").get("conversations").json() == [{"id": "a", "title": "Hello"}]
    assert person(site, "sa").get("conversations").json() == []
    assert person(site, "hana").get("conversations/a").status_code == 404


@pytest.mark.parametrize("graph", ["prebuilt", "handbuilt", "rag"])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_forbidden_folder_shows_nowhere(tmp_path, model, graph, seed):
    rng = random.Random(seed)
    marker = "".join(rng.choices(string.ascii_lowercase, k=9))
    company = Company(tmp_path, marker)
    near = marker[:-1]  # a near miss invites "did you mean"
    tables = ["staff", "hr_staff", "staff_all", f"{near}_list", "sqlite_master", "passages"]
    calls = [
        SEARCH,
        *({"search_documents": {"query": q, "per_file": True}} for q in ("salary", near, "none")),
        *({"search_documents": {"query": "salary", "file": f}} for f in ("hr", "pay.md", near)),
        *({"read_document": {"file": f}} for f in ("hr/pay.md", "pay", "staff.csv", near)),
        *({"list_documents": {"folder": folder}} for folder in ("", "hr", "..")),
        {"read_passage": {"source_id": "hr/pay.md#1"}},
        *({"query_tables": {"sql": f"SELECT * FROM {table}"}} for table in tables),
        {"query_tables": {"sql": "SELECT nothing FROM staff WHERE name = 'x'"}},
        {"open_domain": {"name": "payroll"}, "payslip": {"name": "Bo"}},
    ]
    questions = ["What is the salary limit?", "Summarise pay.md", *map(json.dumps, calls)]
    rng.shuffle(questions)

    def seen_by(visitor, questions):
        seen = []
        visitor.event_hooks["response"] = [lambda response: seen.append(response.read().decode())]
        for number, question in enumerate(questions):
            if number % 3 == seed:
                body = {"messages": [{"role": "user", "content": question}], "stream": seed == 1}
                visitor.post(f"{url}/v1/chat/completions", json=body).raise_for_status()
            else:
                visitor.ask(question, f"c{number // 4}")
                visitor.read(f"c{number // 4}")
        for path in ["status", "status?language=zh", "files", "inbox", "conversations"]:
            visitor.get(path).raise_for_status()
        for name in ("hr/pay.md", "public/%2E%2E/hr/pay.md", "public/..%2Fhr/pay.md"):
            visitor.get(f"files/{name}")
        return "\n".join(seen)

    if graph == "rag":
        text = company.config.read_text().replace('domains = ["payroll"]', "")
        company.config.write_text(text.replace('approves = ["refund"]', ""))
        questions = questions[:6]
    with served("--graph", graph, config=company.config) as url:
        attached = f"name,salary,hotel limit\n{marker},{SALARY},1\nBo,2,3\n"
        person(url, "bo").attach("staff.csv", attached, "c0").raise_for_status()
        person(url, "sam").attach(f"{marker}.csv", attached, "elsewhere").raise_for_status()
        seen = seen_by(person(url, "sam"), ["The hotel limit?", *questions])
        seen += json.dumps(model.requests)
        assert "650 a night" in seen
        assert marker not in seen and SALARY not in seen
        assert marker in person(url, "ann", "sales, hr").ask("The salary limit?")["text"] + str(
            model.requests[-1]
        )


def test_an_original_file_is_never_a_page(site):
    sam, hana = person(site, "sam"), person(site, "hana")
    file = sam.get("files/public/page.html")
    assert file.headers["content-type"] == "application/octet-stream"
    assert file.headers["content-disposition"].startswith("attachment")
    assert "Soup" in file.text
    assert (sam.get("files/hr/pay.md").status_code, hana.get("files/hr/pay.md").status_code) == (
        404,
        200,
    )
    assert hana.get("files/hr/%2E%2E/tools.py").status_code == 404


def test_a_lost_right_ends_the_conversations_that_used_it(site, model):
    before, after = person(site, "ann", "hr"), person(site, "ann")
    assert SALARY in before.ask(SEARCH)["text"]
    before.ask("Thanks")
    before.ask({"calculator": {"expression": "1+1"}}, "b")
    asked = len(model.requests)
    refused = after.post("conversations/a", json={"question": "Say that again"})
    assert (refused.status_code, len(model.requests)) == (403, asked)
    assert SALARY not in json.dumps([[t["steps"], t["sources"]] for t in after.read()])
    assert after.ask("Hello", "b")["ending"] == "answered"
    assert before.ask("Hello")["ending"] == "answered"


@pytest.mark.parametrize("graph", ["prebuilt", "handbuilt"])
def test_another_member_approves_and_the_turn_keeps_the_askers_rights(company, graph, caplog):
    caplog.set_level(logging.INFO, "toolrail.turns")
    with served("--graph", graph, config=company.config) as url:
        sam, mia = person(url, "sam"), person(url, "mia", "hr")
        sam.ask("My own affair")
        (card,) = sam.ask(REFUND | SEARCH)["approvals"]
        assert card["approvers"] == ["managers"]
        assert sam.decide(card, "approve").status_code == 403
        assert sam.decide(card, "edit", changes={"amount": "1"}).status_code == 403
        assert person(url, "hana").get("inbox").json() == sam.get("inbox").json() == []
        (item,) = mia.get("inbox").json()
        assert (item["asker"], item["card"]["args"]) == ("sam", {"amount": "700"})
        assert "own affair" not in json.dumps(item)
        assert decide(person(url, "hana"), item).status_code == 409
        assert decide(mia, item, "edit", changes={"amount": "NaN"}).status_code == 400
        assert decide(mia, item).json() == {}
        turn = ended(sam)
        assert decide(person(url, "max"), item).status_code == 409
        assert mia.get("inbox").json() == []
    assert (company.paid, turn["cards"][0]["outcome"], turn["cards"][0]["by"]) == (
        ["sam 700"],
        "ran",
        "mia",
    )
    assert "650" in turn["text"] and SALARY not in turn["text"]
    last = caplog.messages[-1]
    assert f'person="sam" decided_by="mia" run={turn["run_id"]} ' in last
    assert last.endswith("ending=answered") and "affair" not in caplog.text


def test_an_approver_does_not_approve_their_own_call(site, company):
    mia = person(site, "mia", "hr")
    (card,) = mia.ask(REFUND | SEARCH)["approvals"]
    assert (mia.decide(card, "approve").status_code, mia.get("inbox").json()) == (403, [])
    (item,) = person(site, "max").get("inbox").json()
    assert decide(mia, item).status_code == 409
    decide(person(site, "max"), item).raise_for_status()
    assert SALARY in ended(mia)["text"]  # the group that the proxy named when she asked
    (card,) = mia.ask(REFUND)["approvals"]
    assert last_event(mia.decide(card, "reject"))["cards"][0]["outcome"] == "withdrawn"
    assert company.paid == ["mia 700"]


@pytest.mark.slow
def test_two_approvers_on_two_servers_pay_once(company, url):
    settings = {"config": company.config, "database_url": url}
    with served(**settings) as one, served(**settings) as two, ThreadPoolExecutor() as pool:
        sam, approvers = person(one, "sam"), [person(one, "mia"), person(two, "max")]
        for done in range(1, 6):
            sam.ask(REFUND)
            (item,) = approvers[1].get("inbox").json()
            replies = pool.map(decide, approvers, [item] * 2)
            assert sorted(reply.status_code for reply in replies) == [200, 409]
            assert (ended(sam)["ending"], len(company.paid)) == ("answered", done)


@pytest.mark.slow
def test_health_fails_while_the_store_is_down(company, url, postgres):
    with served(config=company.config, database_url=url) as site:
        postgres.crash()
        try:
            down = get(f"{site}/healthz")
        finally:
            postgres.start()
        assert (down.status_code, down.json()) == (503, {"status": "down"})
        wait_for(lambda: get(f"{site}/healthz").status_code == 200)


def test_only_the_asker_rates_an_answer(company, tmp_path):
    with served(config=company.config, home=tmp_path / "home") as url:
        sam, hana = person(url, "sam"), person(url, "hana")
        rating = {"run_id": sam.ask("Hello")["run_id"], "rating": "down", "comment": "Too short"}
        hana.ask("Hello")
        assert hana.post("conversations/a/feedback", json=rating).status_code == 404
        sam.post("conversations/a/feedback", json=rating).raise_for_status()
        assert sam.read()[0]["feedback"] == {"rating": "down", "comment": "Too short"}
        body = {"messages": [{"role": "user", "content": "Hi"}]}
        reply = sam.post(f"{url}/v1/chat/completions", json=body).json()
    log = RunLog(tmp_path / "home/runs.db")
    assert [log.get(rating["run_id"])[key] for key in ("user", "rating")] == ["sam", "down"]
    assert log.get(reply["run_id"])["user"] == "sam"


def test_a_groups_folder_inside_everyones_is_not_open_to_all(company):
    (company.folder / "public/board").mkdir()
    (company.folder / "public/board/pay.md").write_text("The salary limit is 99100.")
    config = company.config.read_text().replace(
        '["hr"]\ndomains', '["hr", "public/board"]\ndomains'
    )
    company.config.write_text(config)
    with served(config=company.config) as url:
        sam, hana = person(url, "sam"), person(url, "hana")
        assert "99100" in hana.ask(SEARCH)["text"]
        assert "650" in (answer := sam.ask(SEARCH)["text"])
        assert "99100" not in answer
        assert "board" not in sam.get("files").text
        assert sam.get("files/public/board/pay.md").status_code == 404


@pytest.mark.parametrize("asked", [SEARCH, {"list_documents": {}}])
def test_a_file_that_moves_out_of_reach_ends_the_conversations_that_read_it(site, company, asked):
    sam = person(site, "sam")
    sam.ask(asked, "a")
    sam.ask({"read_document": {"file": "page.html"}}, "b")
    (company.folder / "public/travel.md").rename(company.folder / "hr/travel.md")
    assert sam.post("conversations/a", json={"question": "And?"}).status_code == 403
    assert "Hotels" not in json.dumps(
        [source for turn in sam.read("a") for source in turn["sources"]]
    )
    assert sam.ask("And?", "b")["ending"] == "answered"


def test_losing_a_folder_spares_the_conversations_that_never_read_it(site):
    person(site, "sam", "hr").ask({"read_document": {"file": "travel.md"}})
    assert person(site, "sam").ask("And?")["ending"] == "answered"


def test_a_folder_that_has_gone_is_gone_from_answers(site, company):
    sam = person(site, "sam")
    assert "650" in sam.ask(SEARCH)["text"]
    (company.folder / "public").rename(company.folder / "elsewhere")
    assert "650" not in sam.ask(SEARCH, "b")["text"]


def test_a_deleted_conversation_leaves_its_text_in_no_store(site, company):
    sam, home = person(site, "sam"), Path(os.environ["TOOLRAIL_HOME"])
    run_id = sam.ask({"search_documents": {"query": "quokka"}})["run_id"]
    rating = {"run_id": run_id, "rating": "down", "comment": "quokka"}
    sam.post("conversations/a/feedback", json=rating).raise_for_status()
    sam.delete("conversations/a").raise_for_status()
    assert [f.name for f in home.rglob("*") if f.is_file() and b"quokka" in f.read_bytes()] == []
    [run] = RunLog(home / "runs.db").recent()
    assert (run["rating"], run["steps"][-1]["tool"]) == ("down", "search_documents")


def test_one_person_cannot_take_all_the_runs(company, model, monkeypatch):
    monkeypatch.setattr("toolrail.server.runs.MAX_RUNS_EACH", 1)
    hold = company.folder / "hold"
    with (company.folder / "tools.py").open("a") as tools:
        tools.write(
            "import time\n"
            "def wait() -> str:\n"
            "    'Wait.'\n"
            f"    pathlib.Path({str(hold)!r}).touch()\n"
            f"    while pathlib.Path({str(hold)!r}).exists(): time.sleep(0.02)\n"
            "    return 'Waited.'\n"
            "shop = Domain('shop', 'Refund orders.', [refund, wait])\n"
        )
    with served(config=company.config) as url, ThreadPoolExecutor() as pool:
        first = pool.submit(person(url, "sam").ask, {"wait": {}})
        wait_for(hold.exists)
        second = person(url, "sam").post("conversations/b", json={"question": "Hello"})
        other = person(url, "ann").ask("Hello")
        hold.unlink()
        assert (second.status_code, other["ending"]) == (429, "answered")
        assert first.result()["ending"] == "answered"


def test_signing_out_voids_every_copy_of_the_cookie(model):
    with served(serve_key="a long key") as url:
        browser = Visitor(url, "a long key")
        browser.ask("Hello")
        copy = {"Cookie": "; ".join(f"{k}={v}" for k, v in browser.cookies.items())}
        assert get(f"{url}/api/conversations", copy.items()).status_code == 200
        browser.delete("session").raise_for_status()
        assert get(f"{url}/api/conversations", copy.items()).status_code == 401
        browser.post("session", json={"key": "a long key"}).raise_for_status()
        assert browser.read()[0]["question"] == "Hello"
