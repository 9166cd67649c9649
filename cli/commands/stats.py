"""toolrail stats: how the tools and the router are doing, and past runs."""

import argparse
from collections.abc import Callable
from typing import Any

from toolrail.cli.terminal import err, out, plain, print_json, show_table
from toolrail.cli.trace import show_call, show_result, signature
from toolrail.graphs.runlog import RunLog
from toolrail.graphs.runlog.stats import summarise
from toolrail.graphs.settings import Settings

_EMPTY = "No runs are logged yet. `toolrail ask` and `toolrail chat` add them."


def run(args: argparse.Namespace, settings: Settings) -> int:
    if settings.run_log is None:
        err.print("The run log is switched off (TOOLRAIL_RUN_LOG), so no runs are being added.")
    log = RunLog(settings.run_log or settings.home / "runs.db")
    result: Any
    show: Callable[[Any], None]
    if args.clear:
        result, show = {"cleared": log.clear()}, _show_cleared
    elif args.run is not None:
        result, show = log.get(args.run), _show_run
    elif args.runs:
        result, show = log.recent(), _show_runs
    elif args.decisions:
        result, show = log.decisions(), _show_decisions
    else:
        result, show = summarise(log), _show_summary
    if args.json:
        print_json(result)
    else:
        show(result)
    return 0


def _show_cleared(result: dict[str, int]) -> None:
    out.print(f"Runs erased: {result['cleared']:,}.")


def _show_summary(summary: dict[str, Any]) -> None:
    if not summary["runs"]:
        out.print(_EMPTY)
        return
    p50, p95 = _time(summary["p50_seconds"]), _time(summary["p95_seconds"])
    missed = f" ({_counts(summary['missed_domains'])})" if summary["router_misses"] else ""
    out.print(f"Runs: {summary['runs']:,} (p50 {p50}, p95 {p95})")
    out.print(f"Tokens: {_tokens(summary)}")
    out.print(f"Stop reasons: {_counts(summary['stop_reasons'])}")
    if summary["decisions"]:
        out.print(f"Decisions: {_counts(summary['decisions'])}")
    out.print(f"Router misses: {summary['router_misses']:,}{missed}")
    if summary["tools"]:
        out.print()
        show_table(
            ["Tool", "Offered", "Calls", "Call rate", "Success", "p50", "p95", "Commonest error"],
            [_tool_row(tool) for tool in summary["tools"]],
        )
    for label, key in (("Never called", "never_called"), ("Often failing", "often_failing")):
        if summary[key]:
            out.print(plain(f"\n{label}: {', '.join(summary[key])}"))


def _tool_row(tool: dict[str, Any]) -> list[str]:
    return [
        tool["name"],
        *(f"{tool[key]:,}" for key in ("offered", "calls")),
        *(_share(tool[key]) for key in ("call_rate", "success_rate")),
        *(_time(tool[key]) for key in ("p50_seconds", "p95_seconds")),
        tool["commonest_error"] or "",
    ]


def _show_runs(runs: list[dict[str, Any]]) -> None:
    if not runs:
        out.print(_EMPTY)
        return
    rows = [
        [run["id"], _when(run), run["stop_reason"], len(run["steps"]), run["question"]]
        for run in runs
    ]
    show_table(["Run", "Time", "Stop reason", "Calls", "Question"], rows)


def _show_decisions(decisions: list[dict[str, Any]]) -> None:
    if not decisions:
        out.print("No decisions are logged yet. Each answer to an approval adds one.")
        return
    rows = [
        [_when(d), d["caller"] or "-", d["decision"], d["thread"], signature(d["tool"], d["args"])]
        for d in decisions
    ]
    show_table(["Time", "Caller", "Decision", "Thread", "Call"], rows)


def _show_run(run: dict[str, Any]) -> None:
    out.print(plain(f"Run {run['id']}, {_when(run)}: {run['question']}"), style="bold")
    if known := [f"{key} {run[key]}" for key in ("thread", "model", "caller") if run[key]]:
        out.print(plain(", ".join(known)), style="dim")
    missed = f" (missed: {', '.join(run['missed'])})" if run["missed"] else ""
    out.print(plain(f"Route: {', '.join(run['domains']) or 'no domain'}{missed}"))
    for step in run["steps"]:
        show_call(out, step["tool"], step.get("args", {}))
        show_result(out, step["status"], step.get("result", ""))
    for decided in run["decisions"]:
        by = f" by {decided['caller']}" if decided["caller"] else ""
        out.print(plain(f"Decision on {decided['tool']}: {decided['decision']}{by}"))
    out.print(plain(run["answer"]))
    tokens = _tokens(run, "tokens in")
    out.print(plain(f"{run['stop_reason']}, {_time(run['seconds'])}, {tokens}"), style="dim")


def _tokens(figures: dict[str, Any], label: str = "in") -> str:
    cached = f" ({figures['cached_tokens']:,} cached)" if figures["cached_tokens"] else ""
    read, written = figures["input_tokens"] or 0, figures["output_tokens"] or 0
    return f"{read:,} {label}{cached}, {written:,} out"


def _counts(counts: dict[str, int]) -> str:
    return plain(", ".join(f"{name} {count:,}" for name, count in counts.items()))


def _when(run: dict[str, Any]) -> str:
    return str(run["time"])[:16].replace("T", " ")


def _share(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
