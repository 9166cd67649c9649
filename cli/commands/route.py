"""toolrail route: show which domains and tools a request opens, and why."""

import argparse
from dataclasses import asdict

from rich.cells import cell_len, set_cell_size

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import one_line, out, print_json
from toolrail.graphs.router import Router
from toolrail.graphs.settings import Settings
from toolrail.tools.domain import always_open

_CLOSED_SHOWN = 10


def run(args: argparse.Namespace, settings: Settings) -> int:
    with progress_bars() as progress:
        domains = settings.domains(progress)
    route = Router(domains, settings.embeddings()).route(args.query, args.history)
    if args.json:
        print_json(asdict(route))
        return 0
    closed = [name for name in route.scores if name not in route.domains]
    closed.sort(key=lambda name: -route.scores[name])
    shown = route.domains + closed[:_CLOSED_SHOWN]
    width = max(cell_len(one_line(name)) for name in shown)
    sizes = {domain.name: len(domain.tools) for domain in domains}
    for name in shown:
        state = "open" if name in route.domains else "closed"
        words = one_line(", ".join(route.words.get(name, ())))
        line = (
            f"{state:6}  {set_cell_size(one_line(name), width)}  {route.scores[name]:.2f}  {words}"
        )
        out.print(line.rstrip(), style="bold" if state == "open" else "dim")
        offered = route.tools.get(name, [])
        if state == "open" and len(offered) < sizes[name]:
            listed = one_line(", ".join(offered), 2000)
            out.print(f"{'':8}{len(offered)} of {sizes[name]} tools: {listed}".rstrip(": "))
    hidden = closed[_CLOSED_SHOWN:]
    if hidden:
        out.print(f"{len(hidden)} more are closed. --json lists them all.", style="dim")
    always = [domain.name for domain in always_open(domains)]
    if always:
        out.print(one_line(f"Always offered: the tools of {', '.join(always)}."))
    elif not route.domains:
        out.print("Nothing is opened: this needs no tool.")
    return 0
