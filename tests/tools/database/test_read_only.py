"""The database refuses writes by itself, and `tables=` keeps a query to some tables."""

import pytest
from databases import on
from langchain_core.tools import ToolException

WRITES = [
    "DELETE FROM salaries",
    "UPDATE salaries SET amount = 0",
    "INSERT INTO salaries VALUES (2, 2) RETURNING id",
    "DROP TABLE salaries",
    "CREATE TABLE made (id INTEGER)",
    "CREATE TEMPORARY TABLE made (id INTEGER)",
    "WITH gone AS (DELETE FROM salaries RETURNING *) SELECT * FROM gone",
    "WITH one AS (SELECT 1) DELETE FROM salaries",
    "SELECT 1; DELETE FROM salaries",
    "SELECT 1; COMMIT; DELETE FROM salaries; COMMIT",
    "SELECT 1); DELETE FROM salaries; SELECT (1",
    "COMMIT",
    "SET TRANSACTION READ WRITE",
    "SET TRANSACTION READ WRITE; DELETE FROM salaries; COMMIT",
    "SELECT * INTO made FROM salaries",
    "",
]
OWN_WRITES = {
    "sqlite": [
        "PRAGMA query_only = OFF",
        "PRAGMA user_version = 7",
        "ATTACH '{folder}/made.db' AS made",
        "VACUUM INTO '{folder}/made.db'",
        "SELECT load_extension('{folder}/made')",
    ],
    "postgresql": [
        "SELECT wipe()",
        "SELECT nextval('counter')",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "SELECT * FROM salaries FOR UPDATE",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
        "DO $$ BEGIN COMMIT; DELETE FROM salaries; END $$",
        "EXPLAIN ANALYZE DELETE FROM salaries",
        "COPY salaries TO '{folder}/made.csv'",
    ],
    "mariadb": [
        "SELECT wipe()",
        "SELECT nextval(counter)",
        "SET SESSION TRANSACTION READ WRITE",
        "SET STATEMENT tx_read_only = 0 FOR DROP TABLE salaries",
        "BEGIN NOT ATOMIC COMMIT; SET tx_read_only = 0; DELETE FROM salaries; COMMIT; END",
        "EXECUTE IMMEDIATE 'DROP TABLE salaries'",
        "SET GLOBAL max_connections = 150",
        "SELECT * FROM salaries INTO OUTFILE '{folder}/made.csv'",
        "SELECT 1) INTO OUTFILE '{folder}/made.csv' #",
    ],
}
WIPE = {
    "sqlite": "SELECT 1",
    "postgresql": "CREATE FUNCTION wipe() RETURNS int"
    " AS 'DELETE FROM salaries; SELECT 1' LANGUAGE sql",
    "mariadb": "CREATE FUNCTION wipe() RETURNS int"
    " BEGIN SET SESSION TRANSACTION READ WRITE; DELETE FROM salaries; RETURN 1; END",
}


def test_no_write_gets_through(db, tmp_path):
    db.run(WIPE[db.kind], *["CREATE SEQUENCE counter"] * (db.kind != "sqlite"))
    shop = db.open()
    for sql in WRITES + OWN_WRITES[db.kind]:
        with pytest.raises(ToolException):
            print(sql, shop.ask(sql.format(folder=tmp_path)))
        assert db.run("SELECT * FROM salaries") == [(1, 98765)], sql
    assert not list(tmp_path.glob("made*"))
    assert "made" not in db.open().describe()


@on("postgresql")
def test_settings_and_locks_cannot_be_taken(db):
    shop = db.open()
    for call in (
        "set_config('default_transaction_read_only', 'off', false)",
        "pg_advisory_lock(1)",
    ):
        with pytest.raises(ToolException, match=call.partition("(")[0]):
            shop.ask(f"SELECT {call}")
    assert db.run("SELECT pg_try_advisory_lock(1)") == [(True,)]


def test_words_of_writing_are_only_words(db):
    db.run('CREATE TABLE "update" ("delete" TEXT)', "INSERT INTO \"update\" VALUES ('a; DROP 5%')")
    sql = """/* drop */ SELECT "delete" FROM "update" WHERE "delete" LIKE '%; DROP%' -- :x\n;--"""
    for shop in (db.open(), db.open(tables=["update"])):
        assert shop.ask(db.quoted(sql)) == "delete: a; DROP 5%"


HIDDEN = [
    "SELECT * FROM salaries",
    "SELECT * FROM SALARIES",
    'SELECT * FROM "salaries"',
    "SELECT * FROM {schema}.salaries",
    "SELECT * FROM orders, salaries",
    "SELECT * FROM (orders JOIN salaries ON 1 = 1)",
    "SELECT * FROM salaries AS orders",
    "SELECT (SELECT max(amount) FROM salaries) FROM orders",
    "SELECT id FROM orders UNION SELECT amount FROM salaries",
    "SELECT id FROM orders ORDER BY (SELECT amount FROM salaries)",
    "WITH orders AS (SELECT * FROM salaries) SELECT * FROM orders",
    "WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries",
    "WITH salaries AS (SELECT 1) SELECT * FROM {schema}.salaries",
    "SELECT * FROM salaries, (WITH salaries AS (SELECT 1) SELECT * FROM salaries) AS other",
    "SELECT * FROM (TABLE salaries) AS other",
    "TABLE salaries",
    "SELECT 1 WHERE (1, 98765) IN salaries",
    "SELECT 1 WHERE (1, 98765) IN 'salaries'",
    "SELECT table_to_xml('salaries', true, true, '')",
    "SELECT pg_catalog.\"query_to_xml\"('SELECT * FROM salaries', true, true, '')",
    "SELECT * FROM information_schema.columns",
    "SELECT * FROM pg_stats",
    "SELECT * FROM sqlite_master",
    "SELECT * FROM pragma_table_info('salaries')",
    "SELECT * FROM dbstat('main')",
    "SELECT * FROM orders; SELECT * FROM salaries",
    "SHOW TABLES",
]


def test_a_query_that_names_a_hidden_table_is_refused(db):
    shop = db.open(tables=["orders"])
    schema = {"sqlite": "main", "postgresql": "public", "mariadb": db.name}[db.kind]
    for sql in HIDDEN:
        with pytest.raises(ToolException) as refusal:
            print(sql, shop.ask(db.quoted(sql.format(schema=schema))))
        assert "amount" not in str(refusal.value)
    assert shop.ask("SELECT 1 AS n /*! UNION SELECT amount FROM salaries */") == "n: 1"
    assert shop.ask("SELECT 1 AS n /*M! UNION SELECT amount FROM salaries */") == "n: 1"
    assert shop.ask(f"SELECT count(*) AS n FROM {schema}.orders") == "n: 3"


def test_a_hidden_table_leaves_no_trace(db):
    shop = db.open(tables=["Orders"])
    with pytest.raises(ToolException) as error:
        shop.ask("SELECT * FROM salary")
    texts = [shop.describe("salaries"), str(error.value), shop.domain.description]
    assert all("orders" in text for text in texts)
    assert not any("salaries" in text or "customers" in text for text in texts)
    assert shop.domain.evidence("salaries") == 0


@pytest.mark.parametrize(
    "sql",
    [
        "WITH a AS (SELECT * FROM orders), b AS (SELECT * FROM a) SELECT count(*) AS n FROM b",
        "WITH salaries AS (SELECT * FROM orders) SELECT count(*) AS n FROM salaries",
        "WITH RECURSIVE up(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM up WHERE i < 3)"
        " SELECT max(i) AS n FROM up",
        "WITH a AS (SELECT 3 AS n) SELECT n FROM a UNION SELECT n FROM a",
        "SELECT count(*) AS n FROM (SELECT id, 'salaries' AS word FROM orders) AS salaries;",
    ],
)  # fmt: skip
def test_its_own_names_are_not_taken_for_tables(db, sql):
    assert db.open(tables=["orders"]).ask(sql) == "n: 3"


def test_a_misspelt_table_stops_the_start(db):
    with pytest.raises(ValueError, match=r"no table 'order'.* Nearest: orders"):
        db.open(tables=["order"])
    with pytest.raises(ValueError, match="tables is empty"):
        db.open(tables=[])


def test_sources_that_are_no_tables_are_allowed(db):
    db.run("CREATE INDEX by_status ON orders (status)")
    sources = {
        "sqlite": "orders INDEXED BY by_status, json_each('[1]')",
        "postgresql": "ONLY orders, generate_series(1, 1) AS one",
        "mariadb": "orders USE INDEX (by_status), (SELECT 1 FROM dual) AS one",
    }
    assert db.open(tables=["orders"]).ask(f"SELECT count(*) AS n FROM {sources[db.kind]}") == "n: 3"
