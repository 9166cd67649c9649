"""The kinds of value that settings take.

A value from toolrail.toml is validated with the file's folder as its context. Its paths then
start from there, and it may hold no secret, since a team checks the file in.
"""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    ValidationInfo,
    model_validator,
)

from toolrail.graphs.limits import Limits

_SECRET_KEY = re.compile(r"(key|token|secret|password)$", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"://[^/@]*:.*@|[?&](password|passwd|pwd)=", re.IGNORECASE)
_PROMPT_FILE = re.compile(r"(?i).+\.(txt|md)")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _path(text: Any, info: ValidationInfo) -> Path:
    if not isinstance(text, str | Path) or not str(text).strip():
        raise ValueError("this must be a path")
    return Path(info.context or "") / Path(text).expanduser()


def _file_or_module(text: str, info: ValidationInfo) -> str:
    """A module that lies beside the file is found from any working folder."""
    if not info.context:
        return text
    path = _path(text, info)
    if re.fullmatch(r"\w+(\.\w+)*", text) and path.suffix != ".py":
        path = _path(f"{text}.py", info)
        return str(path) if path.is_file() else text
    return str(path)


def _text_or_file(text: str, info: ValidationInfo) -> str:
    if not info.context:
        return text
    is_short = len(text.encode()) < 255  # Path raises on a longer name
    is_name = " " not in text and _PROMPT_FILE.fullmatch(text)
    return str(_path(text, info)) if is_short and (is_name or _path(text, info).is_file()) else text


def _url(text: str, info: ValidationInfo) -> str:
    if not info.context:
        return text
    if _URL_WITH_PASSWORD.search(text):
        raise ValueError("this URL holds a password; set it in the environment or in .env")
    if sqlite := re.fullmatch(r"((?:[^=:]+=)?sqlite[\w+]*:///)(.+)", text):
        return f"{sqlite[1]}{_path(sqlite[2], info)}"
    return text


def _limits(given: Any) -> Limits:
    if isinstance(given, Limits):
        return given
    refuse_unknown(given, list(vars(Limits())))
    return Limits(**given)


def refuse_unknown(given: Any, known: list[str]) -> None:
    if not isinstance(given, dict):
        raise ValueError("this must be a [table] of keys")
    for key in given:
        if key in known:
            continue
        if _SECRET_KEY.search(key):
            raise ValueError(f"{key!r} is a secret; set it in the environment or in .env")
        meant = get_close_matches(key, known, 1)
        advice = f"did you mean {meant[0]!r}?" if meant else f"use {', '.join(known)}"
        raise ValueError(f"there is no key {key!r}; {advice}")


Name = Annotated[str, Field(pattern=r"\S")]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
File = Annotated[Path, BeforeValidator(_path)]
Files = Annotated[list[File], BeforeValidator(_as_list)]
Url = Annotated[Name, AfterValidator(_url)]
Urls = Annotated[list[Url], BeforeValidator(_as_list)]
Modules = Annotated[
    list[Annotated[Name, AfterValidator(_file_or_module)]], BeforeValidator(_as_list)
]
Prompt = Annotated[str, AfterValidator(_text_or_file)]
LimitsTable = Annotated[Limits, BeforeValidator(_limits)]
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class Table(BaseModel):
    """A [table] of toolrail.toml. An unknown key is refused, with the one that may be meant."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):  # system-prompt, as the flag is spelt, is system_prompt
            given = {key.replace("-", "_"): value for key, value in given.items()}
        if not isinstance(given, cls):
            refuse_unknown(given, list(cls.model_fields))
        return given


class SignIn(Table):
    """Where a sign-in proxy names the person, and which addresses are that proxy."""

    user_header: Header
    groups_header: Header | None = None
    proxies: Annotated[list[IPvAnyNetwork], BeforeValidator(_as_list)] = Field(
        default=["127.0.0.0/8", "::1"], validate_default=True, min_length=1
    )


class Group(Table):
    members: Names = []
    folders: Names = []
    domains: Names = []
    approves: Names = []


class DatabaseOptions(Table):
    """What is shown of one database."""

    tables: Names | None = None
    allow_columns: Names = []
