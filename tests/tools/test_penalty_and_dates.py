from datetime import date, timedelta

import pytest
from langchain_core.tools import ToolException

from toolrail.retrievers import KnowledgeBase
from toolrail.tools import builtin_domains, overdue_penalty, penalty_tool

TOOLS = {tool.name: tool for domain in builtin_domains(offline=True) for tool in domain.tools}


@pytest.mark.parametrize(
    ("amount", "days", "penalty"),
    [
        (100000, 30, "1500.00"),
        ("50万", 30, "7500.00"),
        ("人民币 ５０万元整", "30", "7500.00"),
        ("伍拾万", "30天", "7500.00"),
        ("$1,234.56", "7 days", "4.32"),
        ("1.2亿", 1.0, "60000.00"),
        (10, 1, "0.01"),
        (2010.0, 1, "1.01"),
        ("123456789012345678901234567890", 400, "24691357802469135780246913578.00"),
        (5000, 0, "0.00"),
    ],
)
def test_penalty(amount, days, penalty):
    result = overdue_penalty.invoke({"amount": amount, "days": days})
    assert result.startswith(f"The penalty is {penalty} ")
    assert "0.05% a day, capped at 20% of the principal" in result
    assert "the cap applies" not in result


def test_the_cap_is_applied_and_stated():
    result = overdue_penalty.invoke({"amount": 1000, "days": 401})
    assert "is 200.00 " in result and "the cap applies" in result


@pytest.mark.parametrize(
    ("amount", "days", "cause"),
    [
        (-1, 3, "negative"),
        ("¥－5万", 3, "negative"),
        (100, -1, "negative"),
        ("a lot", 3, "Cannot read"),
        (float("nan"), 3, "Cannot read"),
        ("1.234,56", 3, "Cannot read"),
        ("50-60万", 3, "Cannot read"),
        ("", 3, "Cannot read"),
    ],
)
def test_penalty_refuses(amount, days, cause):
    with pytest.raises(ToolException, match=cause):
        overdue_penalty.invoke({"amount": amount, "days": days})


@pytest.mark.parametrize("terms", [("0.1%", "30%"), (0.001, 0.3)])
def test_other_terms_reach_the_result_and_the_description(terms):
    tool = penalty_tool(daily_rate=terms[0], cap=terms[1])
    assert "0.1% a day, capped at 30%" in tool.description
    assert "is 100.00 " in tool.invoke({"amount": 10000, "days": 10})
    assert "is 3000.00 " in tool.invoke({"amount": 10000, "days": 999})


@pytest.mark.parametrize(
    ("terms", "penalty", "is_sample"),
    [
        ({}, "2000.00", True),
        ({"daily_rate": None, "cap": ""}, "2000.00", True),
        ({"cap": "10%"}, "1000.00", True),
        ({"daily_rate": "0.1%"}, "5000.00", False),
        ({"daily_rate": "每日万分之三", "cap": 0.3}, "1500.00", False),
        ({"daily_rate": 0.001, "cap": "30 %"}, "3000.00", False),
        ({"daily_rate": "1‰ per day", "cap": "百分之五"}, "500.00", False),
    ],
)
def test_a_call_brings_its_terms_or_is_told_that_they_are_samples(terms, penalty, is_sample):
    result = overdue_penalty.invoke({"amount": 10000, "days": 500, **terms})
    assert (f"is {penalty} " in result, "sample terms" in result) == (True, is_sample)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"daily_rate": 0.05}, "0.05% or 5%"),
        ({"cap": 20}, "20% or 2000%"),
        ({"daily_rate": "8% a year"}, "Cannot read"),
        ({"daily_rate": "-1%"}, "negative"),
    ],
)
def test_unclear_terms_are_refused(terms, cause):
    with pytest.raises(ToolException, match=cause):
        overdue_penalty.invoke({"amount": 10000, "days": 5, **terms})


def test_negative_terms_are_refused():
    with pytest.raises(ValueError, match="daily rate cannot be negative"):
        penalty_tool(daily_rate=-0.1)


def test_today():
    assert f"{date.today():%A, %Y-%m-%d}" in TOOLS["current_date"].invoke({})
    tomorrow = date.today() + timedelta(days=1)
    assert f"is {tomorrow}" in TOOLS["add_days"].invoke({"start": "今天", "days": 1})


@pytest.mark.parametrize(
    "end",
    [
        "2024-03-01",
        "2024/3/1",
        "２０２４年３月１日",
        "20240301",
        "March 1st, 2024",
        "Friday, 1 Mar 2024",
        "2024-03-01T08:00:00Z",
    ],
)
def test_days_between_counts_the_leap_day(end):
    result = TOOLS["days_between"].invoke({"start": "2024-02-01", "end": end})
    assert result == "It is 29 days from 2024-02-01 to 2024-03-01."


def test_dates_in_reverse_and_without_a_year():
    result = TOOLS["days_between"].invoke({"start": "May 9", "end": "5月1日"})
    assert f"-8 days from {date.today().year}-05-09" in result and "before the start" in result


def test_add_days_goes_both_ways():
    add = TOOLS["add_days"].invoke
    assert add({"start": "2025-12-20", "days": 15}).endswith("2026-01-04, a Sunday.")
    assert add({"start": "2024-03-01", "days": -1}).endswith("2024-02-29, a Thursday.")
    with pytest.raises(ToolException, match="9999"):
        add({"start": "today", "days": 10**12})


@pytest.mark.parametrize("text", ["2025-02-30", "03/04/2025", "03/04", "25-03-04", "soon", ""])
def test_an_impossible_or_ambiguous_date_is_refused(text):
    with pytest.raises(ToolException, match="YYYY-MM-DD"):
        TOOLS["add_days"].invoke({"start": text, "days": 1})


def test_beside_documents_there_are_no_sample_terms(tmp_path):
    with KnowledgeBase(tmp_path / "index.db") as kb:
        [penalty] = builtin_domains(offline=True, documents=kb)[1].tools
    with pytest.raises(ToolException, match="Look it up in the documents"):
        penalty.invoke({"amount": "50万", "days": 40, "daily_rate": ""})
    assert "20000.00" in penalty.invoke({"amount": "50万", "days": 40, "daily_rate": "0.1%"})
