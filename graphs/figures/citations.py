"""The citations and links of an answer, and which of them were never retrieved."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from toolrail.documents.figures import read_figures

_SQUARE = str.maketrans("【】［］〔〕", "[][][]")
# A file's name may have brackets of its own, as 院办[2025]7号 has.
_BRACKETS = re.compile(r"(?<![A-Za-z0-9_])\[((?:[^][\n]|\[[^][\n]{1,80}\]){1,300}+)\](?!\()")
_URL = re.compile(r"https?://[!#-'*-;=?-Z_a-z~]*[A-Za-z0-9/=_]")
_SOURCE_LIKE = re.compile(r".*[#＃]\w+|.*\w\.[A-Za-z]{2,5}")
_NAMED = re.compile(r"http.*|[^#]*\.[A-Za-z]+")  # a link, or a file that a result only listed
_LABEL = re.compile(r"^(?:sources?|id|来源)\s*[:：]\s*", re.IGNORECASE)


def check_citations(
    prose: str, sources: Sequence[dict[str, Any]], shown: str
) -> tuple[str, list[tuple[int, str]], list[str]]:
    """The prose with spaces over its citations, where each ends, and those never retrieved."""
    written = {source[key] for source in sources for key in ("id", "source")}
    names, prose = set(map(_fold, written)), prose.translate(_SQUARE)
    cited = sorted(_citations(prose, names))
    shown = shown.translate(_SQUARE)
    false = [
        name
        for name in dict.fromkeys(name for _, name in cited)
        if _fold(name) not in names and not (name in shown and _NAMED.fullmatch(name))
    ]
    written |= {f"[{name}]" if name.isdigit() else name for _, name in cited}
    stems = (PurePosixPath(source["source"]).stem.translate(_SQUARE) for source in sources)
    written |= {s for s in stems if s in prose and s not in [f.text for f in read_figures(s)]}
    # With or without brackets, the 4 of leave.md#4 is no figure.
    for name in sorted((name.translate(_SQUARE) for name in written), key=len, reverse=True):
        if name in prose and not name.isdigit():
            prose = re.sub(rf"{re.escape(name)}(?!(?<=\d)\d)", " " * len(name), prose)
    return prose, cited, false


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_SQUARE).lower()


def _citations(text: str, names: set[str]) -> Iterator[tuple[int, str]]:
    for found in _BRACKETS.finditer(text):
        inside = _LABEL.sub("", found[1].strip())
        is_whole = _fold(inside) in names or (names and re.fullmatch(r"\d\d?", inside))
        for part in [inside] if is_whole else map(str.strip, re.split("[,;、，；]", inside)):
            part = part if _fold(part) in names else part.strip("[]")
            if is_whole or _fold(part) in names or _SOURCE_LIKE.fullmatch(part):
                yield found.end(), part
    yield from ((found.end(), found[0]) for found in _URL.finditer(text))
