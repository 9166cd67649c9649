"""The graphs, and what they are built from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolrail.graphs.approval import NotPending as NotPending
    from toolrail.graphs.handbuilt import handbuilt_agent as handbuilt_agent
    from toolrail.graphs.limits import Limits as Limits
    from toolrail.graphs.middleware.fuses import FuseMiddleware as FuseMiddleware
    from toolrail.graphs.middleware.router import RouterMiddleware as RouterMiddleware
    from toolrail.graphs.prebuilt import prebuilt_agent as prebuilt_agent
    from toolrail.graphs.rag import rag_pipeline as rag_pipeline, rag_tool as rag_tool
    from toolrail.graphs.review import review_graph as review_graph
    from toolrail.graphs.reviewing.tool import review_tool as review_tool
    from toolrail.graphs.router import Router as Router
    from toolrail.graphs.runlog import RunLog as RunLog
    from toolrail.graphs.state import Context as Context
    from toolrail.graphs.threads import open_threads as open_threads

# Imported on first use: LangGraph takes seconds to load, and routing or statistics need none of it.
_MODULES = {
    "Context": "state",
    "FuseMiddleware": "middleware.fuses",
    "Limits": "limits",
    "NotPending": "approval",
    "Router": "router",
    "RouterMiddleware": "middleware.router",
    "RunLog": "runlog",
    "handbuilt_agent": "handbuilt",
    "open_threads": "threads",
    "prebuilt_agent": "prebuilt",
    "rag_pipeline": "rag",
    "rag_tool": "rag",
    "review_graph": "review",
    "review_tool": "reviewing.tool",
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
