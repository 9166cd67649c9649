"""What a review is to read, what that will cost, and what it reports as it goes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from typing_extensions import TypedDict

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.file_names import files_called, folders_called
from toolrail.retrievers.reviews import Row
from toolrail.text import whole_characters
from toolrail.tools.documents.results import shortened, some

MAX_FILES = 10_000
MAX_QUESTIONS = 50
MAX_QUESTION_CHARACTERS = 1_000
_FILES_UNASKED = 50
_TOKENS_UNASKED = 1_000_000
_MINUTES_UNASKED = 2
_NAME_LETTERS = 8  # digits could pass for a figure in an answer
_EVERYTHING = ("", ".", "/", "./", "*")


class Unread(TypedDict):
    """The files that the model has yet to read for these questions, and about how long they are."""

    files: int
    tokens: int
    minutes: int | None  # that the embedded model would take; None for any other


@dataclass(frozen=True)
class Started:
    """The first event of a review in LangGraph's `custom` stream."""

    table: str
    questions: list[str]
    files: list[str]
    type: str = "review_started"


@dataclass(frozen=True)
class Finished:
    """The event for each row, as soon as it is done."""

    table: str
    row: Row
    type: str = "review_row"


def reason_to_ask(unread: Unread) -> str | None:
    """What to tell the person, if the review costs enough that they should agree first."""
    is_costly = unread["files"] > _FILES_UNASKED or unread["tokens"] > _TOKENS_UNASKED
    is_slow = (unread["minutes"] or 0) > _MINUTES_UNASKED
    if not (is_costly or is_slow):
        return None
    files = "1 file" if unread["files"] == 1 else f"{unread['files']:,} files"
    reason = f"The model would read {files}, about {unread['tokens']:,} tokens."
    if is_slow:
        reason += f" On two cores that takes about {unread['minutes']:,} minutes."
    return reason


def checked_questions(given: object) -> list[str]:
    """The questions without blank and repeated ones."""
    listed = [given] if isinstance(given, str) else given or []
    if not isinstance(listed, list | tuple) or not all(isinstance(one, str) for one in listed):
        raise ValueError('`questions` must be a list of texts, such as ["Which law governs it?"].')
    tidied = [whole_characters(question).strip() for question in listed]
    questions = list(dict.fromkeys(filter(None, tidied)))
    if not questions:
        raise ValueError("A review needs at least one question.")
    if len(questions) > MAX_QUESTIONS:
        raise ValueError(
            f"A review takes at most {MAX_QUESTIONS} questions, not {len(questions)}. Split them."
        )
    for question in questions:
        if len(question) > MAX_QUESTION_CHARACTERS:
            raise ValueError(
                f"A question may have {MAX_QUESTION_CHARACTERS:,} characters. Shorten this one:"
                f" {shortened(question, 60)!r}"
            )
    return questions


def files_in(kb: KnowledgeBase, folder: str) -> list[str]:
    """The names of a folder's files, or of one file. Those that could not be read are there too."""
    names = sorted({*kb.file_list().counts, *(file.name for file in kb.files())})
    if not names:
        raise ValueError("There are no documents to review.")
    written = str(folder).strip().replace("\\", "/")
    files = names if written in _EVERYTHING else _called(written.removeprefix("./"), names, kb)
    if len(files) > MAX_FILES:
        raise ValueError(
            f"A review takes at most {MAX_FILES:,} files, not {len(files):,}. Name a folder."
        )
    return files


def table_name(questions: Sequence[str], files: Sequence[str], model: str) -> str:
    """The same review has the same name, and nobody can guess it who does not know the review."""
    digest = hashlib.sha256(json.dumps([questions, files, model]).encode()).digest()
    return "review_" + "".join(ascii_lowercase[byte % 26] for byte in digest[:_NAME_LETTERS])


def _called(written: str, names: list[str], kb: KnowledgeBase) -> list[str]:
    if written in names:
        return [written]
    folders = folders_called(written, names)
    if len(folders) == 1:
        return [name for name in names if name.startswith(folders[0])]
    choices = folders or files_called(shortened(written, 1000), kb.file_list())
    if len(choices) == 1 and _is_named(choices[0], written):
        return choices
    outermost = sorted({name.partition("/")[0] for name in names if "/" in name})
    if choices or outermost:
        advice = f"Choose from: {some(choices or outermost)}; or name none, to review every file."
    else:
        advice = "Name none, to review every file."
    raise ValueError(f"{shortened(written)!r} is not the name of one folder or file. {advice}")


def _is_named(file: str, written: str) -> bool:
    """A mere word of a file's name or title, such as "contracts", may well mean a folder."""
    name = file.rpartition("/")[2].casefold()
    return written.rpartition("/")[2].casefold() in (name, name.rpartition(".")[0])
