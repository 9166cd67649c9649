"""The current turn of a conversation, read back from its messages for the guided driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

THOUGHT = "thought"  # in a reply's response_metadata, so that later steps see it again
MUST_CALL = "must_call"  # in a result's: the next step is a call to one of these, if any is offered

_NOTHING = re.compile(
    r"\W*(?:none|null)?\W*\Z|(?:error: )?(?:there (?:is|are) no|no|unknown) "
    r"|[^\[\n]{0,80}(?:not found|not exist|no such|(?:not|n't) (?:find|read)"
    r"|[没未]有?[找查]到|[找查]不到|查无|不存在)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Step:
    tool: str
    args: dict[str, Any] = field(default_factory=dict)
    thought: dict[str, Any] | None = None  # None for a call that the driver did not make
    draft: str = ""  # an answer that was sent back with this call
    result: str = ""
    failed: bool = False
    found_nothing: bool = False


@dataclass
class Transcript:
    system: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)  # questions and their answers
    question: str = ""
    steps: list[Step] = field(default_factory=list)

    @property
    def given(self) -> list[Step]:
        """The results that were fetched for the model before its first step."""
        return list(takewhile(lambda step: step.thought is None and not step.draft, self.steps))


def read_turn(messages: Sequence[BaseMessage]) -> Transcript:
    turn, answer = Transcript(), ""
    calls: dict[str | None, Step] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            call = calls.get(message.tool_call_id, Step(message.name or "tool"))
            call = replace(call, result=message.text, failed=message.status == "error")
            turn.steps.append(replace(call, found_nothing=_found_nothing(message)))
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


def _found_nothing(result: ToolMessage) -> bool:
    """A call that was rejected, interrupted or timed out has a status of its own."""
    ran = result.response_metadata.get("status", "ok") in ("ok", "error")
    return (
        ran
        and "decided" not in result.response_metadata
        and bool(_NOTHING.match(result.text[:200]))
    )
