"""The numbers that Word works out as it shows a document: 第四章, 三、, 1.2.3, (b)."""

import re
from collections import defaultdict
from typing import Any

from toolrail.documents.readers.word.styles import Styles, W, is_on, value
from toolrail.text.numerals import DIGITS, to_chinese

_LEVELS = 9
_CHINESE = re.compile("(chinese|taiwanese|japanese)Counting(Thousand)?")
_FINANCIAL = str.maketrans("一二三四五六七八九十百千", "壹贰叁肆伍陆柒捌玖拾佰仟")
_SERIES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
}
_FRAMES = {"decimalZero": "{:02}", "decimalEnclosedParen": "({})", "decimalEnclosedFullstop": "{}."}
_ROMAN = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")


class Numbering:
    """Counts through a document's lists, so it must see the paragraphs in order."""

    def __init__(self, root: Any, styles: Styles) -> None:
        self._styles = styles
        self._lists = {num.get(f"{W}numId"): num for num in root.iter(f"{W}num")}
        self._kinds = {a.get(f"{W}abstractNumId"): a for a in root.iter(f"{W}abstractNum")}
        self._shared = {value(kind, "styleLink"): kind for kind in self._kinds.values()}
        self._counts: dict[Any, dict[int, int]] = defaultdict(dict)  # lists of one kind count on
        self._begun: set[tuple[str | None, int]] = set()

    def label(self, paragraph: Any) -> str:
        """The paragraph's number with the space after it, or nothing."""
        id_ = self._styles.setting(paragraph, "pPr/numPr/numId")
        if (num := self._lists.get(id_)) is None:
            return ""
        if (kind := self._kinds.get(value(num, "abstractNumId"))) is None:
            return ""
        if link := value(kind, "numStyleLink"):
            kind = self._shared.get(link, kind)
        levels = {int(level.get(f"{W}ilvl", 0)): level for level in kind.iter(f"{W}lvl")}
        overrides = {int(o.get(f"{W}ilvl", 0)): o for o in num.iter(f"{W}lvlOverride")}
        levels |= {at: own for at, o in overrides.items() for own in o.iter(f"{W}lvl")}
        if (depth := self._depth(paragraph, levels)) not in levels:
            return ""

        def start(at: int) -> int:
            restart = value(overrides[at], "startOverride") if at in overrides else None
            return int(restart or value(levels[at], "start") or 0)

        counts = self._counts[kind]
        restarts = depth in overrides and value(overrides[depth], "startOverride")
        if restarts and (id_, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((id_, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else start(depth)
        for at, level in levels.items():
            if at < depth:
                counts.setdefault(at, start(at))
            elif at > depth and depth < int(value(level, "lvlRestart") or _LEVELS):
                counts.pop(at, None)
        return _label(levels, depth, counts)

    def _depth(self, paragraph: Any, levels: dict[int, Any]) -> int:
        if own := value(paragraph, "pPr/numPr/ilvl"):
            return int(own)
        tied = {value(level, "pStyle"): at for at, level in levels.items()}
        for style in self._styles.lineage(value(paragraph, "pPr/pStyle")):
            if (id_ := style.get(f"{W}styleId")) in tied:
                return tied[id_]
        return int(self._styles.setting(paragraph, "pPr/numPr/ilvl") or 0)


def _label(levels: dict[int, Any], depth: int, counts: dict[int, int]) -> str:
    own = levels[depth]
    if value(own, "numFmt") == "bullet":
        return "- "

    def number(found: re.Match[str]) -> str:
        if (at := int(found[1]) - 1) not in counts or at not in levels:
            return ""
        style = "decimal" if is_on(value(own, "isLgl")) else value(levels[at], "numFmt")
        return _spelled(counts[at], style or "decimal")

    label = re.sub(r"%(\d)", number, value(own, "lvlText") or "")
    # A space keeps 1.1 apart from a text that starts with a figure, even where Word sets none.
    return f"{label} " if label and not label.endswith(("、", "）")) else label


def _spelled(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 4000:
        return str(number)
    if _CHINESE.fullmatch(style):
        return to_chinese(number)
    if style in ("chineseLegalSimplified", "ideographLegalTraditional"):
        return to_chinese(number).translate(_FINANCIAL)
    if style in ("ideographDigital", "taiwaneseDigital"):
        return "".join(DIGITS[int(digit)] for digit in str(number)).replace("零", "〇")
    if style.endswith(("Letter", "Roman")):
        letters = chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)
        spelled = _roman(number) if style.endswith("Roman") else letters
        return spelled.lower() if style.startswith("lower") else spelled
    return _SERIES.get(style, "")[number - 1 : number] or _FRAMES.get(style, "{}").format(number)


def _roman(number: int) -> str:
    places = zip(f"{number:04}", ("M  ", "CDM", "XLC", "IVX"), strict=True)
    return "".join(_ROMAN[int(d)].translate(str.maketrans("IVX", signs)) for d, signs in places)
