"""Reading files for a sync: in this process if that is quick, and else on every core."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import SimpleQueue

import psutil

from toolrail.documents.progress import Progress
from toolrail.documents.readers import files as readers
from toolrail.documents.workers import Stopped, TooSlow, Workers
from toolrail.retrievers.preparing import (
    Prepared,
    Run,
    Step,
    StoredSection,
    Terms,
    prepare_file,
    prepare_small_files,
    prepare_whole,
    terms_in,
)

_WORTH_WORKERS = 250_000  # bytes; less is read in about the time that workers take to start
_COST_OF_A_FILE = 500  # in bytes
_MOST_WORKERS = 8  # one process writes the index, and more would only wait for it
_MEMORY_PER_WORKER = 2**30  # with OCR, or a table near the size limit
_SECONDS, _SECONDS_PER_MB = 60, 15  # for which a reader may be silent
_PAGES_PER_CALL = 50
_SMALL_FILE, _SMALL_FILES_PER_CALL = 8192, 32

_Group = dict[Future[Prepared], tuple[str, bytes]]

_logger = logging.getLogger("toolrail.documents.readers")


def is_worth_workers(sizes: Iterable[int]) -> bool:
    return sum(size + _COST_OF_A_FILE for size in sizes) > _WORTH_WORKERS


class OwnReader:
    """Reads each file in this thread, as it is started."""

    files_ahead = 0

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress

    def start(self, name: str, data: bytes) -> Future[Prepared]:
        reading: Future[Prepared] = Future()
        _settle(reading, prepare_whole(name, data, self._progress))
        return reading

    def result(self, reading: Future[Prepared]) -> Prepared:
        return reading.result()

    def close(self) -> None:
        pass


class ParallelReader:
    """Reads files in workers. Progress and warnings reach the thread that asks for a result."""

    files_ahead = 200

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress
        self._workers = Workers(_worker_count())
        # These threads only wait: one for a whole file, the other for a piece of a long one.
        self._files = ThreadPoolExecutor(self._workers.count)
        self._pieces = ThreadPoolExecutor(self._workers.count)
        self._steps: dict[Future[Prepared], SimpleQueue[Step]] = {}
        self._small: _Group = {}  # that no worker has been given yet

    def start(self, name: str, data: bytes) -> Future[Prepared]:
        steps: SimpleQueue[Step] = SimpleQueue()
        if len(data) > _SMALL_FILE or readers.may_need_ocr(name):
            reading = self._files.submit(self._read, name, data, steps)
        else:
            reading = Future()
            self._small[reading] = name, data
            if len(self._small) == _SMALL_FILES_PER_CALL:
                self._send_small()
        self._steps[reading] = steps
        return reading

    def result(self, reading: Future[Prepared]) -> Prepared:
        if reading in self._small:
            self._send_small()
        steps, is_done = self._steps.pop(reading), False
        while not is_done:
            is_done = reading.done() or bool(wait([reading], timeout=0.1).done)
            while self._progress and not steps.empty():
                self._progress(*steps.get())
        prepared = reading.result()
        for warning in prepared.warnings:
            _logger.warning("%s", warning)
        return prepared

    def close(self) -> None:
        self._files.shutdown(wait=False, cancel_futures=True)
        self._pieces.shutdown(wait=False, cancel_futures=True)
        self._workers.close()

    def _send_small(self) -> None:
        self._files.submit(self._read_small, self._small)
        self._small = {}

    def _read_small(self, group: _Group) -> None:
        """In one call, since a call costs more than such a file. If it fails, one at a time."""
        files = list(group.values())
        outcomes: Sequence[Prepared | Exception]
        try:
            outcomes = self._workers.call(prepare_small_files, files, seconds=_SECONDS)
        except Stopped:
            outcomes = [self._read_alone(name, data) for name, data in files]
        except Exception as error:
            outcomes = [error] * len(files)
        for reading, outcome in zip(group, outcomes, strict=True):
            _settle(reading, outcome)

    def _read_alone(self, name: str, data: bytes) -> Prepared | Exception:
        try:
            return self._read_once(name, data, SimpleQueue())
        except Exception as error:
            return error

    def _read(self, name: str, data: bytes, steps: SimpleQueue[Step]) -> Prepared:
        try:
            return self._read_once(name, data, steps)
        except TooSlow:
            raise
        except Stopped:  # perhaps by the system, for want of memory that another file took
            return self._read_once(name, data, steps)

    def _read_once(self, name: str, data: bytes, steps: SimpleQueue[Step]) -> Prepared:
        seconds = _SECONDS + _SECONDS_PER_MB * (len(data) >> 20)
        call = self._workers.call
        pieces: list[tuple[list[StoredSection], Future[Terms]]] = []

        def listen(told: Step | list[StoredSection]) -> None:
            if isinstance(told, Step):
                steps.put(told)
            else:
                terms = self._pieces.submit(call, terms_in, name, told, seconds=seconds)
                pieces.append((told, terms))

        if len(data) > _WORTH_WORKERS:  # so that a second worker is up when the pieces come
            self._pieces.submit(call, terms_in, name, [], seconds=seconds)
        layers = self._text_layers(name, data, seconds) if readers.is_pdf(name) else None
        prepared = call(prepare_file, name, data, layers, seconds=seconds, listen=listen)
        runs = [Run(sections, terms.result()) for sections, terms in pieces]
        return prepared._replace(runs=runs + prepared.runs)

    def _text_layers(self, name: str, data: bytes, seconds: float) -> list[bytes] | None:
        """A long PDF's pages, read by all the workers."""
        call = self._workers.call
        count = call(readers.count_pages, name, data, seconds=seconds)
        if count <= _PAGES_PER_CALL:
            return None
        # As many calls for each worker, so that they finish together.
        rounds = count // (_PAGES_PER_CALL * self._workers.count) + 1
        calls = rounds * self._workers.count
        layers = []
        for at in range(calls):
            pages = range(count * at // calls, count * (at + 1) // calls)
            layers.append(
                self._pieces.submit(call, readers.read_pages, name, data, pages, seconds=seconds)
            )
        try:
            return [layer.result() for layer in layers]
        finally:
            for layer in layers:
                layer.cancel()


def _settle(reading: Future[Prepared], outcome: Prepared | Exception) -> None:
    if isinstance(outcome, Exception):
        reading.set_exception(outcome)
    else:
        reading.set_result(outcome)


def _worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    room = int(psutil.virtual_memory().available) // _MEMORY_PER_WORKER
    return max(1, min(cores or 1, room, _MOST_WORKERS))
