"""The current turn of a conversation, read back from its messages for the guided driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

PLAN = "plan"  # in a call's response_metadata: the tools still to call, and those that were offered
Schema = dict[str, Any]

_FINAL = ("rejected", "timeout", "interrupted")
_ASKS_NO_VALUE = re.compile(
    r"(?i)(?:^|[.,] )(?:who|whom|whose|which|where|why"
    r"|is|are|was|were|do|does|did|(?:can|may|must) (?!you)\w+)\b"
    r"|[谁哪吗]|是否|能否|为什么"
)
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d|\d ?月 ?\d")
_YEAR = re.compile(r"(?i)\b(?:in|since|until) [12]\d{3}\b|[12]\d{3} ?年")


@dataclass(frozen=True)
class Step:
    tool: str
    args: dict[str, Any]
    result: str
    failed: bool
    status: str = ""  # as the graphs' policy labels it

    @property
    def gist(self) -> str:
        """The result, or of a search only the best passage, without its id."""
        if "search" not in self.tool:
            return self.result
        return re.sub(r'^\[[^]{"\n]*\] ', "", self.result.strip().split("\n\n")[0])


@dataclass
class Transcript:
    system: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)  # questions and their answers
    question: str = ""
    steps: list[Step] = field(default_factory=list)
    plan: dict[str, list[str]] = field(default_factory=lambda: {"next": [], "offered": []})

    @property
    def failed(self) -> bool:
        return bool(self.steps) and self.steps[-1].failed

    @property
    def may_retry(self) -> bool:
        """Once, and not a call that a person refused or that may have taken effect."""
        *before, last = self.steps
        return not (before and before[-1].failed) and last.status not in _FINAL

    @property
    def has_date(self) -> bool:
        return bool(_DATE.search(self.question))

    def needs_more_than(self, step: Step) -> bool:
        """The question asks for a value, and holds a number that this result does not."""
        new = _numbers(self.question) - _numbers(step.gist)
        return bool(new) and not _ASKS_NO_VALUE.search(self.question)

    def has_made(self, reply: AIMessage) -> bool:
        made = [(step.tool, step.args) for step in self.steps]
        return any((call["name"], call["args"]) in made for call in reply.tool_calls)


def required(tool: Schema) -> list[str]:
    return list(tool.get("parameters", {}).get("required", ()))


def is_search(tool: Schema) -> bool:
    return "search" in tool["name"] and required(tool) == ["query"]


def is_calculator(tool: Schema) -> bool:
    return required(tool) == ["expression"]


def takes_values(tool: Schema) -> bool:
    """It can be given a figure, as a search or a look-up by id cannot."""
    return not is_search(tool) and any(not re.search(r"(^|_)id$", n) for n in required(tool))


def _numbers(text: str) -> set[str]:
    plain = re.sub(r",(?=\d{3})", "", _YEAR.sub("", text))
    return set(re.findall(r"(?<![A-Za-z\d])\d+(?:\.\d+)?", plain))


def read_turn(messages: Sequence[BaseMessage]) -> Transcript:
    turn, answer = Transcript(), ""
    calls: dict[str | None, tuple[str, dict[str, Any]]] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            tool, args = calls.get(message.tool_call_id, (message.name or "tool", {}))
            status = message.response_metadata.get("status", "")
            text = message.text.replace("<|", "< |")  # or it could pose as the template's markers
            turn.steps.append(Step(tool, args, text, message.status == "error", status))
            answer = message.text  # a return_direct tool's result is the answer
        elif isinstance(message, AIMessage):
            calls = {call["id"]: (str(call["name"]), {}) for call in message.invalid_tool_calls}
            calls |= {call["id"]: (call["name"], call["args"]) for call in message.tool_calls}
            turn.plan = message.response_metadata.get(PLAN, turn.plan)
            answer = message.text
        elif message.type == "system":
            turn.system = f"{turn.system}\n\n{message.text}".strip()
        elif message.name != "toolrail":  # that one only asks for the answer, which comes anyway
            earlier = [*turn.earlier, (turn.question, answer)] if turn.question else []
            turn, answer = Transcript(turn.system, earlier, message.text), ""
    return turn
