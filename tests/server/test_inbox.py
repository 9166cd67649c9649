"""A call that waits for an approver: both people, the run log and the model get one account."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chat_server import Reply, call
from company import SALARY, decide, ended, person
from processes import wait_for
from web import last_event, served

from toolrail.graphs import RunLog

REFUND = {"refund": {"amount": 700}}
SEARCH = {"search_documents": {"query": "salary limit"}}


def logged():
    decisions = RunLog(Path(os.environ["TOOLRAIL_HOME"]) / "runs.db").decisions()
    return [(each["decision"], each["asker"], each["caller"]) for each in decisions]


def told(model):
    results = [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]
    return "\n".join(results)


def marks(asker):
    return [each.get("approval") for each in asker.get("conversations").json()]


@pytest.mark.parametrize("noticed_by", ["inbox", "approval", "card", "list", "withdrawal"])
def test_a_call_is_void_for_good_once_its_asker_loses_a_file(
    site, company, obedient_model, noticed_by
):
    sam, mia = person(site, "sam"), person(site, "mia")
    (card,) = sam.ask(SEARCH | REFUND)["approvals"]
    (item,) = mia.get("inbox").json()
    (company.folder / "public").rename(company.folder / "elsewhere")
    if noticed_by == "inbox":
        assert mia.get("inbox").json() == []
    elif noticed_by == "approval":
        assert decide(mia, item).json()["error"]["code"] == "void"
    elif noticed_by == "card":
        assert sam.read()[0]["cards"][0]["outcome"] == "void"
    elif noticed_by == "list":
        assert marks(sam) == ["void"]
    else:
        assert last_event(sam.decide(card, "withdraw"))["cards"][0]["outcome"] == "void"

    (company.folder / "elsewhere").rename(company.folder / "public")
    assert (mia.get("inbox").json(), decide(mia, item).status_code) == ([], 409)
    assert [each["card"]["outcome"] for each in mia.get("inbox?void=1").json()] == ["void"]
    sam.ask("And now?")
    assert "void" in told(obedient_model) and "did not run" in told(obedient_model)
    assert sam.read()[0]["cards"][0]["outcome"] == "void"
    assert (company.paid, logged()) == ([], [("void", "sam", None)])


def test_a_call_stays_decidable_when_its_asker_loses_a_folder_that_it_never_read(site, company):
    person(site, "sam", "hr").ask({"read_document": {"file": "travel.md"}} | REFUND)
    sam, mia = person(site, "sam"), person(site, "mia")
    assert marks(sam) == ["waiting"]
    decide(mia, *mia.get("inbox").json()).raise_for_status()
    assert (ended(sam)["cards"][0]["outcome"], company.paid) == ("ran", ["sam 700"])
    assert (marks(sam), logged()) == (["decided"], [("approve", "sam", "mia")])


@pytest.mark.parametrize("graph", ["prebuilt", "handbuilt"])
@pytest.mark.parametrize("how", ["button", "question"])
def test_a_withdrawal_is_no_rejection(company, obedient_model, graph, how):
    with served("--graph", graph, config=company.config) as url:
        sam, mia = person(url, "sam"), person(url, "mia")
        (card,) = sam.ask(REFUND)["approvals"]
        (item,) = mia.get("inbox").json()
        if how == "button":
            last_event(sam.decide(card, "withdraw"))
        else:
            sam.ask("Thanks")
        assert sam.read()[0]["cards"][0]["outcome"] == "withdrawn"
        assert (decide(mia, item).status_code, marks(sam)) == (409, [None])
    assert "withdrew" in told(obedient_model) and "did not run" in told(obedient_model)
    assert (company.paid, logged()) == ([], [("withdrawn", "sam", "sam")])


@pytest.mark.parametrize(
    ("kind", "said", "shown"),
    [("reject", "mia rejected", ""), ("edit", "mia edited", "Refunded 5.")],
)
def test_the_model_hears_who_decided(site, obedient_model, kind, said, shown):
    sam, mia = person(site, "sam"), person(site, "mia")
    sam.ask(REFUND)
    decide(mia, *mia.get("inbox").json(), kind, changes={"amount": "5"}).raise_for_status()
    assert ended(sam)["cards"][0]["result"] == shown
    assert said in told(obedient_model)


def test_an_approver_sees_the_questions_that_led_to_a_call(company, serve):
    serve(["Noted.", "Shall I?", Reply(calls=[call("refund", amount=700.0)])])
    with served(config=company.config) as url:
        sam = person(url, "sam")
        for question in ["My own affair", "Refund 700 for the broken lamp", "Yes, do it"]:
            sam.ask(question)
        (item,) = person(url, "mia").get("inbox").json()
    assert (item["earlier"], item["question"]) == (["Refund 700 for the broken lamp"], "Yes, do it")


def test_a_second_call_is_approved_while_the_first_runs(company, serve):
    serve([Reply(calls=[call("refund", amount=1), call("refund", amount=2)]), "Done."])
    tools, hold = company.folder / "tools.py", company.folder / "hold"
    waits = f"    while pathlib.Path({str(hold)!r}).exists(): time.sleep(0.02)\n    return f"
    tools.write_text("import time\n" + tools.read_text().replace("    return f", waits))
    hold.touch()
    with served(config=company.config) as url, ThreadPoolExecutor() as pool:
        sam, mia = person(url, "sam"), person(url, "mia")
        sam.ask("Refund both")
        one, two = mia.get("inbox").json()
        first = pool.submit(decide, mia, one)
        wait_for(lambda: company.paid)
        second = pool.submit(decide, person(url, "max"), two)
        assert decide(person(url, "max"), one).status_code == 409
        with pytest.raises(TimeoutError):
            second.result(0.5)
        hold.unlink()
        assert (first.result().status_code, second.result().status_code) == (200, 200)
        assert ended(sam)["ending"] == "answered"
    assert company.paid == ["sam 1", "sam 2"]


def test_a_groups_name_with_a_comma_gives_no_other_group_after_an_approval(site):
    sam, mia = person(site, "sam", "sales%2Chr"), person(site, "mia")
    sam.ask(REFUND | SEARCH)
    decide(mia, *mia.get("inbox").json()).raise_for_status()
    assert "650" in ended(sam)["text"] and SALARY not in ended(sam)["text"]
