"""What a text's layout says about its figures: a header's unit, a column, the length of a list."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import pairwise

from toolrail.documents.dates import blanked
from toolrail.documents.figures import SCALES, Figure, currency_in, read_figures
from toolrail.documents.numerals import from_chinese

_SCALE = re.compile(
    r"(?<!\d )(?<![a-z\d])(thousand|million|billion)s?(?![a-z])|['’$€£] ?(000)"
    r"|(?<![\d 一二两三四五六七八九十百千])([千百]?万|千|亿)(?=[美欧港]?元|[)）_])"
    r"|(?:[$€£]['’]?|usd|rmb|eur)[ _]?(k|m|bn)\b",
    re.I,
)
_CAPTION = re.compile(r"单位 ?[:：] ?\S{1,8}|\([^()]{0,12}\bin (?:thousands|millions)\)", re.I)
_LABELLED = re.compile(r"(?:^|[;；])([^;；:：]{1,80})[:：][ -]*(\d[\d,.]*)(?: to (\d))?")
_CELL = re.compile(r"[\s*($¥€£-]*(\d[\d,.]*)[\s*)]*")
_RANGE = re.compile(r" ?(?:[-–~～到至]|to|and|or) ?[$¥￥€£]?")
_CLOCK = re.compile(
    r"(?<![\d:.第下这共])(\d\d?|[十一二两三四五六七八九]{1,3}(?=点[半钟整到至前]))"
    r"(?::([0-5]\d)(?::\d\d)?(?!\d)|(?= ?[ap]\.?m\b)|[点时](?:(半)|(\d\d?)分?)?)",
    re.I,
)
_ITEM = re.compile(r" *(?:[-*•] |[#* ]*\d+[.)、])|(?=.*\|)")
_NO_ITEM = re.compile(r"^[ |:-]*$|^ {2,}|^\W*(?:total|[合总]计)", re.I)


def figures_in(text: str, meanings: Mapping[str, str] | None = None) -> list[Figure]:
    """The figures, each with the scale and unit that its header or its range gives it.

    `meanings` says more of a header, such as the SQL behind an alias. A time of day is one figure.
    """
    clocks = [_clock(match) for match in _CLOCK.finditer(text)]
    figures = read_figures(blanked(text, [(clock.start, clock.end) for clock in clocks]))
    headers = {start: header for start, header, _ in _cells(text)}
    captions = [*_CAPTION.finditer(text)][::-1]
    caption = ""
    for at, figure in enumerate(figures):
        while captions and captions[-1].end() <= figure.start:
            caption = captions.pop()[0]
        header = headers.get(figure.start, "")
        if (header or caption) and not (figure.scale or figure.unit or figure.days):
            header += (meanings or {}).get(header, "")
            figures[at] = _under(figure, header) or _under(figure, caption) or figure
    for at, (first, second) in enumerate(pairwise(figures)):
        if _RANGE.fullmatch(text, first.end, second.start):
            figures[at : at + 2] = _as_range(first, second, text), _day_of(second, first)
    return sorted([*figures, *clocks], key=lambda figure: figure.start)


def _clock(match: re.Match[str]) -> Figure:
    hour = int(match[1]) if match[1].isdigit() else from_chinese(match[1])
    minute = 30 if match[3] else int(match[2] or match[4] or 0)
    return Figure(match[0], *match.span(), Decimal(1000 + hour % 12 * 60 + minute), unit="clock")


def _under(figure: Figure, header: str) -> Figure | None:
    if not header or re.search(r"[*/] ?\d|\) ?/|\d ?[元$]|[$¥]\d", header):  # it is converted
        return None
    scale, currency = max(scales_in(header), default=0), currency_in(header)
    if not (scale or currency):
        return None
    return figure._replace(scale=scale, unit="money" if currency else None, currency=currency)


def _as_range(first: Figure, second: Figure, text: str) -> Figure:
    """5 to 10 million, and 1 to 5 March."""
    if first.scale or first.days or first.unit not in (None, second.unit, "money"):
        return first
    joined = "and" not in text[first.end : second.start] or "between" in text[: first.start][-12:]
    rises = joined and first.face < second.face
    return first._replace(scale=second.scale) if rises else _day_of(first, second)


def _day_of(number: Figure, date: Figure) -> Figure:
    if date.days and not (number.days or number.unit) and number.value in range(1, 32):
        return number._replace(days=((*date.days[0][:2], int(number.value)),))
    return number


def scales_in(text: str) -> set[int]:
    """The powers of ten that headers such as "in thousands" or 金额(万元) name."""
    words = ("".join(groups).lower() for groups in _SCALE.findall(text))
    return {(SCALES | {"000": 3, "m": 6})[word] for word in words}


def _cells(text: str) -> Iterator[tuple[int, str, tuple[int, int] | None]]:
    """Where each number under a header or after a label starts, that header, and its column."""
    header: list[str] = []
    for line in re.finditer(".+", text):
        if "|" not in line[0]:
            header = []
            for found in _LABELLED.finditer(line[0]):
                yield from ((line.start() + found.start(n), found[1].strip(), None) for n in (2, 3))
            continue
        cells, start = line[0].split("|"), line.start()
        if not header:
            header, table = cells, start
            continue
        for column, (name, cell) in enumerate(zip(header, cells, strict=False)):
            if number := _CELL.fullmatch(cell):
                row = cells[0] or cells[1]  # a row's label may hold the unit
                yield (
                    start + number.start(1),
                    (row if _SCALE.search(row) else name).strip(),
                    (table, column),
                )
            start += len(cell) + 1


def columns_in(text: str, figures: list[Figure]) -> Iterator[tuple[str, list[Figure]]]:
    """Each table's columns of numbers, with their headers."""
    at = {figure.start: figure for figure in figures}
    columns = defaultdict(list)
    for start, header, column in _cells(text):
        if column and start in at:
            columns[header, column].append(at[start])
    yield from ((header, cells) for (header, _), cells in columns.items())


def counts_in(text: str) -> set[int]:
    """How many items its tables and lists have, those within a line and in JSON included."""
    sizes = Counter[int]()
    block = 0
    for above, line in pairwise(["", *filter(str.strip, text.splitlines())]):
        if not _NO_ITEM.search(line):
            is_item = _ITEM.match(line) and ("|" not in line or "|" in above)
            block += not is_item
            sizes[block] += bool(is_item)
    counts = {*sizes.values(), sizes.total(), len(re.findall(r"\},\s*\{", text)) + 1}
    for line in text.splitlines():
        listed = re.findall(r"[:：(（\[—]((?:[^:：()（）\[\]。.]|\.\d)+)", line)
        for run in listed + [clause for clause in re.split("[，。：]", line) if "、" in clause]:
            counts.add(len(re.split(r",? and |, |[、和及]", run)))
    return counts - {0, 1}
