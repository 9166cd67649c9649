"""Sums and averages over joins of files."""

import joins
import pytest


@pytest.mark.parametrize("seed", [1, 2])
def test_only_a_join_that_repeats_rows_is_doubted(desk, seed):
    for name, rows in joins.shop(seed).items():
        desk.add(f"{name}.csv", "\n".join(",".join(map(str, row)) for row in rows))
    assert not [sql for sql in joins.queries(joins.ORDINARY, seed) if "join" in desk.checks(sql)]
    repeating = joins.queries(joins.REPEATING, seed)
    assert not [sql for sql in repeating if "join repeats" not in desk.checks(sql)]


def test_the_doubt_names_the_table_the_column_and_the_repeats(desk):
    desk.add("订单.csv", "单号,金额\nA1,100\nA2,50")
    desk.add("明细.csv", "单号,品名\nA1,笔\nA1,纸\nA1,墨\nA2,笔")
    check = desk.checks("SELECT SUM(金额) FROM 订单 JOIN 明细 USING (单号)")
    assert all(fact in check for fact in ("订单", "金额", "3 times"))
    assert desk.checks("SELECT TOTAL(金额) FROM 订单 NATURAL JOIN 明细") == check
