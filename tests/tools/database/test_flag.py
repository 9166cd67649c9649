"""`--sql` and TOOLRAIL_SQL, from the command line to the answer."""

import os
from pathlib import Path

from chat_server import Reply, call
from databases import on

from toolrail.cli.main import main

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_example_shop_answers_beside_the_handbook(serve, capsys):
    sql = "SELECT total_yuan, days_overdue FROM orders WHERE id = 1003"
    server = serve([Reply(calls=[call("query_shop_db", sql=sql)]), "It is overdue."])
    flags = ["--sql", f"sqlite:///{EXAMPLES}/shop.db", "--docs", str(EXAMPLES / "handbook")]
    assert not main(["ask", "What is the late penalty on order 1003?", *flags])
    first, second = (str(request["messages"]) for request in server.requests)
    assert "orders(id int PK" in first
    assert "0.05%" in first
    assert "total_yuan: 36000" in second
    assert "It is overdue." in capsys.readouterr().out


@on("postgresql")
def test_two_databases_from_the_environment_leave_no_password(db, serve, monkeypatch, capsys):
    monkeypatch.setenv("TOOLRAIL_SQL", f"live={db.url} sqlite:///{EXAMPLES}/shop.db")
    count = "SELECT count(*) AS n FROM orders"
    calls = [call(f"query_{name}_db", sql=count) for name in ("live", "shop")]
    server = serve([Reply(calls=[*calls, call("query_live_db", sql="SELECT x")]), "Counted."])
    assert not main(["ask", "How many orders are there?", "--thread", "t"])
    results = [message["content"] for message in server.requests[-1]["messages"][-3:]]
    assert [(text[:6], text[-4:]) for text in results[:2]] == [
        ("[live#", "n: 3"),
        ("[shop#", "n: 6"),
    ]
    stored = [f.read_bytes() for f in Path(os.environ["TOOLRAIL_HOME"]).rglob("*") if f.is_file()]
    assert stored
    assert "hunter2" not in str([stored, server.requests, capsys.readouterr()])


def test_a_database_that_is_down_stops_the_command_with_one_line(serve, capsys, closed_port):
    serve([])
    assert main(["ask", "Hello", "--sql", f"postgresql://ann:s3cret@127.0.0.1:{closed_port}/shop"])
    error = capsys.readouterr().err
    assert "Cannot use the database shop" in error
    assert "s3cret" not in error
    assert "Traceback" not in error
