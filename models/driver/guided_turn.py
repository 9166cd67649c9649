"""The current turn of a conversation, read back from its messages for the guided driver."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

THOUGHT = "thought"  # in a reply's response_metadata, so that later steps see it again
MUST_CALL = "must_call"  # in a result's: the next step is a call to one of these, if any is offered


@dataclass(frozen=True)
class Step:
    tool: str
    args: dict[str, Any] = field(default_factory=dict)
    thought: dict[str, Any] | None = None  # None for a call that the driver did not make
    draft: str = ""  # an answer that was sent back with this call
    result: str = ""
    failed: bool = False


@dataclass
class Transcript:
    system: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)  # questions and their answers
    question: str = ""
    steps: list[Step] = field(default_factory=list)


def read_turn(messages: Sequence[BaseMessage]) -> Transcript:
    turn, answer = Transcript(), ""
    calls: dict[str | None, Step] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            call = calls.get(message.tool_call_id, Step(message.name or "tool"))
            turn.steps.append(replace(call, result=message.text, failed=message.status == "error"))
            answer = message.text  # a return_direct tool's result is the answer
        elif isinstance(message, AIMessage):
            thought, answer = message.response_metadata.get(THOUGHT), message.text
            calls = {c["id"]: Step(str(c["name"]), {}, thought) for c in message.invalid_tool_calls}
            for made in message.tool_calls:
                calls[made["id"]] = Step(made["name"], made["args"], thought, answer)
        elif message.type == "system":
            turn.system = f"{turn.system}\n\n{message.text}".strip()
        elif message.name != "toolrail":  # that one only asks for the answer, and offers no tool
            earlier = [*turn.earlier, (turn.question, answer)] if turn.question else []
            turn, answer = Transcript(turn.system, earlier, message.text), ""
    return turn
