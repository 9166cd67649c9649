"""What the guided driver asks. Each prompt starts with its fixed part, which llama.cpp caches."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from toolrail.models.driver.guided_turn import Schema, Step, Transcript, is_calculator, is_search

# Budgets in UTF-8 bytes. A token holds about four in English, and as few as one in Chinese.
RESULT_BYTES = 5000
EARLIER_BYTES = 300  # for each of the last two questions, and for each answer
FOLLOW_UP_BYTES = 40
DESCRIPTION_BYTES = 300
MOST_EXAMPLES = 12
READERS = ("read_result", "read_passage")

_QUOTED_REQUEST = re.compile(r'(?:,? as in )?["“]((?=[^"”]*[ ？])[^"”]{6,120})["”]')
_SEVERAL_PARTS = re.compile(
    r"(?i)\bthen\b|[,;] and\b|\band (?:also|what|how|when|where|who)\b"
    r"|[?？]\s*\w|[，,；]\s*(?:再|然后|并|顺便)"
)
_SAMPLE_VALUES = re.compile(r",? such as .*")  # a small model would copy them
# It also miscounts zeros, so it is shown 50 万 as 500000, and 40000.00 as 40,000.00.
_UNITS = {"万": 10**4, "million": 10**6, "billion": 10**9}
_SCALED = re.compile(
    r"(?<![\d.,亿])(\d{1,9}(?:\.\d{1,4})?) ?(万(?![\d亿一二三四五六七八九零])|[mb]illion\b)"
)
_MONEY = re.compile(r"(?<![\w.,/-])[1-9][0-9]{3,14}(?=\.[0-9]{2}(?!\.?\w))")
_SEARCH_REQUESTS = [
    "How many weeks of notice must I give?",
    "保修期有多久？",
    "Who led the project?",
]
_ARGUMENTS = [
    SystemMessage("Write the arguments of the tool. Copy the values from the text."),
    HumanMessage(
        "Tool: convert(amount: string, to: string, digits: integer)\n"
        "The lamp costs 1,350 euros.\nRequest: What is that in yen, to 2 digits?"
    ),
    AIMessage('{"amount": "1350", "to": "yen", "digits": 2}'),
]


def plan(turn: Transcript, tools: Sequence[Schema]) -> list[BaseMessage]:
    """A small model learns little from a list of tools, and much from a request for each."""
    menu = "\n".join(f"- {tool['name']}: {_purpose(tool)}" for tool in tools)
    # The last examples weigh most. So searches go last, since a needless one does the least harm,
    # and before them the tools that were offered first.
    ranked = sorted(tools, key=lambda tool: not is_search(tool))
    examples = [(text, [tool["name"]]) for tool in ranked for text in _requests(tool)]
    examples = examples[:MOST_EXAMPLES]
    if len(examples) > 1 and _SEVERAL_PARTS.search(turn.question):
        (first, one), (second, other) = examples[-1], examples[0]
        examples.insert(0, (f"{first} And then: {second}", one + other))
    messages: list[BaseMessage] = [
        SystemMessage(
            "Choose the best tool for the request, and more only if it asks for several things. "
            f"A greeting or thanks needs none.\nTools:\n{menu}"
        )
    ]
    for text, names in [("Hi, how are you?", []), *reversed(examples)]:
        messages += [HumanMessage(text), AIMessage(json.dumps({"tools": names}))]
    # Shown earlier turns, it tends to choose for them, so only a short follow-up gets them.
    follows = turn.earlier and len(turn.question.encode(errors="replace")) < FOLLOW_UP_BYTES
    before = f"{_earlier(turn)}New request: " if follows else ""
    return [*messages, HumanMessage(f"{_gists(turn.steps)}{before}{turn.question}")]


def arguments(turn: Transcript, tool: Schema) -> list[BaseMessage]:
    names, notes = [], ""
    for name, field in tool["parameters"]["properties"].items():
        field = field if isinstance(field, dict) else {}
        names.append(f"{name}: {field['type']}" if "type" in field else name)
        if note := _SAMPLE_VALUES.sub(
            "", _shorten(field.get("description", ""), DESCRIPTION_BYTES)
        ):
            notes += f"- {name}: {note}\n"
    head = f"Tool: {tool['name']}({', '.join(names)})\n{_purpose(tool)}\n{notes}"
    request = _SCALED.sub(
        lambda m: f"{(Decimal(m[1]) * _UNITS[m[2]]).normalize():f}", turn.question
    )
    # Shown every passage of a search, it would put all their figures into the sum.
    brief = is_calculator(tool) and not turn.failed
    known = _earlier(turn) + (_gists(turn.steps) if brief else _results(turn.steps))
    return [*_ARGUMENTS, HumanMessage(f"{head}{known}Request: {request}")]


def answer(turn: Transcript) -> list[BaseMessage]:
    messages: list[BaseMessage] = [SystemMessage(turn.system)] if turn.system else []
    for question, reply in _recent(turn):
        messages += [HumanMessage(question), AIMessage(reply)]
    if not turn.steps:
        return [*messages, HumanMessage(turn.question)]
    language = " in Chinese" if re.search("[\u4e00-\u9fff]", turn.question) else ""
    ask = f"Answer in one sentence{language}, copying figures exactly as the results give them."
    if turn.failed:
        ask = f"Do not guess. Say in one sentence{language} that the tool failed, and why."
    results = _MONEY.sub(lambda match: f"{int(match[0]):,}", _results(turn.steps))
    text = f"Results:\n{results}\nQuestion: {turn.question}\n{ask}"
    return [*messages, HumanMessage(text)]


def _purpose(tool: Schema) -> str:
    """The description's first sentence and its list items, without the examples."""
    text = _QUOTED_REQUEST.sub("", tool.get("description", "")[:10_000])
    sentence = re.split(r"(?<=[.!?])\s|(?<=。)|\n\s*\n", text.strip())[0]
    items = re.findall(r"^- (.*)", text.removeprefix(sentence), re.MULTILINE)
    lines = [" ".join(line.split()) for line in [sentence, *items[:MOST_EXAMPLES]]]
    return "\n  ".join(_shorten(line, DESCRIPTION_BYTES) for line in lines)


def _requests(tool: Schema) -> list[str]:
    """The request that the tool's description quotes, or else the nearest thing to one."""
    if quoted := _QUOTED_REQUEST.findall(tool.get("description", "")[:10_000]):
        return quoted[:1]
    if is_search(tool):
        return _SEARCH_REQUESTS
    if tool["name"].startswith(("open_domain", *READERS)):  # no request asks for these
        return []
    return [_purpose(tool) or tool["name"]]


def _earlier(turn: Transcript) -> str:
    return "".join(f"Earlier: {question} {reply}\n" for question, reply in _recent(turn))


def _recent(turn: Transcript) -> list[tuple[str, str]]:
    return [(_shorten(q, EARLIER_BYTES), _shorten(a, EARLIER_BYTES)) for q, a in turn.earlier[-2:]]


def _gists(steps: Sequence[Step]) -> str:
    return "".join(f"{_shorten(step.gist, RESULT_BYTES // len(steps))}\n" for step in steps)


def _results(steps: Sequence[Step]) -> str:
    lines = [
        f"{step.tool} failed on {json.dumps(step.args, ensure_ascii=False)}: {step.result}"
        if step.failed
        else step.result
        for step in steps
    ]
    return "".join(f"{_shorten(line, RESULT_BYTES // len(lines))}\n" for line in lines)


def _shorten(text: str, size: int) -> str:
    data = text.encode(errors="replace")
    return text if len(data) <= size else data[:size].decode(errors="ignore") + "…"
