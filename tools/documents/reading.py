"""A file in order, as much of it as there is room for."""

import re
from collections.abc import Sequence

from langchain_core.documents import Document
from langchain_core.tools import ToolException

from toolrail.documents.folding import fold
from toolrail.retrievers.file_names import spaced
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.stretches import headings_of, laid_out
from toolrail.retrievers.tokens import count_tokens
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
    passages = list(laid_out(files.stretches(name)))
    return passages if size_of(passages) <= tokens else []


def read_file(
    name: str, files: FileList, start: str, tokens: int, suffix: str, notes: Sequence[str]
) -> Result:
    stretches = files.stretches(name)
    passages = [stretch.document for stretch in stretches]
    first = _find(passages, start.strip(), name) if start.strip() else 0
    room = tokens - _NOTE_TOKENS - count_tokens("\n".join([name, *notes]))
    ahead = list(laid_out(stretches[first : first + max(1, room // _LEAST_TOKENS)]))
    shown = fitting(ahead, room)
    outline = ""
    if len(shown) < len(passages) and not start.strip():
        outline = _outline(passages, tokens // 4)
        shown = fitting(ahead, room - count_tokens(outline))
    end = first + len(shown)
    if left := len(passages) - end:
        page = _page(passages[-1])
        place = (
            f"This is {first + 1}-{end} of {counted(len(passages), 'passage')}"
            + (f" ({counted(page, 'page')})" if page else "")
            + f'. {left:,} are left: read_document{suffix}(file="{name}", start="#{end + 1}").'
        )
    else:
        place = f"This is the {'end of the' if first else 'whole'} file."
    return format_passages(shown, [*notes, *filter(None, [outline]), place]), shown


def _find(passages: list[Document], start: str, name: str) -> int:
    """Where a passage, page, row or section is. A bare number is a page, if there are any."""
    ids = [passage.id for passage in passages]
    if (id_ := start.removeprefix("[").removesuffix("]")) in ids:
        return ids.index(id_)
    has_pages = any(map(_page, passages))
    written = fold(id_)
    if re.fullmatch(r"\d{1,9}", written):
        written = f"page {written}" if has_pages else f"#{written}"
    for kind, pattern in _PLACES.items():
        if found := pattern.fullmatch(written) or pattern.fullmatch(spaced(written).strip()):
            numbers = {
                "passage": range(1, len(passages) + 1),
                "page": map(_page, passages),
                "row": map(_last_row, passages),
            }
            return _reaching(list(numbers[kind]), int(found[found.lastindex or 1]), kind, name)
    return _section(passages, start, name)


def _reaching(numbers: list[int], wanted: int, kind: str, name: str) -> int:
    if not (last := max(numbers, default=0)):
        raise ToolException(
            f'{name} has no {kind}s. Start at a section, or from "#1" to "#{len(numbers)}".'
        )
    if wanted > last:
        label = "#" if kind == "passage" else f"{kind} "
        raise ToolException(
            f'{name} ends at {kind} {last}. Give a start from "{label}1" to "{label}{last}",'
            " or answer from what you have read."
        )
    return next(at for at, number in enumerate(numbers) if number >= wanted)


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
        deeper = [
            f"{' ' * (len(path) - 1)}#{at + 1} {shortened(path[-1], _TITLE_SIZE)}"
            + (f" (p. {page})" if (page := _page(passages[at])) else "")
            for path, at in sections.items()
            if len(path) <= depth
        ]
        if len(lines) > 2 and count_tokens("\n".join(deeper)) > tokens:
            break
        lines = deeper
    step = count_tokens("\n".join(lines)) // max(1, tokens) + 1
    part = f", {len(lines[::step])} of {len(lines):,} headings" if step > 1 else ""
    return "\n".join([f"Outline{part}:", *lines[::step]]) if len(lines) > 1 else ""


def _page(passage: Document) -> int:
    page = passage.metadata.get("page", passage.metadata.get("slide"))
    return page if isinstance(page, int) else 0


def _last_row(passage: Document) -> int:
    last = str(passage.metadata.get("rows", "")).rpartition("-")[2]
    return int(last) if last.isdecimal() else 0
