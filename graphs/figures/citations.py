"""The citations and links of an answer, and which of them were never retrieved."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

_BRACKETS = re.compile(r"(?<![A-Za-z0-9_])[\[【［]([^\[\]【】［］\n]{1,300})[\]】］](?!\()")
_URL = re.compile(r"https?://[!#-'*-;=?-Z_a-z~]*[A-Za-z0-9/=_]")
_SOURCE_LIKE = re.compile(r".*[#＃]\w+|.*\w\.[A-Za-z]{2,5}")
_LABEL = re.compile(r"^(?:sources?|id|来源)\s*[:：]\s*", re.IGNORECASE)


def check_citations(
    prose: str, sources: Sequence[dict[str, Any]], shown: Sequence[str]
) -> tuple[str, list[str]]:
    """The prose with spaces over its citations, and a warning for each that was not retrieved."""
    written = {source[key] for source in sources for key in ("id", "source")}
    names = set(map(_fold, written))
    warnings = []
    for citation in dict.fromkeys(_citations(prose, names)):
        folded = _fold(citation)
        if folded not in names and not (
            _URL.match(citation) and any(folded in _fold(text) for text in shown)
        ):
            warnings.append(f"The answer cites [{citation}], which was not retrieved.")
        written.add(f"[{citation}]" if citation.isdigit() else citation)
    # With or without brackets, the 4 of leave.md#4 is no figure.
    for name in sorted(written, key=len, reverse=True):
        prose = prose if name.isdigit() else prose.replace(name, " " * len(name))
    return prose, warnings


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _citations(text: str, names: set[str]) -> Iterator[str]:
    for inside in _BRACKETS.findall(text):
        inside = _LABEL.sub("", inside.strip())
        if _fold(inside) in names or (names and inside.isdigit()):
            yield inside
        else:
            parts = (part.strip() for part in re.split("[,;、，；]", inside))
            yield from (p for p in parts if _fold(p) in names or _SOURCE_LIKE.fullmatch(p))
    yield from _URL.findall(text)
