"""Make the index mirror its folders, reading only the files that changed."""

import hashlib
import json
import logging
import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from toolrail.documents.progress import Progress
from toolrail.documents.readers import files as readers
from toolrail.documents.readers.sqlite import latest_bytes, log_stamp
from toolrail.documents.tables import store as tables
from toolrail.documents.workers import Stopped
from toolrail.retrievers.database import Database
from toolrail.retrievers.folders import is_attached
from toolrail.retrievers.index.store import Writer
from toolrail.retrievers.preparing import Prepared
from toolrail.retrievers.reading import OwnReader, ParallelReader, is_worth_workers
from toolrail.retrievers.walking import Listing, walk

_PASSAGES_PER_COMMIT = 4096
_SECONDS_PER_COMMIT = 30
_COARSEST_CLOCK_NS = 2 * 10**9  # FAT keeps modification times to two seconds
_BYTES_AHEAD = 32 * 2**20  # of the files that are read before their turn
_STOPPED = "stopped"  # in place of a digest, so that a file is tried again once it is touched
_NOTHING = Prepared([], [], [])

logger = logging.getLogger(__name__)


@dataclass
class SyncReport:
    """What a sync did, by file name.

    `skipped` gives the reason for each file or folder left out. `out_of_reach` names those among
    them that could not be opened, and a folder that has lost all its files, as a share does when
    it is not mounted.
    """

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    out_of_reach: list[str] = field(default_factory=list)


class _Record(NamedTuple):
    stamp: str  # version, size and times: equal means that the file need not be opened
    digest: str  # of the content: equal means that it need not be parsed
    problem: str | None
    warnings: str | None = None  # a JSON list


class _Started(NamedTuple):
    name: str
    size: int
    record: _Record
    reading: Future[Prepared] | None  # None: the content is as before


_Reader = OwnReader | ParallelReader
_Change = tuple[str, _Record, Prepared | None]  # None: the content is as before


def sync(database: Database, roots: dict[str, Path], progress: Progress | None) -> SyncReport:
    """Mirror the folders. A file that is gone or cannot be opened loses its passages."""
    with database.reading() as db:
        rows = db.execute("SELECT name, stamp, digest, problem, warnings FROM files")
        known = {name: _Record(*record) for name, *record in rows if not is_attached(name)}
    listing = walk(roots, database.path)
    report = SyncReport(skipped=listing.refused | listing.unreadable)
    for name, (_, status) in listing.files.items():
        problem = readers.refusal(name, status.st_size)
        if problem:
            report.skipped[name] = problem
    # First, so that a file that has moved is not shown in its old place while others are read.
    gone = sorted(known.keys() - listing.files.keys() - report.skipped.keys())
    left_out = dict(report.skipped)
    _leave_out(database, known, left_out, gone)

    stale = {}
    for name, (path, status) in listing.files.items():
        if name in left_out:
            continue
        if name in known and known[name].stamp == _stamp(name, path, status):
            _note(report, name, known[name], known[name])
        else:
            stale[name] = path, status
    failed = _read_files(database, known, stale, report, progress)
    _leave_out(database, known, failed, [])

    report.skipped |= failed
    report.removed = [n for n in [*gone, *left_out, *failed] if n in known and not known[n].problem]
    report.out_of_reach = [*listing.unreadable, *failed, *_emptied(roots, listing, report.removed)]
    if report.out_of_reach and report.removed:
        logger.warning(
            "Files left out of answers: %d. These are empty or cannot be read: %s. If that is a"
            " share, mount it, and its files are read again.",
            len(report.removed),
            ", ".join("the documents' folder" if n == "." else n for n in report.out_of_reach[:5]),
        )
    return report


def _leave_out(
    database: Database, known: dict[str, _Record], reasons: dict[str, str], gone: list[str]
) -> None:
    """Drop the passages of these files. The reasons stay, so the index can say what is missing."""
    records = {name: _Record("", "", problem) for name, problem in reasons.items()}
    changes: list[_Change] = [(n, r, _NOTHING) for n, r in records.items() if known.get(n) != r]
    _commit(database, changes, gone)


def _read_files(
    database: Database,
    known: dict[str, _Record],
    files: dict[str, tuple[str, os.stat_result]],
    report: SyncReport,
    progress: Progress | None,
) -> dict[str, str]:
    """Read and store these files. Returns those that could not be opened, with the reason."""
    failed: dict[str, str] = {}
    batch: list[_Change] = []
    pending, committed = 0, time.monotonic()
    # A file that once stopped its reader must not do that to this process.
    is_risky = any(known[name].digest == _STOPPED for name in files if name in known)
    is_long = is_worth_workers(status.st_size for _, status in files.values())
    reader = ParallelReader(progress) if is_long or is_risky else OwnReader(progress)
    with closing(reader):
        if progress and files:
            progress("Reading", 0, len(files))
        for done, started in enumerate(_read_ahead(reader, known, files, failed), 1):
            record, content = _outcome(reader, started)
            _note(report, started.name, known.get(started.name), record)
            batch.append((started.name, record, content))
            pending += sum(len(run.terms.lengths) for run in content.runs) if content else 0
            # A kill then costs one batch, not the whole run.
            is_due = time.monotonic() - committed > _SECONDS_PER_COMMIT
            is_last = done + len(failed) == len(files)
            if (pending >= _PASSAGES_PER_COMMIT or is_due) and not is_last:
                _commit(database, batch, [])
                batch, pending, committed = [], 0, time.monotonic()
            if progress and not is_last:
                progress("Reading", done, len(files))
    _commit(database, batch, [])  # the workers have given their memory back
    if progress and files:
        progress("Reading", len(files), len(files))
    return failed


def _read_ahead(
    reader: _Reader,
    known: dict[str, _Record],
    files: dict[str, tuple[str, os.stat_result]],
    failed: dict[str, str],
) -> Iterator[_Started]:
    """The files in order, while later ones are being read. Notes those that cannot be opened.

    So the index is the same whichever worker finishes first.
    """
    waiting: deque[_Started] = deque()
    size = 0
    for name, (path, status) in files.items():
        # A file this fresh could change again without its times changing.
        fresh = abs(time.time_ns() - status.st_ctime_ns) < _COARSEST_CLOCK_NS
        stamp = "" if fresh else _stamp(name, path, status)
        try:
            data = latest_bytes(path)
        except OSError as error:
            failed[name] = f"cannot be read: {error.strerror}"
            continue
        waiting.append(_start(reader, name, data, stamp, known.get(name)))
        size += len(data)
        while len(waiting) > reader.files_ahead or (size > _BYTES_AHEAD and len(waiting) > 1):
            size -= waiting[0].size
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def _emptied(roots: dict[str, Path], listing: Listing, removed: list[str]) -> list[str]:
    """The folders that had files in the index, and now show none."""
    emptied = []
    for prefix in roots:
        name = prefix.rstrip("/") or "."
        had_files = any(file.startswith(prefix) for file in removed)
        has_files = any(file.startswith(prefix) for file in listing.files)
        if had_files and not has_files and name not in listing.unreadable:
            emptied.append(name)
    return emptied


def _stamp(name: str, path: str, status: os.stat_result) -> str:
    times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return f"{readers.version(name)} {status.st_size} {times} {log_stamp(path)}"


def _start(reader: _Reader, name: str, data: bytes, stamp: str, old: _Record | None) -> _Started:
    digest = f"{readers.version(name)} {hashlib.sha256(data).hexdigest()}"
    if old and old.digest == digest:
        return _Started(name, len(data), old._replace(stamp=stamp), None)
    return _Started(name, len(data), _Record(stamp, digest, None), reader.start(name, data))


def _outcome(reader: _Reader, started: _Started) -> tuple[_Record, Prepared | None]:
    """The file's new record, and its content unless that is as before."""
    record = started.record
    if started.reading is None:
        return record, None
    try:
        content = reader.result(started.reading)
    except Stopped as error:
        return record._replace(digest=_STOPPED, problem=str(error)), _NOTHING
    except ValueError as error:
        return record._replace(problem=str(error)), _NOTHING
    warnings = json.dumps(content.warnings) if content.warnings else None
    return record._replace(warnings=warnings), content


def _note(report: SyncReport, name: str, old: _Record | None, new: _Record) -> None:
    if new.problem:
        report.skipped[name] = new.problem
    elif not old or old.problem:
        report.added.append(name)
    elif old.digest == new.digest:
        report.unchanged.append(name)
    else:
        report.updated.append(name)


def _commit(database: Database, batch: list[_Change], gone: list[str]) -> None:
    if not batch and not gone:
        return
    with database.writing() as db:
        writer = Writer(db)
        for name, record, content in batch:
            if content is None:  # the digest guards against another writer's newer version
                db.execute(
                    "UPDATE files SET stamp = ? WHERE name = ? AND digest = ?",
                    (record.stamp, name, record.digest),
                )
            else:
                db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (name, *record))
                writer.put_file(name, content.runs)
                tables.replace_file(db, name, content.tables)
        for name in gone:
            db.execute("DELETE FROM files WHERE name = ?", (name,))
            writer.put_file(name, [])
            tables.replace_file(db, name, [])
        writer.finish()
