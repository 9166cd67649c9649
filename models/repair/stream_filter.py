"""Letting streamed text through as soon as it cannot be thinking or a call."""

import re
from itertools import accumulate, pairwise

from toolrail.models.repair import text_calls, thinking
from toolrail.text import whole_characters

_MARKUP = re.compile(
    "|".join(p.pattern for p in (thinking.OPENER, thinking.CLOSER, text_calls.OPENER)),
    re.IGNORECASE,
)
# What may yet grow into markup, or is the first half of a character.
_UNSURE = re.compile(r"(?:[<◁][\w/|｜▁:]*(?: \w*){0,2}|\[/?[A-Z_]*|[\ud800-\udbff])\Z")
_LONGEST_TAG = 40
_JSON_START = re.compile(r"\s*(?:`+(?:json\w*|tool\w*|xml|\w*\Z)?\s*)?(?:\[\s*)?(?:[{<]|\Z)")


class StreamFilter:
    """Passes on a reply's text as it streams, but not its thinking or calls written as text.

    What it holds back is sorted out when the reply is whole.
    """

    def __init__(self, *, calls: bool, starts_thinking: bool = False) -> None:
        self.text = ""
        self.in_thinking = starts_thinking
        self._calls = calls
        self._position = 0  # the text before this has been shown or skipped
        self._flowing = False  # some of the answer has been shown
        self._shut = False  # markup has come, so nothing more is shown

    def feed(self, pieces: list[str]) -> list[str]:
        """The pieces that may be shown now, given these new ones."""
        ends = list(accumulate(map(len, pieces), initial=len(self.text)))
        self.text += "".join(pieces)
        if self._shut or not (self._flowing or self._answer_begins(ends[0])):
            return []
        start = self._position
        markup = _MARKUP.search(self.text, start)
        self._shut = bool(markup)
        held = markup or _UNSURE.search(self.text, max(start, len(self.text) - _LONGEST_TAG))
        safe_end = held.start() if held else len(self.text)
        end = start + len(self.text[start:safe_end].rstrip())
        if end == start:
            return []
        self._position, self._flowing = end, True
        # It is cut as it came, but never between the two halves of a character.
        cuts = [cut for cut in ends if start < cut < end and not _is_second_half(self.text[cut])]
        return [whole_characters(self.text[a:b]) for a, b in pairwise([start, *cuts, end]) if a < b]

    def _answer_begins(self, fresh: int) -> bool:
        """Skip the thinking at the start, and say whether what follows can be shown.

        `fresh` is where the text that has just come starts.
        """
        if self.in_thinking and not thinking.CLOSER.search(self.text, max(fresh - _LONGEST_TAG, 0)):
            return False
        self._position, self.in_thinking = 0, False
        for start, end in thinking.thinking_spans(self.text):
            if not self.text[self._position : start].strip():
                self._position = len(self.text) - len(self.text[end:].lstrip())
                self.in_thinking = not thinking.CLOSER.search(self.text, start, end)
        return not (self._calls and self._may_be_call())

    def _may_be_call(self) -> bool:
        """Whether the reply starts as JSON or as a fence, or is too short to tell."""
        opening = _JSON_START.match(self.text, self._position)
        return opening is not None and opening[0].strip() != "<"  # an unfenced tag is _MARKUP's


def _is_second_half(character: str) -> bool:
    return "\udc00" <= character <= "\udfff"
