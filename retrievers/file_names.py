"""Finding files and folders by their names, as people write them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from toolrail.documents.folding import fold
from toolrail.retrievers.editions import dates_in, document_of
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.ranking import is_among, preferred
from toolrail.retrievers.tokenizer import ORDINAL, tokenize
from toolrail.text import HAN
from toolrail.text.numerals import from_chinese

_PIECES = re.compile(rf"[{HAN}]|\d+|[^\W\d_{HAN}]+")
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,7}(?=\W*$)")
_ALL_CHINESE = re.compile(f"[{HAN} ]+")
_OPENING_QUOTE, _CLOSING_QUOTE = "[《“\"「']", "[》”\"」']"
_FILLERS = frozenset(["the", "our", "my", "file", "document", "s", "的"])
_MAX_NAMED = 4
_SHORTEST_PART = 4  # letters
_MAX_CHARACTERS = 1000


@lru_cache(maxsize=200_000)
def spaced(text: str) -> str:
    """Its words and characters between spaces, so that `in` finds only whole ones."""

    def in_digits(ordinal: re.Match[str]) -> str:
        number = ordinal[1] if ordinal[1].isdecimal() else from_chinese(ordinal[1])
        return f"第{number}{ordinal[2]}"

    pieces = _PIECES.findall(ORDINAL.sub(in_digits, fold(text)))
    return f" {' '.join(pieces)} "


def stem_of(name: str) -> str:
    """A file's name without its folder and its extension."""
    return _EXTENSION.sub("", name.rpartition("/")[2])


def files_called(written: str, files: FileList) -> list[str]:
    """The files that a name fits best. More than one means that it is unclear."""
    names = [*files.counts, *files.problems]
    if written in names:
        return [written]
    whole, bare = spaced(written), spaced(_EXTENSION.sub("", written))
    words = set(bare.split()) - _FILLERS
    if not words:
        return []
    path = "/" + fold(written.replace("\\", "/"))

    def has_the_words(name: str) -> bool:
        return words.issubset(spaced(name).split())

    strictest_first: list[Callable[[str], bool]] = [
        lambda name: spaced(name) == whole,
        lambda name: spaced(name.rpartition("/")[2]) == whole,  # written without its folder
        lambda name: whole.endswith(spaced(name)) and path.endswith(f"/{fold(name)}"),  # full path
        lambda name: spaced(stem_of(name)) == bare,  # without its extension, or with another
        lambda name: bare in spaced(name),
        has_the_words,
    ]
    near = [name for name in names if has_the_words(name) or whole.endswith(spaced(name))]
    found = _passing_first(strictest_first, near)
    if found:
        return found
    titled = [name for name, title in files.titles.items() if bare in spaced(title)]
    return titled or [name for name in names if _has_the_starts(words, spaced(name))]


def _passing_first(tests: list[Callable[[str], bool]], names: list[str]) -> list[str]:
    """The names that pass a test: the first of the tests that any of them passes."""
    for test in tests:
        passing = [name for name in names if test(name)]
        if passing:
            return passing
    return []


def starts_a_word(part: str, name: str) -> bool:
    """Whether a word of a `spaced` name starts with these letters, if they are enough to tell."""
    return len(part) >= _SHORTEST_PART and part.isalpha() and f" {part}" in name


def _has_the_starts(words: set[str], name: str) -> bool:
    """Whether each word is in the name, or starts one of its words.

    That is how "tarnwick 2024" finds TARNWICKINSTRUMENTS_2024_10K.pdf.
    """
    return all(f" {word} " in name or starts_a_word(word, name) for word in words)


def similar_names(written: str, names: Iterable[str], count: int) -> list[str]:
    """The names that share the most pairs of letters with `written`, and at least a third."""
    text = spaced(stem_of(written)).replace(" ", "")
    pairs = {text[at : at + 2] for at in range(len(text) - 1)}
    close: dict[str, int] = {}
    for name in names:
        letters = spaced(name).replace(" ", "")
        shared = sum(pair in letters for pair in pairs)
        if shared and shared * 3 >= len(pairs):
            close[name] = shared
    return sorted(close, key=lambda name: -close[name])[:count]


def folders_called(written: str, names: Collection[str]) -> list[str]:
    """The folders that a name fits, each with a slash at its end."""
    key = spaced(written)
    strictest_first: list[Callable[[str], bool]] = [
        lambda folder: folder == written.strip("/") + "/",
        lambda folder: spaced(folder) == key,
        lambda folder: spaced(folder.split("/")[-2]) == key,  # without the folders above it
    ]
    return _passing_first(strictest_first, _folders_of(names))


def _folders_of(names: Collection[str]) -> list[str]:
    """Every folder above these files: a/ and a/b/ for a/b/c.md."""
    parents = {name.rpartition("/")[0] for name in names} - {""}
    folders = set()
    for parent in parents:
        folder = ""
        for part in parent.split("/"):
            folder += f"{part}/"
            folders.add(folder)
    return sorted(folders)


def files_named_in(question: str, files: FileList) -> list[str]:
    """The files whose names stand in a question. Of several editions it takes the one meant."""
    question = question[:_MAX_CHARACTERS]
    text = spaced(question)
    mentions = _mentions(text, files)
    dates = dates_in(question)
    named = []
    for key in sorted(mentions, key=text.index):
        name = _file_meant(mentions[key], question, files)
        if name is None or not _stands_alone(key, text, mentions):
            continue
        if not _is_a_name(key, name, question, files):
            continue
        named.append(name)
        if dates:
            editions = files.editions(name).items()
            asked = [other for other, edition in editions if is_among(edition, dates)]
            if len(asked) <= len(dates):
                named += asked
    named = list(dict.fromkeys(named))
    return named if len(named) <= _MAX_NAMED else []


def _mentions(text: str, files: FileList) -> dict[str, list[str]]:
    """Each stretch of a `spaced` text that is a file's name, with the files that it may mean."""
    mentions: dict[str, list[str]] = defaultdict(list)
    for name in files.counts:
        base = name.rpartition("/")[2]
        stem = spaced(stem_of(base))
        if stem not in text:  # it may be named without its date or version
            key = spaced(document_of(name).rpartition("/")[2])
        elif spaced(name) in text:
            key = spaced(name)
        elif spaced(base) in text:
            key = spaced(base)
        else:
            key = stem
        if key in text and any(map(str.isalpha, key)):
            mentions[key].append(name)
    return mentions


def _file_meant(names: list[str], question: str, files: FileList) -> str | None:
    """The only file, or the edition that the question asks for. None if they are unrelated."""
    if len(names) == 1:
        return names[0]
    if len({document_of(name) for name in names}) > 1:
        return None
    editions = preferred(files.dated(names), question)
    return editions[0] if editions else min(names, key=len)


def _stands_alone(key: str, text: str, keys: Iterable[str]) -> bool:
    """Whether a name is in the text other than as a part of a longer name."""
    for other in keys:
        if key in other and key != other:
            text = text.replace(other, " ")
    return key in text


def _is_a_name(key: str, name: str, question: str, files: FileList) -> bool:
    """Whether the words `key` in a question mean the file, and are not just its subject.

    One word may be the subject, as in "annual leave" beside leave.md. It is taken for the file's
    name only if it is quoted, or if the question has no other word to find a passage by.
    """
    pieces = key.split()
    pieces_in_a_word = 3 if _ALL_CHINESE.fullmatch(key) else 1
    if len(pieces) > pieces_in_a_word:
        return True
    word = "".join(pieces)
    quoted = _OPENING_QUOTE + re.escape(word) + _CLOSING_QUOTE
    if re.search(quoted, fold(question)):
        return True
    if len(word) < 2 or not tokenize(key):
        return False
    others = {term for term in tokenize(question) if len(term) > 1} - set(tokenize(stem_of(name)))
    held = tokenize(" ".join(passage.page_content for passage in files.ends(name, 25)))
    return others.isdisjoint(held)
