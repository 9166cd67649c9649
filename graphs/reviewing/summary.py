"""What an agent reads of a review: the counts, and as many rows as are worth their room."""

from collections import Counter
from collections.abc import Sequence

from langchain_core.documents import Document

from toolrail.graphs.reviewing.sheet import DOUBTFUL, tally
from toolrail.retrievers.reviews import Cell, Row
from toolrail.retrievers.tokens import count_tokens
from toolrail.text import is_chinese
from toolrail.tools.documents.results import Result, counted, format_passages, shortened, some

_COMMONEST = 5
_QUOTE_CHARACTERS = 300
_MOST_TOKENS = 8_000


def summary(table: str, rows: Sequence[Row], tokens: int, sql_tool: str | None) -> Result:
    """The text, and what it can be cited for. The first document's metadata names the `review`."""
    lines = [f"Reviewed {counted(len(rows), 'file')}. Cells: {tally(rows)}."]
    for at in range(len(rows[0]["cells"])):
        lines += _column(at, rows)
    first = rows[0]["file"]
    about = {"source": first, "review": table, "toolrail_warnings": _warnings(rows)}
    counts = Document("\n".join(lines), id=f"{first}#{table}", metadata=about)

    notes = ["A cell is found (its quote is in the file), absent, unclear or failed."]
    if sql_tool:
        notes.append(
            f"To count, filter or list all rows, call {sql_tool} on {table}(file, q1, q1_status,"
            " q1_quote, q1_source, and so on for each question). An absent cell's answer is NULL."
        )
    room = min(tokens, _MOST_TOKENS) - count_tokens(format_passages([counts], notes)) - 50
    cells, shown = _fitting(rows, room, with_quotes=True)
    if shown < len(rows):
        cells, shown = _fitting(rows, room, with_quotes=False)
    if shown < len(rows):
        notes.append(f"Only the first {shown} of the {len(rows)} rows are shown.")
    return format_passages([counts, *cells], notes), [counts, *cells]


def _column(at: int, rows: Sequence[Row]) -> list[str]:
    """How one question was answered, and which files have no sure answer to it."""
    cells = {row["file"]: row["cells"][at] for row in rows}
    lines = [f"q{at + 1}: {shortened(rows[0]['cells'][at]['question'])}"]
    if len(rows) == 1:
        return lines
    answers = Counter(cell["answer"] for cell in cells.values() if cell["status"] == "found")
    if answers:
        commonest = [f"{shortened(text, 60)} ({n})" for text, n in answers.most_common(_COMMONEST)]
        more = " and others" if len(answers) > _COMMONEST else ""
        lines.append(f"  found in {answers.total()}: {', '.join(commonest)}{more}")
    for status in ("absent", *DOUBTFUL):
        files = [file for file, cell in cells.items() if cell["status"] == status]
        if files:
            lines.append(f"  {status} in {len(files)}: {some(files, _COMMONEST)}")
    return lines


def _warnings(rows: Sequence[Row]) -> list[str]:
    failed = {}
    for row in rows:
        for cell in row["cells"]:
            if cell["status"] == "failed":
                failed[row["file"]] = cell["note"]
    if not failed:
        return []
    file, reason = next(iter(failed.items()))
    if is_chinese(rows[0]["cells"][0]["question"]):
        return [f"有 {len(failed)} 个文件没有得到答案。{file}：{reason}"]
    return [f"The review lacks answers for {counted(len(failed), 'file')}. {file}: {reason}"]


def _fitting(rows: Sequence[Row], tokens: int, with_quotes: bool) -> tuple[list[Document], int]:
    """The cells of the first rows, and how many rows those are."""
    documents: list[Document] = []
    for count, row in enumerate(rows):
        of_row = _documents(row, with_quotes)
        tokens -= count_tokens(format_passages(of_row)) + 1
        if tokens < 0:
            return documents, count
        documents += of_row
    return documents, len(rows)


def _documents(row: Row, with_quotes: bool) -> list[Document]:
    """Each cell stands under the id of its quote's passage, or with none under the file's name."""
    documents: dict[str, Document] = {}
    for number, cell in enumerate(row["cells"], 1):
        id_, line = cell["source"] or row["file"], f"q{number}: {_line(cell, with_quotes)}"
        if id_ in documents:
            documents[id_].page_content += f"\n{line}"
        else:
            page = {"page": cell["page"]} if cell["page"] else {}
            documents[id_] = Document(line, id=id_, metadata={"source": row["file"], **page})
    return list(documents.values())


def _line(cell: Cell, with_quote: bool) -> str:
    line = shortened(cell["answer"])
    if cell["status"] != "found":
        line = f"{line} ({cell['status']}) {shortened(cell['note'])}".strip()
    if with_quote and cell["quote"]:
        line += f' | "{shortened(" ".join(cell["quote"].split()), _QUOTE_CHARACTERS)}"'
    return line
