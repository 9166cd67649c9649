"""The facts about text that every folder needs."""

import re

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # for a [class]
# For `str.translate`. NFKC would do more, such as turn 2² into 22.
HALF_WIDTH = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}

_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[ぁ-ヿ]")
_WORD = re.compile(rf"(?<![^\W{HAN}])[^\W\d_{HAN}]{{2,}}(?![^\W{HAN}]|-\d)")


def is_chinese(text: str) -> bool:
    """Whether a text has more Chinese characters than other words, and is not Japanese.

    A Chinese name does not make a question Chinese, and a code such as KV-2215 is no word.
    """
    if text.isascii() or _KANA.search(text):
        return False
    return len(_HAN.findall(text)) > len(spaced_words(text))


def spaced_words(text: str) -> list[str]:
    """The words of the scripts that are written with spaces."""
    return _WORD.findall(text)


def whole_characters(text: str) -> str:
    """The text with each half of a surrogate pair joined to its other half, or replaced.

    JSON and broken PDFs can hold such halves, and no store, terminal or request can. So text goes
    through this once, where it enters toolrail.
    """
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
