"""What helps with turning pages, and answers nothing: contents, running headers and footers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from toolrail.documents.readers.pdf.geometry import Item, Line, Row, text_of
from toolrail.documents.readers.titles import scale_in

Frame = tuple[float, float]  # a page's top and bottom
Reading = tuple[str, int | None]  # a line without its page number, and how far that is off

_TITLE = re.compile(
    r"(目[录錄次]|(tableof)?contents|listof(tables|figures)|[图表]目录|插图|表格)+", re.IGNORECASE
)
_ENTRY = re.compile(r"[\s.·…‥．_-][(（-]? ?(\d{1,4}) ?[)）-]?$")
_LEADER = re.compile(r"[.·‥．_-] ?[.·‥．_-] ?[.·‥．_-]|…")
_NUMBERED = re.compile(
    r"第.{1,6}[编章节条]|[一二三四五六七八九十]+、|\d+\.\d|chapter|section", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<![\d.,])\d{1,4}(?![\d.,])")
_ROMAN = re.compile(r"(?:^| )[ivx]{1,6}$|^[ivx]{1,6} ")
_PAGE_WORDS = re.compile(r"(?:[\W\d第页頁共]|page|of)*+", re.IGNORECASE)
_BY_PAGE_NUMBER = re.compile(r"[页頁/|—–-]|page", re.IGNORECASE)
_ANY_PAGE_NUMBER = re.compile(r"第 ?\d+ ?页.{0,9}|[ivx]{1,6}")
_MARGIN = 0.15  # of a page's height
_MARGIN_LINES = 3
_BOOK = 10  # pages


class _Place(NamedTuple):
    """A line in a page's margin."""

    page: int
    line: Line
    is_apart: bool  # a gap sets it off from the rest of the page


def contents(rows: list[Row], goes_on: bool) -> range:
    """The rows that list titles with rising page numbers. A price list with dots is no such list.

    `goes_on` says that the page before had one.
    """
    numbers, dotted = _page_numbers(rows)
    if len(numbers) < (1 if goes_on else 3):
        return range(0)
    has_dots = 3 * len(dotted) >= len(numbers)
    entries = dotted if has_dots else numbers
    first, last = min(entries), max(entries)
    while first - 1 in numbers:  # chapters often have no dots
        first -= 1
    while last + 1 in numbers:
        last += 1
    titles = [at for at in range(max(first - 4, 0), first) if _says_contents(rows[at])]
    numbered = [at for at in entries if _NUMBERED.match(text_of(rows[at][:4]))]
    lists_chapters = has_dots and (goes_on or 2 * len(numbered) > len(entries))
    rising = sum(a <= b for a, b in pairwise(entries.values()))
    mostly_rises = rising >= 0.8 * (len(entries) - 1)
    is_dense = 3 * len(entries) > last - first
    if (titles or lists_chapters) and mostly_rises and is_dense:
        return range(max(titles, default=first), last + 1)
    return range(0)


def _page_numbers(rows: list[Row]) -> tuple[dict[int, int], dict[int, int]]:
    """By row, the number that it ends in. Then the same for the rows where dots lead up to it."""
    numbers, dotted = {}, {}
    for at, row in enumerate(rows):
        if row[-1].text.isalpha():
            continue
        tail = " ".join(word.text for word in row[-8:])[-30:]
        entry = _ENTRY.search(tail)
        if entry:
            numbers[at] = int(entry[1])
            if _LEADER.search(tail):
                dotted[at] = numbers[at]
    return numbers, dotted


def _says_contents(row: Row) -> bool:
    letters = re.sub(r"[\W\d]", "", text_of(row))
    return bool(_TITLE.fullmatch(letters))


def without_running_lines(pages: list[list[Item]], frames: list[Frame], body: float) -> list[str]:
    """Take out the lines that recur in the margins. Returns what most pages said there.

    `body` is the size of the ordinary text. A larger line is a heading, unless it runs on.
    """
    places: list[_Place] = []
    for number, (items, frame) in enumerate(zip(pages, frames, strict=True), 1):
        for line, is_apart in _in_margins(items, *frame):
            if not scale_in(line.text):  # each statement needs its own "(in millions)"
                places.append(_Place(number, line, is_apart))
    large = [place for place in places if place.line.size >= 1.2 * body]
    small = _by_reading([place for place in places if place.line.size < 1.2 * body])
    titles, common_titles = _running_titles(large, len(pages))
    repeats, common_lines = _running_lines(small, len(pages))
    numbers = [place for place in places if _is_page_number(place)]
    numbered = _numbered_lines(small, len(pages))
    dropped = {id(place.line) for place in titles + repeats + numbers + numbered}
    kept = []
    for items in pages:
        kept.append([item for item in items if id(item) not in dropped])
    if 2 * sum(map(bool, kept)) < sum(map(bool, pages)):  # those lines were the pages' text
        return []
    pages[:] = kept
    return list(dict.fromkeys(common_titles + common_lines))


def _is_page_number(place: _Place) -> bool:
    text = place.line.text
    is_own_number = text.strip("-—– ") == str(place.page)
    return place.is_apart and (is_own_number or bool(_ANY_PAGE_NUMBER.fullmatch(text)))


def _running_titles(large: list[_Place], pages: int) -> tuple[list[_Place], list[str]]:
    """The repeats of lines in large type, and the texts that then stand nowhere.

    Taken for a heading, each repeat would close the chapter that is open.
    """
    alike = defaultdict(list)
    for place in large:
        alike[place.line.text, round(place.line.size)].append(place)
    dropped, common = [], []
    for (text, _), places in alike.items():
        # Facing pages may take turns.
        repeats = [now for was, now in pairwise(places) if 0 < now.page - was.page <= 2]
        if len(repeats) >= max(2, pages / 3):
            # If the first page has it, it stays there as the title.
            repeats = [place for place in places if place.page > 1]
            if len(repeats) == len(places):
                common.append(text)
        if len(repeats) > 1:
            dropped += repeats
    return dropped, common


def _by_reading(places: list[_Place]) -> dict[Reading, list[_Place]]:
    found = defaultdict(list)
    for place in places:
        for reading in _readings(place.line.text, place.page):
            found[reading].append(place)
    return found


def _running_lines(seen: dict[Reading, list[_Place]], pages: int) -> tuple[list[_Place], list[str]]:
    """The lines in ordinary type that recur, and the texts of those that most pages have."""
    dropped, common = [], []
    for (text, offset), places in seen.items():
        pages_apart = {place.page for place in places if place.is_apart}
        if len(pages_apart) < max(2, min(3, pages), len(places) / 2):
            continue
        says_something = not _PAGE_WORDS.fullmatch(text)
        if says_something and 2 * len(places) >= pages:
            common.append(text)
        elif says_something and offset is None:
            places = places[1:]  # a chapter's own header is left where it first stands
        dropped += places
    return dropped, common


def _numbered_lines(seen: dict[Reading, list[_Place]], pages: int) -> list[_Place]:
    """Headers that change with each section, but carry the page number in the same place."""
    alike: dict[tuple[int, int], dict[int, _Place]] = defaultdict(dict)
    for (_, offset), places in seen.items():
        for place in places:
            if offset is not None and place.is_apart:
                alike[offset, round(place.line.y)][id(place.line)] = place
    found: list[_Place] = []
    for lines in alike.values():
        if len(lines) > max(_BOOK, pages / 2):
            found += lines.values()
    return found


def _in_margins(items: list[Item], top: float, bottom: float) -> Iterator[tuple[Line, bool]]:
    """The outermost lines, and whether a gap sets each off from the rest of the page."""
    ordered = sorted(items, key=lambda item: item.y)
    height = bottom - top
    steps = [b.y - a.y for a, b in pairwise(ordered) if isinstance(b, Line) and b.y > a.y]
    leading = median(steps) if len(steps) > 4 else height
    yield from _at_edge(ordered, top, height, leading)
    yield from _at_edge(ordered[::-1], bottom, height, leading)


def _at_edge(
    inwards: list[Item], edge: float, height: float, leading: float
) -> Iterator[tuple[Line, bool]]:
    outer: list[Line] = []  # that no gap has set off yet
    for at, item in enumerate(inwards[:_MARGIN_LINES]):
        if not isinstance(item, Line) or abs(item.y - edge) > _MARGIN * height:
            break
        outer.append(item)
        gap = abs(inwards[at + 1].y - item.y) if at + 1 < len(inwards) else height
        wide_gap = min(max(1.25 * leading, 1.9 * item.size), 2.5 * item.size)
        if gap > wide_gap:
            for line in outer:
                yield line, True
            outer = []
    if outer:
        yield outer[0], False


def _readings(text: str, page: int) -> Iterator[Reading]:
    """The line itself, and the line without each number that may count the pages."""
    yield text, None
    if _ROMAN.search(text):
        yield _ROMAN.sub("", text), 0
    for number in _NUMBER.finditer(text):
        before, after = text[: number.start()], text[number.end() :]
        is_at_an_end = not before or not after
        if is_at_an_end or _BY_PAGE_NUMBER.search(before + after):
            yield " ".join(f"{before} {after}".split()), int(number[0]) - page
