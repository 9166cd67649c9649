"""How the router reads: a domain's texts; a request's terms and parts; small talk."""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

import Stemmer
from langchain_core.tools import BaseTool

from toolrail.documents.folding import fold
from toolrail.text import HAN
from toolrail.tools.domain import Domain, examples_of

# Each term's weight, and the word of the text that it stands for.
Terms = dict[str, tuple[float, str]]

_MAX_CHARACTERS = 2000
_MAX_WORD = 30
_FAINT = 0.5  # for grammar words and the values of numbers, which say little about the subject
_PAIR = 0.7
_SHORT = 12  # characters
_NUMBER = "<number>"

_UNSPACED = f"{HAN}\u3040-\u30ff\u0e00-\u0e7f"  # Chinese, Japanese, Thai
_TOKEN = re.compile(
    rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}]+|[+*/^=%×÷√$¥€£]|(?<![a-z])-(?= ?\d))"
    r"|(\d{4}[-/]\d\d?[-/]\d\d?)|(\d+(?:[.,]\d+)*)"
)
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_GRAMMAR_WORD = re.compile(
    "an?|the|is|are|was|were|be|been|am|do|does|did|i|me|my|your?|we|our|its?|this|that|these"
    "|those|to|of|in|on|at|for|from|with|by|about|and|or|but|as|if|so|can|could|would|will|should"
    "|please|what|which|who|when|where|why|how|many|much"
    "|have|has|had|there|s|t|m|d|ll|ve|re"
    "|[的了吗呢吧啊呀我你您他她它们是有在和请帮给一下个这那么什几多少谁哪怎样如何]+"
)
_BETWEEN_PARTS = re.compile(
    r"[;!?，；。！？、\n]|[,.]\s|\b(?:and|then|also|plus)\b|然后|顺便|另外|以及|还有|同时|[再并和]"
)
_FRAGMENT = re.compile(r"(?:and|what about|how about)(?: \S+){1,3}|.{1,8}呢\W*", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"^(?:and|what about|how about)\b|\b(?:it|its|they|them|their|that|those|there|same|nearby)\b"
    r"|[它他她该此]|[这那][个些家里儿边]|附近|周[边围]|呢\W*$",
    re.IGNORECASE,
)

# Small talk is a pleasantry with nothing but filler around it. Filler alone is not: "ok" and
# "好的" may answer the agent's question, and then its tools are still needed.
_PLEASANTRY = re.compile(
    r"\b(?:hi+|hiya|hey+|hel+o+|howdy|yo|greetings|(?:good ?)?(?:morning|afternoon|evening|night)"
    r"|how are (?:you|things)|how.?s it going|what.?s up|(?:nice|pleased|good) to (?:meet|see) you"
    r"|thanks?|thx|cheers|appreciated?|(?:good ?)?bye|see you|take care|have a \w+ day)\b"
    "|[你您]们?好|大家好|[早晚]上好|[上中下]午好|[早午晚]安|^早|哈[喽啰罗]|嗨|在[吗么不]|幸会"
    "|很高兴认识|好久不见|[多感]?谢+|辛苦|再见|拜拜|回头见|下次见"
)
_FILLER = re.compile(
    r"\b(?:ok|okay|oh|ah|well|great|cool|nice|perfect|awesome|got it|that.?s|that is|all|for|now"
    r"|you|your|the|help|so|very|much|many|a|lot|again|there|everyone|today|doing|later|soon|and"
    r"|i|it|really|friend|assistant|bot|that|this|was|is|helps|helped|helpful|no|to|talk)\b"
    "|没有?(?:其[他它]|别的)?问题|没有|没事|知道|明白|清楚|了解|收到|记[住下]|帮[助忙]|非常|十分"
    r"|最近|助手|[我你您好的了啦啊呀哦嗯恩哈呢吗太真是很棒]|[\W_]"
)


def topics_of(domain: Domain) -> Iterator[list[str]]:
    """What the router learns from, in groups of texts that are each about one thing."""
    yield [shorten_query(f"{domain.name} {domain.description}")]
    yield from ([shorten_query(example)] for example in domain.examples if example.strip())
    yield from map(texts_of, domain.tools)


def texts_of(tool: BaseTool) -> list[str]:
    """What a tool says of itself, and then its examples."""
    # `tool.args` would build a JSON schema, which is slow and can fail.
    schema: object = tool.args_schema
    names = schema.get("properties") if isinstance(schema, dict) else None
    arguments = names or getattr(schema, "model_fields", ())
    examples = [example for example in examples_of(tool) if example.strip()]
    return list(
        map(shorten_query, [" ".join([tool.name, tool.description, *arguments]), *examples])
    )


def shorten_query(text: str) -> str:
    """Cut the middle out of a long text: a request stands before or after what was pasted."""
    half = _MAX_CHARACTERS // 2
    return text if len(text) <= _MAX_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def is_small_talk(text: str) -> bool:
    """A greeting, thanks or a goodbye that asks for nothing, or a text with no words."""
    rest, pleasantries = _PLEASANTRY.subn(" ", fold(text))
    return not _FILLER.sub("", rest) if pleasantries else not any(map(str.isalnum, rest))


def is_fragment(text: str) -> bool:
    """Whether it only varies an earlier request, as "and tomorrow?" and "那上海呢？" do."""
    return bool(_FRAGMENT.fullmatch(text.strip()))


def refers_back(text: str) -> bool:
    """Whether a word such as "it" or "那里" may point at an earlier turn."""
    return bool(_REFERS_BACK.search(text))


def parts(text: str) -> list[str]:
    """The clauses of a request, any of which may need a domain of its own."""
    return [part for part in map(str.strip, _BETWEEN_PARTS.split(text)) if len(part) > 1]


def terms(text: str) -> Terms:
    """Stems, pairs of words and pieces of words; for Chinese, runs of one to three characters."""
    found: Terms = {}
    last_stem, last_word, last_weight = "", "", 1.0
    nearby: deque[str] = deque(maxlen=3)
    for run, word, date, number in _TOKEN.findall(fold(_CAMEL_HUMP.sub(" ", text))):
        if run:
            found.update(_run_terms(run, len(text)))
            if last_stem == _NUMBER:  # a unit, as in 50万
                found[f"{last_stem}_{run[0]}"] = (_PAIR, last_word + run[0])
            last_stem = last_word = run[-1]
            last_weight = _FAINT
            continue
        if word:
            stem, weight, own = _word_terms(word[:_MAX_WORD])
            found.update(own)
        else:
            stem, weight, word = "<date>" if date else _NUMBER, _FAINT, date or number
            found[stem] = found[word] = (weight, word)
        if weight >= last_weight:
            found[f"{last_stem}_{stem}"] = (_PAIR * weight, word)
        else:
            found[f"{last_stem}_{stem}"] = (_PAIR * last_weight, last_word or word)
        if weight > _FAINT:  # near each other in any order: "book a table", "table booking"
            for other in nearby:
                found[f"{other}&{stem}" if other < stem else f"{stem}&{other}"] = (_FAINT, word)
            nearby.append(stem)
        last_stem, last_word, last_weight = stem, word, weight
    return found


@lru_cache(maxsize=10_000)
def _word_terms(word: str) -> tuple[str, float, Terms]:
    """A word's stem, its weight, and its terms: the stem, and pieces of 3 or 4 letters."""
    stem = Stemmer.Stemmer("english", 0).stemWord(word)  # one must not be shared between threads
    if _GRAMMAR_WORD.fullmatch(word):
        return stem, _FAINT, {f"#{stem}": (_FAINT, word)}
    # Pieces survive a typing mistake. Each weighs less in a long word, which has more of them.
    pieces = _runs(f" {word} ", (3, 4))
    own = dict.fromkeys(pieces, (len(pieces) ** -0.4, word))
    return stem, 1.0, {f"#{stem}": (1.0, word), **own}


def _run_terms(run: str, length: int) -> Terms:
    """The terms of a run of Chinese, in a text of `length` characters: its ends and its pieces."""
    # A short text has so few characters that one stock phrase, with all its runs, would decide.
    longer = min(1, length / _SHORT)
    ends = {f"^{run[0]}": (_FAINT, run[0]), f"{run[-1]}$": (_FAINT, run[-1])}  # 查..., ...吗
    return ends | {
        term: ((_FAINT if _GRAMMAR_WORD.fullmatch(term) else 1.0) * longer ** (len(term) - 1), term)
        for term in _runs(run, (1, 2, 3))
    }


def _runs(text: str, sizes: tuple[int, ...]) -> list[str]:
    """Every stretch of the text that has one of these lengths."""
    return [text[at : at + size] for size in sizes for at in range(len(text) - size + 1)]
