"""Keeping what the readers warn of, so that it can be shown after the sync that logged it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_MAX_WARNINGS = 20
_collected: ContextVar[list[str] | None] = ContextVar("reader_warnings", default=None)
_logger = logging.getLogger("toolrail.documents")


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (found := _collected.get()) is not None and len(found) < _MAX_WARNINGS:
            found.append(record.getMessage())
        # Python prints a warning that meets no handler, and this one must not prevent that.
        is_alone = _logger.handlers == [self] and not logging.getLogger("toolrail").hasHandlers()
        if is_alone and logging.lastResort:
            logging.lastResort.handle(record)


_logger.addHandler(_Collector(logging.WARNING))


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """The warnings that this thread logs within the block."""
    found: list[str] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)
