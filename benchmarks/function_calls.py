"""Does the model's first reply hold the labelled call? On BFCL, graded by its rules."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from answer_cases import Row, add_sampling, read_rows, sample

from toolrail.graphs.prompts import AGENT
from toolrail.models import chat_model

CATEGORIES = ("simple", "multiple", "irrelevance")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of BFCL")
    parser.add_argument("results", type=Path, help="rows that are in this file are not run again")
    parser.add_argument("--model")
    add_sampling(parser, 15)
    args = parser.parse_args()
    model, rows = chat_model(args.model), read_rows(args.data / "dev.jsonl")
    args.results.touch()
    made = {row["id"]: row["calls"] for row in read_rows(args.results)}
    for category in CATEGORIES:
        chosen = sample([row for row in rows if row["category"] == category], args)
        for row in (row for row in chosen if row["id"] not in made):
            question = [("system", AGENT), ("user", row["question"])]
            reply = model.bind_tools(row["tools"]).invoke(question)
            made[row["id"]] = [*reply.tool_calls, *reply.invalid_tool_calls]
            with args.results.open("a", encoding="utf-8") as file:
                print(json.dumps({"id": row["id"], "calls": made[row["id"]]}), file=file)
        right = sum(is_right(made[row["id"]], row["calls"]) for row in chosen)
        print(f"{category}: {right} of {len(chosen)}", flush=True)


def is_right(calls: list[Row], labelled: list[Row]) -> bool:
    return len(calls) == len(labelled) and all(
        call["name"] == label["name"] and matches(call["args"], label["args"])
        for call, label in zip(calls, labelled, strict=True)
    )


def matches(value: Any, label: Any) -> bool:
    """An object's label lists what each field may be, and "" if it may be left out."""
    if isinstance(label, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= label.keys()
            and all(any(matches(value.get(k, ""), one) for one in label[k]) for k in label)
        )
    if isinstance(label, list):
        same_length = isinstance(value, list) and len(value) == len(label)
        return same_length and all(map(matches, value, label))
    return bool(_plain(value) == _plain(label))


def _plain(value: Any) -> Any:
    return re.sub(r"[ ,./\-_*^]", "", value).lower() if isinstance(value, str) else value


if __name__ == "__main__":
    main()
