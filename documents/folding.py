"""Removing the differences between texts that a reader would not see, or would ignore."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from toolrail.text import HAN

# Unicode normalises the Kangxi radicals, but not these. Each is followed by its character.
_RADICALS = (
    "⺁厂⺇几⺊卜⺌小⺎兀⺏尣⺐尢⺒巳⺓幺⺔彑⺕彐⺖忄⺘扌⺙攵⺛旡⺜日⺝月⺞歺⺠民⺡氵⺢氺⺣灬⺤爫⺦丬⺧牛"
    "⺨犭⺩王⺪疋⺫目⺬示⺭礻⺮竹⺯糹⺰纟⺱罓⺲罒⺶羊⺹耂⺺肀⺻聿⺼肉⺽臼⺾艹⻁虎⻂衤⻃覀⻄西⻅见⻆角⻈讠"
    "⻉贝⻊足⻋车⻌辶⻍辶⻏阝⻐钅⻑長⻒镸⻓长⻔门⻖阝⻗雨⻘青⻙韦⻚页⻛风⻜飞⻝食⻟飠⻠饣⻡首⻢马⻣骨⻤鬼"
    "⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻱龜⻲亀"
)
_CHARACTERS = dict(zip(_RADICALS[::2], _RADICALS[1::2], strict=True)) | {"⼾": "户", "⿊": "黑"}
# Radicals, compatibility ideographs and ligatures such as ﬁ.
_LOOKALIKE = re.compile("[\u2e80-\u2fd5\uf900-\ufb06]")
_CHINESE = re.compile(f"[{HAN}]+")
_RAISED_DIGIT = re.compile("[⁰¹²³⁴-⁹]")
_POWER = re.compile("(?<=[0-9])(?=⁻?[⁰¹²³⁴-⁹])")
_FOOTNOTE_MARK = re.compile(r"(?<=[A-Za-z]{3})(?=[⁰¹²³⁴-⁹])")  # Acme², and not km²
_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\xad\u200b-\u200f\u2060\ufeff\ud800-\udfff]")


def ordinary(text: str) -> str:
    """The text without characters that only look like ordinary ones, as PDF fonts have them."""
    if text.isascii():
        return text
    return _LOOKALIKE.sub(
        lambda found: _CHARACTERS.get(found[0]) or unicodedata.normalize("NFKC", found[0]), text
    )


def fold(text: str) -> str:
    """Remove the differences that a search ignores: width, case, accents, variant forms."""
    if text.isascii():
        return text.lower()
    text = ordinary(text)
    if _RAISED_DIGIT.search(text):
        text = _POWER.sub("^", text)  # or else 10⁶ would become 106
        text = _FOOTNOTE_MARK.sub(" ", text)
    text = _ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = unicodedata.normalize("NFC", text)
    return _CHINESE.sub(lambda run: _simplified(run[0]), text)


@lru_cache(maxsize=4096)  # a table repeats its columns' names in each row
def _simplified(chinese: str) -> str:
    return str(_simplifier().convert(chinese))


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
