"""The penalty for paying late: a daily rate on the principal, up to a cap."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from langchain_core.documents import Document
from langchain_core.tools import BaseTool, ToolException, tool

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.numerals import normalise, read_number
from toolrail.tools.calculation.arithmetic import round_half_up
from toolrail.tools.calculation.calculator import TextOrNumber, show_number
from toolrail.tools.calculation.figures import read_figures
from toolrail.tools.dates import Days
from toolrail.tools.effects import READS
from toolrail.tools.knowledge import citable, format_passages

_SEARCHES = ("late overdue payment penalty per day", "逾期付款每日违约金滞纳金")
_PASSAGE_SIZE = 3000
_SAMPLE_RATE, _SAMPLE_CAP = "0.05%", "20%"
_PENALTY = re.compile(
    r"penalt|\blate\b|overdue|liquidated|违约金|滞纳金|罚[息金]|逾期|[迟延][延期]", re.I
)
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


def penalty_tool(
    *,
    daily_rate: float | str | None = None,
    cap: float | str | None = None,
    documents: KnowledgeBase | None = None,
) -> BaseTool:
    """An `overdue_penalty` tool for your own terms. Without them it uses sample terms, and says so.

    Args:
        daily_rate: The share of the principal that each day costs: "0.05%" or 0.0005.
        cap: The most that the penalty can be, as a share of the principal: "20%" or 0.2.
        documents: If they state other terms, a call that names no rate gets those passages.
    """
    is_sample = daily_rate is None and cap is None
    own_rate = _read(_SAMPLE_RATE if daily_rate is None else daily_rate, "daily rate")
    own_cap = _read(_SAMPLE_CAP if cap is None else cap, "cap")

    @tool(parse_docstring=True, response_format="content_and_artifact" if documents else "content")
    def overdue_penalty(
        amount: TextOrNumber, days: Days, daily_rate: TextOrNumber = "", cap: TextOrNumber = ""
    ) -> str | tuple[str, list[Document]]:
        """Compute the penalty.

        Args:
            amount: The principal as the user wrote it, such as 80000 or 8万.
            days: The number of days overdue.
            daily_rate: The rate a day with its % sign, only if one is stated.
            cap: The cap with its % sign, only if one is stated.
        """
        try:
            principal = _read(amount, "amount")
            stated_rate = _stated(daily_rate, "daily rate", Fraction(1, 100))
            limit = _stated(cap, "cap", Fraction(1))
        except ValueError as error:
            raise ToolException(str(error)) from None
        if days < 0:
            raise ToolException("The days overdue cannot be negative.")
        rate = own_rate if stated_rate is None else stated_rate
        if limit is None and not (is_sample and stated_rate is not None):
            limit = own_cap  # the sample cap is no part of someone else's terms
        share = rate * days if limit is None else min(rate * days, limit)
        result = (
            f"The penalty is {Decimal(show_number(round_half_up(principal * share, 2))):.2f} on"
            f" {show_number(principal)} overdue for {days} day{'' if days == 1 else 's'}."
            f" Rule: {_rule(rate, limit)}{'; the cap applies' if share < rate * days else ''}."
        )
        if stated_rate is not None:
            return (result, []) if documents else result
        if is_sample:
            result += " No rate was given, so this uses sample terms: say so."
        if not documents:
            return result
        if not (passages := _other_terms(documents, rate, share)):
            return result, []
        # A figure on sample terms, beside the real terms, would only be copied into the answer.
        lead = "Not computed." if is_sample else result
        advice = "The documents state other terms. Call again with the daily_rate and cap to use."
        return f"{lead} {advice}\n\n{format_passages(passages)}", passages

    overdue_penalty.description = (
        'Compute the penalty (违约金) for a late payment, as in "80,000 is 12 days late: what is'
        f' the penalty?". {"Sample" if is_sample else "Default"} terms: {_rule(own_rate, own_cap)}.'
    )
    overdue_penalty.metadata = READS | {"examples": list(_EXAMPLES)}
    return overdue_penalty


def _rule(rate: Fraction, cap: Fraction | None) -> str:
    limit = (
        "with no cap" if cap is None else f"capped at {show_number(cap * 100)}% of the principal"
    )
    return f"{show_number(rate * 100)}% a day, {limit}"


def _other_terms(documents: KnowledgeBase, rate: Fraction, share: Fraction) -> list[Document]:
    """Passages with another rate, or what may be a lower cap. The model may never search."""
    found = [passage for words in _SEARCHES for passage in documents.search(words)]
    shares = [set(_shares_in(passage.page_content)) for passage in found]
    agreeing = [s for s in shares if rate in s and not any(rate < other < share for other in s)]
    stating = [passage for passage, stated in zip(found, shares, strict=True) if stated]
    return [] if agreeing else citable(stating, size=_PASSAGE_SIZE)


def _shares_in(text: str) -> Iterator[Fraction]:
    for sentence in filter(_PENALTY.search, re.split(r"[。!?！？]|\.\s|\n\s*(?:\n|[-*] )", text)):
        yield from (Fraction(f.value) for f in read_figures(sentence) if f.scale < 0)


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
