"""The log of runs, and statistics over it."""

from toolrail.graphs.runlog.log import Run, RunLog

__all__ = ["Run", "RunLog"]
