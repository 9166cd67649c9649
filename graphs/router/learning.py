"""Learning from the run log: the questions for which the agent had to find a tool itself."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from toolrail.graphs.prompts import OPEN_DOMAIN
from toolrail.graphs.router.text import is_fragment, is_small_talk, terms
from toolrail.graphs.runlog.masking import MASK
from toolrail.tools.domain import Domain, examples_of
from toolrail.tools.examples import ExampleFile, Examples, digest

_MAX_QUESTION = 300  # characters; more is mostly something pasted
_MAX_LEARNT = 50  # for each tool


def learn(
    runs: Iterable[dict[str, Any]], domains: Sequence[Domain], file: ExampleFile
) -> list[tuple[str, str]]:
    """Add those questions to the file. Returns each new one after the name of its tool."""
    tools = {}
    for domain in domains:
        for tool in domain.tools:
            tools[tool.name] = tool
    added = []
    for run in runs:
        question = " ".join(run["question"].split())
        if run["stop_reason"] not in ("answered", "return_direct") or not _stands_alone(question):
            continue
        for name in _found_and_used(run, domains):
            if name not in tools:
                continue
            entry = file.tools.setdefault(name, Examples())
            learnt = entry.learnt.split()
            known = question in entry.examples + examples_of(tools[name])
            if not known and digest(question) not in learnt and len(learnt) < _MAX_LEARNT:
                entry.examples.append(question)
                entry.learnt = " ".join([*learnt, digest(question)])
                added.append((name, question))
    return added


def _stands_alone(question: str) -> bool:
    """Whether it could be another day's request. A follow-up or a masked secret could not."""
    if is_small_talk(question) or is_fragment(question) or MASK in question:
        return False
    words = {word for weight, word in terms(question).values() if weight == 1}
    return len(words) > 1 and len(question) <= _MAX_QUESTION


def _found_and_used(run: dict[str, Any], domains: Sequence[Domain]) -> Iterator[str]:
    """The tools that worked, and that the agent had got by opening a domain or by a search."""
    tools_of = {domain.name: domain.tools for domain in domains}
    found: set[str] = set()
    for step in run["steps"]:
        if step.get("status") != "ok":
            continue
        name = step.get("tool", "")
        found.update(step.get("found_tools", []))
        if name == OPEN_DOMAIN and step["args"].get("name") in run["missed"]:
            found.update(tool.name for tool in tools_of.get(step["args"]["name"], []))
        elif name in found:
            yield name
