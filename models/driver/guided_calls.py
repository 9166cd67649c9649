"""Choosing a small model's next call.

A tool's `metadata["offer_when"]` may say when it is of use: with `no_passages` found, beside a
`sheet`, or when a search has left `unread_files`.
"""

import re
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage

from toolrail.models.driver.guided_prompts import for_choice
from toolrail.models.driver.guided_schema import (
    NO_TOOL,
    Offer,
    chance_of_no_tool,
    choice,
    translation,
)
from toolrail.models.driver.guided_turn import Step, Transcript
from toolrail.models.driver.guided_writer import Writer

Choice = dict[str, Any]  # the "tool", and its "arguments" if it is to be called
# With this chance of naming no tool, the model is unsure. Where a tool fits, it seldom is.
_UNSURE = 0.05


class Caller:
    """Finds one call for a turn as it stands. That may take several requests, or none."""

    def __init__(self, writer: Writer, turn: Transcript, tools: list[Offer]) -> None:
        self._writer, self._turn, self._tools = writer, turn, tools
        searches = [tool.name for tool in tools if tool.is_search]
        self._searched = [step for step in turn.steps if step.tool in searches]
        tried = [step.tool for step in self._searched]
        self._untried = [name for name in searches if name not in tried]
        self._passages = []
        for step in self._searched:
            self._passages += step.sources

    def next_call(self) -> AIMessage | None:
        if self._turn.is_stuck() or self._turn.is_held:
            return None
        if self._turn.must_call:
            return self.forced_call(self._turn.must_call)
        chosen = self._translated_search() or self._chosen_by_model()
        if "arguments" not in chosen or self._turn.has_made(chosen["tool"], chosen["arguments"]):
            return None
        return _calling(chosen["tool"], chosen["arguments"])

    def forced_call(self, names: Sequence[str]) -> AIMessage:
        """A call of one of these tools, or of any if none of them is on offer."""
        tools = [tool for tool in self._tools if tool.name in names] or self._tools
        chosen = self._choose(tools, [], self._turn.steps)
        if "arguments" in chosen:
            return _calling(chosen["tool"], chosen["arguments"])
        broken = {"name": tools[0].name, "args": self._writer.text, "id": _call_id()}
        return AIMessage("", invalid_tool_calls=[broken | {"error": "The call was cut off."}])

    def first_search(self) -> AIMessage | None:
        """A search for the question, if there are documents that have not been searched."""
        if not self._untried or self._turn.is_held:
            return None
        return _calling(self._untried[0], {"query": self._turn.question})

    def _translated_search(self) -> Choice:
        """The first search again, if the documents are in another language than its query."""
        language = self._turn.last_search().get("search_in")
        if not language or len(self._searched) != 1:
            return {}
        request = f"Translate the question into {language}."
        messages = for_choice(self._turn, self._tools, [], request)
        query = self._writer.fields(messages, translation()).get("translation")
        return {"tool": self._searched[0].tool, "arguments": {"query": query}} if query else {}

    def _chosen_by_model(self) -> Choice:
        """A look-up, or else a call that reads more of what the search has shown a part of."""
        steps, readers = self._turn.steps, self._readers()
        if any(steps[-1].tool == tool.name for tool in readers):
            # It makes up an optional argument, such as a folder, and would repeat it.
            plain = [tool.without_options() for tool in readers]
            return self._choose(plain, [NO_TOOL], steps) if steps[-1].failed else {}
        chosen = self._look_up(must_ask=bool(readers))
        if "arguments" in chosen:
            return chosen
        named = [tool for tool in readers if tool.name == chosen.get("tool")]
        best_is_sheet = bool(self._passages) and "rows" in self._passages[0]
        if named or (readers and best_is_sheet):
            return self._choose(named or readers, [NO_TOOL], steps)
        if steps and not self._searched and all(step.is_prefetched for step in steps):
            # From a database's schema alone, it would make the answer up.
            fetched = [step.tool for step in steps]
            safe = [t for t in self._tools if t.marks.get("read_only") and t.name not in fetched]
            return self._choose(safe, [], steps) if safe else {}
        return {}

    def _readers(self) -> list[Offer]:
        reasons = ["sheet"] if self._sheets() else []
        if self._turn.last_search().get("unread_files"):
            reasons.append("unread_files")
        return [tool for tool in self._tools if tool.marks.get("offer_when") in reasons]

    def _sheets(self) -> list[str]:
        return sorted({source["source"] for source in self._passages if "rows" in source})

    def _look_up(self, must_ask: bool) -> Choice:
        """A choice that is made without the passages, beside which the model forgets its tools."""
        now = [None] if self._passages else [None, "no_passages"]
        tools = [t for t in self._tools if not t.is_search and t.marks.get("offer_when") in now]
        if not (tools or self._untried or must_ask):
            return {}
        # It may still name any tool. Held to fewer, it would take the nearest, which does not fit.
        others = [NO_TOOL, *(tool.name for tool in self._tools if tool not in tools)]
        steps = [step for step in self._turn.steps if step not in self._searched]
        chosen = self._choose(tools, others, steps)
        search = {"arguments": {"query": self._turn.question}}
        if chosen.get("tool") in self._untried:
            return chosen | search
        called = [tool for tool in tools if tool.name == chosen["tool"]]
        if not called or "arguments" not in chosen:
            return chosen
        written, shown = _free_text(called[0], chosen["arguments"]), self._turn.seen(steps)
        needs_figures = called[0].marks.get("offer_when")
        if self._untried and needs_figures and any(_unseen(r"\d+", written, shown)):
            return {"tool": self._untried[0]} | search  # it made up what the documents may state
        return {} if self._is_guess(_unseen(r"[\w-]+", written, shown)) else chosen

    def _is_guess(self, unseen: list[bool]) -> bool:
        """Whether the call just chosen has made-up arguments, given which of their words are new.

        A new word alone shows nothing, since a right call may have Beijing for 北京. Nor does doubt
        alone, since the model is often unsure of a right look-up.
        """
        if not any(unseen):
            return False
        is_unsure = chance_of_no_tool(self._writer.tokens) >= _UNSURE
        return is_unsure or (all(unseen) and bool(self._passages))

    def _choose(self, tools: list[Offer], others: list[str], steps: Sequence[Step]) -> Choice:
        """A call of one of the `tools`, or one of the `others` by its name alone."""
        request = "Next tool:"
        if self._sheets():
            request = f"Tables found: {', '.join(self._sheets())}\n{request}"
        missing = self._turn.last_search().get("missing_words", [])
        names = [word for word in missing if word != word.lower()]
        if names and not any(step.is_own for step in steps):
            request = f"Not in the documents, so look it up: {', '.join(names)}\n{request}"
        messages = for_choice(self._turn, self._tools, steps, request)
        chosen = self._writer.fields(messages, choice(tools, others))
        is_call = "tool" in chosen and isinstance(chosen.get("arguments"), dict)
        return chosen if is_call else {"tool": chosen.get("tool")}


def _calling(tool: str, arguments: dict[str, Any]) -> AIMessage:
    call = {"name": tool, "args": arguments, "id": _call_id()}
    return AIMessage("", tool_calls=[call], response_metadata={"finish_reason": "tool_calls"})


def _call_id() -> str:
    return f"call_{uuid4().hex[:12]}"


def _free_text(tool: Offer, arguments: dict[str, Any]) -> str:
    """The arguments that the model wrote itself, and did not pick from the tool's choices."""
    fields = tool.parameters["properties"]
    picked = [name for name, field in fields.items() if isinstance(field, dict) and "enum" in field]
    return " ".join(str(value) for name, value in arguments.items() if name not in picked)


def _unseen(pattern: str, written: str, shown: str) -> list[bool]:
    """For each word or number that the model wrote, whether it was never shown it."""
    folded = shown.casefold()
    return [word.casefold() not in folded for word in re.findall(pattern, written)]
