"""The current turn of a conversation, read back from its messages for the guided driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from toolrail.models.driver.guided_schema import SEARCH
from toolrail.models.metadata import metadata

# In UTF-8 bytes. A token holds about four in English, and as few as one in Chinese.
RESULTS_BYTES = 7500
_LEAST_BYTES = 400  # for a result that comes when that room is used up
# Most questions have a word that no document has. Always told so, the model gives up too soon.
_ABSENT = re.compile(r'\sNo document has (".*")(?:, so these passages may be about .*)?\.')
_OFFERS = r"\s\d+ passages in .* For the rest, search with .*|\sFor query_tables, this is .*"
_HINTS = re.compile(f"{_ABSENT.pattern}|{_OFFERS}")


@dataclass(frozen=True)
class GuidedStep:
    tool: str
    args: dict[str, Any] = field(default_factory=dict)
    thought: dict[str, Any] | None = None  # None for a call made up front, empty for a look-up
    result: str = ""
    failed: bool = False


@dataclass
class Transcript:
    system: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)  # questions and their answers
    question: str = ""
    steps: list[GuidedStep] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)  # of the passages that the model is shown
    absent: list[str] = field(default_factory=list)  # the question's words that no result has
    is_cut: bool = False  # it is shown only a part of some result
    is_held: bool = False  # a person or a limit has had a say in some call

    def mentions(self, value: object) -> bool:
        said = [self.question, *chain.from_iterable(self.earlier)]
        return str(value).casefold() in "\n".join(said).casefold()

    def add(self, call: GuidedStep, result: ToolMessage) -> None:
        """Earlier results keep their size, or the model would have to read them again."""
        used = sum(len(step.result.encode()) for step in self.steps)
        whole, notes = str(result.text), metadata(result)
        if not call.thought:
            self.absent += re.findall('"(.+?)"', "".join(_ABSENT.findall(whole)))
            whole = _HINTS.sub("", whole).removesuffix("\n\nAbout this result:")
        text = shorten(whole, max(RESULTS_BYTES - used, _LEAST_BYTES))
        found = f"{text} {call.args}" if call.tool != SEARCH and result.status != "error" else text
        self.absent = [word for word in self.absent if word.casefold() not in found.casefold()]
        self.steps.append(replace(call, result=text, failed=result.status == "error"))
        shown = [source["id"] for source in notes.get("sources", []) if source["id"] in text]
        self.ids = list(dict.fromkeys([*self.ids, *shown]))
        self.is_cut |= len(text) < len(whole)
        self.is_held |= "decided" in notes or notes.get("status", "ok") not in ("ok", "error")


def read_turn(messages: Sequence[BaseMessage]) -> Transcript:
    turn, answer = Transcript(), ""
    calls: dict[str | None, GuidedStep] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            turn.add(calls.get(message.tool_call_id, GuidedStep(message.name or "tool")), message)
            answer = message.text  # a return_direct tool's result is the answer
        elif isinstance(message, AIMessage):
            thought, answer = metadata(message).get("thought"), message.text
            for id_ in turn.ids:  # or it would copy them into its next answer
                answer = answer.replace(f" [{id_}]", "")
            calls = {
                c["id"]: GuidedStep(str(c["name"]), {}, thought) for c in message.invalid_tool_calls
            }
            for made in message.tool_calls:
                calls[made["id"]] = GuidedStep(made["name"], made["args"], thought)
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
