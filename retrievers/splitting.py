"""Sections of a file, cut into passages at the most natural place near the size limit."""

from collections.abc import Iterator
from dataclasses import dataclass, field

SIZE = 500
OVERLAP = 70  # at most; it is made of whole sentences
_HEADING_SIZE = 120

# Where to cut, best first: a sentence's end, a line's, a clause's, a word's, and anywhere.
_SEPARATORS = [
    r"""[。！？]+[”’」』）)"]*\s*|[.!?]+[”’"')\]]*\s+|\n\s*\n""",
    r"\n",
    r"[；，、：]|[;,:]\s+",
    r"\s+",
    "",
]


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
    pieces = split(section.text, room_under(heading))
    if heading != section.heading and not pieces:
        yield from split(section.heading)
        return
    for piece in pieces or [""]:
        if passage := f"{heading}\n{piece}".strip():
            yield passage


def room_under(heading: str) -> int:
    return SIZE - min(len(heading), _HEADING_SIZE + 1) - bool(heading)


def split(text: str, size: int = SIZE) -> list[str]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter  # slow to import

    splitter = RecursiveCharacterTextSplitter(
        _SEPARATORS, "end", is_separator_regex=True, chunk_size=size, chunk_overlap=OVERLAP
    )
    return splitter.split_text(text)
