"""Calendar tools: today's date, the days between two dates, and a date plus days."""

import contextlib
import re
from datetime import date, datetime, timedelta
from typing import Annotated

from langchain_core.tools import ToolException, tool
from pydantic import BeforeValidator

from toolrail.text.dates import find_dates
from toolrail.text.numerals import normalise
from toolrail.tools.effects import READS

_RELATIVE = {"today": 0, "now": 0, "tomorrow": 1, "yesterday": -1}
_RELATIVE |= {"今天": 0, "今日": 0, "现在": 0, "明天": 1, "后天": 2, "昨天": -1, "前天": -2}

# A whole number, which may come as "30天" or "30 days".
Days = Annotated[
    int, BeforeValidator(lambda days: re.sub("(天|日|days?)$", "", normalise(str(days))))
]


@tool
def current_date() -> str:
    """Get today's date, weekday and time, as in "What day is it?". Use it instead of guessing."""
    now = datetime.now().astimezone()
    return f"Today is {now:%A}, {now.date()}. The time is {now:%H:%M} (UTC{now:%z})."


@tool(parse_docstring=True)
def days_between(start: str, end: str) -> str:
    """Count the days between two known dates, as in "How many days from 1 March to 9 May?".

    Args:
        start: The earlier date, as YYYY-MM-DD or "today".
        end: The later date, as YYYY-MM-DD or "today".
    """
    first, last = _read_date(start), _read_date(end)
    days = (last - first).days
    note = ": the end is before the start" if days < 0 else ""
    return f"It is {_days(days)} from {first} to {last}{note}."


@tool(parse_docstring=True)
def add_days(start: str, days: Days) -> str:
    """Find the date some days after or before another, as in "What date is 45 days after 3 June?".

    Args:
        start: The date to count from, as YYYY-MM-DD or "today".
        days: The days to add; negative to go back.
    """
    first = _read_date(start)
    try:
        result = first + timedelta(days=days)
    except OverflowError:
        raise ToolException("That date is outside the years 1 to 9999.") from None
    direction = "before" if days < 0 else "after"
    return f"{_days(abs(days))} {direction} {first} is {result}, a {result:%A}."


current_date.metadata = READS | {
    "examples": [
        "What's the date today?",
        "Which day of the week is it?",
        "What time is it now?",
        "What year and month are we in?",
        "今天几号",
        "今天是星期几",
        "现在几点了，当前日期是什么",
    ],
}
days_between.metadata = READS | {
    "offer_when": "no_passages",
    "examples": [
        "How many days are there between 2025-01-15 and 2025-04-02?",
        "How long is it until October 1?",
        "How many days have passed since 20 February 2024?",
        "从3月5日到6月18日一共多少天",
        "距离年底还有几天",
        "2024年1月1日和今天相差多少天",
    ],
}
add_days.metadata = READS | {
    "offer_when": "no_passages",
    "examples": [
        "What date is 90 days after 2025-11-20?",
        "What was the date two weeks ago?",
        "If the deadline is 30 days from today, when does it fall?",
        "100天以后是几月几号",
        "7月8日往前推45天是哪一天",
        "从今天起三周后是什么日期，周几",
    ],
}


def _days(count: int) -> str:
    return f"{count} day" if abs(count) == 1 else f"{count} days"


def _read_date(text: str) -> date:
    clean = normalise(text[:100])
    if clean in _RELATIVE:
        return date.today() + timedelta(days=_RELATIVE[clean])
    clean = re.sub(r"\b(mon|tues|wednes|thurs|fri|satur|sun)day\b", "", clean).strip(", ")
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(clean.upper()).date()
    found = find_dates(clean.title())
    # No 03/04/2026: it is March in one country and April in the next.
    is_only_a_date = len(found) == 1 and found[0].end - found[0].start == len(clean)
    if is_only_a_date and len(found[0].days) == 1:
        year, month, day = found[0].days[0]
        with contextlib.suppress(ValueError):  # the result shows a year that was assumed
            return date(year or date.today().year, month, day or 0)
    raise ToolException(
        f'{text[:40]!r} is not a date. Write a real date as YYYY-MM-DD, or "today".'
    )
