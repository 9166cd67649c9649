import datetime
import io
import re
import sqlite3
import zipfile
from contextlib import closing

import docx
import pytest
import xlwt
from sample_files import saved, xlsx


def edited(workbook, member, pattern, replacement):
    def save(stream):
        with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(stream, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                if name == member:
                    content, count = re.subn(pattern, replacement, content)
                    assert count
                new.writestr(name, content)

    return saved(save)


def database(script):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script)
        return db.serialize()


def test_each_sheet_is_a_table_and_a_source(desk):
    def add_sheet(sheet):
        south = sheet.parent.create_sheet("South")
        for row in [["item", "cost"], ["ink", 7], ["pen", 2.5]]:
            south.append(row)

    desk.add("2024 costs.xlsx", xlsx([["item", "cost"], ["ink", 1]], "North", add_sheet))
    both = "SELECT * FROM t_2024_costs_North UNION ALL SELECT * FROM South"
    result = desk.sql(f"SELECT SUM(cost) AS s FROM ({both})")
    assert result.startswith("[2024 costs.xlsx] s: 10.5\n")


def test_a_merged_name_covers_its_rows_and_a_merged_amount_counts_once(desk):
    def merge(sheet):
        sheet.merge_cells("A2:A3")
        sheet.merge_cells("C2:C3")

    rows = [["order", "item", "freight"], ["A", "ink", 30], [None, "pen"], ["B", "ink", 5]]
    desk.add("t.xlsx", xlsx(rows, change=merge))
    assert desk.value("SELECT COUNT(*) FROM t WHERE \"order\" = 'A'") == "2"
    total, *_, remark = desk.sql("SELECT SUM(freight) s FROM t").splitlines()
    assert (total[-5:], "merged" in remark) == ("s: 35", True)
    assert "item: pen; freight: 30" in desk.text("t.xlsx")


def test_an_amount_that_is_merged_in_a_document_counts_once(desk):
    rows = "<tr><td>ink<td rowspan=2>2024<td rowspan=2>30<tr><td>pen<tr><td>ink<td>2025<td>5"
    desk.add("t.html", f"<table><tr><td>item<td>year<td>freight{rows}</table>")
    assert desk.sql("SELECT SUM(freight) s FROM t").startswith("[t.html] s: 35\n")
    assert desk.value("SELECT COUNT(*) FROM t WHERE year = 2024") == "2"
    assert "pen | 2024 | 30" in desk.text("t.html")


def test_a_unit_in_the_number_format_counts_as_it_does_in_a_csv(desk):
    def in_wan(sheet):
        sheet["B2"].number_format = sheet["B3"].number_format = '#,##0.0"万元"'

    desk.add("t.xlsx", xlsx([["客户", "金额"], ["甲", 3.5], ["乙", 12]], change=in_wan))
    assert "金额: 3.5万元" in desk.text("t.xlsx")
    assert desk.value("SELECT SUM(金额) FROM t") == "155000"


@pytest.mark.parametrize(
    "content",
    [
        "客户\t金额\r\n甲\t1\r\n乙\t2\r\n".encode("utf-16"),
        "<html><TABLE><tr><td>客户<td>金额<tr><td>甲<td>1<tr><td>乙<td>2</TABLE>".encode(),
        xlsx([["客户", "金额"], ["甲", 1], ["乙", 2]]),
    ],
    ids=["text", "html", "xlsx"],
)
def test_an_export_that_is_only_named_xls(desk, content):
    desk.add("t.xls", content)
    assert desk.value("SELECT SUM(金额) FROM t") == "3"


def test_tables_are_named_by_what_tells_them_apart(desk):
    def statement(whose, cash):
        table = f"| Item | Sum |\n|-|-|\n| Cash | *{cash}* |\n| Stock | `1` |"
        return f"# {whose}\n## Balance sheet\n(in thousands)\n\n{table}\n"

    desk.add("a.md", statement("Group", 90) + statement("Parent", 40))
    assert desk.value("SELECT SUM(Sum) FROM a_Parent") == "41"


@pytest.mark.parametrize("id_", [27, 31, 36, 50, 57, 58])
def test_the_date_formats_of_chinese_excel(desk, id_):
    def as_date(sheet):
        sheet["B2"].number_format = "mm-dd-yy"

    book = xlsx([["事项", "到期"], ["年检", 46000]], change=as_date)
    desk.add("t.xlsx", edited(book, "xl/styles.xml", b'numFmtId="14"', b'numFmtId="%d"' % id_))
    assert "到期: 2025-12-09" in desk.text("t.xlsx")


def test_styles_that_only_excel_accepts(desk):
    book = xlsx([["a", "b"], ["x", 1]])
    desk.add("t.xlsx", edited(book, "xl/styles.xml", rb"<fill>.*?</fill>", b"<fill/>"))
    assert desk.value("SELECT b FROM t") == "1"


def test_formulas_with_no_result_are_reported(desk, caplog):
    desk.add("t.xlsx", xlsx([["a", "b"], [1, "=A2*2"]]))
    assert "never calculated" in caplog.text


def test_xls(desk):
    book = xlwt.Workbook()
    sheet = book.add_sheet("华东")
    for column, label in enumerate(["部门", "比例", "日期", "工号"]):
        sheet.write(0, column, label)
    sheet.write_merge(1, 2, 0, 0, "财务")
    for row in (1, 2):
        cells = [(0.07, "0%"), (datetime.date(2024, 3, 5), "yyyy-mm-dd"), (42, "00000")]
        for column, (value, number_format) in enumerate(cells, 1):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=number_format))
    desk.add("奖金.xls", saved(book.save))
    assert desk.text("奖金.xls").endswith("部门: 财务; 比例: 7%; 日期: 2024-03-05; 工号: 00042")
    assert desk.value("SELECT SUM(比例) FROM 奖金 WHERE 部门 = '财务'") == "14"
    assert "save it as XLSX" in desk.add("a.xls", "MIME-Version: 1.0").skipped["a.xls"]


def test_the_tables_and_views_of_a_database(desk, caplog):
    script = """
        CREATE TABLE clients (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, logo BLOB);
        CREATE TABLE orders (client INTEGER, amount REAL);
        INSERT INTO clients VALUES (1, 'Acme', x'00'), (2, 'Total', NULL);
        INSERT INTO orders VALUES (1, 0.1), (1, 0.2), (2, 7);
        CREATE VIEW large AS SELECT * FROM orders WHERE amount > 1;
        CREATE VIEW broken AS SELECT * FROM gone;
    """
    desk.add("shop.db", database(script))
    joined = "FROM shop_orders o JOIN clients c ON c.id = o.client"
    assert desk.value(f"SELECT SUM(o.amount) {joined} WHERE c.name = 'acme'") == "0.3"
    assert desk.value(f"SELECT SUM(amount) {joined} WHERE name = 'Total'") == "7"
    assert desk.value("SELECT COUNT(*) FROM shop_large") == "1"
    assert "'broken' in the database 'shop' is left out" in caplog.text


def test_a_database_in_write_ahead_mode(desk):
    desk.folder.mkdir()
    with closing(sqlite3.connect(desk.folder / "a.sqlite3")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (4)")
    desk.kb.sync(desk.folder)
    assert desk.value("SELECT n FROM a") == "4"


def test_other_db_files_are_skipped_with_the_reason(desk):
    assert "not a SQLite" in desk.add("Thumbs.db", b"\xd0\xcf\x11\xe0").skipped["Thumbs.db"]
    threads = database("CREATE TABLE toolrail_format (v); INSERT INTO toolrail_format VALUES (1)")
    assert "own stores" in desk.add("threads.db", threads).skipped["threads.db"]


def markdown(rows):
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join(["# Fees", "Pay by March.", "", header, "|-|-|", *body])


def html(rows):
    cells = "".join("<tr><td>" + "<td>".join(row) for row in rows)
    return f"<h1>Fees</h1><p>Pay by March.<table>{cells}</table>"


def word(rows):
    document = docx.Document()
    document.add_heading("Fees", 1)
    table = document.add_table(0, 2)
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return saved(document.save)


@pytest.mark.parametrize(
    ("name", "write"), [("a.md", markdown), ("a.html", html), ("a.docx", word)]
)
@pytest.mark.parametrize(
    ("count", "shown"), [(3, "this is a(Club, Fee)"), (29, "club28 | $1,000"), (90, "more may")]
)
def test_a_table_inside_a_document(desk, name, write, count, shown):
    rows = [["Club", "Fee"], *([f"club{n}", "$1,000"] for n in range(count)), ["Total", "?"]]
    desk.add(name, write(rows))
    assert desk.value("SELECT SUM(Fee) FROM a") == f"{count}000"
    assert shown in desk.search("club2")
    assert len(re.findall(r"club2\b", desk.search("club2"))) == 1


def test_hours_beyond_a_day_are_no_date(desk):
    book = xlwt.Workbook()
    book.add_sheet("Sheet1").write(0, 0, 1.25, xlwt.easyxf(num_format_str="[h]:mm"))
    desk.add("a.xls", saved(book.save))
    desk.add("b.xlsx", xlsx([[datetime.timedelta(hours=30)]]))
    assert (desk.text("a.xls"), desk.text("b.xlsx")) == ("a\n30:00:00", "b\n30:00:00")
