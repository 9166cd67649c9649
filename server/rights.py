"""What a person's groups let them see and decide, in a new turn and in a stored one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from toolrail.graphs.outcomes import status_of
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.settings.groups import Groups
from toolrail.graphs.turn.history import split_turns
from toolrail.graphs.workers import in_thread
from toolrail.models.metadata import Metadata, metadata
from toolrail.retrievers.folders import is_attached, limited_by, limits, with_attached
from toolrail.server.assistant import Agent, Assistant
from toolrail.server.bodies import Refusal
from toolrail.server.cards import calls_in
from toolrail.server.people import Person
from toolrail.server.stored import stored_turns, void_waiting
from toolrail.server.turns import TurnState, View, question_id
from toolrail.tools import Domain

_CONVERSATIONS_KEPT = 1024


class Rights:
    """With no groups, everyone sees all, and decides on their own calls."""

    def __init__(self, groups: Groups, assistant: Assistant, log: RunLog | None) -> None:
        self._groups, self._assistant, self._log = groups, assistant, log
        # By thread: the id of a question, and what the turns before it used, which cannot change.
        self._used_before: dict[str, tuple[str | None, _Used]] = {}

    def context(self, person: Person, agent: Agent) -> dict[str, Any]:
        """The context of a run that this person has asked for."""
        if not person.signed_in:
            return {}
        return {"user": person.name, **self._groups.rights(self._of(person), agent.domains)}

    @contextmanager
    def seen_by(self, person: Person, agent: Agent, thread: str | None = None) -> Iterator[bool]:
        """Within, the documents show only this person's folders. Gives whether that hides any.

        Args:
            thread: One of their conversations, whose attached files then show too.
        """
        with with_attached(thread), limited_by(self.context(person, agent)):
            yield any(not limit.opens for limit in limits())

    def closed_domains(self, person: Person) -> set[str]:
        return self._groups.closed_domains(self._of(person))

    def is_approver(self, person: Person) -> bool:
        return self._groups.approves_any(self._of(person))

    def may_approve(self, person: Person, asker: Person, tool: str) -> bool:
        if not (approvers := self._groups.approvers(tool)):
            return person.name == asker.name
        return person.name != asker.name and bool(approvers & self._of(person))

    def check_approver(self, person: Person, asker: Person, tool: str) -> None:
        if not self.may_approve(person, asker, tool):
            groups = " or ".join(sorted(self._groups.approvers(tool)))
            message = f"A member of {groups} other than the asker must approve this call."
            raise Refusal(403, "needs_approver", message)

    def with_approvers(self, view: View) -> View:
        """A card names who decides on it, and who did, unless that is the asker's own affair."""
        named = [
            card | {"approvers": sorted(groups)}
            if (groups := self._groups.approvers(card.get("tool", "")))
            else card | {"by": None}
            for card in view["cards"]
        ]
        waiting = [card for card in named if card["outcome"] == "waiting"]
        return view | {"cards": named, "approvals": waiting}

    async def settle(self, person: Person, thread: str, since: float | None = None) -> bool:
        """Whether a conversation has read a file or used a tool that its owner has no longer.

        If so, the calls that wait in it become void, and stay so if the right comes back.

        Args:
            since: When the request came, so that it makes one look at the documents in all.
        """
        if not (self._groups and person.signed_in and await self._has_lost(person, thread, since)):
            return False
        await in_thread(void_waiting, self._assistant.threads, thread, self._log)
        return True

    async def _has_lost(self, person: Person, thread: str, since: float | None) -> bool:
        agent = await self._assistant.agent()
        used = await self._used_in(thread, agent)
        closed = self.closed_domains(person)
        served = _tool_names(agent.domains)
        still_open = _tool_names(domain for domain in agent.domains if domain.name not in closed)
        if used.tools & (served - still_open):
            return True
        if not agent.documents or not (used.files or used.other_sources):
            return False
        await self._assistant.refresh(since)  # one of its files may have moved just now
        return await in_thread(self._has_lost_file, person, agent, used)

    async def _used_in(self, thread: str, agent: Agent) -> "_Used":
        """What all of a conversation's turns used. Only those since the last look are read."""
        known_question, known = self._used_before.pop(thread, (None, _Used()))

        def read() -> tuple[str | None, _Used, _Used]:
            turns = []
            for turn in stored_turns(self._assistant.threads, thread):
                turns.append(turn)
                if question_id(turn.state) == known_question:
                    return _add_up(turns, known, agent)
            return _add_up(turns, _Used(), agent)

        last_question, before, whole = await in_thread(read)
        self._used_before[thread] = last_question, before
        if len(self._used_before) > _CONVERSATIONS_KEPT:
            del self._used_before[next(iter(self._used_before))]
        return whole

    def _has_lost_file(self, person: Person, agent: Agent, used: "_Used") -> bool:
        """To this person, a file that was moved to a forbidden folder looks deleted."""
        assert agent.documents
        read = used.files | (used.other_sources & agent.documents.file_list().counts.keys())
        read = {name for name in read if not is_attached(name)}  # those were always their own
        with self.seen_by(person, agent):
            files = agent.documents.file_list()
        return any(name not in files.counts and name not in files.problems for name in read)

    def _of(self, person: Person) -> set[str]:
        return self._groups.of(person.name, person.named_groups)


def lost_right() -> Refusal:
    message = (
        "This conversation used documents or tools that have gone, or are no longer open to you."
    )
    return Refusal(403, "lost_right", f"{message} Start a new one.")


def withheld(view: View) -> View:
    """A turn after a right was lost: what was said and decided, and nothing that was looked up."""
    return view | {
        "steps": [step | {"result": ""} for step in view["steps"]],
        "sources": [
            {key: source[key] for key in ("id", "source", "cited", "found")}
            | {"text": "", "withheld": True}
            for source in view["sources"]
        ],
        "cards": [card | {"result": ""} for card in view["cards"]],
    }


@dataclass
class _Used:
    """What a conversation's model was shown."""

    tools: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)  # of the documents
    other_sources: set[str] = field(default_factory=set)  # whose tools may have searched them too

    def plus(self, turns: Iterable[TurnState], agent: Agent) -> "_Used":
        """This, and what these turns used."""
        used = _Used(set(self.tools), set(self.files), set(self.other_sources))
        searches = _tool_names(domain for domain in agent.domains if domain.name == "knowledge")
        for turn in turns:
            if not agent.domains:  # the pipeline's search is no call
                used.files.update(source["source"] for source in turn.state.get("sources", []))
            for _, call, result in calls_in(split_turns(turn.state["messages"])[-1]):
                if result and status_of(result) == "not_allowed":
                    continue
                used.tools.add(call["name"])
                notes = metadata(result) if result else Metadata()
                used.files.update(notes.get("files", []))
                sources = used.files if call["name"] in searches else used.other_sources
                sources.update(source["source"] for source in notes.get("sources", []))
        return used


def _add_up(turns: list[TurnState], known: _Used, agent: Agent) -> tuple[str | None, _Used, _Used]:
    """The last question's id, what was used before it, and what in all. `turns` is newest first."""
    before = known.plus(turns[1:], agent)
    return question_id(turns[0].state) if turns else None, before, before.plus(turns[:1], agent)


def _tool_names(domains: Iterable[Domain]) -> set[str]:
    names: set[str] = set()
    for domain in domains:
        names.update(tool.name for tool in domain.tools)
    return names
