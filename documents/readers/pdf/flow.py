"""Pages of lines and tables to one run of headings, paragraphs and tables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from toolrail.documents.readers.outline import Block, Cells, Heading, Page
from toolrail.documents.readers.pdf.continued import join_tables
from toolrail.documents.readers.pdf.geometry import SOFT_HYPHEN, Item, Line, PlacedTable, unwrapped
from toolrail.documents.readers.pdf.headings import body_size, with_headings
from toolrail.documents.readers.pdf.margins import Frame, without_running_lines

_ITEM = re.compile(r"[•●▪◆■*–-] ?\S|[(（]\w{1,3}[)）]|\w{1,3}、|\d{1,2}[.)] |第.{1,8}[条章节] ")
_UNFINISHED = re.compile(r"(?:^|[。！？；]|[.!?] )((?:(?![。！？；]|[.!?] ).){1,200})$")
_MAX_LEADING = 2.5  # ems
_MAX_INDENT = 15  # ems; a line that starts further in is the label of a column
_PARAGRAPH = 40  # characters


def blocks_of(
    pages: list[list[Item]], frames: list[Frame], bookmarks: dict[int, list[Heading]]
) -> Iterator[Block]:
    """`bookmarks` goes by a page's index."""
    body = body_size(pages)
    running = without_running_lines(pages, frames, body)
    join_tables(pages)
    for block in _blocks(with_headings(pages, bookmarks, body), frames):
        if running and isinstance(block, str) and len(block) > _PARAGRAPH:
            # Said once, and not alone: it may be all that names the company or the contract.
            block, running = "\n".join([*running, block]), []
        yield block
    yield "\n".join(running)


def _blocks(pages: Iterable[list[Item | Heading]], frames: list[Frame]) -> Iterator[Block]:
    last: Item | Heading | None = None
    for number, items in enumerate(pages, 1):
        yield Page(number)
        items = _paragraphs(items)
        if items and isinstance(last, Line) and isinstance(items[0], Line):
            top, bottom = frames[number - 2]
            if last.y > top + 0.75 * (bottom - top):
                items[0] = _with_its_start(last, items[0])
        for item in items:
            if isinstance(item, PlacedTable):
                rows = [_with_hyphens(row) for row in item.rows]
                yield Cells(rows, continues=item.continues, unsure_under=item.unsure_under)
            else:
                yield item.text.replace(SOFT_HYPHEN, "-") if isinstance(item, Line) else item
        last = items[-1] if items else None


def _with_hyphens(row: list[str]) -> list[str]:
    """Each cell keeps its type, which may say that it is merged."""
    return [type(cell)(cell.replace(SOFT_HYPHEN, "-")) for cell in row]


def _paragraphs(items: list[Item | Heading]) -> list[Item | Heading]:
    """Wrapped lines become one, and lines with no gap between them one paragraph."""
    lines = [item for item in items if isinstance(item, Line)]
    steps = [(b.y - a.y) / b.size for a, b in pairwise(lines) if a.is_full and b.y > a.y]
    leading = min(median_low(steps or [1.5]), _MAX_LEADING)
    joined: list[Item | Heading] = []
    for item in items:
        above = joined[-1] if joined else None
        if not (isinstance(item, Line) and isinstance(above, Line)):
            joined.append(item)
            continue
        step = (item.y - above.y) / item.size
        is_alike = abs(item.size - above.size) < 0.15 * item.size
        is_set_apart = step > 0 and item.left - above.left > _MAX_INDENT * item.size
        stands_alone = is_set_apart or item.is_record or _ITEM.match(item.text)
        wraps = above.is_full and is_alike and step < 1.2 * leading and not stands_alone
        if above.text.endswith(SOFT_HYPHEN) or (wraps and not above.text.endswith(("。", "."))):
            joined[-1] = replace(item, text=unwrapped(above.text, item.text))
        elif 0 < step < max(2, 1.2 * leading):
            joined[-1] = replace(item, text=f"{above.text}\n{item.text}")
        else:
            joined.append(item)
    return joined


def _with_its_start(last: Line, first: Line) -> Line:
    """A sentence that a page break cuts is whole on the second page."""
    start = _UNFINISHED.search(last.text[-250:].rpartition("\n")[2])
    goes_on = last.is_full and last.size == first.size and not _ITEM.match(first.text)
    if start and goes_on and not start[1].endswith((".", "!", "?", ":", "：")):
        return replace(first, text=unwrapped(start[1], first.text))
    return first
