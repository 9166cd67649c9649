"""What the benchmarks with a real model share: strict grading, and runs that can be resumed."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
Row = dict[str, Any]
Expected = str | float

_CITATION = re.compile(r"\[[^\]\s]*#\d+\]|\S+\.(?:md|txt)#\d+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"(?<![\d.])(-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)( ?万)?")
_NEGATION = re.compile(r"\b(?:not|no|never|without|cannot)\b|n't|[不无没未]")
_CLAUSE_END = re.compile(r"[,.;:!?](?!\d)|[，。；：！？\n]|\bbut\b")


def is_right(answer: str, expect: Sequence[Expected], reject: Sequence[Expected] = ()) -> bool:
    """The answer asserts one of the expected values, and none of the rejected ones."""
    return any(asserts(answer, v) for v in expect) and not any(asserts(answer, v) for v in reject)


def asserts(answer: str, value: Expected) -> bool:
    """The whole number or the whole words are there, with no negation before them in the clause."""
    text = _CITATION.sub(" ", answer).lower().replace("’", "'")
    if isinstance(value, str):
        phrase = rf"(?<![a-z0-9]){re.escape(value.lower())}(?:(?<=\d)(?:st|nd|rd|th))?(?![a-z0-9])"
        found = list(re.finditer(phrase, text))
    else:
        text = _DATE.sub(" ", text)
        found = [match for match in _NUMBER.finditer(text) if _value(match) == value]
    return any(not _NEGATION.search(_CLAUSE_END.split(text[: m.start()])[-1]) for m in found)


def _value(number: re.Match[str]) -> float:
    return round(float(number[1].replace(",", "")) * (10_000 if number[2] else 1), 6)


def arguments(description: str | None, results: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(__file__).parent / "results" / results,
        help="rows that are already in this file are kept, and not run again",
    )
    return parser


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def run(tasks: Iterable[Row], measure: Callable[[Row], Row], out: Path) -> list[Row]:
    """Measure each task that `out` does not hold yet, and return all the results."""
    out.touch()
    done = {row["id"] for row in read_rows(out)}
    for task in tasks:
        if task["id"] not in done:
            line = json.dumps({"id": task["id"], **measure(task)}, ensure_ascii=False)
            with out.open("a", encoding="utf-8") as file:
                print(line, file=file)
            print(line, file=sys.stderr)
    return read_rows(out)


def share(rows: Sequence[Row], key: str) -> str:
    count = sum(row[key] for row in rows)
    return f"{count} of {len(rows)} ({count / max(len(rows), 1):.0%})"
