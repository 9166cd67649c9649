"""A traced figure as the result holds it, and as people and models read it."""

from collections.abc import Iterator
from typing import Any

Traced = dict[str, Any]

OTHER_TERMS = "contradicted"  # the origin of a built-in rate where the documents state another
NOWHERE = "is in neither the conversation nor a tool result"
_ORIGINS = {
    "question": "the question",
    "instructions": "the instructions",
    "earlier answer": "an earlier answer",
}


def traced(
    text: str, origin: str | None, source: str | None = None, inputs: list[Traced] | None = None
) -> Traced:
    """A figure is supported if it has an origin, and so has everything that went into it."""
    inputs = inputs or []
    supported = origin not in (None, OTHER_TERMS) and all(each["supported"] for each in inputs)
    return {
        "text": text,
        "supported": supported,
        "origin": origin,
        "source": source,
        "inputs": inputs,
    }


def explain(figure: Traced) -> str:
    """One line, such as `3900 from calculator (650 from [hotels.md#1], 6 from the question)`."""
    text, origin, source = figure["text"], figure["origin"], figure["source"]
    if origin is None:
        return f"{text} has no source"
    if origin == OTHER_TERMS:
        return f"{text} is built in, but {source}"
    place = f"[{source}]" if origin == "passage" else source or _ORIGINS[origin]
    inputs = ", ".join(map(explain, figure["inputs"]))
    return f"{text} from {place}" + (f" ({inputs})" if inputs else "")


def warning(figure: Traced, kind: str) -> str:
    """Why a "number" or a "date" is unsupported."""
    subject = f"The {kind} {figure['text']}"
    if figure["origin"] is None:
        return f"{subject} {NOWHERE}."
    return f"{subject} rests on {'; and on '.join(dict.fromkeys(_faults(figure)))}."


def _faults(figure: Traced) -> Iterator[str]:
    for each in figure["inputs"]:
        if each["origin"] == OTHER_TERMS:
            yield f"the built-in {each['text']} of {figure['source']}, but {each['source']}"
        elif each["origin"] is None:
            named = f"{each['argument']}: " if "argument" in each else ""
            yield f"{each['text']}, which nobody gave ({named}{figure['source']})"
        else:
            yield from _faults(each)
