"""What the run log says about each tool, and about the runs as a whole."""

import json
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from toolrail.graphs.runlog import RunLog
from toolrail.graphs.runlog.schema import Tables

# A call that was refused, repeated or never finished says nothing about whether the tool works.
_FAILED = ("error", "timeout", "invalid")
_RAN = ("ok", "error", "timeout")
_OFTEN = 0.25
_DETAILS = re.compile(r"""'[^']*'|"[^"]*"|(?<!HTTP )\b\d[\d.]*""")


@dataclass
class _Usage:
    calls: int = 0
    successes: int = 0
    runs: set[int] = field(default_factory=set)
    seconds: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)


def summarise(log: RunLog) -> dict[str, Any]:
    """The figures that `toolrail stats --json` prints. A figure with no data is None."""
    with log.reading() as db:
        runs, input_tokens, output_tokens, cached_tokens, misses = db.execute(
            "SELECT count(*), sum(input_tokens), sum(output_tokens), sum(cached_tokens),"
            " count(nullif(missed, '[]')) FROM {runs}"
        ).fetchone()
        decisions = Counter(_column(db, "SELECT decision FROM {decisions}"))
        ratings = Counter(_column(db, "SELECT rating FROM {feedback} WHERE rating IS NOT NULL"))
        seconds = _column(db, "SELECT seconds FROM {runs} WHERE seconds IS NOT NULL")
        stop_reasons = Counter(_column(db, "SELECT stop_reason FROM {runs}"))
        offered, missed = _count_names(db, "offered"), _count_names(db, "missed")
        usage = _usage(db)
    names = sorted({*offered, *usage}, key=lambda name: (-usage[name].calls, name))
    tools = [_tool_figures(name, offered[name], usage[name]) for name in names]
    return {
        "runs": runs,
        "input_tokens": int(input_tokens or 0),
        "output_tokens": int(output_tokens or 0),
        "cached_tokens": int(cached_tokens or 0),
        **_percentiles(seconds),
        "stop_reasons": dict(stop_reasons.most_common()),
        "decisions": dict(decisions.most_common()),
        "ratings": dict(ratings.most_common()),
        "router_misses": misses,
        "missed_domains": dict(missed.most_common()),
        "tools": tools,
        "never_called": [tool["name"] for tool in tools if not tool["calls"]],
        "often_failing": [tool["name"] for tool in tools if _fails_often(tool)],
    }


def _fails_often(tool: dict[str, Any]) -> bool:
    return bool(tool["failures"] >= 2 and tool["success_rate"] <= 1 - _OFTEN)


def _column(db: Tables, query: str) -> list[Any]:
    return [row[0] for row in db.execute(query)]


def _count_names(db: Tables, column: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    # The same few lists come up again and again, so each is parsed once.
    for names, runs in Counter(_column(db, f"SELECT {column} FROM {{runs}}")).items():
        for name in json.loads(names):
            counts[name] += runs
    return counts


def _usage(db: Tables) -> defaultdict[str, _Usage]:
    tools: defaultdict[str, _Usage] = defaultdict(_Usage)
    for run, name, status, seconds, error in db.execute("SELECT * FROM {calls}"):
        usage = tools[name]
        usage.calls += 1
        if status != "not_allowed":
            usage.runs.add(run)
        if status == "ok":
            usage.successes += 1
        elif status in _FAILED:
            usage.errors[error or status] += 1
        if status in _RAN and seconds is not None:
            usage.seconds.append(seconds)
    return tools


def _tool_figures(name: str, offered: int, usage: _Usage) -> dict[str, Any]:
    failures = usage.errors.total()
    tried = usage.successes + failures
    return {
        "name": name,
        "offered": offered,
        "calls": usage.calls,
        "call_rate": min(1.0, len(usage.runs) / offered) if offered else None,
        "failures": failures,
        "success_rate": usage.successes / tried if tried else None,
        **_percentiles(usage.seconds),
        "commonest_error": _commonest(usage.errors),
    }


def _percentiles(seconds: list[float]) -> dict[str, float | None]:
    """By nearest rank, so each is a time that was really measured."""
    ordered = sorted(seconds)
    if not ordered:
        return {"p50_seconds": None, "p95_seconds": None}
    median = ordered[math.ceil(len(ordered) * 50 / 100) - 1]
    slow = ordered[math.ceil(len(ordered) * 95 / 100) - 1]
    return {"p50_seconds": median, "p95_seconds": slow}


def _commonest(errors: Counter[str]) -> str | None:
    """Messages that differ only in numbers or quoted values are one error."""
    kinds: Counter[str] = Counter()
    example: dict[str, str] = {}
    for message, count in errors.most_common():
        kind = _DETAILS.sub("", message)
        kinds[kind] += count
        example.setdefault(kind, message)
    return example[kinds.most_common(1)[0][0]] if kinds else None
