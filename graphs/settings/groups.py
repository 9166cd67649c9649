"""What the groups of toolrail.toml give a person: folders, domains, and calls to approve."""

import copy
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from toolrail.retrievers.walking import named_roots

if TYPE_CHECKING:
    from toolrail.graphs.settings.values import Group
    from toolrail.tools.domain import Domain

_EVERYONE = "everyone"
_ALL_FOLDERS = "."
_DOCUMENTS = "knowledge"


class Groups:
    """Refuses a name that stands for nothing, since a misspelt domain would be open to all.

    Args:
        docs: The folders of documents.
        config: The file that the groups are from.
    """

    def __init__(self, groups: "Mapping[str, Group]", docs: Sequence[Path], config: Path) -> None:
        self._groups, self._config = groups, config
        self._listed: set[str] = set()  # the domains that any group lists
        self._approved: set[str] = set()  # the tools that any group approves
        self._folders: dict[str, list[str]] = {}
        roots = roots_of(docs) if groups and docs else {}
        for name, group in groups.items():
            self._listed.update(group.domains)
            self._approved.update(group.approves)
            self._folders[name] = [self._in_index(name, folder, roots) for folder in group.folders]

    def __bool__(self) -> bool:
        return bool(self._groups)

    def of(self, user: str, named: Iterable[str] = ()) -> set[str]:
        """A person's groups: `everyone`, those that list them, and those that a proxy has named."""
        named = {_EVERYONE, *named}
        return {name for name, g in self._groups.items() if name in named or user in g.members}

    def rights(self, groups: Collection[str], domains: "Sequence[Domain]") -> dict[str, Any]:
        """The keys of a run's context that hold it to what these groups may see."""
        if not self._groups:
            return {}
        closed = self.closed_domains(groups)
        rights = {"allowed_domains": [d.name for d in domains if d.name not in closed]}
        if _DOCUMENTS in closed:
            return rights | {"allowed_folders": []}
        folders = self._folders_of(groups)
        if _ALL_FOLDERS not in folders:
            rights["allowed_folders"] = sorted(folders)
        denied = self._kept_from(groups)
        if denied:
            rights["denied_folders"] = denied
        return rights

    def _folders_of(self, groups: Iterable[str]) -> set[str]:
        folders: set[str] = set()
        for name in groups:
            folders.update(self._folders[name])
        return folders

    def _kept_from(self, groups: Collection[str]) -> list[str]:
        """The folders that other groups list, and that only `everyone`'s grant would reach."""
        open_to_all = self._folders.get(_EVERYONE, [])
        own = self._folders_of(set(groups) - {_EVERYONE})
        listed = self._folders_of(self._groups)
        return sorted(
            folder
            for folder in listed.difference(open_to_all)
            if _is_within(folder, open_to_all) and not _is_within(folder, own)
        )

    def closed_domains(self, groups: Collection[str]) -> set[str]:
        return self._listed.difference(*(self._groups[name].domains for name in groups))

    def approvers(self, tool: str) -> set[str]:
        """The groups that decide on a tool's calls. With none, the asker does."""
        return {name for name, group in self._groups.items() if tool in group.approves}

    def approves_any(self, groups: Collection[str]) -> bool:
        return any(self._groups[name].approves for name in groups)

    def check(self, domains: "Sequence[Domain]") -> None:
        from toolrail.tools.database.domain import DatabaseDomain

        names = [domain.name for domain in domains]
        tools = list(dict.fromkeys(tool.name for domain in domains for tool in domain.tools))
        for name, group in self._groups.items():
            for domain in set(group.domains).difference(names):
                raise self._unknown(name, "domain", domain, names)
            for tool in set(group.approves).difference(tools):
                raise self._unknown(name, "tool", tool, tools)
        for database in domains:
            if isinstance(database, DatabaseDomain) and database.name not in self._listed:
                raise ValueError(
                    f"{self._config}: no group lists the database {database.name!r}. Add it to a"
                    " group's domains, or to those of [groups.everyone] if it is for all."
                )

    def with_approvals(self, domain: "Domain") -> "Domain":
        """Every call of a tool that a group approves waits, whatever the tool says itself."""
        domain = copy.copy(domain)
        domain.tools = [
            tool.model_copy(update={"metadata": (tool.metadata or {}) | {"needs_approval": True}})
            if tool.name in self._approved
            else tool
            for tool in domain.tools
        ]
        return domain

    def _in_index(self, group: str, folder: str, roots: dict[str, Path]) -> str:
        """A folder is named as in citations, or by its path from the file."""
        name = PurePosixPath(folder.replace("\\", "/")).as_posix()
        if name == _ALL_FOLDERS:
            return name
        beside = (self._config.parent / Path(folder).expanduser()).resolve()
        names = [name] + [
            PurePosixPath(prefix, beside.relative_to(root).as_posix()).as_posix()
            for prefix, root in roots.items()
            if beside.is_relative_to(root)
        ]
        for name in names:
            path = path_of(name, roots)
            if path and path.is_dir():
                return name
        known = [prefix.rstrip("/") for prefix in roots if prefix]
        if "" in roots:
            known = sorted(path.name for path in roots[""].glob("[!.]*") if path.is_dir())
        raise self._unknown(group, "folder", folder, known)

    def _unknown(self, group: str, kind: str, name: str, known: Sequence[str]) -> ValueError:
        return ValueError(
            f"{self._config}: groups.{group} names the {kind} {name!r}, and there is none."
            f" {kind.title()}s: {', '.join(known) or 'none'}."
        )


def _is_within(folder: str, others: Iterable[str]) -> bool:
    return any(PurePosixPath(folder).is_relative_to(other) for other in others)


def roots_of(docs: Sequence[Path]) -> dict[str, Path]:
    """Each folder of documents, by what its files' names start with in the index."""
    several = len({folder.resolve() for folder in docs}) > 1
    return named_roots(docs if several or docs[0].is_file() else docs[0])


def path_of(name: str, roots: Mapping[str, Path]) -> Path | None:
    """Where a name in the index lies on disk, unless that is outside its folder."""
    for prefix, root in roots.items():
        if f"{name}/".startswith(prefix) and ".." not in PurePosixPath(name).parts:
            path = Path(os.path.realpath(root / name[len(prefix) :]))
            return path if path.is_relative_to(root) else None
    return None
