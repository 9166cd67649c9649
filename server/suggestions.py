"""The questions that an empty page offers."""

from collections import Counter
from itertools import chain, zip_longest
from pathlib import PurePosixPath

from langchain_core.documents import Document

from toolrail.retrievers import KnowledgeBase
from toolrail.server.assistant import Agent
from toolrail.text import is_chinese
from toolrail.tools import builtin_domains

_SHOWN = 4
_FILES_READ = 20
_ABOUT_TEXT = ("What are the main points of “{}”?", "“{}”讲了哪些要点？")
_ABOUT_SHEET = ("What does the table “{}” hold?", "表格“{}”里有哪些数据？")


def suggestions(agent: Agent, closed: set[str], chinese: bool) -> list[str]:
    """One from each of the user's domains in turn. The built-in ones serve if there is no other."""
    left_out = {"knowledge", *closed}
    lists = [domain.examples for domain in agent.domains if domain.name not in left_out]
    searched = not agent.domains or any(domain.name == "knowledge" for domain in agent.domains)
    if agent.documents and searched:
        lists.insert(0, _about_documents(agent.documents))
    stock = {example for domain in builtin_domains() for example in domain.examples}
    lists = [examples for examples in lists if set(examples) - stock] or lists
    fitting = []
    for examples in lists:
        fitting.append([example for example in examples if is_chinese(example) == chinese])
    in_turn = chain.from_iterable(zip_longest(*(fitting if any(fitting) else lists)))
    return list(dict.fromkeys(filter(None, in_turn)))[:_SHOWN]


def _about_documents(documents: KnowledgeBase) -> list[str]:
    """A question for each of the first files, by its title, or by its name if it has none."""
    files = documents.file_list()
    ends = {name: files.ends(name) for name in list(files.counts)[:_FILES_READ]}
    titles = {name: _title(name, passages) for name, passages in ends.items()}
    uses = Counter(titles.values())
    asked = []
    for name, title in titles.items():
        topic = title if title and uses[title] == 1 else PurePosixPath(name).name
        is_sheet = any("rows" in passage.metadata for passage in ends[name])
        asked.append((_ABOUT_SHEET if is_sheet else _ABOUT_TEXT)[is_chinese(topic)].format(topic))
    return asked


def _title(name: str, ends: list[Document]) -> str:
    """The heading that a whole file stands under, or "".

    A PDF's is only its largest type, and one in capitals is mostly a letterhead or a form's name.
    """
    outermost = {passage.metadata.get("heading", "").split(" > ")[0] for passage in ends}
    is_sheet = any("rows" in passage.metadata for passage in ends)
    if len(outermost) != 1 or is_sheet or name.lower().endswith(".pdf"):
        return ""
    title: str = outermost.pop()
    return "" if title.isupper() and not is_chinese(title) else title
