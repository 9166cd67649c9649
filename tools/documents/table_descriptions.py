"""Tables as a model reads them, beside the passages that a search found."""

import re
from collections import Counter, defaultdict

from langchain_core.documents import Document

from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.combined import combined
from toolrail.documents.tables.names import identifier
from toolrail.retrievers.tokenizer import tokenize

_ROWS_SHOWN = 3
_TABLES_PER_PASSAGE = 2


def with_tables(
    entries: list[CatalogEntry], passages: list[Document], query: str, tool: str
) -> list[Document]:
    """The first passage from each table also describes it. Its rows give way to the whole table
    if that is small, and else to the few that match best, with a warning that they are few."""
    by_file = defaultdict(list)
    for entry in entries:
        by_file[entry.file].append(entry)
    hits: dict[CatalogEntry, list[int]] = defaultdict(list)
    for at, passage in enumerate(passages):
        held = [e for e in by_file[passage.metadata["source"]] if _is_part(passage, e)]
        for entry in held[:_TABLES_PER_PASSAGE]:
            hits[entry].append(at)
    texts = [passage.page_content for passage in passages]
    wholes = combined(entries) if hits else []
    for entry, positions in hits.items():
        shown = _with_table(entry, [texts[at] for at in positions], query, tool)
        whole = next((whole for whole in wholes if entry in whole.parts), None)
        if whole:
            shown[0] += f"\n{whole.offer()} {whole.sample()}"
            wholes.remove(whole)  # once is enough
        for at, text in zip(positions, shown, strict=True):
            texts[at] = text
    return [
        Document(text, id=passage.id, metadata=passage.metadata)
        for passage, text in zip(passages, texts, strict=True)
        if text
    ]


def _with_table(entry: CatalogEntry, texts: list[str], query: str, tool: str) -> list[str]:
    """The texts of one table's passages. One that has nothing left to say becomes empty."""
    about = entry.about
    if "rows" not in about.place and _shows(texts[0], about.whole):
        return [f"{texts[0]}\nFor {tool}, this is {entry.signature()}.", *texts[1:]]
    rows, kept = [], []
    for at, text in enumerate(texts):
        lines = [line for line in text.split("\n") if line]
        heading = lines[:1] if about.place.get("heading") else []
        lines = lines[len(heading) :]
        rows += [(at, line) for line in lines if _is_row(line, entry)]
        prose = [line for line in lines if not _is_row(line, entry)]
        kept.append(heading + prose if prose or at == 0 else [])
    kept[0].append(_whole(entry, tool) if about.whole else entry.description())
    if not about.whole:
        for at, row in _best_rows(rows, query):
            kept[at].append(row)
        # It comes last, where a small model heeds it.
        next(filter(None, reversed(kept))).append(
            f"These are only a few of its rows, and more may match. Use {tool} to count, add,"
            " rank or list."
        )
    return ["\n".join(lines) for lines in kept]


def _is_part(passage: Document, entry: CatalogEntry) -> bool:
    """Prose may stand under the same heading as a table, so the place is not enough."""
    if not entry.holds(passage.metadata):
        return False
    text = passage.page_content
    return any(_is_row(line, entry) for line in text.split("\n")) or _shows(text, entry.about.whole)


def _is_row(line: str, entry: CatalogEntry) -> bool:
    """In a sheet every line is. In a document, a row is written "column: value; column: value"."""
    if "rows" in entry.about.place:
        return True
    labels = {identifier(pair.partition(": ")[0], "c") for pair in line.split("; ") if ": " in pair}
    return len(labels & {column.name for column in entry.about.columns}) > 1


def _shows(text: str, whole: str) -> bool:
    cells = re.split(r"\n| \| ", whole)
    return bool(whole) and all(cell.strip("| ") in text for cell in cells)


def _whole(entry: CatalogEntry, tool: str) -> str:
    about = entry.about
    lines = [f"Table {entry.name} has {about.rows} rows:"]
    lines += [" | ".join(column.name for column in about.columns), about.whole]
    lines += [f"{c.name}: {c.doubt}." for c in about.columns if c.doubt][:2]
    lines += [f"Left out as totals: {about.left_out}."] if about.left_out else []
    lines += [entry.scale_line()] if about.scale else []
    if "rows" in about.place:  # in a report, rows are unlike, and a sum takes a few chosen cells
        lines.append(f"Use {tool} to count, add or rank. {entry.sample()}")
    return "\n".join(lines)


def _best_rows(rows: list[tuple[int, str]], query: str) -> list[tuple[int, str]]:
    """A word that few rows have counts for more."""
    wanted = set(tokenize(query))
    words = [wanted.intersection(tokenize(row)) for _, row in rows]
    holders: Counter[str] = Counter()
    for found in words:
        holders.update(found)
    scores = []
    for found in words:
        scores.append(sum(1 / holders[word] for word in found))
    best = sorted(range(len(rows)), key=lambda at: -scores[at])[:_ROWS_SHOWN]
    return [rows[at] for at in sorted(best)]
