from toolrail.retrievers import KnowledgeBase


def test_an_old_sqlite_searches_tables_as_text_and_says_what_sql_needs(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    (docs := tmp_path / "docs").mkdir()
    (docs / "prices.csv").write_text("item,price\nbolt,3\nnut,2\n")
    (docs / "shop.db").write_bytes(b"SQLite format 3\0")
    kb = KnowledgeBase(tmp_path / "index.db")
    kb.sync(docs)
    assert kb.search("bolt")[0].metadata["source"] == "prices.csv"
    assert "needs SQLite 3.37" in caplog.text and "needs SQLite 3.37" in kb.files()[1].problem
