"""What the guided driver shows the model.

The fixed part comes first, and results are only added to, so llama.cpp reads little twice.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from toolrail.models.driver.guided_examples import CHINESE, END, ENGLISH
from toolrail.models.driver.guided_schema import NO_TOOL, Offer
from toolrail.models.driver.guided_sums import in_digits
from toolrail.models.driver.guided_turn import Step, Transcript, shorten
from toolrail.text import is_chinese

TOOLS_BYTES = 6000
EARLIER_BYTES = 400  # for each earlier question, and for each answer
EARLIER_TURNS = 3
_ARGUMENTS_BYTES = 200
_FACT_BYTES = 300
_FEW = 4


def for_choice(
    turn: Transcript, tools: Sequence[Offer], steps: Sequence[Step], request: str
) -> list[BaseMessage]:
    """The question between what was found for the model and the results of its own calls."""
    found = [f"{step.result}\n" for step in steps if not step.is_own]
    own = [_result(step) for step in steps if step.is_own]
    lines = [*found, *_questions(turn), *own, request]
    return [_fixed(turn, tools), HumanMessage("\n".join(lines))]


def for_working(turn: Transcript, tools: Sequence[Offer]) -> list[BaseMessage]:
    """All results, and last the question. With anything after that, it answers an example."""
    found = [f"{step.result}\n" for step in turn.steps if not step.is_own]
    own = [_result(step) for step in turn.steps if step.is_own]
    return [_fixed(turn, tools), HumanMessage("\n".join([*found, *own, *_questions(turn)]))]


def first_facts(turn: Transcript) -> list[str]:
    """The short results of its own calls, and a refusal. Beside passages, it overlooks them."""
    facts = []
    for step in turn.steps:
        is_short = len(step.result.encode()) <= _FACT_BYTES
        if step.is_own and is_short and (not step.failed or step.is_refused):
            facts.append(" ".join(_result(step).split()))
    return facts


def _questions(turn: Transcript) -> list[str]:
    lines = []
    for question, answer in turn.earlier[-EARLIER_TURNS:]:
        lines.append(f"Earlier question: {shorten(question, EARLIER_BYTES)}")
        lines.append(f"Earlier answer: {shorten(answer, EARLIER_BYTES)}")
    return [*lines, f"Question: {in_digits(turn.question)}"]


def _fixed(turn: Transcript, tools: Sequence[Offer]) -> SystemMessage:
    examples = CHINESE if is_chinese(turn.question) else ENGLISH
    menu = [_describe(tool, len(tools)) for tool in tools]
    menu.append(f"- {NO_TOOL}: No tool fits, or the results so far are enough.")
    parts = [examples, f"{END} {turn.system}\n", "Your tools:", *menu]
    return SystemMessage("\n".join(parts))


def _result(step: Step) -> str:
    arguments = shorten(", ".join(map(str, step.args.values())), _ARGUMENTS_BYTES)
    label = "Error from" if step.failed else "Result of"
    return f"{label} {step.tool}({arguments}): {step.result}"


def _describe(tool: Offer, count: int) -> str:
    """A tool's line. Its signature stays whole; among many, an optional argument is only named."""
    names = []
    notes = [re.sub(r', as in "[^"]*"', "", tool.description)]  # that example is for the router
    for name, field in tool.parameters["properties"].items():
        is_required = name in tool.parameters.get("required", ())
        names.append(f"{name}{'' if is_required else '?'}{_type(field)}")
        needs_help = is_required or count <= _FEW
        if needs_help and isinstance(field, dict) and field.get("description"):
            notes.append(f"{name}: {field['description']}")
    signature = f"- {tool.name}({', '.join(names)}): "
    text = " ".join(" ".join(notes)[:TOOLS_BYTES].split())
    return signature + shorten(text, max(TOOLS_BYTES // count - len(signature), 40))


def _type(field: Any) -> str:
    """A field's choices or inner fields. The grammar sees to the other types."""
    if not isinstance(field, dict):
        return ""
    if "enum" in field:
        choices = [json.dumps(value, ensure_ascii=False, default=str) for value in field["enum"]]
        return ": " + shorten("|".join(choices), 200)
    if field.get("properties"):
        inner = [name + _type(value) for name, value in field["properties"].items()]
        return ": {" + ", ".join(inner) + "}"
    if "items" in field:
        return f"[]{_type(field['items'])}"
    return "".join(map(_type, field.get("anyOf") or field.get("oneOf") or []))
