"""The calls that wait for an approver. They see who asked what, and no answer or result."""

import asyncio
import time
from contextlib import aclosing
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from toolrail.graphs.turn.history import questions
from toolrail.graphs.workers import in_thread
from toolrail.server.access import Access
from toolrail.server.bodies import Refusal, read_body
from toolrail.server.cards import Card
from toolrail.server.conversations import Conversations, Decision, not_waiting
from toolrail.server.people import SIGNED_IN, Person
from toolrail.server.runs import Runs
from toolrail.server.stored import last_turn
from toolrail.server.turns import turn_view

_EARLIER_QUESTIONS = 3
_SECONDS_VOID_SHOWN = 7 * 24 * 3600

Item = dict[str, Any]


class Inbox:
    def __init__(self, access: Access, runs: Runs, conversations: Conversations) -> None:
        self._access, self._conversations = access, conversations
        self._rights, self._threads = runs.rights, runs.assistant.threads

    def routes(self) -> list[Route]:
        return [
            Route("/api/inbox", self.waiting),
            Route("/api/inbox/{thread}", self.decide, methods=["POST"]),
        ]

    async def waiting(self, request: Request) -> Response:
        """Oldest first. With `?void=1`, also the last week's calls that have become void."""
        person, asked_at, items = self._access.person(request), time.perf_counter(), []
        if self._rights.is_approver(person):
            for thread in await in_thread(self._threads.paused_ids):
                items += await self._settled_calls(person, thread, asked_at)
        shown = [item for item in items if item["card"]["outcome"] == "waiting"]
        if request.query_params.get("void"):
            shown += [item for item in items if _is_lately_void(item)]
        return JSONResponse(sorted(shown, key=lambda item: item["asked"]))

    async def decide(self, request: Request) -> Response:
        """It answers once the call is over. The rest of the turn is the asker's, and goes on."""
        person, thread = self._access.person(request), request.path_params["thread"]
        decision = await read_body(request, Decision)
        asker, items = await in_thread(self._calls_for, person, thread)
        waiting = [item["card"]["id"] for item in items if item["card"]["outcome"] == "waiting"]
        if not asker or decision.id not in waiting:
            raise not_waiting()
        try:
            answer = await self._conversations.decide(thread, decision, asker, approver=person)
        except Refusal as refusal:
            if refusal.code != "lost_right":
                raise
            message = "This call is void: its asker has lost access to what led to it."
            raise Refusal(409, "void", message) from None
        async with aclosing(answer.run.changes()) as changes:
            async for _ in changes:
                if answer.run.activity in ("model", "writing"):
                    return JSONResponse({})
        await asyncio.shield(answer.ended)
        if (error := answer.run.error) and error.code in ("invalid_edit", "decided"):
            raise error
        return JSONResponse({})

    async def _settled_calls(self, person: Person, thread: str, asked_at: float) -> list[Item]:
        """The calls of `_calls_for`, after those that can no longer be decided were made void."""
        asker, items = await in_thread(self._calls_for, person, thread)
        waits = any(item["card"]["outcome"] == "waiting" for item in items)
        if asker and waits and await self._rights.settle(asker, thread, asked_at):
            _, items = await in_thread(self._calls_for, person, thread)
        return items

    def _calls_for(self, person: Person, thread: str) -> tuple[Person | None, list[Item]]:
        """A conversation's asker, and its waiting and void calls that are this person's affair."""
        turn = last_turn(self._threads, thread) if thread.startswith(SIGNED_IN) else None
        name = turn.state.get("user") if turn else None
        if not turn or not name or name == person.name:
            return None, []
        asker, asked = Person(name, True, turn.named_groups), questions(turn.state["messages"])
        about = {"thread": thread, "asker": name, "asked": turn.state["turn"]["started"]}
        items = []
        for card in turn_view(turn)["cards"]:
            is_theirs = self._rights.may_approve(person, asker, card.get("tool", ""))
            if is_theirs and card["outcome"] in ("waiting", "void"):
                earlier = _leading_to(card, asked)
                items.append(about | {"earlier": earlier, "question": asked[-1], "card": card})
        return asker, items


def _is_lately_void(item: Item) -> bool:
    is_recent = time.time() - item["asked"] < _SECONDS_VOID_SHOWN
    return bool(is_recent and item["card"]["outcome"] == "void")


def _leading_to(card: Card, asked: list[str]) -> list[str]:
    """The questions before the last that an approver needs, since that may be "yes, do it".

    They go back only until the call's arguments are all found, as the rest is the asker's own.
    """
    given = [text for name, text in card["args"].items() if name not in card["defaulted"]]
    values = [text.removesuffix(".0").casefold() for text in given]
    for count in range(_EARLIER_QUESTIONS + 1):
        shown = asked[-1 - count :]
        said = "\n".join(shown).casefold()
        if values and all(value in said for value in values):
            break
    return shown[:-1]
