"""What the text around a figure says of it: a header's unit, a sign, or that it is only a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from toolrail.text.dates import blanked
from toolrail.text.figures import SCALES, Figure, currency_in, read_figures
from toolrail.text.numerals import NUMERAL, from_chinese

_SCALE = re.compile(
    r"(?<!\d )(?<![a-z\d])(thousand|million|billion)s?(?![a-z])|['’$€£] ?(000)"
    r"|(?<![\d 一二两三四五六七八九十百千])([千百]?万|千|亿)(?=[美欧港]?元|[)）_])"
    r"|(?:[$€£]['’]?|usd|rmb|eur)[ _]?(k|m|bn)\b",
    re.I,
)
_CAPTION = re.compile(r"单位 ?[:：] ?\S{1,8}")
_CONVERTED = re.compile(r"[*/] ?\d|\) ?/|\d ?[元$]|[$¥]\d")
_LABELLED = re.compile(r"(?:^|[;；])([^;；:：]{1,80})[:：][ -]*(\d[\d,.]*)(?: to (\d))?")
_CELL = re.compile(r"[\s*($¥€£+−-]*(\d[\d,.]*)[\s*)%]*")
_RANGE = re.compile(r" ?(?:[-–~～到至]|to|and|or) ?[$¥￥€£]?")
_CLOCK = re.compile(
    r"(?<![\d:.第下这共])(\d\d?|[十一二两三四五六七八九]{1,3}(?=点[半钟整到至前]))"
    r"(?::([0-5]\d)(?::\d\d)?(?!\d)|(?= ?[ap]\.?m\b)|[点时](?:(半)|(\d\d?)分?)?)",
    re.I,
)
_DURATION = re.compile(
    r"(?<![\d.:])(\d\d?) ?(?:小时|hours?|hrs?|h) ?(?:and )?([0-5]?\d) ?(?:分钟?|min(?:ute)?s?|m\b)"
)
_NAME = re.compile(
    r"(?<![A-Za-z\\\d])(?!(?i:rmb|cny|usd|eur|gbp|hkd|x)\d)"
    r"(?:[A-Za-z]+_?|[A-Z]+-)\d+(?:[.-]\d+)*"  # FY2023, v1.2, INV-204
    r"|(?<![\d.,])\d+-[A-Z]{1,2}(?![A-Za-z])"  # 10-K
    r"|(?:\b(?i:item|note|section|clause|article|chapter|part|page|p\.|step|option|no\.|version"
    r"|form|exhibit|appendix|fy|iso|asc|ifrs) |§ ?|#|步骤 ?|方案 ?|附注 ?|版本 ?)"
    r"\d+(?:\.\d+)*(?![\d%]|,\d)"
    rf"|第 ?(?:[\d.]+|{NUMERAL}) ?(?:[条章节款项页步名位行]|季度)"
)
_ITEM = re.compile(r" *(?:[-*•] |[#* ]*\d+[.)、])|(?=.*\|)")
_NO_ITEM = re.compile(r"^[ |:-]*$|^ {2,}|^\W*(?:total|[合总]计)", re.I)

_SIGN_WORDS = (
    r"(?P<profit>profit|(?:net|operating) (?:income|earnings)|surplus|earned|\bgain|positive"
    r"|盈利|利润|盈余)"
    r"|(?P<loss>\bloss|\blost|deficit|亏损|净亏|亏)"
    r"|(?P<rise>\b(?:rose|rise|risen|grew|grown|growth|up|increased?)\b|增长|增加|上[升涨])"
    r"|(?P<fall>\b(?:fell|fall|fallen|drop(?:ped)?|down|de(?:crease|cline)d?)\b"
    r"|下[降跌滑]|减少|降低|负增长)"
)
_SIGN_BEFORE = re.compile(
    rf"(?:{_SIGN_WORDS})(?:[ *:：$¥￥€£了约为是达]|of|by|was|is|about|roughly)*$", re.I
)
_SIGN_AFTER = re.compile(rf"[ *元的]*(?!up|down)(?:net )?(?:{_SIGN_WORDS})(?![了到至\d])", re.I)
_SIGN_IN_LABEL = re.compile(_SIGN_WORDS, re.I)
_MINUS = re.compile(r"(?<![A-Za-z\d%)）-])(?:[-−][$¥￥€£]?|(?:负|零下|negative )[$¥￥€£]?)$")


class _Cell(NamedTuple):
    """The labels of a number in a table, or after a colon."""

    header: str
    row: str = ""
    column: tuple[int, int] | None = None  # where its table starts, and its place in the row


def figures_in(text: str, meanings: Mapping[str, str] | None = None) -> list[Figure]:
    """The figures, each with the scale and unit that its header or its range gives it.

    `meanings` says more of a header, such as the SQL behind an alias. A time of day is one figure,
    and so is "3 h 45 min".
    """
    clocks = [_clock(match) for match in _CLOCK.finditer(text)]
    for match in _DURATION.finditer(text):
        minutes = Decimal(int(match[1]) * 60 + int(match[2]))
        clocks.append(Figure(match[0], *match.span(), minutes, unit="minute"))
    figures = read_figures(blanked(text, [(clock.start, clock.end) for clock in clocks]))
    cells = dict(_cells(text))
    captions = list(_CAPTION.finditer(text))
    caption = ""
    for at, figure in enumerate(figures):
        while captions and captions[0].end() <= figure.start:
            caption = captions.pop(0)[0]
        if figure.start in cells or caption:
            cell = cells.get(figure.start, _Cell(""))
            header = cell.header + (meanings or {}).get(cell.header, "")
            figures[at] = _under(figure, cell.row, header, caption)
    for at, (first, second) in enumerate(pairwise(figures)):
        if _RANGE.fullmatch(text, first.end, second.start):
            figures[at : at + 2] = _as_range(first, second, text), _day_of(second, first)
    return sorted([*figures, *clocks], key=lambda figure: figure.start)


def without_names(text: str) -> str:
    """The text with spaces over 10-K, FY2023, v1.2, Note 4 and 第十二条, which are no amounts."""
    return blanked(text, [name.span() for name in _NAME.finditer(text)])


def sign_of(figure: Figure, text: str) -> str | None:
    """How a figure is signed: "minus", "brackets", or in words "profit", "loss", "rise", "fall"."""
    before = text[max(0, figure.start - 30) : figure.start]
    if _MINUS.search(before):
        return "minus"
    if before.endswith("(") and text.startswith(")", figure.end):
        return "brackets"
    words = _SIGN_BEFORE.search(before) or _SIGN_AFTER.match(text, figure.end)
    if words:
        return words.lastgroup
    label = re.sub(
        r"[(（][^()（）]*[)）]|/\w+", "", figure.label
    )  # "income (loss)" is for brackets
    labelled = {found.lastgroup for found in _SIGN_IN_LABEL.finditer(label)}
    for sign in ("rise", "fall", "profit", "loss"):
        if sign in labelled:
            return sign
    return None


def scales_in(text: str) -> set[int]:
    """The powers of ten that headers such as "in thousands" or 金额(万元) name."""
    powers = SCALES | {"000": 3, "m": 6}
    return {powers["".join(groups).lower()] for groups in _SCALE.findall(text)}


def columns_in(text: str, figures: list[Figure]) -> list[list[Figure]]:
    """The columns of numbers in the text's tables."""
    by_start = {figure.start: figure for figure in figures}
    columns = defaultdict(list)
    for start, cell in _cells(text):
        if cell.column and start in by_start:
            columns[cell.column].append(by_start[start])
    return list(columns.values())


def counts_in(text: str) -> set[int]:
    """How many items its tables and lists have, those within a line and in JSON included."""
    lines = [line for line in text.splitlines() if line.strip()]
    sizes = Counter[int]()
    block = 0
    for above, line in pairwise(["", *lines]):
        if _NO_ITEM.search(line):
            continue
        is_header = "|" in line and "|" not in above
        if _ITEM.match(line) and not is_header:
            sizes[block] += 1
        else:
            block += 1
    counts = {*sizes.values(), sizes.total(), len(re.findall(r"\},\s*\{", text)) + 1}
    for line in lines:
        runs = re.findall(r"[:：(（\[—]((?:[^:：()（）\[\]。.]|\.\d)+)", line)
        runs += [clause for clause in re.split("[，。：]", line) if "、" in clause]
        counts.update(len(re.split(r",? and |, |[、和及]", run)) for run in runs)
    return counts - {0, 1}


def _clock(match: re.Match[str]) -> Figure:
    """Its value counts minutes, from 1000 so that noon is not zero."""
    hour = int(match[1]) if match[1].isdigit() else from_chinese(match[1])
    minute = 30 if match[3] else int(match[2] or match[4] or 0)
    return Figure(match[0], *match.span(), Decimal(1000 + hour % 12 * 60 + minute), unit="clock")


def _under(figure: Figure, row: str, header: str, caption: str) -> Figure:
    """A bare number takes the first scale or currency that its row, header or caption names."""
    figure = figure._replace(label=f"{row} {header}")
    if figure.scale or figure.unit or figure.days:
        return figure
    for label in (row, header, caption):
        scale, currency = _unit_in(label)
        if scale or currency:
            unit = "money" if currency else None
            return figure._replace(scale=scale, unit=unit, currency=currency)
    return figure


@lru_cache(maxsize=1024)
def _unit_in(label: str) -> tuple[int, str | None]:
    if _CONVERTED.search(label):
        return 0, None
    return max(scales_in(label), default=0), currency_in(label)


def _as_range(first: Figure, second: Figure, text: str) -> Figure:
    """The first figure of "5 to 10 million", or of "1 to 5 March"."""
    if first.scale or first.days or first.unit not in (None, second.unit, "money"):
        return first
    is_between = "between" in text[max(0, first.start - 12) : first.start]
    is_range = is_between or "and" not in text[first.end : second.start]
    if is_range and first.face < second.face:
        return first._replace(scale=second.scale)
    return _day_of(first, second)


def _day_of(number: Figure, date: Figure) -> Figure:
    if date.days and not (number.days or number.unit) and number.value in range(1, 32):
        return number._replace(days=((*date.days[0][:2], int(number.value)),))
    return number


def _cells(text: str) -> Iterator[tuple[int, _Cell]]:
    """Where each number under a header or after a label starts, with its labels."""
    headers: list[str] = []
    for line in re.finditer(".+", text):
        start = line.start()
        if "|" not in line[0]:
            headers = []
            for found in _LABELLED.finditer(line[0]):
                for number in (2, 3) if found[3] else (2,):
                    yield start + found.start(number), _Cell(found[1].strip())
            continue
        cells = line[0].split("|")
        if not headers:
            headers, table = cells, start
            continue
        row = cells[0] or cells[1]
        for column, (header, cell) in enumerate(zip(headers, cells, strict=False)):
            digits = _CELL.fullmatch(cell)
            if digits:
                yield start + digits.start(1), _Cell(header.strip(), row, (table, column))
            start += len(cell) + 1
