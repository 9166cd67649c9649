"""Reading a list or an object that a model sent as a string of JSON."""

from typing import Any

from toolrail.models.repair.literals import Reader

Json = dict[str, Any]
_MAX_DEPTH = 16  # of references and unions, which may go round in a circle


def decode_nested(value: Any, schema: Any, root: Json | None = None) -> Any:
    """`value` with such strings decoded, wherever its JSON schema allows no string."""
    root = schema if root is None else root
    options = alternatives(schema, root)
    if isinstance(value, str) and not any(_allows(option, "string") for option in options):
        value = _decoded(value, options)
    if not isinstance(value, list | dict):
        return value
    fitting = [option for option in options if _allows(option, _kind(value))]
    if len(fitting) != 1:
        return value
    if isinstance(value, list):
        return [decode_nested(item, fitting[0].get("items"), root) for item in value]
    declared, others = fitting[0].get("properties") or {}, fitting[0].get("additionalProperties")
    return {k: decode_nested(v, declared.get(k, others), root) for k, v in value.items()}


def alternatives(schema: Any, root: Json, depth: int = 0) -> list[Json]:
    """The schemas of which a value must meet one. An empty schema allows anything."""
    if schema is False:
        return []
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return [{}]
    reference = schema.get("$ref")
    if isinstance(reference, str):
        target: Any = root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        return alternatives(target, root, depth + _MAX_DEPTH // 4)
    options = schema.get("anyOf") or schema.get("oneOf")
    if isinstance(options, list) and "type" not in schema and "properties" not in schema:
        found = []
        for option in options:
            found += alternatives(option, root, depth + 1)
        return found
    return [schema]


def _decoded(text: str, options: list[Json]) -> Any:
    """The list or object that the whole text spells, if a schema allows it. Else the text."""
    reader = Reader(text)
    try:
        value = reader.value()
    except ValueError:
        return text
    whole = isinstance(value, list | dict) and not reader.peek()
    return value if whole and any(_allows(option, _kind(value)) for option in options) else text


def _kind(value: Any) -> str:
    return "array" if isinstance(value, list) else "object"


def _allows(schema: Json, kind: str) -> bool:
    """Whether a schema allows this JSON type. One that names no type allows any."""
    kinds = schema.get("type") or kind
    return kind in kinds if isinstance(kinds, list) else bool(kind == kinds)
