"""Finding the files in the folders that an index mirrors."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

_HIDDEN = (".", "~$")  # the second starts the lock files of Word and Excel
_JOURNALS = ("-wal", "-shm", "-journal")  # SQLite keeps these beside a database


@dataclass
class Listing:
    """What is on disk, by name in the index. The name of a folder ends with a slash."""

    files: dict[str, tuple[str, os.stat_result]] = field(default_factory=dict)  # path, status
    refused: dict[str, str] = field(default_factory=dict)  # links, with the reason
    unreadable: dict[str, str] = field(default_factory=dict)  # with the reason


def named_roots(folders: Path | Sequence[Path]) -> dict[str, Path]:
    """Each folder, by what its files' names start with. A folder given alone adds nothing.

    A list may also hold files, which go by their own names.
    """
    if isinstance(folders, Path) and folders.is_file():  # mirroring it would empty the index
        raise NotADirectoryError(f"{folders} is a file. Give its folder, or a list that holds it.")
    if isinstance(folders, Path) and folders.is_dir():
        return {"": folders.resolve()}
    names = {}
    for given in [folders] if isinstance(folders, Path) else folders:
        if not given.exists():
            raise FileNotFoundError(f"There is no folder {given}. Check the path.")
        # A link goes by its own name, which lets two folders of one name be told apart.
        name = _printable(Path(os.path.normpath(given.absolute())).name)
        names[given.resolve()] = f"{name}/" if given.is_dir() else name
    roots: dict[str, Path] = {}
    for root, name in names.items():
        for outer in root.parents:
            if outer in names:
                raise ValueError(f"{root} is inside {outer}. Name only the outer folder.")
        other = roots.setdefault(name, root)
        if other != root:
            raise ValueError(
                f"{other} and {root} have the same name, so their files could not be told apart."
                " Rename one, or give a link to it that has another name."
            )
    return roots


def walk(roots: dict[str, Path], index: Path) -> Listing:
    """List the files of these folders, except the index's own."""
    listing = Listing()
    own_files = {f"{index}{ending}" for ending in ("", *_JOURNALS)}
    for prefix, root in roots.items():
        is_folder = not prefix or prefix.endswith("/")
        try:
            if is_folder:
                _visit(root, str(root), prefix, own_files, listing)
            elif root.is_file():
                listing.files[prefix] = str(root), root.stat()
        except OSError as error:
            listing.unreadable[prefix.rstrip("/") or "."] = f"cannot be read: {error.strerror}"
    return listing


def _visit(root: Path, folder: str, prefix: str, own_files: set[str], listing: Listing) -> None:
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not entry.name.startswith(_HIDDEN)]
    names = {entry.name for entry in entries}
    for entry in sorted(entries, key=lambda entry: entry.name):
        is_journal = entry.name.endswith(_JOURNALS) and entry.name.rpartition("-")[0] in names
        if entry.path in own_files or is_journal:
            continue
        name = prefix + _printable(entry.name)
        try:
            if entry.is_symlink() or _is_junction(entry):
                # Its target is read under its own name, and so under its own folder's rights.
                _check_link(Path(entry.path).resolve(strict=True), root)
            elif entry.is_dir():
                _visit(root, entry.path, f"{name}/", own_files, listing)
            elif entry.is_file():
                listing.files[name] = entry.path, entry.stat()
        except FileNotFoundError:
            listing.refused[name] = "a link to nothing"
        except OSError as error:
            listing.unreadable[name] = f"cannot be read: {error.strerror}"
        except (ValueError, RuntimeError) as error:
            listing.refused[name] = str(error)


def _printable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows has links to folders that do not count as symbolic links."""
    return bool(os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0))


def _check_link(target: Path, root: Path) -> None:
    if not target.is_relative_to(root):
        raise ValueError("a link that leaves the folder")
    if any(part.startswith(_HIDDEN) for part in target.relative_to(root).parts):
        raise ValueError("a link to a hidden file")
