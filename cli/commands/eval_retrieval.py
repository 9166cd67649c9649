"""toolrail eval retrieval: score the search on labelled queries."""

import argparse
from pathlib import Path

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import one_line, out, print_json, show_warning
from toolrail.graphs.settings import Settings
from toolrail.retrievers.evaluation import evaluate, read_corpus, read_queries


def run(args: argparse.Namespace, settings: Settings) -> int:
    folder = Path(args.data)
    corpus = read_corpus(folder / "corpus.jsonl")
    path = Path(args.queries or folder / "dev.jsonl")
    queries = read_queries(path if path.exists() or not args.queries else folder / path)
    with progress_bars() as progress:
        result = evaluate(corpus, queries, settings.embeddings(), progress)
    unknown = result["unknown_ids"]
    if unknown:
        show_warning(f"Relevant ids that the corpus lacks count as misses: {', '.join(unknown)}")
    unjudged = len(queries) - result["queries"]
    if unjudged:
        show_warning(f"Queries left out for having no relevant passage: {unjudged}.")
    if args.json:
        print_json(result)
        return 0
    mode = "words and meaning" if settings.semantic else "words only"
    out.print(f"{result['queries']} queries, {result['passages']} passages, {mode}")
    for name in ("nDCG@10", "Recall@10", "MRR@10"):
        out.print(f"{name:10} {result[name.lower()]:.4f}")
    out.print(f"{'Median':10} {result['median_ms']:.1f} ms")
    missed = result["missed"]
    if missed:
        out.print(one_line(f"Nothing relevant found for {len(missed)}: {', '.join(missed)}"))
    return 0
