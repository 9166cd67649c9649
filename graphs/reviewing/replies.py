"""Reading a model's answers, in whichever JSON it has put them, and whatever stands around that."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from toolrail.graphs.reviewing.quotes import bare
from toolrail.models.repair.literals import Reader
from toolrail.models.repair.thinking import split_thinking
from toolrail.text import whole_characters

_LONGEST_REPLY = 200_000  # characters
_LONGEST_ANSWER = 1_000
_MOST_OPENINGS = 2_000
_DEEPEST = 4
_OPENING = re.compile(r"[{\[]")
_NUMBERED = re.compile(
    r"(?i)(?:q|question|问题)?[ _#]*([0-9]{1,3})(?:[.:：、)] *(\D.*)?)?", re.DOTALL
)
_NAMING_KEYS = ("question", "id", "number", "question_number", "question_id", "q", "n")
_SILENT = re.compile(
    r"(?i)not[ _](?:stated|specified|mentioned|found|provided|addressed)(?: in .*)?|null|absent"
    r"|(?:文[档件]中?)?(?:未|没有)(?:提及|提到|说明|载明|找到|写明)"
)
# With a quote, these may be the answer: "There is no cap."
_NOTHING = frozenset(["none", "n/a", "unknown", "无", "未约定", "未规定", "未知", "不适用"])


class Said(NamedTuple):
    """Not yet checked. An empty answer says that the text has none."""

    answer: str
    quote: str


def read_reply(text: str, questions: Sequence[str]) -> dict[str, Said]:
    """By question, what the reply says. A question that it does not clearly answer is left out."""
    _, reply = split_thinking(whole_characters(text[:_LONGEST_REPLY]))
    found: dict[str, Said] = {}
    loose = []
    for value in _values_in(reply):  # a later one puts a draft right
        entries = list(_entries(value, None, 0))
        if len(entries) == 1 and len(questions) > 1:  # as in JSON Lines, or a reply cut short
            loose += entries
        else:
            found |= _by_question(entries, questions)
    return _by_question(loose, questions) | found


def _values_in(text: str) -> Iterator[Any]:
    """Each whole JSON value. Of one that is broken or cut off, the whole ones inside it."""
    end = 0
    for opening in islice(_OPENING.finditer(text), _MOST_OPENINGS):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = _value_at(text, opening.start())
                yield value


def _value_at(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    except ValueError:
        forgiving = Reader(text, start)
        return forgiving.value(), forgiving.position


def _entries(value: Any, key: object, depth: int) -> Iterator[tuple[list[Any], Said]]:
    """Each object that has an answer, with all that may name its question."""
    if depth > _DEEPEST:
        return
    if isinstance(value, list):
        for item in value:
            yield from _entries(item, None, depth + 1)
    elif isinstance(value, dict):
        fields = {name.lower(): item for name, item in value.items()}
        if "answer" in fields and not isinstance(fields["answer"], dict):
            names = [key, *(fields.get(name) for name in _NAMING_KEYS)]
            yield [name for name in names if name is not None], _said(fields)
        else:
            for name, item in value.items():
                yield from _entries(item, name, depth + 1)


def _by_question(
    entries: list[tuple[list[Any], Said]], questions: Sequence[str]
) -> dict[str, Said]:
    """An entry's place tells its question only if there is an entry for each, and none says."""
    named = [_question_named(names, questions) for names, _ in entries]
    counts_from_zero = bool(entries) and any(name in (0, "0") for name in entries[0][0])
    is_in_order = all(name in (None, asked) for name, asked in zip(named, questions, strict=False))
    if len(entries) == len(questions) and (is_in_order or counts_from_zero):
        named = list(questions)
    elif counts_from_zero:
        return {}
    return {name: said for name, (_, said) in zip(named, entries, strict=True) if name}


def _question_named(names: list[Any], questions: Sequence[str]) -> str | None:
    for name in names:
        if name in questions:
            return str(name)
        for question in questions:
            if bare(str(name)) == bare(question):
                return question
    for name in names:
        numbered = _NUMBERED.fullmatch(str(name).strip())
        if numbered and 1 <= int(numbered[1]) <= len(questions):
            return questions[int(numbered[1]) - 1]
    return None


def _said(fields: dict[str, Any]) -> Said:
    answer = " ".join(_as_text(fields["answer"], "; ").split())[:_LONGEST_ANSWER]
    quote = _as_text(fields.get("quote", fields.get("quotes")), " ... ")
    word = answer.lower().strip(" .。-—")
    has_no_quote = not bare(quote) or bare(quote) == bare(answer)
    if not word or _SILENT.fullmatch(word) or (word in _NOTHING and has_no_quote):
        return Said("", "")
    return Said(answer, quote)


def _as_text(value: Any, between: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    items = value if isinstance(value, list) else [value]
    return whole_characters(between.join(map(str, items)))
