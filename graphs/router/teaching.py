"""Having a chat model write the example requests that tools and domains lack."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolrail.graphs.router.ask_model import without_thinking
from toolrail.text import is_chinese
from toolrail.tools.domain import Domain, LooseTools, examples_of, is_large
from toolrail.tools.examples import ExampleFile, Examples, digest

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

# The router knows the description's words already, and a local model pays for each word it writes.
_INSTRUCTIONS = (
    "Given a tool, write {count} short requests in {language} that people would type when they"
    " need it, one a line. Make each concrete and unlike the others, in words that the description"
    " lacks."
)
_SHOWN = "book_plumber: Arrange a visit by a plumber."
_SHOWN_REPLIES = {
    "English": "fix my leaking kitchen tap\nthe toilet is clogged\nno hot water in the shower\n"
    "emergency repair for a burst pipe\ncost of replacing a boiler",
    "Chinese": "厨房水龙头漏水\n马桶堵了怎么办\n洗澡没有热水\n水管爆了，急修\n换个热水器多少钱",
}
_COUNT = 5  # after that, a small model repeats itself
_AT_ONCE = 8
_MAX_DESCRIPTION = 400
_MAX_EXAMPLE = 200
_LANGUAGES = {"en": "English", "zh": "Chinese", "中文": "Chinese", "英文": "English"}
_LIST_MARK = re.compile(r"^(?:[-*•]\s|\d{1,2}(?:[.)](?!\d)|[、）]))")
_QUOTED = re.compile('^["“]([^"“”]*)["”]$')


class Lesson(NamedTuple):
    """One request to the model."""

    name: str
    subject: str
    language: str
    entry: Examples


def language_name(text: str) -> str:
    """The language as the prompt names it: "Chinese" for zh or zh-CN."""
    code = text.lower().replace("_", "-").partition("-")[0]
    return _LANGUAGES.get(code, text.title())


def lessons(domains: Sequence[Domain], file: ExampleFile, languages: Sequence[str]) -> list[Lesson]:
    """What is still to be written. A changed tool is redone in all of its languages."""
    due = []
    for name, subject, own, entries in _subjects(domains, file):
        entry = entries.get(name, Examples())
        changed = entry.described != digest(subject)
        for language in dict.fromkeys([*languages, *entry.languages]):
            is_written = language in entry.languages and not changed
            if not is_written and not _has(own, language):
                due.append(Lesson(name, subject, language, entries.setdefault(name, entry)))
    return sorted(due, key=lambda lesson: lesson.language)  # each has a prompt of its own


def teach(
    model: "BaseChatModel",
    due: Sequence[Lesson],
    file: ExampleFile,
    path: Path,
    progress: Callable[[str, int, int], None],
) -> list[Lesson]:
    """Ask the model for each lesson's examples, and return the lessons that gave none.

    The file is saved after each reply, so that a stopped run loses nothing.
    """
    waiting = iter(due)  # the workers share it, so each lesson goes to one of them
    done = count(1)
    failed = []

    async def work() -> None:
        for lesson in waiting:
            reply = await model.ainvoke(_prompt(lesson))
            lines = _requests_in(reply.text)
            if lines:
                _add(lesson, lines)
                file.write(path)
            else:
                failed.append(lesson)
            progress("Teaching", next(done), len(due))

    async def work_together() -> None:
        # An error ends one worker: a refused tool holds up no other, and a wrong key ends all.
        ends = await asyncio.gather(*(work() for _ in range(_AT_ONCE)), return_exceptions=True)
        for error in ends:
            if error:
                raise error

    asyncio.run(work_together())  # unlike threads, it stops at once on Ctrl-C
    return failed


def _subjects(
    domains: Sequence[Domain], file: ExampleFile
) -> Iterator[tuple[str, str, list[str], dict[str, Examples]]]:
    """Each domain and tool, as the model is shown it, with the examples that serve it already."""
    seen = set()
    for domain in domains:
        if not isinstance(domain, LooseTools) and len(domain.tools) > 1:
            own = list(domain.examples)
            for tool in domain.tools:
                own += examples_of(tool)
            about = domain.description or ", ".join(tool.name for tool in domain.tools)
            yield domain.name, _shown(domain.name, about), own, file.domains
        for tool in domain.tools:
            if tool.name not in seen:
                seen.add(tool.name)
                # A small domain opens whole, so its own examples lead to all of its tools.
                own = examples_of(tool) + ([] if is_large(domain) else domain.examples)
                yield tool.name, _shown(tool.name, tool.description), own, file.tools


def _prompt(lesson: Lesson) -> list[tuple[str, str]]:
    """The messages of a lesson. What varies comes last, so a local model reads the rest once."""
    messages = [("system", _INSTRUCTIONS.format(count=_COUNT, language=lesson.language))]
    if lesson.language in _SHOWN_REPLIES:
        messages += [("user", _SHOWN), ("assistant", _SHOWN_REPLIES[lesson.language])]
    return [*messages, ("user", lesson.subject)]


def _shown(name: str, description: str) -> str:
    return f"{name}: {' '.join(description.split())[:_MAX_DESCRIPTION]}"


def _has(examples: list[str], language: str) -> bool:
    """Whether some example is in this language. Only Chinese and English can be recognised."""
    return language in {"Chinese" if is_chinese(e) else "English" for e in examples}


def _requests_in(reply: str) -> list[str]:
    """The items of a list, without its marks and without the words around it."""
    lines = [line.strip() for line in without_thinking(reply).splitlines()]
    marked = [_LIST_MARK.sub("", line) for line in lines if _LIST_MARK.match(line)]
    requests = []
    for line in marked or lines:
        if line.startswith(("```", "#")):
            continue
        request = _QUOTED.sub(r"\1", line.strip(" *`,"))
        has_letters = any(character.isalpha() for character in request)
        is_heading = request.endswith((":", "："))
        if has_letters and not is_heading and len(request) <= _MAX_EXAMPLE:
            requests.append(request)
    if len(requests) < 2:  # one line alone is a refusal or a question back
        return []
    return list(dict.fromkeys(requests))[:_COUNT]


def _add(lesson: Lesson, lines: list[str]) -> None:
    """Put the model's lines in the lesson's entry, and note that the model wrote them."""
    entry = lesson.entry
    if entry.described != digest(lesson.subject):
        # The model's lines were about the old description. Added and edited lines stay.
        entry.examples = [line for line in entry.examples if digest(line) not in entry.written]
        entry.described, entry.written, entry.languages = digest(lesson.subject), "", []
    lines = [line for line in lines if line not in entry.examples]
    entry.examples += lines
    entry.written = " ".join([*entry.written.split(), *map(digest, lines)])
    entry.languages.append(lesson.language)
