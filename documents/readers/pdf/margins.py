"""What helps with turning pages, and answers nothing: contents, running headers and footers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from toolrail.documents.readers.pdf.geometry import Item, Line, text_of
from toolrail.documents.readers.pdf.unruled import Row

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
_MARGIN = 0.15  # of a page's height
_MARGIN_LINES = 3
_BOOK = 10  # pages


def contents(rows: list[Row], goes_on: bool) -> range:
    """The rows that list titles with rising page numbers. A price list with dots is no such list.

    `goes_on` says that the page before had one.
    """
    tails = [" ".join(word.text for word in row[-8:])[-30:] for row in rows]
    ends = {at: found for at, tail in enumerate(tails) if (found := _ENTRY.search(tail))}
    numbers = {at: int(found[1]) for at, found in ends.items()}
    if len(numbers) < (1 if goes_on else 3):
        return range(0)
    dotted = {at: number for at, number in numbers.items() if _LEADER.search(tails[at])}
    has_dots = 3 * len(dotted) >= len(numbers)
    entries = dotted if has_dots else numbers
    first, last = min(entries), max(entries)
    while first - 1 in numbers:  # chapters often have no dots
        first -= 1
    while last + 1 in numbers:
        last += 1
    above = range(max(first - 4, 0), first)
    titles = [at for at in above if _TITLE.fullmatch(re.sub(r"[\W\d]", "", text_of(rows[at])))]
    numbered = sum(bool(_NUMBERED.match(text_of(rows[at][:4]))) for at in entries)
    is_named = titles or (has_dots and (goes_on or 2 * numbered > len(entries)))
    rising = sum(a <= b for a, b in pairwise(entries.values()))
    if is_named and rising >= 0.8 * (len(entries) - 1) and 3 * len(entries) > last - first:
        return range(max(titles, default=first), last + 1)
    return range(0)


def without_running_lines(pages: list[list[Item]], frames: list[Frame], body: float) -> list[str]:
    """Takes out the lines that recur in the margins. Returns what most pages said there.

    `body` is the size of the ordinary text. A larger line is a heading, unless it runs on.
    """
    seen: dict[Reading, list[tuple[int, Line, bool]]] = defaultdict(list)
    large: dict[tuple[str, int], list[tuple[int, Line]]] = defaultdict(list)
    dropped: set[int] = set()
    for number, (items, frame) in enumerate(zip(pages, frames, strict=True), 1):
        for line, is_apart in _in_margins(items, *frame):
            own_number = rf"[-—– ]*{number}[-—– ]*|第 ?\d+ ?页.{{0,9}}|[ivx]{{1,6}}"
            if is_apart and re.fullmatch(own_number, line.text):
                dropped.add(id(line))
            if line.size >= 1.2 * body:
                large[line.text, round(line.size)].append((number, line))
                continue
            for reading in _readings(line.text, number):
                seen[reading].append((number, line, is_apart))
    common = []
    for (text, _), places in large.items():
        # Each repeat would close the chapter that is open. Facing pages may take turns.
        repeats = [line for (was, _), (now, line) in pairwise(places) if 0 < now - was <= 2]
        if len(repeats) >= max(2, len(pages) / 3):
            # If the first page has it, it stays there as the title.
            repeats = [line for number, line in places if number > 1]
            common += [text] * (len(repeats) == len(places))
        dropped.update(map(id, repeats if len(repeats) > 1 else ()))
    for (text, offset), found in seen.items():
        apart = {number for number, _, is_apart in found if is_apart}
        if len(apart) < max(2, min(3, len(pages)), len(found) / 2):
            continue
        lines = [line for _, line, _ in found]
        if not _PAGE_WORDS.fullmatch(text) and 2 * len(found) >= len(pages):
            common.append(text)
        elif not _PAGE_WORDS.fullmatch(text) and offset is None:
            del lines[0]  # a chapter's own header is left where it first stands
        dropped.update(map(id, lines))
    dropped |= _numbered_lines(seen, len(pages))
    kept = [[item for item in items if id(item) not in dropped] for items in pages]
    if 2 * sum(map(bool, kept)) < sum(map(bool, pages)):  # those lines were the pages' text
        return []
    pages[:] = kept
    return list(dict.fromkeys(common))


def _numbered_lines(seen: dict[Reading, list[tuple[int, Line, bool]]], pages: int) -> set[int]:
    """Headers that change with each section, but carry the page number in the same place."""
    alike = defaultdict(set)
    for (_, offset), found in seen.items():
        for _, line, is_apart in found if offset is not None else ():
            if is_apart:
                alike[offset, round(line.y)].add(id(line))
    return {id_ for ids in alike.values() if len(ids) > max(_BOOK, pages / 2) for id_ in ids}


def _in_margins(items: list[Item], top: float, bottom: float) -> Iterator[tuple[Line, bool]]:
    """The outermost lines, and whether a gap sets each off from the rest of the page."""
    ordered = sorted(items, key=lambda item: item.y)
    steps = [b.y - a.y for a, b in pairwise(ordered) if isinstance(b, Line) and b.y > a.y]
    leading = median(steps) if len(steps) > 4 else bottom - top
    for side, edge in ((ordered, top), (ordered[::-1], bottom)):
        outer: list[Line] = []
        for item, inner in pairwise([*side, None][: _MARGIN_LINES + 1]):
            if not isinstance(item, Line) or abs(item.y - edge) > _MARGIN * (bottom - top):
                break
            outer.append(item)
            gap = abs(inner.y - item.y) if inner else bottom - top
            if gap > min(max(1.25 * leading, 1.9 * item.size), 2.5 * item.size):
                yield from ((line, True) for line in outer)
                outer = []
        yield from ((line, False) for line in outer[:1])


def _readings(text: str, page: int) -> Iterator[Reading]:
    """The line itself, and the line without each number that may count the pages."""
    yield text, None
    if _ROMAN.search(text):
        yield _ROMAN.sub("", text), 0
    for number in _NUMBER.finditer(text):
        before, after = text[: number.start()], text[number.end() :]
        if not (before and after) or re.search(r"[页頁/|—–-]|page", before + after, re.IGNORECASE):
            yield " ".join(f"{before} {after}".split()), int(number[0]) - page
