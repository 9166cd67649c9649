"""Reading values as models write them: JSON or Python literals, with forgiving punctuation.

Nothing is evaluated, and nothing left open is ever closed: `{"days":6` may have been 60.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 64
CUT_OFF = "the arguments were cut off before their end"

_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_QUOTES = {'"': '"', "'": "'", "“": "”", "”": "”", "‘": "’", "＂": "＂", "「": "」"}
_ESCAPES = dict(zip("bfnrt/\\\"'", "\b\f\n\r\t/\\\"'", strict=True))
_SPACE = re.compile(r"[\s\ufeff]*")
_WORD = re.compile(r"[^\W\d][\w-]*")
_KEYWORD = re.compile(r"""["'“]?([^\W\d][\w-]*)["'”]?\s*[=＝:：]""")
_NUMBER = re.compile(r"[-+]?(?:0|(?!0)\d+|(?=\.\d))(\.\d+)?([eE][-+]?\d+)?")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00[01][0-9a-fA-F]{5}|x[0-9a-fA-F]{2}|.)", re.DOTALL)


class Reader:
    """A position in a text. Each method reads on from it, or raises ValueError saying why not."""

    def __init__(self, text: str, position: int = 0) -> None:
        self.text, self.position = text, position

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        self.match(_SPACE)
        return self.text[self.position : self.position + 1]

    def take(self, characters: str) -> bool:
        """Pass the next character if it is one of these, and say whether it was."""
        character = self.peek()
        if not character or character not in characters:
            return False
        self.position += 1
        return True

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass the text that matches here, if any does."""
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def value(self, depth: int = 0) -> Any:
        """Read one object, list, string, number or constant."""
        if depth > MAX_DEPTH:
            raise ValueError(f"the arguments nest more than {MAX_DEPTH} levels deep")
        if self.take("{｛"):
            return self._object(depth + 1)
        if self.take("[［【"):
            return [self.value(depth + 1) for _ in self._items("]］】")]
        if depth and self.take("("):
            return [self.value(depth + 1) for _ in self._items(")")]
        if self.peek() in _QUOTES:
            return self._string()
        number = self.match(_NUMBER)
        if number:
            fraction, exponent = number.groups()
            return _number(number[0], whole=not (fraction or exponent))
        word = _WORD.match(self.text, self.position)
        if word and word[0].lower() in _CONSTANTS:
            self.position = word.end()
            return _CONSTANTS[word[0].lower()]
        raise self._expected("a quoted string, a number or another JSON value")

    def call_arguments(self) -> tuple[list[Any], dict[str, Any]]:
        """The positional and named arguments after a call's opening bracket."""
        positional: list[Any] = []
        named: dict[str, Any] = {}
        for _ in self._items(")）"):
            keyword = self.match(_KEYWORD)
            if keyword:
                put(named, keyword[1], self.value(1))
            elif named:
                raise self._expected("name=value")
            else:
                positional.append(self.value(1))
        return positional, named

    def _object(self, depth: int) -> dict[str, Any]:
        """Read an object, from after its opening brace."""
        result: dict[str, Any] = {}
        for _ in self._items("}｝", keyed=True):
            key = self._key()
            if not self.take(":：="):
                raise self._expected("a colon")
            put(result, key, self.value(depth))
        return result

    def _key(self) -> str:
        if self.peek() in _QUOTES:
            return self._string()
        word = self.match(_WORD)
        if not word:
            raise self._expected("a quoted name")
        return word[0]

    def _items(self, closers: str, keyed: bool = False) -> Iterator[None]:
        """Stop before each item for the caller to read it, and pass the commas and the closer."""
        while not self.take(closers):
            yield
            spaced = self.text[self.position : self.position + 1].isspace()
            if self.take(closers):
                return
            # A space can stand for a missing comma only where a name and a colon must follow.
            if not self.take(",，、") and not (keyed and spaced):
                raise self._expected(f"a comma or {closers[0]}")

    def _string(self) -> str:
        """Read a string, from its opening quote."""
        opener = self.text[self.position]
        if opener in "\"'" and self.text.startswith(opener * 3, self.position):
            opener *= 3
        closer = _QUOTES.get(opener, opener)
        escape_or_quote = re.compile(rf"\\.|{closer}|{opener}", re.DOTALL)
        start, depth = self.position + len(opener), 1
        for mark in escape_or_quote.finditer(self.text, start):
            if mark[0] == closer:
                depth -= 1
            elif mark[0] == opener:  # curly quotes nest
                depth += 1
            if not depth:
                self.position = mark.end()
                return _unescape(self.text[start : mark.start()], python="'" in opener)
        raise ValueError(CUT_OFF)

    def _expected(self, what: str) -> ValueError:
        if not self.peek():
            return ValueError(CUT_OFF)
        return ValueError(f"expected {what} at {self.text[self.position : self.position + 30]!r}")


def put(arguments: dict[str, Any], key: str, value: Any) -> None:
    """Add an argument, and refuse a second value for it."""
    if arguments.setdefault(key, value) != value:
        raise ValueError(f"{key!r} is given twice, with different values")


def _number(text: str, whole: bool) -> float:
    # LangGraph cannot checkpoint an integer of over 64 bits.
    if not math.isfinite(float(text)) or (whole and not -(2**63) <= int(text) < 2**64):
        raise ValueError("a number is too large; write it with an exponent, or as a string")
    return int(text) if whole else float(text)


def _unescape(body: str, python: bool) -> str:
    """A string's body with its backslash escapes replaced. Refuses one that is ambiguous."""

    def meaning(code: str) -> str | None:
        if len(code) > 1 and (python or code.startswith(("u", "x0", "x1"))):  # not "C:\x64"
            return chr(int(code[1:], 16))
        return _ESCAPES.get(code)

    codes = set(_ESCAPE.findall(body))
    unknown = {code for code in codes if meaning(code) is None}
    # "\d+" can only mean itself, but "C:\new\data" may or may not hold a line break.
    if unknown and codes - unknown - {'"', "'"}:
        raise ValueError("a backslash in a string must be doubled")
    text = _ESCAPE.sub(lambda escape: meaning(escape[1]) or escape[0], body)
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # joins \ud83d\ude00
    except UnicodeError:
        raise ValueError("a string holds half of a character") from None
