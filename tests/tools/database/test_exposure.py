"""What of a database reaches the model, and which functions a query may call."""

import pytest
from databases import on
from langchain_core.tools import ToolException

from toolrail.cli.main import main


@pytest.fixture
def staff(empty):
    rows = ", ".join(
        f"({n}, 'name{n}', 'hush{n % 2}', 'a{n % 2}@example.com', '555-010{n % 2}',"
        f" '{'clerk' if n else 'owner'}', 'open', 7)"
        for n in range(12)
    )
    empty.run(
        "CREATE TABLE users (id INTEGER PRIMARY KEY, name VARCHAR(20), password_hash VARCHAR(20),"
        " email VARCHAR(30), phone VARCHAR(20), job VARCHAR(20),"
        " state VARCHAR(9) CHECK (state IN ('open', 'barred')), token_count INTEGER)",
        f"INSERT INTO users VALUES {rows}",
        "CREATE TABLE api_keys (id INTEGER PRIMARY KEY, value VARCHAR(20))",
        "INSERT INTO api_keys VALUES (1, 'hush9')",
    )
    return empty


def said(opened, sql):
    """The result with the rows behind it, or the error."""
    try:
        message = opened.call(sql)
    except ToolException as error:
        return str(error)
    return "\n".join([message.content, *(d.page_content for d in message.artifact)])


def test_the_schema_shows_categories_and_no_other_value(staff):
    shown = staff.open().describe("How many customers do we have?")
    assert "['clerk', …]" in shown
    assert "['open', 'barred']" in shown
    assert "token_count" in shown
    for hidden in ("hush", "password", "example.com", "555", "name1", "owner"):
        assert hidden not in shown


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM users",
        "SELECT u.* FROM users u JOIN api_keys k ON k.id = u.id",
        "SELECT password_hash AS p FROM users",
        "SELECT max(value) FROM api_keys",
        "SELECT COUNT(*) FROM users",
        "SELECT u FROM users u",
        "SELECT row_to_json(users) FROM users",
        "SELECT u.row_to_json AS row_to_json FROM users u",
        "SELECT c FROM users AS u (a, b, c)",
        "WITH t (a, b) AS (SELECT * FROM api_keys) SELECT b FROM t",
        "SELECT 1, 'x' UNION SELECT * FROM api_keys",
        "SELECT most_common_vals FROM pg_stats",
    ],
)
def test_a_secret_column_is_in_no_result(staff, sql):
    assert "hush" not in said(staff.open(), sql)


def test_the_other_columns_still_answer(staff):
    opened = staff.open()
    result = opened.ask("SELECT * FROM users WHERE users.id = 3")
    assert "name: name3" in result
    assert "password_hash" in result.splitlines()[-1]
    assert "name3" in opened.ask("SELECT name, COUNT(*) AS n FROM users GROUP BY id ORDER BY n")
    assert "password_hash" in said(opened, "SELECT id FROM users WHERE password_hash LIKE 'h%'")


def test_the_operator_may_list_a_secret_column(staff):
    opened = staff.open(allow_columns=["api_keys.value"])
    assert "hush9" in opened.ask("SELECT * FROM api_keys")
    assert "hush" not in opened.describe() + said(opened, "SELECT * FROM users")
    with pytest.raises(ValueError, match=r"table\.column"):
        staff.open(allow_columns=["value"])


@on("postgresql")
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT pg_terminate_backend(0)",
        'SELECT pg_catalog."pg_cancel_backend"(0)',
        "SELECT (0).pg_terminate_backend",
        'SELECT U&"pg\\005fcancel_backend"(0)',
        "SELECT * FROM pg_stat_get_activity(NULL)",
        "SELECT query FROM pg_stat_activity",
        "SELECT set_config('search_path', '', true)",
        "SELECT current_setting('data_directory')",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT lo_get(1)",
        "SELECT (null::salaries).*",
        "SELECT (CAST(NULL AS public.salaries)).*",
        "SELECT * FROM unnest('{}'::salaries[])",
        "SELECT * FROM json_to_record('{}') AS t (a salaries)",
        "SELECT 'salaries'::regclass",
    ],
)
def test_postgresql_refuses_administration_and_a_tables_type(db, sql):
    with pytest.raises(ToolException, match=r"was not run|no table"):
        db.open(tables=["orders"]).call(sql)


@on("mariadb")
@pytest.mark.parametrize(
    "call", ["LOAD_FILE('x')", "GET_LOCK('a', 0)", "`benchmark`(1, 1)", "sys.f(1)", "@@datadir"]
)
def test_mysql_refuses_administration(db, call):
    with pytest.raises(ToolException, match="was not run"):
        db.open().call(f"SELECT {call}")


@on("postgresql")
def test_ordinary_functions_and_the_companys_own_are_admitted(db):
    db.run(
        "CREATE TYPE mood AS ENUM ('calm')",
        "CREATE TABLE date (id INTEGER)",
        "CREATE FUNCTION net(numeric) RETURNS numeric LANGUAGE sql AS 'SELECT $1 * 2'",
    )
    sql = (
        "SELECT net(max(total)) AS net, 'calm'::mood, date '2026-03-05', random() < 2,"
        " to_char(now(), 'YYYY'), string_agg(status, ','), age(now()), '1'::int FROM orders"
    )
    assert "net: 41.00" in db.open().ask(sql)


@on("sqlite")
def test_the_file_chooses_tables_and_a_group_must_list_the_database(db, tmp_path, capsys):
    config = tmp_path / "toolrail.toml"

    def tools(text):
        config.write_text(f'sql = "{db.url}"\n{text}')
        code = main(["tools", "--config", str(config)])
        return code, "".join(capsys.readouterr())

    code, shown = tools('[databases.shop]\ntables = ["orders"]')
    assert (code, "orders" in shown, "salaries" in shown) == (0, True, False)
    code, shown = tools('[databases.shopp]\ntables = ["orders"]')
    assert (code, "names no database" in shown) == (1, True)
    code, shown = tools('[groups.hr]\nmembers = ["hana"]')
    assert (code, "no group lists the database 'shop'" in shown) == (1, True)
    assert tools('[groups.everyone]\ndomains = ["shop"]')[0] == 0
