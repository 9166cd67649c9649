"""The run log: every turn, kept for statistics and for a second look."""

import json
import logging
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from toolrail.graphs.runlog import rows
from toolrail.graphs.runlog.masking import masked
from toolrail.graphs.runlog.places import LogFile, SharedLog
from toolrail.graphs.runlog.schema import Tables
from toolrail.graphs.stores import is_postgres
from toolrail.text import whole_characters

MAX_TEXT = 4000

_PAGE = 200  # runs read at a time
_LONGEST_NUMBER = 18  # digits that either database takes as an integer
_WHOLE_RUNS = (
    "SELECT id, run_id, rating, comment, trace, logged FROM {runs} JOIN {traces} ON run = id"
    " LEFT JOIN {feedback} USING (run_id)"
)
_NEWEST_FIRST = "ORDER BY logged DESC, id DESC"

logger = logging.getLogger(__name__)


def new_run_id() -> str:
    return secrets.token_hex(6)


@dataclass
class Run:
    """One turn, from question to answer."""

    question: str
    answer: str = ""
    domains: Sequence[str] = ()  # opened by the router
    missed: Sequence[str] = ()  # opened by the agent, because the router had not
    offered: Sequence[str] = ()  # tool names
    steps: Sequence[dict[str, Any]] = ()  # tool, args, status, result, seconds
    stop_reason: str = "answered"
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    cached_tokens: int = 0  # the part of the input that the provider had cached
    thread: str | None = None
    model: str | None = None
    caller: str | None = None
    decisions: Sequence[dict[str, Any]] = field(default_factory=list)  # on calls that paused
    run_id: str = field(default_factory=new_run_id)
    user: str | int | None = None
    context: dict[str, Any] = field(default_factory=dict)
    history: Sequence[str] = field(default_factory=list)  # the last few questions before it
    warnings: Sequence[str] = field(default_factory=list)


class RunLog:
    """Runs in a SQLite file or in PostgreSQL. Threads and processes may share either.

    Args:
        path: A file, which is made at the first run, or a `postgresql://` URL.
        move_from: With a URL, a log file whose rows move to the database at its first use.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, move_from: str | os.PathLike[str] | None = None
    ) -> None:
        self._place: LogFile | SharedLog
        if is_postgres(path):
            self._place = SharedLog(str(path), _file_at(move_from) if move_from else None)
        else:
            self._place = _file_at(path)
        self._warned = False

    @property
    def path(self) -> Path | None:
        """The log's file, unless it is in PostgreSQL."""
        return self._place.path if isinstance(self._place, LogFile) else None

    def record(self, run: Run) -> None:
        """Store a run, with secrets masked. A log that cannot be written warns once."""
        self._write(lambda db: rows.insert_run(db, _dated(_trace(run)), time.time()))

    def record_decision(self, call: str, decided: dict[str, Any]) -> None:
        """Store a person's decision on a call. A resumed call may report it again."""
        record = _dated(masked(decided, MAX_TEXT))
        self._write(lambda db: rows.insert_decision(db, call, record, time.time()))

    def decisions(self, count: int = 20) -> list[dict[str, Any]]:
        """The latest decisions, newest first, also those of turns that never ended."""
        query = "SELECT record FROM {decisions} ORDER BY logged DESC, rowid DESC LIMIT ?"
        with self.reading() as db:
            found = db.execute(query, [count if count >= 0 else sys.maxsize])
            return [json.loads(record) for (record,) in found]

    def recent(
        self, count: int = 20, where: Callable[[dict[str, Any]], bool] | None = None
    ) -> list[dict[str, Any]]:
        """The latest runs that pass `where`, newest first.

        Each has the fields of `Run`, its number as `id`, a `time`, a `rating` and a `comment`.
        """
        with self.reading() as db:
            return list(islice(filter(where, _newest_first(db)), count if count >= 0 else None))

    def get(self, run_id: int | str) -> dict[str, Any]:
        """The run with this id, or else with this number."""
        name = str(run_id).removeprefix("#")
        ways: list[tuple[str, str | int]] = [("run_id", name)]
        if name.isdecimal() and len(name) <= _LONGEST_NUMBER:
            ways.append(("id", int(name)))
        with self.reading() as db:
            for column, value in ways:
                query = f"{_WHOLE_RUNS} WHERE {column} = ? {_NEWEST_FIRST}"
                row = db.execute(query, [value]).fetchone()
                if row:
                    return _as_dict(row)
        raise ValueError(f"There is no run {run_id}. `toolrail stats --runs` lists the latest.")

    def rate(
        self, run_id: int | str, rating: Literal["up", "down"] | None, comment: str = ""
    ) -> None:
        """Store what a person thinks of an answer. None takes that back."""
        if rating not in ("up", "down", None):
            raise ValueError(f"A rating is 'up', 'down' or None, not {rating!r}.")
        comment = whole_characters(masked(comment, MAX_TEXT)) if rating else ""
        rated = self.get(run_id)["run_id"]
        with self._place.writing() as db:
            rows.set_feedback(db, rated, rating, comment)

    def feedback(self, run_ids: Sequence[str]) -> dict[str, dict[str, str]]:
        """The `rating` and `comment` of those runs that have them."""
        query = "SELECT rating, comment FROM {feedback} WHERE run_id = ? AND rating IS NOT NULL"
        found = {}
        with self.reading() as db:
            for run_id in run_ids:
                for rating, comment in db.execute(query, [run_id]):
                    found[run_id] = {"rating": rating, "comment": comment}
        return found

    def forget(self, thread: str) -> None:
        """Erase the text of a thread's runs. Their counts, and the decisions on calls, stay."""
        query = "SELECT id, run_id, trace FROM {runs} JOIN {traces} ON run = id WHERE thread = ?"
        with self._place.erasing() as db:
            for number, run_id, trace in db.execute(query, [thread]).fetchall():
                emptied = rows.as_json(_without_text(json.loads(trace)))
                db.execute("UPDATE {traces} SET trace = ? WHERE run = ?", (emptied, number))
                db.execute("UPDATE {calls} SET error = NULL WHERE run = ?", (number,))
                db.execute("UPDATE {feedback} SET comment = '' WHERE run_id = ?", (run_id,))

    def clear(self) -> int:
        """Erase every run, and return how many there were. Ids are not used again."""
        with self._place.erasing(shrink=True) as db:
            return rows.erase_log(db)

    def reading(self) -> AbstractContextManager[Tables]:
        """One consistent view of the tables. A log that was never written reads as empty."""
        return self._place.reading()

    def _write(self, write: Callable[[Tables], None]) -> None:
        try:
            with self._place.writing() as db:
                write(db)
        except Exception as error:
            if not self._warned:
                logger.warning("The run was not logged. %s", error)
            self._warned = True


def _file_at(path: str | os.PathLike[str]) -> LogFile:
    return LogFile(Path(path).expanduser().absolute())


def _newest_first(db: Tables) -> Iterator[dict[str, Any]]:
    """Every run, read a page at a time, since PostgreSQL sends a whole result at once."""
    page = db.execute(f"{_WHOLE_RUNS} {_NEWEST_FIRST} LIMIT {_PAGE}").fetchall()
    next_page = f"{_WHOLE_RUNS} WHERE (logged, id) < (?, ?) {_NEWEST_FIRST} LIMIT {_PAGE}"
    while page:
        yield from map(_as_dict, page)
        number, *_, logged = page[-1]
        page = db.execute(next_page, [logged, number]).fetchall()


def _trace(run: Run) -> dict[str, Any]:
    """A run's fields, with secrets masked.

    Only what people, models and tools wrote is masked, so that names stay countable.
    """
    keys = ("question", "answer", "decisions", "history", "warnings")
    texts = [getattr(run, key) for key in keys]
    exchanges = [[step.get("args", {}), step.get("result", "")] for step in run.steps]
    exchanges, *texts = masked([exchanges, *texts], MAX_TEXT)
    steps = []
    for step, (args, result) in zip(run.steps, exchanges, strict=True):
        steps.append(step | {"args": args, "result": result})
    return vars(run) | dict(zip(keys, texts, strict=True)) | {"steps": steps}


def _without_text(trace: dict[str, Any]) -> dict[str, Any]:
    steps = [step | {"args": {}, "result": ""} for step in trace["steps"]]
    return trace | {"question": "", "answer": "", "history": [], "warnings": [], "steps": steps}


def _as_dict(row: Sequence[Any]) -> dict[str, Any]:
    """A row of `_WHOLE_RUNS`. A run from an older toolrail has the defaults of newer fields."""
    number, run_id, rating, comment, trace, _ = row
    feedback = {"run_id": run_id, "rating": rating, "comment": comment or ""}
    return {"id": number, **vars(Run("")), **json.loads(trace), **feedback}


def _dated(record: dict[str, Any]) -> dict[str, Any]:
    return {"time": datetime.now().astimezone().isoformat(timespec="seconds"), **record}
