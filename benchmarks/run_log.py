"""The CPU time to log a run, and to summarise 100,000: python benchmarks/run_log.py"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from toolrail.graphs.runlog import Run, RunLog

DOMAINS = {f"domain_{d}": [f"tool_{d}_{t}" for t in range(5)] for d in range(12)}


def synthetic_run(rng: random.Random) -> Run:
    """One to three of 12 domains, and two calls on average, of which a tenth fail."""
    opened = rng.sample(list(DOMAINS), rng.randint(1, 3))
    offered = [tool for domain in opened for tool in DOMAINS[domain]]
    steps = [
        {"tool": rng.choice(offered), "args": {"query": "annual leave"}, "seconds": rng.random()}
        | (
            {"status": "error", "result": f"There is no order {rng.randrange(10**6)}."}
            if rng.random() < 0.1
            else {"status": "ok", "result": "A passage of text. " * 25}
        )
        for _ in range(rng.randint(0, 4))
    ]
    question, answer = "A question? " * 5, "An answer. " * 20
    return Run(question, answer, opened, [], offered, steps, "answered", 900, 80, rng.random() * 9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--home", type=Path, help="keep the log here, and add only what it lacks")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = RunLog((args.home or Path(scratch)) / "runs.db")
        rng, writes = random.Random(0), []
        for _ in range(args.runs - sum(run["id"] for run in log.recent(1))):
            run, started = synthetic_run(rng), time.process_time()
            log.record(run)
            writes.append(time.process_time() - started)
        if writes:
            print(f"record: median {statistics.median(writes) * 1000:.1f} ms")
        print(f"file: {log.path.stat().st_size / 1e6:.0f} MB")

        command = [Path(sys.executable).with_name("toolrail"), "stats", "--json"]
        environment = os.environ | {"TOOLRAIL_HOME": str(log.path.parent)}
        for _ in range(5):
            started = sum(os.times()[2:4])
            runs = json.loads(subprocess.check_output(command, env=environment))["runs"]
            print(f"toolrail stats: {runs:,} runs in {sum(os.times()[2:4]) - started:.2f} s")


if __name__ == "__main__":
    main()
