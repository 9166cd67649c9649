"""toolrail eval answers: grade the agent on your own questions."""

import argparse
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from toolrail.cli.terminal import err, one_line, out, print_json, show_table
from toolrail.graphs.evaluation.cases import Case, add_case, read_cases
from toolrail.graphs.runlog.masking import masked
from toolrail.graphs.settings import Settings

_LONGEST_TEXT = 20_000  # more than a result that the model sees
_COLUMNS = {
    "cases": "Cases",
    "right": "Right",
    "unflagged_errors": "Wrong, no warning",
    "false_alarms": "Right, warned",
    "mean_model_calls": "Model calls",
    "mean_input_tokens": "Tokens in",
    "mean_output_tokens": "Tokens out",
    "mean_seconds": "Seconds",
}


def run(args: argparse.Namespace, settings: Settings) -> int:
    if args.add_run is not None:
        logged = settings.stored_runs().get(args.add_run)
        case = add_case(args.file, logged, args.expect or (), args.forbid or ())
        print_json(case.model_dump(exclude_defaults=True))
        err.print(one_line(f"Added to {args.file}. Check that it expects the right answer."))
        return 0
    if args.expect or args.forbid:
        raise ValueError("--expect and --forbid describe a logged run. Name it with --add-run.")
    if not 0 <= args.floor <= 1:
        raise ValueError(f"--floor is a share from 0 to 1, such as 0.8, not {args.floor:g}.")
    cases = read_cases(args.file)
    for case in cases:
        _check_context(case, settings)
    from toolrail.graphs.evaluation.grading import grade, report

    kept = args.results or _unfinished(args, settings)
    rows = []
    for case, result in _answers(cases, kept, args, settings.model_copy(update={"run_log": False})):
        row = grade(case, result)
        rows.append(row)
        verdict = "right" if row["right"] else f"WRONG ({'; '.join(row['faults'])})"
        err.print(one_line(f"{len(rows)}/{len(cases)} {verdict}: {case.question}", 300))
        if not row["right"]:
            err.print(f"  {one_line(row['answer'], 300)}", style="dim")
    if not args.results:
        kept.unlink()

    totals = report(rows)
    if args.json:
        print_json(totals | {"results": rows})
    else:
        _show_totals(totals)
    if totals["accuracy"] < args.floor:
        err.print(f"The accuracy is below the floor of {args.floor:.0%}.", style="red")
        return 1
    return 0


def _show_totals(totals: dict[str, Any]) -> None:
    kinds = list(totals["kinds"].items()) if len(totals["kinds"]) > 1 else []
    table = []
    for kind, figures in [*kinds, ("all", totals)]:
        table.append([kind, *(f"{figures[key]:g}" for key in _COLUMNS)])
    show_table(["Kind", *_COLUMNS.values()], table)
    out.print(f"\nAccuracy: {totals['accuracy']:.0%}. Calls, tokens and seconds are means.")


def _answers(
    cases: list[Case], kept: Path, args: argparse.Namespace, settings: Settings
) -> Iterator[tuple[Case, dict[str, Any]]]:
    """Each case's result: from the file if it is there, else from the agent, and then kept."""
    from langgraph.checkpoint.memory import InMemorySaver

    from toolrail.cli.agent import Agent, build_agent
    from toolrail.cli.trace import Trace
    from toolrail.graphs.evaluation.grading import ask, grade

    @lru_cache(maxsize=1)
    def agent_for(docs: str | None) -> Agent:
        own = settings
        if docs:
            own = settings.model_copy(update={"docs": [args.file.parent / docs], "groups": {}})
        return build_agent(own, InMemorySaver())

    def as_served(case: Case) -> Case:
        """A person has the rights that the server would give them now."""
        if case.docs or not case.context.keys() & {"user", "groups"}:
            return case
        groups = settings.checked_groups()
        theirs = groups.of(case.context.get("user", ""), case.context.get("groups", ()))
        rights = groups.rights(theirs, agent_for(None).domains)
        return case.model_copy(update={"context": rights | case.context})

    if kept.exists() and kept.samefile(args.file):
        raise ValueError("--results names the file of cases. Give it a file of its own.")
    with open(kept, "a+", encoding="utf-8", opener=_private) as file:
        done = _read_kept(file)
        if done:
            err.print(f"Answers kept from an earlier run: {len(done)}.", style="dim")
        for case in cases:
            result = done.get(case.key())
            if not result:
                with redirect_stdout(sys.stderr):  # a tool's print() is no part of the report
                    agent = agent_for(case.docs)
                    with Trace(quiet=True).working():
                        result = ask(agent.graph, as_served(case))
                texts = {key: masked(result[key], _LONGEST_TEXT) for key in ("answer", "steps")}
                result = grade(case, result | texts) | {"key": case.key()}
                print(json.dumps(result, ensure_ascii=False, default=str), file=file, flush=True)
            yield case, result


def _read_kept(file: IO[str]) -> dict[str, dict[str, Any]]:
    """The results in the file, by their case's key. It leaves the file ready for a new line."""
    done = {}
    file.seek(0)
    for line in file:
        with suppress(ValueError, LookupError, TypeError):  # a line cut short by a kill
            row = json.loads(line)
            done[row["key"]] = row
        if not line.endswith("\n"):
            file.write("\n")
    return done


def _check_context(case: Case, settings: Settings) -> None:
    """A misspelt group would see nothing, and so pass every test of what it must not see."""
    named = case.context.get("groups", [])
    if not settings.groups:
        return
    if not isinstance(named, list) or not set(map(str, named)) <= set(settings.groups):
        raise ValueError(
            f"The case {case.question!r} names the groups {named!r}."
            f" Give a list of these: {', '.join(settings.groups)}."
        )


def _unfinished(args: argparse.Namespace, settings: Settings) -> Path:
    """Where this very command keeps its answers until it has them all."""
    command = [args.file.resolve(), settings]
    folder = settings.home / "evaluations"
    for each in (settings.home, folder):
        each.mkdir(0o700, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(ascii(command).encode()).hexdigest()[:16]}.jsonl"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
