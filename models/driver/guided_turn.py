"""The current turn of a conversation, read from its messages for the guided driver."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from toolrail.models.driver.guided_sums import in_digits
from toolrail.models.metadata import SearchFacts, metadata, passage_texts

# In UTF-8 bytes. A token holds about four in English, and as few as one in Chinese.
RESULTS_BYTES = 7500
_LEAST_BYTES = 400  # for a result that comes when that room is used up
_MOST_SETBACKS = 3
_SENT_BACK = "unsupported"  # the status of a result that says what is wrong with a draft


@dataclass(frozen=True)
class Step:
    """A call, and its result as the model is shown it."""

    tool: str
    args: dict[str, Any]
    result: str
    failed: bool
    is_refused: bool  # by a person or a limit
    is_prefetched: bool
    sources: list[dict[str, Any]]
    search: SearchFacts

    @property
    def is_own(self) -> bool:
        """Whether the model chose the call, and it is no search of the documents."""
        return not (self.is_prefetched or self.search)


@dataclass
class Transcript:
    system: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)  # questions and their answers
    question: str = ""
    steps: list[Step] = field(default_factory=list)
    passages: dict[str, str] = field(default_factory=dict)  # the text of each, by its id
    is_cut: bool = False  # the model is shown only a part of some result
    is_held: bool = False  # a call was refused or a draft sent back, so no call may follow
    must_call: list[str] = field(default_factory=list)  # the last result asks for one of these

    def add(self, tool: str, args: dict[str, Any], result: ToolMessage, prefetched: bool) -> None:
        """Add a step. Earlier results keep their size, or the model would read them again."""
        notes, whole = metadata(result), str(result.text)
        search = notes.get("search", {})
        self.passages |= passage_texts(whole, notes.get("passages", {}))
        # Told of every missing word or unshown passage, a small model gives up too soon.
        for advice in (search.get("missing_note", ""), search.get("rest_note", "")):
            whole = whole.replace(advice, "")
        used = sum(len(step.result.encode()) for step in self.steps)
        text = shorten(whole, max(RESULTS_BYTES - used, _LEAST_BYTES))
        sources = [source for source in notes.get("sources", []) if source["id"] in text]
        failed = result.status == "error"
        status = notes.get("status", "ok")
        is_refused = status not in ("ok", "error", "invalid", _SENT_BACK)
        self.steps.append(Step(tool, args, text, failed, is_refused, prefetched, sources, search))
        self.is_cut |= len(text) < len(whole)
        self.is_held |= is_refused or status == _SENT_BACK
        self.must_call = notes.get("must_call", [])

    def ids(self) -> list[str]:
        """Of the passages and results that the model is shown."""
        ids = []
        for step in self.steps:
            ids += [source["id"] for source in step.sources]
        return list(dict.fromkeys(ids))

    def last_search(self) -> SearchFacts:
        searches = [step.search for step in self.steps if step.search]
        return searches[-1] if searches else {}

    def unread_files(self) -> int:
        """How many closely matching files the search left out, unless another tool has answered."""
        if any(step.is_own and not step.failed for step in self.steps):
            return 0
        return self.last_search().get("unread_files", 0)

    def is_stuck(self) -> bool:
        """Whether too many steps failed, or gave a result that the model had already."""
        results = [step.result for step in self.steps]
        setbacks = [s for at, s in enumerate(self.steps) if s.failed or s.result in results[:at]]
        return len(setbacks) >= _MOST_SETBACKS

    def seen(self, steps: Sequence[Step]) -> str:
        """The conversation as the model is shown it, with the results of these steps."""
        texts = [in_digits(self.question), self.question, *map(" ".join, self.earlier)]
        return "\n".join([*texts, *(step.result for step in steps)])

    def has_made(self, tool: str, args: dict[str, Any]) -> bool:
        return any((step.tool, step.args) == (tool, args) for step in self.steps)


def read_turn(messages: Sequence[BaseMessage]) -> Transcript:
    turn, answer = Transcript(), ""
    reply = AIMessage("")
    for message in messages:
        if isinstance(message, ToolMessage):
            calls = {call["id"]: call for call in reply.tool_calls}
            call: Any = calls.get(message.tool_call_id, {"name": message.name or "", "args": {}})
            turn.add(call["name"], call["args"], message, "prefetched" in metadata(reply))
            answer = message.text  # a return_direct tool's result is the answer
        elif isinstance(message, AIMessage):
            reply, answer = message, message.text
            for id_ in turn.ids():  # or it would copy them into its next answer
                answer = answer.replace(f" [{id_}]", "")
        elif message.type == "system":
            turn.system = f"{turn.system}\n\n{message.text}".strip()
        elif message.name != "toolrail":  # that one only asks for the answer, and offers no tool
            earlier = [*turn.earlier, (turn.question, answer)] if turn.question else []
            turn, answer = Transcript(turn.system, earlier, message.text), ""
    return turn


def shorten(text: str, size: int) -> str:
    text = text.replace("<|", "< |")  # or it could pose as the chat template's markers
    data = text.encode()
    return text if len(data) <= size else data[:size].decode(errors="ignore") + "…"
