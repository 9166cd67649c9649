"""The tool that answers from the documents' tables exactly, in SQL."""

from functools import lru_cache
from pathlib import PurePosixPath
from typing import Annotated

from langchain_core.documents import Document
from langchain_core.tools import ToolException, tool

from toolrail.documents.tables import hints, query
from toolrail.documents.tables.checks import Check
from toolrail.documents.tables.combined import combined
from toolrail.documents.tables.results import MAX_ROWS, ROWS_BEHIND, Result, cited
from toolrail.documents.tables.statements import QueryError
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.tokenizer import tokenize
from toolrail.tools.documents import table_descriptions
from toolrail.tools.documents.results import some

# It names no table: they change with each sync, and a run may be allowed to see only some.
_DESCRIPTION = (
    "Count, add up, average, rank, filter or group the rows of a table or spreadsheet in the"
    " documents, exactly. A search shows the tables' names and columns."
)
_NAMED = 0.7  # enough to open the documents beside another domain's clear match


@lru_cache(maxsize=4096)
def _terms(file: str) -> frozenset[str]:
    return frozenset(tokenize(PurePosixPath(file).stem))


class TableTool:
    """The SQL tool of a knowledge base, and what a search tells the model so that it can use it."""

    def __init__(self, kb: object, suffix: str) -> None:
        if not isinstance(kb, KnowledgeBase):
            raise ValueError("Only a KnowledgeBase keeps tables. Pass one, or leave out tables.")
        self._kb = kb
        self._reader = f"read_document{suffix}"
        name = f"query_tables{suffix}"

        @tool(name, description=_DESCRIPTION, response_format="content_and_artifact")
        def query_tables(sql: Annotated[str, "One SQLite SELECT."]) -> tuple[str, list[Document]]:
            return self._answer(sql)

        def fetch_rows(sql: str, most: int, behind: bool) -> Result:
            """Up to `most` rows of a query's result, or of those `behind` it, for a person."""
            return self._rows_behind(sql, most) if behind else self._run(sql, most).result

        query_tables.metadata = {"offer_when": "sheet", "fetch_rows": fetch_rows}
        self.tool = query_tables

    def idle(self) -> list[str]:
        """The tool's name, if there is no table that this run may see."""
        with self._kb.tables() as entries:
            return [] if entries else [self.tool.name]

    def evidence(self, question: str) -> float:
        """The documents' vote. "Orders in March" matches no row's words, but it names a sheet."""
        words = {term for term in tokenize(question) if len(term) > 1 and not term.isdigit()}
        with self._kb.tables() as entries:
            named = any(
                not words.isdisjoint(_terms(entry.file)) and "rows" in entry.about.place
                for entry in entries
            )
        return max(self._kb.evidence(question), _NAMED * named)

    def describe(self, passages: list[Document], searched: str) -> list[Document]:
        """The passages, with a description of each table that they come from."""
        with self._kb.tables() as entries:
            return table_descriptions.with_tables(entries, passages, searched, self.tool.name)

    def pointers(self, file: str) -> list[str]:
        """For one who reads a file: its tables, and how SQL names a sheet's rows."""
        with self._kb.tables() as entries:
            own = [entry for entry in entries if entry.file == file]
            if not own:
                return []
            tables = some([entry.signature() for entry in own], 3)
            notes = [f"To count or add, use {self.tool.name} on {tables}."]
            if "rows" in own[0].about.place:
                notes.append("In SQL, a row's number is _rowid_: WHERE _rowid_ BETWEEN 2 AND 9.")
        return notes

    def listing(self) -> str:
        """For a search that found nothing: its words may just not be those of the tables."""
        with self._kb.tables() as entries:
            tables = hints.table_list([*entries, *combined(entries)])
        return f" Or use {self.tool.name}. {tables}" if entries else ""

    def _answer(self, sql: str) -> tuple[str, list[Document]]:
        result, places, behind = self._run(sql)
        checks = [self._with_reader(check) for check in result.checks]
        return cited(sql, result._replace(checks=checks), places, behind)

    def _rows_behind(self, sql: str, most: int) -> Result:
        answer = self._run(sql, behind=most)
        if not answer.behind:
            raise ToolException("The rows behind this result cannot be listed.")
        return answer.behind._replace(checks=answer.result.checks)

    def _run(self, sql: str, rows: int = MAX_ROWS + 1, behind: int = ROWS_BEHIND) -> query.Answer:
        with self._kb.tables(named_in=sql) as entries:
            try:
                return query.run(entries, sql, rows, behind)
            except QueryError as error:
                raise ToolException(str(error)) from error

    def _with_reader(self, check: Check) -> Check:
        """A check whose advice names this domain's own tool for reading."""
        if "reader" in check.facts:
            return Check(check.kind, {**check.facts, "reader": self._reader})
        return check
