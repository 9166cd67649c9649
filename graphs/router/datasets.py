"""The files of a routing test: labelled queries, and domains that are only described."""

import json
from pathlib import Path
from typing import Any, TypeVar

from langchain_core.tools import StructuredTool, ToolException
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from toolrail.documents.decoding import read_text
from toolrail.graphs.router.evaluation import Labelled
from toolrail.models.errors import validation_message
from toolrail.tools.domain import Domain

T = TypeVar("T")


class _Row(BaseModel):
    query: str
    domains: list[str] | str
    tools: list[str] | str | None = None
    history: list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _tools_are_enough(cls, row: Any) -> Any:
        """A row that names its tools may leave out its domains."""
        if isinstance(row, dict) and "tools" in row:
            return {"domains": []} | row
        return row


class _Described(BaseModel):
    name: str
    description: str | None = None
    examples: list[str] | None = None


class _Tool(_Described):
    parameters: dict[str, Any] | None = None


class _Domain(_Described):
    tools: list[_Tool] = Field(default_factory=list)


def read_queries(path: Path) -> list[Labelled]:
    """Lines of {query, domains, history?, tools?}."""
    shape, rows = TypeAdapter(_Row), []
    for number, line in enumerate(_read(path).split("\n"), 1):
        if line.strip():
            row = _parse(line, shape, f"{path}, line {number}")
            domains = [row.domains] if isinstance(row.domains, str) else row.domains
            tools = [row.tools] if isinstance(row.tools, str) else row.tools
            rows.append(Labelled(row.query, domains, row.history or (), tools or ()))
    return rows


def read_domains(path: Path) -> list[Domain]:
    """Read [{name, description, examples, tools: [{name, description, parameters, examples}]}]."""
    domains = []
    for domain in _parse(_read(path), TypeAdapter(list[_Domain]), str(path)):
        tools = [_described_tool(tool) for tool in domain.tools]
        domains.append(Domain(domain.name, domain.description or "", tools, domain.examples or ()))
    return domains


def _described_tool(tool: _Tool) -> StructuredTool:
    def refuse(**_: object) -> None:
        raise ToolException(f"{tool.name} is only a description, and cannot run.")

    return StructuredTool(
        name=tool.name,
        description=tool.description or "",
        args_schema=tool.parameters or {"type": "object", "properties": {}},
        metadata={"examples": tool.examples or []},
        func=refuse,
    )


def _read(path: Path) -> str:
    return read_text(path, 100, "docs/routing.md gives the format.")


def _parse(text: str, shape: TypeAdapter[T], place: str) -> T:
    try:
        return shape.validate_python(json.loads(text, strict=False))
    except ValidationError as error:
        cause = validation_message(error)
    except (ValueError, RecursionError) as error:
        cause = f"not JSON ({error})"
    raise ValueError(f"{place}: {cause}. docs/routing.md gives the format.")
