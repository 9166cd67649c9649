"""Which lines are headings: those that the bookmarks name, and those that their type sets off."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from toolrail.documents.folding import fold
from toolrail.documents.readers.outline import Heading
from toolrail.documents.readers.pdf.geometry import Item, Line, unwrapped
from toolrail.documents.readers.titles import (
    DIVISIONS,
    UNNUMBERED,
    is_field,
    is_note,
    is_prose,
    is_title_in_any_type,
    may_be_title,
    numbering,
)
from toolrail.text.numerals import NUMERAL

Style = tuple[float, int]  # the smaller, the higher the heading: its size negated, its numbering

_LARGER = 1.12
_NO_TITLE = re.compile(
    r"_\w+|OLE_LINK\d+|(page|slide|bookmark|幻灯片|页面|书签|第)?[\W\d_]*页?|.*\.\w{3,4}", re.I
)
_LABEL = re.compile(r"(chapter|part|appendix|附录) ?\w{1,4}|第.{1,8}(部分|[编篇章])", re.IGNORECASE)
_BELOW_BOOKMARKS = 100


def body_size(pages: list[list[Item]]) -> float:
    """The largest size in which a good share of the running text is set."""
    lines = [item for items in pages for item in items if isinstance(item, Line)]
    running = [line for line in lines if line.is_full or is_prose(line.text)]
    sizes: Counter[float] = Counter()
    for line in running:
        sizes[line.size] += len(line.text)
    if not running:
        return min((line.size for line in lines), default=10.0)
    return max(size for size in sizes if 3 * sizes[size] >= max(sizes.values()))


def with_headings(
    pages: list[list[Item]], bookmarks: dict[int, list[Heading]], body: float
) -> Iterator[list[Item | Heading]]:
    """Each page, with a Heading in the place of each line that is one."""
    marked = [_bookmarked(items, bookmarks.get(at, [])) for at, items in enumerate(pages)]
    styled = [_by_type(items, body) for items in pages]
    levels = _levels(marked, styled)
    for items, named, typed in zip(pages, marked, styled, strict=True):
        page: list[Item | Heading] = [heading for heading, span in named if not span]
        starts = {span[0]: heading for heading, span in named if span}
        taken = {at for _, span in named for at in span}
        for style, span in typed:
            if taken.isdisjoint(span):
                starts[span[0]] = Heading(levels[style], _text(items, span))
                taken.update(span)
        page += [
            starts.get(at, item) for at, item in enumerate(items) if at in starts or at not in taken
        ]
        yield _with_labels_joined(page)


def _with_labels_joined(page: list[Item | Heading]) -> list[Item | Heading]:
    """Books put "Chapter 3" on a line of its own, over the title."""
    joined: list[Item | Heading] = []
    for item in page:
        above = joined[-1] if joined else None
        if (
            isinstance(item, Heading)
            and isinstance(above, Heading)
            and _LABEL.fullmatch(above.title)
        ):
            joined[-1] = Heading(min(above.level, item.level), f"{above.title} {item.title}")
        else:
            joined.append(item)
    return joined


def _levels(
    marked: list[list[tuple[Heading, range]]], styled: list[list[tuple[Style, range]]]
) -> dict[Style, int]:
    """A style has the level that the bookmarks give it. Any other ranks by its size."""
    votes: dict[Style, Counter[int]] = {style: Counter() for page in styled for style, _ in page}
    for named, typed in zip(marked, styled, strict=True):
        for heading, span in named:
            for style in (style for style, own in typed if span and span[-1] in own):
                votes[style][heading.level] += 1
    known = {style: count.most_common(1)[0][0] for style, count in votes.items() if count}
    levels = {}
    for rank, style in enumerate(sorted(votes)):
        smaller = [
            level for other, level in known.items() if other[0] >= style[0] and other > style
        ]
        levels[style] = known.get(style) or min(smaller, default=_BELOW_BOOKMARKS + rank)
    # 第二章 is no part of 第一章, though a scan may show it a little smaller.
    for style in (style for style in levels if style[1] in DIVISIONS and style not in known):
        levels[style] = min(level for other, level in levels.items() if other[1] == style[1])
    return levels


def _bookmarked(items: list[Item], bookmarks: list[Heading]) -> list[tuple[Heading, range]]:
    """Each bookmark with the lines that show it. With none, it stands for the page's top."""
    found = []
    keys = [_key(i.text) if isinstance(i, Line) else "|" for i in items] if bookmarks else []
    for bookmark in bookmarks:
        title = _key(bookmark.title)
        spans = (range(at, at + n) for n in (1, 2, 3) for at in range(len(keys) - n + 1))
        span = next(
            (s for s in spans if title and _shows("".join(keys[s.start : s.stop]), title)), None
        )
        if span:
            keys[span.start : span.stop] = "|" * len(span)
            found.append((bookmark._replace(title=_text(items, span)), span))
        elif not found and not _NO_TITLE.fullmatch(bookmark.title.strip()):
            found.append((bookmark, range(0)))
    return found


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def _shows(line: str, title: str) -> bool:
    """A bookmark often lacks the number that the page shows."""
    before = line.removesuffix(title)
    numbered = rf"(chapter|appendix|part|附录)?[a-z]?\d*|第?({NUMERAL}|\d+)[章节]?"
    return line.endswith(title) and bool(re.fullmatch(numbered, before))


def _by_type(items: list[Item], body: float) -> list[tuple[Style, range]]:
    found: list[tuple[Style, range]] = []
    # Lines that are set alike, one after another, are a title only if they are few.
    for (size, bold), group in groupby(range(len(items)), lambda at: _type(items[at])):
        run = list(group)
        if size < 0.9 * body:
            continue
        if size < _LARGER * body and not bold:
            found += _by_numbering(items, run, size)
            continue
        starts = [at for at in run if at == run[0] or numbering(_text(items, [at])) < UNNUMBERED]
        for start, end in zip(starts, [*starts[1:], run[-1] + 1], strict=True):
            title = _text(items, span := range(start, end))
            while len(span) > 1 and is_note(_text(items, span[-1:])):
                title = _text(items, span := span[:-1])
            is_title = len(span) <= 3 and len(starts) <= 4 and may_be_title(title)
            if is_title and (size >= 1.3 * body or not (is_note(title) or is_field(title))):
                found.append(((-round(size * 2) / 2, numbering(title)), span))
    return found


def _by_numbering(items: list[Item], run: list[int], size: float) -> Iterator[tuple[Style, range]]:
    texts = [_text(items, [at]) for at in run]
    for at, text in enumerate(texts):
        if is_title_in_any_type(text, [*texts[max(at - 1, 0) : at], *texts[at + 1 : at + 2]]):
            yield (-round(size * 2) / 2, numbering(text)), range(run[at], run[at] + 1)


def _type(item: Item) -> tuple[float, bool]:
    return (item.size, item.bold) if isinstance(item, Line) else (0, False)


def _text(items: list[Item], span: range | list[int]) -> str:
    text = ""
    for at in span:
        if isinstance(line := items[at], Line):
            text = unwrapped(text, line.text) if len(text) > 12 else f"{text} {line.text}".lstrip()
    return text
