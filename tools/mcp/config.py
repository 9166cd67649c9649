"""Reads the usual `mcpServers` JSON file."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from toolrail.documents.decoding import decode

MAX_BYTES = 1_000_000
SWITCHES = ("disabled", "enabled", "isActive")

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")


def read_servers(path: Path) -> dict[str, Any]:
    """The entries by name, without the disabled ones. Comments are allowed, as editors allow."""
    if not path.exists() or path.is_dir():
        raise FileNotFoundError(f"There is no MCP file {path}. Name a JSON file with mcpServers.")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError("it is over 1 MB")
        text = _COMMENT.sub(_blanked, decode(data))
        text = _TRAILING_COMMA.sub(_blanked, text)
        config = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError(f"Cannot read the MCP file {path}. It is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"Cannot read the MCP file {path} as JSON: {error}.") from None
    if isinstance(config, dict) and "mcp" in config and "mcpServers" not in config:
        config = config["mcp"]  # VS Code's settings.json
    servers = config.get("mcpServers", config.get("servers")) if isinstance(config, dict) else None
    if not isinstance(servers, dict):
        raise ValueError(
            f'The MCP file {path} must look like {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.'
        )
    return {name: entry for name, entry in servers.items() if not _is_disabled(entry)}


def _blanked(found: re.Match[str]) -> str:
    """Spaces in place of a comment or a comma, so that line numbers stay right. A string stays."""
    string = found[1]
    return string or "\n".join(" " * len(line) for line in found[0].split("\n"))


def _is_disabled(entry: Any) -> bool:
    """Whether an entry is switched off, in any editor's way of saying so."""
    if not isinstance(entry, dict):
        return False
    disabled, enabled, is_active = (str(entry.get(key)).lower() for key in SWITCHES)
    return disabled in ("true", "1") or enabled in ("false", "0") or is_active in ("false", "0")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} appears {count} times")
    return dict(pairs)
