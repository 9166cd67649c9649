"""The sums in a small model's working are redone, and nothing else in it is changed."""

import random
from datetime import date, timedelta

import pytest

from toolrail.models.driver.guided_sums import put_right


@pytest.mark.parametrize(
    ("start", "wrong", "right"),
    [
        ("Step: Berth: 35 * 2.40 * 6 ", "= 514", "= 504"),
        ("Step: 35 feet × $2.40/foot × 6 nights ", "= $1,504 in all", "= 504"),
        ("Step: 违约金：500000 * 0.05% * 60 ", "= 1500 元", "= 15000"),
        ("Step: 15% of 2,400 ", "= 340", "= 360"),
        ("Step: 35 * 6 + 9 * 6 ", "= 200 + 54 = 254", "= 264"),
        ("Step: 2 * 3 = 6, and 6 - 10 ", "= 4", "= -4"),
        ("Step: 2 ^ 10 / 3 ", "= 342", "= 341.33"),
        ("Step: End: 2028-01-20 + 49 days ", "= 2028-03-10", "= 2028-03-09"),
        ("Step: 到期: 2026年9月3日 + 45 天 ", "= 2026年10月17日", "= 2026-10-18"),
        ("Step: 2026-03-01 - 2026-01-15 ", "= 46 days", "= 45"),
        ("Step: 2026/01/15 + 30 days ", "= 2026/02/15", "= 2026-02-14"),
        ("Step: 8000 * 5‰ ", "= 400", "= 40"),
        ("Step: Limit: 3000 ", "> 10,000", "< 10000"),
    ],
)
def test_a_wrong_result_is_replaced(start, wrong, right):
    assert put_right(start + wrong) == start + right
    assert put_right(start + right) == start + right


@pytest.mark.parametrize(
    "line",
    [
        "Step: 70 / 910 = 7.7%",
        "Step: 70 / 910 * 100 = 7.69%",
        "Step: 100 / 3 = 33.3",
        "Step: 2 weeks = 14 days",
        "Step: 9:00 + 2 hours = 11:00",
        "Step: 2026-01-31 + 3 months = 2026-04-30",
        "Step: 2026-01-05 + 10 个工作日 = 2026-01-19",
        "Step: March 5, 2026 + 30 days = April 4, 2026",
        "Step: 50万 * 0.05% * 60 = 1.5万",
        "Step: 5 March + 30 days = 4 April",
        "Step: 03/04/2026 + 30 days = 04/03/2026",
        "Step: 9月 + 4 个月 = 1月",
        "Step: 1.5M * 2 = 3",
        "Step: sqrt(16) + 1 = 5",
        "Step: max(3, 4) * 2 = 8",
        "Step: 5k * 2 = 10000",
        "Step: 200 * 8折 = 160",
        "Step: 200 + 10% = 220",
        "Step: 8 / 0 = 0",
        "Step: 9 ^ 9 ^ 9 ^ 9 = 1",
        "Step: 2026-02-30 + 1 = 2026-03-01",
    ],
)
def test_what_is_right_or_cannot_be_read_whole_stays(line):
    assert put_right(line) == line


@pytest.mark.parametrize("start", ["September 14, 2026", "14 Sept 2026", "14th September, 2026"])
def test_a_date_may_name_its_month(start):
    assert put_right(f"Step: {start} + 75 days = October 12, 2026").endswith("= 2026-11-28")


def test_random_sums_and_dates_come_out_right():
    rng = random.Random(0)
    for _ in range(200):
        a, b, c = (rng.randint(2, 9999) for _ in range(3))
        assert put_right(f"({a} + {b}) * {c:,} = 1").endswith(f"= {(a + b) * c}")
        start = date(2020, 1, 1) + timedelta(a)
        assert put_right(f"{start} + {b} days = {start}").endswith(f"= {start + timedelta(b)}")


def test_no_text_breaks_it():
    rng = random.Random(0)
    pieces = [*"+-*/^()=<>%., ", "0", "7", "99999999999", "2026-01-31", "万", "days", "٣"]
    for _ in range(3000):
        assert isinstance(put_right("".join(rng.choices(pieces, k=rng.randint(0, 14)))), str)
