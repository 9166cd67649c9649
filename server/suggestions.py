"""The questions that an empty page offers."""

from itertools import chain, zip_longest
from pathlib import PurePosixPath

from toolrail.retrievers import KnowledgeBase
from toolrail.server.assistant import Agent
from toolrail.text import is_chinese
from toolrail.tools import builtin_domains

_SHOWN = 4
_FILES_READ = 20


def suggestions(agent: Agent, closed: set[str], chinese: bool) -> list[str]:
    """One from each of the user's domains in turn. The built-in ones serve if there is no other."""
    left_out = {"knowledge", *closed}
    lists = [domain.examples for domain in agent.domains if domain.name not in left_out]
    searched = not agent.domains or any(domain.name == "knowledge" for domain in agent.domains)
    if agent.documents and searched:
        lists.insert(0, _about_documents(agent.documents))
    stock = {example for domain in builtin_domains() for example in domain.examples}
    lists = [examples for examples in lists if set(examples) - stock] or lists
    fitting = [[e for e in examples if is_chinese(e) == chinese] for examples in lists]
    in_turn = chain.from_iterable(zip_longest(*(fitting if any(fitting) else lists)))
    return list(dict.fromkeys(filter(None, in_turn)))[:_SHOWN]


def _about_documents(documents: KnowledgeBase) -> list[str]:
    asked = []
    for name in [file.name for file in documents.files() if file.passages][:_FILES_READ]:
        headings = (passage.metadata.get("heading") for passage in documents.passages(name))
        topic = (next(headings, None) or PurePosixPath(name).stem).split(" > ")[0]
        if is_chinese(topic):
            asked.append(f"“{topic}”讲了哪些要点？")
        else:
            asked.append(f"What are the main points of “{topic}”?")
    return asked
