"""How much of a model's context a text takes."""

import re
import string

from toolrail.text import whole_characters

_PUNCTUATION = (string.punctuation + "\n").encode()
_DIGITS = string.digits.encode()
_SPACE_BEFORE_DIGIT = re.compile(rb" \d")


def count_tokens(text: str) -> int:
    """A cautious estimate: a token for each Chinese character or digit, or for four letters.

    Qwen and others spell numbers digit by digit, and join no space to a digit.
    """
    data = whole_characters(text).encode()
    wide = (len(data) - len(text)) // 2
    digits = len(data) - len(data.translate(None, _DIGITS)) + len(_SPACE_BEFORE_DIGIT.findall(data))
    marks = len(data) - len(data.translate(None, _PUNCTUATION))
    return wide + digits + (len(text) - wide - digits + 2 * marks + 3) // 4
