"""A file's sections, and the passages that they are cut into.

A section holds the text. A passage is only a place in one, chosen near the size limit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from toolrail.documents.sheet_rows import SheetRows

SIZE = 500
OVERLAP = 70  # at most; it is made of whole sentences
_HEADING_SIZE = 120
_SECTION_SIZE = 8000  # a passage is cut out of its section whenever it is fetched

# Where to cut, best first: a sentence's end, a line's, a clause's and a word's.
_SEPARATORS = [
    re.compile(r"""[。！？]+[”’」』）)"]*\s*|[.!?]+[”’"')\]]*\s+|\n\s*\n"""),
    re.compile(r"\n"),
    re.compile(r"[；，、：]|[;,:]\s+"),
    re.compile(r"\s+"),
]


@dataclass
class Section:
    """Text under one heading.

    Attributes:
        place: Where it is in the file: a page, a sheet, rows.
        grid: A sheet's rows as they are read. Their text repeats the columns' names, for a search.
    """

    text: str
    heading: str = ""
    place: dict[str, str | int] = field(default_factory=dict)
    grid: SheetRows | None = None


class CutSection(NamedTuple):
    """A section with its passages, each from a start to a stop in its text."""

    section: Section
    lead: str  # the line that starts each passage, so that it can be found and read on its own
    spans: list[tuple[int, int]]

    def passages(self) -> list[str]:
        return [self.lead + self.section.text[start:stop] for start, stop in self.spans]


def cut(section: Section) -> Iterator[CutSection]:
    """The section with its passages. A very long one becomes several, and an empty one none."""
    heading = section.heading
    if not section.text.strip():
        if len(heading) > _HEADING_SIZE:  # the heading is all the text that there is
            yield CutSection(replace(section, text=heading), "", _spans(heading, SIZE))
        elif heading:
            yield CutSection(replace(section, text=""), heading, [(0, 0)])
        return
    if len(heading) > _HEADING_SIZE:
        heading = "…" + heading[-_HEADING_SIZE:]
    lead = f"{heading}\n" if heading else ""
    texts = split(section.text, _SECTION_SIZE, overlap=0)
    for text in texts:
        part = Section(
            text, section.heading, section.place, section.grid if len(texts) == 1 else None
        )
        yield CutSection(part, lead, _spans(text, room_under(heading)))


def room_under(heading: str) -> int:
    """How many characters of a passage this heading leaves for the text."""
    return SIZE - min(len(heading), _HEADING_SIZE + 1) - bool(heading)


def split(text: str, size: int = SIZE, overlap: int = OVERLAP) -> list[str]:
    """Pieces of up to `size` characters, with no space at their ends."""
    if len(text) <= size:
        return [text.strip()] if text.strip() else []
    return _pieces(text, _SEPARATORS, size, overlap)


def _pieces(text: str, separators: list[re.Pattern[str]], size: int, overlap: int) -> list[str]:
    """Cut at the best separator that the text has, and what stays too long at the next best.

    LangChain's recursive splitter does the same, but each worker would have to import LangChain.
    """
    while separators and not separators[0].search(text):
        separators = separators[1:]
    if not separators:
        return _packed(list(text), size, overlap)
    ends = [found.end() for found in separators[0].finditer(text)]
    pieces: list[str] = []
    short: list[str] = []
    for start, end in pairwise([0, *ends, len(text)]):
        if end - start >= size:
            pieces += _packed(short, size, overlap)
            pieces += _pieces(text[start:end], separators[1:], size, overlap)
            short = []
        elif end > start:
            short.append(text[start:end])
    return pieces + _packed(short, size, overlap)


def _packed(parts: list[str], size: int, overlap: int) -> list[str]:
    """Join parts up to the size. Each piece starts with those last ones that fit the overlap."""
    pieces = []
    first = length = 0
    for at, part in enumerate(parts):
        if length + len(part) > size:
            pieces.append("".join(parts[first:at]).strip())
            while length > min(overlap, size - len(part)):
                length -= len(parts[first])
                first += 1
        length += len(part)
    pieces.append("".join(parts[first:]).strip())
    return [piece for piece in pieces if piece]


def _spans(text: str, size: int) -> list[tuple[int, int]]:
    """Where the pieces of a text start and stop. The last one stops where the text does."""
    spans: list[tuple[int, int]] = []
    stop = 0
    for piece in split(text, size):
        start = text.index(piece, max(stop - OVERLAP, stop - len(piece), 0))
        stop = start + len(piece)
        spans.append((start, stop))
    if stop < len(text):  # in a text that repeats itself, pieces are found too early
        spans += [(at, min(at + size, len(text))) for at in range(stop, len(text), size)]
    return spans
