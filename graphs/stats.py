"""The released import path of `runlog.stats`."""

from toolrail.graphs.runlog.stats import summarise

__all__ = ["summarise"]
