"""What a line's own words say of its role, where no markup says it: heading, caption or note."""

import re

from toolrail.documents.tables.scale import stated_scale
from toolrail.text.numerals import NUMERAL

MAX_LENGTH = 100  # of a heading

# From the highest rank down.
_NUMBERINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"第.{1,8}(部分|[编篇])|part\b",
        r"第.{1,8}章|chapter\b|appendix\b",
        r"第.{1,8}[节節]",
        rf"{NUMERAL} ?、",
        rf"[(（]{NUMERAL}[)）]",
        r"\d{1,2}(?![\d年月日]|\.\d)|第.{1,8}条",
        r"\d+\.\d+(?!\.?\d)",
        r"\d+\.\d+\.\d+(?!\.?\d)",
        r"[(（]\d+[)）]|\d+(\.\d+){3}",
    )
]
DIVISIONS = (0, 1, 2)
_IN_CHINESE_NUMERALS = (3, 4)
UNNUMBERED = len(_NUMBERINGS)
_DIVISION = re.compile(rf"第 ?(?:{NUMERAL}|\d+) ?(?:部分|[编篇章节節])(?![的中第])[^，：]{{0,30}}")
_PROSE = re.compile(r"[。；;，,]$|。|[a-z)]\.$|^(图|Fig(ure|\.)) ?\d|^[•●▪·–-]|…")
_CAPTION = re.compile(
    rf"[*_]*(?:[附续]?表格?|Table|Tab\.|Exhibit) ?(?:[A-Z]?[.-]?\d|{NUMERAL})", re.IGNORECASE
)
_NOTE = re.compile(
    r"[(（]?.{0,30}(单位|币种) ?[:：]|\d{4} ?年[\d 月日年度—–-]*$|\(.*\)$|（.*）$"
    r"|(\S+ ){0,3}in (thousand|[mb]illion)|as (of|at) "
    r"|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w* \d\d?\b"
    r"|(for the )?(fiscal |\w+ )?(year|month|quarter|week)s? end(ed|ing)|fiscal years?$",
    re.IGNORECASE,
)


def numbering(text: str) -> int:
    """The rank of a heading's number: 第一章 stands above 一、, and 1.2 above 1.2.3."""
    return next((rank for rank, form in enumerate(_NUMBERINGS) if form.match(text)), UNNUMBERED)


def is_prose(text: str) -> bool:
    return bool(_PROSE.search(text))


def may_be_title(text: str) -> bool:
    if len(text) > MAX_LENGTH or is_prose(text) or is_caption(text):
        return False
    return sum(map(str.isalpha, text)) > 1


def is_title_in_any_type(text: str, neighbours: list[str]) -> bool:
    """第四章 附则, and 三、报销 unless it is one item of a list."""
    if len(text) > 40 or not may_be_title(text):
        return False
    rank = numbering(text)
    if rank in _IN_CHINESE_NUMERALS and len(text) <= 25 and not re.search("[，：]", text):
        return rank not in map(numbering, neighbours)
    return bool(_DIVISION.fullmatch(text))


def is_caption(text: str) -> bool:
    return len(text) <= 2 * MAX_LENGTH and bool(_CAPTION.match(text))


def is_note(text: str) -> bool:
    """Such as 单位：元 or a date, between a statement's title and its table."""
    return bool(_NOTE.match(text)) or (text != "" and scale_in(text) == text)


def scale_in(text: str) -> str:
    """The words that give a table's scale and currency, such as "in millions" or 单位：万元."""
    return stated_scale([text])


def is_field(text: str) -> bool:
    """Such as 合同编号：582047, which covers set in bold."""
    return bool(re.match(r"[^：:]{1,12}(：|(?<![ -~]):).", text)) and numbering(text) == UNNUMBERED
