"""Text that a line is drawn through."""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import groupby

from toolrail.documents.readers.outline import struck
from toolrail.documents.readers.pdf.geometry import Rule, Word

_THROUGH = (0.18, 0.5)  # ems above the baseline


def with_strikes(
    words: list[Word], across: list[Rule], characters: Callable[[Word], list[Word]]
) -> list[Word]:
    """A strike begins and ends with its text. A table's rule or a chart's grid runs on."""
    rules = sorted(across)
    places = [rule.place for rule in rules]
    crossed: dict[Rule, list[Word]] = {}
    for word in words if rules else ():
        low, high = (bisect(places, word.y - ems * word.size) for ems in _THROUGH[::-1])
        for rule in rules[low:high]:
            if rule.start < word.right and word.left < rule.end:
                crossed.setdefault(rule, []).append(word)
    strikes: dict[Word, list[Rule]] = {}
    for rule, hit in crossed.items():
        left, right = min(word.left for word in hit), max(word.right for word in hit)
        if left - hit[0].size < rule.start and rule.end < right + hit[0].size:
            for word in hit:
                strikes.setdefault(word, []).append(rule)
    if not strikes:
        return words
    return [
        word._replace(text="".join(_marked(characters(word), strikes[word])))
        if word in strikes
        else word
        for word in words
    ]


def _marked(characters: list[Word], rules: list[Rule]) -> Iterator[str]:
    def is_crossed(one: Word) -> bool:
        return any(rule.start < (one.left + one.right) / 2 < rule.end for rule in rules)

    for crossed, run in groupby(characters, is_crossed):
        text = "".join(one.text for one in run)
        yield struck(text) if crossed else text
