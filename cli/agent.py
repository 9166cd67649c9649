"""The graph that the settings ask for."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver

from toolrail.cli.progress import progress_bars
from toolrail.graphs import Router, handbuilt_agent, prebuilt_agent, rag_pipeline
from toolrail.graphs.settings import Settings
from toolrail.graphs.state import Graph
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import Domain, knowledge_domain
from toolrail.tools.contracts import penalty_on_stated_terms


class Agent(NamedTuple):
    graph: Graph
    domains: list[Domain]
    documents: KnowledgeBase | None
    build_reader: "Callable[[], Agent] | None" = None

    @property
    def takes_attachments(self) -> bool:
        """False if `only` has left out the documents' tools."""
        is_pipeline = not self.domains
        searches = any(domain.name == "knowledge" for domain in self.domains)
        return bool(self.build_reader) or is_pipeline or searches

    def with_attachments(self) -> "Agent":
        """The agent for a conversation with attached files.

        With no documents it is a second one, so that other conversations get no useless tools.
        """
        return self.build_reader() if self.build_reader else self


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

    def graph_of(domains: list[Domain]) -> Graph:
        return build(model, domains, router=Router(domains, settings.embeddings()), **options)

    @cache
    def build_reader() -> Agent:
        index = KnowledgeBase(settings.spare_index, settings.embeddings())
        reading = [_reading_domain(settings, index, domains), *map(_without_sample_terms, domains)]
        return Agent(graph_of(reading), reading, index)

    return Agent(graph_of(domains), domains, documents, None if documents else build_reader)


def _reading_domain(settings: Settings, index: KnowledgeBase, others: list[Domain]) -> Domain:
    """The documents' tools, under other names if the user's own tools have those."""
    taken = set()
    for other in others:
        taken.update([other.name, *(tool.name for tool in other.tools)])
    domain = settings.knowledge(index)
    if taken & {domain.name, *(tool.name for tool in domain.tools)}:
        about = "the files that the user has attached"
        domain = knowledge_domain(
            index, name="attachments", description=about, prefetch=True, tables=True
        )
    domain.always_open = True
    return domain


def _without_sample_terms(domain: Domain) -> Domain:
    """An attached contract states its own terms, as any of the documents may."""
    if domain.is_sample:
        domain = copy.copy(domain)
        domain.tools = [penalty_on_stated_terms]
    return domain
