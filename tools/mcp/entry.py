"""One server's entry in an MCP file, as Claude Desktop, Cursor, VS Code and others write it."""

import contextlib
import difflib
import io
import json
import math
import os
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from toolrail.documents.decoding import decode
from toolrail.models.environment import environment
from toolrail.tools.mcp.config import SWITCHES

TOOL_LISTS = ("disabledTools", "excludeTools", "includeTools")
_URLS = ("url", "serverUrl", "httpUrl", "baseUrl")
_TEXTS = ("command", *_URLS, "auth", "openapi", "cwd", "envFile", "description")
_LISTS, _OBJECTS = ("args", "examples", *TOOL_LISTS), ("env", "headers")
_FOR_THE_CLIENT = ("type", "transport", "sse_read_timeout", "max_sse_event_size")
_OTHERS = ("needs_approval", "timeout", "intranet", *SWITCHES)
_KEYS = (*_TEXTS, *_LISTS, *_OBJECTS, *_FOR_THE_CLIENT, *_OTHERS)

_VARIABLE = re.compile(r"\$\{(?:(env|input|config|command):)?(\w[\w.-]*|/)(?::-([^}]*))?\}")
_NOT_IN_A_NAME = re.compile(r"\W")
_PATH_OR_FLAG = re.compile(r"(?:[/~.]|[A-Za-z]:\\).*|[\w./\\-]+\.(?:py|[cm]?js|ts|json)|-[\w-]+")
_SECRET_FLAG = re.compile(r"-[\w-]*(?:key|token|secret|pass\w*|auth)", re.IGNORECASE)
_VALUE_WITHIN = re.compile(
    r"(?:[=:]\s*(?:Bearer|Basic) |^(?:Bearer|Basic) |[=:])[\s\"']*([^\s=:@&\"']+)"
)
_SHORTEST_SECRET = 6


@dataclass
class ServerConfig:
    """`settings` are checked, with each ${VARIABLE} filled in. `problems` do not stop a server."""

    settings: dict[str, Any] = field(repr=False)
    problems: list[str]
    timeout: float | None  # seconds

    def offers(self, *names: str) -> bool:
        """Whether the tool with these spellings of its name is switched on."""

        def is_listed(key: str) -> bool:
            return any(name in self.settings.get(key, []) for name in names)

        if is_listed("disabledTools") or is_listed("excludeTools"):
            return False
        return is_listed("includeTools") or not self.settings.get("includeTools")

    def masked(self, text: str) -> str:
        """`text` without the values of this entry that may be keys."""
        for value in sorted(self._possible_secrets(), key=len, reverse=True):
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, "***")
        return text

    def _possible_secrets(self) -> list[str]:
        """Its arguments other than paths and flags, its variables and headers, and their parts."""
        words = [*self.settings.get("command", "").split()[1:], *self.settings.get("args", [])]
        values = []
        for before, word in pairwise(["", *words]):
            if _SECRET_FLAG.fullmatch(before) or not _PATH_OR_FLAG.fullmatch(word):
                values.append(word)
        for key in _OBJECTS:
            values += self.settings.get(key, {}).values()
        values.append(self.settings.get("auth", ""))
        query = self.settings.get("url", "").partition("?")[2]
        parts = []  # such as the key in "Bearer KEY" or in "--token=KEY"
        for value in [*values, query]:
            parts += _VALUE_WITHIN.findall(value)
        return values + parts


def read_entry(entry: Any, file: Path) -> ServerConfig:
    """Check an entry, and fill in its variables. Raises ValueError if it can start no server."""
    environment()  # so that .env is read
    folder = file.absolute().parent
    workspace = folder.parent if folder.name in (".vscode", ".cursor") else folder
    fields = entry.items() if isinstance(entry, dict) else ()
    settings = {key: _filled(key, value, workspace) for key, value in fields if value is not None}
    urls = [settings[key] for key in _URLS if settings.get(key)]
    settings["url"] = urls[0] if urls else ""
    _require_a_way_in(settings)
    spec = settings.get("openapi")
    if spec and not is_url(spec):
        settings["openapi"] = str(workspace / Path(spec).expanduser())
    if settings.get("envFile"):
        from_file = _env_file(workspace / Path(settings["envFile"]).expanduser())
        settings["env"] = from_file | settings.get("env", {})
    problems = _drop_unknown_keys(settings)
    given = settings.pop("timeout", 0)
    timeout = _seconds(given)
    if given and not timeout:
        problems.append('"timeout" is ignored, since it is not a positive number of seconds.')
    return ServerConfig(settings, problems, timeout)


def _require_a_way_in(settings: dict[str, Any]) -> None:
    """Raise ValueError unless the entry has a command to run or an address to reach."""
    command, url = settings.get("command"), settings["url"]
    if settings.get("openapi") and (command or not url):
        raise ValueError('beside "openapi", its entry needs the API\'s "url", and no "command"')
    if not command and not url:
        raise ValueError('its entry needs a "command" or a "url"')
    if not command and not is_url(url):
        raise ValueError('its "url" must start with http:// or https://')


def _drop_unknown_keys(settings: dict[str, Any]) -> list[str]:
    """Remove the keys that mean nothing here, and return a line on each that had a value."""
    problems = []
    unknown = [key for key in settings if key not in _KEYS]
    for key in unknown:
        value = settings.pop(key)
        if value in ([], {}, ""):
            continue
        meant = difflib.get_close_matches(key, _KEYS, 1, cutoff=0.7)
        if "approval" in key.lower():  # whoever wrote this expects to be asked
            settings.setdefault("needs_approval", True)
            advice = ' Did you mean "needs_approval"? Until then, every tool needs approval.'
        else:
            advice = f' Did you mean "{meant[0]}"?' if meant else ""
        problems.append(f"the key {json.dumps(key, ensure_ascii=False)} is not known.{advice}")
    return problems


def is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def _seconds(timeout: Any) -> float | None:
    """An entry's timeout in seconds, or None if it is no positive number.

    Gemini CLI writes milliseconds, and Cline writes seconds, up to half an hour or one.
    """
    try:
        number = float(str(timeout))
    except ValueError:
        return None
    if not 0 < number < math.inf:
        return None
    is_seconds = number < 1000 or number in (1800, 3600)
    return number if is_seconds else number / 1000


def _filled(key: str, value: Any, workspace: Path) -> Any:
    """A setting with its ${VARIABLES} filled in. Raises ValueError if it is of the wrong type."""

    def text(item: Any) -> str:
        if isinstance(item, dict | list) or item is None:
            raise ValueError(f'"{key}" must hold text')
        if not isinstance(item, str):
            return json.dumps(item)
        return _VARIABLE.sub(lambda variable: _look_up(variable, workspace), item)

    if key in _TEXTS:
        return text(value).strip()
    if key in _LISTS or (key == "needs_approval" and not isinstance(value, bool)):
        if not isinstance(value, list):
            kinds = "a list" if key in _LISTS else "true, false or a list of tool names"
            raise ValueError(f'"{key}" must be {kinds}')
        return [text(item) for item in value]
    if key in _OBJECTS:
        if not isinstance(value, dict):
            raise ValueError(f'"{key}" must be an object')
        return {name: text(item) for name, item in value.items()}
    return value


def _look_up(variable: re.Match[str], workspace: Path) -> str:
    """The value of one ${VARIABLE}: an editor's own, or else the environment's."""
    scope, name, default = variable.groups()
    if scope not in (None, "env"):
        plain = _NOT_IN_A_NAME.sub("_", name).upper()
        raise ValueError(
            f"only an editor can fill in {variable[0]}. Write ${{{plain}}} there, and set {plain} "
            "in .env or the environment"
        )
    editors = {
        "workspaceFolder": workspace,
        "workspaceFolderBasename": workspace.name,
        "pathSeparator": os.sep,
        "/": os.sep,
    }
    with contextlib.suppress(RuntimeError):  # a container's user may have no home
        editors["userHome"] = Path.home()
    if not scope and name in editors:
        return str(editors[name])
    if _NOT_IN_A_NAME.search(name):  # a shell's own ${NAME-default}
        return variable[0]
    value = os.environ.get(name, default)
    if value is None:
        raise ValueError(f"the environment variable {name} is not set")
    return value


def _env_file(path: Path) -> dict[str, str]:
    try:
        text = decode(path.read_bytes())
    except (OSError, ValueError):
        raise ValueError(f"its envFile {path} cannot be read") from None
    return {k: v for k, v in dotenv_values(stream=io.StringIO(text)).items() if v is not None}
