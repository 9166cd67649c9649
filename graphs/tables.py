"""The tables that a turn's calls have made, in full, for a person to take away.

A tool whose `metadata["fetch_rows"]` is `function(sql, most, behind)` can run a query again. That
happens under the folder limits in force, and only with SQL that a stored call holds.
"""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import ToolException

from toolrail.documents.export import Sheet
from toolrail.documents.tables.results import Result
from toolrail.documents.tables.values import plain
from toolrail.models.metadata import metadata
from toolrail.text import is_chinese
from toolrail.tools import Domain

MAX_ROWS = 200_000

_QUERY_ID = re.compile(r".+#q[a-z]+")
_REVIEW_ID = re.compile(r".+#(review_[a-z]+)")


class TooManyRows(ValueError):
    """A result is past the limit of a download."""


class QueryCall(NamedTuple):
    tool: str
    sql: str
    sources: list[str]  # the ids by which its result is cited


def queries_in(messages: Sequence[AnyMessage]) -> list[QueryCall]:
    """The queries that gave a result, in order. It needs no artifact, as a big one is not kept."""
    calls, queries = {}, []
    for message in messages:
        if isinstance(message, AIMessage):
            calls = {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and message.tool_call_id in calls:
            call, ids = calls[message.tool_call_id], _ids_of(message)
            sql = metadata(message).get("edited_args", call["args"]).get("sql")
            if isinstance(sql, str) and ids and _QUERY_ID.fullmatch(ids[0]):
                queries.append(QueryCall(call["name"], sql, ids))
    return queries


def reviews_in(messages: Sequence[AnyMessage]) -> list[str]:
    """The names of the finished reviews' tables, in order."""
    names = []
    for message in messages:
        ids = _ids_of(message)
        named = _REVIEW_ID.fullmatch(ids[0]) if ids else None
        if named:
            names.append(named[1])
    return names


def fetch_rows(
    query: QueryCall, domains: Iterable[Domain], most: int, behind: bool = False
) -> Result:
    """Run a query again, for up to `most` rows of its result, or of those `behind` it."""
    tools = {}
    for domain in domains:
        tools.update({tool.name: tool.metadata or {} for tool in domain.tools})
    fetch = tools.get(query.tool, {}).get("fetch_rows")
    if not fetch:
        raise ValueError(f"{query.tool} is not there to run this query again. Ask anew.")
    try:
        result: Result = fetch(query.sql, most, behind)
    except ToolException as error:
        raise ValueError(f"The query could not be run again. {error}") from None
    return result


def query_sheet(
    query: QueryCall, domains: Iterable[Domain], question: str, behind: bool = False
) -> Sheet:
    """A query's whole result. A longer one is refused, since a cut file would pass for whole."""
    result = fetch_rows(query, domains, MAX_ROWS + 1, behind)
    if len(result.rows) > MAX_ROWS:
        raise TooManyRows(
            f"The table has over {MAX_ROWS:,} rows. Ask for a part of it, such as one year."
        )
    rows = [list(map(_without_noise, row)) for row in result.rows]
    chinese = is_chinese(question)
    doubts = [check.chinese() if chinese else check.english() for check in result.checks]
    return doubted_sheet(result.columns, rows, doubts, question, [result.sql or query.sql])


def doubted_sheet(
    columns: Sequence[str],
    rows: list[list[object]],
    doubts: Sequence[str],
    question: str,
    notes: Sequence[str] = (),
) -> Sheet:
    """A table with its doubts in a last column, which CSV can hold and nobody overlooks."""
    notes = [question, *notes, *doubts]
    if not doubts:
        return Sheet(columns, rows, notes)
    first, *others = rows or [[None for _ in columns]]
    rows = [[*first, " ".join(doubts)]] + [[*row, None] for row in others]
    heading = "请核实（针对整张表）" if is_chinese(question) else "Check (of the whole table)"
    return Sheet([*columns, heading], rows, notes, {(0, len(columns))})


def _ids_of(message: AnyMessage) -> list[str]:
    return [source["id"] for source in metadata(message).get("sources", [])]


def _without_noise(cell: object) -> object:
    return Decimal(plain(cell)) if isinstance(cell, float) and math.isfinite(cell) else cell
