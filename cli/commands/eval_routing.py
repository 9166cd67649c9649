"""toolrail eval routing: score the router on labelled queries."""

import argparse
from pathlib import Path

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import one_line, out, print_json
from toolrail.graphs.router import Router
from toolrail.graphs.router.datasets import read_domains, read_queries
from toolrail.graphs.router.evaluation import evaluate
from toolrail.graphs.settings import Settings
from toolrail.tools.domain import only

_PAIRS_SHOWN = 10


def run(args: argparse.Namespace, settings: Settings) -> int:
    path = Path(args.data)
    path = path / "dev.jsonl" if path.is_dir() else path
    rows = read_queries(path)
    beside = path.with_name("domains.json")
    own = [args.tools, args.mcp, args.sql, args.docs]
    if args.domains_file or (beside.is_file() and not any(own)):
        source = str(args.domains_file or beside)
        domains = read_domains(Path(source))
        domains = only(domains, settings.only) if args.only else domains
    else:
        source = "your toolset"
        with progress_bars() as progress:
            domains = settings.domains(progress)
    result = evaluate(Router(domains, settings.embeddings()), rows)
    if args.json:
        print_json(result)
        return 0

    mode = "words and meaning" if settings.semantic else "words only"
    out.print(one_line(f"{len(rows)} queries, {len(domains)} domains of {source}, {mode}", 400))
    out.print(f"Top-1     {result['top1']:.1%}")
    out.print(f"Coverage  {result['coverage']:.1%}")
    out.print(f"Opened    {result['opened']:.2f} on average")
    if "tool_recall" in result:
        share, offered = result["tool_recall"], result["tools_offered"]
        out.print(f"Tools     {share:.1%} of those needed are offered, {offered:.1f} on average")
    share = result["none_when_none_needed"]
    if share is not None:
        out.print(f"Nothing   opened for {share:.1%} of the queries that need no tool")
    out.print(f"Median    {result['median_ms']:.2f} ms")
    if result["confused"]:
        out.print("\nMost confused", style="bold")
    for pair in result["confused"][:_PAIRS_SHOWN]:
        line = f"{pair['domain']} taken for {pair['taken_for']}: {pair['example']}"
        out.print(f"{pair['count']:5}  {one_line(line, 120)}")
    return 0
