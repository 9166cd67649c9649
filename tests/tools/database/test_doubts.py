"""Figures that a live database gives with no error, though they are not the ones meant."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import joins
import pytest
from databases import Opened, Sample, on
from langchain_core.tools import ToolException
from sqlalchemy import make_url

from toolrail.models import chat_model
from toolrail.tools import database_domain


def checks(shop, sql):
    return "\n".join(re.findall("^Check: (.*)", shop.ask(sql), re.MULTILINE))


def as_user(db, name):
    url = make_url(db.url).set(username=name, password="pw")
    return Opened(database_domain(url.render_as_string(hide_password=False)))


@pytest.mark.parametrize("has_keys", [True, False])
def test_only_a_join_that_repeats_rows_is_doubted(empty, has_keys):
    for name, (columns, *rows) in joins.shop(3).items():
        parts = [f"{c} {'VARCHAR(20)' if c == 'name' else 'INTEGER'}" for c in columns]
        if has_keys and name in joins.KEYS:
            parts.append(f"PRIMARY KEY ({joins.KEYS[name]})")
        values = ", ".join(map(str, rows))
        empty.run(
            f"CREATE TABLE {name} ({', '.join(parts)})", f"INSERT INTO {name} VALUES {values}"
        )
    shop = empty.open()
    assert not [sql for sql in joins.queries(joins.ORDINARY, 3) if checks(shop, sql)]
    repeating = joins.queries(joins.REPEATING, 3)
    assert not [sql for sql in repeating if "join repeats" not in checks(shop, sql)]


def test_a_join_whose_check_runs_out_of_time_is_doubted(db, monkeypatch):
    sql = "SELECT SUM(c.id) FROM customers c JOIN orders ON customer_id = c.id WHERE total < 20"
    assert not checks(db.open(), sql)
    monkeypatch.setattr("toolrail.tools.database.queries._CHECK_SECONDS", -60)
    assert "could not be checked" in checks(db.open(), sql)


def test_joins_are_checked_whatever_the_names_and_beside_secrets(empty):
    empty.run(
        'CREATE TABLE "Big Orders" ("No" INTEGER, "Net Sum" INTEGER, api_key TEXT)',
        'CREATE TABLE "明细" ("No" INTEGER)',
        """INSERT INTO "Big Orders" VALUES (1, 100, 'k'), (2, 50, 'k')""",
        'INSERT INTO "明细" VALUES (1), (1), (1), (2)',
    )
    sql = 'SELECT SUM("Net Sum") FROM "Big Orders" JOIN 明细 ON 明细."No" = "Big Orders"."No"'
    assert "rows of Big Orders, up to 3 times" in checks(empty.open(), empty.quoted(sql))


@on("postgresql")
def test_a_filter_and_another_schema_are_followed(db):
    db.run("CREATE SCHEMA old", "CREATE TABLE old.orders AS SELECT * FROM orders")
    sql = "SELECT SUM(c.id) {} FROM customers c JOIN old.orders ON orders.customer_id = c.id"
    assert "up to 2 times" in checks(db.open(), sql.format(""))
    assert not checks(db.open(), sql.format("FILTER (WHERE status = 'shipped')"))


@on("sqlite", "mariadb")
def test_a_sum_over_text_is_doubted_only_if_it_misreads(empty):
    empty.run(
        "CREATE TABLE bills (id INTEGER, amount VARCHAR(20))",
        "INSERT INTO bills VALUES (1, '1,200.50'), (2, '3,400'), (3, '80')",
    )
    shop = empty.open()
    for value in ("amount", "amount * 2", "CAST(amount AS DECIMAL)", "COALESCE(amount, 0)"):
        assert "1,200.50" in checks(shop, f"SELECT SUM({value}) FROM bills")
    assert checks(shop, "SELECT COUNT(*) FROM bills WHERE amount + 0 > 1000")
    assert checks(shop, "WITH b AS (SELECT amount AS a FROM bills) SELECT AVG(a) FROM b")
    assert shop.ask("SELECT SUM(amount) AS n FROM bills WHERE id = 3") == "n: 80"
    assert shop.ask("SELECT SUM(REPLACE(amount, ',', '')) AS n FROM bills") == "n: 4680.5"


@on("sqlite")
def test_text_in_a_column_of_numbers_is_found(db):
    db.run("INSERT INTO orders (id, total) VALUES (4, '1,200')")
    assert "'1,200'" in checks(db.open(), "SELECT TOTAL(total) FROM orders")


@on("sqlite", "postgresql")
def test_a_division_is_doubted_only_if_it_loses_a_fraction(db):
    shop = db.open()
    counts = "WITH c AS (SELECT status, COUNT(*) AS n FROM orders GROUP BY 1)"
    share = f"{counts} SELECT n / (SELECT COUNT(*) FROM orders) AS share FROM c ORDER BY n"
    assert "share is 0, and 0.3333" in checks(shop, share)
    assert checks(shop, "SELECT id FROM orders WHERE quantity / 4 > 0")
    assert not checks(shop, "SELECT quantity / 2, '1/2' FROM orders WHERE id > 1")
    assert not checks(shop, "SELECT total / 3 FROM orders WHERE id < 3")
    assert "1.25" in shop.ask("SELECT total / 4 FROM orders WHERE id = 3")


@on("mariadb")
def test_added_times_and_cut_lists_are_doubted(db):
    db.run("CREATE TABLE shifts (spent TIME)", "INSERT INTO shifts VALUES ('0:45'), ('0:45')")
    shop = db.open()
    assert "type time" in checks(shop, "SELECT SUM(spent) FROM shifts")
    assert shop.ask("SELECT SUM(TIME_TO_SEC(spent)) AS s FROM shifts") == "s: 5400"
    assert "cut" in checks(shop, "SELECT LENGTH(GROUP_CONCAT(REPEAT('x', 900000))) FROM shifts")


@on("postgresql")
def test_row_level_security_is_named_where_it_applies(db):
    role = f"reader_{db.name}"
    db.run(
        f"CREATE USER {role} PASSWORD 'pw'",
        f"GRANT SELECT ON orders, customers TO {role}",
        "ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
    )
    reader = as_user(db, role)
    assert "Row-level security applies to orders" in checks(reader, "SELECT COUNT(*) FROM orders")
    assert not checks(reader, "SELECT COUNT(*) FROM customers")
    assert not checks(db.open(), "SELECT COUNT(*) FROM orders")


def test_the_schema_names_the_time_zone(db):
    zones = {"sqlite": "UTC", "postgresql": "Asia/Shanghai, now UTC+08:00", "mariadb": "UTC-03:30"}
    if db.kind == "postgresql":
        db.run(f"ALTER DATABASE {db.name} SET timezone = 'Asia/Shanghai'")
    if db.kind == "mariadb":
        db.url += "?init_command=SET time_zone = '-03:30'"
    assert zones[db.kind] in db.open().describe().splitlines()[0]


@on("mariadb")
def test_an_administrator_through_a_role_is_warned_of(db, caplog):
    user, role = f"u_{db.name}", f"r_{db.name}"
    db.run(
        f"CREATE USER {user}@localhost IDENTIFIED BY 'pw'",
        f"CREATE ROLE {role}",
        f"GRANT SELECT, FILE ON *.* TO {role}",
        f"GRANT {role} TO {user}@localhost",
        f"SET DEFAULT ROLE {role} FOR {user}@localhost",
    )
    as_user(db, user)
    assert "superuser" in caplog.text


def test_a_column_named_like_any_keyword_is_read_as_it_is_shown(empty):
    listings = {
        "postgresql": "SELECT word FROM pg_get_keywords()",
        "mariadb": "SELECT lower(word) FROM information_schema.keywords",
        "sqlite": "VALUES ('nothing'), ('returning'), ('current_date'), ('window'), ('qualify')",
    }
    words = {word for (word,) in empty.run(listings[empty.kind]) if word.isidentifier()}
    words = sorted(words | {"system_user"})
    definitions = ", ".join(f'"{word}" INTEGER' for word in words)
    empty.run(
        f"CREATE TABLE t ({definitions})", f"INSERT INTO t VALUES ({'7, ' * (len(words) - 1)}7)"
    )
    shop = empty.open()
    names = re.findall(r"([\w\"`]+) int\b", shop.describe("t"))
    assert len(names) > 0.95 * len(words)  # less those that are named like secrets

    def misread(some):
        sql = f"SELECT {', '.join(some)} FROM t WHERE {' = 7 AND '.join(some)} = 7"
        try:
            if shop.ask(sql).count(": 7") == len(some):
                return []
        except ToolException:
            pass
        return some if len(some) == 1 else misread(some[::2]) + misread(some[1::2])

    wrong = []
    for at in range(0, len(names), 40):
        wrong += misread(names[at : at + 40])
    assert " ".join(sorted(wrong)) == ""


READ_AS_NOBODY = """
import os, sys
from toolrail.tools import database_domain

database_domain("sqlite:///warm.db").tools[0].invoke("SELECT count(*) FROM t")  # loads the modules
if os.geteuid() == 0:  # who may write anywhere
    os.setuid(65534)
print(database_domain(sys.argv[1]).tools[0].invoke("SELECT count(*) AS n FROM t"))
"""


@pytest.mark.skipif(os.name == "nt", reason="a folder's mode does not stop writes")
@pytest.mark.parametrize("is_open", [False, True])
def test_a_file_in_wal_mode_is_read_in_a_read_only_folder(tmp_path, is_open):
    Sample("sqlite", f"sqlite:///{tmp_path}/warm.db").run("CREATE TABLE t (a)")
    with TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/a.db")) as writer:
        writer.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)"
        )
        if not is_open:
            writer.close()
        Path(folder).chmod(0o555)
        command = [sys.executable, "-c", READ_AS_NOBODY, f"sqlite:///{folder}/a.db"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("n: 1\n"), done.stderr


def test_the_model_learns_every_database_and_its_tables(build, serve, tmp_path):
    domains = []
    for name in ("north", "south", "east", "west"):
        sample = Sample("sqlite", f"sqlite:///{tmp_path}/{name}.db")
        sample.run(*(f"CREATE TABLE {name}_{n} (a)" for n in range(20)))
        domains.append(database_domain(sample.url, description=f"The {name} office."))
    server = serve(["好。"])
    build(chat_model(), domains).invoke({"messages": [("user", "上个月招了多少人？")]})
    for name in ("north", "south", "east", "west"):
        assert f"{name}_19" in str(server.requests[0]["tools"])
