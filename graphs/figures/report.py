"""A traced figure as the result holds it, and as people and models read it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toolrail.text import is_chinese

Traced = dict[str, Any]

_ORIGINS = {"question": "the question", "earlier answer": "an earlier answer"}
_DEPTH = 2
_INPUTS = 12
_LISTED = 40
_WORDS = {
    "unsourced": ("No source was found for these figures: {}.", "以下数字没有找到来源：{}。"),
    "wrong": (
        "These results do not follow from their calculation: {}.",
        "以下结果与算式不符：{}。",
    ),
    "rests": ("{} (rests on {})", "{}（依据 {}）"),
    "cited": ("The answer cites {}, which was not retrieved.", "回答引用了 {}，但没有检索到它。"),
    "uncalled": ("The answer cites {}, which was not called.", "回答引用了 {}，但没有调用它。"),
    "unchecked": (
        "There was too much text to check the figures.",
        "文字过多，没有核对其中的数字。",
    ),
}
_WARNING = re.compile(
    "|".join(
        f"^{text.partition('{')[0]}.*" for key in ("unsourced", "wrong") for text in _WORDS[key]
    ),
    re.MULTILINE,
)


def traced(
    text: str, origin: str | None, source: str | None = None, inputs: Sequence[Traced] = ()
) -> Traced:
    """A figure is supported if it has an origin, and so has everything that went into it."""
    supported = origin is not None and all(each["supported"] for each in inputs)
    known = {"text": text, "supported": supported, "origin": origin, "source": source}
    return known | {"inputs": [*map(_pruned, shortened(inputs))]}


def shortened(inputs: Sequence[Traced]) -> list[Traced]:
    """The first inputs, and the first later one that is at fault."""
    faults = [each for each in inputs[_INPUTS:] if not each["supported"]]
    return [*inputs[:_INPUTS], *faults[:1]]


def _pruned(figure: Traced, depth: int = _DEPTH) -> Traced:
    """Further down only a fault is kept. Calls share inputs, so a tree could double with each."""
    if not figure["inputs"]:
        return figure
    if depth:
        return figure | {"inputs": [_pruned(each, depth - 1) for each in figure["inputs"]]}
    return figure | {"inputs": [*_faults(figure)][:1]}


def _faults(figure: Traced) -> Iterator[Traced]:
    for each in figure["inputs"]:
        yield from _faults(each) if each["origin"] else [each]


def is_miscalculated(figure: Traced) -> bool:
    return figure["origin"] is None and figure["source"] is not None


def is_unaided(result: Mapping[str, Any]) -> bool:
    """With nothing looked up, a figure with no source is the model's knowledge, and no alarm."""
    unsourced = not all(figure["supported"] for figure in result["figures"])
    return unsourced and not result["steps"] and not result["warnings"]


def explain(figure: Traced) -> str:
    """One line, such as `3900 from calculator (650 from [hotels.md#1], 6 from the question)`."""
    text, origin, source = figure["text"], figure["origin"], figure["source"]
    if origin is None:
        return f"{text} is not the result of {source}" if source else f"{text} has no source"
    if origin == "instructions":
        source = f"the description of {source}" if source else "the instructions"
    place = f"[{source}]" if origin == "passage" else source or _ORIGINS[origin]
    inputs = ", ".join(map(explain, figure["inputs"]))
    return f"{text} from {place}" + (f" ({inputs})" if inputs else "")


def say(key: str, question: str, *values: str) -> str:
    """One of our sentences, in the question's language."""
    return _WORDS[key][is_chinese(question)].format(*values)


def warning(figures: Sequence[Traced], question: str) -> str:
    """One line for all. It holds no figure that has a source, so it can be read back."""
    listed: dict[str, dict[str, None]] = {"wrong": {}, "unsourced": {}}
    for figure in figures:
        text, names = figure["text"], listed["wrong" if is_miscalculated(figure) else "unsourced"]
        if len(names) >= _LISTED:
            text = "…"
        elif roots := [*dict.fromkeys(each["text"] for each in _faults(figure))]:
            text = say("rests", question, text, ", ".join(roots[:3]))
        names[text] = None
    return " ".join(say(key, question, "; ".join(names)) for key, names in listed.items() if names)


def warnings_in(text: str) -> str:
    """The warnings about figures that a text passes on, as `rag_tool`'s result does."""
    return "\n".join(_WARNING.findall(text))
