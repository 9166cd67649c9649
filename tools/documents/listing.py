"""The files of a folder, with the count first."""

from collections import Counter

from langchain_core.tools import ToolException

from toolrail.retrievers.file_names import folders_called, spaced, stem_of
from toolrail.retrievers.index.file_list import FileList
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools.documents.results import NO_FILES, counted, shortened, some

_LINE_TOKENS = 30  # about what one file takes
_NOTE_TOKENS = 120
_TITLE_SIZE = 50


def list_files(files: FileList, folder: str, start: int, tokens: int, suffix: str) -> str:
    names = [*files.counts, *sorted(files.problems.keys() - files.counts.keys())]
    if not names:
        return NO_FILES
    prefix = one_folder(folder, names, suffix)
    names = [name for name in names if name.startswith(prefix)]
    unread = sum(name not in files.counts for name in names)
    lines = [
        counted(len(names), "file")
        + (f" in {prefix}" if prefix else "")
        + (f", of which {unread:,} could not be read:" if unread else ":")
    ]
    subfolders = _subfolders(names, prefix) if len(names) * _LINE_TOKENS > tokens else {}
    entries = [*subfolders, *(name for name in names if not _is_within(name, subfolders))]
    if not 0 <= start < len(entries):
        raise ToolException(f"The list has ended. Give a start from 0 to {len(entries) - 1}.")
    room = tokens - _NOTE_TOKENS
    for name in entries[start:]:
        about = counted(subfolders[name], "file") if name in subfolders else _about(name, files)
        line = f"- {name}: {about}"
        room -= count_tokens(line) + 1
        if room < 0 and lines[1:]:
            break
        lines.append(line)
    end = start + len(lines) - 1
    if end < len(entries):
        same = f'folder="{prefix}", ' if prefix else ""
        lines.append(f"{len(entries) - end:,} more: list_documents{suffix}({same}start={end}).")
    if subfolders:
        lines.append("To list a subfolder, give it as folder.")
    return "\n".join(lines)


def one_folder(written: str, names: list[str], suffix: str) -> str:
    """What the names of its files start with."""
    if not written.strip("./\\* "):
        return ""
    written = shortened(written)
    folders = folders_called(written, names)
    if len(folders) > 1:
        raise ToolException(f"{written!r} fits several folders: {some(folders)}. Give one of them.")
    if not folders:
        known = sorted({name.partition("/")[0] + "/" for name in names if "/" in name})
        hint = f" Folders: {some(known)}." if known else ""
        raise ToolException(
            f"No folder named {written!r} has documents.{hint}"
            f" Call list_documents{suffix} with no folder to see all."
        )
    return folders[0]


def _subfolders(names: list[str], prefix: str) -> dict[str, int]:
    """Each subfolder's number of files. A folder that only holds another is passed through."""
    inside = (name[len(prefix) :].partition("/") for name in names)
    counts = Counter(f"{prefix}{first}/" for first, slash, _ in inside if slash)
    if list(counts.values()) == [len(names)]:
        return _subfolders(names, next(iter(counts)))
    return counts


def _is_within(name: str, folders: dict[str, int]) -> bool:
    return any(name[: at + 1] in folders for at, character in enumerate(name) if character == "/")


def _about(name: str, files: FileList) -> str:
    if name not in files.counts:
        return f"not read ({files.problems[name].partition(';')[0]})"
    title = shortened(files.titles[name], _TITLE_SIZE)
    parts = [f'"{title}"'] if spaced(title) != spaced(stem_of(name)) else []
    last = next((passage.metadata for passage in files.ends(name)[-1:]), {})
    parts += [counted(last[k], k) for k in ("page", "slide") if isinstance(last.get(k), int)]
    return ", ".join([*parts, counted(files.characters(name), "character")])
