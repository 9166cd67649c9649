"""Finding citations and numbers in an answer that nothing the model was shown supports."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

_BRACKETS = re.compile(r"(?<![A-Za-z0-9_])[\[【]([^\[\]【】\n]{1,300})[\]】](?!\()")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_URL = re.compile(r"https?://[!#-'*-;=?-Z_a-z~]*[A-Za-z0-9/=_]")
_SOURCE_LIKE = re.compile(r".*#\w+|.*\w\.[A-Za-z]{2,5}")
_PASSAGE_NUMBER = re.compile(r"(?<=[a-z]#)\d+\]")  # the 4 of [leave.md#4] supports nothing
_LABEL = re.compile(r"^(?:sources?|id|来源)\s*:\s*", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^[\s*#>-]*\(?\d{1,2}(?:[.)](?!\d)|、)", re.MULTILINE)
_SCALES = {"%": -2, "千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "萬": 4, "億": 8}
_SCALES |= {"percent": -2, "k": 3, "thousand": 3, "million": 6, "billion": 9}
_NUMBER = re.compile(
    r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?"
    rf"(?: ?({'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![a-z]))?"
)
_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_WORDS = dict(zip(_ENGLISH.split(), [*range(20), *range(20, 100, 10)], strict=True))
_WORDS |= dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True))
_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_UNITS |= {"hundred": 100, "thousand": 1000, "million": 10**6}
_WORD = re.compile(
    "|".join(rf"\b{word}\b" if word.isascii() else word for word in [*_WORDS, *_UNITS])
)
_SPELLED = re.compile(rf"(?:{_WORD.pattern})(?:[ -]?(?:{_WORD.pattern}))*")


def unsupported(answer: str, shown: Sequence[str], sources: Sequence[dict[str, Any]]) -> list[str]:
    """One warning for each citation that was not retrieved and each number that nobody gave."""
    known = _fold("\n".join(shown))
    names = {_fold(source[key]) for source in sources for key in ("id", "source")}
    prose = _CODE.sub(" ", unicodedata.normalize("NFKC", answer))
    warnings = []
    for citation in _citations(prose, names):
        if _fold(citation) not in names and not (_URL.match(citation) and _fold(citation) in known):
            warnings.append(f"The answer cites [{citation}], which was not retrieved.")
        prose = prose.replace(f"[{citation}]" if citation.isdigit() else citation, " ")
    if claims := list(_NUMBER.finditer(_LIST_MARKER.sub(" ", prose).lower())):
        numbers = _NUMBER.finditer(_PASSAGE_NUMBER.sub("", known))
        given = {value for found in numbers for value in _readings(found)}
        claims = [claim for claim in claims if not _is_among(claim, given)]
    if claims:
        spelled = {_spelled_out(words) for words in _SPELLED.findall(known)}
        warnings += [
            f"The number {claim[0]} is in neither the conversation nor a tool result."
            for claim in claims
            if not _is_among(claim, spelled)
        ]
    return list(dict.fromkeys(warnings))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _citations(text: str, names: set[str]) -> Iterator[str]:
    for inside in _BRACKETS.findall(text):
        inside = _LABEL.sub("", inside.strip())
        if _fold(inside) in names or (names and inside.isdigit()):
            yield inside
        else:
            parts = (part.strip() for part in re.split("[,;、]", inside))
            yield from (p for p in parts if _fold(p) in names or _SOURCE_LIKE.fullmatch(p))
    yield from _URL.findall(text)


def _readings(number: re.Match[str]) -> list[Decimal]:
    """50万 is 500000, and also just 50; 100,200 may be two numbers."""
    value = Decimal(number[1].replace(",", "") + (number[2] or ""))
    return [value, value.scaleb(_SCALES.get(number[3], 0)), *map(Decimal, number[1].split(","))]


def _is_among(claim: re.Match[str], given: set[Decimal]) -> bool:
    """Rounding is no invention: 33.3 is supported by 33.333."""
    value, scaled = _readings(claim)[:2]
    for reading in [value, scaled] if claim[3] in (None, "%", "percent") else [scaled]:
        half_step = Decimal("0.5").scaleb(int(reading.as_tuple().exponent))
        if reading in given or any(abs(reading - other) <= half_step for other in given):
            return True
    return False


def _spelled_out(words: str) -> Decimal:
    """The value of 十五, 三万五千 or twenty-five."""
    terms = [0]
    for word in _WORD.findall(words):
        if word in _WORDS:
            terms.append(_WORDS[word])
            continue
        smaller = 0
        while terms and terms[-1] < _UNITS[word]:
            smaller += terms.pop()
        terms.append((smaller or 1) * _UNITS[word])
    return Decimal(sum(terms))
