"""The page's routes to the documents: their list, the original files, and pictures of pages."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from toolrail.documents.page_picture import page_picture
from toolrail.graphs.settings.groups import path_of, roots_of
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.server.access import Access
from toolrail.server.assistant import Assistant
from toolrail.server.bodies import Refusal, read_body
from toolrail.server.people import Person
from toolrail.server.rights import Rights

_BEHIND = "The documents' index could not be updated. The server's log says why."
_GONE = "This file has been removed, or is not open to you.\n该文件已被删除，或你无权查看。\n"
_PICTURES_AT_ONCE = 4  # each has a process


class _PageAsked(BaseModel):
    file: str = Field(pattern=r"(?i)\.pdf$")
    page: int = Field(ge=1)
    passage: str = ""  # as the person sees it, since the index may have another by its id now


def routes(
    access: Access, assistant: Assistant, rights: Rights, docs: Sequence[Path]
) -> list[Route]:
    room = asyncio.Semaphore(_PICTURES_AT_ONCE)

    async def listing(request: Request) -> Response:
        person = access.person(request)
        indexing = await assistant.refresh() == "behind"
        agent, problem = await assistant.agent(), assistant.folder_problem
        with rights.seen_by(person, agent) as limited:
            listed = await in_thread(_files_of, agent.documents) if agent.documents else []
        if problem and limited:  # it may name any folder
            problem = _BEHIND
        return JSONResponse({"files": listed, "indexing": indexing, "problem": problem})

    def on_disk(name: str) -> Path | None:
        path = path_of(name, roots_of(docs))
        return path if path and path.is_file() else None

    async def path_for(person: Person, name: str) -> Path:
        await assistant.refresh()  # the file may have become a link that the index refuses
        agent = await assistant.agent()
        with rights.seen_by(person, agent):
            read = (await in_thread(agent.documents.file_list)).counts if agent.documents else {}
        path = await in_thread(on_disk, name) if name in read else None
        if not path:
            raise Refusal(404, "no_file", "You have no such document.")
        return path

    async def original(request: Request) -> Response:
        name = request.path_params["name"]
        path = await path_for(access.person(request), name)
        # A browser shows a PDF in a viewer of its own. Any other file could run as our page.
        is_pdf = name.lower().endswith(".pdf")
        return FileResponse(
            path,
            media_type="application/pdf" if is_pdf else "application/octet-stream",
            filename=name.rpartition("/")[2],
            content_disposition_type="inline" if is_pdf else "attachment",
        )

    async def picture(request: Request) -> Response:
        person, asked = access.person(request), await read_body(request, _PageAsked)
        attached = await assistant.attachments.content(person, asked.file)
        pdf = attached or await path_for(person, asked.file)
        async with room:
            drawn = await in_thread(page_picture, pdf, asked.page, asked.passage)
        headers = {} if drawn.marked_at is None else {"X-Marked-At": f"{drawn.marked_at:.3f}"}
        return Response(drawn.png, headers=headers, media_type="image/png")

    return [
        Route("/api/files", listing),
        Route("/api/files/{name:path}", original),
        Route("/api/picture", picture, methods=["POST"]),
    ]


def is_missed_in_a_tab(request: Request, refusal: Refusal) -> bool:
    """Whether a person has opened a missing file itself, where the page cannot explain that."""
    return refusal.code == "no_file" and "text/html" in request.headers.get("accept", "")


def gone_in_words() -> Response:
    return PlainTextResponse(_GONE, 404)


def _files_of(documents: KnowledgeBase) -> list[dict[str, Any]]:
    warnings = documents.warnings()
    return [
        file._asdict() | ({"warnings": warnings[file.name]} if file.name in warnings else {})
        for file in documents.files()
    ]
