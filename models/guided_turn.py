"""The current turn of a conversation, read back from its messages for the guided driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

PLAN = "plan"  # in a call's response_metadata: the tools still to call, and those that were offered
Schema = dict[str, Any]


@dataclass(frozen=True)
class Step:
    tool: str
    args: dict[str, Any]
    result: str
    failed: bool

    @property
    def gist(self) -> str:
        """The result's first paragraph, which is a search's best passage, without its id."""
        return re.sub(r"^\[.*?\] ?", "", self.result.strip().split("\n\n")[0])


@dataclass
class Turn:
    system: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)  # questions and their answers
    question: str = ""
    steps: list[Step] = field(default_factory=list)
    plan: dict[str, list[str]] = field(default_factory=lambda: {"next": [], "offered": []})

    @property
    def failed(self) -> bool:
        return bool(self.steps) and self.steps[-1].failed

    @property
    def has_new_number(self) -> bool:
        """The question holds a number that the last result does not."""
        return bool(_numbers(self.question) - _numbers(self.steps[-1].gist))

    def has_made(self, reply: AIMessage) -> bool:
        made = [(step.tool, step.args) for step in self.steps]
        return any((call["name"], call["args"]) in made for call in reply.tool_calls)


def is_search(tool: Schema) -> bool:
    return "search" in tool["name"] and tool.get("parameters", {}).get("required") == ["query"]


def takes_ids(tool: Schema) -> bool:
    names = tool.get("parameters", {}).get("required", [])
    return bool(names) and all(name == "id" or name.endswith("_id") for name in names)


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r",(?=\d{3})", "", text)))


def read_turn(messages: Sequence[BaseMessage]) -> Turn:
    turn, answer = Turn(), ""
    calls: dict[str | None, tuple[str, dict[str, Any]]] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            tool, args = calls.get(message.tool_call_id, (message.name or "tool", {}))
            turn.steps.append(Step(tool, args, message.text, message.status == "error"))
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
            turn, answer = Turn(turn.system, earlier, message.text), ""
    return turn
