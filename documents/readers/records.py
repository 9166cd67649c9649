"""JSON and JSON Lines. Each value keeps the keys that lead to it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolrail.documents.decoding import Unreadable, decode
from toolrail.documents.readers.outline import Part
from toolrail.documents.readers.tables import grid_parts
from toolrail.documents.splitting import SIZE, Section
from toolrail.documents.tables.cells import tidy
from toolrail.documents.tables.layout import MAX_CELLS, Grid

MAX_DEPTH = 100
_NAME_SIZE = 60
_NAMING_KEYS = re.compile("title|name|subject|question|标题|名称|姓名|问题|id|编号", re.IGNORECASE)
_TOO_DEEP = f"too deep: over {MAX_DEPTH} levels of JSON"
_SPACE = re.compile(r"\s*")


def json_sections(data: bytes, title: str) -> Iterator[Part]:
    values = list(_values(decode(data)))
    return _parts(values[0] if len(values) == 1 else values, [title], 0)


def _values(text: str) -> Iterator[Any]:
    """One value, or one after another. Numbers stay as they are written."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
    at = 0
    while True:
        space = _SPACE.match(text, at)
        if not space or space.end() == len(text):
            return
        try:
            value, at = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise Unreadable(f"not valid JSON at line {error.lineno}: {error.msg}") from None
        except RecursionError:
            raise Unreadable(_TOO_DEEP) from None
        yield value


def _parts(value: Any, path: list[str], depth: int) -> Iterator[Part]:
    """What is too long for a passage is taken apart, and its key or name joins the heading."""
    heading = " > ".join(path)
    grid = _as_table(value, depth) if isinstance(value, list) else None
    if grid:
        yield from grid_parts(grid, heading, "")
        return
    if not isinstance(value, dict | list):
        yield Section(_scalar(value), heading)
        return
    lines = []
    for key, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
        line = "; ".join(f"{k}: {v}" if k else v for k, v in _fields(item, "", depth + 1))
        if len(line) > SIZE * 0.7:
            yield from _parts(item, [*path, *filter(None, [key or _name(item)])], depth + 1)
        elif line:
            lines.append(f"{key}: {line}" if key else line)
    if lines:
        yield Section("\n\n".join(lines), heading)


def _as_table(items: list[Any], depth: int) -> Grid | None:
    """A list of short records with much the same keys."""
    if len(items) < 2 or not all(isinstance(item, dict) for item in items):
        return None
    records = [list(_fields(item, "", depth + 1)) for item in items]
    keys: dict[str, str] = {}
    for record in records:
        keys.update(record)
    header = list(keys)
    filled = sum(map(len, records))
    if not 0 < len(header) * len(records) <= min(MAX_CELLS, 3 * filled):
        return None
    if not all(map(_fits_a_row, records)):
        return None
    rows = []
    for number, fields in enumerate(map(dict, records), 1):
        rows.append((number, [tidy(fields.get(key, "")) for key in header]))
    return Grid(rows, header)


def _fits_a_row(fields: list[tuple[str, str]]) -> bool:
    """Whether a record has each key once, and is short enough for one passage."""
    size = sum(len(key) + len(text) + 4 for key, text in fields)
    return len(dict(fields)) == len(fields) and size <= SIZE


def _fields(value: Any, key: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_DEPTH:
        raise Unreadable(_TOO_DEEP)
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _fields(item, f"{key}.{name}" if key else name, depth + 1)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for item in value:
            yield from _fields(item, key, depth + 1)
    else:
        text = ", ".join(map(_scalar, value)) if isinstance(value, list) else _scalar(value)
        if text:
            yield key, text


def _scalar(value: str | bool | None) -> str:
    return json.dumps(value) if isinstance(value, bool) else value or ""


def _name(item: Any) -> str:
    """What a long record goes by, so that each of its passages says whose it is."""
    fields = item.items() if isinstance(item, dict) else ()
    texts = {key: tidy(text) for key, text in fields if isinstance(text, str) and text}
    names = [text for key, text in texts.items() if _NAMING_KEYS.fullmatch(key)]
    return " ".join(names[:2] or list(texts.values())[:1])[:_NAME_SIZE]
