"""What the guided driver shows the model.

The fixed part comes first, and results are only added to, so llama.cpp reads little twice.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from toolrail.models.driver.guided_examples import CHINESE, ENGLISH, RULES
from toolrail.models.driver.guided_numbers import compared, in_digits
from toolrail.models.driver.guided_schema import FREE_TEXT, SEARCH, Schema, look_ups, parameters
from toolrail.models.driver.guided_turn import GuidedStep, Transcript, shorten
from toolrail.text import is_chinese

TOOLS_BYTES = 6000
REMINDER_BYTES = 700
EARLIER_BYTES = 400  # for each earlier question, and for each answer
EARLIER_TURNS = 3
_SUMMARY_BYTES = 100
_FEW = 4

_EVERY_PART = "The final answer covers every part of the question."
GIVE_UP = HumanMessage("The tools give no more. Answer now from the results above.")


def first_look_up(turn: Transcript, tools: Sequence[Schema]) -> list[BaseMessage]:
    tried = [_result(step) for step in turn.steps if step.thought == {} and step.tool != SEARCH]
    ask = f"First look-up for: {turn.question}"
    return [_fixed(turn, tools), HumanMessage("\n".join([*tried, *_earlier(turn), ask]))]


def with_tools(turn: Transcript, tools: Sequence[Schema]) -> list[BaseMessage]:
    """Only results stand around the question. Shown its earlier steps, the model would copy one."""
    before = [_result(step) for step in turn.steps if not step.thought]
    if any(step.tool != SEARCH and step.thought == {} for step in turn.steps):
        before.insert(-1, _reminder(look_ups(tools)))
    # In a question with figures, such words are mostly just the story around a sum.
    if turn.absent and not re.search(r"\d", turn.question):
        before.append(f"No document mentions {' or '.join(turn.absent)}.")
    rules = [step.result for step in turn.steps]
    after = [_result(step) + compared(step.result, rules) for step in turn.steps if step.thought]
    ending = [_EVERY_PART] if after else []
    request = _request(turn, before) + compared(turn.question, rules)
    return [_fixed(turn, tools), HumanMessage("\n".join([request, *after, *ending]))]


def without_tools(turn: Transcript, messages: list[BaseMessage]) -> list[BaseMessage]:
    """The conversation as it is, unless it holds calls, which the model's template may drop."""
    if not any(message.type == "tool" for message in messages):
        return messages
    language = "Chinese" if is_chinese(turn.question) else "the question's language"
    ask = f"Answer in {language} from what is above, and say what is still unknown."
    request = HumanMessage(f"{_request(turn, map(_result, turn.steps))}\n{ask}")
    return [SystemMessage(turn.system), request] if turn.system else [request]


def _fixed(turn: Transcript, tools: Sequence[Schema]) -> SystemMessage:
    examples = RULES + (CHINESE if is_chinese(turn.question) else ENGLISH)
    menu = "\n".join(_describe(tool, len(tools)) for tool in tools)
    return SystemMessage(f"{examples}\nEnd of the examples. {turn.system}\n\nYour tools:\n{menu}")


def _request(turn: Transcript, results: Iterable[str]) -> str:
    return "\n".join([*results, *_earlier(turn), f"Question: {in_digits(turn.question)}"])


def _earlier(turn: Transcript) -> list[str]:
    return [
        f"Earlier question: {shorten(question, EARLIER_BYTES)}\n"
        f"Earlier answer: {shorten(answer, EARLIER_BYTES)}"
        for question, answer in turn.earlier[-EARLIER_TURNS:]
    ]


def _result(step: GuidedStep) -> str:
    if step.tool == SEARCH and step.result.startswith("["):
        return step.result
    names = [str(value) for key, value in step.args.items() if key not in FREE_TEXT]
    call = f"{step.tool}({shorten(', '.join(names), _SUMMARY_BYTES)})" if names else step.tool
    return f"{'Error from' if step.failed else 'Result of'} {call}: {step.result}"


def _reminder(tools: Sequence[Schema]) -> str:
    """It forgets a tool that is far up, and gives up or takes another."""
    size = min(_SUMMARY_BYTES, REMINDER_BYTES // max(len(tools), 1))
    return "Tools: " + ", ".join(f"{t['name']} ({shorten(_summary(t), size)})" for t in tools)


def _summary(tool: Schema) -> str:
    return re.split(r"\.(?:\s|$)|[。\n]|, as in ", tool.get("description", "").strip())[0]


def _describe(tool: Schema, count: int) -> str:
    """The signature always stays whole. Among many tools, an optional argument is only named."""
    schema, names = parameters(tool), []
    notes = [re.sub(r', as in "[^"]*"', "", tool.get("description", ""))]
    for name, field in schema["properties"].items():
        is_required = name in schema.get("required", ())
        names.append(f"{name}{'' if is_required else '?'}{_type(field)}")
        needs_help = count <= _FEW or (is_required and name not in FREE_TEXT)
        if isinstance(field, dict) and field.get("description") and needs_help:
            notes.append(f"{name}: {field['description']}")
    signature = f"- {tool['name']}({', '.join(names)}): "
    text = " ".join(" ".join(notes)[:TOOLS_BYTES].split())
    return signature + shorten(text, max(TOOLS_BYTES // count - len(signature), 40))


def _type(field: Any) -> str:
    """The grammar keeps to the types, so only choices and fields need to be shown."""
    if not isinstance(field, dict):
        return ""
    if "enum" in field:
        return ": " + shorten("|".join(map(_json, field["enum"])), 200)
    if inner := field.get("properties"):
        return ": {" + ", ".join(name + _type(value) for name, value in inner.items()) + "}"
    if "items" in field:
        return f"[]{_type(field['items'])}"
    return "".join(map(_type, field.get("anyOf") or field.get("oneOf") or []))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
