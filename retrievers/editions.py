"""Which files are named alike but for a date or version, and what date each has.

That orders their matches. It does not show that one replaces another: minutes are named so too.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from toolrail.documents.folding import fold
from toolrail.text.dates import blanked, find_dates
from toolrail.text.numerals import NUMERAL, from_chinese

Date = tuple[int, ...]  # a year, and its month and day as far as they are known

_YEAR = re.compile(
    r"(?<!\d)(19[5-9]\d|20\d\d)(?!\d| ?[元万人个件])(?: ?年度?)?"
    r"|([一二][〇○零一二三四五六七八九]{3})年"
)
_VERSION = re.compile(
    rf"(?<![a-z])(?:v|ver|version|rev|revision|edition)[ ._-]?(\d{{1,3}}(?:\.\d{{1,3}})*)(?!\d)"
    rf"|第?(\d{{1,3}}(?:\.\d{{1,3}})*|{NUMERAL})[版稿]"
)
_MARKS = re.compile(
    r"\(\d{1,2}\)|副本|(?:修订|修正|最终|最新|试行|现行|历史|归档|作废|废止)(?:版本?|稿)?|[新旧终]?(?:版本?|稿)"
    r"|(?<![^\W_])[新旧](?![^\W_])"
    r"|(?<![a-z])(?:copy(?: of)?|final|draft|new|old|latest|current|revised|updated|archived?"
    r"|superseded|edition|version|fy)(?![a-z])"
)
_SENTENCE_END = re.compile(r"[。；;\n]|(?<=[a-z\d]{4})\. ")
_DATES_A_DOCUMENT = re.compile(
    r"施行|执行|生效|实施|发布|修订|印发|更新|版|日期"
    r"|effect|in force|\bdated?\b|issued|revised|updated|published|adopted|version|edition"
)


class Edition(NamedTuple):
    """A later edition compares as greater."""

    date: Date
    version: tuple[int, ...]

    def __str__(self) -> str:
        version = f"v{'.'.join(map(str, self.version))}" if self.version else "undated"
        return "-".join(f"{part:02}" for part in self.date) or version


@lru_cache(maxsize=100_000)
def document_of(name: str) -> str:
    """What the editions of a file share: its path without dates, versions and the like."""
    path = fold(name.rpartition(".")[0] or name)
    path = _VERSION.sub(" ", blanked(path, [span for span, _ in _dated_spans(path)]))
    *folders, stem = map(_bare_words, path.split("/"))
    return "/".join([*filter(None, folders), stem])


def _bare_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _MARKS.sub(" ", name)))


def edition_in_name(name: str) -> Edition:
    """The date that stands nearest to the file in its path, and the last version number there."""
    path = fold(name.rpartition(".")[0] or name)
    date: Date = ()
    for part in path.split("/"):
        date = max(dates_in(part), default=date)
    version: tuple[int, ...] = ()
    for found in _VERSION.finditer(path):
        numbers = (found[1] or found[2]).split(".")
        version = tuple(int(n) if n.isdecimal() else from_chinese(n) for n in numbers)
    return Edition(date, version)


def date_in_text(text: str) -> Date:
    """When a document says that it was issued or took effect, or else its first date.

    A bare year counts as that only in the first sentence, which is mostly the title.
    """
    stated, others = [], []
    for position, sentence in enumerate(_SENTENCE_END.split(fold(text))):
        dates = dates_in(sentence)
        if dates and _DATES_A_DOCUMENT.search(sentence):
            stated.append(dates[0])
        others += [date for date in dates if len(date) > 1 or position == 0]
    if stated:
        return max(stated)
    return others[0] if others else ()


def dates_in(text: str) -> list[Date]:
    """The dates and bare years of a text or a name, in order."""
    return [date for _, date in _dated_spans(fold(text))]


def _dated_spans(text: str) -> list[tuple[tuple[int, int], Date]]:
    """Each date that has a year, and each bare year, with where it stands."""
    if not _YEAR.search(text) and not re.search(r"\d{6}", text):
        return []
    found: list[tuple[tuple[int, int], Date]] = []
    for start, end, days in find_dates(text, terse=True):
        year, month, day = days[0]
        if year and len(set(days)) > 1:  # 03/04/2024 may be March or April
            found.append(((start, end), (year,)))
        elif year:
            found.append(((start, end), (year, month, day) if day else (year, month)))
    for bare in _YEAR.finditer(blanked(text, [span for span, _ in found])):
        found.append((bare.span(), (int(bare[1] or from_chinese(bare[2].replace("○", "〇"))),)))
    return sorted(found)
