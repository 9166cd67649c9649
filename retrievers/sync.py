"""Make the index mirror a folder, reading only the files that changed."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from toolrail.retrievers.database import Database
from toolrail.retrievers.index.store import Passage, Progress, Writer
from toolrail.retrievers.readers import files as readers

_HIDDEN = (".", "~$")  # the second starts the lock files of Word and Excel
_PASSAGES_PER_COMMIT = 4096
_COARSEST_CLOCK_NS = 2 * 10**9  # FAT keeps modification times to two seconds


@dataclass
class SyncReport:
    """What a sync did, by file name. `skipped` gives the reason for each file left out."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


class _Record(NamedTuple):
    stamp: str  # size and times: equal means that the file need not be opened
    digest: str  # of the content: equal means that it need not be parsed
    problem: str | None


def sync(database: Database, folder: Path, progress: Progress | None) -> SyncReport:
    if not folder.exists():
        raise FileNotFoundError(f"There is no folder {folder}. Check the path.")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Give the folder that holds it.")
    report = SyncReport()
    with database.reading() as db:
        known = {row[0]: row[1:] for row in db.execute("SELECT * FROM files")}
    root = folder.resolve()
    stale = []
    for name, path, stamp in _walk(root, str(root), "", database.path, report.skipped):
        old = known.pop(name, None)
        if not old or old[0] != stamp:
            stale.append((name, path, stamp, old and _Record(*old)))
        elif old[2]:
            report.skipped[name] = old[2]
        else:
            report.unchanged.append(name)

    batch: list[tuple[str, _Record, list[Passage] | None]] = []
    pending = 0
    for done, (name, path, stamp, old) in enumerate(stale):
        if progress:
            progress("Reading", done, len(stale))
        record, passages = _read(name, path, stamp, old)
        _note(report, name, old, record)
        batch.append((name, record, passages))
        pending += len(passages or ())
        if pending >= _PASSAGES_PER_COMMIT:  # a kill then costs one batch, not the whole run
            _commit(database, batch, [])
            batch, pending = [], 0
    _commit(database, batch, list(known))
    report.removed = [name for name, (_, _, problem) in known.items() if not problem]
    if progress and stale:
        progress("Reading", len(stale), len(stale))
    return report


def _walk(
    root: Path, folder: str, prefix: str, index: Path, skipped: dict[str, str]
) -> Iterator[tuple[str, str, str]]:
    """The name, path and stamp of each file that may be read."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    own_files = {f"{index}{ending}" for ending in ("", "-wal", "-shm", "-journal")}
    for entry in entries:
        if entry.name.startswith(_HIDDEN) or entry.path in own_files:
            continue
        name = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
        try:
            if entry.is_symlink() or _is_junction(entry):
                _check_link(Path(entry.path).resolve(), root)
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(root, entry.path, f"{name}/", index, skipped)
            elif stat.S_ISREG((status := entry.stat()).st_mode):
                readers.check_readable(name, status.st_size)
                yield name, entry.path, _stamp(status)
        except (OSError, ValueError, RuntimeError) as error:
            skipped[name] = _reason(error)


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows has links to folders that do not count as symbolic links."""
    return bool(os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0))


def _check_link(target: Path, root: Path) -> None:
    if not target.is_relative_to(root):
        raise ValueError("a link that leaves the folder")
    if any(part.startswith(_HIDDEN) for part in target.relative_to(root).parts):
        raise ValueError("a link to a hidden file")


def _stamp(status: os.stat_result) -> str:
    return f"{readers.VERSION} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read(
    name: str, path: str, stamp: str, old: _Record | None
) -> tuple[_Record, list[Passage] | None]:
    """The file's new record, and its passages unless they are as before."""
    try:
        # A file this fresh could change again without its times changing.
        if abs(time.time_ns() - Path(path).stat().st_ctime_ns) < _COARSEST_CLOCK_NS:
            stamp = ""
        data = Path(path).read_bytes()
    except OSError as error:
        return _Record("", "", _reason(error)), []
    digest = f"{readers.VERSION} {hashlib.sha256(data).hexdigest()}"
    if old and old.digest == digest:
        return old._replace(stamp=stamp), None
    try:
        return _Record(stamp, digest, None), readers.read_passages(name, data)
    except ValueError as error:
        return _Record(stamp, digest, _reason(error)), []


def _note(report: SyncReport, name: str, old: _Record | None, new: _Record) -> None:
    if new.problem:
        report.skipped[name] = new.problem
    elif not old or old.problem:
        report.added.append(name)
    elif old.digest == new.digest:
        report.unchanged.append(name)
    else:
        report.updated.append(name)


def _commit(
    database: Database, batch: list[tuple[str, _Record, list[Passage] | None]], gone: list[str]
) -> None:
    if not batch and not gone:
        return
    with database.writing() as db:
        writer = Writer(db)
        for name, record, passages in batch:
            if passages is None:  # the digest guards against another writer's newer version
                db.execute(
                    "UPDATE files SET stamp = ? WHERE name = ? AND digest = ?",
                    (record.stamp, name, record.digest),
                )
            else:
                db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (name, *record))
                writer.replace_file(name, passages)
        for name in gone:
            db.execute("DELETE FROM files WHERE name = ?", (name,))
            writer.replace_file(name, [])
        writer.finish()


def _reason(error: Exception) -> str:
    return f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
