"""The tool that answers from the documents' tables exactly, in SQL."""

from typing import Annotated

from langchain_core.documents import Document
from langchain_core.tools import BaseTool, ToolException, tool

from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.tables import query, showing

# It names no table: they change with each sync, and a run may be allowed to see only some.
_DESCRIPTION = (
    "Count, add up, average, rank, filter or group the rows of a table or spreadsheet in the"
    " documents, exactly. A search shows the tables' names and columns."
)


def table_tool(kb: KnowledgeBase, name: str) -> BaseTool:
    @tool(name, description=_DESCRIPTION, response_format="content_and_artifact")
    def query_tables(sql: Annotated[str, "One SQLite SELECT."]) -> tuple[str, list[Document]]:
        with kb.tables() as entries:
            try:
                result = query.run(entries, sql)
            except query.QueryError as error:
                raise ToolException(str(error)) from error
            text = showing.result_text(result)
            sources = [showing.source_of(entry, text) for entry in result.tables]
        cited = "".join(dict.fromkeys(f"[{source.id}] " for source in sources))
        return cited + text, sources

    return query_tables
