"""Time and memory of a grouped sum over a large CSV: python benchmarks/tables.py [--rows N]

The query runs in a process of its own, as it does once the documents are indexed.
"""

import argparse
import csv
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path

SQL = "SELECT region, SUM(amount) FROM sales GROUP BY region"


def write_sales(path, rows):
    """Returns the true sum of each region."""
    rng, sums = random.Random(1), Counter()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "date", "region", "customer", "quantity", "amount"])
        for number in range(rows):
            region, amount = f"Region {rng.randrange(12)}", Decimal(rng.randrange(10**7)) / 100
            day = f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            customer = f"Customer {rng.randrange(5000)}"
            writer.writerow(
                [f"{number:07}", day, region, customer, rng.randint(1, 99), f"{amount:,}"]
            )
            sums[region] += amount
    return sums


def measure(step, home):
    from toolrail.retrievers import KnowledgeBase
    from toolrail.tools import knowledge_domain

    kb = KnowledgeBase(home / "index.db")
    tool = knowledge_domain(kb, tables=True).tools[-1]
    wall, cpu = time.perf_counter(), time.process_time()
    print(tool.invoke(SQL) if step == "query" else kb.sync(home / "docs").added)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in kB
    print(f"{step}: {wall:.2f} s, {cpu:.2f} s of CPU, process peak {peak:.0f} MB", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        sys.exit(measure(args.step[0], Path(args.step[1])))
    with tempfile.TemporaryDirectory() as home:
        Path(home, "docs").mkdir()
        sums = write_sales(Path(home, "docs/sales.csv"), args.rows)
        for step in ("index", "query"):
            output = subprocess.check_output(
                [sys.executable, __file__, "--step", step, home], text=True
            )
    found = dict(line.split(" | ") for line in output.splitlines()[1:] if " | " in line)
    exact = sum(Decimal(found[region]) == total for region, total in sums.items())
    print(f"{exact} of {len(sums)} sums are exact")
