"""The files that are named after a company, a person or a product that a question names."""

import re

from toolrail.documents.folding import fold
from toolrail.retrievers.file_names import spaced, starts_a_word
from toolrail.retrievers.frequencies import frequencies
from toolrail.retrievers.knowledge_base import KnowledgeBase
from toolrail.text import is_chinese

_MAX_CHARACTERS = 1000
_LONGEST_NAME = 4  # words
_WORD = re.compile(r"[A-Za-z0-9]+")
_PROPER_NOUNS = ("nr", "ns", "nt", "nz")  # jieba's tags for people, places, bodies and brands


def files_by_party(question: str, kb: KnowledgeBase) -> list[list[str]]:
    """For each proper name in a question, the files that have it in their paths, if only some do.

    "Tarnwick's revenue" is about TARNWICK_2024_10K.pdf, though the statement in it never says
    Tarnwick, and other companies' statements match the question just as well.
    """
    paths = {name: spaced(name.rpartition(".")[0] or name) for name in kb.file_list().counts}
    parties: list[list[str]] = []
    for name in _proper_names(question[:_MAX_CHARACTERS]):
        holders = _files_named_after(name, paths)
        is_new = 0 < len(holders) < len(paths) and sorted(holders) not in parties
        if is_new and _is_mostly_in(name, holders, kb):
            parties.append(sorted(holders))
    return parties


def _files_named_after(name: str, paths: dict[str, str]) -> set[str]:
    """A file's name may run words together, as in BESTBUY, or go on, as in PEPSICO."""
    apart, together = spaced(name), spaced(name.replace(" ", ""))
    holders = set()
    for file, path in paths.items():
        if apart in path or together in path or starts_a_word(together.strip(), path):
            holders.add(file)
    return holders


def _is_mostly_in(name: str, files: set[str], kb: KnowledgeBase) -> bool:
    """Whether the name belongs to these files. One that others use more is only a subject."""
    hits = kb.matches(name).hits
    inside = sum(hit.file in files for hit in hits)
    is_run_together = " " in name  # each of its words may be an ordinary one
    return is_run_together or 2 * inside >= len(hits)


def _proper_names(question: str) -> list[str]:
    names = _chinese_names(question) if is_chinese(question) else []
    words = list(_WORD.finditer(question))
    for at, word in enumerate(words):
        if _is_name(word, question):
            names.append(word[0])
        run = word[0]
        for following in words[at + 1 : at + _LONGEST_NAME]:
            if not (word[0][0].isupper() and following[0][0].isupper()):
                break
            run += " " + following[0]
            names.append(run)
    return list(dict.fromkeys(names))


def _is_name(word: re.Match[str], question: str) -> bool:
    """It has a capital that no sentence's start explains, or else is no word of the language."""
    text = word[0]
    if len(text) < 2 or text.isdecimal():
        return False
    if text.isalpha() and len(text) > 3 and fold(text) not in frequencies("en"):
        return True
    before = question[: word.start()].rstrip()
    starts_sentence = not before or before.endswith((".", "?", "!"))
    is_owner = question.startswith(("'s", "’s"), word.end())
    has_inner_capital = text[1:] != text[1:].lower()
    return has_inner_capital or (text[0].isupper() and (is_owner or not starts_sentence))


def _chinese_names(question: str) -> list[str]:
    import rjieba

    tagged = rjieba.tag(question)
    return [word for word, kind in tagged if len(word) > 1 and kind.startswith(_PROPER_NOUNS)]
