"""A progress bar for indexing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress

from toolrail.cli.terminal import err


@contextmanager
def indexing() -> Iterator[Callable[[str, int, int], None]]:
    """Gives the `progress` argument of `KnowledgeBase.sync`. The bar shows once there is work."""
    bar = Progress(
        "{task.description}", BarColumn(), MofNCompleteColumn(), console=err, transient=True
    )
    task = bar.add_task("")

    def report(stage: str, done: int, total: int) -> None:
        if err.is_terminal:
            bar.start()
            bar.update(task, description=stage, completed=done, total=total)

    try:
        yield report
    finally:
        if err.is_terminal:
            bar.stop()
