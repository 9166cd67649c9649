"""`toolrail mcp`: lend the documents and databases to another agent, over stdio."""

import argparse
import asyncio
import logging
from importlib.util import find_spec
from typing import Any

from toolrail.documents.extras import install_hint
from toolrail.graphs.settings import Settings
from toolrail.graphs.workers import new_loop
from toolrail.tools import Domain, knowledge_domain
from toolrail.tools.database import database_domains
from toolrail.tools.database.domain import DatabaseDomain
from toolrail.tools.domain import only

logger = logging.getLogger(__name__)


def run(args: argparse.Namespace, settings: Settings) -> int:
    _check(settings, args.user)
    from toolrail.server.lending import FreshIndex, mcp_server

    domains: list[Domain] = []
    if settings.docs:
        kb, folders = settings.unsynced_index()
        domains.append(knowledge_domain(kb, tables=True))
    if settings.sql:
        options = {name: dict(shown) for name, shown in settings.databases.items()}
        domains += database_domains(settings.sql, options)
    rights = _rights(settings, args.user, domains) if args.user else {}
    lent = _lent(settings, domains, rights)
    server = mcp_server(lent, FreshIndex(kb, folders) if settings.docs else None, rights)
    serving = server.run_stdio_async(show_banner=False, log_level="WARNING")
    # Never closed: that would wait for a call whose client has gone.
    asyncio.Runner(loop_factory=new_loop).run(serving)
    return 0


def _check(settings: Settings, user: str | None) -> None:
    if not find_spec("fastmcp"):
        raise ValueError(f"toolrail mcp needs FastMCP. To add it, {install_hint('mcp')}.")
    if not settings.docs and not settings.sql:
        raise ValueError(
            "There is nothing to lend. Pass --docs DIR or --sql URL, or --config FILE."
        )
    if settings.groups and not user:
        raise ValueError(
            f"{settings.config} has groups, and MCP does not say who is asking."
            " Pass --user NAME, and the agent gets that person's rights."
        )
    if user and not settings.groups:
        raise ValueError(
            "--user would limit nothing, since there are no groups. Name the file that has them"
            " with --config, or leave out --user."
        )


def _rights(settings: Settings, user: str, domains: list[Domain]) -> dict[str, Any]:
    """The domains and folders that the person's groups give them."""
    groups = settings.checked_groups()
    listed = groups.closed_domains(())
    for domain in domains:
        if isinstance(domain, DatabaseDomain) and domain.name not in listed:
            raise ValueError(
                f"{settings.config}: no group lists the database {domain.name!r}. Add it to a"
                " group's domains."
            )
    if not any(user in group.members for group in settings.groups.values()):
        logger.warning("No group lists %s, who gets only what everyone does.", user)
    return groups.rights(groups.of(user), domains)


def _lent(settings: Settings, domains: list[Domain], rights: dict[str, Any]) -> list[Domain]:
    """Without the tools that --only leaves out, that are closed, or that need approval."""
    groups = settings.checked_groups()
    names = []
    for domain in domains:
        is_open = not rights or domain.name in rights["allowed_domains"]
        for tool in domain.tools:
            is_wanted = (
                not settings.only or domain.name in settings.only or tool.name in settings.only
            )
            if is_open and is_wanted and not groups.approvers(tool.name):
                names.append(tool.name)
    if not names:
        raise ValueError(
            "No tool is left to lend. Check --only, and the rights of --user. Domains:"
            f" {', '.join(domain.name for domain in domains)}."
        )
    return only(domains, names)
