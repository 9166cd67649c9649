"""Which parts of a text a query matched."""

import re

from toolrail.documents.splitting import split
from toolrail.retrievers.tokenizer import ORDINAL, tokenize
from toolrail.text import HAN

_PIECES = re.compile(rf"(?P<ordinal>{ORDINAL.pattern})|[{HAN}]|(?:[^\W_{HAN}]|[\u0300-\u036f])+")


def matching_spans(text: str, query: str) -> list[tuple[int, int]]:
    """The start and end of each stretch of the text whose words are in the query."""
    wanted = set(tokenize(query))
    spans: list[tuple[int, int]] = []
    for piece in _PIECES.finditer(text):
        if not wanted.isdisjoint(tokenize(piece[0])[: 1 if piece["ordinal"] else None]):
            joins = spans and spans[-1][1] == piece.start()
            spans.append((spans.pop()[0] if joins else piece.start(), piece.end()))
    return spans


def excerpt(text: str, query: str, size: int) -> str:
    """The text if it is short enough, or else its part that ranks best for the query."""
    if len(text) <= size:
        return text
    from rank_bm25 import BM25Plus  # unlike BM25Okapi, it ranks one or two parts rightly

    parts = split(text, size - 2) or [""]
    terms = [tokenize(part) for part in parts]
    best = int(BM25Plus(terms).get_scores(set(tokenize(query))).argmax()) if any(terms) else 0
    return "…" * (best > 0) + parts[best] + "…" * (best < len(parts) - 1)
