"""`--attach FILE`, for `ask` and `chat`."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.base import BaseCheckpointSaver

from toolrail.cli.agent import Agent, build_agent
from toolrail.cli.terminal import err, one_line, show_warning
from toolrail.graphs.attachments import Attachments, PassingFiles, check_file
from toolrail.graphs.settings import Settings
from toolrail.graphs.threads.store import ThreadStore
from toolrail.retrievers.folders import is_attached, with_attached


@contextmanager
def agent_with_files(
    settings: Settings, checkpointer: BaseCheckpointSaver[Any], thread: str, paths: Sequence[Path]
) -> Iterator[Agent]:
    """The agent, which within the block also sees these files and the thread's earlier ones.

    A thread store keeps the files with the thread. Otherwise they go at the end of the block.
    """
    _check(paths)  # before a model is loaded
    agent = build_agent(settings, checkpointer)
    store = checkpointer if isinstance(checkpointer, ThreadStore) else None
    if not paths and not (store and store.list_files(thread)):
        yield agent
        return
    if paths and not agent.takes_attachments:
        raise ValueError("No tool could read an attached file. Add knowledge to --only.")
    agent = agent.with_attachments()
    assert agent.documents
    conversation = thread if store else uuid4().hex
    with closing(PassingFiles(agent.documents, conversation)) as passing:
        for path in paths:
            with err.status(f"Reading {one_line(path.name)}"):
                if store:
                    Attachments(store, agent.documents).add(thread, path.name, path.read_bytes())
                else:
                    passing.add(path.name, path.read_bytes())
        if store:
            Attachments(store, agent.documents).mirror(thread)
        with with_attached(conversation):
            _show_warnings(agent.documents.warnings())
            yield agent


def _check(paths: Sequence[Path]) -> None:
    sizes: list[int] = []
    for path in paths:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Pass it as --docs, or attach its files.")
        if not path.exists():
            raise FileNotFoundError(f"There is no file {path}. Check --attach.")
        check_file(path.name, path.stat().st_size, sizes)
        sizes.append(path.stat().st_size)


def _show_warnings(by_file: dict[str, list[str]]) -> None:
    for name, warnings in by_file.items():
        for warning in warnings if is_attached(name) else []:
            show_warning(warning)
