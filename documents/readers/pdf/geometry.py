"""What is on a page. Places are in points, and y grows down the page as it is read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from toolrail.documents.readers.symbols import MARKS
from toolrail.text import HAN

WIDE = re.compile(f"[{HAN}\u2e80-\u30ff\uff00-\uff60]")  # takes a whole em, and no spaces
FIGURE = re.compile(r"[-+−–(（]?[$¥￥€£]? ?\d[\d,.]*[%)）]*")
SOFT_HYPHEN = "\xad"
CURRENCY_SIGNS = ("$", "¥", "￥", "€", "£", "US$", "HK$")
CLOSING_SIGNS = (")", "%", ")%", "%)")  # statements set these in a column of their own
_AMOUNT = re.compile(
    r"[-+−–(（]? ?(?:[A-Z]{0,2}[$¥￥€£])? ?[-−(]? ?(?:(?:\d[\d,.]*\d|\.?\d+) ?[%)）]*|[-–—−]+ ?%?)"
    r"(?: ?\(\w\)|[⁰¹²³⁴-⁹*]+)?"  # a footnote's mark
)
END_DOTS = re.compile(r"(?: ?[.·…]){4,}+ ?$")
_TIGHT_GAP = 0.4  # ems; wider than the space in 1 234
_CELL_GAP = 0.95  # ems; no space between words is this wide


class Word(NamedTuple):
    text: str
    left: float
    right: float
    y: float  # of its baseline
    size: float
    at: int = -1  # the index of its first character in the text layer
    is_close: bool = False  # no space was typed before it, though there is a slight gap
    follows: int = -1  # `at` of the word before it in the text layer, if a space parts the two


Row = list[Word]


class Rule(NamedTuple):
    """A horizontal or a vertical line."""

    place: float
    start: float
    end: float


@dataclass(slots=True)
class Line:
    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool = False
    is_full: bool = False  # it ends only because its column does
    cells: list[str] | None = None  # if wide gaps part it, it may be a table's last row

    @property
    def is_record(self) -> bool:
        """Whether it ends in cells of amounts, and so is no part of a paragraph."""
        cells = self.cells or []
        return len(cells) > 2 and is_amount(cells[-2]) and is_amount(cells[-1])


@dataclass
class PlacedTable:
    rows: list[list[str]]
    edges: list[float]  # of its columns
    top: float
    y: float  # of its foot
    centres: list[float] = field(default_factory=list)  # of its columns' text, if it has no rules
    continues: bool = False  # it is more of the table that ended the page before
    # If its columns are not sure, `rows` has each line's own cells. This many are the header.
    unsure_under: int = 0

    @property
    def left(self) -> float:
        return self.edges[0]

    @property
    def right(self) -> float:
        return self.edges[-1]


Item = Line | PlacedTable


def by_baseline(words: Iterable[Word]) -> list[list[Word]]:
    """Rows from the top down, each from left to right."""
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.y):
        if rows and word.y - rows[-1][0].y < 0.55 * max(word.size, rows[-1][0].size):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [sorted(row, key=lambda word: word.left) for row in rows]


def is_amount(text: str) -> bool:
    """Such as 48,210, $ (41) or 7.5%, or the dash that stands for none."""
    return bool(_AMOUNT.fullmatch(text))


def phrases(row: Sequence[Word]) -> list[Word]:
    """A row's words, joined up to each gap that would part two cells."""
    words = _without_leaders(row)
    amounts_start = len(words)
    while amounts_start and _is_part_of_amount(words[amounts_start - 1].text):
        amounts_start -= 1
    cells = []
    start = 0
    for at, (before, word) in enumerate(pairwise(words)):
        among_amounts = at >= amounts_start
        is_near = word.left - before.right <= _TIGHT_GAP * 0.99 * before.size
        if is_near and not among_amounts and before.text not in CURRENCY_SIGNS:
            continue  # as nearly every word is
        if _parts_cells(before, word, among_amounts):
            cells.append(joined(words[start : at + 1]))
            start = at + 1
    return [*cells, joined(words[start:])]


def joined(words: Sequence[Word]) -> Word:
    first = words[0]
    if len(words) == 1:
        return first
    return Word(text_of(words), first.left, words[-1].right, *first[3:])


def _without_leaders(row: Sequence[Word]) -> Sequence[Word]:
    """The row without the dots that lead the eye from a label to its amounts."""
    if not _is_part_of_amount(row[-1].text):
        return row
    dots = [word for word in row if not word.text.strip(".·…")]
    has_loose_dots = sum(len(word.text) for word in dots) > 3
    kept = []
    for word in row:
        if has_loose_dots and not word.text.strip(".·…"):
            continue
        text = END_DOTS.sub("", word.text)
        if has_loose_dots:  # the first of them may touch the label
            text = text.removesuffix(".")
        if text == word.text:
            kept.append(word)
        elif text:
            share = 2 * len(text) / (len(text) + len(word.text))  # a dot is half a letter wide
            right = word.left + share * (word.right - word.left)
            kept.append(word._replace(text=text, right=right))
    return kept


def _is_part_of_amount(text: str) -> bool:
    return text in CURRENCY_SIGNS or text in CLOSING_SIGNS or is_amount(text)


def _parts_cells(before: Word, word: Word, among_amounts: bool) -> bool:
    """Whether a cell ends between two words. Among the amounts that end a row, less gap will do."""
    gap = _gap(before, word)
    if before.text in CURRENCY_SIGNS:
        return word.text in CURRENCY_SIGNS
    if word.text in CLOSING_SIGNS and is_amount(before.text) and gap < 2.2:
        return False
    if among_amounts:
        starts_amount = word.text.startswith(CURRENCY_SIGNS) and any(map(str.isdigit, before.text))
        are_whole = "," in before.text and "," in word.text
        if starts_amount or are_whole or before.text.endswith(")") or gap > _TIGHT_GAP:
            return True
    if word.text in CURRENCY_SIGNS and gap > _TIGHT_GAP:
        return True
    return gap >= (2.2 if _spaced(before, word) else _CELL_GAP)


def text_of(row: Sequence[Word]) -> str:
    """The words of one row. 资 产 and T I T L E are spaced for looks, and are closed up."""
    is_tracked = len(row) > 3 and all(len(w.text) == 1 and w.text.isalpha() for w in row)
    tight = max(0.1, 1.3 * min(map(_gap, row, row[1:]))) if is_tracked else 0.1
    text = row[0].text
    for before, word in pairwise(row):
        is_apart = word.left - before.right > 1.01 * tight * before.size and not word.is_close
        is_plain = is_apart and word.text.isascii() and word.text.isalnum()  # as most words are
        if is_plain or not _is_closed_up(before, word, tight, is_tracked):
            text += " " + word.text
        else:
            text += word.text
    return text


def _gap(before: Word, word: Word) -> float:
    """In ems."""
    return (word.left - before.right) / before.size


def _is_closed_up(before: Word, word: Word, tight: float, is_tracked: bool) -> bool:
    gap = _gap(before, word)
    touches = -0.3 < gap < tight and (is_tracked or not _has_space_between(before, word))
    is_close = word.is_close and gap < 0.4 and word.text[0] not in MARKS
    closes_amount = word.text in CLOSING_SIGNS and word.text != "%" and is_amount(before.text)
    return touches or is_close or closes_amount or _spaced(before, word)


def _has_space_between(before: Word, word: Word) -> bool:
    """In the text layer. In italics and in tight type, the boxes of two words may touch."""
    is_chinese = WIDE.match(before.text[-1]) or WIDE.match(word.text[0])
    return 0 <= word.follows <= before.at < word.at and not is_chinese


def unwrapped(first: str, second: str) -> str:
    """Two lines as one."""
    if first.endswith(SOFT_HYPHEN):
        ends_in_letters = re.search(r"(?<![\w@./-])[A-Za-z]*[a-z]\xad$", first[-40:])
        is_one_word = ends_in_letters and second[:1].islower()
        return first[:-1] + ("" if is_one_word else "-") + second
    is_close = WIDE.search(first[-1:] + second[:1]) or re.search(r"\w[-/]$", first[-2:])
    return first + second if is_close or not first else f"{first} {second}"


def _spaced(before: Word, word: Word) -> bool:
    pair = before.text + word.text.rstrip("：:")
    return len(pair) == 2 and bool(WIDE.match(pair) and WIDE.match(pair, 1))
