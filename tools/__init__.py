"""Domains, the built-in tools, and loading and checking the user's own."""

from toolrail.tools.domain import Domain

__all__ = ["Domain"]
