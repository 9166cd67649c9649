"""The run log's tables, in SQLite and in PostgreSQL, and their migrations."""

from collections.abc import Sequence
from typing import Any

from toolrail.graphs.stores import Sql
from toolrail.retrievers.database import Format

TABLES = ("runs", "calls", "traces", "decisions", "feedback")
POSTGRES_PREFIX = "toolrail_"  # the database may hold other programs' tables too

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
# Logs from several machines are merged, so rows are ordered by when they were `logged`.
_VERSION_4 = (
    "ALTER TABLE runs ADD COLUMN thread TEXT",
    "ALTER TABLE runs ADD COLUMN logged REAL",
    """UPDATE runs SET (thread, logged) = (
        SELECT json_extract(trace, '$.thread'), strftime('%s', json_extract(trace, '$.time'))
        FROM traces WHERE run = id)""",
    "UPDATE runs SET logged = 0 WHERE logged IS NULL",
    "ALTER TABLE decisions ADD COLUMN logged REAL",
    "UPDATE decisions SET logged = coalesce(strftime('%s', json_extract(record, '$.time')), 0)",
    "CREATE INDEX runs_by_thread ON runs (thread)",
    "CREATE INDEX runs_by_time ON runs (logged, id)",
    "CREATE INDEX calls_by_run ON calls (run)",
)
FORMAT = Format("run log", 0x74524C47, [_VERSION_1, _VERSION_2, _VERSION_3, _VERSION_4], wait=15)

_POSTGRES_VERSION_1 = (
    """CREATE TABLE toolrail_runs (
        id BIGSERIAL PRIMARY KEY, stop_reason TEXT, offered TEXT, missed TEXT,
        input_tokens BIGINT, output_tokens BIGINT, seconds DOUBLE PRECISION, cached_tokens BIGINT,
        run_id TEXT, thread TEXT, logged DOUBLE PRECISION)""",
    """CREATE TABLE toolrail_calls (
        run BIGINT, tool TEXT, status TEXT, seconds DOUBLE PRECISION, error TEXT)""",
    "CREATE TABLE toolrail_traces (run BIGINT PRIMARY KEY, trace TEXT)",
    """CREATE TABLE toolrail_decisions (
        rowid BIGSERIAL PRIMARY KEY, call TEXT, decision TEXT, record TEXT,
        logged DOUBLE PRECISION, UNIQUE (call, decision))""",
    "CREATE TABLE toolrail_feedback (run_id TEXT PRIMARY KEY, rating TEXT, comment TEXT)",
    "CREATE INDEX ON toolrail_runs (run_id)",
    "CREATE INDEX ON toolrail_runs (thread)",
    "CREATE INDEX ON toolrail_runs (logged, id)",
    "CREATE INDEX ON toolrail_calls (run)",
)
_POSTGRES_MIGRATIONS = [_POSTGRES_VERSION_1]


class Tables:
    """A transaction on the log. A statement names a table in braces, as in `FROM {runs}`."""

    def __init__(self, db: Sql, prefix: str = "") -> None:
        self._db = db
        self._names = {table: prefix + table for table in TABLES}

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Any:
        return self._db.execute(sql.format_map(self._names), values)


def migrate_postgres(db: Sql) -> None:
    """Make the tables, or bring them up to date. Other processes must be waiting."""
    db.execute("CREATE TABLE IF NOT EXISTS toolrail_log_format (version INTEGER PRIMARY KEY)")
    stored = db.execute("SELECT max(version) FROM toolrail_log_format").fetchone()[0] or 0
    if stored > len(_POSTGRES_MIGRATIONS):
        raise ValueError("A newer toolrail wrote this database's run log. Upgrade to open it.")
    for version, statements in enumerate(_POSTGRES_MIGRATIONS[stored:], start=stored + 1):
        for statement in statements:
            db.execute(statement)
        db.execute("INSERT INTO toolrail_log_format VALUES (?)", [version])
