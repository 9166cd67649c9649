"""Loads the user's own tools from a Python file or module."""

import contextlib
import importlib
import inspect
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.tools import BaseTool

from toolrail.tools.domain import Domain, LooseTools

logger = logging.getLogger(__name__)
_STDLIB = Path(os.__file__).parent
_MODULE_NAME = re.compile(r"\w+(\.\w+)*")
_NOT_IN_A_NAME = re.compile(r"\W")
_folders: set[Path] = set()  # of the files loaded so far


def load_tools(file_or_module: str | os.PathLike[str]) -> list[Domain]:
    """Run a file or import a module, and return its domains, or one domain of its loose tools."""
    target = os.fspath(file_or_module)
    path = Path(target).expanduser().absolute()
    if path.suffix.lower() in (".json", ".yaml", ".yml") and path.is_file():
        raise ValueError(
            f"{target} is not Python. Pass a list of MCP servers with --mcp. An OpenAPI spec "
            'goes in that list, as an entry with "openapi": see docs/mcp.md.'
        )
    is_module = _MODULE_NAME.fullmatch(target) and path.suffix != ".py" and not path.is_file()
    if not is_module and not path.is_file():
        fault = "is a folder" if path.is_dir() else "does not exist"
        raise FileNotFoundError(f"The tools file {target} {fault}. Name a .py file or a module.")
    folder = Path.cwd() if is_module else path.parent
    try:
        # What the file prints must not get into a command's result.
        with _importing_from(folder), contextlib.redirect_stdout(sys.stderr):
            module = importlib.import_module(target) if is_module else _run(path)
            return _domains(module, target.rpartition(".")[2] if is_module else path.stem)
    except (Exception, SystemExit) as error:
        raise ValueError(_explain(error, target, folder)) from error


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Put a folder on `sys.path`: first while its file loads, then last, to shadow no library."""
    for sibling in folder.glob("*.py"):  # two folders may each have their own helpers.py
        loaded = getattr(sys.modules.get(sibling.stem), "__file__", None)
        if loaded and Path(loaded).parent in _folders - {folder}:
            del sys.modules[sibling.stem]
    _folders.add(folder)
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _run(path: Path) -> ModuleType:
    """Run a Python file as a new module."""
    code = compile(path.read_bytes(), path, "exec", dont_inherit=True)
    # Registered under a name that no library has, since dataclasses and pydantic look it up.
    module = ModuleType("_toolrail_" + _NOT_IN_A_NAME.sub("_", str(path)))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(code, vars(module))
    return module


def _domains(module: ModuleType, name: str) -> list[Domain]:
    """The module's domains, or else one domain of its tools, which is given this name."""
    public = getattr(module, "__all__", [key for key in vars(module) if not key.startswith("_")])
    named = {key: getattr(module, key) for key in public}
    by_identity = {}  # a tool may have a name of its own, and be in a list too
    for value in named.values():
        for item in _items(value):
            by_identity[id(item)] = item
    values = list(by_identity.values())
    domains = [value for value in values if isinstance(value, Domain)]
    if domains:
        _warn_of_unplaced(values, domains)
        return domains
    listed = named.get("tools", named.get("TOOLS"))
    tools = listed if isinstance(listed, list | tuple) else _loose_tools(values, module)
    if not tools:
        raise ValueError("It has no tools. Define a Domain, a @tool or a function with a docstring")
    domain = LooseTools(name, "", tools)
    summary = " ".join((inspect.getdoc(module) or "").partition("\n\n")[0].split())
    domain.description = summary or f"Tools: {', '.join(tool.name for tool in domain.tools)}."
    return [domain]


def _warn_of_unplaced(values: list[Any], domains: list[Domain]) -> None:
    placed: set[str] = set()
    for domain in domains:
        placed.update(tool.name for tool in domain.tools)
    for value in values:
        if isinstance(value, BaseTool) and value.name not in placed:
            logger.warning("The tool %s is in no Domain, so it is left out.", value.name)


def _loose_tools(values: list[Any], module: ModuleType) -> list[Any]:
    """Tool objects, and the file's own tool classes and functions that none of those stands for."""
    used: list[Any] = []  # the functions and classes that the tool objects were made from
    for value in values:
        if isinstance(value, BaseTool):
            used += [getattr(value, "func", None), getattr(value, "coroutine", None), type(value)]
    tools: list[Any] = []
    for value in values:
        if isinstance(value, BaseTool):
            tools.append(value)
        elif not _is_defined_in(module, value) or value in used or value.__name__ == "main":
            continue
        elif inspect.isclass(value):
            if issubclass(value, BaseTool) and not value.__subclasses__():
                tools.append(_instance(value))
        elif value.__doc__:
            tools.append(value)
        else:
            logger.warning("%s() is not a tool, because it has no docstring.", value.__name__)
    return tools


def _is_defined_in(module: ModuleType, value: Any) -> bool:
    if not callable(value) or getattr(value, "__module__", None) != module.__name__:
        return False
    return inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))


def _instance(tool_class: type[BaseTool]) -> BaseTool:
    missing = [key for key, field in tool_class.model_fields.items() if field.is_required()]
    if missing:
        raise ValueError(f"{tool_class.__name__} needs {', '.join(missing)}. Make an instance")
    return tool_class()


def _items(value: Any) -> list[Any]:
    """What a list holds, or the domains of a dict, or else the value itself."""
    if isinstance(value, dict):
        return [item for item in value.values() if isinstance(item, Domain)]
    return list(value) if isinstance(value, list | tuple) else [value]


def _explain(error: BaseException, target: str, folder: Path) -> str:
    """One line that names the deepest place in the user's own code, not in a library."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(Path(frame.filename), frame.lineno) for frame in frames if _can_be_at_fault(frame)]
    cause = " ".join(str(error).split())[:400]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno))
        cause = error.msg
    is_about_encoding = "utf-8" in cause or "null bytes" in cause
    if is_about_encoding and isinstance(error, SyntaxError | UnicodeError):
        cause += ". Save the file as UTF-8"
    if not places:
        return f"Cannot load tools from {target}. {cause.rstrip('.')}."
    own = [(file, line) for file, line in places if _is_own(file, folder)]
    file, line = own[-1] if own else places[0]
    place = f"{file.name}, line {line}"
    return f"Cannot load tools from {target}. {place}: {type(error).__name__}: {cause.rstrip('.')}."


def _can_be_at_fault(frame: traceback.FrameSummary) -> bool:
    """Whether a frame is outside this loader and Python's import machinery."""
    loaders = (Path(__file__).parent, _STDLIB / "importlib")
    return not frame.filename.startswith("<") and Path(frame.filename).parent not in loaders


def _is_own(file: Path, folder: Path) -> bool:
    """Whether a file is the user's code, and not a library that is installed in the same folder."""
    library = {"site-packages", "dist-packages"} & set(file.parts)
    return file.is_relative_to(folder) and not library and not file.is_relative_to(_STDLIB)
