"""Chinese numerals, as they number the chapters and articles of a document."""

import re

DIGITS = "零一二三四五六七八九"
NUMERAL = f"[{DIGITS}〇两十百千]{{1,8}}"
_VALUES = {digit: value for value, digit in enumerate(DIGITS)} | {"〇": 0, "两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}


def from_chinese(numeral: str) -> int:
    """585, from 五百八十五 or from 五八五."""
    total = digits = 0
    for character in numeral:
        if character in _UNITS:
            total, digits = total + (digits or 1) * _UNITS[character], 0
        else:
            digits = digits * 10 + _VALUES[character]
    return total + digits


def to_chinese(number: int) -> str:
    if not 0 < number < 10_000:
        return str(number) if number else DIGITS[0]
    places = zip(f"{number:04}", ("千", "百", "十", ""), strict=True)
    spelled = "".join(DIGITS[int(digit)] + unit * (digit != "0") for digit, unit in places)
    return re.sub("^一十", "十", re.sub("零+", "零", spelled).strip("零"))
