"""Headings, paragraphs and tables, from any format, to sections that know what stands above."""

import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from toolrail.documents.readers.tables import table_text
from toolrail.documents.readers.titles import MAX_LENGTH, is_caption, is_note, scale_in
from toolrail.documents.splitting import Section, room_under
from toolrail.documents.tables.cells import Label
from toolrail.documents.tables.headers import SAMPLE_ROWS, header_rows
from toolrail.documents.tables.table import Table
from toolrail.documents.tables.values import is_figure
from toolrail.text.dates import read_date

_CAPTION_SIZE = 80
_CAPTION_LINES = 4
_HEADER_ROWS = 4  # in which a scale may stand
_SCALE_PLACE = 100  # characters from the end of a heading that every passage shows
_SUPERSCRIPTS = str.maketrans("0123456789+-−n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻ⁿ")


class Heading(NamedTuple):
    level: int
    title: str


class Cells(NamedTuple):
    """A table.

    Attributes:
        continues: It is more of the last table, after a page break.
        unsure_under: If its columns are not sure, the number of its header's lines. Each row then
            has only its own cells, and there is no SQL for it.
    """

    rows: list[list[str]]
    caption: str = ""
    continues: bool = False
    unsure_under: int = 0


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
        self._above = [*self._above, *text.strip().split("\n")][-_CAPTION_LINES:]

    def add_heading(self, heading: Heading) -> Iterator[Section]:
        title = _on_one_line([heading.title])
        if not title:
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
        table = table._replace(rows=_with_dates_as_labels(table.rows))
        lines = [table.caption] if table.caption else _caption_among(self._above)
        scale = self._scale_of(table)
        self._caption, self._rows = _on_one_line(lines), list(table.rows)
        if scale not in self._heading(self._caption)[-_SCALE_PLACE:]:
            self._caption = _on_one_line([self._caption, f"({scale})"])
        if table.unsure_under:
            yield from self._add_lines(table)
        else:
            heading = yield from self._add_text(table, lines, scale)
            self._keep_table(lines, heading, scale)
        self._above, self._has_text = [], True

    def _scale_of(self, table: Cells) -> str:
        """A table's scale, from its header, its caption, the lines above it or its heading."""
        texts = [table.caption]
        for row in table.rows[:_HEADER_ROWS]:
            cells = [cell for cell in row if cell]
            # One label among several gives the scale of its own column only.
            texts += [cell for cell in cells if cell is row[0] or len(cells) == 1]
            scales = [scale for scale in map(scale_in, cells) if scale]
            if len(scales) > 1 and len(set(scales)) == 1:
                texts.append(scales[0])
        for line in reversed(self._above):
            is_sentence = len(line) > _CAPTION_SIZE and not is_note(line)
            end = line[-2 * _SCALE_PLACE :]
            introduces_it = end.endswith((":", "：")) or f"{scale_in(end)})" in end
            if introduces_it or not is_sentence:
                texts.append(end)
            if is_sentence:
                break  # what stands above it is about something else
        texts += [heading.title for heading in self._path[-1:]]
        return next(filter(None, map(scale_in, texts)), "")[:_SCALE_PLACE]

    def _add_text(
        self, table: Cells, lines: list[str], scale: str
    ) -> Generator[Section, None, str]:
        """Add a table to the paragraphs, or give it passages of its own. Returns their heading."""
        text, heading = table_text(table.rows), self._heading()
        inline = [*self._paragraphs, *filter(None, [table.caption]), text]
        together = "\n\n".join(inline)
        has_its_caption = bool(self._paragraphs or not lines) and scale in heading + together
        if len(together) <= room_under(heading) and has_its_caption:
            self._paragraphs = inline
            return heading
        if not table.caption:
            self._take_back(lines)
        yield from self._flush()
        heading = self._heading(self._caption)
        yield Section(text, heading, {**self._place})
        return heading

    def _take_back(self, lines: list[str]) -> None:
        """Remove a caption's lines from the paragraphs, as the table's passages start with it."""
        for line in reversed(lines):
            if not self._paragraphs:
                return
            rest = self._paragraphs.pop().removesuffix(line).rstrip()
            if rest:
                self._paragraphs.append(rest)

    def _add_lines(self, table: Cells) -> Iterator[Section]:
        """A table's lines as they are laid out, with its header over them in each passage."""
        yield from self._flush()
        lines = [" | ".join(row) for row in table.rows]
        header, heading = lines[: table.unsure_under], self._heading(self._caption)
        passage = list(header)
        for line in lines[len(header) :]:
            is_full = len("\n".join([*passage, line])) > room_under(heading)
            if is_full and len(passage) > len(header):
                yield Section("\n".join(passage), heading, {**self._place})
                passage = list(header)
            passage.append(line)
        yield Section("\n".join(passage), heading, {**self._place})

    def _keep_table(self, lines: list[str], heading: str, scale: str) -> None:
        """Keep the last table for SQL, under its own title or else the nearest heading."""
        titles = [above.title for above in self._path]
        # 单位：元 or a date tells no table from another.
        own = _on_one_line([line for line in lines if not is_note(line)])
        if own:
            titles.append(own)
        caption = titles.pop() if titles else ""
        place = {**self._place, "heading": heading}
        notes = self._caption if scale in self._caption else f"{self._caption} ({scale})".strip()
        self.tables.append(Table(self._rows, caption, place, above=titles, notes=notes))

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


def _with_dates_as_labels(rows: list[list[str]]) -> list[list[str]]:
    """Mark a row of dates over amounts as the header, as a balance sheet has it."""
    titles = 0
    while titles < len(rows) and not any(rows[titles][1:]):
        titles += 1
    if titles + 1 >= len(rows):
        return rows
    first, below = rows[titles], rows[titles + 1 : SAMPLE_ROWS]
    dated = [at for at in range(1, len(first)) if read_date(first[at])]
    if len(dated) < 2 or len(dated) < sum(map(is_figure, first)):
        return rows
    for row in below:
        if any(read_date(row[at]) for at in dated if at < len(row)):
            return rows
    header = [Label(cell) if at in dated else cell for at, cell in enumerate(first)]
    return [*rows[:titles], header, *rows[titles + 1 :]]


def _on_one_line(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())


def _caption_among(above: list[str]) -> list[str]:
    """The short lines just above a table: its title, and any units or dates under that."""
    lines: list[str] = []
    for line in reversed(above):
        if is_caption(line):
            return [line, *lines]
        if len(line) > _CAPTION_SIZE or line.endswith(("。", ".", "；", ";")):
            break
        lines.insert(0, line)
    notes = [line for line in lines[1:] if is_note(line)]
    return lines[-1 - len(notes) :]


def _with_captions_below(blocks: Iterable[Block]) -> Iterator[Block]:
    """Give a table the caption that stands under it, as in journals. Drop blank paragraphs."""
    kept = (block for block in blocks if not isinstance(block, str) or block.strip())
    before: Block = ""
    waiting: Cells | None = None  # a table whose caption may come next
    for block, following in pairwise(chain(kept, [""])):
        if waiting:
            table, waiting = waiting, None
            heads_the_next = isinstance(following, Cells) or is_note(str(following))
            if isinstance(block, str) and is_caption(block) and not heads_the_next:
                yield table._replace(caption=block)
                continue
            yield table
        if isinstance(block, Cells) and _lacks_caption(block, before):
            waiting = block
        else:
            yield block
        before = block
    if waiting:
        yield waiting


def _lacks_caption(table: Cells, before: Block) -> bool:
    line_above = before.strip().rpartition("\n")[2] if isinstance(before, str) else ""
    return not (table.caption or table.continues or is_caption(line_above))
