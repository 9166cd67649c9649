"""nDCG@10 of LangChain's stock BM25Retriever and of the knowledge base, on the same sets.

    python benchmarks/retrieval_quality.py DATA/retrieval [--semantic]

`toolrail eval retrieval` gives the same figures for one set, without the stock retriever.
"""

import argparse
import statistics
from pathlib import Path

from toolrail.models import local_embeddings
from toolrail.retrievers.evaluation import DEPTH, evaluate, ndcg, read_corpus, read_queries
from toolrail.retrievers.index.bm25_retriever import BM25Retriever

# The corpus, and the set whose queries run against it.
SETS = [(name, name) for name in ("capretrieval", "stard", "scifact", "xquad-en", "xquad-zh")]
SETS += [("xquad-en", "xquad-zh"), ("xquad-zh", "xquad-en")]


def stock(corpus, queries):
    retriever = BM25Retriever.from_documents(corpus, k=DEPTH)
    return statistics.fmean(
        ndcg([document.id for document in retriever.invoke(query.text)], query.relevant)
        for query in queries
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a folder for each set")
    parser.add_argument("--semantic", action="store_true", help="add the hybrid search (slow)")
    args = parser.parse_args()
    for passages, questions in SETS:
        corpus = read_corpus(args.data / passages / "corpus.jsonl")
        queries = read_queries(args.data / questions / "dev.jsonl")
        scores = {"stock": stock(corpus, queries), "words": evaluate(corpus, queries)["ndcg@10"]}
        if args.semantic:
            scores["hybrid"] = evaluate(corpus, queries, local_embeddings())["ndcg@10"]
        shown = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
        print(f"{questions} queries on {passages}: {shown}", flush=True)


if __name__ == "__main__":
    main()
