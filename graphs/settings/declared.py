"""Every setting, once. Its key in toolrail.toml, its variable and its flag follow from here."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from toolrail.graphs.limits import Limits
from toolrail.graphs.settings.values import (
    DatabaseOptions,
    File,
    Files,
    Group,
    LimitsTable,
    Modules,
    Name,
    Names,
    Prompt,
    SignIn,
    Table,
    Url,
    Urls,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Flag:
    """The setting has a flag of its name, which the commands about this `topic` list."""

    topic: str
    metavar: str | None  # None for a switch, or for a choice
    help: str


@dataclass(frozen=True)
class Variable:
    """The setting has a variable: the prefix, and then its name in capitals."""

    read: Callable[[str], Any] = str
    prefix: str = "TOOLRAIL_"


class NotInFile:
    """toolrail.toml may not hold the setting."""


def split_list(text: str) -> list[str]:
    return [part.strip() for part in text.replace("，", ",").split(",") if part.strip()]


def _split_paths(text: str) -> list[str]:
    """Several paths are separated as in PATH, unless that is one path's whole name."""
    if Path(text).expanduser().exists():
        return [text]
    return [part for part in text.split(os.pathsep) if part]


class Declared(Table):
    config: Annotated[
        File, Flag("all", "FILE", "settings (toolrail.toml)"), Variable(), NotInFile()
    ] = Path("toolrail.toml")
    home: Annotated[File, Variable()] = Field(default_factory=lambda: Path.home() / ".toolrail")
    run_log: Annotated[bool, Variable()] = True
    database_url: Annotated[Url, Variable()] = Field("", repr=False)

    semantic: Annotated[
        bool, Flag("search", None, "match meaning as well as words (downloads a model)"), Variable()
    ] = False
    docs: Annotated[
        Files,
        Flag("documents", "DIR", "a folder of your documents, or one file"),
        Variable(_split_paths),
    ] = []

    tools: Annotated[
        Modules, Flag("tools", "FILE.py", "a file or module of your tools"), Variable(split_list)
    ] = []
    mcp: Annotated[
        Files, Flag("tools", "FILE.json", "a list of mcpServers"), Variable(_split_paths)
    ] = []
    sql: Annotated[
        Urls,
        Flag("tools", "URL", "a database to ask: postgresql://, mysql:// or sqlite:///FILE"),
        Variable(),
    ] = Field([], repr=False)
    databases: dict[str, DatabaseOptions] = {}
    examples: Annotated[
        File | None, Flag("tools", "FILE", "example requests (toolrail-examples.json)"), Variable()
    ] = None
    only: Annotated[
        Names, Flag("tools", "NAME,...", "allow only these domains or tools"), Variable(split_list)
    ] = []
    offline: Annotated[
        bool,
        Flag("tools", None, "leave out the web tools, and MCP servers on other machines"),
        Variable(),
    ] = False
    weather: Annotated[Name, Variable()] = "wttr"
    searxng_url: Annotated[Url, Variable(prefix="")] = Field("", repr=False)
    tavily_api_key: Annotated[str, Variable(prefix=""), NotInFile()] = Field("", repr=False)

    model: Annotated[
        Name | None, Flag("model", "NAME", "a provider, a model's name or a GGUF file"), Variable()
    ] = None
    driver: Annotated[
        Literal["native", "react", "guided", None], Flag("agent", None, "how the model calls tools")
    ] = None
    graph: Annotated[
        Literal["prebuilt", "handbuilt", "rag"],
        Flag("agent", None, "which graph answers (prebuilt)"),
    ] = "prebuilt"
    system_prompt: Annotated[
        Prompt, Flag("agent", "TEXT|FILE", "replace the model's instructions"), Variable()
    ] = ""
    limits: LimitsTable = Limits()
    figures: Annotated[bool, Flag("terminal", None, "show where each figure comes from")] = False

    host: Annotated[
        Name, Flag("server", "HOST", "any but 127.0.0.1 needs TOOLRAIL_SERVE_KEY or [sign_in]")
    ] = "127.0.0.1"
    port: Annotated[int, Flag("server", "N", "0 picks one (8321)")] = 8321
    serve_key: Annotated[str, Variable(), NotInFile()] = Field("", repr=False)
    allow_origin: Annotated[
        Names,
        Flag("server", "URL", "a chat app that may call /v1 from a browser"),
        Variable(split_list),
    ] = []
    title: Name = "toolrail"
    sign_in: SignIn | None = None
    groups: dict[str, Group] = {}


def marked(kind: type[T]) -> Iterator[tuple[str, T]]:
    """The name of each setting that has a mark of this kind, with the mark."""
    for name, field in Declared.model_fields.items():
        for mark in field.metadata:
            if isinstance(mark, kind):
                yield name, mark
