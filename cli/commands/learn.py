"""toolrail learn: make examples of the logged questions whose tool the router had missed."""

import argparse

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import one_line, out, print_json
from toolrail.graphs.router.learning import learn
from toolrail.graphs.settings import Settings
from toolrail.tools.examples import ExampleFile

_LATEST_RUNS = 10_000


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not settings.run_log:
        raise ValueError("There is no log to learn from. Set TOOLRAIL_RUN_LOG=on.")
    path = settings.examples_file
    file = ExampleFile.read(path) if path.exists() else ExampleFile()
    with progress_bars() as progress:
        domains = settings.untaught_domains(progress)
    runs = settings.stored_runs().recent(_LATEST_RUNS)
    if added := learn(runs, domains, file):
        file.write(path)
    if args.json:
        learnt = [{"tool": tool, "question": question} for tool, question in added]
        print_json({"file": str(path), "learnt": learnt})
        return 0
    for tool, question in added:
        out.print(one_line(f"{tool}: {question}", 400))
    if added:
        out.print(f"Examples added to {path}: {len(added)}. Read them before you commit the file.")
    else:
        out.print(f"Nothing new to learn about these tools. Runs read: {len(runs)}.")
    return 0
