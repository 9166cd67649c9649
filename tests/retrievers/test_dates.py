"""One date, however it is written, is read alike in a sentence, a cell, a name and a tool."""

import random
from datetime import date, timedelta

import pytest

from toolrail.retrievers.editions import dates_in
from toolrail.text import is_chinese
from toolrail.text.dates import find_dates, read_date
from toolrail.tools.dates import add_days

FORMS = [
    "{d:%Y-%m-%d}",
    "{d.year}/{d.month}/{d.day}",
    "{d.year}年{d.month}月{d.day}日",
    "{d.day} {d:%B %Y}",
    "{d:%B} {d.day}, {d.year}",
    "{d:%d-%b-%Y}",
    "{d.day}th of {d:%b}, {d.year}",
]


@pytest.mark.parametrize("form", FORMS)
def test_every_reader_agrees(form):
    rng = random.Random(form)
    for _ in range(30):
        day = date(1990, 1, 1) + timedelta(rng.randrange(20_000))
        written, parts = form.format(d=day), (day.year, day.month, day.day)
        [found] = find_dates(f"Signed on {written} for 3 years.")
        assert found.days == (parts,), written
        assert read_date(written) == day.isoformat()
        assert dates_in(f"minutes {written}") == [parts]
        assert f"is {day}" in add_days.invoke({"start": written, "days": 0})


def test_an_ambiguous_date_keeps_both_readings():
    assert set(find_dates("on 03/04/2026")[0].days) == {(2026, 3, 4), (2026, 4, 3)}
    assert dates_in("03-04-2026") == [(2026,)]


@pytest.mark.parametrize("text", ["you may 5 times", "version 1.2.3", "1,2024-13", "202403 units"])
def test_what_is_no_date_in_a_sentence(text):
    assert find_dates(text) == []


def test_any_text_can_be_read():
    rng = random.Random(0)
    pieces = [*"0123456789-/._ 年月日十二〇,:T", "May", "2024", "th"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 12)))
        assert all(0 <= found.start < found.end <= len(text) for found in find_dates(text, True))
        assert (read_date(text) or "0")[0].isdigit()


@pytest.mark.parametrize(
    ("text", "chinese"),
    [
        ("北京", True),
        ("KV-2215 多少钱", True),
        ("Who is 张伟 at work?", False),
        ("東京の天気", False),
    ],
)
def test_which_text_is_chinese(text, chinese):
    assert is_chinese(text) == chinese
