"""The graph that the settings ask for."""

from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver

from toolrail.cli.progress import progress_bars
from toolrail.graphs import Router, handbuilt_agent, prebuilt_agent, rag_pipeline
from toolrail.graphs.settings import Settings
from toolrail.graphs.state import Graph
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain


class Agent(NamedTuple):
    graph: Graph
    domains: list[Domain]
    documents: KnowledgeBase | None


def build_agent(settings: Settings, checkpointer: BaseCheckpointSaver[Any]) -> Agent:
    """Documents and tools come first, so that a mistyped path costs no model download."""
    options: dict[str, Any] = {
        "system_prompt": settings.instructions(),
        "limits": settings.limits,
        "checkpointer": checkpointer,
        "correct_figures": True,
        "run_log": settings.log(),
    }
    rag = settings.graph == "rag"
    with progress_bars() as progress:
        documents = settings.documents(progress) if rag or settings.docs else None
        domains = [] if rag else settings.domains(opened=documents)
    if rag and settings.groups:
        settings.checked_groups().check(domains)
    model = chat_model(settings.model, driver=settings.driver)
    if rag and documents:
        return Agent(rag_pipeline(model, documents, **options), domains, documents)
    build = handbuilt_agent if settings.graph == "handbuilt" else prebuilt_agent
    router = Router(domains, settings.embeddings())
    return Agent(build(model, domains, router=router, **options), domains, documents)
