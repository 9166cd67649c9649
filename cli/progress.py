"""Showing how far the indexing or a review is."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress

from toolrail.cli.terminal import err
from toolrail.documents.progress import Progress

_SECONDS_BETWEEN_LINES = 2


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal, and a line now and then in a log."""
    bars = rich.progress.Progress(
        *rich.progress.Progress.get_default_columns(),
        rich.progress.MofNCompleteColumn(),
        console=err,
        transient=True,
    )
    tasks: dict[str, rich.progress.TaskID] = {}
    last_line = time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        if err.is_terminal:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                bars.start()
            bars.update(tasks[stage], completed=done, total=total)
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            err.print(f"{stage} {done}/{total}")
            last_line = time.monotonic()

    try:
        yield show
    finally:
        if tasks:
            bars.stop()
