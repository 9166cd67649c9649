"""A source for every figure: where each number and date of an answer comes from."""

from toolrail.graphs.figures.report import Traced, explain

__all__ = ["Traced", "explain"]
