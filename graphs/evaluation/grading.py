"""Asking a case's questions, grading the answer, and adding up the results."""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from toolrail.graphs.evaluation.cases import Case
from toolrail.graphs.evaluation.values import states
from toolrail.graphs.middleware.turn_end import summary
from toolrail.graphs.state import Graph

Row = dict[str, Any]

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
    thread = {"thread_id": uuid.uuid4().hex}
    for question in [*case.history, case.question]:
        started, usage = time.perf_counter(), _Usage()
        config: RunnableConfig = {"configurable": thread, "callbacks": [usage]}
        state = graph.invoke({"messages": [("user", question)]}, config)
        while pauses := state.get("__interrupt__"):
            state = graph.invoke(Command(resume={p.id: {"type": "reject"} for p in pauses}), config)
    return summary(state) | usage.totals | {"seconds": round(time.perf_counter() - started, 2)}


class _Usage(BaseCallbackHandler):
    """Counts every model call of a turn, also those inside a tool."""

    def __init__(self) -> None:
        self.totals = {"model_calls": 0, "input_tokens": 0, "output_tokens": 0}

    def on_llm_end(self, response: Any, **_: Any) -> None:
        used = getattr(getattr(response.generations[0][0], "message", None), "usage_metadata", None)
        self.totals["model_calls"] += 1
        for key in ("input_tokens", "output_tokens"):
            self.totals[key] += used[key] if used else 0


def grade(case: Case, result: Row) -> Row:
    """The result, with the case's name and each way in which the answer falls short."""
    answer = result["answer"]
    ran = {step["tool"] for step in result["steps"] if step["status"] == "ok"}
    faults = [
        f"lacks {expected!r}"
        for expected in case.expect
        if not any(
            states(answer, v) for v in (expected if isinstance(expected, list) else [expected])
        )
    ]
    faults += [f"states {value!r}" for value in case.forbid if states(answer, value)]
    faults += [f"did not run {tool}" for tool in case.tools if tool not in ran]
    if case.no_answer and not _DOES_NOT_KNOW.search(answer):
        faults.append("does not say that it has no answer")
    flagged = bool(result["warnings"]) or result["stop_reason"] not in (
        "answered",
        "return_direct",
        "no_documents",
    )
    named = {"id": case.id, "kind": case.kind, "question": case.question}
    return result | named | {"right": not faults, "flagged": flagged, "faults": faults}


def report(rows: Sequence[Row]) -> Row:
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[row["kind"]].append(row)
    return _totals(rows) | {"kinds": {kind: _totals(some) for kind, some in by_kind.items()}}


def _totals(rows: Sequence[Row]) -> Row:
    right = sum(row["right"] for row in rows)
    costs = ("model_calls", "input_tokens", "output_tokens", "seconds")
    return {
        "cases": len(rows),
        "right": right,
        "accuracy": right / len(rows),
        "unflagged_errors": sum(not row["right"] and not row["flagged"] for row in rows),
        "false_alarms": sum(row["right"] and row["flagged"] for row in rows),
    } | {f"mean_{cost}": round(sum(row[cost] for row in rows) / len(rows), 2) for cost in costs}
