"""`toolrail ask --out FILE`."""

import openpyxl
import pytest
import reviewing
from chat_server import Reply, call
from reviewing import LAW, contract

from toolrail.cli.main import main


def calling(tool, **args):
    """A model that makes one call and then answers. It also reads files for a review."""
    replies = iter([Reply(calls=[call(tool, **args)]), "Done."])
    return lambda request: next(replies) if request.get("tools") else reviewing.over_http(request)


def test_a_querys_whole_result_is_saved_also_from_an_attached_file(tmp_path, serve):
    sheet, out = tmp_path / "orders.csv", tmp_path / "all.xlsx"
    sheet.write_text("item,amount\n" + "".join(f"desk,{n}.5\n" for n in range(80)))
    serve(calling("query_tables", sql="SELECT * FROM orders"))
    assert main(["ask", "List the orders", "--attach", str(sheet), "--out", str(out)]) == 0
    rows = list(openpyxl.load_workbook(out).active.values)
    assert (len(rows), rows[-1]) == (81, ("desk", 79.5))


def test_a_review_is_saved(tmp_path, serve):
    docs = reviewing.write(tmp_path / "ndas", {"a.md": contract("Utah"), "b.md": contract("Iowa")})
    out = tmp_path / "laws.xlsx"
    serve(calling("review_documents", questions=[LAW]))
    assert main(["ask", "Which law governs each?", "--docs", str(docs), "--out", str(out)]) == 0
    assert [cell.value for cell in openpyxl.load_workbook(out).active["B"]] == [LAW, "Utah", "Iowa"]


def test_a_written_table_is_saved(tmp_path, serve):
    serve(["|City|Rooms|\n|-|-|\n|北京|1,200|"])
    assert main(["ask", "Make a table", "--out", str(tmp_path / "t.csv")]) == 0
    assert (tmp_path / "t.csv").read_text("utf-8-sig").split() == ["City,Rooms", "北京,1200"]


@pytest.mark.parametrize(
    ("name", "said", "asked"), [("t.csv", "no table", 1), ("t.pdf", ".xlsx", 0)]
)
def test_nothing_is_saved_without_a_table_or_a_fitting_name(
    tmp_path, serve, capsys, name, said, asked
):
    model = serve(["Hello."])
    assert main(["ask", "Hello", "--out", str(tmp_path / name)]) == 1
    assert said in capsys.readouterr().err
    assert (len(model.requests), (tmp_path / name).exists()) == (asked, False)
