"""toolrail.toml: the settings that a team checks in."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from toolrail.graphs.limits import Limits
from toolrail.models.errors import validation_message
from toolrail.retrievers.decoding import read_text

_SECRET_KEY = re.compile(r"(key|token|secret|password)$", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"://[^/@]*:.*@|[?&](password|passwd|pwd)=", re.IGNORECASE)
_PROMPT_FILE = re.compile(r"(?i).+\.(txt|md)")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _path(text: str, info: ValidationInfo) -> Path:
    return Path(info.context or "") / Path(text).expanduser()


def _file_or_module(text: str, info: ValidationInfo) -> str:
    """A module that lies beside the file is found from any working folder."""
    path = _path(text, info)
    if re.fullmatch(r"\w+(\.\w+)*", text) and path.suffix != ".py":
        path = _path(f"{text}.py", info)
        return str(path) if path.is_file() else text
    return str(path)


def _text_or_file(text: str, info: ValidationInfo) -> str:
    is_short = len(text.encode()) < 255  # Path raises on a longer name
    is_name = " " not in text and _PROMPT_FILE.fullmatch(text)
    return str(_path(text, info)) if is_short and (is_name or _path(text, info).is_file()) else text


def _url(text: str, info: ValidationInfo) -> str:
    if _URL_WITH_PASSWORD.search(text):
        raise ValueError("this URL holds a password; set it in the environment or in .env")
    if sqlite := re.fullmatch(r"((?:[^=:]+=)?sqlite[\w+]*:///)(.+)", text):
        return f"{sqlite[1]}{_path(sqlite[2], info)}"
    return text


def _limits(given: Any) -> Limits:
    _refuse_unknown(given, list(vars(Limits())))
    return Limits(**given)


def _refuse_unknown(given: Any, known: list[str]) -> None:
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
File = Annotated[Name, AfterValidator(_path)]
Files = Annotated[list[File], BeforeValidator(_as_list)]
Url = Annotated[Name, AfterValidator(_url)]
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class _Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):  # system-prompt, as the flag is spelt, is system_prompt
            given = {key.replace("-", "_"): value for key, value in given.items()}
        _refuse_unknown(given, list(cls.model_fields))
        return given


class SignIn(_Section):
    """Where a sign-in proxy names the person, and which addresses are that proxy."""

    user_header: Header
    groups_header: Header | None = None
    proxies: Annotated[list[IPvAnyNetwork], BeforeValidator(_as_list)] = Field(
        default=["127.0.0.0/8", "::1"], validate_default=True, min_length=1
    )


class Group(_Section):
    members: Names = []
    folders: Names = []
    domains: Names = []
    approves: Names = []


class DatabaseOptions(_Section):
    """What is shown of one database."""

    tables: Names | None = None
    allow_columns: Names = []


class _ConfigFile(_Section):
    """Each key is a field of `Settings`."""

    docs: Files = []
    tools: Annotated[
        list[Annotated[Name, AfterValidator(_file_or_module)]], BeforeValidator(_as_list)
    ] = []
    mcp: Files = []
    sql: Annotated[list[Url], BeforeValidator(_as_list)] = []
    examples: File | None = None
    only: Names = []
    offline: bool = False
    semantic: bool = False
    model: Name | None = None
    driver: Literal["native", "react", "guided"] | None = None
    graph: Literal["prebuilt", "handbuilt", "rag"] | None = None
    system_prompt: Annotated[Name, AfterValidator(_text_or_file)] | None = None
    figures: bool = False
    weather: Name | None = None
    searxng_url: Url | None = None
    home: File | None = None
    run_log: bool = True
    database_url: Url | None = None
    host: Name | None = None
    port: int | None = None
    allow_origin: Names = []
    title: Name | None = None
    limits: Annotated[Limits, BeforeValidator(_limits)] = Limits()
    sign_in: SignIn | None = None
    groups: dict[str, Group] = {}
    databases: dict[str, DatabaseOptions] = {}


def read_config(path: Path) -> dict[str, Any]:
    """The settings that the file names. Its paths start from its own folder."""
    text = read_text(path, 1, "Check --config or TOOLRAIL_CONFIG.")
    try:
        file = _ConfigFile.model_validate(tomllib.loads(text), context=path.absolute().parent)
    except tomllib.TOMLDecodeError as error:
        hint = " Write a Windows path in 'single quotes'." if "\\" in text else ""
        raise ValueError(f"{path} is not valid TOML: {error}.{hint}") from None
    except ValidationError as error:
        cause = validation_message(error).replace("Value error, ", "")
        raise ValueError(f"{path}: {cause}{'' if cause[-1] in '.?' else '.'}") from None
    return {key: getattr(file, key) for key in file.model_fields_set}
