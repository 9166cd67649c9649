"""The file of cases: questions, with what a right answer holds."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from toolrail.documents.decoding import read_text
from toolrail.graphs.evaluation.values import Value, numbers_in
from toolrail.models.errors import validation_message

ANSWERED = ("answered", "return_direct", "no_documents")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?")


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    question: str = Field(pattern=r"\S")
    id: str | int | None = None
    kind: str = "other"
    history: list[str] = []
    expect: list[Value | list[Value]] = []
    forbid: list[Value] = []
    hidden: list[Value] = []
    tools: list[str] = []
    no_answer: bool = False
    docs: str | None = None
    context: dict[str, Any] = {}

    @field_validator("history", "expect", "forbid", "hidden", "tools", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.expect or self.forbid or self.hidden or self.tools or self.no_answer):
            raise ValueError("nothing is graded; give expect, forbid, hidden, tools or no_answer")
        return self

    def key(self) -> str:
        """The same for the same conversation, so that a stored answer can be graded anew."""
        asked = json.dumps([self.id, self.question, self.history, self.docs])
        asked += json.dumps(self.context, sort_keys=True) if self.context else ""
        return hashlib.sha256(asked.encode()).hexdigest()[:16]


def read_cases(path: Path) -> list[Case]:
    cases = []
    for number, line in enumerate(_read(path).split("\n"), 1):
        try:
            cases += [Case.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise ValueError(
                f"{path}, line {number}: {_cause(error)}. Each line is one case, such as"
                ' {"question": "How much leave do I get?", "expect": [12]}.'
            ) from None
    if not cases:
        raise ValueError(f"{path} holds no case. Write one on each line.")
    return cases


def add_case(
    path: Path, run: dict[str, Any], expect: Sequence[str] = (), forbid: Sequence[str] = ()
) -> Case:
    """Append a logged run as a case. Only a run that nobody doubts can say what is right."""
    graded: dict[str, Any] = {"expect": [*map(_value, expect)], "forbid": [*map(_value, forbid)]}
    case = Case(
        id=f"run-{run['run_id']}",
        question=run["question"],
        history=list(run["history"]),
        context=run["context"],
        **(graded if expect or forbid else _as_answered(run)),
    )
    lines = _read(path).rstrip() if path.exists() else ""
    added = f"{lines}\n{case.model_dump_json(exclude_defaults=True)}\n".lstrip()
    path.write_text(added, encoding="utf-8")
    return case


def _as_answered(run: dict[str, Any]) -> dict[str, Any]:
    doubts = {
        "was rated down": run["rating"] == "down",
        "has a warning": run["warnings"],
        f"ended with {run['stop_reason']}": run["stop_reason"] not in ANSWERED,
    }
    if doubt := next((text for text, holds in doubts.items() if holds), None):
        raise ValueError(
            f"Run {run['run_id']} {doubt}, so its answer is not taken as the right one."
            " Say what a right answer holds with --expect VALUE, or must not hold with --forbid."
        )
    given = {readings[0] for readings in numbers_in(run["question"])}
    found = dict.fromkeys(r[0] for r in numbers_in(run["answer"]) if r[0] not in given)
    return {
        "expect": [int(n) if n == int(n) else float(n) for n in found] or [run["answer"]],
        "tools": list(dict.fromkeys(s["tool"] for s in run["steps"] if s["status"] == "ok")),
    }


def _value(text: str) -> Value:
    """A number then matches however an answer writes it."""
    if not text.strip():
        raise ValueError("An empty value is in every answer. Give --expect or --forbid a text.")
    number: Value = json.loads(text.replace(",", "")) if _NUMBER.fullmatch(text) else text
    return number


def _cause(error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "extra_forbidden":
        return f"there is no key {fault['loc'][0]!r}. Use {', '.join(Case.model_fields)}"
    # pydantic was given one line, and so counts it as the first.
    return validation_message(error).replace("at line 1 column", "at column")


def _read(path: Path) -> str:
    return read_text(path, 20, "Name a JSON Lines file of cases.")
