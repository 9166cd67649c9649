"""Turn WikiTableQuestions into cases for `toolrail eval answers`, each with its own folder.

    python benchmarks/tasks/sheets/wtq.py DATA FOLDER [--rows 40] [--skip 0]

DATA holds docs.jsonl (id, title, csv) and dev.jsonl (id, doc, question, answers, canon, type).
The data is by Pasupat and Liang (ACL 2015), under CC BY-SA 4.0.
"""

import argparse
import json
import re
from pathlib import Path


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def spellings(answer, canon):
    return [answer, float(canon)] if re.fullmatch(r"-?\d+\.\d+", canon) else [answer]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--skip", type=int, default=0)
    args = parser.parse_args()
    tables = {table["id"]: table for table in lines(args.data / "docs.jsonl")}
    cases = []
    for row in lines(args.data / "dev.jsonl")[args.skip :][: args.rows]:
        table = tables[row["doc"]]
        (docs := args.folder / row["doc"]).mkdir(parents=True, exist_ok=True)
        name = " ".join(re.findall(r"\w+", table["title"]))
        (docs / f"{name}.csv").write_text(table["csv"], "utf-8")
        expect = [spellings(*pair) for pair in zip(row["answers"], row["canon"], strict=True)]
        case = {"id": row["id"], "kind": row["type"], "question": row["question"]}
        cases.append(json.dumps({**case, "expect": expect, "docs": row["doc"]}) + "\n")
    (args.folder / "cases.jsonl").write_text("".join(cases), "utf-8")
