"""The graph that a command's flags ask for."""

import argparse
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from toolrail.cli.progress import progress_bars
from toolrail.graphs import Router, RunLog, handbuilt_agent, prebuilt_agent, rag_pipeline
from toolrail.graphs.settings import Settings
from toolrail.graphs.state import Graph
from toolrail.models import chat_model


def build_graph(
    args: argparse.Namespace, settings: Settings, checkpointer: BaseCheckpointSaver[Any]
) -> Graph:
    """Documents and tools come first, so that a mistyped path costs no model download."""
    log = RunLog(settings.run_log) if settings.run_log else None
    with progress_bars() as progress:
        documents = settings.documents(progress) if args.graph == "rag" else None
        domains = [] if documents else settings.domains(progress)
    model = chat_model(args.model, driver=args.driver)
    if documents:
        return rag_pipeline(model, documents, checkpointer=checkpointer, run_log=log)
    build = handbuilt_agent if args.graph == "handbuilt" else prebuilt_agent
    router = Router(domains, settings.embeddings())
    return build(model, domains, router=router, checkpointer=checkpointer, run_log=log)
