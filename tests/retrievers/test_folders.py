"""Several folders in one index, limits on who sees which, and folders that are out of reach."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from langchain_core.documents import Document
from sample_files import TopicEmbeddings

from toolrail.retrievers import KnowledgeBase, SyncReport
from toolrail.retrievers.folders import limited_to

FILES = {
    "hr/pay.md": "The salary of the director, and her leave",
    "hr-public/faq.md": "Ask about leave",
    "public/2024/leave.md": "Annual leave is 12 days",
}


def ids(documents):
    return sorted(document.id for document in documents)


@pytest.fixture
def office(kb, folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    kb.sync(folder)
    return kb


def test_several_folders_are_named_as_the_subfolders_of_one(office, folder):
    assert office.sync(list(folder.iterdir())).added == []
    assert office.sync([folder / "hr", folder / "public/../hr"]) == SyncReport(
        unchanged=["hr/pay.md"], removed=["hr-public/faq.md", "public/2024/leave.md"]
    )


def test_folders_that_would_clash_are_refused(office, folder):
    (folder / "public/hr").mkdir()
    with pytest.raises(ValueError, match="same name"):
        office.sync([folder / "hr", folder / "public/hr"])
    with pytest.raises(ValueError, match="is inside"):
        office.sync([folder / "public/2024", folder / "public"])
    assert office.count() == 3


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["hr"], ["hr/pay.md#1"]),
        ("hr/", ["hr/pay.md#1"]),
        ([Path("./public/2024"), "hr-public"], ["hr-public/faq.md#1", "public/2024/leave.md#1"]),
        (["h", "2024", "%"], []),
        ([], []),
    ],
)
def test_a_search_sees_only_its_folders(office, folders, expected):
    with KnowledgeBase(office.path, TopicEmbeddings()) as hybrid:
        assert ids(hybrid.search("holiday", folders=folders)) == expected
    assert ids(office.search("leave", folders=folders)) == expected
    limited = office.as_retriever(folders=folders)
    assert ids(limited.invoke("leave")) == ids(limited.docs) == expected
    assert ids(asyncio.run(office.as_retriever().ainvoke("leave", folders=folders))) == expected


def test_hidden_files_leave_no_trace(office, folder, tmp_path):
    with KnowledgeBase(tmp_path / "alone.db") as alone:
        alone.sync([folder / "public"])
        assert office.evidence("the director's salary") > 0.5
        with limited_to(["public"]):
            assert office.search("leave salary") == alone.search("leave salary")
            assert (office.files(), office.count()) == (alone.files(), 1)
            assert office.get_by_ids(["hr/pay.md#1"]) == office.passages("hr/pay.md") == []
            assert office.evidence("the director's salary") == 0
            assert office.search("salary", folders=["hr"]) == []


def test_an_added_document_goes_by_its_source(office):
    office.add_documents([Document("bonus", id="public/x", metadata={"source": "hr/crm"})])
    assert ids(office.search("bonus", folders=["hr"])) == ["public/x"]
    with limited_to(["public"]):
        assert office.search("bonus") == office.get_by_ids(["public/x"]) == []


@pytest.mark.parametrize("name", ["", ".", "/srv/hr", "public/../hr"])
def test_a_limit_that_names_no_folder_is_refused(office, name):
    with pytest.raises(ValueError, match="names no folder"):
        office.search("leave", folders=[name])


def test_a_filter_is_refused_and_not_ignored(office):
    retriever = office.as_retriever().bind(filter={"source": "public/2024/leave.md"})
    with pytest.raises(ValueError, match="folders="):
        retriever.invoke("leave")
    with pytest.raises(ValueError, match="folders="):
        asyncio.run(retriever.ainvoke("leave"))


def test_the_files_are_listed_with_their_problems(kb, folder):
    (folder / "a.md").write_text("".join(f"# Rule {n}\ntext\n" for n in range(12)))
    (folder / "b.exe").write_text("code")
    (folder / "c.md").touch()
    kb.sync(folder)
    a, b, c = kb.files()
    assert (a, c) == (("a.md", 12, None), ("c.md", 0, "empty"))
    assert b.problem.startswith("not a supported type")
    assert [p.metadata["heading"] for p in kb.passages("a.md")] == [f"Rule {n}" for n in range(12)]
    (folder / "b.exe").unlink()
    assert kb.sync(folder).removed == []
    assert kb.files() == [a, c]


@pytest.mark.parametrize(
    ("owner", "function", "denied"), [(os, "scandir", "public"), (Path, "read_bytes", "leave.md")]
)
def test_what_cannot_be_read_is_hidden(
    office, folder, monkeypatch, caplog, owner, function, denied
):
    def deny(path):  # permissions would not stop a test that runs as root
        if Path(path).name == denied:
            raise PermissionError(13, "Permission denied")
        return real(path)

    real = getattr(owner, function)
    (folder / "public/2024/leave.md").write_text("Annual leave is 15 days")
    with monkeypatch.context() as patch:
        patch.setattr(owner, function, deny)
        reports = [office.sync(folder), office.sync(folder)]
    assert [report.removed for report in reports] == [["public/2024/leave.md"], []]
    assert all(report.out_of_reach for report in reports)
    assert "Files left out of answers: 1" in caplog.text
    assert office.search("12") == []
    assert office.sync(folder).added == ["public/2024/leave.md"]
    assert [file.name for file in office.files()] == sorted(FILES)


def test_the_last_file_of_a_folder_is_gone_when_it_is_deleted(office, folder):
    shutil.rmtree(folder / "public/2024")
    assert office.sync(folder).removed == ["public/2024/leave.md"]
    assert office.search("12") == []


def test_a_whole_folder_that_cannot_be_read_is_hidden_and_named(office, folder, monkeypatch):
    def deny(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr("os.scandir", deny)
        report = office.sync(folder)
    assert "Permission denied" in report.skipped["."]
    assert (report.out_of_reach, office.count()) == (["."], 0)
    assert set(office.sync(folder).added) == set(FILES)
