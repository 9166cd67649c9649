"""Asking the chat model for a second opinion, in plain text, which every provider accepts."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toolrail.tools.domain import Domain

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_PROMPT = """Which of these groups of tools does the request need?

{domains}

{earlier}Request: {query}

Reply with one to three of the names, best first, separated by commas, and nothing else."""
_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
# What may stand on either side of a name in a list: punctuation, "and", or an item's number.
_BEFORE_NAME = r"(?:^|[,，、;；:：\n\[\"'`*“「]|\band\b|和|\d[.)])[ \t-]{0,8}"
_AFTER_NAME = r"(?=[ \t]{0,8}(?:$|[,，、;；:：.。(（\r\n\]\"'`*”」]|\band\b|和| - ))"


def ask_model(
    model: "BaseChatModel", domains: Sequence[Domain], query: str, history: Sequence[str]
) -> list[str]:
    """The names that the model replies with, in its order. A useless reply gives none."""
    prompt = _PROMPT.format(
        domains="\n".join(
            f"- {domain.name}: {' '.join(domain.description.split())[:200]}" for domain in domains
        ),
        earlier="".join(f"Earlier request: {turn}\n" for turn in history[-2:]),
        query=query,
    )
    # The tag keeps the reply out of a graph's message stream, where it would pass for the answer.
    reply = model.invoke(prompt, {"tags": ["nostream"], "run_name": "route"})
    names = _names_in(without_thinking(reply.text), [domain.name for domain in domains])
    return names if len(names) <= 3 else []  # it has only repeated the list


def without_thinking(reply: str) -> str:
    return _THINKING.sub("", reply)


def _names_in(reply: str, names: Sequence[str]) -> list[str]:
    """Names that stand alone between separators. In a sentence, "not weather" would count."""
    # Longer names go first, and whole, since a name may itself hold a separator.
    names = sorted(names, key=len, reverse=True)
    any_name = "|".join(f"({re.escape(name)})" for name in names)
    listed_name = re.compile(f"{_BEFORE_NAME}(?:{any_name}){_AFTER_NAME}", re.IGNORECASE)
    found = []
    for match in listed_name.finditer(reply[:2000].strip()):
        group = match.lastindex or 1  # each name has its own, so the reply's case does not matter
        found.append(names[group - 1])
    return list(dict.fromkeys(found))
