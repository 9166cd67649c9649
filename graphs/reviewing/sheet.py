"""A review as a table to send on."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from toolrail.documents.export import Sheet
from toolrail.retrievers.reviews import Cell, Row

DOUBTFUL = ("unclear", "failed")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{0,2}[1-9])?")
_BESIDE = ["Quote", "Page", "Status"]
_MEANINGS = [
    "found: the quote is in the file, and has the answer's figures and dates. A model wrote the"
    " answer, so read the quote before you rely on it.",
    "absent: the model read the whole file, and saw no answer.",
    "unclear (yellow): the quote is missing or lacks a figure, or parts of the file disagree.",
    "failed (yellow): the file or the model's reply could not be read.",
]


def review_sheet(rows: Sequence[Row]) -> Sheet:
    """A line for each file, with quotes beside the answers. A single file is shown on its side."""
    lines: list[list[object]] = []
    marked = set()
    if len(rows) == 1:
        columns = ["File", "Question", "Answer", *_BESIDE]
        laid_out = [([rows[0]["file"], cell["question"]], [cell]) for cell in rows[0]["cells"]]
    else:
        columns = ["File"]
        for number, cell in enumerate(rows[0]["cells"], 1):
            columns += [cell["question"], *(f"{name} {number}" for name in _BESIDE)]
        laid_out = [([row["file"]], row["cells"]) for row in rows]
    for names, cells in laid_out:
        line: list[object] = [*names]
        for cell in cells:
            if cell["status"] in DOUBTFUL:
                marked.add((len(lines), len(line)))
            line += _values(cell)
        lines.append(line)
    return Sheet(columns, lines, [f"Cells: {tally(rows)}.", *_MEANINGS], marked)


def tally(rows: Sequence[Row]) -> str:
    """As in "7 found, 2 absent, 0 unclear, 0 failed"."""
    counts = Counter[str]()
    for row in rows:
        counts.update(cell["status"] for cell in row["cells"])
    return ", ".join(f"{counts[status]} {status}" for status in ("found", "absent", *DOUBTFUL))


def _values(cell: Cell) -> list[object]:
    findings = [finding for finding in [cell, *cell["others"]] if finding["quote"]]
    quotes = "\n\n".join(" ".join(finding["quote"].split()) for finding in findings)
    pages = [finding["page"] for finding in findings if finding["page"]]
    answer = cell["answer"]
    return [
        Decimal(answer) if _PLAIN_NUMBER.fullmatch(answer) else answer or None,
        quotes or None,
        pages[0] if len(pages) == 1 else ", ".join(map(str, pages)) or None,
        f"{cell['status']}: {cell['note']}" if cell["note"] else cell["status"],
    ]
