"""Noticing that a call would send text from the user's documents outside."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from langchain_core.messages import AnyMessage
from langchain_core.tools import BaseTool

from toolrail.documents.folding import fold
from toolrail.graphs.approval.telling_words import telling_word
from toolrail.graphs.outcomes import READ_RESULT
from toolrail.models.metadata import metadata
from toolrail.retrievers.tokenizer import tokenize
from toolrail.text import HAN, is_chinese

# A piece is a Chinese character, an address, a number, or a word.
_PIECE = re.compile(
    rf"[{HAN}]|[a-z0-9._+-]{{1,64}}@[a-z0-9-]+(?:\.[a-z0-9-]+)+|\d+(?:\.\d+)?(?![a-z0-9])|[^\W_{HAN}]+"
)
_NO_PART_OF_A_NUMBER = re.compile(r"(?<=\d),(?=\d{3}(?!\d))|(?<=\d)\.0+(?!\d)")
_SPACE_IN_CHINESE = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")
_YEAR = re.compile(r"(19|20)\d\d")
_ENOUGH = 4  # the weight of four Chinese characters, two words, or one figure
_PIECES_QUOTED = 12


def private_text_in(
    args: dict[str, Any], messages: Sequence[AnyMessage], tools: Sequence[BaseTool]
) -> str | None:
    """A stretch, a name or an uncommon word of the arguments that only private text has given."""
    private: list[str] = [message.text for message in _from_documents(messages, tools)]
    if not private:
        return None
    typed = "\n".join(message.text for message in messages if message.type == "human")
    sent = [unquote(text) for text in _texts(args)]
    return _stretch(sent, private, typed) or telling_word(
        "\n".join(sent), "\n".join(private), typed
    )


def _stretch(sent: list[str], private: list[str], typed: str) -> str | None:
    """The first run of pieces that stands in a private text too, and weighs enough."""
    known: set[str] = set()
    neighbours: set[tuple[str, str]] = set()
    for text in private:
        pieces = _pieces(text)
        known.update(pieces)
        neighbours.update(pairwise(pieces))
    own = set(_pieces(typed))
    for text in sent:
        stretch: list[str] = []
        weight = 0
        for piece in _pieces(text):
            if stretch and (stretch[-1], piece) not in neighbours:
                stretch, weight = [], 0
            if piece in known:
                stretch.append(piece)
                weight += 0 if piece in own else _weight(piece)
            if weight >= _ENOUGH:
                return _SPACE_IN_CHINESE.sub("", " ".join(stretch[-_PIECES_QUOTED:]))
    return None


def _from_documents(messages: Sequence[AnyMessage], tools: Sequence[BaseTool]) -> list[AnyMessage]:
    """The results that hold private text.

    Those that have sources are from documents, unless the tool fetched them from outside.
    """
    marks = {tool.name: tool.metadata or {} for tool in tools}

    def is_private(message: AnyMessage) -> bool:
        mark = marks.get(message.name or "", {})
        has_sources = "sources" in metadata(message) and not mark.get("sends_outside")
        return bool(mark.get("private", has_sources))

    found = [message for message in messages if is_private(message)]
    if any("stored" in metadata(message) for message in found):
        found += [message for message in messages if message.name == READ_RESULT]
    return found


def _pieces(text: str) -> list[str]:
    return _PIECE.findall(_NO_PART_OF_A_NUMBER.sub("", fold(text)))


def _weight(piece: str) -> int:
    """How much a piece gives away. A salary or an order code does so on its own."""
    if not tokenize(piece):  # a word such as "the" or 的
        return 0
    if is_chinese(piece) or _YEAR.fullmatch(piece):
        return 1
    is_figure = len(piece) >= 3 and any(character.isdigit() for character in piece)
    return _ENOUGH if is_figure or "@" in piece else 2


def _texts(value: Any) -> Iterator[str]:
    """Each value within nested objects and lists, as text."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield str(value)
