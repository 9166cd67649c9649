"""Asking, deciding and following in stored conversations. A run here outlives its request.

Nothing in this module knows who may name a thread: its callers see to that.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Literal

from langchain_core.messages import HumanMessage
from langgraph.types import Command
from pydantic import BaseModel

from toolrail.graphs.approval import PausedCall
from toolrail.graphs.threads.lease import Lease
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.turn.history import questions
from toolrail.graphs.workers import in_thread
from toolrail.server.bodies import Refusal
from toolrail.server.cards import edited_args
from toolrail.server.people import Person
from toolrail.server.rights import lost_right
from toolrail.server.runs import LiveTurn, Runs
from toolrail.server.stored import keep_note, last_turn, stored_turns
from toolrail.server.turns import TurnState, View, question_id, turn_view

SECONDS_UNWATCHED = 60
_SECONDS_BETWEEN_LOOKS = 1  # at what another process does, or wants
_SECONDS_TO_STOP = 2
_SECONDS_BETWEEN_TRIES = 0.25  # of a decision, while another call of its turn runs

logger = logging.getLogger(__name__)

Start = tuple[Any, TurnState]  # a graph's input, and the turn as it stands before the run


class Decision(BaseModel):
    id: str
    type: Literal["approve", "edit", "reject", "withdraw", "reply", "check"]
    changes: dict[str, str] = {}
    message: str = ""


class Answer:
    """A run in a conversation. It holds the conversation's lease, and stores how the run ended."""

    def __init__(
        self,
        run: LiveTurn,
        turn: TurnState,
        threads: ThreadStore,
        lease: Lease,
        erase: Callable[[str], None],
    ) -> None:
        self.run, self._turn, self._threads, self._lease = run, turn, threads, lease
        self._erase = erase
        self.ended = asyncio.create_task(self._see_through())

    async def views(self) -> AsyncIterator[View]:
        async for _ in self.run.changes():
            yield self.view()
        yield await asyncio.shield(self.ended)

    def view(self) -> View:
        seconds = round(time.monotonic() - self.run.since)
        activity = {"kind": self.run.activity, "seconds": seconds}
        return turn_view(self._now(), running=True) | {"activity": activity}

    def _now(self) -> TurnState:
        run, turn = self.run, self._turn
        # A resumed run's first state lacks the results of the calls that were decided before.
        known = {message.id for message in turn.state["messages"]}
        if run.state and not (turn.checkpoint and run.state["messages"][-1].id in known):
            turn = replace(turn, state=run.state, paused=())
        return replace(
            turn,
            draft=run.drafts[-1],
            reviews=self._turn.reviews | run.reviews,
            error=run.error.body()["error"] if run.error else None,
            index=turn.index if run.index == "current" else run.index,
        )

    async def _see_through(self) -> View:
        watched = time.time()
        while not (await asyncio.wait([self.run.task], timeout=_SECONDS_BETWEEN_LOOKS))[0]:
            with suppress(OSError):  # the run itself reports a store that is down
                if (elsewhere := await in_thread(self._lease.renew)) is None:
                    self.run.stop()
                # A tool has its own time limit, and stopping it would leave its outcome unknown.
                # After an approver's decision, the asker may well be away.
                wanted = self.run.is_watched or self.run.activity == "tools" or self.run.approver
                watched = time.time() if wanted else max(watched, elsewhere or 0)
            if time.time() - watched > SECONDS_UNWATCHED:
                self.run.stop(Refusal(409, "unwatched", "Nobody was waiting for the answer."))
        turn = self._now()
        try:
            turn = await in_thread(self._store, turn)
        except OSError as error:
            logger.warning("The end of a turn could not be stored. %s", error)
        return turn_view(turn) | ({"error": turn.error} if turn.error else {})

    def _store(self, turn: TurnState) -> TurnState:
        thread = str(self.run.thread)
        try:
            if not (stored := last_turn(self._threads, thread)):
                self._erase(thread)  # what the run wrote since it was deleted
                return turn
            if question_id(stored.state) != question_id(self._turn.state):
                return turn  # its question was never stored
            stored = replace(
                stored, draft=turn.draft, error=turn.error, index=turn.index, reviews=turn.reviews
            )
            unfinished = turn.error or stored.state.get("stop_reason") == "model_timeout"
            # A refused decision has changed nothing, so only its sender is told.
            refused = turn.error and turn.error["code"] in ("invalid_edit", "decided")
            if not refused and (unfinished or turn.index != "current" or self._turn.error):
                keep_note(self._threads, thread, stored)
            return stored
        finally:
            self._lease.release()


class Conversations:
    def __init__(self, runs: Runs, forget: Callable[[str], None]) -> None:
        """`forget` takes a deleted thread's text out of the run log and the indexes."""
        self._runs, self._threads, self._forget = runs, runs.assistant.threads, forget
        self._answers: dict[str, Answer] = {}

    async def read(self, thread: str, last: int | None, before: str | None) -> list[View]:
        """The `last` turns, or those `before` a turn's checkpoint, oldest first."""

        def stored() -> list[View]:
            running = not before and Lease(self._threads, thread).watch()
            turns = islice(stored_turns(self._threads, thread, before), last)
            return [turn_view(turn, running and turn.latest) for turn in turns][::-1]

        answer = self._answers.get(thread)
        views = await in_thread(stored)
        if not before and (answer := self._answers.get(thread, answer)):
            live = answer.view()
            views = [view | {"running": False} for view in views if view["id"] != live["id"]]
            views.append(live)
        return views

    async def follow(self, thread: str) -> AsyncIterator[View]:
        """The last turn, again and again until its run is over, whichever process has the run."""
        while not (answer := self._answers.get(thread)):
            views = await self.read(thread, 1, None)
            for view in views:
                yield view
            if not (views and views[0]["running"]):
                return
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        async for view in answer.views():
            yield view

    async def ask(self, thread: str, question: str, asker: Person, follows: bool = False) -> Answer:
        """`follows`: the asker sees earlier turns, so the question is refused if they are gone."""

        def prepare() -> Start:
            if follows and not self._threads.get({"configurable": {"thread_id": thread}}):
                raise Refusal(404, "deleted", "This conversation has been deleted.")
            return _asking(question)

        return await self._start(thread, asker, prepare)

    async def retry(self, thread: str, asker: Person) -> Answer:
        """An unfinished turn goes on where it stopped, so no call of it runs a second time."""

        def prepare() -> Start:
            turn = last_turn(self._threads, thread)
            if turn and turn.latest and not turn_view(turn)["ending"]:
                return None, turn
            if turn and turn.state.get("stop_reason") in (
                "model_timeout",
                "empty_reply",
                "cut_off",
            ):
                return _asking(questions(turn.state["messages"])[-1])
            raise Refusal(409, "not_waiting", "This conversation has no unfinished answer.")

        return await self._start(thread, asker, prepare)

    async def decide(
        self, thread: str, decision: Decision, asker: Person, approver: Person | None = None
    ) -> Answer:
        """Refused unless the decision is the one that counts.

        While another call of the turn runs, it waits for that to end.
        """
        if decision.type == "check":
            return await self.retry(thread, asker)
        prepare = partial(self._deciding, thread, decision, asker, approver or asker)
        while True:
            try:
                answer = await self._start(thread, asker, prepare, approver)
                break
            except Refusal as refusal:
                if refusal.code != "answering":
                    raise
            await in_thread(prepare)  # which refuses, once the call no longer waits
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        asked = answer.view()["id"]
        # The terminal or a program takes no lease, and may have been quicker.
        async for _ in answer.run.changes():
            if answer.run.state:
                break
        run = answer.run
        if (run.error and run.error.code == "decided") or (
            run.state and question_id(run.state) != asked
        ):
            await self.stop(thread)
            raise not_waiting()
        return answer

    def _deciding(self, thread: str, decision: Decision, asker: Person, decider: Person) -> Start:
        turn = last_turn(self._threads, thread)
        if not turn or decision.id not in [card["id"] for card in turn_view(turn)["approvals"]]:
            raise not_waiting()
        call = next(call for call in turn.paused if call.id == decision.id)
        if not call.needs_approval:
            resume: Any = decision.message  # the answer to a tool's own interrupt()
        elif decision.type in ("approve", "edit"):
            self._runs.rights.check_approver(decider, asker, call.question["name"])
            resume = _approval(decision, call)
        elif decider == asker and self._only_withdraws(decision, asker, call):
            resume = {"type": "withdrawn"}
        else:
            resume = {"type": "reject"}
            if decision.message:
                resume["message"] = decision.message
        decided = call._replace(attempt={"decision": resume, "caller": decider.name})
        paused = [decided if other is call else other for other in turn.paused]
        return Command(resume={call.id: resume}), replace(turn, paused=paused)

    def _only_withdraws(self, decision: Decision, asker: Person, call: PausedCall) -> bool:
        """An asker cannot reject what is someone else's to decide, but can take it back."""
        may_decide = self._runs.rights.may_approve(asker, asker, call.question["name"])
        return decision.type == "withdraw" or not may_decide

    async def stop(self, thread: str) -> None:
        if answer := self._answers.get(thread):
            answer.run.stop()
            await asyncio.wait([answer.ended], timeout=_SECONDS_TO_STOP)
        else:
            await in_thread(Lease(self._threads, thread).ask_to_stop)

    async def delete(self, thread: str) -> bool:
        """Whether there was such a conversation."""
        known = thread in self._answers
        await self.stop(thread)
        known = known or bool(await self._threads.aget({"configurable": {"thread_id": thread}}))
        known = known or await self._runs.assistant.has_files(thread)
        await in_thread(self._erase, thread)
        return known

    def _erase(self, thread: str) -> None:
        """Remove a conversation's text from every store."""
        self._threads.delete_thread(thread)
        self._forget(thread)

    async def _start(
        self,
        thread: str,
        asker: Person,
        prepare: Callable[[], Start],
        approver: Person | None = None,
    ) -> Answer:
        """Under the lease, no other request can change what `prepare` reads."""
        lease, asked_at = Lease(self._threads, thread), time.perf_counter()
        if thread in self._answers or not await in_thread(lease.take):
            raise Refusal(409, "answering", "This conversation is still being answered. Wait.")
        try:
            if await self._runs.rights.settle(asker, thread, asked_at):
                raise lost_right()
            inputs, turn = await in_thread(prepare)
            run = self._runs.start(inputs, asker, thread, approver, asked_at)
        except Exception:
            await in_thread(lease.release)
            raise
        answer = self._answers[thread] = Answer(run, turn, self._threads, lease, self._erase)
        answer.ended.add_done_callback(lambda _: self._answers.pop(thread))
        return answer


def not_waiting() -> Refusal:
    return Refusal(409, "not_waiting", "This call no longer waits for a decision.")


def _asking(question: str) -> Start:
    asked = HumanMessage(question, id=str(uuid.uuid4()))
    return {"messages": [asked]}, TurnState({"messages": [asked]})


def _approval(decision: Decision, call: PausedCall) -> dict[str, Any]:
    if decision.type == "approve":
        return {"type": "approve"}
    action = {"name": call.question["name"], "args": edited_args(call.question, decision.changes)}
    return {"type": "edit", "edited_action": action}
