"""The page's routes to the documents: their list, and the original files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from toolrail.graphs.settings.groups import path_of, roots_of
from toolrail.graphs.workers import in_thread
from toolrail.retrievers import KnowledgeBase
from toolrail.server.access import Access
from toolrail.server.assistant import Assistant
from toolrail.server.bodies import Refusal
from toolrail.server.rights import Rights

_BEHIND = "The documents' index could not be updated. The server's log says why."


def routes(
    access: Access, assistant: Assistant, rights: Rights, docs: Sequence[Path]
) -> list[Route]:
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

    async def original(request: Request) -> Response:
        person, name = access.person(request), request.path_params["name"]
        await assistant.refresh()  # the file may have become a link that the index refuses
        agent = await assistant.agent()
        with rights.seen_by(person, agent):
            read = (await in_thread(agent.documents.file_list)).counts if agent.documents else {}
        if not (name in read and (path := await in_thread(on_disk, name))):
            raise Refusal(404, "no_file", "You have no such document.")
        # A browser shows a PDF in a viewer of its own. Any other file could run as our page.
        is_pdf = name.lower().endswith(".pdf")
        return FileResponse(
            path,
            media_type="application/pdf" if is_pdf else "application/octet-stream",
            filename=name.rpartition("/")[2],
            content_disposition_type="inline" if is_pdf else "attachment",
        )

    return [Route("/api/files", listing), Route("/api/files/{name:path}", original)]


def _files_of(documents: KnowledgeBase) -> list[dict[str, Any]]:
    warnings = documents.warnings()
    return [
        file._asdict() | ({"warnings": warnings[file.name]} if file.name in warnings else {})
        for file in documents.files()
    ]
