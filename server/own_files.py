"""Finding an attached file by its name in a citation, among one person's conversations."""

from toolrail.graphs.attachments import threads_with_files
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.workers import in_thread
from toolrail.retrievers.folders import attached_folder, is_attached
from toolrail.server.people import Person


class OwnFiles:
    def __init__(self, threads: ThreadStore) -> None:
        self._threads = threads

    async def thread_of(self, person: Person, name: str) -> str | None:
        """This person's conversation to which a file is attached, if there is one."""
        if not is_attached(name):
            return None
        for thread in await in_thread(threads_with_files, self._threads, person.prefix):
            if name.startswith(attached_folder(thread)):
                return thread
        return None

    async def content(self, person: Person, name: str) -> bytes | None:
        thread = await self.thread_of(person, name)
        if not thread:
            return None
        return await in_thread(self._threads.get_file, thread, name.partition("/")[2])
