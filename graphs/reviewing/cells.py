"""From what a model said of a file's parts to a cell, whose status code decides."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

from toolrail.graphs.reviewing.quotes import QuoteFinder, bare
from toolrail.graphs.reviewing.replies import Said
from toolrail.graphs.reviewing.text import FileText
from toolrail.retrievers.reviews import Cell, Finding, empty_cell
from toolrail.retrievers.tokenizer import tokenize
from toolrail.text import is_chinese
from toolrail.text.dates import Day
from toolrail.text.figures import Figure, read_figures

_SHORT_QUOTE = 12  # bytes. Almost any file has "the" or 合同.
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
YES_OR_NO = re.compile(r"(?i)(?:yes|no|是的?|否|不是?|不?会|没?有|不?可以)\b")
_NO_QUOTE = "The model gave no quote that is in the file."
_DISAGREE = "Parts of the file give different answers."


class CellMaker:
    """Makes one file's cells.

    Args:
        warnings: They tell of anything in the file that could not be read.
        is_small: Where a file is silent, a small model makes up an answer and quotes any sentence.
            So its answers must take a word from their quotes.
    """

    def __init__(self, file: FileText, warnings: Sequence[str], is_small: bool) -> None:
        self._file, self._warnings, self._is_small = file, warnings, is_small

    def cell(self, question: str, of_parts: Sequence[Said]) -> Cell:
        """The cell for what the model said of every part of the file."""
        findings = [self._finding(said) for said in of_parts if said.answer]
        if not findings and self._warnings:
            note = f"Not in what could be read of the file: {self._warnings[0]}"
            return empty_cell(question, "unclear", note)
        if not findings:
            return empty_cell(question, "absent")

        quoted = [finding for finding in findings if finding["quote"]]
        first, *others = _different(sorted(quoted or findings, key=_has_doubt))
        note = _DISAGREE if quoted and others else _doubt(first)
        if not note and self._is_small and _is_unrelated(first, question):
            note = "No word of the answer is in the quote."
        return Cell(
            question=question,
            answer=" / ".join(finding["answer"] for finding in [first, *others]),
            quote=first["quote"],
            source=first["source"],
            page=first["page"],
            status="unclear" if note else "found",
            note=note,
            others=others,
        )

    @cached_property
    def _finder(self) -> QuoteFinder:
        return QuoteFinder(self._file.text)

    def _finding(self, said: Said) -> Finding:
        """Of the places that were quoted, the first that bears the answer out, or else any."""
        findings = []
        for start, end in self._finder.find(said.quote):
            source, page = self._file.place(start)
            quote = self._file.text[start:end]
            findings.append(Finding(answer=said.answer, quote=quote, source=source, page=page))
        unquoted = Finding(answer=said.answer, quote="", source="", page=None)
        return min(findings, key=_has_doubt, default=unquoted)


def _different(findings: Sequence[Finding]) -> list[Finding]:
    """Parts overlap, so two answers from the same words are one answer."""
    kept: list[Finding] = []
    for finding in findings:
        same_answer = any(bare(finding["answer"]) == bare(one["answer"]) for one in kept)
        same_quote = finding["quote"] and any(finding["quote"] == one["quote"] for one in kept)
        if not same_answer and not same_quote:
            kept.append(finding)
    return kept


def _has_doubt(finding: Finding) -> bool:
    return bool(_doubt(finding))


def _doubt(finding: Finding) -> str:
    """Why the quote does not bear the answer out, as far as code can tell. Empty if it does."""
    answer, quote = finding["answer"], finding["quote"]
    if not quote:
        return _NO_QUOTE
    if len(bare(quote).encode()) < _SHORT_QUOTE and bare(answer) not in bare(quote):
        return "The quote is too short to show the answer."
    given = _figures_in(quote)
    for figure in read_figures(_plainly(answer)):
        is_a_word = figure.spelled and figure.value == 1 and not figure.unit  # one-way, 一方
        if not is_a_word and not _is_among(figure, given):
            return f"{figure.text} is not in the quote."
    return ""


def _is_unrelated(finding: Finding, question: str) -> bool:
    """Words cannot tell that of a yes or a no, of a figure, or of a translation."""
    answer, quote = finding["answer"], finding["quote"]
    is_translated = is_chinese(answer) != is_chinese(quote)
    if YES_OR_NO.match(answer) or is_translated or read_figures(answer):
        return False
    own_words = set(tokenize(answer)).difference(tokenize(question))
    return bool(own_words) and own_words.isdisjoint(tokenize(quote))


def _plainly(text: str) -> str:
    """Contracts write "two (2) years" and "the 5th day of March"."""
    return " ".join(re.sub(r"(?i)[()（）]|(?<=\s)day(?=\s+of\s)", " ", text).split())


def _figures_in(quote: str) -> list[Figure]:
    """With the 2 of "the second anniversary", and the year of each date."""
    figures = read_figures(_plainly(quote))
    words = re.findall("[a-z]+", quote.lower())
    numbers = [number for number, word in enumerate(_ORDINALS.split(), 1) if word in words]
    for figure in figures:
        numbers += [year for year, _, _ in figure.days if year]
    return figures + [Figure(str(number), 0, 0, Decimal(number)) for number in numbers]


def _is_among(figure: Figure, given: Sequence[Figure]) -> bool:
    if figure.days:
        days = [day for other in given for day in other.days]
        return any(_is_same_day(wanted, day) for wanted in figure.days for day in days)
    equal = [other for other in given if not other.days and other.value == figure.value]
    units = {other.unit for other in equal if other.unit}
    currencies = {other.currency for other in equal if other.currency}
    has_other_unit = figure.unit and units and figure.unit not in units
    has_other_currency = figure.currency and currencies and figure.currency not in currencies
    return bool(equal) and not has_other_unit and not has_other_currency


def _is_same_day(wanted: Day, given: Day) -> bool:
    """An answer may leave out the year or the day, and may not add one."""
    return all(part in (None, other) for part, other in zip(wanted, given, strict=True))
