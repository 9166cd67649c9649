"""toolrail show: what was read from one file."""

import argparse
from difflib import get_close_matches
from pathlib import Path

from langchain_core.documents import Document
from rich.text import Text

from toolrail.cli.passages import as_json, print_passage
from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import plain, print_json
from toolrail.documents.decoding import Unreadable
from toolrail.documents.progress import Progress
from toolrail.documents.readers.files import read_file, refusal
from toolrail.graphs.settings import Settings
from toolrail.retrievers.preparing import metadata_of


def run(args: argparse.Namespace, settings: Settings) -> int:
    path = Path(args.file).expanduser()
    try:
        with progress_bars() as progress:
            if settings.docs and not path.is_file():
                passages = _indexed(args.file, settings, progress)
            else:
                passages = _read(path, progress)
    except Unreadable as reason:
        raise ValueError(f"{args.file} is skipped: {reason}.") from None
    if args.json:
        print_json(list(map(as_json, passages)))
    else:
        for passage in passages:
            print_passage(passage, Text(plain(passage.page_content)))
    return 0


def _read(path: Path, progress: Progress) -> list[Document]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Give its path, or its name with --docs.")
    if problem := refusal(path.name, path.stat().st_size):
        raise Unreadable(problem)
    passages: list[Document] = []
    for cut in read_file(path.name, path.read_bytes(), progress).sections:
        for text in cut.passages():
            id_ = f"{path.name}#{len(passages) + 1}"
            passages.append(Document(text, id=id_, metadata=metadata_of(path.name, cut.section)))
    return passages


def _indexed(name: str, settings: Settings, progress: Progress) -> list[Document]:
    with settings.knowledge_base(progress)[0] as kb:
        problems = {file.name: file.problem for file in kb.files()}
        if name not in problems:
            close = [other for other in problems if other.endswith(f"/{name}")]
            close += get_close_matches(name, problems, 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise FileNotFoundError(f"The documents have no file {name}.{hint}")
        if problem := problems[name]:
            raise Unreadable(problem)
        return kb.passages(name)
