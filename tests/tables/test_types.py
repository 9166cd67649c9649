import csv
import io
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest


def column(*cells, separator=",", name="x"):
    text = io.StringIO()
    rows = [(f"row {chr(97 + n % 26)}", cell) for n, cell in enumerate(cells)]
    csv.writer(text, delimiter=separator).writerows([("name", name), *rows])
    return text.getvalue()


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["1,234.50", "1,000", "0.25"], "2234.75"),
        (["¥1200", "￥300.5", "20元", "5"], "1525.5"),
        (["3.5万", "1.2亿", "2万元", "0"], "120055000"),
        (["1,000", "(200)", "($50)", "$(1)", "−9", "40-"], "700"),
        (["12%", "7.5 %", "0"], "19.5"),
        (["5", "", "-", "—", "N/A", "１２"], "17"),
        (["1.234,5", "2\u00a0000", "0,5"], "3235"),
        (["1.5E+03", "2.5e-1"], "1500.25"),
        (["3 kg", "4kg"], "7"),
        (["2千克", "3千克"], "5"),
        (["0.1", "0.2"], "0.3"),
    ],
)
def test_numbers_add_up_as_a_person_reads_them(desk, cells, total):
    desk.add("t.csv", column(*cells))
    assert desk.value("SELECT SUM(x) FROM t") == total


def test_a_comma_is_a_decimal_mark_where_the_file_shows_it(desk):
    desk.add("t.csv", "name;a;b\nInn;318,5;1,250\nHut;1,25;2,500\n")
    assert "SUM(a): 319.75\nSUM(b): 3.75\n" in desk.sql("SELECT SUM(a), SUM(b) FROM t")


@pytest.mark.parametrize(
    "cells", [["007", "12"], ["110101199003071234", "110101199003071235"], ["+8613800138000", "5"]]
)
def test_identifiers_stay_text(desk, cells):
    desk.add("t.csv", column(*cells))
    assert desk.value(f"SELECT x FROM t WHERE x = '{cells[0]}'") == cells[0]


@pytest.mark.parametrize(
    ("cells", "separator", "why"),
    [
        (["1,234", "2,500"], ";", "may be thousands or decimals"),
        (["1,234", "2.500"], ",", "may be thousands or decimals"),
        (["$5", "€7"], ",", "'$5' and '€7' have different units"),
        (["7%", "0.3"], ",", "different units"),
        (["1.200 €", "3.500 €"], ",", "may be thousands or decimals"),
        (["1.1", "1.2", "1.10"], ",", "'1.10' may be a code"),
        (["01/03/25", "02/04/25"], ",", "may be in another order"),
        (["01/02/2024", "03/04/2024"], ",", "may be day first or month first"),
    ],
)
def test_an_ambiguous_column_stays_text_and_says_why(desk, cells, separator, why):
    desk.add("t.csv", column(*cells, separator=separator))
    assert why in desk.search("row")
    for sql in ("SUM(x) FROM t", "MAX(x) FROM t", "* FROM t WHERE x > 1"):
        assert why in desk.refusal(f"SELECT {sql}")


@pytest.mark.parametrize("odd", ["TBD", "about 7", "#DIV/0!"])
def test_one_odd_cell_leaves_a_column_numbers_and_is_named(desk, odd):
    desk.add("t.csv", column("900", "1,200", odd, "35"))
    assert desk.sql("SELECT MAX(x) m FROM t").startswith("[t.csv] m: 1200\n")
    assert desk.sql("SELECT COUNT(*) n FROM t WHERE x > 100").startswith("[t.csv] n: 2\n")
    assert f"1 row is left out: its x is '{odd}'" in desk.checks("SELECT SUM(x) FROM t")
    assert "row c" in desk.sql(f"SELECT name FROM t WHERE x_text = '{odd}'")


@pytest.mark.parametrize(
    "spelling",
    "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y年%m月%d日|%d.%m.%Y|%d/%m/%Y|%m/%d/%Y|%m/%d/%y|%d %b %Y|"  # noqa: SIM905
    "%B %d, %Y|%d-%b-%y|%Y-%m-%dT00:00:00|%m/%d/%Y 12:00 AM|%Y%m%d|serial".split("|"),
)
def test_dates_in_any_spelling(desk, spelling):
    rng = random.Random(1)
    days = [date(2023, 1, 1) + timedelta(rng.randrange(900)) for _ in range(30)]
    serials = [(day - date(1899, 12, 30)).days for day in days]
    cells = serials if spelling == "serial" else [day.strftime(spelling) for day in days]
    desk.add("t.csv", column(*cells, name="Date"))
    assert desk.sql("SELECT date FROM t").splitlines()[1:] == list(map(str, days))


def test_money_is_exact_to_the_cent_however_it_is_saved(desk):
    rng = random.Random(2)
    amounts = [Decimal(rng.randrange(-(10**11), 10**12)) / 100 for _ in range(400)]
    european = str.maketrans(",.", ".,")
    for spell, separator in [
        (str, ","),
        (lambda a: f"({-a:,})" if a < 0 else f"${a:,}", "\t"),
        (lambda a: f"{a:,.2f} €".translate(european), ";"),
        (lambda a: f"{a / 10000}万", "|"),
    ]:
        desk.add("t.csv", column(*map(spell, amounts), separator=separator))
        assert Decimal(desk.value("SELECT SUM(x) FROM t")) == sum(amounts)
