"""A traced figure as the result holds it, and as people and models read it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toolrail.text import is_chinese

Traced = dict[str, Any]
UNSURE = ""  # as a source: the figure was shown, but where it was taken from is not sure

_ORIGINS = {"question": "the question", "earlier answer": "an earlier answer"}
_ORIGINS |= {"passage": "one of the passages", "tool": "one of the results"}  # none is sure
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
    "misplaced": ("{} is not in [{}], but in [{}].", "{} 不在 [{}] 中，而在 [{}] 中。"),
    "opposite": ("The source has the opposite sign for: {}.", "以下数字的正负与来源相反：{}。"),
    "cited": ("The answer cites {}, which was not retrieved.", "回答引用了 {}，但没有检索到它。"),
    "uncalled": ("The answer cites {}, which was not called.", "回答引用了 {}，但没有调用它。"),
    "unchecked": (
        "There was too much text to check the figures.",
        "文字过多，没有核对其中的数字。",
    ),
}


def traced(
    text: str,
    origin: str | None,
    source: str | None = None,
    inputs: Sequence[Traced] = (),
    doubts: Sequence[str] = (),
) -> Traced:
    """A figure is supported if it has an origin, and so has everything that went into it.

    It takes on the doubts of its inputs too.
    """
    supported = origin is not None and all(each["supported"] for each in inputs)
    figure: Traced = {"text": text, "supported": supported, "origin": origin, "source": source}
    figure["inputs"] = [_pruned(each) for each in shortened(inputs)]
    for each in inputs:
        doubts = [*doubts, *each.get("doubts", [])]
    if doubts:
        figure["doubts"] = list(dict.fromkeys(doubts))
    return figure


def assumed(text: str, reason: str) -> Traced:
    """A constant, such as the 12 of a year's months."""
    return traced(text, "arithmetic", f"assumed: {reason}") | {"assumed": reason}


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
    return figure | {"inputs": list(untraced_inputs(figure))[:1]}


def untraced_inputs(figure: Traced) -> Iterator[Traced]:
    for each in figure["inputs"]:
        yield from untraced_inputs(each) if each["origin"] else [each]


def is_miscalculated(figure: Traced) -> bool:
    return figure["origin"] is None and figure["source"] is not None


def is_unaided(result: Mapping[str, Any]) -> bool:
    """With nothing looked up, a figure with no source is the model's knowledge, and no alarm."""
    unsourced = not all(figure["supported"] for figure in result["figures"])
    return unsourced and not result["steps"] and not result["warnings"]


def explain(figure: Traced) -> str:
    """One line, such as `3900 from calculator (650 from [hotels.md#1], 6 from the question)`."""
    text, origin, source = figure["text"], figure["origin"], figure["source"]
    if "found_in" in figure:
        return f"{text} is not in [{figure['cited']}], but in [{figure['found_in']}]"
    if "opposite" in figure:
        return f"{text} has the opposite sign in its source"
    if "assumed" in figure:
        return f"{text} is assumed: {figure['assumed']}"
    if origin is None:
        return f"{text} is not the result of {source}" if source else f"{text} has no source"
    if origin == "instructions":
        source = f"the description of {source}" if source else "the instructions"
    place = f"[{source}]" if origin == "passage" and source else source or _ORIGINS[origin]
    inputs = ", ".join(map(explain, figure["inputs"]))
    return f"{text} from {place}" + (f" ({inputs})" if inputs else "")


def say(key: str, question: str, *values: str) -> str:
    """One of our sentences, in the question's language."""
    return _WORDS[key][is_chinese(question)].format(*values)


def warnings_about(flagged: Sequence[Traced], question: str) -> list[str]:
    """One line for wrong citations, one for wrong signs, and one for all the other figures."""
    misplaced, opposite = {}, {}
    for figure in flagged:
        text = figure["text"]
        if "found_in" in figure:
            misplaced[text] = say("misplaced", question, text, figure["cited"], figure["found_in"])
        elif "opposite" in figure:
            opposite[text] = text
    lines = [
        " ".join(list(misplaced.values())[:_LISTED]),
        say("opposite", question, "; ".join(list(opposite)[:_LISTED])) if opposite else "",
        _unsupported(flagged, question),
    ]
    return [line for line in lines if line]


def beyond_marks(warnings: Sequence[str], figures: Sequence[Traced], question: str) -> list[str]:
    """The warnings that say more than a mark on each unsupported figure does."""
    unsupported = [figure for figure in figures if not figure["supported"]]
    miscalculated = list(filter(is_miscalculated, figures))
    marked = (_unsupported(unsupported, question), _unsupported(miscalculated, question))
    return [warning for warning in warnings if warning not in marked]


def _unsupported(figures: Sequence[Traced], question: str) -> str:
    listed: dict[str, list[str]] = {"wrong": [], "unsourced": []}
    for figure in figures:
        if "found_in" in figure or "opposite" in figure:
            continue
        text, names = figure["text"], listed["wrong" if is_miscalculated(figure) else "unsourced"]
        roots = list(dict.fromkeys(each["text"] for each in untraced_inputs(figure)))
        if len(names) >= _LISTED:
            text = "…"
        elif roots:
            text = say("rests", question, text, ", ".join(roots[:3]))
        if text not in names:
            names.append(text)
    return " ".join(say(key, question, "; ".join(names)) for key, names in listed.items() if names)
