"""Files that a person attaches to a conversation. All methods block.

The thread store keeps each file. The index has a copy of its text, which any process can make
again, so a restart or a second server loses nothing.
"""

import hashlib
import re
import time
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers import files as readers
from toolrail.documents.readers.process import Read, read_in_process
from toolrail.documents.workers import TooSlow
from toolrail.graphs.threads.store import StoredFile, ThreadStore
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import attached_folder

MB = 2**20
MAX_FILE_BYTES = 25 * MB
MAX_CONVERSATION_BYTES = 100 * MB
MAX_CONVERSATION_FILES = 20
MAX_PERSON_BYTES = 500 * MB
SECONDS_TO_READ = 120
SECONDS_UNCLAIMED = 24 * 3600  # for a file with no conversation
_STEM_SIZE = 80
_CITATION_MARKS = str.maketrans("[]【】#", "()()_")


class NotAttached(ValueError):
    """A file was refused. The page picks its own words by the `code`."""

    def __init__(self, code: str, name: str, reason: str) -> None:
        super().__init__(f"{name} was not attached: {reason}.")
        self.code = code


def plain_name(given: str) -> str:
    """A file's name without its folders, and with nothing that would break a citation."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])
    printable = "".join(filter(str.isprintable, " ".join(name.split())))
    path = PurePosixPath(printable.translate(_CITATION_MARKS).strip(". ") or "file")
    return path.stem[:_STEM_SIZE] + path.suffix[:_STEM_SIZE]


def check_file(name: str, size: int, beside: Sequence[int]) -> None:
    """Refuse a file by its name and size alone. `beside` are the sizes of the others."""
    if size > MAX_FILE_BYTES:
        raise NotAttached("file_too_large", name, f"it is over {MAX_FILE_BYTES // MB} MB. Split it")
    problem = readers.refusal(name, size)
    if problem:
        raise NotAttached("file_type", name, f"it is {problem}")
    if len(beside) >= MAX_CONVERSATION_FILES or size + sum(beside) > MAX_CONVERSATION_BYTES:
        most = f"{MAX_CONVERSATION_FILES} files and {MAX_CONVERSATION_BYTES // MB} MB"
        raise NotAttached("conversation_full", name, f"a conversation holds {most}. Start another")


class Attachments:
    """The files of stored conversations.

    Args:
        documents: The index that the agent's tools search.
    """

    def __init__(self, threads: ThreadStore, documents: KnowledgeBase) -> None:
        self._threads, self._index = threads, documents.attached

    def add(self, thread: str, name: str, data: bytes, owner: str | None = None) -> StoredFile:
        """Read a file and keep it. Another file of the same name stays, and this gets a number.

        Args:
            owner: What the ids of its owner's threads start with, if they have a limit.
        """
        name, digest = plain_name(name), hashlib.sha256(data).hexdigest()
        for file in self._threads.list_files(thread):
            if (file.name, file.digest) == (name, digest):
                return file
        check_room(self._threads, thread, name, len(data), owner)
        name = free_name(name, [file.name for file in self._threads.list_files(thread)])
        read = _read(thread, name, data)
        # Other uploads may have ended meanwhile.
        check_room(self._threads, thread, name, len(data), owner)
        name = free_name(name, [file.name for file in self._threads.list_files(thread)])
        stored = self._threads.put_file(thread, name, data)
        self._index.put(attached_folder(thread) + name, _version_of(stored), thread, read)
        if stored not in self._threads.list_files(thread):  # its conversation has just gone
            self.mirror(thread)
        return stored

    def mirror(self, thread: str) -> None:
        """Make the index hold just the files that the thread has, as today's readers read them."""
        folder = attached_folder(thread)
        indexed = {file.name: file.digest for file in self._index.under(folder)}
        wanted = {folder + file.name: file for file in self._threads.list_files(thread)}
        current = {name: _version_of(file) for name, file in wanted.items()}
        self._index.erase([name for name in indexed if indexed[name] != current.get(name)])
        for name, file in wanted.items():
            if indexed.get(name) == current[name]:
                continue
            data = self._threads.get_file(thread, file.name)
            if data is None:
                continue
            read: Read | str
            try:
                read = read_in_process(name, data, SECONDS_TO_READ)
            except Unreadable as error:  # the tools then say so, and the conversation goes on
                read = str(error)
            self._index.put(name, current[name], thread, read)

    def tidy(self) -> None:
        """Remove what another process has deleted, and what nobody has come back for."""
        long_ago = time.time() - SECONDS_UNCLAIMED
        never_asked = self._threads.rows(
            "SELECT thread_id, name FROM toolrail_files AS f WHERE added < ? AND NOT EXISTS"
            " (SELECT 1 FROM checkpoints AS c WHERE c.thread_id = f.thread_id)",
            long_ago,
        )
        for thread, name in never_asked:
            self._threads.delete_file(thread, name)
        indexed = self._index.under()  # first, since a new file reaches the store before the index
        rows = self._threads.rows("SELECT thread_id, name FROM toolrail_files")
        kept = {attached_folder(thread) + name for thread, name in rows}
        gone = []
        for file in indexed:
            is_wanted = file.name in kept if file.thread else file.added > long_ago
            if not is_wanted:
                gone.append(file.name)
        self._index.erase(gone)


class PassingFiles:
    """The files of a question that is not kept. They are only in the index, until `close`."""

    def __init__(self, documents: KnowledgeBase, conversation: str) -> None:
        self._index, self._conversation = documents.attached, conversation
        self._files: dict[str, StoredFile] = {}

    def add(self, name: str, data: bytes) -> None:
        name, digest = plain_name(name), hashlib.sha256(data).hexdigest()
        if name in self._files and self._files[name].digest == digest:
            return
        check_file(name, len(data), [file.size for file in self._files.values()])
        name = free_name(name, list(self._files))
        read = _read(self._conversation, name, data)
        self._files[name] = StoredFile(name, len(data), digest)
        self._index.put(attached_folder(self._conversation) + name, digest, None, read)

    def close(self) -> None:
        """Erase them, and any that a killed process has left."""
        gone = [attached_folder(self._conversation) + name for name in self._files]
        for file in self._index.under():
            if not file.thread and file.added < time.time() - SECONDS_UNCLAIMED:
                gone.append(file.name)
        self._index.erase(gone)


def check_room(threads: ThreadStore, thread: str, name: str, size: int, owner: str | None) -> None:
    """Refuse a file that is past the limit of a file, a conversation or a person."""
    check_file(name, size, [file.size for file in threads.list_files(thread)])
    if owner and size + threads.files_size(threads_with_files(threads, owner)) > MAX_PERSON_BYTES:
        reason = f"a person may keep {MAX_PERSON_BYTES // MB} MB. Delete a conversation with files"
        raise NotAttached("person_full", name, reason)


def threads_with_files(threads: ThreadStore, prefix: str) -> list[str]:
    query = "SELECT DISTINCT thread_id FROM toolrail_files WHERE substr(thread_id, 1, ?) = ?"
    return threads.execute(query, len(prefix), prefix)


def free_name(name: str, taken: Sequence[str]) -> str:
    """The name, or "name (2)" and so on, so that an earlier answer's citations stay true."""
    path, number = PurePosixPath(name), 1
    while name in taken:
        number += 1
        name = f"{path.stem} ({number}){path.suffix}"
    return name


def _read(conversation: str, name: str, data: bytes) -> Read:
    try:
        return read_in_process(attached_folder(conversation) + name, data, SECONDS_TO_READ)
    except Unreadable as error:
        code = "file_too_slow" if isinstance(error, TooSlow) else "file_unreadable"
        raise NotAttached(code, name, str(error)) from None


def _version_of(file: StoredFile) -> str:
    return f"{readers.version(file.name)} {file.digest}"
