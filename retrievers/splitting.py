"""Sections of a file, cut into passages at the most natural place near the size limit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

SIZE = 500
OVERLAP = 50
_HEADING_SIZE = 120

_SENTENCE_END = re.compile(r"""[。！？]+[”’」』）)"]*\s*|[.!?]+[”’"')\]]*\s+|\n\s*\n""")
_LINE_END = re.compile(r"\n")
_CLAUSE_END = re.compile(r"[；，、：]|[;,:]\s+")
_WORD_END = re.compile(r"\s+")


@dataclass
class Section:
    """Text under one heading. `place` says where in the file: a page, a sheet, rows."""

    text: str
    heading: str = ""
    place: dict[str, str | int] = field(default_factory=dict)


def passages_of(section: Section) -> Iterator[str]:
    """Each passage starts with the heading, so that it can be found and read on its own."""
    heading = section.heading
    if len(heading) > _HEADING_SIZE:
        heading = "…" + heading[-_HEADING_SIZE:]
    pieces = list(split(section.text, room_under(heading)))
    if heading != section.heading and not pieces:
        yield from split(section.heading)
        return
    for piece in pieces or [""]:
        if passage := f"{heading}\n{piece}".strip():
            yield passage


def room_under(heading: str) -> int:
    return SIZE - min(len(heading), _HEADING_SIZE + 1) - bool(heading)


def split(text: str, size: int = SIZE) -> Iterator[str]:
    text = text.strip()
    start = 0
    while len(text) - start > size:
        end = _cut(text, start + size // 3, start + size)
        if piece := text[start:end].strip():
            yield piece
        start = _overlap_start(text, end)
    if piece := text[start:].strip():
        yield piece


def _cut(text: str, earliest: int, latest: int) -> int:
    for boundary in (_SENTENCE_END, _LINE_END, _CLAUSE_END, _WORD_END):
        if ends := [found.end() for found in boundary.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


def _overlap_start(text: str, end: int) -> int:
    """About OVERLAP characters back, at the start of a sentence if one is near."""
    for boundary in (_SENTENCE_END, _LINE_END, _CLAUSE_END, _WORD_END):
        near = boundary.finditer(text, end - 2 * OVERLAP, end - OVERLAP // 5)
        if starts := [found.end() for found in near]:
            return min(starts, key=lambda start: abs(end - OVERLAP - start))
    return end - OVERLAP
