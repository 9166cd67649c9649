"""The user's documents as a domain: one tool searches them, another reads on from a result."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from langchain_core.documents import Document
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, ToolException, tool

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.conversation import Asked, passages_for
from toolrail.retrievers.excerpts import excerpt
from toolrail.retrievers.folders import is_visible
from toolrail.retrievers.index.store import document_id
from toolrail.tools.domain import Domain
from toolrail.tools.tables import TableTool

_RESULTS = 3
_WEAK = 0.4
_EXCERPT_SIZE = 700
_READ_SIZE = 3000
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
        source: Only a KnowledgeBase also gets `read_passage`, and a vote in the routing.
        name: Any other name is also added to the tools' names, so that two can stand together.
        description: What the documents are about, for the router and the model.
        examples: Typical questions.
        prefetch: Search before the first model call, if the question is clearly about these
            documents. A look-up then costs one model call in place of two.
        tables: Add `query_tables`, for exact answers over the tables of a KnowledgeBase. The
            model is offered it only while there are tables.
    """
    suffix = "" if name == "knowledge" else "_" + _identifier(name)
    about = description or "the user's documents"
    sql = TableTool(source, f"query_tables{suffix}") if tables else None
    if isinstance(source, KnowledgeBase):
        how = (
            " Matches words, not meaning: use words that the documents would use."
            if source.embeddings is None
            else " Matches words and meaning."
        )
        search = _search_tool(source, suffix, about, how, prefetch, sql)
        tools, evidence = [search, _read_tool(source, suffix)], (sql or source).evidence
    elif hasattr(source, "invoke"):
        tools, evidence = [_search_tool(source, suffix, about, "", prefetch, sql)], None
    else:
        raise ValueError(
            f"knowledge_domain takes a KnowledgeBase or a retriever, not {type(source).__name__}. "
            "For a vector store, pass store.as_retriever()."
        )
    tools += [sql.tool] if sql else []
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


def citable(
    documents: Iterable[Document], query: str = "", size: int = _EXCERPT_SIZE
) -> list[Document]:
    """Copies with a stable id, a source and bounded text, cut to the part that fits the query."""
    found: dict[str, Document] = {}
    for document in documents:
        id_ = document_id(document)
        metadata = {**document.metadata, "source": str(document.metadata.get("source") or id_)}
        if is_visible(metadata["source"]):  # another kind of retriever knows no folder limits
            text = excerpt(document.page_content, query, size)
            found.setdefault(id_, Document(text, id=id_, metadata=metadata))
    return list(found.values())


def format_passages(documents: Iterable[Document]) -> str:
    """Passages as a model reads them, each under the `[id]` to cite."""
    return "\n\n".join(f"[{document.id}] {document.page_content}" for document in documents)


def _strong(documents: list[Document]) -> list[Document]:
    """A passage far behind the best costs the model time, and distracts a small one."""
    floor = _WEAK * documents[0].metadata["score"] if documents else 0
    return [document for document in documents if document.metadata["score"] >= floor]


def _search_tool(
    source: KnowledgeBase | RetrieverLike,
    suffix: str,
    about: str,
    how: str,
    prefetch: bool,
    sql: TableTool | None,
) -> BaseTool:
    retriever = (
        source.as_retriever(k=_RESULTS) | _strong if isinstance(source, KnowledgeBase) else source
    )

    @tool(
        f"search_documents{suffix}",
        description=f"Search {about.rstrip('.。')}.{how}",
        response_format="content_and_artifact",
    )
    def search_documents(
        query: Annotated[str, "The words to look for."],
        config: RunnableConfig,
        # LangGraph fills this in by its name. Its type would take seconds to import.
        runtime: Annotated[Any, InjectedToolArg] = None,
    ) -> tuple[str, list[Document]]:
        state = runtime.state if prefetch and runtime and isinstance(runtime.state, dict) else {}
        asked = Asked.last_in(state.get("messages", []))
        if query == asked.question:
            # After other questions there are two subjects that it may be about.
            found = passages_for(asked, source, _RESULTS + bool(asked.earlier), _WEAK)
            passages = citable(found, asked.with_subject())
        else:
            passages = citable(retriever.invoke(query, config), query)
        passages = sql.describe(passages, query) if sql else passages
        if not passages:
            return "No passage matches. Try other words." + (sql.listing() if sql else ""), []
        return format_passages(passages), passages

    search_documents.metadata = {"idempotent": True, "prefetch": prefetch}
    return search_documents


def _read_tool(kb: KnowledgeBase, suffix: str) -> BaseTool:
    @tool(f"read_passage{suffix}", response_format="content_and_artifact")
    def read_passage(
        source_id: Annotated[str, "The [id] of a search result."],
    ) -> tuple[str, list[Document]]:
        """Read a passage that a search found, with the text before and after it."""
        for id_ in (source_id, source_id.strip().removeprefix("[").removesuffix("]")):
            if kb.get_by_ids([id_]):
                passages = citable(kb.get_by_ids(_with_neighbours(id_)), size=_READ_SIZE)
                return format_passages(passages), passages
        raise ToolException(f"No passage has the id {source_id!r}. Use an id from a search result.")

    read_passage.metadata = {"idempotent": True}
    return read_passage


def _with_neighbours(id_: str) -> list[str]:
    if numbered := re.fullmatch(r"(.+)#([1-9][0-9]{0,8})", id_):
        return [f"{numbered[1]}#{int(numbered[2]) + step}" for step in (-1, 0, 1)]
    return [id_]


def _identifier(name: str) -> str:
    """Providers allow only ASCII in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name.encode("punycode").decode().strip("-"))[:40]
