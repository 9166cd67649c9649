"""What the guided driver asks. Each prompt starts with its fixed part, which llama.cpp caches.

The worked examples use invented tools, so they teach the form of a reply and no real tool.
"""

import json
import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from toolrail.models.guided_turn import Schema, Step, Turn

# Budgets in UTF-8 bytes. A token holds about four in English, and as few as one in Chinese.
RESULT_BYTES = 5000
EARLIER_BYTES = 1200
DESCRIPTION_BYTES = 300

PLAN = [
    SystemMessage("List the tools needed for the request, in order. Small talk needs none."),
    HumanMessage(
        "Tools:\n- find_price: Look up a product's price.\n- convert: Convert between currencies."
        "\nRequest: What is 20 euros in yen?"
    ),
    AIMessage('{"tools": ["convert"]}'),
    HumanMessage("Request: Thanks, bye!"),
    AIMessage('{"tools": []}'),
    HumanMessage("Request: What does the lamp cost in yen?"),
    AIMessage('{"tools": ["find_price", "convert"]}'),
]

ARGUMENTS = [
    SystemMessage("Write the arguments of the tool. Copy values from the request or the results."),
    HumanMessage(
        "Tool convert: Convert between currencies.\nArguments: amount, to\n"
        "Results:\nThe lamp costs 35 euros.\nRequest: What does the lamp cost in yen?"
    ),
    AIMessage('{"amount": 35, "to": "yen"}'),
]


def plan(turn: Turn, tools: Sequence[Schema]) -> list[BaseMessage]:
    menu = "\n".join(f"- {tool['name']}: {_summary(tool)}" for tool in tools)
    return [*PLAN, HumanMessage(f"Tools:\n{menu}\n{_request(turn)}")]


def arguments(turn: Turn, tool: Schema) -> list[BaseMessage]:
    fields = "".join(
        f"\n- {name}: {_clip(field.get('description') or field.get('type', ''), DESCRIPTION_BYTES)}"
        for name, field in tool["parameters"]["properties"].items()
    )
    head = f"Tool {tool['name']}: {_summary(tool)}\nArguments:{fields}"
    return [*ARGUMENTS, HumanMessage(f"{head}\n{_results(turn.steps)}{_request(turn)}")]


def answer(turn: Turn) -> list[BaseMessage]:
    messages: list[BaseMessage] = [SystemMessage(turn.system)] if turn.system else []
    for question, reply in _recent(turn):
        messages += [HumanMessage(question), AIMessage(reply)]
    if not turn.steps:
        return [*messages, HumanMessage(turn.question)]
    ask = "Answer from the results, in one sentence."
    return [*messages, HumanMessage(f"{_results(turn.steps)}\nQuestion: {turn.question}\n{ask}")]


def _request(turn: Turn) -> str:
    earlier = "".join(f"Earlier: {question} {reply}\n" for question, reply in _recent(turn))
    return f"{earlier}Request: {turn.question}"


def _recent(turn: Turn) -> list[tuple[str, str]]:
    share = EARLIER_BYTES // 4
    return [(_clip(question, share), _clip(reply, share)) for question, reply in turn.earlier[-2:]]


def _results(steps: Sequence[Step]) -> str:
    lines = [
        f"{step.tool} failed on {json.dumps(step.args, ensure_ascii=False)}: {step.result}"
        if step.failed
        else step.result
        for step in steps
    ]
    return (
        "Results:\n" + "".join(f"{_clip(x, RESULT_BYTES // len(lines))}\n" for x in lines)
        if lines
        else ""
    )


def _summary(tool: Schema) -> str:
    return _clip(re.sub(r"\s+", " ", tool.get("description", "")), DESCRIPTION_BYTES)


def _clip(text: str, size: int) -> str:
    data = text.encode(errors="replace")
    return text if len(data) <= size else data[:size].decode(errors="ignore") + "…"
