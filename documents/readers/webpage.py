"""HTML to headings, paragraphs and tables."""

import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from toolrail.documents.readers.outline import Block, Cells, Heading, struck, superscript
from toolrail.documents.readers.visibility import remove_hidden
from toolrail.documents.tables.cells import Merged

if TYPE_CHECKING:
    from bs4 import Tag

_UNSEEN = ["script", "template", "noscript", "nav", "svg", "iframe", "noframes", "noembed"]
_BLOCK_TAG = re.compile(
    "p|div|li|d[dt]|[ou]l|pre|blockquote|section|article|aside|header|footer|main|figcaption|"
    "caption|table|t[rdh]|hr|summary|address|form|option"
)
_UNMARKED = re.compile(r"\A(?!\s*~~)")
_MAX_SPAN = 100

logger = logging.getLogger(__name__)


def html_blocks(text: str, title: str) -> Iterator[Block]:
    """What a browser shows of a page. `title` names the file in a warning."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(text, "lxml")
    for unseen in page.find_all(_UNSEEN):
        unseen.clear()  # taking it out would search all its siblings, each time
    hidden = remove_hidden(page)
    if hidden > len("".join(page.stripped_strings)):
        logger.warning("Most of the text of %r is hidden by its styles, and is left out.", title)
    _write_marks(page)
    yield from _blocks(page)


def _write_marks(page: "Tag") -> None:
    """Put into the text what only the markup shows: that it is raised, or struck out."""
    for raised in page.find_all("sup"):
        raised.string = superscript(raised.get_text())
    for crossed in page.select("s, del, strike, [style*=line-through i]"):
        for piece in crossed.find_all(string=_UNMARKED):
            piece.replace_with(type(piece)(struck(str(piece))))


def _blocks(page: "Tag") -> Iterator[Block]:
    """Walk a page with a stack, since one that never closes its tags is too deep for recursion.

    The stack holds nodes to visit and finished blocks. A block, even an empty one, ends the
    paragraph before it.
    """
    from bs4.element import NavigableString, Tag

    paragraph = ""
    stack: list[object] = ["", page]
    while stack:
        node = stack.pop()
        if isinstance(node, NavigableString):
            if type(node) is NavigableString:  # its subclasses are comments and the like
                paragraph += re.sub(r"\s+", " ", node)
        elif isinstance(node, Tag) and node.name == "br":
            paragraph += "\n"
        elif isinstance(node, Tag):
            stack += reversed(_inside(node))
        elif isinstance(node, Block):
            yield "\n".join(" ".join(line.split()) for line in paragraph.split("\n"))
            yield node
            paragraph = ""


def _inside(tag: "Tag") -> list[object]:
    """The block that a tag is, or else its children, between empty blocks if it is a paragraph."""
    whole = _whole_block(tag)
    if whole is not None:
        return [whole]
    if _BLOCK_TAG.fullmatch(tag.name):
        return ["", *tag.contents, ""]
    return list(tag.contents)


def _whole_block(tag: "Tag") -> Block | None:
    """A heading, a table of data or preformatted text. None for a tag to be walked through."""
    if tag.name == "title":
        return Heading(0, tag.get_text())
    if re.fullmatch("h[1-6]", tag.name):
        return Heading(int(tag.name[1]), tag.get_text())
    if tag.name == "pre":
        return str(tag.get_text())
    if tag.name == "table" and tag.find("tr") and not tag.find(["table", "h1", "h2", "h3"]):
        caption = tag.find("caption")
        return Cells(_grid(tag), caption.get_text().strip() if caption else "")
    return None


def _grid(table: "Tag") -> list[list[str]]:
    """The cells by position. One that spans rows is repeated in each."""
    rows = table.find_all("tr")
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row.find_all(["td", "th"]):
            while column in grid[number]:
                column += 1
            for separate in cell.find_all(["br", "p", "div", "li"]):
                separate.insert(0, " ")
            width = _span(cell, "colspan")
            texts = [cell.get_text(), *[""] * (width - 1)]
            grid[number].update(enumerate(texts, column))
            for covered in grid[number + 1 : number + _span(cell, "rowspan")]:
                covered.update(enumerate(map(Merged, texts), column))
    return [_with_gaps_filled(cells) for cells in grid]


def _with_gaps_filled(cells: dict[int, str]) -> list[str]:
    return [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _span(cell: "Tag", attribute: str) -> int:
    value = str(cell.get(attribute, ""))[:6]
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
