"""An example tool: the penalty for paying late, at a daily rate and up to a cap."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from langchain_core.tools import BaseTool, ToolException, tool

from toolrail.text.figures import read_figures
from toolrail.text.numerals import normalise, read_number
from toolrail.tools.calculation.arithmetic import round_half_up
from toolrail.tools.calculation.calculator import TextOrNumber, show_number
from toolrail.tools.dates import Days
from toolrail.tools.effects import READS

_SAMPLE_RATE, _SAMPLE_CAP = "0.05%", "20%"
_ABOUT = (
    'Compute the penalty (违约金) for a late payment, as in "80,000 is 12 days late: what is the'
    ' penalty?".'
)
_SAY_SO = " No rate was given, so this uses sample terms: say so."
_NOT_GIVEN = ("", "none", "null")
_EXAMPLES = [
    "A payment of 80,000 is 12 days overdue. What is the penalty?",
    "How much is the late fee on a 25000 invoice paid 45 days late?",
    "Our customer missed the due date by three weeks, what do they owe in penalties?",
    "Work out the liquidated damages for late delivery on a 2 million contract",
    "The supplier is 60 days behind on the contract. How big is the fine?",
    "Has the late payment charge reached its cap?",
    "合同金额30万，逾期15天，违约金是多少",
    "货款晚付了两个月要交多少滞纳金",
    "客户拖欠8万元已经40天，该赔多少",
    "供应商延期交货20天，罚金怎么算",
    "逾期付款的罚息到上限了吗",
]


class _Terms(NamedTuple):
    """Both as shares of the principal."""

    daily_rate: Fraction
    cap: Fraction | None

    def __str__(self) -> str:
        rate = f"{show_number(self.daily_rate * 100)}% a day"
        if self.cap is None:
            return f"{rate}, with no cap"
        return f"{rate}, capped at {show_number(self.cap * 100)}% of the principal"


def penalty_tool(
    *, daily_rate: float | str | None = None, cap: float | str | None = None
) -> BaseTool:
    """An `overdue_penalty` tool for your own terms. Without them it uses sample terms, and says so.

    Args:
        daily_rate: The share of the principal that each day costs: "0.05%" or 0.0005.
        cap: The most that the penalty can be, as a share of the principal: "20%" or 0.2.
    """
    is_sample = daily_rate is None and cap is None
    own = _Terms(
        _read(_SAMPLE_RATE if daily_rate is None else daily_rate, "daily rate"),
        _read(_SAMPLE_CAP if cap is None else cap, "cap"),
    )

    @tool(parse_docstring=True)
    def overdue_penalty(
        amount: TextOrNumber, days: Days, daily_rate: TextOrNumber = "", cap: TextOrNumber = ""
    ) -> str:
        """Compute the penalty.

        Args:
            amount: The principal as the user wrote it, such as 80000 or 8万.
            days: The number of days overdue.
            daily_rate: The rate a day with its % sign, only if one is stated.
            cap: The cap with its % sign, only if one is stated.
        """
        stated_rate, stated_cap = _stated_terms(daily_rate, cap)
        if stated_rate is not None and is_sample:  # the sample cap is no part of others' terms
            return _penalty(amount, days, _Terms(stated_rate, stated_cap))
        rate = own.daily_rate if stated_rate is None else stated_rate
        result = _penalty(amount, days, _Terms(rate, own.cap if stated_cap is None else stated_cap))
        return result + _SAY_SO if is_sample else result

    overdue_penalty.description = f"{_ABOUT} {'Sample' if is_sample else 'Default'} terms: {own}."
    overdue_penalty.metadata = READS | {"examples": list(_EXAMPLES)}
    return overdue_penalty


@tool("overdue_penalty", description=_ABOUT, parse_docstring=True)
def penalty_on_stated_terms(
    amount: TextOrNumber, days: Days, daily_rate: TextOrNumber, cap: TextOrNumber = ""
) -> str:
    """The tool with no terms of its own, for someone whose documents may state theirs.

    Args:
        amount: The principal as the user wrote it, such as 80000 or 8万.
        days: The number of days overdue.
        daily_rate: The rate a day with its % sign, from the user or the documents.
        cap: The cap with its % sign, only if one is stated.
    """
    rate, limit = _stated_terms(daily_rate, cap)
    if rate is None:
        raise ToolException("No daily_rate was given. Look it up in the documents, or ask for it.")
    return _penalty(amount, days, _Terms(rate, limit))


penalty_on_stated_terms.metadata = READS | {
    "offer_when": "no_passages",
    "examples": list(_EXAMPLES),
}


def _penalty(amount: str, days: int, terms: _Terms) -> str:
    if days < 0:
        raise ToolException("The days overdue cannot be negative.")
    try:
        principal = _read(amount, "amount")
    except ValueError as error:
        raise ToolException(str(error)) from None
    uncapped = terms.daily_rate * days
    share = uncapped if terms.cap is None else min(uncapped, terms.cap)
    penalty = Decimal(show_number(round_half_up(principal * share, 2)))
    overdue = f"{show_number(principal)} overdue for {days} day{'' if days == 1 else 's'}"
    note = "; the cap applies" if share < uncapped else ""
    return f"The penalty is {penalty:.2f} on {overdue}. Rule: {terms}{note}."


def _stated_terms(daily_rate: str, cap: str) -> tuple[Fraction | None, Fraction | None]:
    try:
        return _stated(daily_rate, "daily rate", Fraction(1, 100)), _stated(cap, "cap", Fraction(1))
    except ValueError as error:
        raise ToolException(str(error)) from None


def _stated(text: str, what: str, unclear_from: Fraction) -> Fraction | None:
    """A term in a call. A model that writes 0.05 may mean 5% or 0.05%."""
    if text.strip().lower() in _NOT_GIVEN:
        return None
    share = _read(text, what)
    if share >= unclear_from and not any(figure.scale < 0 for figure in read_figures(text)):
        as_share, as_written = show_number(share * 100), show_number(share)
        raise ValueError(
            f"The {what} {as_written} is ambiguous. Give it as a share of the principal:"
            f" {as_written}% or {as_share}%. For a fixed amount, use calculator."
        )
    return share


def _read(value: float | str, what: str) -> Fraction:
    text = normalise(str(value))
    if text.startswith(("-", "负")):
        raise ValueError(f"The {what} cannot be negative.")
    share = re.sub(r"^每?[日天]| ?(?:/|per |a |每) ?(?:day|[日天])$", "", text)
    for figure in read_figures(share) if what != "amount" else []:
        if figure.scale < 0 and figure.text == share:  # 0.05%, 0.5‰ or 万分之五
            return Fraction(figure.value)
    return read_number(text)


overdue_penalty = penalty_tool()
