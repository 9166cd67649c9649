"""The settings in force, and what is built from them.

Imports stand inside the methods, so that a command loads only what it uses.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolrail.graphs.settings.declared import Declared
from toolrail.graphs.settings.sources import from_file, from_flags, from_variables
from toolrail.models.environment import environment

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from toolrail.documents.progress import Progress
    from toolrail.graphs.runlog import RunLog
    from toolrail.graphs.settings.groups import Groups
    from toolrail.graphs.state import Graph
    from toolrail.graphs.threads.store import ThreadStore
    from toolrail.retrievers import KnowledgeBase
    from toolrail.retrievers.sync import SyncReport
    from toolrail.tools.domain import Domain

logger = logging.getLogger(__name__)

_FILE_NAME = re.compile(r"(?i)\S+\.(txt|md)|([.~]*/|[a-z]:\\)\S+[./\\]\S+")


class Settings(Declared):
    @classmethod
    def from_env(cls, **flags: Any) -> "Settings":
        """A flag wins over the environment, and that over toolrail.toml."""
        given = from_variables(environment()) | from_flags(flags)
        file = given.get("config", Declared.model_fields["config"].default)
        if "config" in given or file.exists():
            given = from_file(file) | given
        return cls.model_construct(**given)

    def instructions(self) -> str | None:
        """The user's system prompt: the text as given, or that of the file that it names."""
        from toolrail.documents.decoding import Unreadable, decode

        given = self.system_prompt.strip()
        path = os.path.expanduser(given)  # noqa: PTH111
        if not os.path.isfile(path):  # noqa: PTH113 (Path raises on a long text)
            if _FILE_NAME.fullmatch(given):
                raise FileNotFoundError(
                    f"There is no file {given}. Check --system-prompt or TOOLRAIL_SYSTEM_PROMPT."
                )
            return given or None
        try:
            text = decode(Path(path).read_bytes()).strip()
        except Unreadable as error:
            raise ValueError(f"The system prompt {given} is {error}.") from None
        if not text:
            raise ValueError(f"The system prompt {given} is empty. Write the instructions in it.")
        return text

    @property
    def folders(self) -> list[Path]:
        return list(dict.fromkeys(self.docs))

    def checked_groups(self) -> "Groups":
        from toolrail.graphs.settings.groups import Groups

        return Groups(self.groups, self.folders, self.config)

    def embeddings(self) -> "Embeddings | None":
        if not self.semantic:
            return None
        from toolrail.models import local_embeddings

        return local_embeddings()

    def knowledge_base(
        self, progress: "Progress | None" = None
    ) -> "tuple[KnowledgeBase, SyncReport]":
        """The index of the documents, brought up to date. Each set of folders has its own."""
        kb, mirrored = self.unsynced_index()
        return kb, kb.sync(mirrored, progress)

    def unsynced_index(self) -> "tuple[KnowledgeBase, Path | list[Path]]":
        """The index as it was left, and what its `sync` takes."""
        folders = self.folders
        if not folders:
            raise ValueError("No documents were named. Pass --docs DIR, or set TOOLRAIL_DOCS.")
        for docs in folders:
            if not docs.exists():
                raise FileNotFoundError(
                    f"There is no folder {docs}. Check --docs or TOOLRAIL_DOCS."
                )
        from toolrail.retrievers import KnowledgeBase

        paths = sorted({os.fsencode(docs.resolve()) for docs in folders})
        name = hashlib.sha256(b"\0".join(paths)).hexdigest()[:16]
        kb = KnowledgeBase(self._folder() / "indexes" / f"{name}.db", self.embeddings())
        return kb, folders if len(paths) > 1 or folders[0].is_file() else folders[0]

    @property
    def spare_index(self) -> Path:
        """Where attached files are indexed if there are no documents."""
        return self.home / "indexes" / "attachments.db"

    def documents(self, progress: "Progress | None" = None) -> "KnowledgeBase":
        """The index, with a warning for whatever an answer cannot draw on."""
        kb, report = self.knowledge_base(progress)
        if report.skipped:
            logger.warning("Files skipped: %d. `toolrail index` says why.", len(report.skipped))
        if not kb.count():
            names = " or ".join(map(str, self.folders))
            logger.warning("%s holds no text that toolrail can read.", names)
        return kb

    @property
    def examples_file(self) -> Path:
        return self.examples or self.config.with_name("toolrail-examples.json")

    def domains(
        self, progress: "Progress | None" = None, *, opened: "KnowledgeBase | None" = None
    ) -> "list[Domain]":
        """The user's tools, documents and MCP servers, and the built-in domains, as taught.

        A caller that holds `documents()` already passes it as `opened`.
        """
        from toolrail.tools.examples import with_examples

        domains = self.untaught_domains(progress, opened=opened)
        if self.groups:
            groups = self.checked_groups()
            groups.check(domains)
            domains = [groups.with_approvals(domain) for domain in domains]
        taught = self.examples or self.examples_file.exists()
        return with_examples(domains, self.examples_file) if taught else domains

    def untaught_domains(
        self, progress: "Progress | None" = None, *, opened: "KnowledgeBase | None" = None
    ) -> "list[Domain]":
        from toolrail.tools import builtin_domains
        from toolrail.tools.domain import only
        from toolrail.tools.loading import load_tools

        documents = (opened or self.documents(progress)) if self.docs else None
        reading = [self.knowledge(documents)] if documents else []
        if self.sql:
            from toolrail.tools.database import database_domains

            options = {name: dict(shown) for name, shown in self.databases.items()}
            reading += database_domains(self.sql, options)
        own: list[Domain] = []
        for source in self.tools:
            own += load_tools(source)
        if self.mcp:
            from toolrail.tools.mcp import load_mcp

            served, failures = load_mcp(*dict.fromkeys(self.mcp), offline=self.offline)
            own += served
            for failure in failures:
                logger.warning("%s", failure)
        builtin = builtin_domains(
            offline=self.offline,
            weather=self.weather,
            tavily_api_key=self.tavily_api_key,
            searxng_url=self.searxng_url,
            documents=documents,
        )
        domains = reading + own + _not_replaced(builtin, reading + own)
        try:
            domains = only(domains, self.only) if self.only else domains
        except ValueError as error:
            hint = " Being offline leaves out those that use the network." if self.offline else ""
            raise ValueError(f"{error}{hint}") from None
        _open_always(domains, reading, own)
        return domains

    def knowledge(self, documents: "KnowledgeBase") -> "Domain":
        """The documents' tools. The review's model is loaded only when a review is asked for."""
        from toolrail.graphs.reviewing.tool import review_tool
        from toolrail.tools import knowledge_domain

        def build_review() -> "Graph":
            from toolrail.graphs.review import review_graph
            from toolrail.models import chat_model

            model = chat_model(self.model, driver=self.driver)
            return review_graph(model, documents, limits=self.limits)

        domain = knowledge_domain(documents, prefetch=True, tables=True)
        domain.tools.append(review_tool(build_review))
        return domain

    def stored_runs(self) -> "RunLog":
        """The run log, whether or not new runs are added to it."""
        from toolrail.graphs.runlog import RunLog

        file = self.home / "runs.db"
        return RunLog(self._checked_url(), move_from=file) if self.database_url else RunLog(file)

    def log(self) -> "RunLog | None":
        """The log to add runs to, unless it is switched off."""
        return self.stored_runs() if self.run_log else None

    def forget(self, thread: str) -> None:
        """Take a deleted thread's text out of the indexes and the run log, even one that is off."""
        from toolrail.retrievers.attached import erase_from_indexes

        self.stored_runs().forget(thread)
        erase_from_indexes((self.home / "indexes").glob("*.db"), thread)

    def threads(self) -> "ThreadStore":
        from toolrail.graphs.threads import open_threads

        if self.database_url:
            return open_threads(self._checked_url())
        return open_threads(self._folder() / "threads.db")

    def _checked_url(self) -> str:
        """The database's URL. Anything else would be taken for the name of a file."""
        url = str(self.database_url)
        if "://" not in url:
            raise ValueError("TOOLRAIL_DATABASE_URL must start with postgresql://.")
        return url

    def _folder(self) -> Path:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Opening an index makes it private; this covers old ones that are not opened again.
            with suppress(OSError):
                (self.home / "indexes").chmod(0o700)
        except OSError as error:
            raise OSError(f"Cannot use {self.home}: {error.strerror}. Set TOOLRAIL_HOME.") from None
        return self.home


def _open_always(domains: "list[Domain]", reading: "list[Domain]", own: "list[Domain]") -> None:
    """Keep the documents and databases open, and the user's own tools if they are few.

    Routing must not hide what there is room for.
    """
    from toolrail.tools.domain import FEW_TOOLS

    opened = {domain.name for domain in reading}
    own_names = {domain.name for domain in own}
    own_tools = sum(len(domain.tools) for domain in domains if domain.name in own_names)
    if own_tools <= FEW_TOOLS:
        opened |= own_names
    for domain in domains:
        if domain.name in opened:
            domain.always_open = True
            domain.companions = [*domain.companions, "calculator"]


def _not_replaced(builtin: "list[Domain]", own: "list[Domain]") -> "list[Domain]":
    """A user's domain or tool takes the place of a built-in one with its name."""
    from toolrail.tools.domain import only

    domains = {domain.name for domain in own}
    tools = {tool.name for domain in own for tool in domain.tools}
    kept: list[str] = []
    replaced: list[str] = []
    for domain in builtin:
        for tool in domain.tools:
            (replaced if domain.name in domains or tool.name in tools else kept).append(tool.name)
    if replaced:
        logger.warning("Your own tools take the place of the built-in %s.", ", ".join(replaced))
    return only(builtin, kept) if kept else []
