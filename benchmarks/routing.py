"""Routing quality, beside LangChain's BM25ToolRetriever and semantic-router.

    uv pip install --target RIVALS semantic-router==1.1.1
    python benchmarks/routing.py DATA [--semantic --packages RIVALS]

DATA holds routing/ and retrieval/. The rivals get the same texts and the same embeddings as ours,
and open their best two domains. Neither takes history, so each runs twice: on the request alone,
and with the turn before it in front. Without semantic-router, its rows are left out. It needs
older versions of openai and tokenizers than toolrail does, hence its own folder.
"""

import argparse
import json
import statistics
import sys
import tempfile
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from langchain.agents.middleware import BM25ToolRetriever
from langchain_core.embeddings import Embeddings
from langchain_core.tools import StructuredTool

from toolrail.graphs.router import Router
from toolrail.graphs.router.datasets import read_domains, read_queries
from toolrail.graphs.router.evaluation import evaluate
from toolrail.graphs.router.text import topics_of
from toolrail.models import local_embeddings
from toolrail.retrievers import KnowledgeBase, evaluation
from toolrail.tools import builtin_domains, knowledge_domain

TOOL_INTENTS = {"weather", "calculator", "date", "time"}


class EmbeddedOnce(Embeddings):
    def __init__(self):
        self.vector = cache(local_embeddings().embed_query)

    def embed_documents(self, texts):
        return [self.vector(text) for text in texts]

    def embed_query(self, text):
        return self.vector(text)


def langchain_bm25(domains):
    """Each tool gets its domain's texts too, which was the best of four ways tried."""
    tools = [
        StructuredTool(
            name=f"_{number}",
            description=" ".join([domain.description, *domain.examples, *topic]),
            args_schema={"type": "object", "properties": {}},
            metadata={"domain": domain.name},
        )
        for domain in domains
        for number, topic in enumerate(list(topics_of(domain))[-len(domain.tools) :])
    ]
    with warnings.catch_warnings(action="ignore"):  # it is in beta
        retriever = BM25ToolRetriever(k=len(tools))
    return lambda text: [
        hit.tool.metadata["domain"] for hit in retriever.retrieve(text, tools, None)
    ]


def semantic_router(domains, embeddings):
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import DenseEncoder

    class Encoder(DenseEncoder):
        def __call__(self, docs):
            return embeddings.embed_documents(docs)

    routes = [
        Route(name=domain.name, utterances=[text for topic in topics_of(domain) for text in topic])
        for domain in domains
    ]
    # Its default, the mean, scores lower on all three sets.
    router = IndexedRouter(Encoder(name="local"), routes, aggregation="sum")
    return lambda text: [choice.name for choice in router(text, limit=None)]


def score_rival(rank, rows, turns):
    first, covered, opened = [], [], []
    for row in rows:
        if row.domains:
            names = list(dict.fromkeys(rank(" ".join([*row.history, row.query][-turns:]))))[:2]
            first.append(bool(names) and names[0] in row.domains)
            covered.append(set(row.domains) <= set(names))
            opened.append(len(names))
    means = map(statistics.fmean, (first, covered, opened))
    return dict(zip(("top1", "coverage", "opened"), means, strict=True))


def compare(folder, embeddings):
    domains, rows = read_domains(folder / "domains.json"), read_queries(folder / "dev.jsonl")
    results = {"toolrail": evaluate(Router(domains), rows)}
    rivals = {"BM25ToolRetriever": langchain_bm25(domains)}
    if embeddings:
        results["toolrail, embeddings"] = evaluate(Router(domains, embeddings), rows)
        if find_spec("semantic_router"):
            rivals["semantic-router"] = semantic_router(domains, embeddings)
    for name, rank in rivals.items():
        results[name] = score_rival(rank, rows, turns=1)
        if any(row.history for row in rows):
            results[f"{name}, last turn too"] = score_rival(rank, rows, turns=2)
    print(f"{folder.name:36} top-1  coverage  opened  none when none needed  tools")
    for name, result in results.items():
        none, tools = result.get("none_when_none_needed"), result.get("tool_recall")
        print(
            f"  {name:34}{result['top1']:6.1%}{result['coverage']:10.1%}{result['opened']:8.2f}"
            + (" " * 23 if none is None else f"{none:23.1%}")
            + ("" if tools is None else f"{tools:7.1%}"),
            flush=True,
        )


def documents_vote(folder, clinc):
    """How often the knowledge domain opens beside the built-in domains."""
    groups = {
        "its own questions": [q.text for q in evaluation.read_queries(folder / "dev.jsonl")],
        "clinc150, for built-in tools": [r["query"] for r in clinc if TOOL_INTENTS & {*r["tools"]}],
        "clinc150, all": [row["query"] for row in clinc],
    }
    with tempfile.TemporaryDirectory() as home, KnowledgeBase(Path(home, "index.db")) as kb:
        kb.add_documents(evaluation.read_corpus(folder / "corpus.jsonl"))
        router = Router([knowledge_domain(kb), *builtin_domains()])
        print(f"{folder.name}: the knowledge domain opens for")
        for name, queries in groups.items():
            opens = ["knowledge" in router.route(query).domains for query in queries]
            share, first, second = map(statistics.fmean, (opens, opens[::2], opens[1::2]))
            print(f"  {name:34}{share:6.1%} of {len(opens):4}, halves {first:.1%} and {second:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--semantic", action="store_true", help="also with local_embeddings()")
    parser.add_argument("--packages", help="a folder that holds semantic-router")
    args = parser.parse_args()
    if args.packages:
        sys.path.append(args.packages)  # last, so that toolrail keeps its own versions
    for domains in sorted(args.data.glob("routing/*/domains.json")):
        compare(domains.parent, EmbeddedOnce() if args.semantic else None)
    lines = (args.data / "routing/clinc150/dev.jsonl").read_text(encoding="utf-8").splitlines()
    for name in ("stard", "xquad-en", "scifact"):
        documents_vote(args.data / "retrieval" / name, list(map(json.loads, lines)))


if __name__ == "__main__":
    main()
