"""The one reader of numbers: 1,200.50, 2.5e6, 50万, 1亿2000万, 三千五, 1.2 million."""

import re
from decimal import Decimal
from fractions import Fraction

from toolrail.text import HALF_WIDTH

MAX_DIGITS = 4000

DIGITS = "零一二三四五六七八九"
NUMERAL = f"[{DIGITS}〇两十百千]{{1,8}}"  # as in 第五百八十五条
# Powers of ten, for the words that may follow a figure.
SCALES = {"千": 3, "万": 4, "萬": 4, "十万": 5, "百万": 6, "千万": 7, "亿": 8, "億": 8, "万亿": 12}
SCALES |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}

_UNITS = {word: 10**power for word, power in SCALES.items() if len(word) != 2}
_UNITS |= {"十": 10, "拾": 10, "百": 100, "佰": 100, "仟": 1000, "k": 1000}
_CHINESE_DIGITS = {digit: at % 10 for at, digit in enumerate(DIGITS + "〇壹贰叁肆伍陆柒捌玖")}
_CHINESE_DIGITS["两"] = 2
_UNIT = "|".join(f"{unit}(?![a-z])" if unit.isascii() else unit for unit in _UNITS)
_PLAIN = r"(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_GROUPED = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]*)?"
_PART = rf"{_PLAIN}|[{''.join(_CHINESE_DIGITS)}]| ?(?:{_UNIT})"

_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ENGLISH_DIGITS = dict(zip(_ENGLISH.split(), [*range(20), *range(20, 100, 10)], strict=True))
_TIMES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
ENGLISH_WORDS = [*_ENGLISH_DIGITS, *_TIMES]

# The whole part and the decimals, by the decimal mark. India groups as 12,34,567.
_BY_MARK = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?"),
}

NUMBER = re.compile(rf"(?:{_GROUPED}|{_PART})++")
UNGROUPED_NUMBER = re.compile(rf"(?:{_PART})++")

_ASCII = HALF_WIDTH | {ord("−"): "-"}
_CURRENCY = re.compile(
    r"us\$|[$¥￥€£]|人民币|[美欧港日]?元整?|块钱?|(?<![a-z])(?:rmb|cny|usd|eur|yuan|dollars?|euros?)\b"
)


def normalise(text: str) -> str:
    """Lower case, half width, single spaces and no currency."""
    return " ".join(_CURRENCY.sub(" ", text.translate(_ASCII).lower()).split())


def read_number(text: str) -> Fraction:
    """The exact value of normalised text that holds one unsigned number and nothing else."""
    unreadable = ValueError(f"Cannot read {text[:40]!r} as a number. Write it as 1234.5 or 50万.")
    if len(text) > MAX_DIGITS or not NUMBER.fullmatch(text):
        raise unreadable
    parts = re.findall(_PART, re.sub("[, ]", "", text))
    groups: list[tuple[int, Fraction]] = []  # (unit, value), the largest unit first
    digits: Fraction | None = None
    for part in parts:
        if unit := _UNITS.get(part):
            scaled = [] if digits is None else [digits]
            while groups and groups[-1][0] < unit:  # 3千5百万: 万 scales both groups
                scaled.append(groups.pop()[1])
            if (not scaled and unit != 10) or (groups and groups[-1][0] == unit):
                raise unreadable
            groups.append((unit, unit * (sum(scaled, Fraction()) if scaled else Fraction(1))))
            digits = None
        elif digits is not None:
            raise unreadable
        elif part not in "零〇":
            digits = _digits(part)
    if digits and len(parts) > 1 and len(parts[-1]) == 1 and parts[-2] in _UNITS:
        digits *= Fraction(_UNITS[parts[-2]], 10)  # 3万5 is 35000, but 3万零5 is 30005
    return sum((value for _, value in groups), digits or Fraction())


def _digits(text: str) -> Fraction:
    if abs(int(text.partition("e")[2] or 0)) > MAX_DIGITS:
        raise ValueError(f"{text[:40]} has over {MAX_DIGITS} digits, which is too many.")
    return Fraction(_CHINESE_DIGITS.get(text, text))


def from_digits(text: str, mark: str = ".") -> Decimal:
    """1,234.50, or 1.234,50 if the decimal mark is a comma. It keeps the places that it has."""
    found = _BY_MARK[mark].fullmatch(text)
    if not found:
        raise ValueError(f"{text[:40]!r} is not grouped as a number is.")
    whole = re.sub(r"\D", "", found[1])
    return Decimal(f"{whole or 0}.{found[2] or ''}")


def from_english(words: str) -> int:
    """15,200, from "fifteen thousand two hundred"."""
    terms = [0]
    for word in re.findall("[a-z]+", words.lower()):
        if word not in _TIMES:
            terms.append(_ENGLISH_DIGITS.get(word, 0))
            continue
        smaller = 0
        while terms and terms[-1] < _TIMES[word]:
            smaller += terms.pop()
        terms.append((smaller or 1) * _TIMES[word])
    return sum(terms)


def spelled_in_chinese(text: str) -> Decimal:
    """3.5, from 三点五. Only a year is read digit by digit, so 三三两两 raises ValueError."""
    whole, _, decimals = text.partition("点")
    if not set(decimals) <= set(DIGITS):
        raise ValueError(f"{text[:40]!r} is not a number.")
    is_year = len(whole) in (1, 4) and set(whole) <= set(DIGITS + "〇")
    number = from_chinese(whole) if is_year else int(read_number(normalise(whole)))
    return Decimal(f"{number}.{''.join(str(_CHINESE_DIGITS[digit]) for digit in decimals)}")


def from_chinese(numeral: str) -> int:
    """585, from 五百八十五 or from 五八五. A numeral that makes no sense is 0."""
    if set(numeral) <= _CHINESE_DIGITS.keys():
        return int("".join(str(_CHINESE_DIGITS[digit]) for digit in numeral))
    try:
        return int(read_number(re.sub("^(?=[百千])", "一", numeral)))
    except ValueError:
        return 0


def to_chinese(number: int) -> str:
    if not 0 < number < 10_000:
        return str(number) if number else DIGITS[0]
    places = zip(f"{number:04}", ("千", "百", "十", ""), strict=True)
    spelled = "".join("零" if digit == "0" else DIGITS[int(digit)] + unit for digit, unit in places)
    return re.sub("^一十", "十", re.sub("零+", "零", spelled).strip("零"))
