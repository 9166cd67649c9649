"""The file of example requests that `toolrail teach` and `toolrail learn` write."""

import copy
import hashlib
import json
import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolrail.documents.decoding import read_text
from toolrail.models.errors import validation_message
from toolrail.tools.domain import Domain, Tools, as_domains, examples_of


class Examples(BaseModel):
    """The examples of one tool or domain. The other fields are the commands' memory."""

    model_config = ConfigDict(extra="forbid")

    examples: list[str] = Field(default_factory=list)
    languages: list[str] = Field(default_factory=list)  # that the model has written in
    described: str = ""  # a digest of the description that it wrote for
    written: str = ""  # digests of its lines, which tell them from the user's
    learnt: str = ""  # digests of the log's lines, so that a deleted one does not come back


class ExampleFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    domains: dict[str, Examples] = Field(default_factory=dict)
    tools: dict[str, Examples] = Field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "ExampleFile":
        text = read_text(path, 20, "`toolrail teach` writes one.")
        try:
            return cls.model_validate_json(text.strip() or "{}")
        except ValidationError as error:
            cause = validation_message(error)
            raise ValueError(f"{path}: {cause}. docs/routing.md gives the format.") from None

    def write(self, path: Path) -> None:
        """Save the file whole or not at all, and sorted, so that a change makes a small diff."""
        content = {}
        for kind, entries in self.model_dump(exclude_defaults=True).items():
            content[kind] = {name: entries[name] for name in sorted(entries) if entries[name]}
        text = json.dumps(content, ensure_ascii=False, indent=2) + "\n"
        path = path.resolve()
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise OSError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def with_examples(tools: Tools, file: str | os.PathLike[str]) -> list[Domain]:
    """Copies of the domains and tools that also have the examples in the file."""
    taught = ExampleFile.read(Path(file).expanduser())
    domains = [copy.copy(domain) for domain in as_domains(tools)]
    # A tool that serves several domains stays one object.
    copies = {}
    for domain in domains:
        for tool in domain.tools:
            copies[id(tool)] = tool
    for key, tool in copies.items():
        entry = taught.tools.get(tool.name)
        if entry:
            metadata = {**(tool.metadata or {}), "examples": examples_of(tool) + entry.examples}
            copies[key] = tool.model_copy(update={"metadata": metadata})
    for domain in domains:
        domain.tools = [copies[id(tool)] for tool in domain.tools]
        domain.examples = domain.examples + taught.domains.get(domain.name, Examples()).examples
    return domains
