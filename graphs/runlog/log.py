"""The run log: one SQLite file that holds every turn, for statistics and for a second look."""

import contextlib
import json
import logging
import os
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from toolrail.graphs.runlog.masking import masked
from toolrail.retrievers.database import Database, Format
from toolrail.text import whole_characters

MAX_TEXT = 4000

# Statistics read only `runs` and `calls`, so the long texts are kept apart in `traces`.
_VERSION_1 = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, stop_reason TEXT, offered TEXT, missed TEXT,
        input_tokens INTEGER, output_tokens INTEGER, seconds REAL)""",
    "CREATE TABLE calls (run INTEGER, tool TEXT, status TEXT, seconds REAL, error TEXT)",
    "CREATE TABLE traces (run INTEGER PRIMARY KEY, trace TEXT)",
)
# A decision has a row of its own, written before the call starts: its turn may never end.
_VERSION_2 = (
    "ALTER TABLE runs ADD COLUMN cached_tokens INTEGER DEFAULT 0",
    "CREATE TABLE decisions (call TEXT, decision TEXT, record TEXT, UNIQUE (call, decision))",
)
# A run's id is made when its turn starts. Older runs go by their number.
_VERSION_3 = (
    "ALTER TABLE runs ADD COLUMN run_id TEXT",
    "UPDATE runs SET run_id = id",
    "CREATE INDEX runs_by_id ON runs (run_id)",
    "CREATE TABLE feedback (run_id TEXT PRIMARY KEY, rating TEXT, comment TEXT)",
)
FORMAT = Format("run log", 0x74524C47, [_VERSION_1, _VERSION_2, _VERSION_3], wait=15)

_WHOLE_RUNS = (
    "SELECT id, run_id, rating, comment, trace FROM runs JOIN traces ON run = id"
    " LEFT JOIN feedback USING (run_id)"
)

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
    """Runs in a SQLite file, which is made at the first one. Threads and processes may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._warned = False

    def record(self, run: Run) -> None:
        """Store a run, with secrets masked. A log that cannot be written warns once."""
        self._write(lambda db: _insert(db, _trace(run)))

    def record_decision(self, call: str, decided: dict[str, Any]) -> None:
        """Store a person's decision on a call. A resumed call may report it again."""
        self._write(
            lambda db: db.execute(
                "INSERT OR IGNORE INTO decisions VALUES (?, ?, ?)",
                (call, decided["decision"], _dated(masked(decided, MAX_TEXT))),
            )
        )

    def decisions(self, count: int = 20) -> list[dict[str, Any]]:
        """The latest decisions, newest first, also those of turns that never ended."""
        with self.reading() as db:
            rows = db.execute("SELECT record FROM decisions ORDER BY rowid DESC LIMIT ?", [count])
            return [json.loads(record) for (record,) in rows]

    def recent(
        self, count: int = 20, where: Callable[[dict[str, Any]], bool] | None = None
    ) -> list[dict[str, Any]]:
        """The latest runs that pass `where`, newest first.

        Each has the fields of `Run`, its number as `id`, a `time`, a `rating` and a `comment`.
        """
        with self.reading() as db:
            runs = (_as_dict(*row) for row in db.execute(f"{_WHOLE_RUNS} ORDER BY id DESC"))
            return list(islice(filter(where, runs), count if count >= 0 else None))

    def get(self, run_id: int | str) -> dict[str, Any]:
        """The run with this id, or else with this number."""
        name = str(run_id).removeprefix("#")
        with self.reading() as db:
            for column in ("run_id", "id"):
                query = f"{_WHOLE_RUNS} WHERE {column} = ? ORDER BY id DESC"
                if row := db.execute(query, [name]).fetchone():
                    return _as_dict(*row)
        raise ValueError(f"There is no run {run_id}. `toolrail stats --runs` lists the latest.")

    def rate(
        self, run_id: int | str, rating: Literal["up", "down"] | None, comment: str = ""
    ) -> None:
        """Store what a person thinks of an answer. None takes that back."""
        if rating not in ("up", "down", None):
            raise ValueError(f"A rating is 'up', 'down' or None, not {rating!r}.")
        comment = whole_characters(masked(comment, MAX_TEXT)) if rating else ""
        row = (self.get(run_id)["run_id"], rating, comment)
        with self._open() as database, database.writing() as db:
            db.execute("REPLACE INTO feedback VALUES (?, ?, ?)", row)

    def feedback(self, run_ids: Sequence[str]) -> dict[str, dict[str, str]]:
        """The `rating` and `comment` of those runs that have them."""
        query = "SELECT rating, comment FROM feedback WHERE run_id = ? AND rating NOT NULL"
        with self.reading() as db:
            return {
                run_id: {"rating": rating, "comment": comment}
                for run_id in run_ids
                for rating, comment in db.execute(query, [run_id])
            }

    def forget(self, thread: str) -> None:
        """Erase the text of a thread's runs. Their counts, and the decisions on calls, stay."""
        if not self.path.exists():
            return
        query = f"{_WHOLE_RUNS} WHERE json_extract(trace, '$.thread') = ?"
        with self._open() as database, database.writing() as db:
            for number, run_id, _, _, trace in db.execute(query, [thread]).fetchall():
                emptied = json.dumps(_without_text(json.loads(trace)), ensure_ascii=False)
                db.execute("UPDATE traces SET trace = ? WHERE run = ?", (emptied, number))
                db.execute("UPDATE calls SET error = NULL WHERE run = ?", (number,))
                db.execute("UPDATE feedback SET comment = '' WHERE run_id = ?", (run_id,))
            db.execute("COMMIT")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal holds the old pages

    def clear(self) -> int:
        """Erase every run, and return how many there were. Ids are not used again."""
        if not self.path.exists():
            return 0
        with self._open() as database, database.writing() as db:
            count = db.execute("DELETE FROM runs").rowcount
            for table in ("calls", "traces", "decisions", "feedback"):
                db.execute(f"DELETE FROM {table}")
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

    def _write(self, write: Callable[[sqlite3.Connection], object]) -> None:
        try:
            with self._open() as database, database.writing() as db:
                write(db)
        except Exception as error:
            if not self._warned:
                logger.warning("The run was not logged. %s", error)
            self._warned = True

    def _open(self) -> "contextlib.closing[Database]":
        """Opened for each use, so that the file can be moved or deleted between runs."""
        return contextlib.closing(Database(self.path, FORMAT))


def _trace(run: Run) -> dict[str, Any]:
    """Only what people, models and tools wrote is masked, so that names stay countable."""
    keys = ("question", "answer", "decisions", "history", "warnings")
    written = [[step.get("args", {}), step.get("result", "")] for step in run.steps]
    written, *texts = masked([written, *(getattr(run, key) for key in keys)], MAX_TEXT)
    steps = [
        {**step, "args": args, "result": result}
        for step, (args, result) in zip(run.steps, written, strict=True)
    ]
    return vars(run) | dict(zip(keys, texts, strict=True)) | {"steps": steps}


def _without_text(trace: dict[str, Any]) -> dict[str, Any]:
    steps = [step | {"args": {}, "result": ""} for step in trace["steps"]]
    return trace | {"question": "", "answer": "", "history": [], "warnings": [], "steps": steps}


def _as_dict(
    number: int, run_id: str, rating: str | None, comment: str | None, trace: str
) -> dict[str, Any]:
    """A run from an older toolrail has the defaults of the fields added since."""
    feedback = {"run_id": run_id, "rating": rating, "comment": comment or ""}
    return {"id": number, **vars(Run("")), **json.loads(trace), **feedback}


def _insert(db: sqlite3.Connection, trace: dict[str, Any]) -> None:
    names = {key: json.dumps(sorted(set(trace[key]))) for key in ("offered", "missed")}
    run = db.execute(
        "INSERT INTO runs VALUES (NULL, :stop_reason, :offered, :missed,"
        " :input_tokens, :output_tokens, :seconds, :cached_tokens, :run_id)",
        trace | names,
    ).lastrowid
    for step in trace["steps"]:
        status = step.get("status")
        error = (
            None
            if status == "ok"
            else whole_characters(" ".join(str(step["result"]).split())[:200])
        )
        call = (run, whole_characters(str(step.get("tool"))), status, step.get("seconds"), error)
        db.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?)", call)
    db.execute("INSERT INTO traces VALUES (?, ?)", (run, _dated(trace)))


def _dated(record: dict[str, Any]) -> str:
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    return whole_characters(json.dumps({"time": now, **record}, ensure_ascii=False, default=str))
