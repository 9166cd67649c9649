"""nDCG@10 of LangChain's stock BM25Retriever and of the knowledge base, on the same sets.

    python benchmarks/retrieval_quality.py DATA/retrieval [--semantic]

The stock retriever runs as it comes, which splits at spaces, and with jieba, as anyone with Chinese
documents would set it up. Needs `pip install jieba`. `toolrail eval retrieval` gives the knowledge
base's figures for one set.
"""

import argparse
import statistics
from pathlib import Path

import jieba

from toolrail.models import local_embeddings
from toolrail.retrievers.evaluation import DEPTH, evaluate, ndcg, read_corpus, read_queries
from toolrail.retrievers.index.bm25_retriever import BM25Retriever

# The corpus, and the set whose queries run against it.
SETS = [(name, name) for name in ("capretrieval", "stard", "scifact", "xquad-en", "xquad-zh")]
SETS += [("xquad-en", "xquad-zh"), ("xquad-zh", "xquad-en")]


def jieba_words(text):
    return [word for word in jieba.lcut(text.lower()) if any(map(str.isalnum, word))]


def stock(corpus, queries, **options):
    retriever = BM25Retriever.from_documents(corpus, k=DEPTH, **options)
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
        scores = {
            "stock": stock(corpus, queries),
            "stock with jieba": stock(corpus, queries, preprocess_func=jieba_words),
            "words": evaluate(corpus, queries)["ndcg@10"],
        }
        if args.semantic:
            scores["hybrid"] = evaluate(corpus, queries, local_embeddings())["ndcg@10"]
        shown = ", ".join(f"{name} {score:.4f}" for name, score in scores.items())
        print(f"{questions} queries on {passages}: {shown}", flush=True)


if __name__ == "__main__":
    main()
