"""Domains, the built-in tools, and loading and checking the user's own."""

from toolrail.tools.builtin import builtin_domains
from toolrail.tools.calculation import calculator
from toolrail.tools.contracts import overdue_penalty, penalty_tool
from toolrail.tools.domain import Domain
from toolrail.tools.knowledge import knowledge_domain
from toolrail.tools.web import WebRetriever

__all__ = [
    "Domain",
    "WebRetriever",
    "builtin_domains",
    "calculator",
    "knowledge_domain",
    "overdue_penalty",
    "penalty_tool",
]
