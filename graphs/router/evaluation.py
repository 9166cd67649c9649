"""Measuring a router: on labelled queries, or on its domains' own texts."""

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from toolrail.graphs.router import Router
from toolrail.graphs.router.text import terms, topics_of
from toolrail.graphs.router.words import WordScorer
from toolrail.tools.domain import Domain, require_distinct

_FOLDS = 5
_MISTAKEN_BY = 0.2  # a smaller lead still opens both domains
_MISTAKEN_SHARE = 0.1


class Labelled(NamedTuple):
    query: str
    domains: list[str]  # empty if no tool is needed
    history: Sequence[str] = ()
    tools: Sequence[str] = ()  # all are needed


def evaluate(router: Router, rows: Sequence[Labelled]) -> dict[str, Any]:
    """Route each query, and score the routes against the labels.

    Shares are from 0 to 1. All but `none_when_none_needed` are over the rows that need a domain.
    """
    names = [domain.name for domain in router.domains]
    _require_known_domains(rows, names)
    rows = [row._replace(domains=row.domains or _domains_with(row.tools, router)) for row in rows]
    if not any(row.domains for row in rows):
        raise ValueError('No query names a domain under "domains", so there is nothing to score.')
    first, covered, opened, closed, seconds = [], [], [], [], []
    recall, offered, mistakes = [], [], defaultdict(list)
    for row in rows:
        started = time.perf_counter()
        route = router.route(row.query, row.history)
        seconds.append(time.perf_counter() - started)
        if not row.domains:
            closed.append(not route.domains)
            continue
        best = max(names, key=route.scores.__getitem__)
        first.append(best in row.domains)
        covered.append(set(row.domains) <= set(route.domains))
        opened.append(len(route.domains))
        if row.tools:
            tools = set(chain.from_iterable(route.tools.values()))
            recall.append(statistics.fmean(tool in tools for tool in row.tools))
            offered.append(len(tools))
        if best not in row.domains:
            mistakes[row.domains[0], best].append(row.query)
    result: dict[str, Any] = {
        "queries": len(rows),
        "top1": round(statistics.fmean(first), 4),
        "coverage": round(statistics.fmean(covered), 4),
        "opened": round(statistics.fmean(opened), 2),
        "none_when_none_needed": round(statistics.fmean(closed), 4) if closed else None,
        "median_ms": round(statistics.median(seconds) * 1000, 2),
        "confused": [
            {"domain": domain, "taken_for": other, "count": len(queries), "example": queries[0]}
            for (domain, other), queries in sorted(mistakes.items(), key=lambda item: -len(item[1]))
        ],
    }
    if recall:
        result["tool_recall"] = round(statistics.fmean(recall), 4)
        result["tools_offered"] = round(statistics.fmean(offered), 2)
    return result


def _require_known_domains(rows: Sequence[Labelled], names: list[str]) -> None:
    labels: set[str] = set()
    for row in rows:
        labels.update(row.domains)
    unknown = labels.difference(names)
    if unknown:
        raise ValueError(
            f"The queries name the domain {min(unknown)!r}, but the domains are "
            f"{', '.join(names)}. Correct the label, or pass the domains that it belongs to."
        )


def _domains_with(tools: Sequence[str], router: Router) -> list[str]:
    """The domains of a row that names only its tools."""
    return list(dict.fromkeys(_domain_with(tool, router) for tool in tools))


def _domain_with(name: str, router: Router) -> str:
    """The first domain that has the tool of this name."""
    for domain in router.domains:
        if any(tool.name == name for tool in domain.tools):
            return domain.name
    raise ValueError(f"The queries name the tool {name!r}, which no domain has. Correct it.")


def confused_pairs(domains: Sequence[Domain]) -> list[tuple[str, str, str]]:
    """(domain, the domain that it is mistaken for, a text that shows it), worst first.

    Each example and description is scored by a router that has not seen it. A pair counts when
    a tenth of a domain's texts clearly go to the other, or when both have the same example.
    """
    require_distinct(domains)
    texts: list[tuple[int, str]] = []  # each after the number of its domain
    for label, domain in enumerate(domains):
        for topic in topics_of(domain):
            texts += [(label, text) for text in topic]

    sizes = Counter(label for label, _ in texts)
    commonest_first = sorted(_mistakes(texts).items(), key=lambda item: -len(item[1]))
    pairs: dict[tuple[int, int], str] = {}
    for (label, other), mistaken in commonest_first:
        if len(mistaken) >= _MISTAKEN_SHARE * sizes[label]:
            _, clearest = max(mistaken)
            pairs[label, other] = clearest

    owners: dict[frozenset[str], int] = {}
    for label, text in texts:
        first_owner = owners.setdefault(frozenset(terms(text)), label)
        if first_owner != label:
            pairs.setdefault((label, first_owner), text)
    return [(domains[i].name, domains[other].name, text) for (i, other), text in pairs.items()]


def _mistakes(texts: list[tuple[int, str]]) -> dict[tuple[int, int], list[tuple[float, str]]]:
    """By (right domain, wrong domain), each text that goes astray, after the wrong one's lead."""
    mistakes: dict[tuple[int, int], list[tuple[float, str]]] = defaultdict(list)
    for fold in range(_FOLDS):
        # Every domain has two texts or more, side by side, so each keeps one to learn from.
        kept = [pair for position, pair in enumerate(texts) if position % _FOLDS != fold]
        scorer = WordScorer([text for _, text in kept], [label for label, _ in kept])
        for label, text in texts[fold::_FOLDS]:
            scores = scorer.match(text).scores
            lead = scores.max() - scores[label]
            if lead >= _MISTAKEN_BY:
                mistakes[label, int(scores.argmax())].append((lead, text))
    return mistakes
