"""The page's routes to a conversation's tables: more rows, a review's cells, and downloads.

A request only names a table. Its SQL comes from the owner's stored conversation, and its rows are
read with the rights that they have now.
"""

import asyncio
import io
import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from toolrail.documents.export import WRITERS, Sheet
from toolrail.documents.tables.results import as_table
from toolrail.graphs.reviewing.quotes import QuoteFinder
from toolrail.graphs.reviewing.sheet import review_sheet
from toolrail.graphs.tables import (
    QueryCall,
    TooManyRows,
    fetch_rows,
    queries_in,
    query_sheet,
    reviews_in,
)
from toolrail.graphs.turn.history import questions, split_turns
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.reviews import NOT_READ, Finding, Review
from toolrail.server.access import Access
from toolrail.server.answer_tables import answer_sheets
from toolrail.server.assistant import Agent
from toolrail.server.bodies import Refusal
from toolrail.server.conversations import Conversations
from toolrail.server.page import thread_named
from toolrail.server.people import Person
from toolrail.server.rights import lost_right
from toolrail.server.runs import Runs
from toolrail.server.stored import stored_turns
from toolrail.server.turns import question_id, turn_view

ROWS_ON_PAGE = 1000
_AT_ONCE = 2  # each holds a whole table in memory
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

T = TypeVar("T")


class _Asked(NamedTuple):
    person: Person
    thread: str
    agent: Agent


class Tables:
    def __init__(self, access: Access, runs: Runs, conversations: Conversations) -> None:
        self._access, self._conversations = access, conversations
        self._assistant, self._rights = runs.assistant, runs.rights
        self._room = asyncio.Semaphore(_AT_ONCE)

    def routes(self) -> list[Route]:
        """With `?format=xlsx` or `csv`, a table comes as a file."""
        one = "/api/conversations/{id}"
        return [
            Route(f"{one}/query", self.query),
            Route(f"{one}/reviews/{{name}}", self.review),
            Route(f"{one}/reviews/{{name}}/cell", self.cell),
            Route(f"{one}/answers/{{turn}}/tables/{{number:int}}", self.written),
        ]

    async def query(self, request: Request) -> Response:
        """The result that `?source=` cites, or with `&behind` the rows that it is made from."""
        asked, behind = await self._asked(request), "behind" in request.query_params
        source = request.query_params.get("source", "")
        query, question = await in_thread(self._stored_query, asked.thread, source)
        closed = self._rights.closed_domains(asked.person)
        domains = [domain for domain in asked.agent.domains if domain.name not in closed]
        if "format" in request.query_params:
            return await self._download(
                request, asked, lambda: query_sheet(query, domains, question, behind)
            )
        result = await self._as_asker(
            asked, lambda: fetch_rows(query, domains, ROWS_ON_PAGE + 1, behind)
        )
        about = {
            "is_cut": len(result.rows) > ROWS_ON_PAGE,
            "checks": [check.as_data() for check in result.checks],
        }
        return JSONResponse(as_table(result, ROWS_ON_PAGE) | about)

    async def review(self, request: Request) -> Response:
        """Each cell's answer and status. One that the model has not reached is `unread`."""
        asked = await self._asked(request)
        review = await self._review(asked, request.path_params["name"])
        if "format" in request.query_params:
            return await self._download(request, asked, lambda: review_sheet(review.rows))
        rows = []
        for row in review.rows:
            cells = []
            for cell in row["cells"]:
                status = "unread" if cell["note"] == NOT_READ else cell["status"]
                cells.append({"answer": cell["answer"], "status": status})
            rows.append({"file": row["file"], "cells": cells})
        body = json.dumps({"questions": review.questions, "rows": rows})
        return Response(body, media_type="application/json")

    async def cell(self, request: Request) -> Response:
        """The cell of `?file=` and `&column=`, from 0, with each of its quotes in its passage."""
        asked, query = await self._asked(request), request.query_params
        review = await self._review(asked, request.path_params["name"])
        cells = {}
        for row in review.rows:
            if row["file"] == query.get("file"):
                cells = {str(column): cell for column, cell in enumerate(row["cells"])}
        cell, documents = cells.get(query.get("column", "")), asked.agent.documents
        if not (cell and documents):
            raise _no_table()
        findings = [finding for finding in [cell, *cell["others"]] if finding["quote"]]
        quoted = await self._as_asker(
            asked, lambda: [_in_its_passage(finding, documents) for finding in findings]
        )
        body = json.dumps({**cell, "quotes": quoted})
        return Response(body, media_type="application/json")

    async def written(self, request: Request) -> Response:
        """A table that the model wrote, by its place in the answer, from 0."""
        asked, named = await self._asked(request), request.path_params

        def sheet() -> Sheet:
            for turn in stored_turns(self._assistant.threads, asked.thread):
                if question_id(turn.state) == named["turn"]:
                    sheets = answer_sheets(turn_view(turn))
                    if named["number"] < len(sheets):
                        return sheets[int(named["number"])]
            raise _no_table()

        return await self._download(request, asked, sheet)

    async def _asked(self, request: Request) -> _Asked:
        person = self._access.person(request)
        thread = thread_named(request, person)
        await self._assistant.refresh()  # a file may have moved to a folder that is not theirs
        if await self._rights.settle(person, thread):
            raise lost_right()
        return _Asked(person, thread, await self._assistant.agent(thread))

    async def _as_asker(self, asked: _Asked, work: Callable[[], T]) -> T:
        with self._rights.seen_by(asked.person, asked.agent, asked.thread):
            return await in_thread(work)

    async def _download(
        self, request: Request, asked: _Asked, sheet: Callable[[], Sheet]
    ) -> Response:
        kind = request.query_params.get("format", "")
        if kind not in _MEDIA_TYPES:
            raise Refusal(400, "invalid_request", "format must be xlsx or csv.")
        file = io.BytesIO()
        async with self._room:
            try:
                await self._as_asker(asked, lambda: WRITERS[f".{kind}"](sheet(), file))
            except TooManyRows as error:
                raise Refusal(400, "too_many_rows", str(error)) from None
        headers = {"Content-Disposition": f'attachment; filename="table.{kind}"'}
        return Response(file.getvalue(), headers=headers, media_type=_MEDIA_TYPES[kind])

    def _stored_query(self, thread: str, source: str) -> tuple[QueryCall, str]:
        """The query whose result has this id, and the question that led to it."""
        for turn in stored_turns(self._assistant.threads, thread):
            messages = split_turns(turn.state["messages"])[-1]
            for query in queries_in(messages):
                if source in query.sources:
                    return query, questions(messages)[-1]
        raise _no_table()

    async def _review(self, asked: _Asked, name: str) -> Review:
        """A review's name is no secret, so this conversation must be one that asked for it."""
        is_running = False
        for view in await self._conversations.read(asked.thread, 1, None):
            is_running = is_running or name in view["reviews"]
        documents = asked.agent.documents
        if not (documents and (is_running or await in_thread(self._has_review, asked, name))):
            raise _no_table()
        review = await self._as_asker(asked, lambda: documents.reviews.get(name))
        if not review:
            raise _no_table()
        return review

    def _has_review(self, asked: _Asked, name: str) -> bool:
        for turn in stored_turns(self._assistant.threads, asked.thread):
            if name in turn.reviews or name in reviews_in(turn.state["messages"]):
                return True
        return False


def _in_its_passage(finding: Finding, documents: KnowledgeBase) -> dict[str, Any]:
    """A finding with the text `before` and `after` its quote, where one passage holds it whole."""
    around = {"before": "", "after": ""}
    for passage in documents.get_by_ids([finding["source"]]):
        text = passage.page_content
        for start, end in QuoteFinder(text).find(finding["quote"])[:1]:
            around = {"before": text[:start], "quote": text[start:end], "after": text[end:]}
    return {**finding, **around}


def _no_table() -> Refusal:
    return Refusal(404, "no_table", "This table is not kept here any longer. Ask for it again.")
