"""Markdown and HTML to headings and paragraphs."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from toolrail.retrievers.readers.outline import Block, Heading
from toolrail.retrievers.readers.tables import table_text

if TYPE_CHECKING:
    from bs4 import Tag

_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+:.{0,5000}?)\n---[ \t]*\n", re.DOTALL)
_UNSEEN = ["script", "style", "template", "noscript", "nav", "svg", "iframe"]
_BLOCK_TAG = re.compile(
    "p|div|li|d[dt]|[ou]l|pre|blockquote|section|article|aside|header|footer|main|figcaption|"
    "caption|table|t[rdh]|hr|summary|address|form|option"
)
_LINES_AT_ONCE = 5000
_MAX_SPAN = 100


def markdown_blocks(text: str) -> Iterator[Block]:
    """The source text stays as it is, apart from headings and tables."""
    if front := _FRONT_MATTER.match(text):
        yield front[1]
        text = text[front.end() :]
    lines = text.split("\n")
    done = 0
    for start, end, heading in _headings_and_tables(lines):
        yield "\n".join(lines[done:start])
        done = end
        if heading:
            yield heading
        else:
            rows = (line.strip().strip("|") for line in [lines[start], *lines[start + 2 : end]])
            yield table_text([re.split(r"(?<!\\)\|", row) for row in rows])
    yield "\n".join(lines[done:])


def _headings_and_tables(lines: list[str]) -> Iterator[tuple[int, int, Heading | None]]:
    """The lines that each one spans. A long file is parsed in stretches, to bound the memory."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable("table").disable("inline")
    offset, stretch = 0, _LINES_AT_ONCE
    while offset < len(lines):
        tokens = parser.parse("\n".join(lines[offset : offset + stretch]))
        blocks = [(at, *t.map) for at, t in enumerate(tokens) if t.map and not t.level]
        # The last block may go on beyond this stretch, so the next stretch starts with it.
        advance = blocks.pop()[1] if blocks and offset + stretch < len(lines) else stretch
        for at, start, end in blocks:
            if tokens[at].type == "heading_open":
                heading = Heading(int(tokens[at].tag[1]), tokens[at + 1].content)
                yield offset + start, offset + end, heading
            elif tokens[at].type == "table_open":
                yield offset + start, offset + end, None
        offset, stretch = offset + advance, _LINES_AT_ONCE if advance else stretch * 4


def html_blocks(text: str) -> Iterator[Block]:
    from bs4 import BeautifulSoup
    from bs4.element import NavigableString, Tag

    page = BeautifulSoup(text, "lxml")
    for unseen in [*page.find_all(_UNSEEN), *page.find_all(hidden=True)]:
        unseen.extract()
    paragraph: list[str] = []
    # A stack rather than recursion, for pages that never close their tags. It holds the nodes to
    # visit and finished blocks; a block, even an empty one, ends the paragraph before it.
    stack: list[object] = ["", page]
    while stack:
        node = stack.pop()
        if type(node) is NavigableString:  # its subclasses are comments and the like
            paragraph.append(re.sub(r"\s+", " ", node))
        elif isinstance(node, Tag):
            if node.name == "br":
                paragraph.append("\n")
            elif (whole := _whole_block(node)) is not None:
                stack.append(whole)
            else:
                edge = [""] if _BLOCK_TAG.fullmatch(node.name) else []
                stack += [*edge, *reversed(node.contents), *edge]
        elif isinstance(node, Block) and not isinstance(node, NavigableString):
            yield "\n".join(" ".join(line.split()) for line in "".join(paragraph).split("\n"))
            yield node
            paragraph = []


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
        return f"{caption.get_text() if caption else ''}\n{table_text(_grid(tag))}"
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
            for covered in grid[number : number + _span(cell, "rowspan")]:
                covered.update(enumerate(texts, column))
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _span(cell: "Tag", attribute: str) -> int:
    value = str(cell.get(attribute, ""))[:6]
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
