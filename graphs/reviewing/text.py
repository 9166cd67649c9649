"""A file's whole text: in parts that fit a model, and with the passage that each place is in."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence

from langchain_core.documents import Document

from toolrail.retrievers.index.stretches import Stretch, laid_out
from toolrail.retrievers.tokens import count_tokens

_OVERLAP = 300  # characters, so that a sentence at the end of a part is whole in the next


class FileText:
    """`text` has the headings and no page numbers, which would stand inside a quote."""

    def __init__(self, name: str, stretches: Sequence[Stretch]) -> None:
        self.name = name
        self._metadata = {passage.id: passage.metadata for passage, *_ in stretches}
        self._ids: list[str | None] = []
        self._starts: list[int] = []
        pieces, length = [], 0
        for piece in laid_out(map(_without_page, stretches)):
            self._ids.append(piece.id)
            self._starts.append(length)
            pieces.append(piece.page_content)
            length += len(piece.page_content) + 1
        self.text = "\n".join(pieces)
        self.digest = hashlib.sha256(self.text.encode()).hexdigest()

    def place(self, position: int) -> tuple[str, int | None]:
        """The id of the passage at this position of the text, and its page or slide."""
        id_ = self._ids[bisect_right(self._starts, position) - 1]
        metadata = self._metadata[id_]
        return id_ or self.name, metadata.get("page", metadata.get("slide"))


def in_parts(text: str, tokens: int) -> list[str]:
    """The text in as few parts as have at most so many tokens each, about equally long."""
    total = count_tokens(text)
    if total <= tokens:
        return [text]
    count = total // (tokens * 9 // 10) + 1  # the rest is room for the overlap
    size = len(text) // count + 1
    overlap = min(_OVERLAP, size // 20)
    parts = []
    for start in range(0, len(text), size):
        part = text[_break_before(text, start - overlap, overlap) : start + size]
        parts += in_parts(part, tokens)  # Chinese or figures may crowd in one of them
    return parts


def _break_before(text: str, position: int, reach: int) -> int:
    """The start of a line, a sentence or a word, not far before this position."""
    if position <= 0:
        return 0
    for mark in ("\n", "。", ". ", " "):
        found = text.rfind(mark, max(0, position - reach), position)
        if found >= 0:
            return found + len(mark)
    return position


def _without_page(stretch: Stretch) -> Stretch:
    passage = stretch.document
    rest = {key: value for key, value in passage.metadata.items() if key not in ("page", "slide")}
    return stretch._replace(document=Document(passage.page_content, id=passage.id, metadata=rest))
