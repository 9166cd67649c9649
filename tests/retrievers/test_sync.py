import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from langchain_core.documents import Document

from toolrail.documents.readers import files as readers
from toolrail.retrievers import KnowledgeBase, SyncReport, sync, tokenizer


def ids(kb, query):
    return [document.id for document in kb.search(query)]


def test_the_report_says_what_changed(kb, folder):
    (folder / "子 目录").mkdir()
    for name in ("a.md", "b.md", "子 目录/c.txt"):
        (folder / name).write_text("leave")
    assert kb.sync(folder) == SyncReport(added=["a.md", "b.md", "子 目录/c.txt"])
    (folder / "a.md").write_text("hotel")
    (folder / "b.md").unlink()
    (folder / "子 目录/c.txt").touch()
    assert kb.sync(folder) == SyncReport([], ["a.md"], ["b.md"], ["子 目录/c.txt"])
    assert ids(kb, "leave") == ["子 目录/c.txt#1"]


def test_only_changed_files_are_opened(kb, folder, monkeypatch):
    monkeypatch.setattr(sync, "_COARSEST_CLOCK_NS", 0)
    for name in "abc":
        (folder / f"{name}.md").write_text("leave")
    kb.sync(folder)
    (folder / "b.md").write_text("a hotel")
    calls = []
    kb.sync(folder, lambda *call: calls.append(call))
    assert calls == [("Reading", 0, 1), ("Reading", 1, 1)]


def test_an_edit_that_keeps_the_size_and_time_is_seen(kb, folder):
    file = folder / "a.md"
    for text in ("leave", "hotel"):
        file.write_text(text)
        os.utime(file, (1, 1))
        kb.sync(folder)
        assert ids(kb, text) == ["a.md#1"]


def test_any_history_ranks_as_a_fresh_build(kb, folder, tmp_path):
    rng = random.Random(0)
    words = ["leave", "hotel", "年假", "报销", "contract"]
    for step in range(40):
        file = folder / f"{rng.randrange(5)}.md"
        bodies = [" ".join(rng.choices(words, k=2)) for _ in range(rng.randrange(6))]
        file.write_text("".join(f"# Rule\n{body}\n" for body in bodies), "utf-8")
        if rng.random() < 0.2:
            file.unlink()
        kb.sync(folder)
        with KnowledgeBase(tmp_path / f"{step}.db") as fresh:
            fresh.sync(folder)
            for word in words:
                assert kb.search(word, 4) == fresh.search(word, 4)


def test_a_missing_folder_does_not_empty_the_index(kb, folder):
    (folder / "a.md").write_text("leave")
    kb.sync(folder)
    with pytest.raises(NotADirectoryError, match="is a file"):
        kb.sync(folder / "a.md")
    with pytest.raises(ValueError, match="empty"):
        kb.sync("")
    shutil.rmtree(folder)
    with pytest.raises(FileNotFoundError, match="no folder"):
        kb.sync(folder)
    assert ids(kb, "leave") == ["a.md#1"]


def test_a_moved_folder_is_unchanged_and_added_documents_stay(kb, folder, tmp_path):
    (folder / "a.md").write_text("leave")
    kb.add_documents([Document("leave", id="own", metadata={"source": "a.md"})])
    kb.sync(folder)
    moved = folder.rename(tmp_path / "moved")
    assert kb.sync(moved) == SyncReport(unchanged=["a.md"])
    (moved / "a.md").unlink()
    kb.sync(moved)
    assert ids(kb, "leave") == ["own"]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_what_is_not_read(folder, tmp_path):
    (folder / ".git").mkdir()
    (tmp_path / "outside").mkdir()
    for name in (".env.md", ".git/a.md", "~$lock.md", "../outside/secret.md"):
        (folder / name).write_text("secret")
    (folder / "file.md").symlink_to(tmp_path / "outside/secret.md")
    (folder / "dir").symlink_to(tmp_path / "outside")
    (folder / "to-hidden.md").symlink_to(".env.md")
    (folder / "self.md").symlink_to("self.md")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe.md")
    with KnowledgeBase(folder / "index.db") as kb:
        assert set(kb.sync(folder).skipped) == {"file.md", "dir", "to-hidden.md", "self.md"}
        assert kb.count() == 0


def test_new_readers_and_a_new_tokeniser_take_effect(kb, folder, monkeypatch):
    (folder / "a.md").write_text("leave")
    kb.sync(folder)
    kb.add_documents([Document("hotel", id="own")])
    monkeypatch.setattr(tokenizer, "VERSION", tokenizer.VERSION + 1)
    monkeypatch.setattr(tokenizer, "_remembered_terms", lambda word: word[0])
    monkeypatch.setattr(readers, "VERSION", readers.VERSION + 1)
    with KnowledgeBase(kb.path) as reopened:
        assert ids(reopened, "hat") == ["own"]
        assert reopened.sync(folder).updated == ["a.md"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "newer"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_newer_or_foreign_database_is_refused(kb, statement, message):
    kb.close()
    with closing(sqlite3.connect(kb.path)) as db:
        db.execute(statement)
    before = kb.path.read_bytes()
    with pytest.raises(ValueError, match=message):
        KnowledgeBase(kb.path)
    assert kb.path.read_bytes() == before


def test_a_path_that_is_no_index(tmp_path):
    (tmp_path / "notes").write_text("my notes " * 99)
    with pytest.raises(ValueError, match="another kind of file"):
        KnowledgeBase(tmp_path / "notes")
    with pytest.raises(OSError, match="Cannot use the index"):
        KnowledgeBase(tmp_path)
    with pytest.raises(ValueError, match="file"):
        KnowledgeBase(":memory:")
