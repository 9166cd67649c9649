"""Turn a public set into cases for `toolrail eval answers`, with the documents that they need."""

import argparse
import json
import random
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of XQuAD or of TAT-QA")
    parser.add_argument("out", type=Path, help="a folder for cases.jsonl and the documents")
    add_sampling(parser, 30)
    args = parser.parse_args()
    convert = xquad if (args.data / "corpus.jsonl").exists() else tatqa
    cases = sample(convert(args.data, args.out), args)
    lines = "".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases)
    write(args.out / "cases.jsonl", lines)


def xquad(data: Path, out: Path) -> list[Row]:
    """Every question is asked of all the paragraphs."""
    for row in read_rows(data / "corpus.jsonl"):
        write(out / "docs" / f"{row['id']}.txt", row["text"])
    return [
        {"id": row["id"], "question": row["query"], "expect": [row["answers"]], "docs": "docs"}
        for row in read_rows(data / "dev.jsonl")
    ]


def tatqa(data: Path, out: Path) -> list[Row]:
    """The arithmetic questions, each of its own report."""
    for row in read_rows(data / "docs.jsonl"):
        write(out / row["id"] / "report.md", row["text"])
    return [
        {"id": row["id"], "question": row["question"], "expect": row["answer"], "docs": row["doc"]}
        for row in read_rows(data / "dev.jsonl")
        if row["type"] == "arithmetic"
    ]


def add_sampling(parser: argparse.ArgumentParser, count: int) -> None:
    parser.add_argument("-n", type=int, default=count, help="how many rows to take")
    parser.add_argument("--tuning", action="store_true", help="take them from the other half")


def sample(rows: list[Row], args: argparse.Namespace) -> list[Row]:
    """Prompts are tuned on one half of the shuffled rows, and reported on the other."""
    shuffled = random.Random(0).sample(rows, len(rows))
    return shuffled[int(args.tuning) :: 2][: args.n]


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
