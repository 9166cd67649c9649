"""Recall@4 for the later questions of MTRAG's conversations, with no model.

    python benchmarks/follow_ups.py DATA/answers/mtrag

The weights of earlier turns were chosen on one half of the conversations.
"""

import argparse
import json
import statistics
import tempfile
import zlib
from pathlib import Path

from langchain_core.documents import Document

from toolrail.graphs import handbuilt_agent, rag_pipeline
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import knowledge_domain


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def half(row):
    return ["tuned", "other"][zlib.crc32(row["history"][0]["text"].encode()) % 2]


def recall(graph, row, history):
    messages = [*((turn["role"], turn["text"]) for turn in history), ("user", row["question"])]
    found = [source["id"] for source in graph.invoke({"messages": messages})["sources"]]
    return len(set(found[:4]) & set(row["relevant"])) / len(row["relevant"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with docs.jsonl and dev.jsonl")
    data = parser.parse_args().data
    rows = [row for row in read(data / "dev.jsonl") if row["relevant"]]
    later = [row for row in rows if row["history"]]
    # An opening question, asked at the end of a conversation about something else.
    changes = [
        (row, other["history"])
        for row in rows
        if not row["history"]
        for other in later[::10]
        if other["collection"] != row["collection"]
    ]
    model = ScriptedModel(lambda messages: "Noted.")
    with tempfile.TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "index.db")) as kb:
        passages = read(data / "docs.jsonl")
        kb.add_documents(Document(f"{p['title']}\n{p['text']}", id=p["id"]) for p in passages)
        rag = rag_pipeline(model, kb)
        agent = handbuilt_agent(model, [knowledge_domain(kb, prefetch=True)])
        ways = {"question alone": (rag, False), "rag": (rag, True), "prefetch": (agent, True)}
        for name, (graph, remembers) in ways.items():
            scores = {"tuned": [], "other": []}
            for row in later:
                scores[half(row)].append(recall(graph, row, row["history"] * remembers))
            scores["all"] = scores["tuned"] + scores["other"]
            scores["new subject"] = [recall(graph, row, past * remembers) for row, past in changes]
            shown = (f"{part} {statistics.fmean(s):.3f} ({len(s)})" for part, s in scores.items())
            print(f"{name}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
