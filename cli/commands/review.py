"""toolrail review: ask the same questions of every file, and print or write the table."""

import argparse
import asyncio
import sys
from pathlib import Path
from typing import Any

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import err, one_line, out, print_json, show_table, show_warning
from toolrail.documents import export
from toolrail.documents.decoding import Unreadable, decode
from toolrail.documents.progress import Progress
from toolrail.graphs import review_graph
from toolrail.graphs.reviewing import plan
from toolrail.graphs.reviewing.sheet import DOUBTFUL, review_sheet, tally
from toolrail.graphs.settings import Settings
from toolrail.graphs.state import Graph
from toolrail.models import chat_model
from toolrail.retrievers.reviews import Cell, Row

_REASONS_SHOWN = 10


def run(args: argparse.Namespace, settings: Settings) -> int:
    """All that can be refused is refused before the model loads. Exits with 1 if it failed."""
    questions = _questions(args)
    if args.out:
        export.check_path(args.out)
    with progress_bars() as progress:
        kb, _ = settings.knowledge_base(progress)
    with kb:
        plan.files_in(kb, args.folder or "")
        model = chat_model(settings.model, driver=settings.driver)
        graph = review_graph(model, kb, at_once=args.at_once, limits=settings.limits)
        inputs = {"questions": questions, "folder": args.folder or ""}
        if not args.yes and sys.stdin.isatty() and not _is_agreed(graph, inputs):
            return 1
        with progress_bars() as progress:
            rows = asyncio.run(_review(graph, inputs, progress))
        readable = kb.file_list().counts

    if args.out:
        export.save(review_sheet(rows), args.out)
    if args.json:
        print_json({"rows": rows})
    elif not args.out:
        _show(rows)
    failed = [row for row in rows if _failure(row)]
    for row in failed[:_REASONS_SHOWN]:
        show_warning(f"{row['file']}: {_failure(row)}")
    written = f" Wrote {args.out}." if args.out else ""
    err.print(one_line(f"Files: {len(rows)}. Cells: {tally(rows)}.{written}", 1000))
    if any(row["file"] in readable for row in failed):
        err.print("Run the command again to ask only for the cells that failed.")
        return 1
    return 0


def _questions(args: argparse.Namespace) -> list[str]:
    questions = [*(args.ask or []), *(_lines_of(args.questions) if args.questions else [])]
    if not any(question.strip() for question in questions):
        raise ValueError("There is no question. Pass --ask QUESTION, or --questions FILE.")
    return plan.checked_questions(questions)


def _lines_of(path: Path) -> list[str]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check --questions.")
    try:
        return decode(path.read_bytes()).splitlines()
    except Unreadable as error:
        raise ValueError(f"{path} is {error}. Save it as text, a question on each line.") from None


def _is_agreed(graph: Graph, inputs: dict[str, Any]) -> bool:
    reason = plan.reason_to_ask(graph.invoke(inputs | {"dry_run": True})["unread"])
    if not reason:
        return True
    err.print(f"{reason} Go on? [y/N] ", end="")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


async def _review(graph: Graph, inputs: dict[str, Any], progress: Progress) -> list[Row]:
    """Async, so that Ctrl-C ends the requests that are under way."""
    rows: list[Row] = []
    total = 0
    async for event in graph.astream(inputs, stream_mode="custom"):
        if isinstance(event, plan.Started):
            total = len(event.files)
        elif isinstance(event, plan.Finished):
            rows.append(event.row)
        progress("Reviewing", len(rows), total)
    return sorted(rows, key=lambda row: row["file"])


def _show(rows: list[Row]) -> None:
    if len(rows) > 1:
        questions = [cell["question"] for cell in rows[0]["cells"]]
        lines = [[row["file"], *map(_answer, row["cells"])] for row in rows]
        show_table(["file", *questions], lines)
        err.print("For the quotes, add --out FILE.xlsx. The files are not read again.")
        return
    out.print(one_line(rows[0]["file"]), style="bold")
    for cell in rows[0]["cells"]:
        out.print(f"\n{one_line(cell['question'], 1000)}", style="bold")
        out.print(f"  {one_line(_answer(cell) + ' ' + cell['note'], 1000)}")
        for finding in [cell, *cell["others"]]:
            if finding["quote"]:
                page = f", page {finding['page']}" if finding["page"] else ""
                quoted = f"“{finding['quote']}” [{finding['source']}{page}]"
                out.print(f"  {one_line(quoted, 2000)}", style="dim")


def _answer(cell: Cell) -> str:
    if cell["status"] in ("absent", *DOUBTFUL):
        return f"({cell['status']}) {cell['answer']}".strip()
    return cell["answer"]


def _failure(row: Row) -> str:
    return next((cell["note"] for cell in row["cells"] if cell["status"] == "failed"), "")
