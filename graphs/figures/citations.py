"""Reading citations in the forms that models write, for the check and for the page."""

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from toolrail.retrievers.folders import is_attached
from toolrail.text import HALF_WIDTH

# Each character folds to one character, so that places stay the same.
_FOLD = {code: ord(plain.lower()) for code, plain in HALF_WIDTH.items()}
_FOLD |= str.maketrans(f"【】〔〕、{ascii_uppercase}", f"[][],{ascii_lowercase}")
_BRACKETS = re.compile(r"\[\[?([^][\n]{1,600})\]\]?(?!\(http)|\(([^][()\n]{1,600})\)")
_PART = re.compile(r"(?:\^|(?:sources?|id|see|ref|来源|出处|[参详]?见)(?: ?:| )|\s)*([^,;]+)")
_PASSAGE_ID = re.compile(r".*\.[a-z]+#\w+")
_ANY_SOURCE = re.compile(r".*#\w+|.*\w\.[a-z]{2,5}|\d\d?")
_MASK = "\x01"


class Citation(NamedTuple):
    """A pair of brackets, from `start` to `end`."""

    start: int
    end: int
    known: list[str]  # the sources that it names, under their real names
    unknown: list[str]  # what looks like a source and is none, as it was written
    is_whole: bool  # it holds nothing but known sources


def folded(text: str) -> str:
    """Lower case, with the brackets and punctuation of ASCII."""
    return text.translate(_FOLD)


def find_citations(text: str, names: Iterable[str]) -> list[Citation]:
    """Find `[id]`, `[id, id]`, `[source: id]`, `[^id]` and `(id)`, in brackets of any width."""
    real_names = {}
    for name in names:
        real_names[folded(name)] = real_names[folded(unicodedata.normalize("NFC", name))] = name
        if is_attached(name):  # a model may well leave out that meaningless folder
            real_names.setdefault(folded(name.partition("/")[2]), name)
    masked = folded(text)
    for name in sorted(real_names, key=len, reverse=True):  # it may hold brackets or commas itself
        masked = masked.replace(name, re.sub(r"[][(),; ]", _MASK, name))

    citations = []
    for brackets in _BRACKETS.finditer(masked):
        is_round = brackets[2] is not None  # these hold ordinary words too, such as a tool's name
        is_index = re.match(r"\w", text[brackets.start() - 1 : brackets.start()], re.ASCII)
        parts = list(_PART.finditer(masked, *brackets.span(2 if is_round else 1)))
        known, unknown = [], []
        for part in parts:
            written = text[part.start(1) : part.end(1)].strip("` ")
            name = folded(written)
            if name in real_names and (not is_round or "#" in name or "." in name):
                known.append(real_names[name])
            elif not is_index and (_PASSAGE_ID if is_round else _ANY_SOURCE).fullmatch(name):
                is_list_of_numbers = name.isdigit() and len(parts) > 1
                if not is_list_of_numbers and "://" not in name:
                    unknown.append(written)
        if known or unknown:
            citations.append(Citation(*brackets.span(), known, unknown, len(known) == len(parts)))
    return citations
