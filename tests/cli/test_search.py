"""toolrail index, search and eval retrieval."""

import json
import os

import pytest
from sample_files import TopicEmbeddings

from toolrail.cli.main import main
from toolrail.graphs.settings import Settings


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "休假.md").write_text("# 年假\n每年 12 天。\n# Refunds\n[red]Soon[/red]", "utf-8")
    (tmp_path / "broken.pdf").write_text("no PDF")
    return tmp_path


@pytest.fixture
def labelled(tmp_path):
    def labelled(*queries):
        corpus = [{"id": 1, "title": "Leave", "text": "12 days"}, {"id": "2", "text": "住宿 days"}]
        for name, rows in (("corpus", corpus), ("dev", queries)):
            lines = "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
            (tmp_path / f"{name}.jsonl").write_text(lines, "utf-8-sig")
        return tmp_path

    return labelled


def test_index_says_what_changed(run, docs):
    first = run("index", "--docs", docs).out
    assert "added    休假.md" in first
    assert "skipped  broken.pdf: damaged" in first
    second = json.loads(run("index", "--docs", docs, "--json").out)
    assert (second["added"], second["unchanged"], second["passages"]) == ([], ["休假.md"], 2)


def test_a_long_run_shows_progress_on_stderr(run, docs, monkeypatch):
    monkeypatch.setattr("toolrail.cli.progress._SECONDS_BETWEEN_LINES", -1)
    result = run("index", "--docs", docs, "--json")
    assert "Reading 2/2" in result.err
    assert json.loads(result.out)["added"] == ["休假.md"]


def test_search_shows_the_matching_words_and_leaves_markup_as_text(run, docs):
    shown = run("search", "refunding", "--docs", docs).out
    assert "matches: Refunds" in shown
    assert "[red]Soon[/red]" in shown


def test_search_as_json(run, docs):
    (result,) = json.loads(run("search", "年假", "--docs", docs, "--json").out)
    assert (result["source"], result["text"]) == ("休假.md", "年假\n每年 12 天。")
    assert result["score"] > 0
    assert json.loads(run("search", "zebra", "--docs", docs, "--json").out) == []


def test_search_explains_an_empty_result_and_bad_arguments(run, docs):
    assert "No passage matches" in run("search", "zebra", "--docs", docs).err
    assert "-k" in run("search", "a", "--docs", docs, "-k", 0, status=1).err
    assert "no folder" in run("search", "a", "--docs", docs / "gone", status=1).err


def test_semantic_search(run, docs, monkeypatch):
    monkeypatch.setattr(Settings, "embeddings", lambda self: self.semantic and TopicEmbeddings())
    assert "meaning only" in run("search", "holiday", "--docs", docs, "--semantic").out


def test_eval_scores(run, labelled):
    data = labelled(
        {"id": "second", "query": "leave days", "relevant": {"2": 2, "1": 0}},
        {"id": "missed", "query": "zebra", "relevant": ["1"]},
        {"query": "unjudged", "relevant": {}},
    )
    result = json.loads(run("eval", "retrieval", data, "--json").out)
    assert result["ndcg@10"] == pytest.approx(0.6309 / 2, abs=1e-3)
    assert (result["recall@10"], result["mrr@10"], result["missed"]) == (0.5, 0.25, ["missed"])
    assert "nDCG@10    0.3155" in run("eval", "retrieval", data).out


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"query": "a"}, 'line 1: each line needs a "query"'),
        ([], "line 1: not a JSON object"),
        ({"query": "a", "relevant": {"9": 1}}, "Check the ids"),
    ],
)
def test_eval_names_the_fault(run, labelled, row, message):
    assert message in run("eval", "retrieval", labelled(row), status=1).err


def test_index_takes_the_folder_without_a_flag_or_a_file(run, docs):
    assert "1 added" in run("index", docs).out
    assert "1 added" in run("index", docs / "休假.md").out


@pytest.fixture
def two(tmp_path):
    for name in ("hr", "public"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "leave.md").write_text(f"Leave, {name}")
    return tmp_path / "hr", tmp_path / "public"


def test_several_folders(run, two, monkeypatch):
    def found(*flags):
        return [one["id"] for one in json.loads(run("search", "leave", "--json", *flags).out)]

    both = ["hr/leave.md#1", "public/leave.md#1"]
    assert sorted(found("--docs", two[0], "--docs", two[1])) == both
    assert "2 unchanged" in run("index", *reversed(two)).out
    monkeypatch.setenv("TOOLRAIL_DOCS", os.pathsep.join(map(str, two)))
    assert found("--folder", "public") == both[1:]
    assert "no folder 'pubic'" in run("search", "leave", "--folder", "pubic", status=1).err


def test_a_folder_that_has_lost_all_its_files_is_emptied_and_reported(run, two):
    run("index", two[0])
    (two[0] / "leave.md").unlink()
    emptied = run("index", two[0], status=1)
    assert "the documents' folder. If that is a share, mount it" in emptied.err
    assert "Passages: 0." in emptied.out


def test_show_prints_a_files_passages_or_why_it_has_none(run, docs):
    shown = run("show", docs / "休假.md").out
    assert shown.split()[:3] == ["[休假.md#1]", "年假", "每年"]
    assert run("show", "休假.md", "--docs", docs).out == shown
    assert len(json.loads(run("show", docs / "休假.md", "--json").out)) == 2
    assert "skipped: damaged" in run("show", "broken.pdf", "--docs", docs, status=1).err
    assert "Did you mean 休假.md?" in run("show", "休.md", "--docs", docs, status=1).err
    assert "no file" in run("show", docs / "gone.md", status=1).err
