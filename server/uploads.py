"""The page's routes to a conversation's attached files."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from starlette.convertors import StringConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from toolrail.graphs import attachments
from toolrail.graphs.attachments import Attachments, NotAttached, check_room, plain_name
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.folders import ATTACHED_FOLDER, attached_folder, with_attached
from toolrail.server.access import Access
from toolrail.server.assistant import Assistant
from toolrail.server.bodies import Refusal
from toolrail.server.people import ANY_CLIENT, Person
from toolrail.server.rights import Rights

MAX_UPLOADS = 32  # at a time; each has a process
MAX_UPLOADS_EACH = 4


class _AttachedName(StringConvertor):
    regex = f"{ATTACHED_FOLDER}[^/]+"


register_url_convertor("attached", _AttachedName())


class Uploads:
    def __init__(self, access: Access, assistant: Assistant, rights: Rights) -> None:
        self._access, self._assistant, self._rights = access, assistant, rights
        self._threads = assistant.threads
        self._under_way = Counter[str]()  # by person

    def routes(self) -> list[Route]:
        files = "/api/conversations/{id}/files"
        return [
            Route(files, self.listing),
            Route(files, self.add, methods=["POST"]),
            Route(files, self.remove, methods=["DELETE"]),
            Route("/api/files/{name:attached}", self.original),
        ]

    async def listing(self, request: Request) -> Response:
        thread = self._asked(request)[1]
        files = []
        if await self._assistant.has_files(thread):
            agent = await self._assistant.agent(thread)
            files = await in_thread(self._described, thread, agent.documents)
        return JSONResponse({"files": files, "max_bytes": attachments.MAX_FILE_BYTES})

    async def add(self, request: Request) -> Response:
        """The body is the file itself, and `?name=` its name."""
        person, thread = self._asked(request)
        name = plain_name(request.query_params.get("name", ""))
        size = int(request.headers.get("content-length", 0))
        await in_thread(check_room, self._threads, thread, name, size, person.prefix)
        with self.one_more(person):
            data = bytearray()
            async for chunk in request.stream():
                data += chunk
                if len(data) > attachments.MAX_FILE_BYTES:  # it has stated no size
                    attachments.check_file(name, len(data), [])
            documents = await self.index_for(person)
            kept = Attachments(self._threads, documents)
            stored = await in_thread(kept.add, thread, name, bytes(data), person.prefix)
        if await request.is_disconnected():  # the person has cancelled it, or left
            await self._remove(thread, stored.name)
        for file in await in_thread(self._described, thread, documents):
            if file["name"] == stored.name:
                return JSONResponse(file)
        raise _no_file()

    async def remove(self, request: Request) -> Response:
        if not await self._remove(self._asked(request)[1], request.query_params.get("name", "")):
            raise _no_file()
        return JSONResponse({})

    async def original(self, request: Request) -> Response:
        name = request.path_params["name"]
        data = await self._assistant.attachments.content(self._access.person(request), name)
        if data is None:
            raise _no_file()
        # A browser shows a PDF in a viewer of its own. Any other file could run as our page.
        is_pdf = name.lower().endswith(".pdf")
        how = "inline" if is_pdf else "attachment"
        disposition = f"{how}; filename*=utf-8''{quote(name.partition('/')[2])}"
        media_type = "application/pdf" if is_pdf else "application/octet-stream"
        return Response(data, media_type=media_type, headers={"Content-Disposition": disposition})

    async def index_for(self, person: Person) -> KnowledgeBase:
        """The index for this person's files. Refused if no tool of theirs could read them."""
        is_closed = "knowledge" in self._rights.closed_domains(person)
        if is_closed or not (await self._assistant.agent()).takes_attachments:
            message = "The documents' tools are not open to you, so no file can be attached."
            raise Refusal(403, "no_attachments", message)
        documents = (await self._assistant.with_attachments()).documents
        assert documents
        return documents

    @contextmanager
    def one_more(self, person: Person) -> Iterator[None]:
        """Count an upload, so that one person's slow files leave room for everyone else's."""
        # Without sign-in, all callers of the endpoint are one person, and may be a whole team.
        most = MAX_UPLOADS // 2 if person == ANY_CLIENT else MAX_UPLOADS_EACH
        if self._under_way[person.name] >= most or self._under_way.total() >= MAX_UPLOADS:
            raise Refusal(429, "busy", "Too many files are being read at once. Wait for one.")
        self._under_way[person.name] += 1
        try:
            yield
        finally:
            self._under_way -= Counter([person.name])

    async def _remove(self, thread: str, name: str) -> bool:
        if not await in_thread(self._threads.delete_file, thread, name):
            return False
        documents = (await self._assistant.with_attachments()).documents
        if documents:
            await in_thread(documents.attached.erase, [attached_folder(thread) + name])
        return True

    def _described(self, thread: str, documents: KnowledgeBase | None) -> list[dict[str, Any]]:
        """Each file's `name` and `size`, its `source` as in citations, and its `warnings`."""
        with with_attached(thread):
            warnings = documents.warnings() if documents else {}
        files = []
        for file in self._threads.list_files(thread):
            source = attached_folder(thread) + file.name
            about = {"name": file.name, "size": file.size, "source": source}
            files.append(about | {"warnings": warnings.get(source, [])})
        return files

    def _asked(self, request: Request) -> tuple[Person, str]:
        person = self._access.person(request)
        if not re.fullmatch("[0-9a-z]{1,32}", request.path_params["id"]):
            raise Refusal(404, "not_found", "You have no such conversation.")
        return person, person.prefix + request.path_params["id"]


def refusal_of(error: NotAttached) -> Refusal:
    is_past_limit = error.code in ("file_too_large", "conversation_full", "person_full")
    return Refusal(413 if is_past_limit else 400, error.code, str(error))


def _no_file() -> Refusal:
    return Refusal(404, "no_file", "You have no such document.")
