"""Markdown, as people and as converters write it."""

import re
from collections.abc import Iterator

from toolrail.documents.readers.outline import Block, Cells, Heading, superscript
from toolrail.documents.readers.visibility import hides
from toolrail.documents.readers.webpage import html_blocks

_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+:.{0,5000}?)\n---[ \t]*\n", re.DOTALL)
_BASE64 = (
    r"data:[\w/+.;=-]{0,80};base64,"
    r"""(?:[\w+/=%-]{60,}+\n(?=[\w+/=]++(?:[\n)"'>]| ")))*+[\w+/=%-]*+"""  # perhaps wrapped
)
_EMBEDDED = re.compile(rf"!\[([^\[\]\n]*)\]\(<?{_BASE64}[^)\n]{{0,200}}\)|{_BASE64}", re.ASCII)
# Code comes first, so that the tags which it quotes stay as they are.
_MARKUP = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`++)[^\n]{1,500}?(?P=ticks)"
    r"|(?P<comment><!--)|<sup>(?P<raised>[^<\n]*)</sup>"
    r"|<(?P<end>/?)(?P<tag>[a-zA-Z]\w*+)(?P<attributes>\s[^<>]*+|/)?>",
    re.MULTILINE,
)
_LAYOUT_TAGS = {"html", "body", "div", "center", "span", "font", "img", "figure", "figcaption"}
_LINES_AT_ONCE = 5000


def markdown_blocks(text: str, title: str) -> Iterator[Block]:
    """The source stays as it is, apart from headings, tables, pictures and hidden text."""
    if front := _FRONT_MATTER.match(text):
        yield front[1]
        text = text[front.end() :]
    text = _EMBEDDED.sub(lambda picture: picture[1] or "", text)
    kept: list[str] = []
    unclosed: set[str] = set()  # so that no search to the file's end is made twice
    done = 0
    while found := _MARKUP.search(text, done):
        kept.append(text[done : found.start()])
        tag, done = found["comment"] or (found["tag"] or "").lower(), found.end()
        is_hidden = bool(found["comment"]) or _is_hidden(tag, found["attributes"] or "")
        if (is_hidden or tag == "table") and not found["end"] and tag not in unclosed:
            if end := _end_of(tag, text, done):
                done = end
                if not is_hidden:
                    yield from _blocks("".join(kept))
                    yield from html_blocks(text[found.start() : end], title)
                    kept = []
                continue
            unclosed.add(tag)
        if found["raised"]:
            kept.append(superscript(found["raised"]))
        elif tag not in _LAYOUT_TAGS:
            kept.append(found[0])
    yield from _blocks("".join(kept) + text[done:])


def _is_hidden(tag: str, attributes: str) -> bool:
    style = re.search(r"""\sstyle\s*=\s*("[^"]*"|'[^']*'|\S+)""", attributes, re.IGNORECASE)
    names = re.sub(r""""[^"]*"|'[^']*'""", "", attributes).lower().replace("=", " ").split()
    hidden = tag in ("script", "style", "template", "svg") or "hidden" in names
    return hidden or bool(style and hides(style[1].strip("\"'")))


def _end_of(tag: str, text: str, start: int) -> int | None:
    """Where the element or comment that is open at `start` ends."""
    edges = re.compile("(-->)" if tag == "<!--" else rf"<(/?){tag}\b[^<>]*>", re.IGNORECASE)
    depth = 1
    for edge in edges.finditer(text, start):
        if not (depth := depth + (-1 if edge[1] else 1)):
            return edge.end()
    return None


def _blocks(text: str) -> Iterator[Block]:
    lines = text.split("\n")
    done = 0
    for start, end, heading in _headings_and_tables(lines):
        yield "\n".join(lines[done:start])
        done = end
        yield heading or Cells([_cells(line) for line in [lines[start], *lines[start + 2 : end]]])
    yield "\n".join(lines[done:])


def _cells(line: str) -> list[str]:
    line = re.sub(r"<br ?/?>", " ", line).strip().removeprefix("|").removesuffix("|")
    cells = (cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line))
    return [re.sub(r"^(\*\*?|__?|`)([^*_`]+)\1$", r"\2", cell) for cell in cells]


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
