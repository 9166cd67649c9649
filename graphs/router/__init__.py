"""Which domains a request opens, and how well that is done."""

from toolrail.graphs.router.router import Route, Router

__all__ = ["Route", "Router"]
