"""toolrail tools: list the domains, show what the model gets, or check the toolset."""

import argparse
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.cli.terminal import one_line, out, plain, print_json
from toolrail.graphs.router.evaluation import confused_pairs
from toolrail.graphs.settings import Settings
from toolrail.tools.check import check_domains
from toolrail.tools.domain import Domain, only


def run(args: argparse.Namespace, settings: Settings) -> int:
    domains = settings.domains()
    chosen = only(domains, [args.name]) if args.name else domains
    if args.check:
        return _check(domains, chosen, as_json=args.json)
    if args.name:
        schemas = []
        for domain in chosen:
            schemas += [_schema(tool) for tool in domain.tools]
        print_json(schemas)
    elif args.json:
        print_json([_describe(domain) for domain in domains])
    else:
        for domain in domains:
            out.print(one_line(f"{domain.name}: {domain.description}"), style="bold")
            width = max(len(tool.name) for tool in domain.tools)
            for tool in domain.tools:
                summary = one_line(tool.description, max(90 - width, 50))
                out.print(f"  {plain(tool.name):{width}}  {summary}")
        out.print("\n`toolrail tools NAME` shows the schema that the model gets.", style="dim")
    return 0


def _check(domains: list[Domain], chosen: list[Domain], *, as_json: bool) -> int:
    """Check all the domains, and print what concerns the chosen ones. Returns the exit code."""
    are_distinct = len({domain.name for domain in domains}) == len(domains)
    can_route = are_distinct and len(domains) > 1
    names = {domain.name for domain in chosen}
    for domain in chosen:
        names.update(tool.name for tool in domain.tools)
    findings = check_domains(domains, confused_pairs(domains) if can_route else ())
    findings = [finding for finding in findings if finding.subject in names]
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            out.print(one_line(f"{finding.subject}: {finding.message}", 400))
        tools = sum(len(domain.tools) for domain in chosen)
        out.print(f"Domains: {len(chosen)}. Tools: {tools}. Problems: {len(findings) or 'none'}.")
    return 1 if findings else 0


def _describe(domain: Domain) -> dict[str, Any]:
    return {
        "name": domain.name,
        "description": domain.description,
        "examples": domain.examples,
        "tools": [_schema(tool) for tool in domain.tools],
    }


def _schema(tool: BaseTool) -> dict[str, Any]:
    try:
        return convert_to_openai_tool(tool)
    except Exception as error:
        raise ValueError(
            f"{tool.name} has no JSON schema. Give its arguments JSON types."
        ) from error
