"""The user's documents as a domain: tools that search them, list them and read them."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException, tool
from pydantic import BeforeValidator

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.conversation import Asked, passages_for
from toolrail.retrievers.file_names import files_named_in
from toolrail.retrievers.folders import has_attachments, is_attached
from toolrail.tools.documents.listing import list_files
from toolrail.tools.documents.notes import edition_notes
from toolrail.tools.documents.reading import read_file
from toolrail.tools.documents.results import (
    Result,
    citable,
    format_passages,
    one_file,
    shortened,
)
from toolrail.tools.documents.search import Search
from toolrail.tools.documents.shown import noting_files
from toolrail.tools.domain import Domain
from toolrail.tools.effects import READS
from toolrail.tools.tables import TableTool

__all__ = ["citable", "format_passages", "knowledge_domain"]

_RESULT_TOKENS = 2_000  # outside an agent, which would say how much room its model has
_READ_SIZE = 3000
_NAMED = 0.7  # the vote for a question that names a file
# Models send null for what they leave out, and a page as a number.
_TEXT = BeforeValidator(lambda value: "" if value is None else str(value))
_OR_ZERO = BeforeValidator(lambda value: value or 0)
_DESCRIPTION = "The user's own documents: policies, manuals, notes. 文档、制度、手册、资料。"
_EXAMPLES = (
    "What do the documents say about this?",
    "Look it up in the knowledge base",
    "According to the handbook, what is our policy?",
    "Find the rule in the manual",
    "文档里是怎么说的？",
    "在知识库里查一下",
    "公司制度对此有什么规定？",
    "根据手册，流程是什么？",
)


def knowledge_domain(
    source: KnowledgeBase | RetrieverLike,
    *,
    name: str = "knowledge",
    description: str | None = None,
    examples: Iterable[str] = _EXAMPLES,
    prefetch: bool = False,
    tables: bool = False,
) -> Domain:
    """A domain that searches a KnowledgeBase, or any LangChain retriever.

    Args:
        source: Only a KnowledgeBase also gets `read_passage`, `read_document`, `list_documents`,
            and a vote in the routing.
        name: Any other name is also added to the tools' names, so that two can stand together.
        description: What the documents are about, for the router and the model.
        examples: Typical questions.
        prefetch: Search before the first model call, if the question is clearly about these
            documents. A look-up then costs one model call in place of two.
        tables: Add `query_tables`, for exact answers over the tables of a KnowledgeBase. The
            model is offered it only while there are tables.
    """
    suffix = "" if name == "knowledge" else "_" + _identifier(name)
    about = "Search " + (description or "the user's documents").rstrip(".。") + "."
    sql = TableTool(source, suffix) if tables else None
    evidence = None
    if isinstance(source, KnowledgeBase):
        tools = [
            _search_tool(source, suffix, about, prefetch, sql),
            _passage_tool(source, suffix),
            _document_tool(source, suffix, sql),
            _list_tool(source, suffix),
        ]
        evidence = _vote(source, (sql or source).evidence)
    elif hasattr(source, "invoke"):
        tools = [_retriever_tool(source, suffix, about, prefetch)]
    else:
        raise ValueError(
            f"knowledge_domain takes a KnowledgeBase or a retriever, not {type(source).__name__}. "
            "For a vector store, pass store.as_retriever()."
        )
    tools += [sql.tool] if sql else []
    for each in tools:  # a file's name, a word that is missing or an error is private text too
        each.metadata = READS | {"private": True} | (each.metadata or {})
        if isinstance(source, KnowledgeBase) and isinstance(each, StructuredTool):
            each.func = noting_files(source, each.func)
    idle = sql.idle if sql else tuple
    return Domain(
        name,
        description or _DESCRIPTION,
        tools,
        list(examples),
        evidence=evidence,
        idle=idle,
        companions=["calculator"],  # what is looked up is often then computed with
    )


def _search_tool(
    kb: KnowledgeBase, suffix: str, about: str, prefetch: bool, sql: TableTool | None
) -> BaseTool:
    how = "words and meaning."
    if kb.embeddings is None:
        how = "words, not meaning: use words that the documents would use."

    @tool(
        f"search_documents{suffix}",
        description=f"{about} Matches {how}",
        response_format="content_and_artifact",
    )
    def search_documents(
        query: Annotated[str, "The words to look for."],
        config: RunnableConfig,
        file: Annotated[str, "Only this file or folder.", _TEXT] = "",
        per_file: Annotated[bool, "One passage of every matching file.", _OR_ZERO] = False,
        start: Annotated[int, "Matches to skip.", _OR_ZERO] = 0,
        # LangGraph fills this in by its name. Its type would take seconds to import.
        runtime: Annotated[Any, InjectedToolArg] = None,
    ) -> Result:
        search = Search(kb, sql, suffix, _room(config))
        asked = _asked(runtime if prefetch else None)
        if query == asked.question and not (file or per_file or start):
            return search.up_front(asked)
        return search.run(query, file, per_file, start)

    search_documents.metadata = {"prefetch": prefetch}
    return search_documents


def _retriever_tool(retriever: RetrieverLike, suffix: str, about: str, prefetch: bool) -> BaseTool:
    @tool(f"search_documents{suffix}", description=about, response_format="content_and_artifact")
    def search_documents(
        query: Annotated[str, "The words to look for."],
        config: RunnableConfig,
        runtime: Annotated[Any, InjectedToolArg] = None,
    ) -> Result:
        asked = _asked(runtime if prefetch else None)
        if query == asked.question:
            passages = citable(passages_for(asked, retriever, 0), asked.with_subject())
        else:
            passages = citable(retriever.invoke(query, config), query)
        return format_passages(passages) or "No passage matches. Try other words.", passages

    search_documents.metadata = {"prefetch": prefetch}
    return search_documents


def _passage_tool(kb: KnowledgeBase, suffix: str) -> BaseTool:
    @tool(f"read_passage{suffix}", response_format="content_and_artifact")
    def read_passage(source_id: Annotated[str, "The [id] of a search result."]) -> Result:
        """Read a passage that a search found, with the text before and after it."""
        for id_ in (source_id, source_id.strip().removeprefix("[").removesuffix("]")):
            if kb.get_by_ids([id_]):
                passages = citable(kb.get_by_ids(_with_neighbours(id_)), size=_READ_SIZE)
                return format_passages(passages), passages
        raise ToolException(
            f"No passage has the id {source_id!r}. Use an id from a search result,"
            f" or read_document{suffix} for a whole file."
        )

    read_passage.metadata = {"offer_when": "no_passages"}
    return read_passage


def _document_tool(kb: KnowledgeBase, suffix: str, sql: TableTool | None) -> BaseTool:
    @tool(f"read_document{suffix}", response_format="content_and_artifact")
    def read_document(
        file: Annotated[str, "The file's name."],
        config: RunnableConfig,
        start: Annotated[str, 'A section\'s title, "page 5", "row 9" or "#12".', _TEXT] = "",
    ) -> Result:
        """Read a whole document in order, to summarise or compare it."""
        files = kb.file_list()
        id_ = re.fullmatch(r"\[?(.+)(#\d+)\]?", file.strip())
        if id_ and file not in files.counts:
            file, start = id_[1], start or id_[2]
        name = one_file(file, files, suffix)
        notes = edition_notes(files.ends(name)[:1], files)
        notes += map(shortened, files.warnings.get(name, [])[:2])
        notes += sql.pointers(name) if sql else []
        return read_file(name, files, start, _room(config), suffix, notes)

    read_document.metadata = {"offer_when": "no_passages"}
    return read_document


def _list_tool(kb: KnowledgeBase, suffix: str) -> BaseTool:
    @tool(f"list_documents{suffix}")
    def list_documents(
        folder: Annotated[str, "Only this folder.", _TEXT] = "",
        start: Annotated[int, "Entries to skip.", _OR_ZERO] = 0,
        *,
        config: RunnableConfig,
    ) -> str:
        """List and count the documents."""
        return list_files(kb.file_list(), folder, start, _room(config), suffix)

    list_documents.metadata = {"offer_when": "no_passages"}
    return list_documents


def _vote(kb: KnowledgeBase, by_words: Callable[[str], float]) -> Callable[[str], float]:
    def evidence(question: str) -> float:
        if has_attachments() and any(map(is_attached, kb.file_list().counts)):
            return 1.0  # "summarise this" has no word of the file
        vote = by_words(question)
        return _NAMED if vote < _NAMED and files_named_in(question, kb.file_list()) else vote

    return evidence


def _room(config: RunnableConfig) -> int:
    return int(config.get("configurable", {}).get("result_tokens", _RESULT_TOKENS))


def _asked(runtime: Any) -> Asked:
    state = runtime.state if runtime and isinstance(runtime.state, dict) else {}
    return Asked.last_in(state.get("messages", []))


def _with_neighbours(id_: str) -> list[str]:
    numbered = re.fullmatch(r"(.+)#([1-9][0-9]{0,8})", id_)
    if numbered:
        return [f"{numbered[1]}#{int(numbered[2]) + step}" for step in (-1, 0, 1)]
    return [id_]


def _identifier(name: str) -> str:
    """Providers allow only ASCII in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name.encode("punycode").decode().strip("-"))[:40]
