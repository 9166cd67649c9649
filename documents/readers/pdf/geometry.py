"""What is on a page. Places are in points, and y grows down the page as it is read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from toolrail.text import HAN

WIDE = re.compile(f"[{HAN}\u2e80-\u30ff\uff00-\uff60]")  # takes a whole em, and no spaces
FIGURE = re.compile(r"[-+−–(（]?[$¥￥€£]? ?\d[\d,.]*[%)）]*")
SOFT_HYPHEN = "\xad"
_CELL_GAP = 0.95  # ems; no space between words is this wide


class Word(NamedTuple):
    text: str
    left: float
    right: float
    y: float  # of its baseline
    size: float
    at: int = -1  # the index of its first character in the text layer
    is_close: bool = False  # no space was typed before it, though there is a slight gap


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


@dataclass
class PlacedTable:
    rows: list[list[str]]
    edges: list[float]  # of its columns
    top: float
    y: float  # of its foot
    centres: list[float] = field(
        default_factory=list
    )  # of its columns' text, if no rules part them
    continues: bool = False  # it is more of the table that ended the page before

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


def phrases(row: Sequence[Word]) -> list[Word]:
    """A row's words, joined up to each gap that would part two cells."""
    groups = [[row[0]]]
    for before, word in pairwise(row):
        gap = (word.left - before.right) / before.size
        if gap < _CELL_GAP or before.text in "$¥￥€£" or (gap < 2.2 and _spaced(before, word)):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [g[0]._replace(text=text_of(g), right=g[-1].right) for g in groups]


def text_of(row: Sequence[Word]) -> str:
    """The words of one row. 资 产 and T I T L E are spaced for looks, and are closed up."""
    gaps = [(word.left - before.right) / before.size for before, word in pairwise(row)]
    is_tracked = len(row) > 3 and all(len(w.text) == 1 and w.text.isalpha() for w in row)
    tight = max(0.1, 1.3 * min(gaps)) if is_tracked else 0.1
    pieces = [row[0].text]
    for (before, word), gap in zip(pairwise(row), gaps, strict=True):
        is_close = -0.3 < gap < tight or _spaced(before, word)
        is_close = is_close or (word.is_close and gap < 0.4)
        pieces.append(word.text if is_close else f" {word.text}")
    return "".join(pieces)


def unwrapped(first: str, second: str) -> str:
    """Two lines as one."""
    if first.endswith(SOFT_HYPHEN):
        in_word = (
            re.search(r"(?<![\w@./-])[A-Za-z]*[a-z]\xad$", first[-40:]) and second[:1].islower()
        )
        return first[:-1] + ("" if in_word else "-") + second
    is_close = WIDE.search(first[-1:] + second[:1]) or re.search(r"\w[-/]$", first[-2:])
    return first + second if is_close or not first else f"{first} {second}"


def _spaced(before: Word, word: Word) -> bool:
    pair = before.text + word.text.rstrip("：:")
    return len(pair) == 2 and bool(WIDE.match(pair) and WIDE.match(pair, 1))
