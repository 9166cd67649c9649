"""Speed and memory of the index at 100,000 passages, beside rank-bm25 and bm25s.

    python benchmarks/retrieval_speed.py DATA/retrieval/stard [--passages N] [--queries N]

Passages are random runs of the set's sentences, written as Markdown files; the queries are the
set's own. All engines get the same terms. Each runs in its own process, and times are CPU time,
except where disk writes matter. Needs `pip install bm25s`, and Linux for the memory figures.
"""

import argparse
import json
import math
import random
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from toolrail.documents.readers.files import read_file
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.evaluation import read_corpus, read_queries
from toolrail.retrievers.index.bm25 import K1, B, query_weights
from toolrail.retrievers.tokenizer import tokenize

PASSAGES_PER_FILE = 50


def file_text(sentences, seed):
    """Each passage has a heading of its own, so the vocabulary grows with the corpus."""
    rng = random.Random(seed)
    sections = []
    for number in range(PASSAGES_PER_FILE):
        text = ""
        while len(text) + len(sentence := rng.choice(sentences)) < 480:
            text += sentence + " "
        sections.append(f"# n{seed}x{number}\n{text}\n")
    return "".join(sections)


def write_corpus(folder, sentences, passages):
    folder.mkdir()
    for number in range(passages // PASSAGES_PER_FILE):
        (folder / f"{number}.md").write_text(file_text(sentences, number), "utf-8")
    time.sleep(2)  # sync does not trust the times of a file that is newer


def timed(work, *args, clock=time.process_time):
    started = clock()
    result = work(*args)
    return (clock() - started) * 1000, result


def query_times(search, queries):
    times, results = zip(*(timed(search, query) for query in queries), strict=True)
    return {"p50_ms": np.percentile(times, 50), "p95_ms": np.percentile(times, 95)}, results


def peak_mb():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def run_toolrail(folder, queries, sentences):
    path = folder.with_suffix(".db")
    tokenize("预热 warm")
    with KnowledgeBase(path) as kb:
        build_ms, _ = timed(kb.sync, folder)
    open_ms, kb = timed(KnowledgeBase, path)
    first_ms, _ = timed(kb.search, queries[0])
    figures, results = query_times(lambda query: [d.id for d in kb.search(query, 10)], queries)

    def change(number, rewrite):
        file = folder / f"{number}.md"
        original = file.read_text("utf-8")
        file.write_text(rewrite(original), "utf-8")
        elapsed, report = timed(kb.sync, folder, clock=time.perf_counter)
        assert report.updated == [file.name]
        file.write_text(original, "utf-8")
        kb.sync(folder)
        return elapsed

    edits = [change(n, lambda text: text + "One more sentence.") for n in range(7)]
    rewrites = [change(n, lambda _, n=n: file_text(sentences, -n - 1000_000)) for n in range(7)]
    return figures | {
        "build_s": build_ms / 1000,
        "reopen_ms": open_ms,
        "reopen_and_query_ms": open_ms + first_ms,
        "edited_file_ms": statistics.median(edits),
        "rewritten_file_ms": statistics.median(rewrites),
        "peak_mb": peak_mb(),
        "disk_mb": path.stat().st_size / 2**20,
    }, results


def tokenized(folder):
    ids, terms = [], []
    for file in folder.iterdir():
        sections = read_file(file.name, file.read_bytes()).sections
        for number, text in enumerate((t for cut in sections for t in cut.passages()), 1):
            ids.append(f"{file.name}#{number}")
            terms.append(list(map(sys.intern, tokenize(text))))
    return ids, terms


def run_rank_bm25(folder, queries):
    from rank_bm25 import BM25Okapi

    class LuceneIdf(BM25Okapi):
        def _calc_idf(self, holders):
            for term, n in holders.items():
                self.idf[term] = math.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5))

    def search(query):
        weights = query_weights(tokenize(query))
        scores = sum(weight * model.get_scores([term]) for term, weight in weights.items())
        return [ids[row] for row in np.argsort(-scores)[:10] if scores[row] > 0]

    read_ms, (ids, corpus) = timed(tokenized, folder)
    build_ms, model = timed(lambda: LuceneIdf(corpus, k1=K1, b=B))
    model.doc_len = np.array(model.doc_len)  # or each call would convert it again
    figures, results = query_times(search, queries)
    return figures | {"build_s": (read_ms + build_ms) / 1000, "peak_mb": peak_mb()}, results


def run_bm25s(folder, queries):
    import bm25s

    read_ms, (_, corpus) = timed(tokenized, folder)
    model = bm25s.BM25(k1=K1, b=B)
    build_ms, _ = timed(lambda: model.index(corpus, show_progress=False))
    figures, _ = query_times(
        lambda query: model.retrieve([tokenize(query)], k=10, show_progress=False), queries
    )
    return figures | {"build_s": (read_ms + build_ms) / 1000, "peak_mb": peak_mb()}, None


def alone(name, work, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures, results = process.submit(work, *args).result()
    print(name, json.dumps({key: round(value, 1) for key, value in figures.items()}), flush=True)
    return figures, results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with corpus.jsonl and dev.jsonl")
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=40)
    args = parser.parse_args()
    text = "\n".join(d.page_content for d in read_corpus(args.data / "corpus.jsonl"))
    sentences = [s for s in re.split(r"(?<=[。；])|(?<=\.) |\n", text) if 5 < len(s) < 200]
    queries = [query.text for query in read_queries(args.data / "dev.jsonl")][: args.queries]
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_corpus(small, sentences, args.passages // 10)
        write_corpus(large, sentences, args.passages)
        tenth, _ = alone("toolrail, a tenth", run_toolrail, small, queries, sentences)
        ours, found = alone("toolrail", run_toolrail, large, queries, sentences)
        reference, exact = alone("rank-bm25", run_rank_bm25, large, queries)
        alone("bm25s", run_bm25s, large, queries)
    shared = sum(len(set(a) & set(b)) for a, b in zip(found, exact, strict=True))
    print(f"median query: {reference['p50_ms'] / ours['p50_ms']:.0f} times faster than rank-bm25")
    print(f"exact top 10: {shared / sum(map(len, exact)):.1%}")
    print(f"build time: {ours['build_s'] / tenth['build_s']:.1f} times that of a tenth")


if __name__ == "__main__":
    main()
