import csv
import io
from datetime import date
from decimal import Decimal

import openpyxl
import pytest

from toolrail.documents.export import Sheet, save

HOSTILE = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1", "#N/A"]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    values = [7, -1.5, Decimal("10.25"), None, "007", 10**17 + 1, "a\x00b\ud800", "x" * 40_000]
    sheet = Sheet(["=name"], ([value] for value in HOSTILE + values), ["=note"], {(1, 0)})
    save(sheet, tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    header, *cells = book.active["A"]
    texts = [header, *cells[: len(HOSTILE)], book["Notes"]["A1"]]
    assert [cell.value for cell in texts] == ["=name", *HOSTILE, "=note"]
    assert {cell.data_type for cell in texts} == {"s"}
    *read, long = [cell.value for cell in cells[len(HOSTILE) :]]
    assert read == [7, -1.5, 10.25, None, "007", "100000000000000001", "ab\ufffd"]
    assert len(long) == 32_767
    assert book.active.freeze_panes == "A2" and cells[0].alignment.wrap_text
    assert [bool(cell.fill.fill_type) for cell in cells[:3]] == [False, True, False]


def test_a_date_is_a_date(tmp_path):
    save(Sheet(["day"], [[date(2026, 3, 5)]]), tmp_path / "t.xlsx")
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"].value.date() == date(2026, 3, 5)


def test_csv_opens_in_excel_and_runs_nothing(tmp_path):
    save(Sheet(["名称"], [HOSTILE, [-5, "-1,200.50", None, 'a,"b"\nc']]), tmp_path / "t.CSV")
    data = (tmp_path / "t.CSV").read_bytes()
    assert data.startswith("\ufeff名称".encode())
    _, hostile, plain = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    assert hostile[:-1] == [f"'{text}" for text in HOSTILE[:-1]]
    assert plain == ["-5", "-1,200.50", "", 'a,"b"\nc']


def test_a_failure_leaves_the_earlier_file(tmp_path):
    def rows():
        yield [1]
        raise LookupError

    (tmp_path / "t.csv").write_text("earlier")
    with pytest.raises(LookupError):
        save(Sheet(["n"], rows()), tmp_path / "t.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
