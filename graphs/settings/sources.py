"""Reading settings from toolrail.toml, from variables and from flags. Each gives those it names."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from toolrail.graphs.settings.declared import Declared, NotInFile, Variable, marked
from toolrail.graphs.settings.values import refuse_unknown
from toolrail.models.errors import validation_message


def from_file(path: Path) -> dict[str, Any]:
    from toolrail.documents.decoding import read_text

    text = read_text(path, 1, "Check --config or TOOLRAIL_CONFIG.")
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = " Write a Windows path in 'single quotes'." if "\\" in text else ""
        raise ValueError(f"{path} is not valid TOML: {error}.{hint}") from None
    elsewhere = dict(marked(NotInFile))
    keys = [name for name in Declared.model_fields if name not in elsewhere]
    try:
        refuse_unknown({key.replace("-", "_"): None for key in given}, keys)
        return _checked(given, strict=True, context=path.absolute().parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def from_variables(env: Mapping[str, str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, variable in marked(Variable):
        key = variable.prefix + name.upper()
        if key not in env:
            continue
        try:
            given |= _checked({name: variable.read(env[key])})
        except ValueError as error:
            is_switch = Declared.model_fields[name].annotation is bool
            cause = f"must be on or off, not {env[key]!r}." if is_switch else f"is wrong. {error}"
            raise ValueError(f"{key} {cause}") from None
    return given


def from_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """A flag that was left out is None, or an empty list."""
    return _checked({name: value for name, value in flags.items() if value not in (None, [])})


def _checked(given: Mapping[str, Any], **how: Any) -> dict[str, Any]:
    try:
        settings = Declared.model_validate(given, **how)
    except ValidationError as error:
        cause = validation_message(error).replace("Value error, ", "")
        raise ValueError(cause if cause[-1] in ".?" else f"{cause}.") from None
    return {name: getattr(settings, name) for name in settings.model_fields_set}
