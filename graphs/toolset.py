"""Which tools the model is offered, and which of its calls may run."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.graphs.results import READ_RESULT, Objection
from toolrail.tools.domain import Domain, require_distinct

OPEN_DOMAIN = "open_domain"
_SUMMARY_CHARACTERS = 120  # of a closed domain's description; they are paid for on every call
Schema = dict[str, Any]


class Toolset:
    """The tools of all domains, with the two that the agent brings itself."""

    def __init__(self, domains: Sequence[Domain], read_result: BaseTool) -> None:
        require_distinct(domains)
        self.domains = {domain.name: domain for domain in domains}
        self.tools = {OPEN_DOMAIN: self._opener(), READ_RESULT: read_result}
        for domain in domains:
            for member in domain.tools:
                if self.tools.setdefault(member.name, member) is not member:
                    raise ValueError(
                        f"Two tools are named {member.name!r}. Rename the one in {domain.name!r}."
                    )
        self.direct = {name for name, member in self.tools.items() if member.return_direct}
        self._schemas = {name: convert_to_openai_tool(t) for name, t in self.tools.items()}

    def names(self, domains: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(t.name for name in domains for t in self.domains[name].tools))

    def setting(self, name: str, key: str) -> Any:
        return (self.tools[name].metadata or {}).get(key) if name in self.tools else None

    def offer(self, opened: Sequence[str], closed: Sequence[str], paging: bool) -> list[Schema]:
        schemas = [self._schemas[name] for name in self.names(opened)]
        if closed:
            schemas.append(self._opener_schema(closed))
        if paging:
            schemas.append(self._schemas[READ_RESULT])
        return schemas

    def objection(self, call: ToolCall, opened: Sequence[str], allowed: Sequence[str]) -> Objection:
        name, offered = call["name"], self.names(opened)
        if name not in (*offered, OPEN_DOMAIN, READ_RESULT):
            if home := next((d for d in allowed if name in self.names([d])), None):
                return "not_allowed", f'{name} is closed. First call {OPEN_DOMAIN}(name="{home}").'
            choices = ", ".join(offered) or "none"
            return "not_allowed", f"There is no tool {name!r}. Open tools: {choices}."
        if fault := self.argument_fault(call):
            return "invalid", fault
        if name == OPEN_DOMAIN and call["args"]["name"] not in allowed:
            return "not_allowed", f"There is no such domain. Domains: {', '.join(allowed)}."
        return None

    def argument_fault(self, call: ToolCall) -> str | None:
        """LangChain drops an unknown argument in silence, and runs the tool with its default."""
        parameters = self._schemas[call["name"]]["function"].get("parameters", {})
        faults = [f"unknown argument {name!r}" for name in _unknown(call["args"], parameters)]
        required = parameters.get("required", [])
        faults += [f"missing argument {name!r}" for name in required if name not in call["args"]]
        if not faults:
            return None
        takes = ", ".join(parameters.get("properties", [])) or "no arguments"
        return f"{call['name']} did not run: {'; '.join(faults)}. It takes: {takes}."

    def _opener(self) -> BaseTool:
        @tool(OPEN_DOMAIN)
        def open_domain(name: str) -> str:
            """Get more tools, when none of the others fits the request. Domains:"""
            return f"Opened {name}. You can now call: {', '.join(self.names([name]))}."

        return open_domain

    def _opener_schema(self, closed: Sequence[str]) -> Schema:
        function = dict(self._schemas[OPEN_DOMAIN]["function"])
        for name in closed:
            function["description"] += (
                f"\n- {name}: {self.domains[name].description[:_SUMMARY_CHARACTERS]}"
            )
        choice = {"name": {"type": "string", "enum": list(closed)}}
        function["parameters"] = {**function["parameters"], "properties": choice}
        return {"type": "function", "function": function}


def _unknown(value: Any, schema: Any) -> Iterator[str]:
    """The paths in a value that its JSON schema does not declare."""
    if not isinstance(schema, dict):
        return
    if options := [option for option in schema.get("anyOf", []) if option.get("type") != "null"]:
        yield from min((list(_unknown(value, option)) for option in options), key=len)
    elif isinstance(value, list):
        for item in value:
            yield from _unknown(item, schema.get("items"))
    elif isinstance(value, dict) and "properties" in schema:
        for key, item in value.items():
            if key in schema["properties"]:
                yield from (f"{key}.{path}" for path in _unknown(item, schema["properties"][key]))
            elif schema.get("additionalProperties", False) is False:
                yield key
