"""Headings and paragraphs, from any format, to sections that know the headings above them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toolrail.retrievers.splitting import Section


class Heading(NamedTuple):
    level: int
    title: str


Block = Heading | str


def sections(blocks: Iterable[Block]) -> Iterator[Section]:
    path: list[Heading] = []
    paragraphs: list[str] = []

    def section() -> Section:
        titles = dict.fromkeys(heading.title for heading in path)
        return Section("\n\n".join(paragraphs), " > ".join(titles))

    for block in blocks:
        if isinstance(block, str):
            if block.strip():
                paragraphs.append(block.strip("\n"))
        elif title := " ".join(block.title.split()):
            # A heading with no text lives on in its subsections, if it has any.
            if paragraphs or (path and path[-1].level >= block.level):
                yield section()
            path = [*(h for h in path if h.level < block.level), Heading(block.level, title)]
            paragraphs = []
    yield section()
