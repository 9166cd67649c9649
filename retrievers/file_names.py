"""Finding files and folders by their names, as people write them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from toolrail.documents.folding import fold
from toolrail.documents.numerals import from_chinese
from toolrail.retrievers.editions import dates_in, document_of
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.index.ranking import is_among, preferred
from toolrail.retrievers.tokenizer import ORDINAL, tokenize
from toolrail.text import HAN

_PIECES = re.compile(rf"[{HAN}]|\d+|[^\W\d_{HAN}]+")
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,7}(?=\W*$)")
_FILLERS = frozenset(["the", "our", "my", "file", "document", "s", "的"])
_MAX_NAMED = 4
_SHORTEST_PART = 4  # letters
_MAX_CHARACTERS = 1000


@lru_cache(maxsize=200_000)
def spaced(text: str) -> str:
    """Its words and characters between spaces, so that `in` finds only whole ones."""

    def in_digits(ordinal: re.Match[str]) -> str:
        return f"第{ordinal[1] if ordinal[1].isdecimal() else from_chinese(ordinal[1])}{ordinal[2]}"

    return f" {' '.join(_PIECES.findall(ORDINAL.sub(in_digits, fold(text))))} "


def stem_of(name: str) -> str:
    return _EXTENSION.sub("", name.rpartition("/")[2])


def files_called(written: str, files: FileList) -> list[str]:
    """The files that a name fits best. More than one means that it is unclear."""
    names = [*files.counts, *files.problems]
    if written in names:
        return [written]
    whole, bare = spaced(written), spaced(_EXTENSION.sub("", written))
    if not (words := set(bare.split()) - _FILLERS):
        return []
    path = "/" + fold(written.replace("\\", "/"))
    fits: list[Callable[[str], bool]] = [
        lambda name: spaced(name) == whole,
        lambda name: spaced(name.rpartition("/")[2]) == whole,
        lambda name: whole.endswith(spaced(name)) and path.endswith(f"/{fold(name)}"),
        lambda name: spaced(stem_of(name)) == bare,
        lambda name: bare in spaced(name),
        lambda name: words.issubset(spaced(name).split()),
    ]
    near = [name for name in names if fits[-1](name) or whole.endswith(spaced(name))]
    found = next(filter(None, (list(filter(fit, near)) for fit in fits)), None)
    if found:
        return found
    titled = [name for name, title in files.titles.items() if bare in spaced(title)]
    return titled or [name for name in names if _has_the_starts(words, spaced(name))]


def starts_a_word(part: str, name: str) -> bool:
    """Whether a word of a `spaced` name starts with these letters, if they are enough to tell."""
    return len(part) >= _SHORTEST_PART and part.isalpha() and f" {part}" in name


def _has_the_starts(words: set[str], name: str) -> bool:
    """As "tarnwick 2024" has of TARNWICKINSTRUMENTS_2024_10K.pdf."""
    return all(f" {word} " in name or starts_a_word(word, name) for word in words)


def similar_names(written: str, names: Iterable[str], count: int) -> list[str]:
    """Those that share the most pairs of letters with it."""
    text = spaced(stem_of(written)).replace(" ", "")
    wanted = {text[at : at + 2] for at in range(len(text) - 1)}
    joined = {name: spaced(name).replace(" ", "") for name in names}
    shared = {name: sum(pair in letters for pair in wanted) for name, letters in joined.items()}
    close = [name for name in shared if shared[name] and shared[name] * 3 >= len(wanted)]
    return sorted(close, key=lambda name: -shared[name])[:count]


def folders_called(written: str, names: Collection[str]) -> list[str]:
    """The folders that a name fits, each with a slash at its end."""
    parents = {name.rpartition("/")[0] for name in names}
    folders = sorted({f"{p}/"[: m.end()] for p in parents if p for m in re.finditer("/", f"{p}/")})
    key = spaced(written)
    fits: list[Callable[[str], bool]] = [
        lambda folder: folder == written.strip("/") + "/",
        lambda folder: spaced(folder) == key,
        lambda folder: spaced(folder.split("/")[-2]) == key,
    ]
    return next(filter(None, (list(filter(fit, folders)) for fit in fits)), [])


def files_named_in(question: str, files: FileList) -> list[str]:
    """The files whose names stand in a question. Of several editions it takes the one meant."""
    text = spaced(question := question[:_MAX_CHARACTERS])
    found: dict[str, list[str]] = defaultdict(list)
    for name in files.counts:
        base = name.rpartition("/")[2]
        if (stem := spaced(stem_of(base))) in text:
            key = next((k for k in (spaced(name), spaced(base)) if k in text), stem)
        else:
            key = spaced(document_of(name).rpartition("/")[2])
        if key in text and any(map(str.isalpha, key)):
            found[key].append(name)
    named, dates = [], dates_in(question)
    for key in sorted(found, key=text.index):
        rest = text
        for longer in (other for other in found if key in other and key != other):
            rest = rest.replace(longer, " ")
        names = found[key]
        if len(names) > 1 and len(set(map(document_of, names))) == 1:
            names = preferred(files.dated(names), question)[:1] or [min(names, key=len)]
        if key in rest and len(names) == 1 and _is_a_name(key, names[0], question, files):
            editions = files.editions(names[0]).items() if dates else ()
            asked = [name for name, edition in editions if is_among(edition, dates)]
            named += [names[0], *(asked if len(asked) <= len(dates) else [])]
    named = list(dict.fromkeys(named))
    return named if len(named) <= _MAX_NAMED else []


def _is_a_name(key: str, name: str, question: str, files: FileList) -> bool:
    """One word may just be the subject, as in "annual leave" beside leave.md. It is taken for the
    file's name only if the question has no other word to find a passage by."""
    pieces = key.split()
    if len(pieces) > (3 if re.fullmatch(f"[{HAN} ]+", key) else 1):
        return True
    if re.search(f"[《“\"「']{re.escape(''.join(pieces))}[》”\"」']", fold(question)):
        return True
    others = {term for term in tokenize(question) if len(term) > 1} - set(tokenize(stem_of(name)))
    held = tokenize(" ".join(passage.page_content for passage in files.ends(name, 25)))
    return len("".join(pieces)) > 1 and bool(tokenize(key)) and others.isdisjoint(held)
