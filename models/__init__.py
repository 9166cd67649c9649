"""Talking to a model: providers, reply repair, drivers and the embedded runtime."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolrail.models.driver import with_driver
    from toolrail.models.embeddings import local_embeddings
    from toolrail.models.errors import ModelError
    from toolrail.models.providers import chat_model
    from toolrail.models.scripted import ScriptedModel

__all__ = ["ModelError", "ScriptedModel", "chat_model", "local_embeddings", "with_driver"]

# Loaded on first use: a search needs the embeddings, but not the seconds that a chat stack takes.
_MODULES = {
    "ModelError": "errors",
    "ScriptedModel": "scripted",
    "chat_model": "providers",
    "local_embeddings": "embeddings",
    "with_driver": "driver",
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
