"""toolrail stats: how the tools and the router are doing, and past runs."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from toolrail.cli.terminal import err, out, plain, print_json, show_table
from toolrail.cli.trace import show_call, show_result, signature
from toolrail.graphs.runlog.stats import summarise
from toolrail.graphs.settings import Settings

_EMPTY = "No runs are logged yet. `toolrail ask` and `toolrail chat` add them."


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not settings.run_log:
        err.print("The run log is switched off (TOOLRAIL_RUN_LOG), so no runs are being added.")
    log = settings.stored_runs()
    filters = _filters(args)
    if filters and (args.clear or args.run is not None or args.decisions):
        raise ValueError("The filters choose among runs, so they go only with --runs.")
    if args.count < 1:
        raise ValueError(f"--count is how many to list: give 1 or more, not {args.count}.")
    result: Any
    show: Callable[[Any], None]
    if args.clear:
        result, show = {"cleared": log.clear()}, _show_cleared
    elif args.run is not None:
        result, show = log.get(args.run), _show_run
    elif args.runs or filters:
        result = log.recent(args.count, lambda run: all(passes(run) for passes in filters))
        show = partial(_show_runs, if_none="No run matches." if filters else _EMPTY)
    elif args.decisions:
        result, show = log.decisions(args.count), _show_decisions
    else:
        result, show = summarise(log), _show_summary
    if args.json:
        print_json(result)
    else:
        show(result)
    return 0


def _filters(args: argparse.Namespace) -> list[Callable[[dict[str, Any]], bool]]:
    def holds_text(run: dict[str, Any]) -> bool:
        texts = (run[key].casefold() for key in ("question", "answer", "comment"))
        return any(args.text.casefold() in text for text in texts)

    tests: dict[str, Callable[[dict[str, Any]], bool]] = {
        "rating": lambda run: run["rating"] == args.rating,
        "user": lambda run: _person(run) == args.user,
        "since": lambda run: run["time"][:10] >= args.since,
        "until": lambda run: run["time"][:10] <= args.until,
        "text": holds_text,
        "warned": lambda run: bool(run["warnings"]),
    }
    return [test for flag, test in tests.items() if vars(args)[flag]]


def _person(run: dict[str, Any]) -> str:
    return str(run["user"] or run["caller"] or "-")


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
    if summary["ratings"]:
        out.print(f"Ratings: {_counts(summary['ratings'])}")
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


def _show_runs(runs: list[dict[str, Any]], if_none: str) -> None:
    if not runs:
        out.print(if_none)
        return
    rows = []
    for run in runs:
        origin = [run["run_id"], _when(run), _person(run)]
        outcome = [run["stop_reason"], len(run["steps"]), len(run["warnings"])]
        rows.append([*origin, *outcome, run["rating"] or "-", run["question"]])
    headings = ["Run", "Time", "Person", "Stop reason", "Calls", "Warnings", "Rating", "Question"]
    show_table(headings, rows)


def _show_decisions(decisions: list[dict[str, Any]]) -> None:
    if not decisions:
        out.print("No decisions are logged yet. Each answer to an approval adds one.")
        return
    rows = []
    for decided in decisions:
        asker = decided.get("asker") or decided.get("user") or "-"  # older records have no asker
        people = [asker, decided["caller"] or "-"]
        call = signature(decided["tool"], decided["args"])
        rows.append([_when(decided), *people, decided["decision"], decided["thread"], call])
    show_table(["Time", "Asked by", "Decided by", "Decision", "Thread", "Call"], rows)


def _show_run(run: dict[str, Any]) -> None:
    out.print(plain(f"Run {run['run_id']}, {_when(run)}: {run['question']}"), style="bold")
    known = [f"{key} {run[key]}" for key in ("thread", "model", "user", "caller") if run[key]]
    if known:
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
    for warning in run["warnings"]:
        out.print(plain(f"Warning: {warning}"), style="yellow")
    if run["rating"]:
        out.print(plain(f"Rated {run['rating']}. {run['comment']}".strip()))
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
