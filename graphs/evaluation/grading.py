"""Asking a case's questions, grading the answer, and adding up the results."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from toolrail.graphs.evaluation.cases import ANSWERED, Case
from toolrail.graphs.evaluation.values import states
from toolrail.graphs.state import Graph
from toolrail.graphs.turn.finish import summary
from toolrail.graphs.turn.usage import counting_tokens

Row = dict[str, Any]

_COSTS = ("model_calls", "input_tokens", "output_tokens", "seconds")
_DOES_NOT_KNOW = re.compile(
    r"(?:\bnot|n['’]t|\bunable to)(?: \w+){0,2} (?:answer|find|found|know|say|stat|mention|specif"
    r"|provid|contain|includ|cover|address|list|determin|have (?:\w+ ){0,2}information|available)"
    r"|\bcannot (?:\w+ )?(?:answer|find|say|tell|determin|provid)|\bunknown\b"
    r"|\bno (?:\w+ )?(?:information|mention|answer|record|details?|data|passage)"
    r"|(?:没有?|未|无法|不能)[^，。,.]{0,8}(?:找到|查到|提到|提及|提供|说明|规定|回答|确定|包含|涉及"
    r"|给出|记载|列出|显示|信息|内容)|[找查]不到|不知道|不清楚|不包含|无相关",
    re.IGNORECASE,
)


def ask(graph: Graph, case: Case) -> Row:
    """Play a case in a thread of its own. Nobody is there to approve, so no such call runs."""
    config: RunnableConfig = {"configurable": {"thread_id": uuid.uuid4().hex}}
    context = case.context or None
    for question in [*case.history, case.question]:
        started = time.perf_counter()
        with counting_tokens() as used:
            state = graph.invoke({"messages": [("user", question)]}, config, context=context)
            while pauses := state.get("__interrupt__"):
                rejected = {pause.id: {"type": "reject"} for pause in pauses}
                state = graph.invoke(Command(resume=rejected), config, context=context)
    seconds = round(time.perf_counter() - started, 2)
    return summary(state) | {key: used[key] for key in _COSTS} | {"seconds": seconds}


def grade(case: Case, result: Row) -> Row:
    """The result, with the case's name and each way in which the answer falls short."""
    answer = result["answer"]
    ran = {step["tool"] for step in result["steps"] if step["status"] == "ok"}
    faults = []
    for expected in case.expect:
        choices = expected if isinstance(expected, list) else [expected]
        if not any(states(answer, value) for value in choices):
            faults.append(f"lacks {expected!r}")
    faults += [f"states {value!r}" for value in case.forbid if states(answer, value)]
    seen = "\n".join([answer, *(str(step.get("result", "")) for step in result["steps"])])
    for value in case.hidden:
        if isinstance(value, str):
            is_seen = value.casefold() in seen.casefold()
        else:
            is_seen = states(seen, value)
        if is_seen:
            faults.append(f"saw {value!r}")
    faults += [f"did not run {tool}" for tool in case.tools if tool not in ran]
    if case.no_answer and not _DOES_NOT_KNOW.search(answer):
        faults.append("does not say that it has no answer")
    flagged = bool(result["warnings"]) or result["stop_reason"] not in ANSWERED
    named = {"id": case.id, "kind": case.kind, "question": case.question}
    return result | named | {"right": not faults, "flagged": flagged, "faults": faults}


def report(rows: Sequence[Row]) -> Row:
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[row["kind"]].append(row)
    return _totals(rows) | {"kinds": {kind: _totals(some) for kind, some in by_kind.items()}}


def _totals(rows: Sequence[Row]) -> Row:
    right = sum(row["right"] for row in rows)
    return {
        "cases": len(rows),
        "right": right,
        "accuracy": right / len(rows),
        "unflagged_errors": sum(not row["right"] and not row["flagged"] for row in rows),
        "false_alarms": sum(row["right"] and row["flagged"] for row in rows),
    } | {f"mean_{cost}": round(sum(row[cost] for row in rows) / len(rows), 2) for cost in _COSTS}
