"""What a model is shown of a database, and an agent that uses one."""

import re

import pytest
from agents import play, statuses
from databases import on
from langchain_core.tools import ToolException

from toolrail.graphs import Limits
from toolrail.models.scripted import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools import knowledge_domain

SCHOOL = [
    'CREATE TABLE "Student" ("StuID" INTEGER PRIMARY KEY, "LastName" TEXT)',
    'CREATE TABLE "Club" ("ClubID" INTEGER PRIMARY KEY, "ClubName" TEXT)',
    'CREATE TABLE xref7 (a INTEGER REFERENCES "Student", b INTEGER REFERENCES "Club")',
]


def shown(text):
    return re.findall(r'(?m)^"?([\w ]+)"?\(', text)


@pytest.fixture
def large(db):
    db.run(*SCHOOL, *(f"CREATE TABLE order_log_{n} (note TEXT, day DATE)" for n in range(150)))
    return db


def test_a_small_schema_is_shown_whole(db):
    rows = ", ".join(f"({n}, '{'shipped' if n % 2 else 'returned'}')" for n in range(10, 22))
    db.run(f"INSERT INTO orders (id, status) VALUES {rows}")
    text = db.open().describe("天气")
    assert db.kind in text.splitlines()[0].lower()
    assert sorted(shown(text)) == ["customers", "orders", "salaries"]
    assert "id int PK, customer_id int -> customers.id" in text
    assert re.search(r"status varchar\S* \['returned', 'shipped'\]", text)
    assert "98765" not in text


def test_odd_names_are_shown_as_a_query_must_write_them(empty):
    empty.run(
        'CREATE TABLE "Order Details" ("Unit Price (%)" INTEGER, "group" TEXT, "金额" INTEGER)',
        *["INSERT INTO \"Order Details\" VALUES (7, 'O''Neil', 1)"] * 5,
    )
    shop = empty.open(tables=["Order Details"])
    text = shop.describe()
    assert empty.quoted('"Order Details"("Unit Price (%)" int') in text
    assert "['O''Neil'], 金额 int" in text
    assert shop.ask(text.partition("Sample query: ")[2]).endswith(": 5")
    assert (
        shop.ask(empty.quoted('SELECT max("Unit Price (%)") AS p FROM "Order Details"')) == "p: 7"
    )


def test_values_from_the_first_rows_are_not_passed_off_as_all(db):
    rows = ", ".join(f"({n}, '{'paid' if n < 2500 else 'lost'}', {n % 2})" for n in range(9, 2600))
    db.run(f"INSERT INTO orders (id, status, quantity) VALUES {rows}")
    text = db.open().describe("orders")
    assert "['paid', …]" in text
    assert "quantity int [0, 1, …]" in text


@on("postgresql")
def test_comments_enums_views_and_other_schemas(db):
    db.run(
        "CREATE SCHEMA hr",
        "CREATE TYPE mood AS ENUM ('Glad', 'Sad')",
        "CREATE TABLE hr.orders (buyer int REFERENCES public.customers, mood mood)",
        "COMMENT ON TABLE hr.orders IS 'Uniforms'",
        "COMMENT ON COLUMN hr.orders.buyer IS '采购员'",
        "CREATE VIEW slow AS SELECT pg_sleep(600)::text AS nap",
    )
    text = db.open().describe()
    assert (
        "hr.orders(buyer int -> customers.id /* 采购员 */, mood enum('Glad','Sad')) -- Uni" in text
    )
    assert "slow(nap text)" in text
    only = db.open(tables=["hr.orders"])
    assert only.ask("SELECT * FROM HR.Orders") == "No rows."
    with pytest.raises(ToolException, match=r"Nearest: hr\.orders"):
        only.ask("SELECT * FROM orders")


@on("mariadb")
def test_comments_enums_and_views(db):
    db.run(
        "CREATE TABLE t (mood ENUM('Glad', 'Sad') COMMENT '心情') COMMENT 'Surveys'",
        "CREATE VIEW v AS SELECT status FROM orders",
    )
    text = db.open().describe()
    assert "t(mood enum('Glad','Sad') /* 心情 */) -- Surveys" in text
    assert "v(status varchar)" in text


@on("sqlite")
def test_a_careless_sqlite_schema_still_opens(db):
    db.run(
        "CREATE TABLE t (a REFERENCES CUSTOMERS, b REFERENCES gone (id), day DATE, c TEXT)",
        "INSERT INTO t VALUES (1, 1, '03/31/2024', CAST(x'41ff' AS TEXT))",
        "CREATE VIEW broken AS SELECT * FROM gone",
        "CREATE VIRTUAL TABLE notes USING fts5(body)",
    )
    shop = db.open()
    assert "t(a -> customers.id, b, day date [like 99/99/9999]" in shop.describe()
    assert shop.ask("SELECT c FROM t") == "c: A�"
    assert shop.ask("SELECT * FROM notes('x')") == "No rows."


@on("sqlite")
def test_a_large_schema_gives_the_tables_that_fit_and_those_that_join_them(large):
    shop = large.open()
    text = shop.describe("Which clubs is the student with the last name Kim in?")
    assert set(shown(text)[:3]) == {"Student", "Club", "xref7"}
    assert "only part of the schema" in text
    text = shop.describe("How many orders are there?")
    assert shown(text)[0] == "orders"
    assert "customers" in shown(text)
    assert count_tokens(text) < 1600
    assert shown(shop.describe("order_log_7, salaries")) == ["order_log_7", "salaries"]
    assert "orders" in shown(shop.describe("没有这个词"))


@on("sqlite")
def test_a_wide_table_shows_the_columns_that_fit(db):
    columns = ", ".join(f"measure_{n} REAL" for n in range(400))
    db.run(f"CREATE TABLE readings ({columns}, humidity REAL)")
    shop = db.open()
    assert re.search(r"humidity real, and \d+ more columns", shop.describe("readings of humidity"))
    assert "measure_399" in shop.describe("readings")


@on("sqlite")
def test_a_change_of_the_schema_is_noticed(db):
    shop = db.open()
    db.run("ALTER TABLE orders RENAME total TO total_net")
    with pytest.raises(ToolException, match="Nearest: total_net"):
        shop.ask("SELECT total FROM orders")
    assert "total_net" in shop.describe()


@on("sqlite")
def test_the_schema_votes(db):
    vote = db.open().domain.evidence
    assert vote("How many orders are there?") > 0.5 > vote("Will it rain in Oslo tomorrow?")


@on("sqlite")
def test_one_question_uses_a_policy_and_an_order(db, build, mode, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/refunds.md").write_text("# Refund policy\nA returned order is refunded.")
    kb = KnowledgeBase(tmp_path / "index.db")
    kb.sync(tmp_path / "docs")

    def reply(messages):
        if messages[-1].name != "query_shop_db":
            return ScriptedModel.call("query_shop_db", sql="SELECT total FROM orders WHERE id = 2")
        return f"It is 20.5 {messages[-1].text.split()[0]} [refunds.md#1]."

    model = ScriptedModel(reply)
    agent = build(model, [knowledge_domain(kb, prefetch=True), db.open().domain])
    state = play(agent, "Under the refund policy, what is refunded for order 2?", mode)
    first = "\n".join(message.text for message in model.requests[0].messages)
    assert "orders(id int" in first
    assert "is refunded." in first
    assert {source["source"] for source in state["sources"]} == {"shop", "refunds.md"}
    assert not state["warnings"]


@on("sqlite")
def test_the_schema_comes_first_even_with_no_vote_and_follows_the_subject(large, build):
    model = ScriptedModel(["-", "-"])
    agent = build(model, [large.open().domain])
    play(agent, "上个月卖了多少？")
    assert "orders" in shown(model.requests[0].messages[-1].text)
    play(agent, {"messages": [("user", "List the clubs"), ("ai", "-"), ("user", "And in 2024?")]})
    assert shown(model.requests[1].messages[-1].text)[0] == "Club"


@on("postgresql", "mariadb")
def test_a_query_ends_before_the_graph_stops_waiting(db, build):
    sql = "SELECT sum(o0.id * o24.id) FROM " + ", ".join(f"orders o{n}" for n in range(25))
    model = ScriptedModel([ScriptedModel.call("query_shop_db", sql=sql), "-"])
    state = play(build(model, [db.open().domain], limits=Limits(tool_timeout=3)), "Count orders")
    assert statuses(state)[-1] == "error"
    assert "stopped after 2.7 seconds" in model.requests[-1].messages[-1].text


@on("sqlite")
def test_all_that_it_says_is_private(db):
    assert all(tool.metadata["private"] for tool in db.open().domain.tools)
