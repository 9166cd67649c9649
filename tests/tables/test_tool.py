import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agents import calls, play
from langchain_core.runnables import RunnableLambda

from toolrail.documents.tables import query
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import limited_to
from toolrail.tools import knowledge_domain

CONTRACTS = "编号,客户,合同金额(元),签订日期,状态\n" + "".join(
    f"HT{n:03},客户{n},{n * 10000},2024/{n % 12 + 1}/5,{'履行中' if n % 5 else '已逾期'}\n"
    for n in range(1, 301)
)
OVERDUE = "SELECT SUM(合同金额_元) AS 合计 FROM 合同 WHERE 状态 = '已逾期'"


@pytest.fixture
def contracts(desk):
    desk.add("合同.csv", CONTRACTS)
    return desk


def test_a_turn_has_the_sql_in_its_trace_and_the_file_as_its_source(contracts, build):
    model = ScriptedModel([calls(("query_tables", {"sql": OVERDUE})), "91500000 [合同.csv]"])
    state = play(build(model, [contracts.domain]), "逾期合同的金额")
    assert state["steps"][0]["args"] == {"sql": OVERDUE}
    assert state["steps"][0]["result"].endswith(
        "] 合计: 91500000\nIt covers 60 of the 300 rows of 合同."
    )
    assert ([source["source"] for source in state["sources"]], state["warnings"]) == (
        ["合同.csv"],
        [],
    )


def test_the_tool_is_offered_while_the_run_may_see_a_table(desk, build):
    model = ScriptedModel(lambda messages: "Fine.")
    agent = build(model, [desk.domain])

    def offered(**context):
        play(agent, "annual leave", context={"pinned_domains": ["knowledge"], **context})
        return "query_tables" in model.requests[-1].tools

    desk.add("public/leave.md", "Annual leave")
    assert not offered()
    desk.add("hr/pay.csv", "name,pay\nLi,9\n")
    assert offered()
    assert not offered(allowed_folders=["public"])


def test_tables_are_opt_in_and_need_a_knowledge_base(contracts):
    assert "query_tables" not in [tool.name for tool in knowledge_domain(contracts.kb).tools]
    assert (
        knowledge_domain(contracts.kb, name="hr", tables=True).tools[-1].name == "query_tables_hr"
    )
    with pytest.raises(ValueError, match="Only a KnowledgeBase"):
        knowledge_domain(RunnableLambda(list), tables=True)


def test_a_search_describes_a_large_table_and_says_that_rows_are_missing(contracts):
    found = contracts.search("HT120")
    assert "Table 合同 has 300 rows" in found
    assert "- 合同金额_元: 10000 to 3000000\n" in found
    assert "- 状态: '履行中', '已逾期'\n" in found
    assert "more may match" in found
    assert "编号: HT120; 客户: 客户120; 合同金额(元): 1200000" in found


def test_a_search_shows_a_small_table_whole_and_once(desk):
    desk.add("t.csv", "colour of the lamp,watts\n" + "".join(f"red{n},{n}\n" for n in range(30)))
    found = desk.search("lamp colour")
    assert all(found.count(f"\nred{n} | {n}\n") == 1 for n in range(30))
    assert "more may match" not in found


def test_a_search_that_finds_nothing_names_the_tables(contracts):
    assert "合同(编号, 客户, " in contracts.search("overdue contracts")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('SELECT COUNT(*) FROM "合同.csv" WHERE "合同金额(元)" > 250万', "50"),
        ("SELECT COUNT(*) FROM 合同.csv WHERE 合同金额 > '¥2,500,000';", "50"),
        ('```sql\nSELECT COUNT（*） FROM 合同 WHERE 状态 IN ("已逾期") -- all\n```', "60"),
        ("SELECT COUNT(*) FROM 合同 WHERE 签订日期 BETWEEN '2024/2/1' AND '2024年3月31日'", "50"),
        ("SELECT COUNT(*) FROM 合同 WHERE YEAR(签订日期) = 2024 AND QUARTER(签订日期) = 2", "75"),
        ("SELECT COUNT(*) FROM 合同 WHERE strftime('%m', 签订日期) BETWEEN 3 AND '4'", "50"),
        ("SELECT COUNT(*) FROM 合同 WHERE EXTRACT(MONTH FROM 签订日期) IN ('03')", "25"),
        ("SELECT SUM(状态 = '已逾期') / COUNT(*) FROM 合同", "0.2"),
        ("SELECT COUNT(*) / 7 FROM 合同 WHERE 编号 ILIKE 'ht%'", "42.8571"),
        (
            "SELECT MAX(s) FROM (SELECT SUM(合同金额_元) OVER (ROWS 1 PRECEDING) s FROM 合同)",
            "5990000",
        ),
    ],
)
def test_slips_that_have_one_meaning_are_forgiven(contracts, sql, expected):
    assert contracts.value(sql) == expected


@pytest.mark.parametrize(
    ("condition", "count"),
    [("<= '2024-03-31'", 2), ("> '2024-03-31'", 1), ("= '2024-03-31'", 1), ("= '2024-03'", 2)],
)
def test_a_day_or_a_month_stands_for_all_of_it(desk, condition, count):
    desk.add("t.csv", "who,at\nLi,2024-03-01\nWu,2024-03-31 17:30\nXu,2024-04-01 08:00\n")
    assert desk.value(f"SELECT COUNT(*) FROM t WHERE at {condition}") == str(count)


def test_a_bare_list_of_amounts_comes_with_its_sum(desk):
    desk.add("t.csv", "year,cost\n2021,0.10\n2022,0.20\n2023,5\n")
    assert desk.sql("SELECT cost FROM t").endswith("\n5\nTheir sum: 5.3.")
    assert desk.sql("SELECT year FROM t").endswith("\n2023")


@pytest.mark.parametrize(
    "question", ["How many refunds were made between 3 January and 9 February?", "五月发货几次？"]
)
def test_a_question_that_names_a_sheet_is_for_the_documents(desk, question):
    rows = "".join(f"2025-01-{n % 28 + 1:02},{n}\n" for n in range(900))
    desk.add("refunds.csv", "on,total\n" + rows)
    desk.add("发货记录.csv", "日期,数量\n" + rows)
    assert desk.domain.evidence(question) >= 0.65
    assert desk.domain.evidence("What is the capital of Peru?") < 0.5
    with limited_to([]):
        assert desk.domain.evidence(question) == 0


def test_unsorted_groups_come_with_their_extremes(desk):
    desk.add("t.csv", "team,n\nA,5\nB,9\nC,1\nD,9\n")
    grouped = "SELECT team, SUM(n) FROM t GROUP BY team"
    assert "D | 9\nHighest: B, D. Lowest: C." in desk.sql(grouped)
    assert "Highest" not in desk.sql(f"{grouped} ORDER BY 2")


def test_a_miss_comes_back_with_the_nearest_names_and_values(contracts):
    assert "Tables:\n合同(编号, " in contracts.refusal("SELECT * FROM 合约")
    assert "Nearest: 合同金额_元" in contracts.refusal('SELECT SUM("金额总计") FROM 合同')
    where = "SELECT COUNT(*) FROM 合同 WHERE"
    assert "Nearest values: '已逾期'" in contracts.sql(f"{where} 状态 = '逾期'")
    assert "No row has 状态 '逾期'" in contracts.sql(f"{where} 状态 IN ('履行中', '逾期')")
    assert "in the column 状态" in contracts.sql(f"{where} 客户 = '已逾期'")
    assert "'2024-01-05' to '2024-12-05'" in contracts.sql(f"{where} 签订日期 > '2025-01-01'")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM 合同",
        "WITH a AS (SELECT 1) UPDATE 合同 SET 状态 = ''",
        "SELECT 1; DROP TABLE 合同",
        "CREATE TABLE copy AS SELECT * FROM 合同",
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{file}')",
        "SELECT readfile('{file}')",
        "SELECT text FROM passages",
        "SELECT * FROM sqlite_master",
        "SELECT zeroblob(1000000000)",
        "",
    ],
)
def test_it_only_reads_the_tables(contracts, tmp_path, sql):
    assert contracts.refusal(sql.format(file=tmp_path / "other.db"))
    assert not (tmp_path / "other.db").exists()
    assert contracts.value(OVERDUE) == "91500000"


def test_limits_of_rows_and_time(contracts, monkeypatch):
    assert contracts.sql("SELECT 编号 FROM 合同").endswith(
        "HT050\nThe result is cut after 50 rows. Count, group, or select less."
    )
    wide = contracts.sql("SELECT printf('%400s', 编号) || hex(zeroblob(200)) FROM 合同 LIMIT 20")
    assert "cut after 7 rows" in wide
    monkeypatch.setattr(query, "MAX_SECONDS", 0.05)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n"
    assert "was stopped" in contracts.refusal(endless)


def test_queries_over_many_rows_take_turns_and_keep_to_their_folders(contracts, monkeypatch):
    monkeypatch.setattr(query, "_MANY_ROWS", 10)
    contracts.add("public/list.csv", "name,floor\nWu,2\n")
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(contracts.value, [OVERDUE] * 8)) == {"91500000"}
    assert "nothing" in contracts.refusal("SELECT nothing_ FROM 合同")
    with limited_to(["public"]):
        assert contracts.refusal(OVERDUE)


def test_hostile_names_and_cells_stay_text(desk):
    cell = "x'); DROP TABLE t; --"
    desk.add("t`; --.csv", f'sep=,\n"a`""); DROP TABLE t; --",select,Select\n{cell},1,2\n')
    assert desk.sql("SELECT * FROM t").endswith(f"a_DROP_TABLE_t: {cell}\nselect_: 1\nSelect__2: 2")


def test_a_hidden_table_leaves_no_trace(desk):
    desk.add("hr/list.csv", "name,secret\nLi,9\n")
    desk.add("public/list.csv", "name,floor\nWu,2\n")
    assert desk.value("SELECT secret FROM hr_list") == "9"
    with limited_to(["public"]):
        assert desk.value("SELECT name FROM list") == "Wu"
        for table in ("hr_list", '"hr/list.csv"', "sqlite_master", "tables"):
            assert desk.refusal(f"SELECT * FROM {table}").endswith("Tables:\nlist(name, floor)")


def test_tables_follow_the_folder(desk):
    desk.add("t.csv", "a,b\nx,1\n")
    desk.add("t.csv", "a,b\nx,2\n")
    assert desk.value("SELECT SUM(b) FROM t") == "2"
    desk.add("t.csv", b"")
    assert "no table" in desk.refusal("SELECT * FROM t")
    desk.add("t.csv", "a,b\nx,3\n")
    (desk.folder / "t.csv").unlink()
    desk.add("a.md", "Text")
    assert "no table" in desk.refusal("SELECT * FROM t")


def test_an_index_that_release_0_1_wrote_brings_itself_up_to_date(tmp_path):
    """The archive has that release's index of `docs`, to which one document was added."""
    with zipfile.ZipFile(Path(__file__).with_name("index-0.1.0.zip")) as archive:
        archive.extractall(tmp_path)
    with KnowledgeBase(tmp_path / "index.db") as kb:
        assert [kb.search(query)[0].id for query in ("585", "KV2215")] == ["law.md#1", "note"]
        assert kb.sync(tmp_path / "docs").updated == ["law.md", "sales.csv"]
        query_tables = knowledge_domain(kb, tables=True).tools[-1]
        assert "] s: 36200.1\n" in query_tables.invoke("SELECT SUM(金额) s FROM sales")
        assert kb.get_by_ids(["note"])
    assert os.name == "nt" or kb.path.stat().st_mode & 0o777 == 0o600
