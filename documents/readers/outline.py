"""Headings, paragraphs and tables, from any format, to sections that know what stands above."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from toolrail.documents.readers.tables import table_text
from toolrail.documents.readers.titles import MAX_LENGTH, is_caption, is_note
from toolrail.documents.splitting import Section, room_under
from toolrail.documents.tables.headers import SAMPLE_ROWS, header_rows
from toolrail.documents.tables.table import Table

_CAPTION_SIZE = 80
_SUPERSCRIPTS = str.maketrans("0123456789+-−n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻ⁿ")


class Heading(NamedTuple):
    level: int
    title: str


class Cells(NamedTuple):
    """A table. One that `continues` is more of the last, after a page break."""

    rows: list[list[str]]
    caption: str = ""
    continues: bool = False


class Page(NamedTuple):
    """What follows is on this page, or slide."""

    number: int
    kind: str = "page"


Block = Heading | Cells | Page | str
Part = Section | Table


def sections(blocks: Iterable[Block]) -> Iterator[Part]:
    outline = _Outline()
    for block in _with_captions_below(blocks):
        if isinstance(block, str):
            outline.add_paragraph(block)
        elif isinstance(block, Heading):
            yield from outline.add_heading(block)
        elif isinstance(block, Cells):
            yield from outline.add_table(block)
        else:
            yield from outline.turn_to(block)
    yield from outline.close(level=-1)
    yield from outline.tables


def superscript(text: str) -> str:
    """Set down on the line, the 6 of 10⁶ would make 106, and a note's mark would join its word."""
    if re.fullmatch(r"[-+−n0-9, ]+", text):
        return text.translate(_SUPERSCRIPTS)
    is_mark = re.match(r"[-+−]?\w", text) and not re.fullmatch(r"(st|nd|rd|th)\W*", text)
    return f"^({text})" if is_mark else text


def struck(text: str) -> str:
    """As in Markdown, so that a crossed-out 30 before 45 is neither 3045 nor in force."""
    return re.sub(r"\S(?:.*\S)?", r"~~\g<0>~~", text)


class _Outline:
    def __init__(self) -> None:
        self.tables: list[Table] = []
        self._path: list[Heading] = []
        self._place: dict[str, str | int] = {}
        self._paragraphs: list[str] = []  # that are in no section yet
        self._above: list[str] = []  # the last paragraphs, even if a page ended after them
        self._has_text = False  # under the last heading
        self._rows: list[list[str]] = []  # of the last table
        self._caption = ""

    def add_paragraph(self, text: str) -> None:
        self._paragraphs.append(text.strip("\n"))
        self._above = [*self._above[-3:], *text.strip().split("\n")[-4:]]

    def add_heading(self, heading: Heading) -> Iterator[Section]:
        if not (title := " ".join(heading.title.split())):
            return
        yield from self.close(heading.level)
        self._above, self._has_text = [], False
        if len(title) > MAX_LENGTH:  # a paragraph in a heading's style
            self._paragraphs.append(title)
            title = title[: MAX_LENGTH // 2] + "…"
        self._path = [h for h in self._path if h.level < heading.level]
        self._path.append(Heading(heading.level, title))

    def turn_to(self, page: Page) -> Iterator[Section]:
        if page.kind == "slide":  # a slide's title ends with it
            yield from self.close(level=-1)
            self._path, self._above = [], []
        yield from self._flush()
        self._place = {page.kind: page.number}

    def add_table(self, table: Cells) -> Iterator[Section]:
        if table.continues and self.tables:
            yield from self._continue_table(table.rows)
            return
        lines = [table.caption] if table.caption else _caption_among(self._above)
        self._caption, self._rows = " ".join(" ".join(lines).split()), list(table.rows)
        text, heading = table_text(table.rows), self._heading()
        inline = [*self._paragraphs, *filter(None, [table.caption]), text]
        if len("\n\n".join(inline)) <= room_under(heading) and (self._paragraphs or not lines):
            self._paragraphs = inline
        else:  # its own passages, each of which starts with the caption
            for line in reversed([] if table.caption else lines):
                if self._paragraphs and (
                    rest := self._paragraphs.pop().removesuffix(line).rstrip()
                ):
                    self._paragraphs.append(rest)
            yield from self._flush()
            heading = self._heading(self._caption)
            yield Section(text, heading, {**self._place})
        self._above, self._has_text = [], True
        # 单位：元 or a date tells no table from another.
        own = " ".join(" ".join(line for line in lines if not is_note(line)).split())
        titles = [*(h.title for h in self._path), *filter(None, [own])]
        place = {**self._place, "heading": heading}
        self.tables.append(Table(self._rows, "".join(titles[-1:]), place, above=titles[:-1]))

    def close(self, level: int) -> Iterator[Section]:
        """A heading with no text lives on in its subsections, if it has any."""
        yield from self._flush()
        if not self._has_text and self._path and self._path[-1].level >= level:
            yield Section("", self._heading(), {**self._place})

    def _continue_table(self, rows: list[list[str]]) -> Iterator[Section]:
        yield from self._flush()
        start = [*self._rows[:SAMPLE_ROWS], *rows[:SAMPLE_ROWS]]
        header = self._rows[: header_rows(start).stop]
        while rows and rows[0] in header:
            rows = rows[1:]
        self._rows += rows
        self.tables[-1].place["last_page"] = self._place["page"]
        if rows:
            heading = self._heading(self._caption)
            yield Section(table_text([*header, *rows]), heading, {**self._place})

    def _flush(self) -> Iterator[Section]:
        if self._paragraphs:
            yield Section("\n\n".join(self._paragraphs), self._heading(), {**self._place})
            self._paragraphs, self._has_text = [], True

    def _heading(self, caption: str = "") -> str:
        titles = [*(heading.title for heading in self._path), caption]
        return " > ".join(dict.fromkeys(filter(None, titles)))


def _caption_among(above: list[str]) -> list[str]:
    """The short lines just above a table: its title, and any units or dates under that."""
    lines: list[str] = []
    for line in reversed(above[-4:]):
        if is_caption(line):
            return [line, *lines]
        if len(line) > _CAPTION_SIZE or line.endswith(("。", ".", "；", ";")):
            break
        lines.insert(0, line)
    notes = [line for line in lines[1:] if is_note(line)]
    return lines[-1 - len(notes) :]


def _with_captions_below(blocks: Iterable[Block]) -> Iterator[Block]:
    """Journals put "Table 2" under its table. Blank paragraphs are dropped on the way."""
    kept = (block for block in blocks if not isinstance(block, str) or block.strip())
    before: Block = ""
    held: list[Cells] = []
    for block, following in pairwise(chain(kept, [""])):
        if held:
            leads_on = isinstance(following, Cells) or is_note(str(following))
            if isinstance(block, str) and is_caption(block) and not leads_on:
                yield held.pop()._replace(caption=block)
                continue
            yield held.pop()
        has_caption = isinstance(before, str) and is_caption(before.strip().rpartition("\n")[2])
        if isinstance(block, Cells) and not (block.caption or block.continues or has_caption):
            held.append(block)
        else:
            yield block
        before = block
    yield from held
