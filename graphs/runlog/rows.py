"""Writing a log's rows: one run or decision, a whole other log, or none at all."""

import hashlib
import json
from typing import Any

from toolrail.graphs.runlog.schema import TABLES, Tables
from toolrail.text import whole_characters

_ERROR_CHARACTERS = 200
_INSERT_RUN = (
    "INSERT INTO {runs} (run_id, logged, thread, stop_reason, offered, missed,"
    " input_tokens, output_tokens, cached_tokens, seconds) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)
_NUMBER_OF_RUN = "SELECT max(id) FROM {runs} WHERE run_id = ? AND logged = ?"
_INSERT_DECISION = (
    "INSERT INTO {decisions} (call, decision, record, logged) VALUES (?, ?, ?, ?)"
    " ON CONFLICT DO NOTHING"
)


def insert_run(db: Tables, trace: dict[str, Any], logged: float) -> None:
    """Add a run: its figures, each of its calls, and the whole trace."""
    thread = trace.get("thread")
    row = [trace["run_id"], logged, None if thread is None else whole_characters(str(thread))]
    row.append(trace["stop_reason"])
    row += [json.dumps(sorted(set(trace[key]))) for key in ("offered", "missed")]
    row += [trace.get(key) for key in ("input_tokens", "output_tokens", "cached_tokens", "seconds")]
    db.execute(_INSERT_RUN, row)
    [number] = db.execute(_NUMBER_OF_RUN, [trace["run_id"], logged]).fetchone()
    for step in trace["steps"]:
        tool = whole_characters(str(step.get("tool")))
        call = (number, tool, step.get("status"), step.get("seconds"), _error_of(step))
        db.execute("INSERT INTO {calls} VALUES (?, ?, ?, ?, ?)", call)
    db.execute("INSERT INTO {traces} VALUES (?, ?)", (number, as_json(trace)))


def insert_decision(db: Tables, call: str, decided: dict[str, Any], logged: float) -> None:
    """Add a decision on a call, unless it is there already."""
    db.execute(_INSERT_DECISION, (call, decided["decision"], as_json(decided), logged))


def set_feedback(db: Tables, run_id: str, rating: str | None, comment: str) -> None:
    sql = (
        "INSERT INTO {feedback} VALUES (?, ?, ?) ON CONFLICT (run_id)"
        " DO UPDATE SET rating = excluded.rating, comment = excluded.comment"
    )
    db.execute(sql, (run_id, rating, comment))


def copy_log(source: Tables, target: Tables) -> None:
    """Add one log's rows to another. A second copy, after a kill, adds nothing twice."""
    [last] = target.execute("SELECT coalesce(max(id), 0) FROM {runs}").fetchone()
    runs = source.execute(
        "SELECT id, run_id, logged, trace, rating, comment FROM {runs} JOIN {traces} ON run = id"
        " LEFT JOIN {feedback} USING (run_id) ORDER BY id"
    )
    for number, run_id, logged, trace, rating, comment in runs:
        if run_id == str(number):  # an old run goes by its number, which another log has too
            run_id = hashlib.sha256(f"{number} {trace}".encode()).hexdigest()[:12]
        if target.execute(_NUMBER_OF_RUN + " AND id <= ?", [run_id, logged, last]).fetchone()[0]:
            continue
        insert_run(target, json.loads(trace) | {"run_id": run_id}, logged)
        if rating:
            set_feedback(target, run_id, rating, comment)
    decisions = source.execute("SELECT call, record, logged FROM {decisions} ORDER BY rowid")
    for call, record, logged in decisions:
        insert_decision(target, call, json.loads(record), logged)


def erase_log(db: Tables) -> int:
    """Delete every row, and return how many runs there were."""
    count: int = db.execute("SELECT count(*) FROM {runs}").fetchone()[0]
    for table in TABLES:
        db.execute("DELETE FROM {" + table + "}")
    return count


def as_json(record: dict[str, Any]) -> str:
    return whole_characters(json.dumps(record, ensure_ascii=False, default=str))


def _error_of(step: dict[str, Any]) -> str | None:
    if step.get("status") == "ok":
        return None
    one_line = " ".join(str(step["result"]).split())
    return whole_characters(one_line[:_ERROR_CHARACTERS]) or None
