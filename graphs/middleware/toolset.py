"""Which tools the model is offered, and which of its calls may run."""

from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest

from toolrail.graphs.middleware.history import questions
from toolrail.graphs.middleware.results import READ_RESULT, Result, failure
from toolrail.graphs.middleware.run_record import counting_tokens
from toolrail.graphs.router import Router
from toolrail.graphs.state import RouterState, Update, folders_of, read_context
from toolrail.tools.domain import Tools, as_domains

OPEN_DOMAIN = "open_domain"
_OPEN_DOMAIN_DESCRIPTION = "Get more tools, when none of the others fits the request. Domains:"
_SUMMARY_CHARACTERS = 120  # of a closed domain's description; they are paid for on every call


class Toolset:
    """The tools of all domains, and `open_domain`. It holds no conversation's state."""

    def __init__(self, tools: Tools, router: Router | None = None) -> None:
        domains = as_domains(tools)
        self._domains = {domain.name: domain for domain in domains}
        self._router = router or Router(domains)
        self._opener = lru_cache(maxsize=256)(self._make_opener)
        self.tools = {OPEN_DOMAIN: self._opener(tuple(self._domains))}
        for domain in domains:
            for tool in domain.tools:
                if tool.name == READ_RESULT or self.tools.setdefault(tool.name, tool) != tool:
                    raise ValueError(
                        f"Two tools are named {tool.name!r}. Rename the one in {domain.name!r}."
                    )

    def route(self, state: RouterState, given_context: Any) -> Update:
        """Open the domains that the question needs."""
        *history, question = questions(state.get("messages", []), required=True)
        context = read_context(given_context)
        allowed, pinned = self._allowed(context), context.get("pinned_domains")
        named = [*context.get("allowed_domains", []), *(pinned or [])]
        if unknown := [name for name in named if name not in allowed]:
            # Inside another graph the context is that graph's, and may name its other domains.
            if "|" not in get_config()["configurable"]["checkpoint_ns"]:
                known = ", ".join(allowed or self._domains)
                raise ValueError(
                    f"This run may use no domain {unknown[0]!r}. Choose from: {known}."
                )
            pinned = [name for name in pinned or [] if name in allowed] or None
        with counting_tokens() as tokens:  # the router may ask a model
            if pinned is None and allowed:
                pinned = self._router.route(question, history, allowed=allowed).domains
        opened = list(dict.fromkeys(pinned or []))
        idle = [tool for name in allowed for tool in self._domains[name].idle()]
        offered = self._names(opened, idle)
        turn = {"context": context, "routed": opened, "offered": offered, "idle": idle}
        return {"domains": opened, "turn": turn | {"tokens": dict(tokens)}}

    def offer(self, state: RouterState, tools: Sequence[Any]) -> list[Any]:
        """Of `tools`: those from elsewhere, those of the open domains, and a way to the rest."""
        ours = {t.name: t for t in tools if isinstance(t, BaseTool) and t.name in self.tools}
        offered = [t for t in tools if not (isinstance(t, BaseTool) and t.name in ours)]
        allowed = self._allowed(state["turn"]["context"])
        opened = [name for name in state["domains"] if name in allowed]
        names = self._names(opened, state["turn"].get("idle", ()))
        offered += [ours[name] for name in names if name in ours]
        closed = tuple(name for name in allowed if name not in opened)
        return [*offered, self._opener(closed)] if closed and OPEN_DOMAIN in ours else offered

    def open_domains(self, state: RouterState, reply: Sequence[BaseMessage]) -> Update:
        """Open what a reply asks for, at once, so that its other calls can use those tools."""
        calls = [call for m in reply if isinstance(m, AIMessage) for call in m.tool_calls]
        if not (asked := [c["args"].get("name") for c in calls if c["name"] == OPEN_DOMAIN]):
            return {}
        allowed = self._allowed(state["turn"]["context"])
        opened = list(dict.fromkeys(n for n in [*state["domains"], *asked] if n in allowed))
        offered = self._names(opened, state["turn"].get("idle", ()))
        return {"domains": opened, "turn": {"offered": offered}}

    def call(self, request: ToolCallRequest, run: Callable[[ToolCallRequest], Result]) -> Result:
        """Hiding a tool is not enough: it would still run when the model names it."""
        with folders_of(request.state, request.runtime.context):
            return self._refusal(request) or self._without_tool_list(request, run(request))

    async def acall(
        self, request: ToolCallRequest, run: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        with folders_of(request.state, request.runtime.context):
            return self._refusal(request) or self._without_tool_list(request, await run(request))

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        call, name = request.tool_call, request.tool_call["name"]
        if name not in self.tools:
            return None
        # A resume can narrow the limits that the turn began with.
        now = self._allowed(read_context(request.runtime.context))
        allowed = [d for d in self._allowed(request.state["turn"]["context"]) if d in now]
        if name == OPEN_DOMAIN:
            if call["args"].get("name") in allowed:
                return None
            status = "not_allowed" if "name" in call["args"] else "invalid"
            return failure(call, status, f"There is no such domain. Domains: {', '.join(allowed)}.")
        if name in self._names([d for d in request.state["domains"] if d in allowed]):
            return None
        if home := next((d for d in allowed if name in self._names([d])), None):
            cure = f'First call {OPEN_DOMAIN}(name="{home}").'
            return failure(call, "not_allowed", f"{name} is closed. {cure}")
        return self._no_such_tool(request)

    def _without_tool_list(self, request: ToolCallRequest, result: Result) -> Result:
        """LangGraph answers an unknown name with all the others, forbidden ones included."""
        unknown = not request.tool and isinstance(result, ToolMessage) and result.status == "error"
        return self._no_such_tool(request) if unknown else result

    def _no_such_tool(self, request: ToolCallRequest) -> ToolMessage:
        call, choices = request.tool_call, ", ".join(request.state["turn"]["offered"]) or "none"
        return failure(
            call, "not_allowed", f"There is no tool {call['name']!r}. Open tools: {choices}."
        )

    def _allowed(self, context: dict[str, Any]) -> list[str]:
        asked = context.get("allowed_domains")
        return [name for name in self._domains if asked is None or name in asked]

    def _names(self, domains: Sequence[str], idle: Sequence[str] = ()) -> list[str]:
        names = dict.fromkeys(t.name for name in domains for t in self._domains[name].tools)
        return [name for name in names if name not in idle]

    def _make_opener(self, closed: Sequence[str]) -> BaseTool:
        def open_domain(name: str) -> str:
            names = self._names([name], list(self._domains[name].idle()))
            return f"Opened {name}. You can now call: {', '.join(names)}."

        lines = [f"- {d}: {self._domains[d].description[:_SUMMARY_CHARACTERS]}" for d in closed]
        choice = {"name": {"type": "string", "enum": list(closed)}}
        return StructuredTool(
            name=OPEN_DOMAIN,
            description="\n".join([_OPEN_DOMAIN_DESCRIPTION, *lines]),
            args_schema={"type": "object", "properties": choice, "required": ["name"]},
            func=open_domain,
        )
