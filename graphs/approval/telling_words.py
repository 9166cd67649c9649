"""The single words that give something away: names, and words that few people use."""

import re

from toolrail.documents.folding import fold
from toolrail.retrievers.frequencies import frequencies
from toolrail.retrievers.tokenizer import tokenize
from toolrail.text import HAN

_WORD = re.compile(rf"[^\W\d_{HAN}]{{3,}}")
_CHINESE = re.compile(f"[{HAN}]{{2,}}")
# As a share of all words that are written in the language.
_COMMON = 1e-5  # about the 7,000 commonest
_TOO_COMMON_FOR_A_NAME = 3e-4  # "John" is just below this
_NAME_TAGS = ("nr", "nrt", "nrfg", "nt", "nz")  # jieba's, for people, organisations and the like


def telling_word(sent: str, private: str, typed: str) -> str | None:
    """The first such word that `sent` shares with `private`, and that the user has not typed."""
    return _spaced_word(sent, private, typed) or _chinese_word(*map(fold, (sent, private, typed)))


def _spaced_word(sent: str, private: str, typed: str) -> str | None:
    """The first such word in a language with spaces.

    A word is a name if the private text never writes it in lower case.
    """
    written = set(_WORD.findall(private))
    known = {fold(word) for word in written}
    in_lower_case = set(tokenize(" ".join(word for word in written if word.islower())))
    own = set(tokenize(typed))
    for word in _WORD.findall(sent):
        stems = set(tokenize(word))
        if fold(word) not in known or stems <= own:
            continue
        least = _COMMON if stems <= in_lower_case else _TOO_COMMON_FOR_A_NAME
        if frequencies("en").get(fold(word), 0) < least:
            return str(word)
    return None


def _chinese_word(sent: str, private: str, typed: str) -> str | None:
    """The first such word in Chinese.

    Both texts are cut into words, since a name is cut differently in different sentences.
    """
    if not _CHINESE.search(sent):
        return None
    import rjieba

    for run in _CHINESE.findall(f"{sent}\n{private}"):
        for word, tag in rjieba.tag(run):
            if len(word) < 2 or word not in sent or word not in private or word in typed:
                continue
            least = _TOO_COMMON_FOR_A_NAME if tag in _NAME_TAGS else _COMMON
            if frequencies("zh").get(word, 0) < least:
                return str(word)
    return None
