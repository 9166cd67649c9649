"""The run log: one SQLite file that holds every turn, for statistics and for a second look."""

import contextlib
import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from toolrail.graphs.runlog.masking import masked
from toolrail.retrievers.database import Database, Format

MAX_TEXT = 4000

# Statistics read only `runs` and `calls`, so the long texts are kept apart in `traces`.
_VERSION_1 = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, stop_reason TEXT, offered TEXT, missed TEXT,
        input_tokens INTEGER, output_tokens INTEGER, seconds REAL)""",
    "CREATE TABLE calls (run INTEGER, tool TEXT, status TEXT, seconds REAL, error TEXT)",
    "CREATE TABLE traces (run INTEGER PRIMARY KEY, trace TEXT)",
)
FORMAT = Format("run log", 0x74524C47, [_VERSION_1], wait=15)

logger = logging.getLogger(__name__)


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


class RunLog:
    """Runs in a SQLite file, which is made at the first one. Threads and processes may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._warned = False

    def record(self, run: Run) -> None:
        """Store a run, with secrets masked. A log that cannot be written warns once."""
        try:
            trace = _trace(run)
            with self._open() as database, database.writing() as db:
                _insert(db, trace)
        except Exception as error:
            if not self._warned:
                logger.warning("The run was not logged. %s", error)
            self._warned = True

    def recent(self, count: int = 20) -> list[dict[str, Any]]:
        """The latest runs, newest first: each has the fields of `Run`, an `id` and a `time`."""
        with self.reading() as db:
            rows = db.execute("SELECT run, trace FROM traces ORDER BY run DESC LIMIT ?", [count])
            return [{"id": run, **json.loads(trace)} for run, trace in rows]

    def get(self, run_id: int | str) -> dict[str, Any]:
        with self.reading() as db:
            query = "SELECT run, trace FROM traces WHERE run = ?"
            row = db.execute(query, [str(run_id).removeprefix("#")]).fetchone()
        if row is None:
            raise ValueError(f"There is no run {run_id}. `toolrail stats --runs` lists the latest.")
        return {"id": row[0], **json.loads(row[1])}

    def clear(self) -> int:
        """Erase every run, and return how many there were. Ids are not used again."""
        if not self.path.exists():
            return 0
        with self._open() as database, database.writing() as db:
            count = db.execute("DELETE FROM runs").rowcount
            db.execute("DELETE FROM calls")
            db.execute("DELETE FROM traces")
            db.execute("COMMIT")
            db.execute("VACUUM")  # or the old questions would stay readable in free pages
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return count

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the tables. A log that was never written reads as empty."""
        if self.path.exists():
            with self._open() as database, database.reading() as db:
                yield db
            return
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            db.executescript(";".join(s for statements in FORMAT.migrations for s in statements))
            yield db

    def _open(self) -> "contextlib.closing[Database]":
        """Opened for each use, so that the file can be moved or deleted between runs."""
        return contextlib.closing(Database(self.path, FORMAT))


def _trace(run: Run) -> dict[str, Any]:
    """Only what people, models and tools wrote is masked, so that names stay countable."""
    written = [[step.get("args", {}), step.get("result", "")] for step in run.steps]
    question, answer, written = masked([run.question, run.answer, written], MAX_TEXT)
    steps = [
        {**step, "args": args, "result": result}
        for step, (args, result) in zip(run.steps, written, strict=True)
    ]
    return vars(run) | {"question": question, "answer": answer, "steps": steps}


def _insert(db: sqlite3.Connection, trace: dict[str, Any]) -> None:
    names = {key: json.dumps(sorted(set(trace[key]))) for key in ("offered", "missed")}
    run = db.execute(
        "INSERT INTO runs VALUES"
        " (NULL, :stop_reason, :offered, :missed, :input_tokens, :output_tokens, :seconds)",
        trace | names,
    ).lastrowid
    for step in trace["steps"]:
        status = step.get("status")
        error = None if status == "ok" else _storable(" ".join(str(step["result"]).split())[:200])
        call = (run, _storable(str(step.get("tool"))), status, step.get("seconds"), error)
        db.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?)", call)
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    text = json.dumps({"time": now, **trace}, ensure_ascii=False, default=str)
    db.execute("INSERT INTO traces VALUES (?, ?)", (run, _storable(text)))


def _storable(text: str) -> str:
    """SQLite refuses half of a surrogate pair."""
    return text.encode(errors="replace").decode()
