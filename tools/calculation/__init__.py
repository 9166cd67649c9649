"""Exact arithmetic."""

from toolrail.tools.calculation.calculator import calculator

__all__ = ["calculator"]
