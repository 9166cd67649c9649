"""The router, the middleware and the three graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolrail.graphs.claims import NotPending
    from toolrail.graphs.handbuilt import handbuilt_agent
    from toolrail.graphs.limits import Limits
    from toolrail.graphs.middleware.fuses import FuseMiddleware
    from toolrail.graphs.middleware.router import RouterMiddleware
    from toolrail.graphs.prebuilt import prebuilt_agent
    from toolrail.graphs.rag import rag_pipeline, rag_tool
    from toolrail.graphs.router import Router
    from toolrail.graphs.runlog import RunLog
    from toolrail.graphs.state import Context
    from toolrail.graphs.threads import open_threads

__all__ = [
    "Context",
    "FuseMiddleware",
    "Limits",
    "NotPending",
    "Router",
    "RouterMiddleware",
    "RunLog",
    "handbuilt_agent",
    "open_threads",
    "prebuilt_agent",
    "rag_pipeline",
    "rag_tool",
]

# Imported on first use: LangGraph takes seconds to load, and routing or statistics need none of it.
_MODULES = {
    "Context": "state",
    "FuseMiddleware": "middleware.fuses",
    "Limits": "limits",
    "NotPending": "claims",
    "Router": "router",
    "RouterMiddleware": "middleware.router",
    "RunLog": "runlog",
    "handbuilt_agent": "handbuilt",
    "open_threads": "threads",
    "prebuilt_agent": "prebuilt",
    "rag_pipeline": "rag",
    "rag_tool": "rag",
}


if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
