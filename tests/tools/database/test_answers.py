"""Results, hints and faults of a live database."""

import json
import re
import sqlite3
import subprocess
import sys
import time
import traceback
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from databases import Opened, on
from langchain_core.tools import ToolException
from sqlalchemy import make_url

from toolrail.tools import database_domain
from toolrail.tools.database import database_domains

DIGITS = " UNION ALL ".join(f"SELECT {digit} AS n" for digit in range(10))
BILLIONS = ", ".join(f"digits AS d{place}" for place in range(11))
RUNNING = {
    "postgresql": "SELECT 1 FROM pg_stat_activity WHERE application_name = 'toolrail'"
    " AND state = 'active'",
    "mariadb": "SELECT 1 FROM information_schema.processlist WHERE id != connection_id()"
    " AND command = 'Query'",
}


@pytest.fixture
def digits(db):
    db.run(f"CREATE TABLE digits AS {DIGITS}")
    return db


def test_a_result_is_cited_with_its_query_and_rows(db):
    sql = "SELECT count(*) AS n FROM orders WHERE status = 'returned'"
    result = db.open().call(sql)
    [source] = result.artifact
    assert result.content == f"[{source.id}] n: 1"
    assert (source.metadata["source"], source.metadata["heading"]) == ("shop", "orders")
    assert sql in source.page_content
    assert "2 | 1 | returned | 20.5" in source.page_content
    data = source.metadata["result"]
    assert (data["sql"], data["columns"], data["behind"]["count"]) == (sql, ["n"], 1)


def test_a_result_is_plain_data_and_counts_the_rows_behind_it(digits):
    result = digits.open().call("SELECT sum(total) FROM orders, digits")
    data = json.loads(json.dumps(result.artifact[0].metadata["result"]))
    assert (len(data["behind"]["rows"]), data["behind"]["count"]) == (5, 30)
    assert [check["kind"] for check in data["checks"]] == ["join_repeats"]


def test_rows_keep_their_order_and_equal_names(db):
    sql = "SELECT o.id, c.id, c.name FROM orders o JOIN customers c ON c.id = o.customer_id"
    rows = db.open().ask(f"{sql} ORDER BY o.id DESC").splitlines()
    assert rows == ["id | id | name", "3 | 2 | 李雷", "2 | 1 | Ann", "1 | 1 | Ann"]


@on("postgresql", "mariadb")
def test_decimals_stay_exact(db):
    db.run("INSERT INTO orders (id, total) VALUES (4, 12345678901234567890.01)")
    assert db.open().ask("SELECT sum(total) AS t FROM orders") == "t: 12345678901234567925.76"


@on("postgresql", "mariadb")
def test_values_read_as_the_server_writes_them(db):
    cases = {
        "postgresql": {
            "age('2025-03-01', '2024-01-01')": "1 year 2 mons",
            "'infinity'::date": "infinity",
            "ARRAY[1.10, 2]": "{1.10,2}",
            "'{\"a\": 0.10}'::jsonb": '{"a": 0.10}',
        },
        "mariadb": {"CAST('26:00:00' AS TIME)": "26:00:00", "5--3": "8"},
    }
    if db.kind == "mariadb":
        db.run("CREATE TABLE flags (paid BIT)", "INSERT INTO flags VALUES (1)")
        assert db.open().ask("SELECT paid FROM flags") == "paid: 1"
    shop = db.open()
    for value, text in cases[db.kind].items():
        assert shop.ask(f"SELECT {value} AS v") == f"v: {text}"


@pytest.mark.parametrize("limit", ["", " LIMIT 9000000000"])
def test_only_the_first_rows_are_fetched(digits, limit):
    shop = digits.open()
    shop.ask("SELECT 1")
    tracemalloc.start()
    try:
        text = shop.ask(f"SELECT d0.n, d1.n FROM {BILLIONS}{limit}")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    assert "cut after 50 rows" in text
    assert "cut" not in shop.ask("SELECT a.n, b.n FROM digits a, digits b LIMIT 50")


def test_a_slow_query_is_cancelled_on_the_server(digits):
    shop = digits.open(timeout=0.3)
    with pytest.raises(ToolException, match=r"stopped after 0\.3 seconds"):
        shop.ask(f"SELECT sum(d0.n * d10.n) FROM {BILLIONS}")
    assert digits.kind == "sqlite" or not digits.run(RUNNING[digits.kind])


def test_an_error_names_what_there_is(db):
    shop = db.open()
    with pytest.raises(ToolException, match=r"(?s)Nearest: total.*orders\(id int"):
        shop.ask("SELECT totl FROM orders")
    with pytest.raises(ToolException, match=r"(?s)Nearest: customers.*customers\(id int"):
        shop.ask("SELECT * FROM customer")
    with pytest.raises(ToolException, match="read-only"):
        shop.ask("DELETE FROM orders")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT '\0'",
        "SELECT '\ud800",
        "SELECT " + "(" * 5000,
        "SELECT 1" + " " * 50_000,
        "'",
        "SELECT",
    ],
)
def test_broken_text_is_an_ordinary_error(db, sql):
    for shop in (db.open(), db.open(tables=["orders"])):
        with pytest.raises(ToolException):
            shop.ask(sql)


def test_a_value_that_no_row_has_gets_the_nearest(db):
    shop = db.open()
    text = shop.ask("SELECT count(*) AS n FROM orders o WHERE o.status = 'shiped'")
    assert "No row has status 'shiped'. Nearest values: 'shipped'" in text
    assert shop.ask("SELECT * FROM orders WHERE status = 'shipped' AND id = 2") == "No rows."


def test_a_division_that_drops_the_fraction_is_flagged(db):
    shop = db.open()
    result = shop.call("SELECT sum(quantity) / count(*) AS mean FROM orders")
    is_wrong = db.kind != "mariadb"
    assert ("mean: 2\nCheck: " in result.content) == is_wrong
    assert bool(result.artifact[0].metadata["toolrail_warnings"]) == is_wrong
    assert "Check" not in shop.ask("SELECT sum(quantity) * 1.0 / count(*) FROM orders")
    assert "Check" not in shop.ask("SELECT sum(total) / count(*) FROM orders")


@on("sqlite")
def test_a_misspelt_name_that_sqlite_takes_for_text_is_flagged(db):
    shop = db.open()
    assert 'Check: "totl" is no column' in shop.ask('SELECT sum("totl") FROM orders')
    assert shop.ask('SELECT count("id") AS n FROM orders WHERE status = "shipped"') == "n: 2"


@on("sqlite")
def test_commits_that_are_still_in_the_log_are_read(db):
    with closing(sqlite3.connect(db.name, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        shop = db.open()
        writer.execute("INSERT INTO orders (id) VALUES (4)")
        assert shop.ask("SELECT count(*) AS n FROM orders") == "n: 4"


def test_calls_may_run_side_by_side(db):
    shop = db.open()
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda n: shop.ask(f"SELECT {n} AS n"), range(12)))
        assert len(set(pool.map(shop.describe, ["the orders"] * 8))) == 1
    assert texts == [f"n: {n}" for n in range(12)]


@on("postgresql", "mariadb")
def test_a_crash_costs_only_the_calls_during_it(digits):
    db, shop = digits, digits.open()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(shop.ask, f"SELECT sum(d0.n * d10.n) FROM {BILLIONS}")
        while not running.done() and not db.run(RUNNING[db.kind]):
            time.sleep(0.05)
        db.server.crash()
        try:
            for call in (running.result, lambda: shop.ask("SELECT 1"), shop.describe):
                with pytest.raises(ToolException, match=r"^Cannot use .*server is running.*\.$"):
                    call()
        finally:
            db.server.start()
    assert shop.ask("SELECT count(*) AS n FROM orders") == "n: 3"


def refusal(url):
    with pytest.raises((ValueError, OSError)) as error:
        database_domain(url)
    assert "\n" not in str(error.value)
    assert "s3cret" not in "".join(traceback.format_exception(error.value))
    return str(error.value)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("shop.db", "sqlite:///file.db"),
        ("postgresql:/ann:s3cret@127.0.0.1/shop", "postgresql://user"),
        ("postgresql://ann:s3cret/shop", "postgresql://user"),
        ("oracle://ann:s3cret@127.0.0.1:{port}/shop", "PostgreSQL, MySQL"),
        ("postgresql://ann:a@s3cret@127.0.0.1:{port}/shop", "%40"),
        ("mysql://ann:s3cret@127.0.0.1:{port}", "names no database"),
        ("postgres://ann:s3cret@127.0.0.1:{port}/shop", "server is running"),
        ("postgresql+psycopg2://127.0.0.1:{port}/shop?password=s3cret", "server is running"),
        ("mariadb://ann:s3cret@127.0.0.1:{port}/shop", "server is running"),
        ("mysql://ann:s3cret@127.0.0.1:{port}/shop?sslmode=on", "sslmode"),
        ("sqlite:///{folder}/missing.db", "There is no file"),
        ("sqlite://", "There is no file"),
        ("sqlite:///{folder}/text.db", "file is a SQLite database"),
    ],
)
def test_a_wrong_url_is_one_line_with_no_password(url, advice, tmp_path, closed_port):
    (tmp_path / "text.db").write_text("not a database" * 20)
    assert advice in refusal(url.format(port=closed_port, folder=tmp_path))
    assert not (tmp_path / "missing.db").exists()


@pytest.mark.parametrize(("driver", "scheme"), [("psycopg", "postgres"), ("pymysql", "mysql")])
def test_a_missing_driver_names_the_extra(driver, scheme, monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, driver, None)
    assert f".[{scheme}]" in refusal(f"{scheme}://ann:s3cret@127.0.0.1:{closed_port}/shop")


@on("postgresql", "mariadb")
def test_a_refused_login_says_so(db):
    url = make_url(db.url).set(username="nobody", password="s3cret")
    assert "user and password" in refusal(url.render_as_string(hide_password=False))


@on("postgresql", "mariadb")
def test_a_role_sees_what_it_was_granted_and_a_superuser_is_warned_of(db, caplog):
    db.open()
    assert "superuser" in caplog.text
    assert "hunter2" not in caplog.text
    caplog.clear()
    role = f"reader_{db.name}"
    user = role if db.kind == "postgresql" else f"{role}@localhost"
    db.run(
        f"CREATE USER {user} {'PASSWORD' if db.kind == 'postgresql' else 'IDENTIFIED BY'} 'a@b'",
        f"GRANT SELECT ON orders TO {user}",
        f"GRANT SELECT (id, name) ON customers TO {user}",
    )
    url = make_url(db.url).set(username=role, password="a@b").render_as_string(hide_password=False)
    shop = Opened(database_domain(url))
    assert not caplog.text
    schema = shop.describe()
    assert "-> customers.id" in schema
    assert "name varchar" in schema
    assert not re.search("salaries|city", schema)
    with pytest.raises(ToolException, match="no table salaries that you may read"):
        shop.ask("SELECT * FROM salaries")


def test_several_databases_stand_under_their_names(tmp_path):
    for name in ("shop", "人事 100%"):
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as file:
            file.execute("CREATE TABLE t (a)")
    shop, staff = (f"sqlite:///{tmp_path}/{name}.db" for name in ("shop", "人事 100%"))
    domains = database_domains([f"{shop} {staff}\n", f"copy={shop}"], {})
    assert [domain.name for domain in domains] == ["shop", "人事 100%", "copy"]
    names = {tool.name for domain in domains for tool in domain.tools}
    assert len(names) == 6
    assert all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name) for name in names)
    with pytest.raises(ValueError, match="NAME=URL"):
        database_domains([shop, shop], {})


def test_importing_the_tools_loads_no_database_library():
    program = "import sys, toolrail.tools; sys.exit('sqlalchemy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
