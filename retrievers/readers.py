"""A file's bytes to passages, by the file's extension."""

import json
from collections.abc import Iterator
from pathlib import PurePath

from toolrail.retrievers.decoding import decode
from toolrail.retrievers.splitting import Section, passages_of
from toolrail.retrievers.store import Passage, storable

VERSION = 0
MAX_FILE_BYTES = 50 * 2**20


def check_readable(name: str, size: int) -> None:
    if PurePath(name).suffix.lower() not in (".md", ".txt"):
        raise ValueError("not a supported type")


def read_passages(name: str, data: bytes) -> list[Passage]:
    passages: list[Passage] = []
    for section in _markdown(decode(data)):
        metadata = json.dumps({"source": name, "heading": section.heading})
        for text in passages_of(section):
            passages.append(Passage(f"{name}#{len(passages) + 1}", storable(text), metadata))
    return passages


def _markdown(text: str) -> Iterator[Section]:
    heading, lines = "", list[str]()
    for line in [*text.splitlines(), "#"]:
        if line.startswith("#"):
            if "".join(lines).strip():
                yield Section("\n".join(lines), heading)
            heading, lines = line.strip("# "), []
        else:
            lines.append(line)
