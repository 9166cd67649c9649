"""How well the search ranks a corpus for labelled queries."""

import json
import math
import statistics
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from toolrail.documents.decoding import decode
from toolrail.documents.progress import Progress
from toolrail.retrievers.knowledge_base import KnowledgeBase

DEPTH = 10


class Query(NamedTuple):
    id: str
    text: str
    relevant: dict[str, float]  # passage id: a grade above zero


def evaluate(
    corpus: Sequence[Document],
    queries: Sequence[Query],
    embeddings: Embeddings | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Means over the queries that have a relevant passage, from an index made for this run."""
    judged = [query for query in queries if query.relevant]
    known = {document.id for document in corpus}
    relevant: set[str] = set()
    for query in judged:
        relevant.update(query.relevant)
    if relevant.isdisjoint(known):
        raise ValueError('No query names a passage of the corpus under "relevant". Check the ids.')
    gains, recalls, ranks, seconds = [], [], [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        KnowledgeBase(Path(folder, "index.db"), embeddings) as kb,
    ):
        kb.add_documents(corpus, progress)
        for done, query in enumerate(judged, 1):
            started = time.perf_counter()
            found = [str(document.id) for document in kb.search(query.text, DEPTH)]
            seconds.append(time.perf_counter() - started)
            hits = [rank for rank, id_ in enumerate(found, 1) if id_ in query.relevant]
            gains.append(ndcg(found, query.relevant))
            recalls.append(len(hits) / len(query.relevant))
            ranks.append(1 / hits[0] if hits else 0.0)
            if progress:
                progress("Searching", done, len(judged))
    return {
        "passages": len(corpus),
        "queries": len(judged),
        "ndcg@10": round(statistics.fmean(gains), 4),
        "recall@10": round(statistics.fmean(recalls), 4),
        "mrr@10": round(statistics.fmean(ranks), 4),
        "median_ms": round(statistics.median(seconds) * 1000, 2),
        "missed": [query.id for query, rank in zip(judged, ranks, strict=True) if not rank],
        "unknown_ids": sorted(relevant - known),
    }


def ndcg(found: Sequence[str], relevant: Mapping[str, float]) -> float:
    """nDCG@10 with linear gain."""

    def gain(grades: Sequence[float]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:DEPTH], 1))

    ideal = sorted(relevant.values(), reverse=True)
    return gain([relevant.get(id_, 0) for id_ in found]) / gain(ideal)


def read_corpus(path: Path) -> list[Document]:
    """Lines of {id, title?, text}. Each is one passage, title first."""
    corpus: dict[str, Document] = {}
    for number, row in _rows(path):
        if not isinstance(row.get("id"), str | int) or not isinstance(row.get("text"), str):
            raise ValueError(f'{path}, line {number}: each line needs an "id" and a "text".')
        id_ = str(row["id"])
        if id_ in corpus:
            raise ValueError(f"{path}, line {number}: the id {id_!r} is used twice.")
        title = f"{row['title']}\n" if row.get("title") else ""
        corpus[id_] = Document(title + row["text"], id=id_)
    return list(corpus.values())


def read_queries(path: Path) -> list[Query]:
    """Lines of {id?, query, relevant: {id: grade}}. A list of ids gives each the grade 1."""
    queries = []
    for number, row in _rows(path):
        grades = row.get("relevant")
        if isinstance(grades, list):
            grades = dict.fromkeys(map(str, grades), 1)
        if not (
            isinstance(row.get("query"), str)
            and isinstance(grades, dict)
            and all(isinstance(g, int | float) and math.isfinite(g) for g in grades.values())
        ):
            raise ValueError(
                f'{path}, line {number}: each line needs a "query", '
                'and "relevant" as {"passage id": grade}.'
            )
        relevant = {id_: grade for id_, grade in grades.items() if grade > 0}
        queries.append(Query(str(row.get("id", number)), row["query"], relevant))
    return queries


def _rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON Lines file, after its line number."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. docs/knowledge.md gives the format.")
    try:
        lines = decode(path.read_bytes()).split("\n")
    except ValueError as error:
        raise ValueError(f"{path}: {error}.") from None
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = json.loads(line, strict=False)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise ValueError(f"{path}, line {number}: not a JSON object. Put one on each line.")
            yield number, row
