"""A turn as it unfolds: the route and the calls on stderr, the answer on stdout."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from toolrail.cli.terminal import err, one_line, out, plain, show_warning
from toolrail.graphs.figures import explain
from toolrail.graphs.figures.citations import find_citations
from toolrail.graphs.figures.report import is_unaided
from toolrail.models import activity
from toolrail.models.metadata import Working

_SECONDS_UNTIL_SHOWN = 1
_BAR_WIDTH = 20
_REVIEW_WAIT = "On a CPU, a local model can take a minute for each. Ctrl-C stops it."
_STOPS = {
    "max_steps": "The step limit was reached, so the answer may be incomplete.",
    "repeated_calls": "The model kept repeating its calls, so the answer may be incomplete.",
    "cut_off": "The answer was cut off.",
}


def show_call(console: Console, tool: str, args: dict[str, Any]) -> None:
    console.print(f"→ {one_line(signature(tool, args))}", style="cyan")


def show_result(console: Console, status: str, result: str) -> None:
    label = "" if status == "ok" else f"({status}) "
    console.print(f"  ← {label}{one_line(result)}", style="red" if label else "dim")


def _show_working(working: Working | None) -> None:
    if not working:
        return
    for quote in working["quotes"]:
        err.print(f"fact: {one_line(quote, 2000)}", style="dim")
    for step in working["steps"]:
        err.print(f"step: {one_line(step, 2000)}", style="dim")


def signature(tool: str, args: dict[str, Any]) -> str:
    shown = (f"{k}={json.dumps(v, ensure_ascii=False, default=str)}" for k, v in args.items())
    return f"{tool}({', '.join(shown)})"


class Trace:
    """Renders a graph's stream. With `quiet`, it leaves stdout to the caller."""

    def __init__(self, quiet: bool, figures: bool = False) -> None:
        self._quiet, self._figures = quiet, figures
        self._streamed = ""
        self._reviewed = self._to_review = 0
        self._stdout = sys.stdout
        self._since = time.monotonic()
        self._spinner = Spinner("dots")
        self._doing: tuple[str, float | None] = ("working", None)
        self._live = Live(
            console=err, get_renderable=self._waiting, transient=True, redirect_stdout=False
        )

    @contextmanager
    def working(self) -> Iterator[None]:
        """On a terminal, a spinner counts the seconds, and says what they are spent on."""
        self._wait()
        try:
            with activity.watching(self._note):
                yield
        finally:
            self._live.stop()

    def _note(self, what: str, share: float | None) -> None:
        self._doing = (what, share)

    def _wait(self, what: str = "working") -> None:
        self._since, self._doing = time.monotonic(), (what, None)
        if err.is_interactive and not self._streamed:
            self._live.start()

    def _waiting(self) -> RenderableType:
        seconds, (what, share) = time.monotonic() - self._since, self._doing
        if share is not None:
            filled = round(share * _BAR_WIDTH)
            what += f" {'█' * filled}{'░' * (_BAR_WIDTH - filled)} {share:.0%}"
        self._spinner.update(text=Text(f"{one_line(what, 500)}, {seconds:.0f} s", style="dim"))
        return self._spinner if seconds >= _SECONDS_UNTIL_SHOWN else ""

    def token(self, text: str) -> None:
        if not self._streamed:
            text = text.lstrip()
        if text and not self._quiet:
            self._live.stop()
            self._streamed += text
            print(plain(text), end="", file=self._stdout, flush=True)

    def update(self, update: dict[str, Any]) -> None:
        from toolrail.graphs.outcomes import status_of

        if "routed" in update.get("turn", {}):
            err.print(f"route: {one_line(', '.join(update['domains'])) or 'no tools'}", style="dim")
            for step in update.get("steps", []):
                show_call(err, step["tool"], step["args"])
                show_result(err, step["status"], step["result"])
        if update.get("stop_reason", "") is None:  # the start of a turn, which may repair old ones
            return
        for message in update.get("messages", []):
            for call in getattr(message, "tool_calls", []):
                self.end_line()
                show_call(err, call["name"], call["args"])
                self._wait(f"running {call['name']}")
            if getattr(message, "type", "") == "tool":
                show_result(err, status_of(message), message.text)
                self._wait()

    def progress(self, event: object) -> None:
        """Count the files of a review as they are finished."""
        from toolrail.graphs.reviewing.plan import Finished, Started

        if isinstance(event, Started):
            self._reviewed, self._to_review = 0, len(event.files)
            err.print(f"  files to read: {self._to_review}. {_REVIEW_WAIT}", style="dim")
        elif isinstance(event, Finished):
            self._reviewed += 1
        else:
            return
        self._note(f"reviewed {self._reviewed} of {self._to_review} files", None)

    def end_line(self) -> str:
        streamed, self._streamed = self._streamed, ""
        if streamed:
            print(file=self._stdout, flush=True)
        return streamed

    def finish(self, result: dict[str, Any]) -> None:
        if self.end_line().strip() != result["answer"].strip() and not self._quiet:
            out.print(plain(result["answer"]))
        _show_working(result.get("working"))
        for step in result["steps"]:
            if step.get("action"):
                outcome = "" if step["status"] == "ok" else f" ({step['status']})"
                ran = one_line(signature(step["tool"], step["args"]), 2000)
                err.print(f"ran: {ran}{outcome}", style="bold")
        _show_sources(result["answer"], [source["id"] for source in result["sources"]])
        for figure in result["figures"] if self._figures else []:
            style = "dim" if figure["supported"] else "yellow"
            err.print(f"figure: {one_line(explain(figure), 2000)}", style=style)
        if is_unaided(result):
            err.print("Nothing was looked up for this answer.", style="dim")
        for warning in filter(None, [*result["warnings"], _STOPS.get(result["stop_reason"])]):
            show_warning(warning)


def _show_sources(answer: str, ids: list[str]) -> None:
    """List what the answer cites, apart from what was only read on the way."""
    cited: set[str] = set()
    for citation in find_citations(answer, ids):
        cited.update(citation.known)
    lines = {
        "sources": [id_ for id_ in ids if id_ in cited],
        "uncited sources": [id_ for id_ in ids if id_ not in cited],
    }
    for label, listed in lines.items():
        if listed:
            err.print(f"{label}: {one_line(', '.join(listed), 2000)}", style="dim")
