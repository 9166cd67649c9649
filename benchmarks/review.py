"""Reviews: their speed against a mock endpoint, and their accuracy on Kleister NDA.

    python benchmarks/review.py speed [--files 200 2000] [--seconds 1]
    python benchmarks/review.py accuracy DATA [--skip N] [--limit N] [--index FILE]
    python benchmarks/review.py agent DATA [--skip N] [--limit N] [--per-file]

The last two use `chat_model()`, and print the score so far after each file.
"""

import argparse
import json
import math
import re
import resource
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolrail.graphs import prebuilt_agent, review_graph
from toolrail.graphs.reviewing.reader import AT_ONCE
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.text.figures import read_figures
from toolrail.tools import knowledge_domain

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from chat_server import ChatServer, Reply
from reviewing import LAW, TERM, contract, over_http, write

QUESTIONS = {
    "jurisdiction": "Which state's or country's law governs the agreement?",
    "effective_date": "What is the effective date of the agreement?",
    "term": "How long is the term of the agreement?",
}
FILLER = "\n\n".join(f"Under clause {n}, each notice must be given in writing." for n in range(200))
Labelled = dict[str, dict[str, Any]]  # each file's row of the data set


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    kinds = parser.add_subparsers(required=True)
    timed = kinds.add_parser("speed", help="against a mock endpoint")
    timed.add_argument("--files", type=int, nargs="+", default=[200, 2000])
    timed.add_argument("--seconds", type=float, default=1, help="that each request takes")
    timed.set_defaults(run=speed)
    reviewed = kinds.add_parser("accuracy", help="of the review")
    reviewed.add_argument("--index", type=Path, help="keeps the cells, so that a run can resume")
    reviewed.set_defaults(run=accuracy)
    asked = kinds.add_parser("agent", help="of the agent without the tool, asked for the table")
    asked.add_argument("--per-file", action="store_true", help="ask it about one file at a time")
    asked.set_defaults(run=agent)
    for kind in (reviewed, asked):
        kind.add_argument("data", type=Path, help="the folder with dev.jsonl")
        kind.add_argument("--skip", type=int, default=0, metavar="N", help="not the first N files")
        kind.add_argument("--limit", type=int, metavar="N", help="at most N files")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        args.run(args, Path(folder))


def speed(args: argparse.Namespace, folder: Path) -> None:
    """Each review runs in a new process, so that its memory is its own."""
    print("files  seconds  of ideal  CPU ms/file  peak MB  requests  again: seconds  requests")
    for count in args.files:
        texts = {f"{n}.md": f"Contract {n}\n\n{FILLER}\n\n{contract()}" for n in range(count)}
        index = folder / f"{count}.db"
        with KnowledgeBase(index) as kb:
            kb.sync(write(folder / str(count), texts))
        with ChatServer(lambda body: Reply(over_http(body), delay=args.seconds)) as server:
            seconds, cpu, peak = in_new_process(index, server.url)
            requests = len(server.requests)
            again, _, _ = in_new_process(index, server.url)
        ideal = math.ceil(count / AT_ONCE) * args.seconds
        print(
            f"{count:5}  {seconds:7.1f}  {seconds / ideal:8.2f}  {1000 * cpu / count:11.1f}"
            f"  {peak:7.0f}  {requests:8}  {again:14.1f}  {len(server.requests) - requests:8}"
        )


def in_new_process(index: Path, url: str) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(timed_review, index, url).result()


def timed_review(index: Path, url: str) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and the process's peak memory in MB."""
    graph = review_graph(chat_model("mock", base_url=url, api_key="k"), KnowledgeBase(index))
    started, cpu = time.perf_counter(), time.process_time()
    rows = graph.invoke({"questions": [LAW, TERM]})["rows"]
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    assert all(row["cells"][0]["status"] == "found" for row in rows)
    return seconds, cpu, peak_megabytes()


def peak_megabytes() -> float:
    """On Linux, `getrusage` would count the parent's memory at the time of the fork."""
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def indexed(args: argparse.Namespace, folder: Path, index: Path) -> tuple[KnowledgeBase, Labelled]:
    with (args.data / "dev.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines][args.skip :][: args.limit]
    labelled = {f"{row['id']}.txt": row for row in rows}
    kb = KnowledgeBase(index)
    kb.sync(write(folder / "docs", {name: row["text"] for name, row in labelled.items()}))
    return kb, labelled


def accuracy(args: argparse.Namespace, folder: Path) -> None:
    """An unclear cell is right if its one answer is. Where there is no label, only absent is."""
    kb, labelled = indexed(args, folder, args.index or folder / "index.db")
    graph, score = review_graph(chat_model(), kb), Score()
    for event in graph.stream({"questions": list(QUESTIONS.values())}, stream_mode="custom"):
        if event.type != "review_row":
            continue
        name = event.row["file"]
        for field, cell in zip(QUESTIONS, event.row["cells"], strict=True):
            labels = labelled[name][field]
            is_right = cell["status"] == "absent"
            if labels:
                is_right = not cell["others"] and states(cell["answer"], field, labels)
            score.add(labels, is_right, cell["status"])
            print(f"  {name} {field}: {cell['status']} {cell['answer']!r}, label {labels}")
        print(score, flush=True)


def agent(args: argparse.Namespace, folder: Path) -> None:
    """A cell is right if the answer's text about its file states the label, anywhere.

    Where there is no label, that text must be there, and state no date or no length of time.
    """
    kb, labelled = indexed(args, folder, folder / "index.db")
    domain = knowledge_domain(kb, prefetch=True, tables=True)
    domain.always_open = True
    graph, score = prebuilt_agent(chat_model(), [domain], correct_figures=True), Score()
    questions = " ".join(QUESTIONS.values())

    def answer_to(request: str) -> str:
        answer: str = graph.invoke({"messages": [("user", request)]})["messages"][-1].text
        print(f"> {request}\n{answer}")
        return answer

    table = {}
    if not args.per_file:
        request = f"Make a table of all {len(labelled)} agreements, with a line for each file that"
        table = by_file(answer_to(f"{request} starts with its name. {questions}"))
    for name, row in labelled.items():
        text = answer_to(f"In {name}: {questions}") if args.per_file else table.get(row["id"], "")
        for field in QUESTIONS:
            is_right = bool(text) and not values_in(text, field)
            if row[field]:
                is_right = states(text, field, row[field])
            score.add(row[field], is_right)
        print(score, flush=True)


def by_file(answer: str) -> dict[str, str]:
    """The lines that name each file, and those after them that name none."""
    texts: dict[str, str] = {}
    named: list[str] = []
    for line in answer.splitlines():
        named = re.findall(r"nda\d+", line) or named
        for id_ in named:
            texts[id_] = f"{texts.get(id_, '')}\n{line}"
    return texts


def states(text: str, field: str, labels: list[str]) -> bool:
    if field == "jurisdiction":
        return any(label.casefold() in text.casefold() for label in labels)
    return any(values_in(label, field) & values_in(text, field) for label in labels)


def values_in(text: str, field: str) -> set[object]:
    """Its dates, or its lengths of time in months."""
    plain = " ".join(re.sub(r"(?i)[()]|\bday of\b", " ", text).split())
    values: set[object] = set()
    for figure in read_figures(plain):
        if field == "effective_date":
            values.update(figure.days)
        elif field == "term" and figure.unit in ("month", "year"):
            values.add(figure.value * 12 if figure.unit == "year" else figure.value)
    return values


class Score:
    def __init__(self) -> None:
        self._cells, self._right = Counter[str](), Counter[str]()
        self._started = time.perf_counter()

    def add(self, labels: list[str], is_right: bool, *kinds: str) -> None:
        for kind in ("all", "labelled" if labels else "unlabelled", *kinds):
            self._cells[kind] += 1
            self._right[kind] += is_right

    def __str__(self) -> str:
        counts = [f"{kind} {self._right[kind]}/{n}" for kind, n in sorted(self._cells.items())]
        return f"Right cells: {', '.join(counts)}. {time.perf_counter() - self._started:.0f} s"


if __name__ == "__main__":
    main()
