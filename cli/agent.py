"""The graph that a command's flags ask for."""

import argparse
from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver

from toolrail.cli.progress import progress_bars
from toolrail.graphs import Router, RunLog, handbuilt_agent, prebuilt_agent, rag_pipeline
from toolrail.graphs.settings import Settings
from toolrail.graphs.state import Graph
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain


class Agent(NamedTuple):
    graph: Graph
    domains: list[Domain]
    documents: KnowledgeBase | None


def build_graph(
    args: argparse.Namespace, settings: Settings, checkpointer: BaseCheckpointSaver[Any]
) -> Graph:
    return build_agent(args, settings, checkpointer).graph


def build_agent(
    args: argparse.Namespace, settings: Settings, checkpointer: BaseCheckpointSaver[Any]
) -> Agent:
    """Documents and tools come first, so that a mistyped path costs no model download."""
    options: dict[str, Any] = {
        "system_prompt": settings.instructions(),
        "checkpointer": checkpointer,
        "correct_figures": True,
        "run_log": RunLog(settings.run_log) if settings.run_log else None,
    }
    rag = args.graph == "rag"
    with progress_bars() as progress:
        documents = settings.documents(progress) if rag or settings.docs else None
        domains = [] if rag else settings.domains(opened=documents)
    model = chat_model(args.model, driver=args.driver)
    if rag and documents:
        return Agent(rag_pipeline(model, documents, **options), domains, documents)
    build = handbuilt_agent if args.graph == "handbuilt" else prebuilt_agent
    router = Router(domains, settings.embeddings())
    return Agent(build(model, domains, router=router, **options), domains, documents)
