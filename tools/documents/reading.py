"""A file in order, as much of it as there is room for."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from langchain_core.documents import Document
from langchain_core.tools import ToolException

from toolrail.documents.folding import fold
from toolrail.retrievers.file_names import spaced
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.stretches import Stretch, headings_of, laid_out
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools.documents.overview import begins_table, overview
from toolrail.tools.documents.results import (
    Result,
    counted,
    fitting,
    format_passages,
    shortened,
    size_of,
    some,
)

_LEAST_TOKENS = 8  # of a passage with its id
_NOTE_TOKENS = 120
_TITLE_SIZE = 60
_PLACES = {
    "passage": re.compile(r"(?:.*#|passage ?)(\d{1,9})"),
    "page": re.compile(r"(?:pages?|pp?\.?|slides?) ?(\d{1,9})(?:-\d+)?|第? ?(\d{1,9}) ?[页张]"),
    "row": re.compile(r"rows? ?(\d{1,9})(?:-\d+)?|第? ?(\d{1,9}) ?行"),
}


def whole_file(name: str, files: FileList, tokens: int) -> list[Document]:
    """All of a file if it fits, and otherwise nothing."""
    if files.counts[name] * _LEAST_TOKENS > tokens:
        return []
    passages = [passage for _, passage in _readable(files.stretches(name), 0)]
    return passages if size_of(passages) <= tokens else []


def read_file(
    name: str, files: FileList, start: str, tokens: int, suffix: str, notes: Sequence[str]
) -> Result:
    """As much of a file as fits, from a start on, with a note that says how to go on."""
    stretches = files.stretches(name)
    passages = [stretch.document for stretch in stretches]
    start = start.strip()
    first = _find(passages, start, name) if start else 0
    while first > 0 and _is_rest_of_row(stretches[first]):
        first -= 1
    room = tokens - _NOTE_TOKENS - count_tokens("\n".join([name, *notes]))
    shown, end = _fitting_from(stretches, first, room)
    wants_rows = _row_in(start) is not None or (start and not begins_table(stretches, first))
    is_shortened = False
    if end < len(stretches) and not wants_rows:
        whole, stretches = stretches, overview(stretches)
        shown, end = _fitting_from(stretches, first, room)
        is_shortened = stretches != whole
    outline = ""
    if end < len(stretches) and not start:
        outline = _outline(passages, tokens // 4)
        shown, end = _fitting_from(stretches, first, room - count_tokens(outline))
    place = _place(passages, first, end, f'read_document{suffix}(file="{name}"', is_shortened)
    return format_passages(shown, [*notes, *filter(None, [outline]), place]), shown


def _is_rest_of_row(stretch: Stretch) -> bool:
    return stretch.grid is not None and not stretch.grid.rows


def _readable(stretches: list[Stretch], first: int) -> Iterator[tuple[int, Document]]:
    """The stretches from `first` on that have something to read, each with its position."""
    for at, passage in enumerate(laid_out(stretches[first:]), first):
        if passage.page_content:
            yield at, passage


def _fitting_from(stretches: list[Stretch], first: int, room: int) -> tuple[list[Document], int]:
    """The passages that fit, and the position of the first that does not."""
    ahead = list(islice(_readable(stretches, first), max(1, room // _LEAST_TOKENS) + 1))
    shown = fitting((passage for _, passage in ahead), room)
    return shown, ahead[len(shown)][0] if len(shown) < len(ahead) else len(stretches)


def _place(passages: list[Document], first: int, end: int, call: str, is_shortened: bool) -> str:
    """The note that says which part of the file this is."""
    left = len(passages) - end
    if not left:
        gaps = ", but for what is marked as not shown" if is_shortened else ""
        return f"This is the {'end of the' if first else 'whole'} file{gaps}."
    last_page = _page(passages[-1])
    pages = f" ({counted(last_page, 'page')})" if last_page else ""
    return (
        f"This is {first + 1}-{end} of {counted(len(passages), 'passage')}{pages}."
        f' {left:,} are left: {call}, start="#{end + 1}").'
    )


def _find(passages: list[Document], start: str, name: str) -> int:
    """Where a passage, page, row or section is. A bare number is a page, if there are any."""
    ids = [passage.id for passage in passages]
    id_ = start.removeprefix("[").removesuffix("]")
    if id_ in ids:
        return ids.index(id_)
    written = fold(id_)
    if re.fullmatch(r"\d{1,9}", written):
        written = f"page {written}" if any(map(_page, passages)) else f"#{written}"
    number = _number_in(written, "passage")
    if number is not None:
        return _reaching(list(range(1, len(passages) + 1)), number, "passage", name)
    number = _number_in(written, "page")
    if number is not None:
        return _reaching(list(map(_page, passages)), number, "page", name)
    number = _row_in(id_)
    if number is not None:
        return _reaching(_last_rows(passages, id_.rpartition(",")[0], name), number, "row", name)
    return _section(passages, start, name)


def _number_in(written: str, kind: str) -> int | None:
    """The number of the passage, page or row that a start names, if it names one of that kind."""
    pattern = _PLACES[kind]
    found = pattern.fullmatch(written) or pattern.fullmatch(spaced(written).strip())
    return int(found[found.lastindex or 1]) if found else None


def _row_in(start: str) -> int | None:
    """The number in "row 7", or in "Costs, row 7"."""
    return _number_in(fold(start.rpartition(",")[2].strip()), "row")


def _last_rows(passages: list[Document], sheet: str, name: str) -> list[int]:
    """The number of each passage's last row. With a sheet named, it is 0 on the others."""
    if not sheet:
        return list(map(_last_row, passages))
    sheets = [str(passage.metadata.get("sheet", "")) for passage in passages]
    wanted = [fold(own) == fold(sheet.strip()) for own in sheets]
    if not any(wanted):
        names = some(list(dict.fromkeys(filter(None, sheets)))) or "none"
        raise ToolException(f"{name} has no sheet {shortened(sheet)!r}. Its sheets: {names}.")
    return [_last_row(one) if is_on else 0 for one, is_on in zip(passages, wanted, strict=True)]


def _reaching(numbers: list[int], wanted: int, kind: str, name: str) -> int:
    """The position of the first of these numbers that is the wanted one, or past it."""
    last = max(numbers, default=0)
    if not last:
        raise ToolException(
            f'{name} has no {kind}s. Start at a section, or from "#1" to "#{len(numbers)}".'
        )
    if wanted > last:
        label = "#" if kind == "passage" else f"{kind} "
        raise ToolException(
            f'{name} ends at {kind} {last}. Give a start from "{label}1" to "{label}{last}",'
            " or answer from what you have read."
        )
    return next(at for at, number in enumerate(numbers) if number >= max(wanted, 1))


def _section(passages: list[Document], start: str, name: str) -> int:
    key = spaced(shortened(start))
    short = re.sub("^ (?:section|sheet|clause) (?=.)", " ", key)
    sections = _sections(passages)
    for found in (
        [path for path in sections if key in (spaced(path[-1]), spaced(" ".join(path)))],
        [path for path in sections if spaced(path[-1]).startswith((key, short))],
        [path for path in sections if short in spaced(path[-1])],
        [path for path in sections if spaced(" ".join(path)).endswith(key)],
    ):
        outer = [p for p in found if not any(p[:depth] in found[:50] for depth in range(len(p)))]
        if len(outer) > 1:
            choices = [f"#{sections[path] + 1} {' > '.join(path[-2:])}" for path in outer]
            raise ToolException(f"Several sections fit: {some(choices)}. Start at one's #number.")
        if outer:
            return sections[outer[0]]
    # A plain text has no headings, and a clause is often only the start of a line.
    for at, passage in enumerate(passages if key.strip() else []):
        if any(spaced(line[:80]).startswith(key) for line in passage.page_content.split("\n")):
            return at
    raise ToolException(
        f"{name} has no section {shortened(start)!r}. Search the file for it, or start at a passage"
        f' from "#1" to "#{len(passages)}". {_outline(passages, 300)}'.rstrip()
    )


def _sections(passages: list[Document]) -> dict[tuple[str, ...], int]:
    """Each heading with those above it, and the position of its first passage."""
    found: dict[tuple[str, ...], int] = {}
    for at, passage in enumerate(passages):
        path = tuple(headings_of(passage))
        for depth in range(len(path)):
            found.setdefault(path[: depth + 1], at)
    return found


def _outline(passages: list[Document], tokens: int) -> str:
    """As many levels as fit. If even the first with a choice does not, every so many of it."""
    sections = _sections(passages)
    lines: list[str] = []
    for depth in range(1, max(map(len, sections), default=0) + 1):
        deeper = []
        for path, at in sections.items():
            if len(path) <= depth:
                deeper.append(_outline_line(path, at, _page(passages[at])))
        if len(lines) > 2 and count_tokens("\n".join(deeper)) > tokens:
            break
        lines = deeper
    step = count_tokens("\n".join(lines)) // max(1, tokens) + 1
    part = f", {len(lines[::step])} of {len(lines):,} headings" if step > 1 else ""
    return "\n".join([f"Outline{part}:", *lines[::step]]) if len(lines) > 1 else ""


def _outline_line(path: tuple[str, ...], at: int, page: int) -> str:
    line = f"{' ' * (len(path) - 1)}#{at + 1} {shortened(path[-1], _TITLE_SIZE)}"
    return f"{line} (p. {page})" if page else line


def _page(passage: Document) -> int:
    page = passage.metadata.get("page", passage.metadata.get("slide"))
    return page if isinstance(page, int) else 0


def _last_row(passage: Document) -> int:
    last = str(passage.metadata.get("rows", "")).rpartition("-")[2]
    return int(last) if last.isdecimal() else 0
