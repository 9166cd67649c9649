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
        terms = tokenize(piece[0])
        if piece["ordinal"]:  # 第三条 matches only as a whole
            terms = terms[:1]
        if wanted.isdisjoint(terms):
            continue
        start, end = piece.span()
        if spans and spans[-1][1] == start:  # it goes on from the last stretch
            start, _ = spans.pop()
        spans.append((start, end))
    return spans


def excerpt(text: str, query: str, size: int) -> str:
    """The text if it is short enough, or else its part that ranks best for the query."""
    if len(text) <= size:
        return text
    from rank_bm25 import BM25Plus  # unlike BM25Okapi, it ranks one or two parts rightly

    parts = split(text, size - 2) or [""]
    terms = [tokenize(part) for part in parts]
    best = int(BM25Plus(terms).get_scores(set(tokenize(query))).argmax()) if any(terms) else 0
    before = "…" if best > 0 else ""
    after = "…" if best < len(parts) - 1 else ""
    return before + parts[best] + after
