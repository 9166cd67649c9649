"""What the chat page calls. A thread's id starts with its owner's prefix, which only the server
puts there, so one person has no way to name another's conversation."""

import json
import re
import time
from collections.abc import AsyncIterator
from typing import Any, Literal

from pydantic import BaseModel, Field
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from toolrail.graphs.runlog import RunLog
from toolrail.graphs.workers import in_thread
from toolrail.server.access import Access
from toolrail.server.bodies import Refusal, read_body
from toolrail.server.conversations import Conversations, Decision
from toolrail.server.people import Person
from toolrail.server.rights import withheld
from toolrail.server.runs import Runs
from toolrail.server.stored import Summary, summary_of
from toolrail.server.suggestions import suggestions
from toolrail.server.turns import View

_LISTED = 200
_UNRATED = {"rating": None, "comment": ""}


class _Question(BaseModel):
    question: str = Field(pattern=r"\S")
    follows: bool = False  # the page shows earlier turns


class _Feedback(BaseModel):
    run_id: str
    rating: Literal["up", "down"] | None
    comment: str = ""


class Page:
    def __init__(
        self, access: Access, runs: Runs, conversations: Conversations, log: RunLog | None
    ) -> None:
        self._access, self._assistant, self._rights = access, runs.assistant, runs.rights
        self._conversations, self._log = conversations, log

    def routes(self) -> list[Route]:
        one = "/api/conversations/{id}"
        return [
            Route("/api/session", self._access.sign_in, methods=["POST"]),
            Route("/api/session", self._access.sign_out, methods=["DELETE"]),
            Route("/api/status", self.status),
            Route("/api/conversations", self.conversations),
            Route(one, self.read),
            Route(one, self.ask, methods=["POST"]),
            Route(one, self.delete, methods=["DELETE"]),
            Route(f"{one}/events", self.follow),
            Route(f"{one}/decision", self.decide, methods=["POST"]),
            Route(f"{one}/retry", self.retry, methods=["POST"]),
            Route(f"{one}/stop", self.stop, methods=["POST"]),
            Route(f"{one}/feedback", self.rate, methods=["POST"]),
        ]

    async def status(self, request: Request) -> Response:
        person, rights = self._access.person(request), self._rights
        about = {"person": person.name, "approver": rights.is_approver(person)}
        about = about if person.signed_in else {}
        if not self._assistant.loading.done():
            return JSONResponse(about | {"ready": False})
        agent, chinese = await self._assistant.agent(), request.query_params.get("language") == "zh"
        with rights.seen_by(person, agent):
            offered = await in_thread(suggestions, agent, rights.closed_domains(person), chinese)
        has_files = agent.documents is not None
        return JSONResponse(about | {"ready": True, "suggestions": offered, "documents": has_files})

    async def conversations(self, request: Request) -> Response:
        person, threads = self._access.person(request), self._assistant.threads
        asked_at, listed = time.perf_counter(), []

        def read() -> dict[str, Summary]:
            latest = threads.thread_ids(person.prefix)[:_LISTED]
            return {thread: summary_of(threads, thread) for thread in latest}

        for thread, summary in (await in_thread(read)).items():
            # The list does not wait for a model to load.
            may_be_void = _waits(summary) and self._assistant.loading.done()
            if may_be_void and await self._rights.settle(person, thread, asked_at):
                summary = await in_thread(summary_of, threads, thread)
            item = {"id": thread.removeprefix(person.prefix), "title": summary.title}
            listed.append(item | _mark(summary, person))
        return JSONResponse(listed)

    async def read(self, request: Request) -> Response:
        """All turns, or the `last` few, from the end or from `before` a turn's checkpoint."""
        (person, thread), query = self._asked(request), request.query_params
        last, before = query.get("last"), query.get("before")
        if last and not re.fullmatch("[1-9][0-9]{0,5}", last):
            raise Refusal(400, "invalid_request", "last must be a number of turns.")
        lost = await self._rights.settle(person, thread)
        turns = await self._conversations.read(thread, int(last) if last else None, before)
        if not turns and not before:
            raise _unknown()
        turns = [self._shown(turn, lost) for turn in turns]
        if self._log:
            rated = await in_thread(self._log.feedback, [turn["run_id"] for turn in turns])
            turns = [turn | {"feedback": rated.get(turn["run_id"], _UNRATED)} for turn in turns]
        return Response(json.dumps(turns, default=str), media_type="application/json")

    async def follow(self, request: Request) -> Response:
        person, thread = self._asked(request)
        lost = await self._rights.settle(person, thread)
        return self._stream(self._conversations.follow(thread), lost)

    async def ask(self, request: Request) -> Response:
        person, thread = self._asked(request)
        asked = await read_body(request, _Question)
        answer = await self._conversations.ask(
            thread, asked.question.strip(), person, asked.follows
        )
        return self._stream(answer.views())

    async def decide(self, request: Request) -> Response:
        person, thread = self._asked(request)
        decision = await read_body(request, Decision)
        try:
            answer = await self._conversations.decide(thread, decision, person)
        except Refusal as refusal:
            if refusal.code != "lost_right" or decision.type not in ("reject", "withdraw"):
                raise
            # The call is void now, so it will not run, which is what was asked for.
            return self._stream(self._conversations.follow(thread), lost=True)
        return self._stream(answer.views())

    async def retry(self, request: Request) -> Response:
        person, thread = self._asked(request)
        return self._stream((await self._conversations.retry(thread, person)).views())

    async def stop(self, request: Request) -> Response:
        await self._conversations.stop(self._asked(request)[1])
        return JSONResponse({})

    async def delete(self, request: Request) -> Response:
        if not await self._conversations.delete(self._asked(request)[1]):
            raise _unknown()
        return JSONResponse({})

    async def rate(self, request: Request) -> Response:
        thread, given = self._asked(request)[1], await read_body(request, _Feedback)
        try:
            run = await in_thread(self._log.get, given.run_id) if self._log else {}
        except ValueError:
            run = {}
        if not self._log or run.get("thread") != thread:
            raise Refusal(404, "no_run", "The run log has no such answer of this conversation.")
        await in_thread(self._log.rate, given.run_id, given.rating, given.comment)
        return JSONResponse({})

    def _asked(self, request: Request) -> tuple[Person, str]:
        """Who asks, and about which of their threads."""
        person = self._access.person(request)
        return person, thread_named(request, person)

    def _shown(self, view: View, lost: bool) -> View:
        if lost:
            view = withheld(view) | {"working": None, "reviews": {}}
        view = self._rights.with_approvers(view)
        return view | {"feedback": _UNRATED} if self._log else view

    def _stream(self, views: AsyncIterator[View], lost: bool = False) -> Response:
        return _stream(self._shown(view, lost) async for view in views)


def thread_named(request: Request, person: Person) -> str:
    """The thread of this person's that a route's `id` names."""
    if not re.fullmatch("[0-9a-z]{1,32}", request.path_params["id"]):
        raise _unknown()
    return person.prefix + str(request.path_params["id"])


def _stream(views: AsyncIterator[View]) -> Response:
    """Each event holds the fields of a turn's view that have changed. The last holds them all."""

    async def events() -> AsyncIterator[str]:
        shown: View = {}
        async for view in views:
            if not view["running"]:
                yield json.dumps(view | {"done": True}, default=str)
                return
            # The page counts an activity's seconds on, so one that begins again must be sent again.
            news = {k: v for k, v in view.items() if k == "activity" or shown.get(k) != v}
            if news:
                yield json.dumps(news, default=str)
            shown = view
        yield json.dumps({"done": True})  # the conversation is gone

    return EventSourceResponse(events(), sep="\n")


def _waits(summary: Summary) -> bool:
    return any(card["outcome"] == "waiting" for card in summary.cards)


def _mark(summary: Summary, owner: Person) -> dict[str, Any]:
    """Whether a call waits, or was settled without the owner. Each of those changes `news`."""
    if _waits(summary):
        return {"approval": "waiting"}
    settled = []
    for card in summary.cards:
        by_another = owner.signed_in and card.get("by") not in (None, owner.name)
        if by_another or card["outcome"] == "void":
            settled.append(card)
    if not settled:
        return {}
    kind = "void" if settled[-1]["outcome"] == "void" else "decided"
    return {"approval": kind, "news": f"{summary.turn} {len(settled)}"}


def _unknown() -> Refusal:
    return Refusal(404, "not_found", "You have no such conversation.")
