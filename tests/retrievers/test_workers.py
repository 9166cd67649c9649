"""Reading in other processes gives the same index, and survives what a reader may do."""

import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
from langchain_text_splitters import RecursiveCharacterTextSplitter
from sample_files import pdf, xlsx

from toolrail.documents import splitting
from toolrail.documents.workers import Stopped, TooSlow, Workers
from toolrail.retrievers import KnowledgeBase, reading

# Python runs this as it starts, so it reaches the workers.
FAULTY_READER = """import os, time
from toolrail.documents.readers import files
read_parts = files.read_parts
def faulty(name, *more):
    if name == "crash.md":
        os.kill(os.getpid(), 9)
    if name == "hang.md":
        open(os.environ["HANGING"], "w").close()
        time.sleep(600)
    return read_parts(name, *more)
files.read_parts = faulty
"""
UNGUARDED = """import sys
from toolrail.retrievers import KnowledgeBase
print("started")
print(len(KnowledgeBase(sys.argv[1]).sync(sys.argv[2]).added))
"""


@pytest.fixture
def always_workers(monkeypatch):
    monkeypatch.setattr(reading, "_WORTH_WORKERS", 0)


@pytest.fixture
def faulty_reader(tmp_path, monkeypatch):
    """The file that appears once the reader hangs."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(FAULTY_READER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("HANGING", str(tmp_path / "hanging"))
    return tmp_path / "hanging"


def stored(kb):
    queries = ["name, problem, warnings FROM files", "* FROM sections", "* FROM passages"]
    queries += ["* FROM tables", "* FROM postings ORDER BY 1, 2"]
    with closing(sqlite3.connect(kb.path)) as db:
        return [db.execute(f"SELECT {query}").fetchall() for query in queries]


def hide_a_column(sheet):
    sheet.column_dimensions["B"].hidden = True


def test_workers_give_the_same_index_warnings_and_progress(
    kb, folder, tmp_path, monkeypatch, caplog
):
    entries = [f"Topic {'x' * n} ........ {n}" for n in range(1, 9)]
    pages = [f"Valve {n} is checked on day {n % 7}.\n阀门{n}每周检查。" for n in range(12)]
    # The contents go on into a page that another worker reads.
    pages[2:4] = ["\n".join(["Contents", *entries[:4]]), "\n".join(entries[4:])]
    (folder / "manual.pdf").write_bytes(pdf(*pages))
    rows = "".join(f"SO-{n},{'华东 ' * 60},{n * 7 % 1000}.5\n" for n in range(2500))
    (folder / "sales.csv").write_text(f"order,region,amount\n{rows}", "utf-8")
    (folder / "pay.xlsx").write_bytes(xlsx([["name", "pay"], ["Li", 9]], change=hide_a_column))
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")
    (folder / "empty.pdf").touch()
    monkeypatch.setattr(reading, "_WORTH_WORKERS", 10**9)
    alone = kb.sync(folder)

    monkeypatch.setattr(reading, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(reading, "_PAGES_PER_CALL", 4)
    caplog.clear()
    steps = []
    with KnowledgeBase(tmp_path / "other.db") as other:
        assert other.sync(folder, lambda *step: steps.append(step)) == alone
        assert stored(other) == stored(kb)
    assert not kb.search("topic") and len(kb.passages("sales.csv")) > 1000
    assert caplog.text.count("hidden columns") == 1
    assert steps == [("Reading", done, 5) for done in range(6)]


def test_a_few_small_files_start_no_process(kb, folder, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    (folder / "a.pdf").write_bytes(pdf("Annual leave"))
    (folder / "b.xlsx").write_bytes(xlsx([["name", "pay"], ["Li", 9]]))
    assert kb.sync(folder).added == ["a.pdf", "b.xlsx"]


def test_a_reader_that_crashes_or_hangs_costs_one_file(kb, folder, faulty_reader, monkeypatch):
    for name in ("a", "crash", "hang", "z"):
        (folder / f"{name}.md").write_text(f"leave {name}")
    monkeypatch.setattr(reading, "_SECONDS", 2)
    before = psutil.Process().children()
    with monkeypatch.context() as patch:
        patch.setattr(reading, "_WORTH_WORKERS", 0)
        report = kb.sync(folder)
    assert report.added == ["a.md", "z.md"]
    assert "exit status" in report.skipped["crash.md"]
    assert "2 seconds" in report.skipped["hang.md"]
    assert psutil.Process().children() == before

    (folder / "hang.md").unlink()
    (folder / "crash.md").touch()  # it is small, and still not tried in this process
    assert list(kb.sync(folder).skipped) == ["crash.md"]
    monkeypatch.delenv("PYTHONPATH")
    (folder / "crash.md").touch()
    assert kb.sync(folder).added == ["crash.md"]


def test_a_worker_that_cannot_start_blames_no_file(kb, folder, always_workers, monkeypatch):
    (folder / "a.md").write_text("leave")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONHOME", str(folder))
        with pytest.raises(OSError, match="Cannot start"):
            kb.sync(folder)
    assert kb.sync(folder).added == ["a.md"]


def test_a_call_returns_raises_or_is_ended():
    with closing(Workers(1)) as workers:
        assert workers.call(print, "noise", seconds=30) is None
        with pytest.raises(ValueError, match="invalid literal"):
            workers.call(int, "x", seconds=30)
        with pytest.raises(TooSlow):  # this holds the interpreter's lock
            workers.call(re.match, "(a+)+$", "a" * 60 + "!", seconds=0.3)
        with pytest.raises(Stopped, match="status 7"):
            workers.call(os._exit, 7, seconds=30)
        assert workers.call(abs, -1, seconds=30) == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_a_script_that_has_no_guard(folder, tmp_path, faulty_reader, ending):
    (folder / "long.md").write_text("Leave is paid. " * 20_000)
    (folder / "hang.md").write_text("hotel")
    (tmp_path / "script.py").write_text(UNGUARDED)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "index.db", folder]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as script:
        while not faulty_reader.exists() and script.poll() is None:
            time.sleep(0.05)
        workers = script.children()
        script.send_signal(ending)
        script.wait(10)
    _, left = psutil.wait_procs(workers, 3)
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
    (folder / "hang.md").rename(folder / "hotel.md")
    assert subprocess.check_output(command, text=True).split() == ["started", "2"]


def test_text_is_split_as_langchain_splits_it():
    rng = random.Random(1)
    separators = [separator.pattern for separator in splitting._SEPARATORS]
    bits = ["word", "x" * 45, "年假", " ", "  ", ". ", "。", "\n", "\n\n", "，", "; ", "?” "]
    for _ in range(500):
        text = "".join(rng.choices(rng.sample(bits, 5), k=60))
        size, overlap = rng.choice([(40, 0), (40, 12), (55, 30)])
        theirs = RecursiveCharacterTextSplitter(
            [*separators, ""], "end", True, chunk_size=size, chunk_overlap=overlap
        )
        assert splitting.split(text, size, overlap) == theirs.split_text(text)
